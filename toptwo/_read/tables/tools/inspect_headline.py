"""Finding the headline of an Inspect task, which is the metric that the task reports first.

It is read from the header of the task's log.
"""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from .preset import find

_MEANS = "accuracy", "mean"


class Headline(NamedTuple):
    """One metric of one score."""

    scorer: str = ""
    field: str = ""  # if the scorer's value is a mapping
    metric: str = ""  # blank if the task declares none
    # Whether it is a mean over the samples or over their groups. toptwo can certify no other
    # metric.
    is_mean: bool = True
    # For a macro average, the key in the metadata that names the group.
    group_key: str | None = None
    reducer: str | None = None  # the function that turns a sample's epochs into one score

    @property
    def score(self) -> str:
        """The score's name, as `scores_in` gives it."""
        return f"{self.scorer}.{self.field}" if self.field else self.scorer

    def has_no_proof(self) -> str:
        """Return the sentences that open the error for a metric that toptwo cannot certify."""
        return (
            f"The task's first metric is {self.metric!r}, of the score {self.score!r}. toptwo can "
            "certify only a mean of the samples' scores, and this metric is not known to be such a "
            "mean."
        )


def scorer_names(header: Any) -> list[str]:
    """Return the names of the scores. Inspect numbers a scorer that is used more than once."""
    names: list[str] = []
    for scorer in find(header, "eval.scorers") or ():
        base = find(scorer, "score_name") or _short(find(scorer, "name"))
        numbered = (f"{base}{n or ''}" for n in range(len(names) + 1))
        names.append(next(name for name in numbered if name not in names))
    return names


def headline_of(header: Any, score: str | None = None) -> Headline:
    """Return the task's headline, or the first metric of one score if that is named.

    As in Inspect, a declared headline that matches nothing gives way to the first metric.
    """
    declared = find(header, "eval.headline_metric") or {}
    reducers = find(header, "eval.config.epochs_reducer") or [None]
    metrics = list(_metrics(header))
    if score is not None:
        metrics = [each for each in metrics if _is_of(each, score)]
    chosen = [each for each in metrics if _is_declared(each, declared)]
    found = (chosen or metrics or [Headline()])[0]
    if score is not None:
        scorer, _, field = score.partition(".")
        found = found._replace(scorer=scorer, field=field)
    elif chosen and found.field and declared.get("score"):
        # The metric may have named its field by a pattern. Use the field that the task declares.
        found = found._replace(field=declared["score"])
    wanted = declared.get("reducer")
    return found._replace(reducer=wanted if wanted in reducers and wanted else reducers[0])


def _short(name: Any) -> str:
    return str(name).rpartition("/")[2]


def _is_of(metric: Headline, score: str) -> bool:
    return score == metric.score or fnmatchcase(score, metric.score)


def _is_declared(metric: Headline, declared: dict[str, Any]) -> bool:
    scorer, score, name = (declared.get(key) for key in ("scorer", "score", "metric"))
    return (
        scorer in (None, metric.scorer)
        and (score in (None, metric.scorer) or fnmatchcase(score or "", metric.field))
        and (name is None or _short(name) == metric.metric)
    )


def _metrics(header: Any) -> Iterator[Headline]:
    """Yield every metric, in the order of Inspect's results."""
    scorers = find(header, "eval.scorers") or ()
    for name, scorer in zip(scorer_names(header), scorers, strict=True):
        declared = find(header, "eval.metrics") or find(scorer, "metrics") or []
        entries = declared if isinstance(declared, list) else [declared]
        plain = [each for each in entries if isinstance(each.get("name"), str)]
        if not entries:
            yield Headline(name)
        for metric in plain:
            yield _read(Headline(name), metric["name"], metric.get("options") or {})
        for by_field in (each for each in entries if each not in plain):
            for field, metrics in by_field.items():
                for metric in metrics:
                    yield _read(Headline(name, field), metric["name"], metric.get("options") or {})


def _read(score: Headline, name: str, options: dict[str, Any]) -> Headline:
    """Describe one metric. A metric that wraps another has the inner one among its options."""

    def inner(key: str) -> Headline:
        wrapped = options.get(key)
        return _read(score, str(find(wrapped, "name")), find(wrapped, "params") or {})

    # A function of the task's own may turn the scores into other numbers than ours.
    is_plain = not (options.get("to_float") or options.get("value_to_float"))
    match name.removeprefix("inspect_ai/"):
        case "grouped":
            found, over = inner("metric"), options.get("all", "samples")
            is_mean = is_plain and found.is_mean and bool(over) and found.group_key is None
            return found._replace(
                metric=options.get("all_label", "all") if is_mean else f"grouped {found.metric}",
                is_mean=is_mean,
                group_key=options.get("group_key") if over == "groups" else None,
            )
        case "aggregate":
            found = inner("agg")
            is_mean = is_plain and found.is_mean and options.get("on_missing", "error") == "error"
            return found._replace(
                field=str(options.get("key")), metric="aggregate", is_mean=is_mean
            )
        case other:
            return score._replace(metric=_short(other), is_mean=is_plain and other in _MEANS)
