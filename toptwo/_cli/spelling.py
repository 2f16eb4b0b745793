"""Options as they are typed in a shell."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from toptwo._utils.spelling import Keywords
from toptwo._utils.validation import several


class Flags(Keywords):
    """Spells options in messages as flags, such as --paired-by item."""

    def __init__(self, command: str) -> None:
        self.command = command

    def option(self, name: str) -> str:
        """See `Keywords`."""
        return "--" + name.replace("_", "-")

    def setting(self, values: Mapping[str, Any]) -> str:
        """See `Keywords`."""
        return shlex.join(word for each in values.items() for word in self._words(*each))

    def call(self, files: Sequence[str], values: Mapping[str, Any]) -> str:
        """See `Keywords`."""
        start = shlex.join(["toptwo", self.command, *(files or ["results.csv"])])
        return f"{start} {self.setting(values)}".strip()

    def _words(self, name: str, value: Any) -> list[str]:
        if isinstance(value, bool):
            return [self.option(name if value else f"no_{name}")]
        if name == "where":
            pairs = (f"{column}={x}" for column in value for x in several(value[column]))
            return [word for pair in pairs for word in ("--where", pair)]
        if isinstance(value, Mapping):
            value = [f"{key}={_word(each)}" for key, each in value.items()]
        return [
            self.option(name),
            *map(_word, value if isinstance(value, list | tuple) else [value]),
        ]


def _word(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
