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
    "paired",
    "period",
    "position",
    "repeated_units",
    "split",
    "summaries",
    "ties",
    "weighting",
)
OVERRULED = "This doubt was overruled"
_NO_CERTIFICATE = "No certificate is given. "


def check_trust(trust: object, name: str = "trust") -> list[str]:
    """Return the kinds of doubt that the user has overruled."""
    return [check_option(name, each, KINDS) for each in several(trust)]


class Doubt(NamedTuple):
    """A sign that an assumption is broken. If it `withholds`, nothing is certified."""

    kind: str
    message: str
    withholds: bool = False
    is_open: bool = False  # whether a later stop would have no safe reading behind it

    def as_json(self) -> dict[str, str | bool]:
        """Return it as the JSON has it."""
        return {"kind": self.kind, "message": self.message, "withholds": self.withholds}

    @property
    def cause(self) -> str:
        """The message, for a sentence that has said that there is no certificate."""
        return self.message.replace(_NO_CERTIFICATE, "", 1)

    def withholding(self) -> Doubt:
        """Return the same doubt, as one that withholds the certificate and says so."""
        return Doubt(self.kind, _NO_CERTIFICATE + self.cause, True)

    def overruled(self) -> Doubt:
        """Return the same doubt, as one that the user knows not to apply."""
        return Doubt(self.kind, f"{OVERRULED} by {option('trust')}: {self.cause}")
