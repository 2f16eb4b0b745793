"""What a check is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from toptwo._core.numerics.grouping import total_by_arm
from toptwo._data.groups import ALL, Selection, of_cells
from toptwo._data.moments import Moments
from toptwo._data.results import Results, balancing_weights
from toptwo._designs.judge import judge
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.families.base import _Family
from toptwo._model.parameters import SharedParameters
from toptwo._utils.validation import Floats

from .source import Column, Role, Source

_LOOSER_FOR_SUMS = 5
# A sample of n rows has this times sqrt(n) of them, so that enough units keep two of their rows.
_SAMPLED_PER_ROOT = 40


class Sign(NamedTuple):
    """A finding that the data contradict an assumption.

    `reread` returns the safe readings, which repeat the analysis without that assumption. A claim
    is certified only if every safe reading makes it too. `reading` opens the sentence on what they
    found. With no safe reading, nothing is certified.
    """

    kind: str
    problem: str
    remedy: str
    reading: str = ""  # such as "With each user as one result"
    reread: Callable[[], Iterable[AnyExperiment]] | None = None


class Mix(NamedTuple):
    """The number that a check tests in each row: a weighted sum of its result and covariate."""

    result: float
    covariate: float


_RESULTS = Mix(1, 0)


class Case:
    """An experiment, and the source of the results that it has judged."""

    def __init__(self, judged: AnyExperiment, source: Source, mix: Mix = _RESULTS) -> None:
        self.judged, self.source, self.rows, self.mix = judged, source, source.results, mix
        self.comparer, self.settings = judged.comparer, judged.settings
        self.family, self.n_arms = judged.settings.family, len(judged.labels)

    @property
    def are_independent(self) -> bool:
        """Whether the results have no items, periods or opponents."""
        return self.rows.groups is None and self.rows.opponent is None

    @property
    def is_finite(self) -> bool:
        """Whether the claim is about these items alone, which already allows for missing scores."""
        return self.rows.item is not None and self.settings.given.get("population") == "finite"

    @cached_property
    def means(self) -> Floats:
        """Each row's result after any clipping, or its mean if the row is a summary."""
        if self.rows.are_summaries:
            return np.where(self.rows.count > 0, self.rows.value, 0)
        return np.asarray(self.family._as_counted(self.rows.value))

    @cached_property
    def weights(self) -> Floats | None:
        """Each row's weight, which may come from its item's stratum."""
        if (strata := self.rows.stratum) is None or self.rows.item is None:
            return self.rows.weight
        items = self.rows.item.codes
        return np.asarray(balancing_weights(of_cells(items, strata), strata.max() + 1)[items])

    @cached_property
    def linear(self) -> Floats:
        """Each row's `means`, weighted or adjusted so that their plain mean follows the metric."""
        if self.mix != _RESULTS and self.rows.covariate is not None:
            return self.mix.result * self.means + self.mix.covariate * self.rows.covariate
        if self.weights is None or self.rows.item is not None:
            return self.means
        arms, counts = self.rows.arm, self.rows.count
        totals = self.rows.counts_by_arm(self.n_arms)
        usual = total_by_arm(arms, counts * self.weights, self.n_arms) / totals
        centres = self.comparer.means()[arms]
        found = centres + self.weights / usual[arms] * (self.means - centres)
        return found if np.isfinite(found).all() else np.nan_to_num(found)

    @cached_property
    def sample(self) -> Selection:
        """A random sample of the rows if they are many, or else all. It is the same every time."""
        n_rows = len(self.rows)
        if (size := int(_SAMPLED_PER_ROOT * n_rows**0.5)) > n_rows // 4:
            return ALL
        rows = np.sort(np.random.default_rng(0).integers(n_rows, size=size))
        return rows[np.diff(rows, prepend=-1) > 0]

    @property
    def has_claims(self) -> bool:
        """Whether any arm has been accepted or ruled out."""
        found, n_others = self.judged.findings(), self.settings.question._control is not None
        return bool(found.accepted) or len(found.candidates) + n_others < self.n_arms

    def level(self, usual: float) -> float:
        """Return a test's significance level.

        It is looser for an engine's sums, since they reveal less than single rows do.
        """
        return usual * _LOOSER_FOR_SUMS if self.source.is_tally else usual

    def with_adjustments(self, and_covariate: bool = False) -> list[Case]:
        """Return this case, and if there is a covariate, a case for the adjusted results.

        With `and_covariate`, add a case that tests the covariate itself.
        """
        if self.rows.covariate is None:
            return [self]
        moments = Moments.of(self.rows.arm, self.n_arms, self.rows, self.family._mean_range())
        mixes = [Mix(1, -moments.regression()[0]), Mix(0, 1)][: 1 + and_covariate]
        return [self, *(Case(self.judged, self.source, mix) for mix in mixes)]

    def columns_of(self, *roles: Role) -> list[Column]:
        """Return the columns at hand that have these roles."""
        return [column for column in self.source.columns if column.role in roles]

    def tallies(self, *roles: Role) -> Iterator[tuple[Case, Column]]:
        """Yield each unused column that has one of these roles, with a case in which it is at hand.

        The columns come in the order of the roles. A lazy frame's engine must run a query for each,
        so it is asked only if there is a claim to withhold.
        """
        if self.source.is_tally and not self.has_claims:
            return
        others = self.source.other_columns()
        for name in (name for role in roles for name in others if others[name] is role):
            if (source := self.source.tally(name)) is not None:
                case = self if source is self.source else Case(self.judged, source, self.mix)
                yield from ((case, column) for column in source.columns if column.name == name)

    def reread(
        self, results: Results, family: _Family | None = None, *, any_look: bool = False
    ) -> AnyExperiment:
        """Ask the same question of other results. It raises `NoProof` if they cannot answer it.

        With `any_look`, the rule for any look judges them, even if the experiment is finished.
        """
        given, names = self.settings.given, [each.name for each in fields(SharedParameters)]
        if not any_look:
            names.append("look")
        if results.item is not None:
            names.append("population")
        elif family in (None, self.family):  # `expect` and `stopping` suit only the original family
            names += ["expect"] if results.period is not None else ["expect", "stopping"]
        parameters = {name: given[name] for name in names if name in given}
        parameters |= {"family": family or self.family, "random_state": 0}
        traits = self.settings.traits & {"estimator"}
        return judge(results, self.judged.labels, parameters, traits=traits)

    def favoured(self) -> list[list[int]]:
        """Return the sets of arms that the claims put ahead of all the others."""
        answer, mark = self.judged.findings().answer, self.judged.reference()
        both = sorted({*answer, mark})
        sets = [answer] if answer or self.settings.question._control is None else []
        return [*sets, both] if len(answer) < len(both) < self.n_arms else sets
