"""Reads and writes a spec: a TOML file of the options that were fixed before the data."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from toptwo._model.parameters import SharedParameters
from toptwo._read.tables.cells import key, value_key
from toptwo._utils.files import replacing
from toptwo._utils.spelling import option
from toptwo._utils.validation import show

from . import kinds
from .declared import DECLARED, checked

# These options apply to the whole analysis, so a single metric cannot set them.
_NOT_OF_A_METRIC = [
    "delta", "by", "metrics", "spec", "records", "sheet", "encoding", "report", "next", "min_share",
    "require", "plot", "final", "planned_end",
]  # fmt: skip


def with_spec(given: Mapping[str, Any]) -> dict[str, Any]:
    """Add the options of any spec file to the given ones, and refuse a contradiction."""
    if (path := given.get("spec")) is None:
        return dict(given)
    try:
        written = _with_underscores(tomllib.loads(Path(path).read_text("utf-8-sig")))
        if isinstance(metrics := written.get("metrics"), dict):
            written["metrics"] = {name: _with_underscores(x) for name, x in metrics.items()}
        if "spec" in written:
            raise ValueError("a spec cannot name another spec.")
        fixed = checked(written)
        own = options_of_metrics(fixed).values()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
    for name, value in given.items():
        # If only some metrics set this option, giving it here would change the other metrics.
        is_set = any(each.get(name) != value for each in own) and any(name in each for each in own)
        is_set = is_set and name not in [*_NOT_OF_A_METRIC, "where"]
        is_off = written.get(name) is False and value is True
        if fixed.get(name, value) != value or is_off or (is_set and name not in fixed):
            raise ValueError(
                f"{option(name)} contradicts {path}, which holds the options that were fixed "
                "before the data. Leave it out."
            )
    return {**fixed, **given}


def _with_underscores(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    return {name.replace("-", "_"): value for name, value in table.items()}


def options_of_metrics(given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return each metric's checked options, with its share of delta.

    A metric's own options replace the shared ones, except that its filters add to them.
    """
    metrics, found = given.get("metrics", {}), {}
    shared = {name: value for name, value in given.items() if name != "metrics"}
    delta, shown = given.get("delta", SharedParameters.delta), shown_only(metrics)
    for name, written in metrics.items():
        own = {each: value for each, value in written.items() if each != "show_only"}
        if whole := own.keys() & _NOT_OF_A_METRIC:
            raise ValueError(
                f"{option(min(whole))} is for the whole analysis, not for the metric {show(name)}."
            )
        try:
            found[name] = {n: x for n, x in shared.items() if n not in own} | checked(own)
            if "where" in shared:
                found[name]["where"] = _both(shared["where"], found[name].get("where", {}))
        except (TypeError, ValueError) as error:
            raise type(error)(f"In the metric {show(name)}: {error}") from None
        found[name]["delta"] = delta if name in shown else delta / (len(metrics) - len(shown))
    return found


def shown_only(metrics: Mapping[str, Mapping[str, Any]]) -> set[str]:
    """Return the names of the metrics that are reported, but do not affect the decision."""
    check = partial(kinds.SWITCH.check, option("show_only"))
    found = {name for name, own in metrics.items() if check(own.get("show_only") or False)}
    if metrics and len(found) == len(metrics):
        raise ValueError(f"Every metric has {option('show_only')}, so none is left to decide.")
    return found


def _both(shared: Mapping[str, list[str]], own: Mapping[str, list[str]]) -> Mapping[str, list[str]]:
    """Return the filters that keep only the rows which both of these keep."""
    found = {column: x for column, x in shared.items() if key(column) not in map(key, own)}
    for column, values in own.items():
        allowed = [x for name in shared if key(name) == key(column) for x in shared[name]]
        found[column] = [
            x for x in values if not allowed or value_key(x) in map(value_key, allowed)
        ]
        if allowed and not found[column]:
            raise ValueError(
                f"its {option('where')} adds to the shared one, and no row can have both "
                f"{show(values)} and {show(allowed)} in the column {show(column)}. Take that "
                f"column out of the shared {option('where')}."
            )
    return found


def save_spec(path: str, given: Mapping[str, Any]) -> None:
    """Write options that `with_spec` reads back."""
    lines = [f"{name} = {_as_toml(given[name])}\n" for name in DECLARED if name in given]
    with replacing(path) as file:
        file.write("".join(lines).encode())


def _as_toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_as_toml(k)} = {_as_toml(x)}" for k, x in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
