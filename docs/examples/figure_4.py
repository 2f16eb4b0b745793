"""Figure 4: random Bernoulli instances with ten arms, and the instance (.5, .45, .45)."""

from toptwo.envs import BernoulliArms

from study import parse_arguments, random_bernoulli, report, report_oracle, rules

options = parse_arguments(__doc__)
n_runs = 1000 if options.full else 6
params = {"stopping": "glr", "max_samples": 1_000_000}

instance = random_bernoulli(10)
report("Random instances, K = 10, glr", rules(**params), instance, n_runs, options, "figure_4a")
report_oracle(instance, n_runs, **params)

env = BernoulliArms([0.5, 0.45, 0.45])
report("Means .5 .45 .45, glr", rules(env, **params), env, n_runs, options, "figure_4b")
