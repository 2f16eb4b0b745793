"""A season-by-season field trial, on synthetic yields, whose money runs out undecided."""

import tempfile
from pathlib import Path

import numpy as np

import toptwo
from toptwo.families import Bounded

GOOD_YIELDS = {"April 1": 3600, "April 15": 4300, "May 1": 4900, "May 15": 4800, "June 1": 3900}
rng = np.random.default_rng(0)


def harvest(date):
    """Return a synthetic yield in kg/ha. Each plot has weather of its own."""
    return 0.0 if rng.random() < 0.05 else GOOD_YIELDS[date] * rng.uniform(0.5, 1.5)


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "trial.toptwo"
    trial = toptwo.TopTwoIdentifier(delta=0.05, family=Bounded(0, 10_000), random_state=0)
    trial.start(list(GOOD_YIELDS)).save(path)

    for season in range(1, 5):
        trial = toptwo.load(path)  # in spring
        plots = trial.ask(200)
        trial.save(path)

        trial = toptwo.load(path)  # months later
        trial.cancel(plots[:3])  # these were never sown
        trial.tell(plots[3:], [harvest(date) for date in plots[3:]])
        trial.save(path)
        print(f"Season {season}: in play are {', '.join(trial.candidates_)}")
        if trial.stopped_:
            break

verdict = "Certified" if trial.stopped_ else "Undecided. Leading so far"
print(f"\n{verdict}: {trial.best_arm_} (p-value {trial.p_value_:.2f})")
for date, count, (low, high) in zip(
    trial.arms_, trial.counts_, trial.confidence_intervals(), strict=True
):
    print(f"{date:9} {count:4} plots, mean between {low:,.0f} and {high:,.0f} kg/ha")
