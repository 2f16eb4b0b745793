"""A doubt, which is what a check reports when the data contradict an assumption."""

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
    """A warning that the data contradict an assumption. If it `withholds`, nothing is certified."""

    kind: str
    problem: str
    remedy: str = ""
    withholds: bool = False
    # Whether the doubt withholds any certificate that comes later. A safe reading covers only the
    # results that the check saw, so it could not confirm a later stop.
    is_open: bool = False
    is_overruled: bool = False
    where: str = ""  # a prefix such as "In France: ", if only some groups have the doubt

    @property
    def cause(self) -> str:
        """The problem and the remedy, for a text that has already said there is no certificate."""
        return self.where + " ".join(filter(None, [self.problem, self.remedy]))

    @property
    def message(self) -> str:
        """The whole text of the doubt, which also says if it withholds the certificate."""
        opening = _NO_CERTIFICATE if self.withholds else ""
        return self.where + opening + self._replace(where="").cause

    def as_json(self) -> dict[str, str | bool]:
        """Return the doubt's entry in the JSON output."""
        return {"kind": self.kind, "message": self.message, "withholds": self.withholds}

    def as_saved(self) -> list[str | bool]:
        """Return the doubt's entry in a saved file."""
        return [self.kind, self.message, self.withholds, self.is_open]

    @classmethod
    def from_saved(cls, kind: str, message: str, withholds: bool, is_open: bool = False) -> Doubt:
        """Rebuild a doubt from what `as_saved` returned."""
        problem = str(message).removeprefix(_NO_CERTIFICATE)
        return cls(str(kind), problem, withholds=bool(withholds), is_open=bool(is_open))

    def withholding(self) -> Doubt:
        """Return a copy of the doubt that withholds the certificate."""
        return self._replace(withholds=True, is_open=False)

    def overruled(self) -> Doubt:
        """Return a copy of the doubt that is marked as overruled by the user's `trust`."""
        problem = f"This doubt was overruled by {option('trust')}: {self.problem}"
        return Doubt(self.kind, problem, self.remedy, is_overruled=True)
