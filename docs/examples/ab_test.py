"""An A/B/n test, on synthetic visitors who buy more at weekends."""

import numpy as np

from toptwo import PeriodRace
from toptwo.families import Bernoulli

RATES = {"current": 0.030, "short form": 0.038, "new photo": 0.031, "no banner": 0.024}
rng = np.random.default_rng(0)

# A page within 0.1 percentage points of the best is good enough.
test = PeriodRace(delta=0.05, epsilon=0.001, family=Bernoulli()).start(list(RATES))
day = 0
while not test.stopped_:
    pages = rng.choice(test.arms_, size=2000, p=test.allocation_)  # fixed before the day begins
    weekend = 0.02 * (day % 7 >= 5)
    test.partial_fit(pages, [rng.random() < RATES[page] + weekend for page in pages])
    day += 1

print(f"Certified after {day} days: {test.best_arm_}")
for page, count in zip(test.arms_, test.counts_, strict=True):
    print(f"{page:11} {count:7,} visitors")
