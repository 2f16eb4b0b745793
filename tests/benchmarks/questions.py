"""Print the figures of goals, forecasts, periods, unknown variance and the search.

python tests/benchmarks/questions.py DATA_FOLDER [WORD]. WORD picks the parts whose name has it.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.base import clone

from toptwo import TopTwoIdentifier, UniformIdentifier, simulate
from toptwo.envs import DistributionArms, GaussianArms
from toptwo.families import Gaussian
from toptwo.goals import BeatControl, BeatValue, TopK

sys.path.append(str(Path(__file__).parents[1]))

from drift import race_by_day
from helpers import run_to_cap
from instances import Data
from samples import mean, samples
from timing import ratio, seconds, whole_runs


def goals(data):
    env = data.read("alpaca_eval_2.csv", (0, 1))
    print("Language models, epsilon = 0.02: goal | 200 runs | uniform, 30 | round / default")
    sixth, default = env.arms[np.argsort(-env.means)[5]], whole_runs(env, 20, epsilon=0.02)
    for goal in None, TopK(1), TopK(5), BeatControl(sixth), BeatValue(0.5):
        params = {"goal": goal, "epsilon": 0.02}
        found = (
            samples(TopTwoIdentifier(**params), env, 200),
            samples(UniformIdentifier(**params), env, 30),
        )
        share, *_ = ratio(whole_runs(env, 5, **params), default)
        print(goal, *map(mean, found), f"{share:.2f}", sep=" | ", flush=True)


def forecasts(data):
    sides = []
    for seed in range(400):
        total = TopTwoIdentifier(random_state=seed).fit_stream(data.maize).n_samples_
        half = run_to_cap(TopTwoIdentifier(random_state=seed), data.maize, total // 2)
        low, _, high = half.forecast()
        sides.append([total - total // 2 < low, total - total // 2 > high])
    below, above = np.mean(sides, axis=0)
    print(f"Halfway on maize, 400 runs: {1 - below - above:.0%} inside, {below:.0%} below")
    for goal in None, TopK(50):
        env = DistributionArms([stats.beta(a, 2) for a in np.linspace(1, 3, 100)])
        live = run_to_cap(TopTwoIdentifier(goal=goal, random_state=0), env, 50_000)
        print(f"A forecast for 100 arms, goal {goal}: {seconds(live.forecast):.2f} s")


def periods(data):
    print("rates | drift | visitors a day | delta | visitors, 150 runs | wrong")
    for rates, drift, visitors, delta in [
        ([0.038, 0.03, 0.028, 0.025], "steady", 2000, 0.01),
        ([0.19, 0.182], "steady", 5000, 0.01),
        ([0.7, 0.6, 0.5, 0.4, 0.3], "steady", 50, 0.01),
        ([0.104] + [0.1] * 4, "launch", 2000, 0.05),
        ([0.106] + [0.1] * 4, "weekends", 2000, 0.05),
    ]:
        races = [race_by_day(rates, drift, visitors, 10**5, s, delta=delta) for s in range(150)]
        found, wrong = [race.n_samples_ for race in races], sum(r.best_arm_ != 0 for r in races)
        print(rates, drift, visitors, delta, mean(found), wrong, sep=" | ", flush=True)


def unknown_variance(data):
    env, unknown = GaussianArms([1, 0.8, 0.75, 0.7]), TopTwoIdentifier(family=Gaussian())
    print("Gaussian 1 .8 .75 .7, unknown variance, 2,000 runs:", mean(samples(unknown, env, 2000)))

    def a_round(n_samples):
        tied = TopTwoIdentifier(family=Gaussian(), delta=1e-300, random_state=0)
        return seconds(lambda: run_to_cap(tied, GaussianArms([0] * 4), n_samples)) / n_samples

    growth, *_ = ratio(lambda: a_round(10**6), lambda: a_round(10**4), 3)
    print(f"A round over 10^6 samples / 10^4: {growth:.2f}")
    print("The best arm by 1e-6, against a narrow normal one: wrong of 1,000 at delta = .01 | .05")
    for name, skewed in {
        "normal": stats.norm(),
        "exponential": stats.expon(),
        "log-normal, sigma 1": stats.lognorm(1),
        "log-normal, sigma 2": stats.lognorm(2),
        "one in 100 is 1, the rest 0": stats.bernoulli(0.01),
    }.items():
        env = DistributionArms([skewed, stats.norm(skewed.mean() - 1e-6, 0.01 * skewed.std())])
        rules = [clone(unknown).set_params(delta=delta, max_samples=2000) for delta in (0.01, 0.05)]
        runs = [simulate(rule, env, 1000, random_state=0) for rule in rules]
        print(name, *(f"{each.summary()['error_rate']:.1%}" for each in runs), sep=" | ")


def search(data):
    from sklearn import datasets, model_selection, pipeline, preprocessing, svm
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401

    from toptwo.model_selection import RaceSearchCV

    model = pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC())
    grid = {"svc__C": np.logspace(-2, 3, 6), "svc__gamma": np.logspace(-4, 0, 5)}
    cv = model_selection.StratifiedShuffleSplit(50, test_size=0.2, random_state=0)
    print("data | search | fits | time / grid's | winner | its mean on all the splits")
    for load in datasets.load_breast_cancer, datasets.load_digits:
        X, y = load(return_X_y=True)
        searches = [
            model_selection.GridSearchCV(model, grid, cv=cv),
            RaceSearchCV(model, grid, cv=cv, random_state=0),
            model_selection.HalvingGridSearchCV(model, grid, cv=cv, random_state=0),
        ]
        times = [seconds(lambda each=each, X=X, y=y: each.fit(X, y)) for each in searches]
        full = searches[0].cv_results_
        for each, time in zip(searches, times, strict=True):
            n_fits = getattr(each, "n_fits_", 50 * len(each.cv_results_["params"]))
            score = full["mean_test_score"][full["params"].index(each.best_params_)]
            row = n_fits, f"{time / times[0]:.2f}", [*map(float, each.best_params_.values())]
            print(load.__name__, type(each).__name__, *row, f"{score:.4f}", sep=" | ", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    for part in goals, forecasts, periods, unknown_variance, search:
        if all(word in part.__name__ for word in sys.argv[2:]):
            part(Data(sys.argv[1]))
