"""Figures 3 and 7: crop yields, from a table or else from a synthetic instance.

The authors' own file is not available here, so only the ordering of the rules can be compared.
"""

import numpy as np

from toptwo import LUCBIdentifier
from toptwo.envs import EmpiricalArms

from study import parse_arguments, report, rules

options = parse_arguments(__doc__, takes_file=True)
if options.file:
    source, env = "Yields", EmpiricalArms.from_csv(options.file, bounds=options.bounds)
else:
    # Failed harvests, poor seasons and good ones, in made-up proportions.
    rng = np.random.default_rng(0)
    seasons = [
        rng.choice([0, 2000, 4800], 2000, p=[0.05, poor, 0.95 - poor])
        for poor in (0.2, 0.45, 0.55, 0.7)
    ]
    yields = [centres * rng.uniform(0.7, 1.3, len(centres)) for centres in seasons]
    source, env = "Synthetic yields", EmpiricalArms(yields, bounds=(0, 10_000))

for figure, stopping, n_runs in (3, "glr", 100), (7, "gk16", 250):
    params = {"stopping": stopping, "max_samples": 1_000_000}
    identifiers = rules(env, resampling=figure == 7, **params)
    identifiers["Kinf-LUCB"] = LUCBIdentifier("kinf", **params)
    report(f"{source}, {stopping}", identifiers, env, n_runs if options.full else 2, options)
