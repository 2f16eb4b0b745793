import math

import numpy as np
import pytest

from helpers import private

Crossing, last_rejected = private("Crossing"), private("last_rejected")
SHAPES = {
    "smooth": lambda x: x * x - 1,
    "cut off below": lambda x: math.exp(3 * x) - 20 if x > 0.8 else -math.inf,
    "in steps": lambda x: math.floor(7 * x) - 6.5,
    "yes or no": lambda x: math.inf if x > 1 else -math.inf,
}


@pytest.mark.parametrize(("shape", "most"), [*zip(SHAPES, [0.55, 0.65, 1.15, 1], strict=True)])
def test_a_search_with_secants_ends_where_plain_bisection_does(shape, most):
    plain, quick = [], []
    for scale in np.random.default_rng(0).uniform(0.3, 40, 100).tolist():

        def function(point, calls, scale=scale):
            calls.append(point)
            return SHAPES[shape](point / scale)

        expected = last_rejected(lambda x: function(x, plain) > 0, math.inf, 0, 1, 16)
        crossing = Crossing(lambda x: function(x, quick))
        assert not crossing(0)
        assert last_rejected(crossing, math.inf, 0, 1, 16) == expected
    assert len(quick) - 100 <= most * len(plain)


def test_a_function_that_wavers_is_never_taken_to_be_above_too_soon():
    rng = np.random.default_rng(0)
    for _ in range(200):
        seen_above = []

        def function(point, seen_above=seen_above):
            if (value := point - 3 + rng.normal()) > 0:
                seen_above.append(point)
            return value

        assert last_rejected(Crossing(function), math.inf, 0, 1, 16) >= min(seen_above)
