"""Picking the best of several models with paid calls. The models and scores are synthetic."""

from functools import cache

import numpy as np

from toptwo import TopTwoIdentifier

SKILLS = {"tiny": 0.6, "small": 1.2, "medium": 2.0, "large": 2.9, "tuned": 3.8}
N_QUESTIONS = 2000


@cache
def score(model, question):
    """Stand in for a paid call, which is made only once for each model and question."""
    return np.random.default_rng([list(SKILLS).index(model), question]).beta(SKILLS[model], 1)


rng = np.random.default_rng(0)
choice = TopTwoIdentifier(delta=0.01, random_state=0).start(list(SKILLS))
while not choice.stopped_:
    models = choice.ask(32)
    # Each call draws its own question, with replacement. A repeat is a sample, and it is free.
    questions = rng.integers(N_QUESTIONS, size=len(models)).tolist()
    choice.tell(models, list(map(score, models, questions)))

print(f"Certified best on these {N_QUESTIONS:,} questions: {choice.best_arm_}")
print(f"{choice.n_samples_:,} samples, of which {score.cache_info().misses:,} were paid calls")
print(f"Scoring every model on every question takes {len(SKILLS) * N_QUESTIONS:,} calls")
