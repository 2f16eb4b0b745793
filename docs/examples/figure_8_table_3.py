"""Figure 8 and Table 3: two equal second-best arms, on which EB-TC stalls."""

import numpy as np

from toptwo import optimal_allocation
from toptwo.envs import BernoulliArms

from study import DELTA, parse_arguments, report, rules

options = parse_arguments(__doc__)
n_runs = 5000 if options.full else 6
table = {}
for gap in 0.1, 0.075, 0.05:
    env = BernoulliArms([0.5, 0.5 - gap, 0.5 - gap])
    cap = int(15 * optimal_allocation(env).characteristic_time * np.log(1 / DELTA))
    identifiers = rules(env, resampling=True, stopping="gk16", max_samples=cap)
    title, image = f"Gap {gap}, gk16, cap {cap:,}", "figure_8" if gap == 0.05 else None
    for name, runs in report(title, identifiers, env, n_runs, options, image).items():
        # As in the paper, a capped run that leads with a wrong arm counts as an error.
        table.setdefault(name, []).append([np.mean(~runs.stopped), np.mean(~runs.correct)])

print(f"{'Table 3, in %':14}{'reached the cap':>21}{'wrong arm':>21}")
for name, shares in table.items():
    print(f"{name:14}" + "".join(f"{100 * share:7.2f}" for share in np.transpose(shares).flat))
