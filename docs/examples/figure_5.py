"""Figure 5: the heuristic threshold against the proven one, on three Bernoulli instances."""

from toptwo.envs import BernoulliArms

from study import parse_arguments, report, rules

INSTANCES = {
    "Easy": [0.7, 0.5, 0.4, 0.3, 0.2],
    "Hard": [0.7, 0.6, 0.5, 0.4, 0.3],
    "Third equal": [0.7, 0.6, 0.5, 0.5],
}

options = parse_arguments(__doc__)
for name, means in INSTANCES.items():
    env, results = BernoulliArms(means), {}
    for stopping, n_runs in ("gk16", 5000), ("glr", 1000):
        identifiers = rules(env, stopping=stopping, max_samples=100_000)
        title, n_runs = f"{name} {means}, {stopping}", n_runs if options.full else 6
        results[stopping] = report(title, identifiers, env, n_runs, options).summary()
    ratios = (
        f"{rule} {glr['mean'] / results['gk16'][rule]['mean']:.1f}"
        for rule, glr in results["glr"].items()
    )
    print("glr / gk16:", ", ".join(ratios), end="\n\n")
