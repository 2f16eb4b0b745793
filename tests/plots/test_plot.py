import subprocess
import sys
from itertools import pairwise

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot

from toptwo import compare, plot
from toptwo.envs import EmpiricalArms

from helpers import ENVS, make, run_to_cap

mpl.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_the_module_loads_on_first_use():
    code = "import toptwo; toptwo.plot.intervals; assert not hasattr(toptwo, 'other')"
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0


def test_the_plots_show_the_run():
    found = make("EB-TCI").fit_stream(ENVS["bounded"], trace=True)
    given = pyplot.subplots()[1]
    assert plot.intervals(found, given) is given
    assert (row_labels(given), given.get_title()) == (["b", "a", "c"], "Certified: b")
    drawn = np.concatenate([lines.get_segments() for lines in given.collections])[:, :, 0]
    assert drawn == pytest.approx(found.confidence_intervals()[[1, 0, 2]])
    statistic, threshold = plot.evidence(found).lines
    assert statistic.get_ydata()[-1] == found.statistic_ > threshold.get_ydata()[-1]
    assert len(plot.allocation(found).collections) == 3
    assert row_labels(plot.distributions(found)) == row_labels(plot.distributions(ENVS["bounded"]))


def test_titles_claim_no_more_than_is_known():
    undecided = run_to_cap(make("EB-TCI"), ENVS["exponential"], 4)
    assert plot.intervals(undecided).get_title().startswith("Leading so far")
    heuristic = make("EB-TCI", stopping="gk16").fit_stream(ENVS["poisson"])
    assert "no guarantee" in plot.intervals(heuristic).get_title()
    with pytest.raises(AttributeError, match="trace=True"):
        plot.evidence(heuristic)
    with pytest.raises(ValueError, match="keeps no samples"):
        plot.distributions(heuristic)


@pytest.mark.parametrize("draw", [plot.intervals, plot.distributions, plot.allocation])
def test_a_hundred_arms_with_awkward_labels(draw):
    # Drawn as mathematics, the first label would raise an error.
    labels = [r"$\nope$", "_hidden", "x" * 300, *(f"arm {i}" for i in range(97))]
    env = EmpiricalArms({label: [0.95 - min(i, 4) / 5] for i, label in enumerate(labels)})
    ax = draw(run_to_cap(make("EB-TCI"), env, 2000, trace=True))
    ax.figure.canvas.draw()
    texts = ax.get_legend().get_texts() if draw is plot.allocation else ax.get_yticklabels()
    assert set(labels[:2]) <= {text.get_text() for text in texts}
    boxes = [text.get_window_extent() for text in texts]
    assert not any(first.overlaps(second) for first, second in pairwise(boxes))
    assert ax.get_position().width > 0.3


def test_box_plots_mark_the_lower_bound():
    rules = {r"$\nope$": make("EB-TCI"), "uniform": make("uniform")}
    results = compare(rules, ENVS["bernoulli"], 10, random_state=0)
    ax = plot.sample_sizes(results)
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_xticklabels()] == list(rules)
    assert ax.collections[0].get_segments()[0][0, 1] == results["uniform"].lower_bound
