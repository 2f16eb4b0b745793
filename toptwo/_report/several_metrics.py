"""One decision from several metrics, for the whole table or for each group of its rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toptwo._data.labels import Label
from toptwo._utils.text import counted, listed, printable

from . import grouped, headlines, looks, scorecard, sentences, single
from .document import Document, Origin
from .scorecard import Group

METRIC = "metric"  # the key of a group that names its metric
_MOST_GROUPS = 10  # that get sentences of their own


class Standing(NamedTuple):
    """Where the arms stand on all the deciding metrics together.

    An arm is in one of these lists only if it is in that list for every such metric.
    """

    answer: list[Label]
    accepted: list[Label]
    candidates: list[Label]

    @classmethod
    def of(cls, groups: Sequence[Group]) -> Standing:
        """Combine the metrics."""
        verdicts = [group.verdict for group in groups if group.has_a_say]

        def in_all(name: str) -> list[Label]:
            first, *others = [each.named(getattr(each, name)) for each in verdicts]
            return [label for label in first if all(label in each for each in others)]

        return cls(*map(in_all, cls._fields))

    @property
    def is_settled(self) -> bool:
        """Whether each arm has either passed every metric or failed at least one."""
        return set(self.candidates) <= set(self.accepted)


def by_group(groups: Sequence[Group]) -> dict[str, list[Group]]:
    """Return the deciding metrics for each group of rows. Without `by`, the only key is ""."""
    found: dict[str, list[Group]] = {}
    for group in (group for group in groups if group.has_a_say):
        name = " / ".join(value for key, value in group.key.items() if key != METRIC)
        found.setdefault(name, []).append(group._replace(key={METRIC: group.key[METRIC]}))
    return found


def _decision(metrics: Sequence[Group]) -> str:
    """Return the decision for one group of rows, and what each arm has won and lost."""
    standing = Standing.of(metrics)
    open_arms = {label for label in standing.candidates if label not in standing.accepted}
    waiting = [x.name for x in metrics if not open_arms <= set(x.verdict.named(x.verdict.accepted))]
    undecided = f"{listed(waiting)} {'is' if len(waiting) == 1 else 'are'} undecided."
    if standing.accepted:
        opening = f"Ship {listed(standing.accepted)}: certified on every metric."
        if open_arms:
            opening += f" For the other arms, {undecided}"
    elif open_arms:
        opening = (
            f"{'Not certified' if metrics[0].verdict.look.is_final else 'Not yet'}: {undecided}"
        )
    else:
        opening = "Do not ship: no arm passes every metric."
    return " ".join([opening, *headlines.of_each_arm(metrics, "on")])


def _decisions(parts: dict[str, list[Group]]) -> Iterator[str]:
    for name, metrics in list(parts.items())[:_MOST_GROUPS]:
        decision = _decision(metrics)
        yield f"In {listed([name])}, {decision[0].lower()}{decision[1:]}" if name else decision
    if len(parts) > _MOST_GROUPS:
        yield f"The table has {counted(len(parts) - _MOST_GROUPS, 'more group')}."


def _remarks(groups: Sequence[Group]) -> Iterator[str]:
    is_all_normal = all(group.verdict.assumes_normality for group in groups if group.has_a_say)
    for group in groups:
        verdict, own = group.verdict, [*group.verdict.remarks, *group.origin.remarks]
        if verdict.n_clipped:
            own.insert(0, f"{counted(verdict.n_clipped, 'result')} counted as the nearest bound.")
        if verdict.assumes_normality and not is_all_normal:
            own.insert(0, "This assumes normality.")
        if own:
            yield f"{group.name}: {' '.join(own)}"
    if not all(group.has_a_say for group in groups):
        yield (
            'A metric that is "shown only" does not affect the decision. Its interval has its '
            "own confidence level, apart from the others."
        )


def _next_steps(parts: dict[str, list[Group]]) -> list[str]:
    unsettled = {name: own for name, own in parts.items() if not Standing.of(own).is_settled}
    if not unsettled:
        return []
    verdicts = [group.verdict for own in unsettled.values() for group in own]
    if verdicts[0].look.is_final:
        return list(looks.steps_if_open(verdicts))
    steps = [
        f"{name and f'{name} / '}{group.name}: {step}"
        for name, own in list(unsettled.items())[:_MOST_GROUPS]
        for group in own
        for step in filter(None, sentences.next_steps(group.verdict, group.origin))
    ]
    if any(
        sentences.suggests_final(x.verdict, x.origin) for own in unsettled.values() for x in own
    ):
        steps.append(looks.hint_of_final())
    return steps


def document(groups: Sequence[Group], origin: Origin, delta: float) -> Document:
    """Return the decision, and a row for each metric, group and arm."""
    parts, deciding = by_group(groups), [group for group in groups if group.has_a_say]
    doubts, decision = grouped.doubts_of(groups), list(_decisions(parts))
    named = next((each for each in grouped.doubts_of(deciding) if each.withholds), None)
    if named is not None:
        decision.append(f"A certificate is withheld. {printable(named.cause)}")
    header, rows, notes = scorecard.table(groups, delta, True)
    readings = {x.key[METRIC]: x.origin.reading for x in groups} if "" in parts else {}
    lines, details = single.footer(None, origin, [f"{n}: {x}" for n, x in readings.items()])
    of_all = "on any metric" if "" in parts else "on any metric in any group"
    grounds = [*grouped.grounds(deciding, delta, of_all), *_remarks(groups), *origin.left_out]
    return Document(
        preface=list(map(printable, origin.preface)),
        decision=" ".join(decision),
        warnings=[printable(each.message) for each in doubts if each != named],
        header=header,
        rows=rows,
        notes=notes,
        grounds=list(map(printable, grounds)),
        next_steps=list(map(printable, _next_steps(parts))),
        footer=lines,
        details=details,
        charts=[],
        trends=grouped.trends_of(groups),
        n_names=len(groups[0].key) + 1,
    )
