"""An environment of crop yields for the demonstration. Its numbers are made up."""

from __future__ import annotations

import numpy as np

from toptwo._model.families.bounded import Bounded

from .independent import EmpiricalArms

_POTENTIAL = 10_000  # kg/ha

# The share of failed harvests, the share of poor seasons, and the yields in poor and good ones.
_SOWING_DATES = {
    "very early": (0.12, 0.40, 1500, 4900),
    "early": (0.07, 0.35, 1900, 4900),
    "middle": (0.03, 0.25, 2300, 5000),
    "late": (0.02, 0.30, 2400, 4500),
    "very late": (0.05, 0.45, 2100, 4100),
}


def synthetic_crops() -> EmpiricalArms:
    """Return five sowing dates, each with failed harvests and two modes of yield."""
    yields = np.arange(0.0, _POTENTIAL, 10.0)

    def mode(centre: float, spread: float) -> np.typing.NDArray[np.float64]:
        density = np.exp(-0.5 * ((yields - centre) / spread) ** 2)
        return np.asarray(density / density.sum())

    distributions = []
    for failed, poor, poor_yield, good_yield in _SOWING_DATES.values():
        shares = poor * mode(poor_yield, 500) + (1 - failed - poor) * mode(good_yield, 750)
        shares[0] += failed
        counts = np.round(shares * 1e6)
        distributions.append((yields[counts > 0], counts[counts > 0]))
    return EmpiricalArms._from_distributions(
        list(_SOWING_DATES), distributions, Bounded(0, _POTENTIAL)
    )
