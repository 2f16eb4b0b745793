"""A field trial by site and season, on synthetic yields. A site's plots share their weather."""

import tempfile
from pathlib import Path

import numpy as np

import toptwo
from toptwo.families import Gaussian

GAINS = {"Alba": 0, "Brio": 450, "Cora": 250, "Dura": -300}  # in kg/ha
N_SITES, N_SEASONS = 12, 8
rng = np.random.default_rng(0)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "trial.toptwo"
    # An item is one site in one season, and the claim is about more like them.
    trial = toptwo.PairedRace(
        population="infinite", family=Gaussian(), delta=0.05, epsilon=50, random_state=0
    )
    trial.start(list(GAINS), items=N_SITES * N_SEASONS).save(path)

    for season in range(1, N_SEASONS + 1):
        trial = toptwo.load(path)  # in spring: each variety in play, at each site
        plots = trial.ask(N_SITES * len(trial.candidates_))
        trial.save(path)

        trial = toptwo.load(path)  # after the harvest
        weather = {site: rng.normal(4000, 900) for site in sorted({site for _, site in plots})}
        for variety, site in plots:
            trial.tell(variety, site, weather[site] + GAINS[variety] + rng.normal(0, 250))
        trial.save(path)
        print(f"Season {season}: {len(plots)} plots. In play: {', '.join(trial.candidates_)}")
        if trial.stopped_:
            break

verdict = "Certified to within 50 kg/ha, assuming normality" if trial.stopped_ else "Leading"
print(f"{verdict}: {trial.best_arm_}")
