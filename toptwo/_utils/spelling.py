"""Options in messages, spelt as the caller types them.

A message asks for `option("paired_by")` or `setting(paired_by="item")`. The entry point that the
user called decides whether that comes out as a flag of the command line, a keyword of `analyze`, or
an estimator's parameter.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class Placeholder(str):
    """Stands for a value that only the user knows, such as LOW."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


BOUNDS = Placeholder("LOW"), Placeholder("HIGH")
COLUMN = Placeholder("COLUMN")


class Keywords:
    """The spelling of `toptwo.analyze` and `toptwo.plan`."""

    def option(self, name: str) -> str:
        """Return an option's name."""
        return f"`{name}`"

    def setting(self, values: Mapping[str, Any]) -> str:
        """Return options with their values."""
        return ", ".join(f"{name}={_as_python(value)}" for name, value in values.items())

    def for_summaries(self) -> str:
        """Return the ways to give rows that each stand for several results."""
        return f"{self.option('successes')}, {self.option('mean')} or {self.option('sum')}"

    def for_means(self) -> str:
        """Return the way to give rows that are each a mean."""
        return f"{self.option('mean')} and {self.option('count')}"

    def call(self, files: Sequence[str], values: Mapping[str, Any]) -> str:
        """Return the call that analyzes these files, or the user's `data` if there are none."""
        data = _as_python(list(files)) if files else "data"
        named = ["arm", "reward"] if "arm" in values and "reward" in values else []
        first = [data, *(_as_python(values[name]) for name in named)]
        rest = self.setting({name: value for name, value in values.items() if name not in named})
        return f"toptwo.analyze({', '.join(filter(None, [*first, rest]))})"


class InMetric(Keywords):
    """The spelling inside one entry of `metrics`, where options are the keys of a mapping."""

    def setting(self, values: Mapping[str, Any]) -> str:
        """See `Keywords`."""
        return ", ".join(f"{name!r}: {_as_python(value)}" for name, value in values.items())


class Parameters(Keywords):
    """The spelling of the estimators, which take a family in place of several options."""

    def setting(self, values: Mapping[str, Any]) -> str:
        """See `Keywords`."""
        match dict(values):
            case {"no_count": True}:  # of `from_csv`
                return "count=False"
            case {"arm": _} | {"wide": _} | {"records": _}:  # which only `analyze` reads
                pass
            case {"bounds": (low, high), **rest}:
                return f"family=Bounded({low}, {high}{', clip=True' if rest else ''})"
            case {"family": str(name)}:
                return f"family={name.capitalize()}()"
            case {"quantile": q}:
                return f"family=Quantile({q})"
            case {"unit": _} | {"success": _} | {"failed": _}:
                return f"{super().setting(values)} in toptwo.analyze"
        return super().setting(values)

    def for_summaries(self) -> str:
        """See `Keywords`."""
        return "fit_summary"

    for_means = for_summaries


def _as_python(value: Any) -> str:
    if isinstance(value, list | tuple) and len(value) == 1:
        return _as_python(value[0])
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_python, value))}]"
    return repr(value).removesuffix(".0")


_PARAMETERS = Parameters()
_current: ContextVar[Keywords] = ContextVar("spelling", default=_PARAMETERS)


def current_spelling() -> Keywords:
    """Return the spelling of the entry point that the user called."""
    return _current.get()


@contextmanager
def spelt_as(spelling: Keywords) -> Iterator[None]:
    """Use this spelling for the messages that are made in the block."""
    token = _current.set(spelling)
    try:
        yield
    finally:
        _current.reset(token)


def option(name: str) -> str:
    """Return an option's name, for a message."""
    return _current.get().option(name)


def setting(**values: Any) -> str:
    """Return options with their values, for a message."""
    return _current.get().setting(values)
