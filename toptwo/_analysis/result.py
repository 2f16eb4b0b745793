"""What `analyze` returns."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NoReturn

from toptwo._model.errors import AssumptionWarning
from toptwo._model.parameters import SharedParameters
from toptwo._read.tables.cells import as_label
from toptwo._report import grouped, several_metrics, single
from toptwo._report.document import Origin
from toptwo._report.report import Report, report_on, report_on_groups
from toptwo._report.scorecard import Group
from toptwo._utils.progress import counting, status_line
from toptwo._utils.spelling import current_spelling, spelt_as

from .gate import exit_status
from .judged import Judged
from .options.declared import Options
from .question import advice_on

_ONLY_WHEN_ASKED = (
    "exit_status",
    "group",
    "groups",
    "items",
    "next",
    "next_pairs",
    "prices",
    "rating_intervals",
    "records",
    "show_only",
)


class Analysis:
    """The read-only result of :func:`analyze`. Print it, or show it in a notebook, for the report.

    Every key of :ref:`the JSON <json>` is an attribute. These are the most useful ones.

    Attributes
    ----------
    stopped : bool
        Whether the answer is certified. With ``by``, it is true if every group's answer is. With
        ``metrics``, it is true if each arm has either passed every metric or failed at least one.
    answer : list of labels
        The arms that meet the goal, such as the best arm, or those that beat the control. This is
        only a guess unless ``stopped`` is true.
    best_arm : label
        The arm that seems best so far.
    verdicts : list of str, or None
        With ``control`` or ``beat``, a word for each arm, such as "better", "worse" or "open".
    arms, counts, means, estimates, confidence_intervals, statuses : list
        Each list has one entry for each arm, in the order of ``arms``.
    warnings : list of dict
        Each doubt about the data, with its ``kind`` and its ``message``. Its ``withholds`` is true
        if the doubt prevents a certificate.
    groups : list of Analysis, or None
        With ``by`` or ``metrics``, a result for each group or metric. The attribute ``group`` of
        each result says which one it is.
    exit_status : int or None
        With ``require``: 0 if that arm is certified to be in the answer, 1 if it is ruled out, and
        3 if that is undecided.

    Examples
    --------
    >>> import toptwo
    >>> data = {"page": [1, 2], "orders": [300, 420], "visitors": [10_000, 10_000]}
    >>> found = toptwo.analyze(data, arm="page", successes="orders", trials="visitors")
    >>> found.stopped, found.answer, found.means
    (True, [2], [0.03, 0.042])
    """

    stopped: bool
    answer: list[Any]
    best_arm: Any
    arms: list[Any]
    warnings: list[dict[str, Any]]
    exit_status: int | None

    _verdicts: Sequence[Judged]
    _options: Options
    _whole: Origin | None  # the origin of the whole table, if there are groups or metrics
    _values: Mapping[str, Mapping[str, Any]]

    def __init__(
        self,
        verdicts: Sequence[Judged],
        options: Options,
        whole: Origin | None = None,
        values: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        origin, shared = whole or verdicts[0].origin, dict[str, Any]()
        shared["notes"] = [*advice_on(options), *origin.left_out]
        shared["not_compared"] = list(origin.uncompared)
        if options.require is not None:
            found = [each.verdict for each in verdicts if each.has_a_say]
            shared["exit_status"] = exit_status(options.require, found, not origin.uncompared)
        shared["stopped"] = all(each.verdict.stopped for each in verdicts)
        if options.metrics:
            standing, own = (
                several_metrics.Standing.of(_as_groups(verdicts)),
                (values or {}).get("", {}),
            )
            for name in "answer", "accepted", "candidates":
                shared[name] = [own.get(str(label), label) for label in getattr(standing, name)]
            parts = several_metrics.by_group(_as_groups(verdicts)).values()
            shared["stopped"] = all(several_metrics.Standing.of(each).is_settled for each in parts)
        shared["warnings"] = [each.as_json() for each in grouped.doubts_of(_as_groups(verdicts))]
        vars(self).update(_verdicts=verdicts, _options=options, _whole=whole, _shared=shared)
        vars(self).update(_values=values or {}, _spelling=current_spelling())

    @cached_property
    def groups(self) -> tuple[Analysis, ...] | None:
        """With ``by`` or ``metrics``, a result for each group or metric."""
        if self._whole is None:
            return None
        with spelt_as(self._spelling):
            options = replace(self._options, require=None, metrics=None)
            return tuple(Analysis([each], options, None, self._values) for each in self._verdicts)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        with status_line("Working out the intervals"):
            if self.groups is not None:
                groups = [each._fields for each in counting(self.groups, "group")]
                return {"groups": groups, **self._shared}
            return {**self._verdicts[0].as_json(self._values), **self._shared}

    def to_dict(self) -> dict[str, Any]:
        """Return the result as :ref:`the command line's JSON <json>` has it.

        Returns
        -------
        dict
            A copy, which you may change. A label that JSON cannot hold, such as a date, is text.
        """
        found: dict[str, Any] = _for_json(self._fields)
        return found

    @status_line("Writing the report")
    def report(self) -> Report:
        """Return the decision, any reason to distrust it, a ranked table, and what to do next.

        Returns
        -------
        Report
            Its ``str`` is the command line's text, and ``save(path)`` writes HTML, Markdown or CSV.
        """
        with spelt_as(self._spelling):
            if self._whole is None:
                return report_on(self._verdicts[0].verdict, self._verdicts[0].origin)
            if self._options.metrics:
                groups = _as_groups(self._verdicts)
                delta = self._options.delta or SharedParameters.delta
                document = several_metrics.document(groups, self._whole, delta)
                return Report(document, partial(grouped.records, groups))
            return report_on_groups(_as_groups(self._verdicts), self._whole)

    @status_line("Working out the intervals")
    def to_frame(self) -> Any:
        """Return the report's table as a pandas DataFrame. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            It has a row for each arm, best first. The index is the arm, after the group and the
            metric if there are any. :doc:`/reports` explains the columns.
        """
        import pandas as pd

        first = self._verdicts[0]
        records = single.records(first.verdict)
        if self._whole is not None:
            records = grouped.records(_as_groups(self._verdicts))
        index = list(records)[: list(records).index("arm") + 1]
        for name, column in zip(index, [*first.group, ""][-len(index) :], strict=True):
            values = self._values.get(column, {})
            records[name] = [values.get(label, label) for label in records[name]]
        return pd.DataFrame(records).set_index(index)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "exit_status":  # answered without working out the other fields, which is slow
            return self._shared.get(name)
        if name in self._shared or name in self._fields:
            return copy.deepcopy((self._shared if name in self._shared else self._fields)[name])
        if name in _ONLY_WHEN_ASKED:
            return None
        where = " Each of its groups has a verdict of its own." if self.groups else ""
        raise AttributeError(f"This Analysis has no attribute {name!r}.{where}")

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError("An Analysis is read-only.")

    __delattr__ = __setattr__

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._fields})

    def __repr__(self) -> str:
        return str(self.report())

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


def warn_of_doubts(analysis: Analysis) -> None:
    """Issue a warning at the caller of `analyze` for each doubt that `trust` has not overruled."""
    for doubt in grouped.doubts_of(_as_groups(analysis._verdicts)):
        if not doubt.is_overruled:
            warnings.warn(AssumptionWarning(doubt.message, doubt.kind), stacklevel=3)


def _as_groups(verdicts: Sequence[Judged]) -> list[Group]:
    return [Group(each.group, each.verdict, each.origin, each.has_a_say) for each in verdicts]


def _for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {_for_json(key): _for_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_for_json, value))
    return value if value is None or isinstance(value, str | int | float) else as_label(value)
