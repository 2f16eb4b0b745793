"""Figure 9: three Gaussian scenarios, with up to 1,000 arms.

The paper gives no sigma. At 0.5, the gap of "1-sparse" has the hardness 4 K that it states.
"""

import numpy as np

from toptwo import LUCBIdentifier, TopTwoIdentifier, UniformIdentifier, compare
from toptwo.envs import GaussianArms

from study import parse_arguments

SCENARIOS = {
    "1-sparse": lambda n_arms: np.append(0.25, np.zeros(n_arms - 1)),
    "alpha = 0.3": lambda n_arms: 1 - np.linspace(0, 1, n_arms) ** 0.3,
    "alpha = 0.6": lambda n_arms: 1 - np.linspace(0, 1, n_arms) ** 0.6,
}

options = parse_arguments(__doc__)
sizes, n_runs = ([10, 100, 1000], 100) if options.full else ([10, 30], 4)
params = {"stopping": "gk16", "max_samples": 10**9}
identifiers = {
    "EB-TCI": TopTwoIdentifier("EB", "TCI", **params),
    "TS-TC": TopTwoIdentifier("TS", "TC", **params),
    "LUCB": LUCBIdentifier(**params),
    "uniform": UniformIdentifier(**params),
}

print(f"Mean samples (s.e.) of {n_runs} runs, gk16")
print(f"{'':12}{'K':>5}" + "".join(f"{name:>23}" for name in identifiers))
for scenario, means in SCENARIOS.items():
    for n_arms in sizes:
        env = GaussianArms(means(n_arms), sigma=0.5)
        summary = compare(identifiers, env, n_runs, n_jobs=-1, random_state=0).summary()
        cells = ("{mean:,.0f} ({standard_error:,.0f})".format(**row) for row in summary.values())
        print(f"{scenario:12}{n_arms:5}" + "".join(f"{cell:>23}" for cell in cells), flush=True)
