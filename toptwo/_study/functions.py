"""The quantities of the paper "Top Two Algorithms Revisited", computed for any samples."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toptwo._core.families.parametric import ParametricStore
from toptwo._core.numerics.unsorted import kinf_at_points
from toptwo._data.results import Results
from toptwo._model.entries import check_samples
from toptwo._model.families.base import _Family
from toptwo._model.families.bets import NO_BETS
from toptwo._model.families.bounded import Bounded
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.registry import _check_family
from toptwo._model.margins import check_margin
from toptwo._model.parameters import check_solver
from toptwo._utils.validation import (
    MAX_ARMS,
    Floats,
    as_floats,
    check_fraction,
    check_integer,
    check_option,
    check_real,
    first_failure,
    show,
)


def kinf(
    samples: ArrayLike,
    u: ArrayLike,
    *,
    side: str = "upper",
    family: _Family | None = None,
    weights: ArrayLike | None = None,
    solver: str = "newton",
) -> Any:
    """Return Kinf, which measures how hard it is to reconcile the samples with a true mean of u.

    It is the least Kullback-Leibler divergence from the samples to any distribution of the family
    whose mean is at or beyond ``u``.

    Parameters
    ----------
    samples : sequence of float
        One arm's results, in any order.
    u : float or array of float
        The mean to reach, in the samples' units.
    side : {"upper", "lower"}, default="upper"
        ``"upper"`` gives Kinf+, for means of at least ``u``. ``"lower"`` gives Kinf-, for means of
        at most ``u``.
    family : instance from :mod:`toptwo.families`, default=None
        The distributions to choose from. None is ``Bounded(0, 1)``.
    weights : sequence of float, default=None
        Each sample's weight, at least 0. Only their ratios matter.
    solver : {"newton", "brent"}, default="newton"
        The numerical method for the family ``Bounded``, whose Kinf is found by maximising its dual.

    Returns
    -------
    float, or ndarray with the shape of ``u``
        The divergence per sample, in nats. It is 0 if the samples' mean is already at or beyond
        ``u``. It is infinite if no distribution of the family with such a mean could have given the
        samples.

    Examples
    --------
    >>> from toptwo import kinf
    >>> kinf([0, 0.2, 0.3, 0.3, 0.7], [0.2, 0.4, 0.9]).round(6)
    array([0.      , 0.083068, 1.874492])
    """
    family = _check_family(family)
    upper = check_option("side", side, ("upper", "lower")) == "upper"
    brent = check_solver(solver) == "brent"
    points = as_floats("u", np.ravel(u))
    if np.isnan(points).any():
        raise ValueError(f"u must be numbers, got {show(u)}.")
    values = as_floats("samples", samples)
    if family._clips:
        values = family._as_counted(check_samples("samples", values, family))
    shares = None
    if weights is not None:
        values, shares = _apply_weights(check_samples("samples", values, family), weights)

    if isinstance(family, Bounded):
        # The core returns False if there are no samples or one is out of bounds. Only then are they
        # checked here, to raise an error that names the entry.
        found = np.empty(len(points))
        if not kinf_at_points(values, shares, family.low, family.high, upper, brent, points, found):
            check_samples("samples", values, family)
    else:
        family._need_parametric("kinf")
        if isinstance(family, Gaussian) and not isinstance(family.sigma, float):
            raise ValueError(f"kinf describes one arm, so it needs one sigma, got {family!r}.")
        mean = np.average(check_samples("samples", values, family), weights=shares)
        arms = family._make_arms([0], True, 0, NO_BETS, False)
        assert isinstance(arms, ParametricStore)
        arms.set_sums([1], [float(mean)], [0])
        found = np.array([arms.kinf_at(0, upper, point) for point in points])
    return found.reshape(np.shape(u)) if np.ndim(u) else float(found[0])


def _apply_weights(values: Floats, weights: ArrayLike) -> tuple[Floats, Floats]:
    """Return the values that have weight, and their shares of it."""
    shares = as_floats("weights", weights)
    if len(shares) != len(values):
        raise ValueError(f"weights has {len(shares)} entries for {len(values)} samples.")
    bad = first_failure((shares >= 0) & np.isfinite(shares))
    if bad is not None:
        raise ValueError(
            f"weights must be finite and at least 0, but entry {bad} is {show(shares[bad])}."
        )
    if not shares.any():
        raise ValueError("weights must not all be 0.")
    shares = shares / shares.max()
    return values[shares > 0], shares[shares > 0] / shares.sum()


def transportation_cost(
    x: ArrayLike,
    y: ArrayLike,
    *,
    family: _Family | None = None,
    epsilon: float = 0.0,
    solver: str = "newton",
) -> float:
    """Return W, which measures how clearly the samples ``x`` have a higher mean than ``y``.

    Precisely, the claim is that the true mean of ``x``, plus ``epsilon``, exceeds the true mean of
    ``y``. W is the least, over u, of ``len(x) Kinf-(x, u) + len(y) Kinf+(y, u + epsilon)``. See
    :func:`kinf`.

    Parameters
    ----------
    x, y : sequence of float
        The leader's samples and the challenger's.
    family : instance from :mod:`toptwo.families`, default=None
        None is ``Bounded(0, 1)``. A ``Gaussian`` may have two sigmas, for ``x`` and ``y``.
    epsilon : float, default=0.0
        The difference that does not matter, in the samples' units.
    solver : {"newton", "brent"}, default="newton"
        The numerical method for the family ``Bounded``. ``"newton"`` solves one concave problem,
        and ``"brent"`` is the slower nested search of the Top Two paper.

    Returns
    -------
    float
        W, in nats. It is 0 when ``mean(x) + epsilon <= mean(y)``.

    Examples
    --------
    >>> from toptwo import transportation_cost
    >>> round(transportation_cost([0.1, 0.4, 0.6, 0.8, 0.9, 1], [0, 0.2, 0.3, 0.3, 0.7]), 6)
    1.774197
    """
    family = _check_family(family)
    family._need_parametric("transportation_cost")
    epsilon = check_margin("epsilon", epsilon, family._with_margins(isinstance(epsilon, str)))
    arms = family._make_arms([0, 1], True, epsilon, NO_BETS, check_solver(solver) == "brent")
    columns = check_samples("x", x, family), check_samples("y", y, family)
    both = Results.of_distributions([(each, np.ones(len(each))) for each in columns])
    arms.fill(both.arm, family._as_counted(both.value), both.count)
    return arms.cost_between(0, 1)


def glr_threshold(n: int, delta: float, n_arms: int, *, family: _Family | None = None) -> float:
    """Return the proven threshold c(n, delta) of ``stopping="glr"``.

    Parameters
    ----------
    n : int
        The number of samples of all arms together.
    delta : float
        The largest allowed probability of a wrong answer.
    n_arms : int
        The number of arms.
    family : instance from :mod:`toptwo.families`, default=None
        None is ``Bounded(0, 1)``. Its threshold is equation (4) of the Top Two paper.

    Returns
    -------
    float
        The threshold. The rule stops once the :func:`transportation_cost` from the leader to every
        other arm exceeds it.

    Examples
    --------
    >>> from toptwo import glr_threshold
    >>> round(glr_threshold(1000, 0.01, 5), 3)
    20.425
    """
    threshold = _check_family(family)._glr_threshold(
        check_fraction("delta", delta), check_integer("n_arms", n_arms, 2, MAX_ARMS) - 1
    )
    return threshold(check_real("n", n, "a number, at least 0", lambda x: 0 <= x < np.inf))
