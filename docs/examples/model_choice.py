"""Picking the best of several models with paid calls. The models and scores are synthetic."""

import tempfile

import numpy as np

from toptwo import PairedRace
from toptwo.envs import ScoreFunction

SKILLS = {"tiny": -0.5, "small": 0.2, "medium": 0.6, "large": 1.1, "tuned": 1.3}
DIFFICULTIES = np.random.default_rng(0).normal(size=2000)


def grade(model, question):
    """Stand in for a paid call, which says whether the model's answer was right."""
    luck = np.random.default_rng([list(SKILLS).index(model), question]).normal(0, 0.4)
    return SKILLS[model] + luck > DIFFICULTIES[question]


env = ScoreFunction(grade, arms=list(SKILLS), items=len(DIFFICULTIES))
with tempfile.TemporaryDirectory() as folder:
    race = PairedRace(delta=0.01, random_state=0)
    race.fit_stream(env, n_jobs=8, retries=3, checkpoint=f"{folder}/race.toptwo")

print(f"Certified best on these {len(DIFFICULTIES):,} questions: {race.best_arm_}")
print(f"About {round(race.n_calls_, -2):,} calls, of {len(SKILLS) * len(DIFFICULTIES):,} in all")
