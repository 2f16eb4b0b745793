import numpy as np
import pytest

from toptwo._core.numerics.buffer import Tally


@pytest.mark.parametrize("n_distinct", [1, 16, 17, 300, 10**9])
@pytest.mark.parametrize("order", ["random", "increasing", "decreasing"])
def test_holds_the_distinct_values_and_their_counts(n_distinct, order):
    rng = np.random.default_rng(0)
    values, counts = rng.integers(n_distinct, size=3000) / 7, rng.integers(1, 9, 3000)
    if order != "random":
        values = np.sort(values)[:: 1 if order == "increasing" else -1]
    tally = Tally()
    for n, (value, count) in enumerate(zip(values, counts, strict=True), start=1):
        tally.add(value, count)
        if n in (1, 20, 21, 1000, 3000):
            distinct, inverse = np.unique(values[:n], return_inverse=True)
            expected = [distinct, np.bincount(inverse, counts[:n])]
            np.testing.assert_array_equal(tally.distribution(), expected)
