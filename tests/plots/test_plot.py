import subprocess
import sys
import warnings
from itertools import pairwise

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot

from toptwo import compare, plot
from toptwo.envs import EmpiricalArms

from helpers import ENVS, fit_columns, make, run_to_cap

mpl.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.thorough(quick=0)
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
    tops = []
    for area in plot.allocation(found).collections:
        corners = area.get_paths()[0].vertices
        tops.append(corners[corners[:, 0] == found.n_samples_, 1].max())
    assert tops == pytest.approx(np.cumsum(found.counts_[[2, 0, 1]]) / found.n_samples_)


def test_histograms_show_the_rewards():
    found = fit_columns([[0.11, 0.31], [0, 1]], [[1, 3], [1, 4]])
    ax = plot.distributions(found)
    assert row_labels(ax) == ["1", "0"]
    for patch, expected in zip(ax.patches, [{0: 1 / 4, 49: 1}, {5: 1 / 3, 15: 1}], strict=True):
        tops, _, floor = patch.get_data()
        heights = (floor - tops) / 0.8
        assert {place: heights[place] for place in heights.nonzero()[0]} == pytest.approx(expected)
    assert [each.get_segments()[0][0, 0] for each in ax.collections] == pytest.approx([0.8, 0.26])


@pytest.mark.parametrize("values", [(0.3, 0.1 + 0.2), (0, 0), (1e18, 1e18)])
def test_nearly_constant_rewards(values):
    ax = plot.distributions(EmpiricalArms([[value] for value in values], (0, 1e19)))
    assert all(np.all(np.diff(patch.get_data().edges) > 0) for patch in ax.patches)


def test_shortened_labels_differ():
    labels = [f"Meta-Llama-3_1-{size}B-Instruct_5shots" for size in (70, 8)]
    labels += ["x" * 50 + middle + "x" * 50 for middle in "ab"]
    names = row_labels(plot.distributions(EmpiricalArms(dict.fromkeys(labels, (0.5,)))))
    assert all(mark in name for mark, name in zip(["70B", "8B", "a", "b"], names, strict=True))
    assert max(map(len, names)) <= 32


def test_labels_that_the_font_lacks_are_never_boxes():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ax = plot.distributions(EmpiricalArms({"こしひかり": [0.9], "あきたこまち": [0.5]}))
        ax.figure.canvas.draw()
    messages = [str(each.message) for each in caught if each.category is UserWarning]
    has_font = row_labels(ax) == ["こしひかり", "あきたこまち"]
    assert [message[:17] for message in messages] == ([] if has_font else ["No installed font"])


def test_titles_claim_no_more_than_is_known():
    undecided = run_to_cap(make("EB-TCI"), ENVS["exponential"], 4)
    assert plot.intervals(undecided).get_title().startswith("Leading so far")
    heuristic = make("EB-TCI", stopping="gk16").fit_stream(ENVS["poisson"])
    assert "no guarantee" in plot.intervals(heuristic).get_title()
    with pytest.raises(AttributeError, match="trace=True"):
        plot.evidence(heuristic)
    with pytest.raises(ValueError, match="keeps no samples"):
        plot.distributions(heuristic)


@pytest.mark.thorough(quick=1)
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
