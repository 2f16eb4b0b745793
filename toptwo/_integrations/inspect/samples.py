"""Which samples a race is on, and whether they are the same as some others."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from string import ascii_uppercase
from typing import Any, NamedTuple

from inspect_ai.dataset import Sample

from toptwo._utils.text import counted
from toptwo._utils.validation import show

from .fingerprints import fingerprint


class Content(NamedTuple):
    """Digests of a sample's parts."""

    input: str
    target: str
    metadata: str  # with its files and its sandbox

    @classmethod
    def of(cls, sample: Sample) -> Content:
        """Return a sample's digests, which do not depend on the order of its choices.

        A task may shuffle the choices in each run, and the target's letter then changes too.
        """
        choices = dict(zip(ascii_uppercase, sample.choices or (), strict=False))
        targets = [sample.target] if isinstance(sample.target, str) else sample.target
        return cls(
            fingerprint([sample.input, sorted(sample.choices or ())]),
            fingerprint([choices.get(each, each) for each in targets]),
            fingerprint([sample.metadata or None, sample.files, sample.setup, sample.sandbox]),
        )


class Samples:
    """A task's samples by id, in an order that does not depend on the data set's."""

    def __init__(self, samples: Iterable[Sample], have_own_ids: bool) -> None:
        self.have_own_ids = have_own_ids  # or else Inspect has numbered them as they came
        self._take((each, Content.of(each)) for each in samples)

    def _take(self, pairs: Iterable[tuple[Sample, Content]]) -> None:
        in_order = sorted(pairs, key=lambda pair: str(pair[0].id))
        self.by_id: dict[Any, Sample] = {sample.id: sample for sample, _ in in_order}
        self.contents: dict[Any, Content] = {sample.id: each for sample, each in in_order}

    def match(self, others: Mapping[Any, Content]) -> str:
        """Return a phrase on how these samples differ from the others, or "" if they do not.

        If our ids are only positions, the samples are matched by content, and take the others' ids.
        """
        if not self.have_own_ids:
            ours, theirs = Counter(self.contents.values()), Counter(others.values())
            if ours != theirs:
                return self._first_without_a_match(others, ours - theirs, theirs - ours)
            ids = defaultdict(list)
            for name, content in reversed(list(others.items())):
                ids[content].append(name)
            self._take(
                (self.by_id[name].model_copy(update={"id": ids[content].pop()}), content)
                for name, content in self.contents.items()
            )
        if self.contents.keys() != others.keys():
            return _other_choice(
                len(self.contents.keys() - others.keys()), len(others.keys() - self.contents.keys())
            )
        for name, content in self.contents.items():
            if content != others[name]:
                return _changed_part(name, content, others[name])
        return ""

    def _first_without_a_match(
        self, others: Mapping[Any, Content], new: Counter[Content], gone: Counter[Content]
    ) -> str:
        by_input = {content.input: content for content in new}
        for name, content in others.items():
            if content in gone and content.input in by_input:
                return _changed_part(name, by_input[content.input], content)
        return _other_choice(new.total(), gone.total())

    def weights(self, group_key: str | None) -> list[float] | None:
        """Return the weights that give each group the same say, for a macro average."""
        if group_key is None:
            return None
        for name, sample in self.by_id.items():
            if group_key not in (sample.metadata or {}):
                raise ValueError(
                    f"The task averages over {show(group_key)}, but the metadata of sample "
                    f"{show(name)} has no such entry."
                )
        groups = [str((each.metadata or {})[group_key]) for each in self.by_id.values()]
        sizes = Counter(groups)
        return [1 / sizes[each] for each in groups]


def _changed_part(name: Any, ours: Content, theirs: Content) -> str:
    parts = [part for part, a, b in zip(Content._fields, ours, theirs, strict=True) if a != b]
    return f"the {' and '.join(parts)} of sample {show(name)}"


def _other_choice(n_new: int, n_gone: int) -> str:
    return f"the set of samples ({counted(n_new, 'sample')} added, and {n_gone:,} taken away)"
