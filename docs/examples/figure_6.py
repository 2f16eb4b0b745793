"""Figure 6: the RS challenger beside the other rules, on random Bernoulli instances."""

from study import parse_arguments, random_bernoulli, report, report_oracle, rules

options = parse_arguments(__doc__)
n_runs = 5000 if options.full else 6
params = {"stopping": "gk16", "max_samples": 100_000}

for n_arms in 8, 10:
    instance, identifiers = random_bernoulli(n_arms), rules(resampling=True, **params)
    title = f"Random instances, K = {n_arms}, gk16"
    report(title, identifiers, instance, n_runs, options, f"figure_6_{n_arms}")
    report_oracle(instance, n_runs, **params)
