"""Print the figures on votes and ranks: python tests/benchmarks/leaderboards.py DATA_FOLDER [WORD].

The parts that compare with an arena need evalica. WORD picks the parts whose name has it.
"""

import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import toptwo
from toptwo import PairedRace, PreferenceRace, SequentialTest, simulate
from toptwo._experiment.verdict import verdict
from toptwo.envs import PreferenceTable, ScoreTable

from instances import Data
from samples import mean
from timing import ratio, seconds, whole_runs

sys.path.insert(0, str(Path(__file__).parents[1]))
import ratings
import votes

MATRICES = {"AlpacaEval": "alpaca_eval_2", "MMLU-Pro": "mmlu_pro", "soybeans": "gauch_soy"}
N_ARENA_RUNS, N_RESAMPLES = 20, 100


def matrix(folder, name):
    return pd.read_csv(Path(folder) / f"{MATRICES[name]}_matrix.csv", index_col=0)


def wins_in(folder, name):
    scores = matrix(folder, name).to_numpy()
    return np.array([np.mean(own[:, None] > scores, axis=0) for own in scores.T])


def counts(folder):
    for name in MATRICES:
        runs = simulate(
            PreferenceRace(), PreferenceTable(wins_in(folder, name)), 200, random_state=0
        )
        print(name, mean(runs.n_samples), f"{np.sum(~runs.correct)} wrong", sep=" | ")


def arena_run(wins, seed):
    """Vote on random pairs until the leader's 95% interval is clear. The votes double each look."""
    import evalica

    rng, (first, second) = np.random.default_rng(seed), np.triu_indices(len(wins), 1)
    won, lost = wins[first, second], wins[second, first]
    chances = np.concatenate([won, lost, (1 - won - lost).clip(0)]) / len(first)
    outcomes = [x for x in (evalica.Winner.X, evalica.Winner.Y, evalica.Winner.Draw) for _ in first]
    sides, index = [np.tile(x, 3).tolist() for x in (first, second)], pd.Index(range(len(wins)))

    def fitted(weights):
        scores = evalica.bradley_terry(*sides, outcomes, index, weights.tolist()).scores
        logs = np.log(scores.sort_index().to_numpy().clip(1e-9))
        return logs - logs.mean()

    seen = rng.multinomial(20 * len(wins), chances)
    while seen.sum() < 10**8:
        again = rng.multinomial(seen.sum(), seen / seen.sum(), N_RESAMPLES)
        low, high = np.quantile(list(map(fitted, again)), [0.025, 0.975], axis=0)
        if low.max() > np.delete(high, leader := low.argmax()).max():
            break
        seen += rng.multinomial(seen.sum(), chances)
    return seen.sum(), np.any(wins[leader] < wins[:, leader])


def arena(folder):
    for name in MATRICES:
        tasks = (delayed(arena_run)(wins_in(folder, name), seed) for seed in range(N_ARENA_RUNS))
        n_votes, wrong = np.transpose(Parallel(1)(tasks))
        print(name, mean(n_votes), f"{wrong.sum()} of {N_ARENA_RUNS} wrong", sep=" | ", flush=True)


def crowd(folder):
    import evalica

    log = pd.read_csv(Path(folder) / "llmfao_votes.csv")
    names = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    theirs = evalica.bradley_terry(
        log["left"], log["right"], log["winner"].map(names), tolerance=1e-12, limit=10**4
    )
    theirs = 400 * np.log10(theirs.scores)
    ours = toptwo.analyze(log).to_frame()["estimate"]
    print(f"Ratings differ by at most {np.abs(ours - 1000 - theirs + theirs.mean()).max():.2g} Elo")
    for more in {}, {"trust": ["repeated_units", "position"]}, {"unit": "id"}, {"unit": "prompt"}:
        found = toptwo.analyze(log, **more)
        doubts = [(each["kind"], each["withholds"]) for each in found.warnings]
        print(more, found.best_arm, found.stopped, found.statuses.count("ruled out"), "out", doubts)


def rating_intervals(folder):
    def show(name, design, gives_unit=True):
        n_tables = 500 if design.n_arms < 10 else 100
        share, n_intervals = ratings.coverage(design, n_tables, gives_unit)
        print(f"{name}: {share:.1%} of {n_intervals:,} intervals in {n_tables} tables", flush=True)

    for name, design in ratings.DESIGNS.items():
        show(name, design)
    name = "10 arms, 2,000 votes, uneven, ties, 30 voters"
    show(f"{name}, with the voters left out", ratings.DESIGNS[name], gives_unit=False)


def errors(folder):
    for name, wins in votes.HARD.items():
        print(f"{name}: {votes.share_lost(wins, 2000, 20_000):.1%}")
    print(f"an adversary: {votes.share_lost_to_an_adversary(1000, 500):.1%}")
    print(f"just over epsilon: {votes.share_wrong_with_epsilon(2000):.1%}")


def ranks(folder):
    scores = matrix(folder, "MMLU-Pro").reset_index()
    found = toptwo.analyze(scores, wide=True, paired_by="item", bounds=(0, 1))
    print(f"Ranks in a range on MMLU-Pro: {np.mean(np.diff(found.ranks)) + 1:.2f}")
    means, n_missed = np.linspace(0.5, 0.52, 6), 0
    for seed in range(300):
        rng, test = np.random.default_rng(seed), SequentialTest(delta=0.2).start(6)
        is_missed = False
        for _ in range(40):
            test.tell(np.repeat(range(6), 100), rng.random(600) < np.repeat(means, 100))
            best, worst = test.rank_intervals().T
            is_missed |= np.any((best > range(6, 0, -1)) | (worst < range(6, 0, -1)))
        n_missed += is_missed
    print(f"Some rank is missed at one of 40 looks, where 40% is allowed: {n_missed / 300:.1%}")


def speed(folder):
    for name in MATRICES:
        env = PreferenceTable(wins_in(folder, name))
        found = ratio(whole_runs(env, 100, PreferenceRace), whole_runs(Data(folder).maize, 100))
        print(f"A simulated vote on {name} / a round on maize: {found[0]:.2f}")


def speed_of_ranks(folder):
    def draws(n_arms):
        arms = np.repeat(range(n_arms), 200)
        rewards = np.random.default_rng(0).beta(1 + 3 * arms / n_arms, 2)
        return lambda: SequentialTest().fit(arms, rewards)

    def paired(scores):
        items, arms = np.indices(scores.shape).reshape(2, -1)
        return lambda: PairedRace().fit(arms, scores.ravel(), items=items)

    mmlu = matrix(folder, "MMLU-Pro").to_numpy(float)
    coins = np.random.default_rng(0).random((1000, 200)) < np.linspace(0.2, 0.8, 200)
    cases = {f"{n:,} arms": draws(n) for n in (3, 10, 30, 100, 10_000)}
    cases |= {"MMLU-Pro's log": paired(mmlu), "200 paired arms": paired(1.0 * coins)}
    cases["MMLU-Pro's race"] = lambda: PairedRace(random_state=0).fit_stream(ScoreTable(mmlu))
    for name, fit in cases.items():

        def with_ranks(fit=fit):
            return seconds(fit().report)

        def without(timing=with_ranks):
            with mock.patch.object(verdict, "rank_intervals", return_value=None):
                return timing()

        print(f"A report with ranks / without, {name}: {ratio(with_ranks, without, 3)[0]:.2f}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    for part in counts, crowd, rating_intervals, errors, ranks, speed, speed_of_ranks, arena:
        if all(word in part.__name__ for word in sys.argv[2:]):
            part(sys.argv[1])
