"""What a check has found."""

from __future__ import annotations

from typing import NamedTuple

from toptwo._utils.spelling import option
from toptwo._utils.validation import check_option, several

KINDS = (
    "blocked_timings",
    "circle",
    "covariate",
    "cumulative",
    "duplicate_file",
    "family",
    "gaps",
    "overlap",
    "paired",
    "period",
    "position",
    "repeated_units",
    "runs",
    "skewness",
    "split",
    "standard_error",
    "summaries",
    "ties",
    "unequal_spreads",
    "weighting",
)
_NO_CERTIFICATE = "No certificate is given. "


def check_trust(trust: object, name: str = "trust") -> list[str]:
    """Return the kinds of doubt that the user has overruled."""
    return [check_option(name, each, KINDS) for each in several(trust)]


class Doubt(NamedTuple):
    """A sign that an assumption is broken. If it `withholds`, nothing is certified."""

    kind: str
    problem: str
    remedy: str = ""
    withholds: bool = False
    is_open: bool = False  # whether a later stop would have no safe reading behind it
    is_overruled: bool = False
    where: str = ""  # such as "In France: ", if only some groups have it

    @property
    def cause(self) -> str:
        """The message, for a sentence that has said that there is no certificate."""
        return self.where + " ".join(filter(None, [self.problem, self.remedy]))

    @property
    def message(self) -> str:
        """All that is said of it."""
        opening = _NO_CERTIFICATE if self.withholds else ""
        return self.where + opening + self._replace(where="").cause

    def as_json(self) -> dict[str, str | bool]:
        """Return it as the JSON has it."""
        return {"kind": self.kind, "message": self.message, "withholds": self.withholds}

    def as_saved(self) -> list[str | bool]:
        """Return it as a saved file has it."""
        return [self.kind, self.message, self.withholds, self.is_open]

    @classmethod
    def from_saved(cls, kind: str, message: str, withholds: bool, is_open: bool = False) -> Doubt:
        """Undo `as_saved`."""
        problem = str(message).removeprefix(_NO_CERTIFICATE)
        return cls(str(kind), problem, withholds=bool(withholds), is_open=bool(is_open))

    def withholding(self) -> Doubt:
        """Return the same doubt, as one that withholds the certificate."""
        return self._replace(withholds=True, is_open=False)

    def overruled(self) -> Doubt:
        """Return the same doubt, as one that the user knows not to apply."""
        problem = f"This doubt was overruled by {option('trust')}: {self.problem}"
        return Doubt(self.kind, problem, self.remedy, is_overruled=True)
