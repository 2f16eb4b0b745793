import numpy as np
import pytest

from toptwo import kinf
from toptwo.families import Bernoulli, Bounded, Exponential, Gaussian, Poisson

import reference
from helpers import AWKWARD

SOLVERS = [("newton", 1e-8), ("brent", 1e-6)]


@pytest.mark.parametrize("solver", ["newton", "brent"])
def test_known_values(solver):
    x, y = [0.1, 0.4, 0.6, 0.8, 0.9, 1], [0, 0.2, 0.3, 0.3, 0.7]
    upper, lower = (
        kinf(y, [0.4, 0.9], solver=solver),
        kinf(x, [0.5, 0.1], side="lower", solver=solver),
    )
    assert upper == pytest.approx([0.083067629582, 1.874491844291], abs=1e-11)
    assert lower == pytest.approx([0.083526083151, 1.626217507060], abs=1e-11)


@pytest.mark.thorough(quick=30)
@pytest.mark.usefixtures("each_kernel")
@pytest.mark.parametrize(("solver", "tolerance"), SOLVERS)
@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_samples(name, side, solver, tolerance):
    values, counts = AWKWARD[name]
    mean = np.average(values, weights=counts)
    points = np.clip([1e-30, 1e-3, 0.3, mean - 1e-6, mean + 1e-6, 0.8, 1 - 1e-9], 1e-30, 1 - 1e-12)
    for weights in counts, None:
        expected = [reference.kinf(values, u, side, weights) for u in points]
        found = kinf(values, points, side=side, weights=weights, solver=solver)
        assert found == pytest.approx(expected, rel=tolerance, abs=tolerance)


@pytest.mark.usefixtures("each_kernel")
@pytest.mark.parametrize("n", [*range(1, 10), 1001])
def test_every_length_of_a_vector_tail(n):
    samples = np.random.default_rng(n).uniform(0, 0.6, n)
    assert kinf(samples, 0.65) == pytest.approx(reference.kinf(samples, 0.65, "upper"), abs=1e-11)
    samples[-1] = np.nan
    with pytest.raises(ValueError, match=f"entry {n - 1}, is nan"):
        kinf(samples, 0.65)


@pytest.mark.parametrize("seed", range(20))
def test_reflection_units_and_monotonicity(seed):
    rng = np.random.default_rng(seed)
    x, points = rng.beta(*rng.uniform(0.2, 3, 2), rng.integers(1, 60)), np.sort(rng.random(12))
    upper = kinf(x, points)
    assert kinf(1 - x, 1 - points, side="lower") == pytest.approx(upper, abs=1e-9)
    low, width = rng.normal(), 10 ** rng.uniform(-2, 290)
    scaled = kinf(low + width * x, low + width * points, family=Bounded(low, low + width))
    assert scaled == pytest.approx(upper, abs=1e-8)
    assert np.all(upper[points <= x.mean()] == 0)
    assert np.all(np.diff(upper[points > x.mean()]) > 0)


def test_at_and_beyond_the_bounds():
    assert kinf([0.2, 1], [-1, 1, 2, np.inf]).tolist() == [0, np.inf, np.inf, np.inf]
    assert kinf([1, 1], 1) == kinf([0], 0, side="lower") == 0
    assert kinf([1e-300, 3e-300], 1e-300, side="lower") == pytest.approx(np.log(3) / 2)


@pytest.mark.parametrize("family", [Bernoulli(), Gaussian(2), Poisson(), Exponential()], ids=repr)
def test_parametric_families(family):
    x = [1, 0, 0, 1, 0] if isinstance(family, Bernoulli | Poisson) else [0.1, 0.7]
    below, above = (reference.divergence(family, 0.4, u, 2) for u in (0.1, 0.9))
    assert kinf(x, [0.1, 0.9], family=family) == pytest.approx([0, above])
    assert kinf(x, [0.1, 0.9], side="lower", family=family) == pytest.approx([below, 0])


def test_shapes_strides_and_zero_weights():
    x = np.linspace(0, 1, 10)
    x.flags.writeable = False
    assert isinstance(kinf(x, 0.7), float)
    assert kinf(x, np.full((2, 3), 0.7)).shape == (2, 3)
    assert kinf(x[::2], 0.7) == pytest.approx(kinf(x, 0.7, weights=[3, 0] * 5), abs=1e-12)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"samples": []}, ValueError, "empty"),
        ({"samples": [0.5, 1.5]}, ValueError, r"entry 1, is 1.5.*\[0, 1\]"),
        ({"samples": [np.inf, 0.5]}, ValueError, "entry 0, is inf"),
        ({"samples": ["0.5"]}, TypeError, "must be numbers"),
        ({"samples": [[0.5]]}, ValueError, "one-dimensional"),
        ({"u": np.nan}, ValueError, "u must be"),
        ({"side": "up"}, ValueError, "'upper' or 'lower', got 'up'"),
        ({"weights": [1, -1]}, ValueError, "entry 1 is -1"),
        ({"weights": [0, 0]}, ValueError, "not all be 0"),
        ({"weights": [1]}, ValueError, "1 entries for 2"),
        ({"family": Bernoulli}, TypeError, "instance"),
        ({"family": Gaussian([1, 2])}, ValueError, "one sigma"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        kinf(**{"samples": [0.2, 0.4], "u": 0.5} | arguments)
