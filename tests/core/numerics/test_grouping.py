import numpy as np
import pytest
from scipy import stats

from toptwo import SequentialTest
from toptwo._core.numerics.grouping import moments_by_cell, moments_of_stretches
from toptwo.families import Bounded, Gaussian, Quantile


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_the_moments_of_cells_are_those_of_the_repeated_rows(kind):
    rng = np.random.default_rng(0)
    cells, counts = rng.integers(3, size=500).astype(kind), rng.integers(4, size=500)
    first = 1e6 + rng.random(500)
    second = first - 1e6 + rng.random(500)
    found = np.transpose(moments_by_cell(cells, 4, 1.0 * counts, first, second))
    for cell in range(3):
        own = np.repeat([first, second], counts * (cells == cell), axis=1)
        (xx, xy), (_, yy) = np.cov(own, bias=True)
        expected = [own.shape[1], *own.mean(axis=1), xx, yy, xy]
        np.testing.assert_allclose(found[cell], expected, rtol=1e-9)
    assert not found[3].any()


def test_the_moments_of_stretches():
    values = 1e150 * np.random.default_rng(0).exponential(size=600)
    sizes, means, variances, skews = moments_of_stretches(values, 6)
    centred = values - values.mean()
    stretches = centred.reshape(6, 100) / np.abs(centred).max()
    assert sizes.tolist() == [100] * 6
    np.testing.assert_allclose([means, variances], [stretches.mean(1), stretches.var(1)])
    np.testing.assert_allclose(skews, stats.skew(values / 1e150))
    assert not moments_of_stretches(np.ones(4), 6)[1:].any()


@pytest.mark.parametrize("family", [Bounded(0, 1), Gaussian(), Quantile(0.3)])
def test_long_stretches_of_one_arm_give_the_evidence_of_mixed_rows(family):
    rng = np.random.default_rng(0)
    arms = np.repeat([0, 1, 0, 2], [9000, 13_000, 4096, 10])
    rewards = rng.random(len(arms)) ** (9 + 0.1 * arms)
    rewards[rng.integers(len(arms), size=50)] = [0, 1, 1e-30, 1 - 1e-15, 0.5] * 10
    found = []
    for order in np.arange(len(arms)), rng.permutation(len(arms)):
        test = SequentialTest(family=family).start(3)
        test.tell(arms[order], rewards[order])
        found.append([test.statistic_, *test.means_, *test.confidence_intervals().ravel()])
    np.testing.assert_allclose(*found, rtol=1e-8, atol=1e-9)
