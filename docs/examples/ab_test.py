"""An A/B/n test, on synthetic visitors, whose results arrive a day after they are assigned."""

import numpy as np

from toptwo import TopTwoIdentifier
from toptwo.families import Bernoulli

RATES = {"current": 0.030, "short form": 0.038, "new photo": 0.031, "no banner": 0.024}
rng = np.random.default_rng(0)

# A page within 0.1 percentage points of the best is good enough.
test = TopTwoIdentifier(delta=0.05, epsilon=0.001, family=Bernoulli(), random_state=0)
test.start(list(RATES))
yesterday, days = [], 0
while not test.stopped_:
    today = test.ask(2000)
    # Every visitor of a day reports at the same time, whether they bought or not.
    test.tell(yesterday, [rng.random() < RATES[page] for page in yesterday])
    yesterday, days = today, days + 1

print(f"Certified after {days} days: {test.best_arm_}")
for page, count, rate in zip(test.arms_, test.counts_, test.means_, strict=True):
    print(f"{page:11} {count:7,} visitors, {rate:.2%} bought")
