"""Print the paired races' figures: python tests/benchmarks/races.py DATA_FOLDER [WORD].

The pruner's rows need Optuna. WORD picks the parts whose name has it.
"""

import resource
import sys
import tempfile
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from joblib import Parallel, delayed

from toptwo import PairedRace, TopTwoIdentifier, simulate
from toptwo.envs import ScoreFunction, ScoreTable

from samples import mean
from timing import ratio, seconds

MATRICES = {
    "MMLU-Pro": ("mmlu_pro", 1, "maximize"),
    "AlpacaEval": ("alpaca_eval_2", 1, "maximize"),
    "SAT solvers": ("sat03_16_indu", 5000, "minimize"),
}
N_PRUNER_RUNS = 40


def read(folder, name):
    stem, high, direction = MATRICES[name]
    rows = np.loadtxt(Path(folder) / f"{stem}_matrix.csv", str, delimiter=",", skiprows=1)
    return rows[:, 1:].astype(float), (0, high), direction


def calls(folder):
    print("matrix | all cells | finite, 200 runs | wrong")
    for name in MATRICES:
        scores, bounds, direction = read(folder, name)
        env = ScoreTable(scores, bounds=bounds)
        runs = simulate(PairedRace(direction=direction), env, 200, random_state=0)
        print(name, f"{scores.size:,}", mean(runs.n_samples), np.sum(~runs.correct), sep=" | ")


def prune(scores, direction, level, seed):
    """Try the arms in a random order. The pruner is asked from the 14th score, 5% apart."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    rng, n_calls = np.random.default_rng(seed), 0
    pruner = optuna.pruners.WilcoxonPruner(**({"p_threshold": level} if level else {}))
    # A real study would copy its best trial each time that the pruner looks at it.
    study = SimpleNamespace(direction=optuna.study.StudyDirection[direction.upper()])
    means, best = scores.mean(axis=0) * (1 if direction == "maximize" else -1), None
    for arm in rng.permutation(scores.shape[1]):
        trial, due = SimpleNamespace(intermediate_values={}), 14
        for n, item in enumerate(rng.permutation(len(scores)).tolist(), 1):
            trial.intermediate_values[item] = float(scores[item, arm])
            n_calls += 1
            if best is not None and n >= due:
                due = max(due + 1, int(1.05 * due))
                if pruner.prune(study, trial):
                    break
        else:
            if best is None or means[arm] > means[best]:
                best, study.best_trial = arm, trial
    return n_calls, means[best] < means.max()


def pruner(folder):
    print(f"matrix | WilcoxonPruner's level | calls, {N_PRUNER_RUNS} runs | wrong")
    for name in MATRICES:
        scores, _, direction = read(folder, name)
        for level in None, 0.01:
            tasks = (delayed(prune)(scores, direction, level, s) for s in range(N_PRUNER_RUNS))
            n_calls, wrong = np.transpose(Parallel(-1)(tasks))
            print(name, level or "default", mean(n_calls), wrong.sum(), sep=" | ", flush=True)


def slow_calls(folder):
    scores = read(folder, "AlpacaEval")[0]

    def slow(arm, item):
        time.sleep(0.02)
        return scores[item, arm]

    n_items, n_arms = scores.shape
    for cls, n_used in (PairedRace, n_arms), (TopTwoIdentifier, 6):
        one, many, env = (
            cls(random_state=0),
            cls(random_state=0),
            ScoreFunction(slow, n_used, n_items),
        )
        speed = seconds(lambda r=one, e=env: r.fit_stream(e, n_jobs=1)) / seconds(
            lambda r=many, e=env: r.fit_stream(e, n_jobs=16)
        )
        print(f"{cls.__name__}, 20 ms calls: n_jobs=16 is {speed:.1f} times as fast,", end=" ")
        print(f"with {many.n_samples_:,} calls against {one.n_samples_:,}", flush=True)

    def a_result(n_calls):
        race = PairedRace(max_samples=n_calls, delta=1e-300, random_state=0)
        env = ScoreFunction(lambda arm, item: item % 2, 10, 100_000)
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            return seconds(lambda: race.fit_stream(env, checkpoint=f"{scratch}/run")) / n_calls

    growth, long, _ = ratio(lambda: a_result(100_000), lambda: a_result(5000), 3)
    print(f"A checkpointed call in a run of 100,000 / 5,000: {growth:.2f} ({1e6 * long:.0f} us)")


def speed(folder):
    env = ScoreTable(read(folder, "MMLU-Pro")[0])

    def runs(cls):
        return lambda: seconds(lambda: [cls(random_state=s).fit_stream(env) for s in range(30)])

    share, *_ = ratio(runs(PairedRace), runs(TopTwoIdentifier))
    print(f"A whole MMLU-Pro race / TopTwoIdentifier's run: {share:.2f}")
    for n_arms in 20, 200, 2000:
        race = PairedRace(max_samples=10**8)
        env = ScoreTable(np.random.default_rng(0).random((10_000, n_arms)))
        total = seconds(lambda race=race, env=env: race.fit_stream(env))
        print(f"{n_arms} tied arms: {total:.2f} s, {1e9 * total / race.n_samples_:.0f} ns a score")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for part in calls, speed, slow_calls, pruner:
        if all(word in part.__name__ for word in sys.argv[2:]):
            part(sys.argv[1])
