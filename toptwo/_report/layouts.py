"""Chooses how a report shows the arms: by their own figures, or by their records in votes."""

from __future__ import annotations

from toptwo._experiment.verdict.verdict import Verdict

from .figures import Layout
from .votes import Records

_LAYOUTS = {"figures": Layout, "records": Records}


def layout_of(verdict: Verdict, time_unit: str | None = None) -> Layout:
    """Return the verdict's layout. The unit is that of the results, if they are timings."""
    return _LAYOUTS[verdict.design.table](verdict, time_unit)
