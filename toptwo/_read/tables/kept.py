"""Reading a file once, for several requests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .cells import Block, Layout, Row, Sheet, key
from .request import Request
from .roles import other_columns
from .shapes import MOST_BYSTANDERS


class KeptSheet(Sheet):
    """A sheet that is read only once, and keeps every column that any of the requests may want."""

    def __init__(self, sheet: Sheet, requests: Sequence[Request]) -> None:
        super().__init__(sheet.path, sheet.name)
        self.sheet, self.requests, self.left_out = sheet, requests, sheet.left_out
        self.unit, self.may_have_title = sheet.unit, sheet.may_have_title
        self.measures = frozenset(key(x) for each in requests for x in each.number_columns.values())
        self._blocks: list[Block] | None = None

    def tops(self) -> list[list[Row]]:
        """See `Sheet`."""
        return self.sheet.tops()

    def blocks(self, layout: Layout) -> Iterator[Block]:
        """See `Sheet`."""
        if self._blocks is None:
            names = list(map(key, layout.header.cells))
            wanted = {key(name) for each in self.requests for name in (*each.arm, *each.needed)}
            places = [at for at, name in enumerate(names) if name in wanted]
            others = set(map(key, other_columns(self.sheet, layout.header, places)))
            places += [at for at, name in enumerate(names) if name in others]
            if any(each.wide or each.kind != "reward" for each in self.requests):
                n_first = len(names) if any(x.wide for x in self.requests) else MOST_BYSTANDERS
                places += range(min(layout.header.width, n_first))
            optional = sorted({0, *places, *layout.optional}.difference(layout.labels))
            numbers = sorted(
                {*layout.numbers, *(at for at in places if names[at] in self.measures)}
            )
            has_words = any(each.has_words for each in self.requests)
            layout = layout._replace(numbers=numbers, optional=optional, has_words=has_words)
            self._blocks = list(self.sheet.blocks(layout))
        return iter(self._blocks)
