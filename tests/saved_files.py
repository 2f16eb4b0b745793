"""Write one file of each kind, or check that such files go on to the right answers.

python tests/saved_files.py write|check FOLDER. The folders tests/data/format* came from here.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

import toptwo
from toptwo.envs import PreferenceTable, ScoreFunction
from toptwo.families import Gaussian, Quantile
from toptwo.goals import BeatControl, Cheapest, TopK


def score(arm, item):
    return item % 10 / 20 + arm * (item % 7) / 60


ENV = ScoreFunction(score, 4, 3000)

VOTES = PreferenceTable(0.45 + np.subtract.outer(range(4), range(4)) / 10)


def estimators():
    shared = {"max_samples": 60, "random_state": 0}
    few = {"max_samples": 20, "random_state": 0, "delta": 1e-6}
    for name, each in {
        "pooled": toptwo.TopTwoIdentifier(**shared),
        "tracked": toptwo.TopTwoIdentifier(tracking=True, **shared),
        "top_k": toptwo.TopTwoIdentifier(goal=TopK(2), arm_limit=5, **shared),
        "unknown_variance": toptwo.UniformIdentifier(family=Gaussian(), **shared),
        "paired": toptwo.PairedRace(**shared),
        "paired_paced": toptwo.PairedRace(budget=70, **shared),
        "paired_control": toptwo.PairedRace(goal=BeatControl(1), **shared),
        "paired_signs": toptwo.PairedRace(family=Quantile(), **few),
        "paired_normal": toptwo.PairedRace(family=Gaussian(), **few),
        "paired_normal_top": toptwo.PairedRace(family=Gaussian(), goal=TopK(2), **few),
        "paired_infinite": toptwo.PairedRace(population="infinite", **shared),
    }.items():
        yield name, each.fit_stream(ENV)
    yield "votes", toptwo.PreferenceRace(**shared).fit_stream(VOTES)
    yield "votes_control", toptwo.PreferenceRace(goal=BeatControl(1), **shared).fit_stream(VOTES)
    arms, items = np.divmod(np.arange(120), 30)
    scores = list(map(score, arms, items))
    yield "log", toptwo.PairedRace().fit(arms, scores, items=items)
    yield "periods", toptwo.PeriodRace().fit(arms, scores, periods=items // 10)
    prices = {"prices": dict(enumerate([1, 2, 3, 9])), "epsilon": 0.01}
    yield "cheapest", toptwo.PairedRace(goal=Cheapest(0.02), **prices, **shared).fit_stream(ENV)
    yield "expecting", toptwo.UniformIdentifier(expect=(0.3, 0.4), **shared).fit_stream(ENV)
    yield "medians", toptwo.TopTwoIdentifier(family=Quantile(), **shared).fit_stream(ENV)
    yield "summaries", toptwo.SequentialTest().fit_summary(range(4), scores[9::30], counts=[99] * 4)


def figures(estimator):
    return [*estimator.counts_.tolist(), *estimator.means_.tolist(), estimator.statistic_]


def gone_on(loaded):
    """Return the counts at which an experiment that was cut short stops."""
    if loaded.max_samples < 100:
        loaded.set_params(max_samples=10**6, budget=None).fit_stream(
            VOTES if isinstance(loaded, toptwo.PreferenceRace) else ENV, resume=True
        )
        assert loaded.answer_ == ([2, 3] if isinstance(loaded.goal, TopK | BeatControl) else [3])
    return loaded.counts_.tolist()


def write(folder):
    found = dict(estimators())
    for name, estimator in found.items():
        estimator.save(folder / f"{name}.toptwo")
    found["checkpoint"] = toptwo.PairedRace(max_samples=50, random_state=0)
    found["checkpoint"].fit_stream(ENV, checkpoint=folder / "checkpoint.toptwo")
    stops = {k: gone_on(toptwo.load(folder / f"{k}.toptwo")) for k in found}
    (folder / "stops.json").write_text(json.dumps(stops))
    (folder / "expected.json").write_text(json.dumps({k: figures(v) for k, v in found.items()}))


def check(folder):
    stops = json.loads((folder / "stops.json").read_text())
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        loaded = toptwo.load(folder / f"{name}.toptwo")
        np.testing.assert_allclose(figures(loaded), expected, rtol=1e-9, atol=1e-9, err_msg=name)
        assert gone_on(loaded) == stops[name], name


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Reached max_samples")
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
