"""What a check has found."""

from __future__ import annotations

from typing import NamedTuple


class Doubt(NamedTuple):
    """A sign that an assumption is broken. If it `withholds`, nothing is certified."""

    kind: str
    message: str
    withholds: bool = False

    def as_json(self) -> dict[str, str | bool]:
        """Return it as the JSON has it."""
        return {"kind": self.kind, "message": self.message}

    def withholding(self) -> Doubt:
        """Return the same doubt, as one that withholds the certificate and says so."""
        return Doubt(self.kind, f"No certificate is given. {self.message}", True)
