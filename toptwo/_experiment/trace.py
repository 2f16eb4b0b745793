"""A run's history."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats


@dataclass(frozen=True, eq=False)
class Trace:
    """The history that ``fit_stream(env, trace=True)`` keeps in ``trace_``.

    There is a point each time the samples have grown by 3%, and one at the end.

    Attributes
    ----------
    n_samples : ndarray of shape (n_points,)
        The number of samples at each point.
    counts, means : ndarray of shape (n_points, n_arms)
        The identifier's ``counts_`` and ``means_`` at each point.
    statistic, threshold : ndarray of shape (n_points,)
        Its ``statistic_`` and ``threshold_`` at each point.

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import BernoulliArms
    >>> found = TopTwoIdentifier(random_state=0).fit_stream(BernoulliArms([0.7, 0.4]), trace=True)
    >>> bool(found.trace_.statistic[-1] > found.trace_.threshold[-1])
    True
    """

    n_samples: NDArray[np.int64]
    counts: NDArray[np.int64]
    means: Floats
    statistic: Floats
    threshold: Floats
