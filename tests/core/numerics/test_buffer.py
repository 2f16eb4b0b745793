import numpy as np
import pytest

from toptwo._core.families.bounded import BoundedStore


@pytest.mark.parametrize("n_distinct", [1, 16, 17, 300, 10**9])
@pytest.mark.parametrize("order", ["random", "increasing", "decreasing"])
def test_holds_the_distinct_values_and_their_counts(n_distinct, order):
    rng = np.random.default_rng(0)
    values, counts = rng.integers(n_distinct, size=3000) / 7, rng.integers(1, 9, 3000)
    if order != "random":
        values = np.sort(values)[:: 1 if order == "increasing" else -1]
    store = BoundedStore(1, True, 0, ((), ()), 0, 10**9, False)
    for n, (value, count) in enumerate(zip(values, counts, strict=True), start=1):
        store.fill(np.zeros(1, np.intp), np.array([value]), np.array([count], float))
        if n in (1, 20, 21, 1000, 3000):
            distinct, inverse = np.unique(values[:n], return_inverse=True)
            expected = [distinct, np.bincount(inverse, counts[:n])]
            np.testing.assert_array_equal(store.distribution(0), expected)
