"""What Arrow reads: Parquet, and regular stretches of delimited text."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from toptwo._data.groups import ManyLabels
from toptwo._read.tables.cells import Block, Cell, Cells, Layout, Row, Sheet, as_cell, as_label
from toptwo._utils.validation import MAX_ROWS, Floats

_BATCH = 2**20  # rows
_MOST_FAILURES = 3
_GLANCE = 2**12  # characters
_SAMPLE = 20  # rows, for the hints


class ArrowCells(Cells):
    """Cells as an Arrow array."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def distinct(self) -> tuple[list[Cell], NDArray[np.int32]]:
        """See `Cells`."""
        encoded = pc.dictionary_encode(self.array, null_encoding="encode")
        cells = list(map(as_cell, encoded.dictionary.to_pylist()))
        return cells, _as_numpy(encoded.indices, np.int32)

    def take(self, rows: NDArray[np.intp]) -> ArrowCells:
        """See `Cells`."""
        places = rows.astype(np.int64)
        indices = pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(places)])
        return ArrowCells(_decoded(self.array.take(indices)))

    def plain_numbers(self, with_points: bool) -> Floats | None:
        """See `Cells`."""
        kind = self.array.type
        if _is_text(kind):
            if (
                not with_points
                and b"." in (self.array.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
            ):
                return None
        elif not (
            pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)
        ):
            return None
        try:
            numbers = self.array.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        values = _as_numpy(numbers, np.float64)
        if numbers.null_count:
            return np.where(_as_numpy(numbers.is_null().cast(pa.int8()), np.int8), np.nan, values)
        return values

    @classmethod
    def number_labels(
        cls, pieces: Sequence[Cells], rows: NDArray[np.intp] | slice
    ) -> tuple[Sequence[str], NDArray[np.int32]] | None:
        """See `Cells`."""
        arrays = [each.array if isinstance(each, ArrowCells) else _as_text(each) for each in pieces]
        if len({each.type for each in arrays}) > 1:
            return None
        # Join the pieces once and keep the result, or each `take` would join them again.
        if len(arrays) > 1 and isinstance(pieces, list):
            arrays = [_decoded(each) for each in arrays]
            if pa.types.is_string(arrays[0].type) and sum(x.nbytes for x in arrays) >= 2**31 - 1:
                arrays = [each.cast(pa.large_string()) for each in arrays]
            pieces[:] = [ArrowCells(pa.concat_arrays(arrays))]
        whole = pieces[0]
        assert isinstance(whole, ArrowCells)
        array = _decoded(whole.array[rows]) if isinstance(rows, slice) else whole.take(rows).array
        if _is_text(array.type) and array.null_count:
            array = array.fill_null("")
        encoded = pc.dictionary_encode(array, null_encoding="encode")
        if _is_text(array.type):
            labels = pc.utf8_trim_whitespace(encoded.dictionary)
            if not labels.equals(encoded.dictionary):
                encoded = pc.dictionary_encode(labels.take(encoded.indices))
            if not pc.all(pc.string_is_ascii(labels), min_count=0).as_py():
                return None  # its accents may be encoded in several ways
        return _ArrowLabels(encoded.dictionary), _as_numpy(encoded.indices, np.int32)


class _ArrowLabels(ManyLabels):
    def __init__(self, array: Any) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return list(map(as_label, self.array[place].to_pylist()))
        return as_label(self.array[int(place)].as_py())

    def __iter__(self) -> Iterator[str]:
        return map(as_label, self.array.to_pylist())

    def __contains__(self, label: object) -> bool:
        if label != "":
            return super().__contains__(label)
        if _is_text(self.array.type):
            return len(self) > 0 and pc.min(pc.binary_length(self.array)).as_py() == 0
        return bool(self.array.null_count)

    def take(self, places: NDArray[np.intp]) -> ManyLabels:
        return _ArrowLabels(ArrowCells(self.array).take(places).array)

    def numbers(self) -> Floats | None:
        if (found := ArrowCells(self.array).plain_numbers(with_points=True)) is not None:
            return found
        for zone in None, "UTC":
            with suppress(pa.ArrowException):
                times = self.array.cast(pa.timestamp("us", zone)).cast(pa.int64())
                return ArrowCells(pc.divide(times, 10**6)).plain_numbers(with_points=True)
        return None


def _as_text(cells: Cells) -> Any:
    distinct, codes = cells.distinct()
    return (
        ArrowCells(pa.array(map(as_label, distinct), pa.string())).take(codes.astype(np.intp)).array
    )


def _is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _decoded(array: Any) -> Any:
    """Undo any dictionary encoding, since the dictionary may hold values that no row has."""
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def plain_array(array: Any) -> Any:
    """Return a column in a type that Arrow can tally and Python can hold."""
    array, types = _decoded(array), pa.types
    if getattr(array.type, "extension_name", "") == "arrow.uuid":
        return _texts(each and uuid.UUID(bytes=each) for each in array.storage.to_pylist())
    kind = (array := getattr(array, "storage", array)).type
    if types.is_float16(kind):  # float16 and float32 go through text, so that 0.1 stays 0.1
        numbers = array.to_numpy(zero_copy_only=False).astype(str).astype(float)
        return pa.array(numbers, from_pandas=True)
    if types.is_float32(kind):
        return array.cast(pa.string()).cast(pa.float64())
    if types.is_decimal(kind):
        return array.cast(pa.decimal256(kind.precision, kind.scale))
    if getattr(kind, "unit", "") == "ns":
        if types.is_timestamp(kind):
            with suppress(pa.ArrowInvalid):  # Python's own times end at microseconds
                return array.cast(pa.timestamp("us", kind.tz))
        return array.cast(pa.string())
    if "binary" in str(kind) and not types.is_nested(kind):
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.binary()).cast(pa.string())
        return _texts(each and each.hex() for each in array.to_pylist())
    if types.is_nested(kind):
        return _texts(map(as_cell, array.to_pylist()))
    if types.is_null(kind) or str(kind) == "string_view":
        return array.cast(pa.string())
    return array


def _texts(values: Iterable[object]) -> Any:
    return pa.array([str(value or "") for value in values], pa.string())


def _as_numpy(array: Any, dtype: type) -> NDArray[Any]:
    # Arrow's own conversions import pandas, which takes as long as reading millions of rows.
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype)[array.offset : array.offset + len(array)]


class _ParsedNumbers(Cells):
    """A column that Arrow has read as numbers. Its text is read again only if that is needed."""

    def __init__(self, numbers: Floats, has_points: bool, as_text: Callable[[], Cells]) -> None:
        self.numbers, self.has_points, self.as_text = numbers, has_points, cache(as_text)

    def distinct(self) -> tuple[list[Cell], NDArray[np.int32]]:
        return self.as_text().distinct()

    def take(self, rows: NDArray[np.intp]) -> Cells:
        return self.as_text().take(rows)

    def plain_numbers(self, with_points: bool) -> Floats | None:
        if with_points or not self.has_points:
            return self.numbers
        return self.as_text().plain_numbers(with_points)

    @classmethod
    def number_labels(
        cls, pieces: Sequence[Cells], rows: NDArray[np.intp] | slice
    ) -> tuple[Sequence[str], NDArray[np.int32]] | None:
        """Tell the cells apart by their numbers, as those of a frame are."""
        arrows = (x if isinstance(x, cls | ArrowCells) else ArrowCells(_as_text(x)) for x in pieces)
        parts = [each.plain_numbers(with_points=True) for each in arrows]
        if len(found := [each for each in parts if each is not None]) < len(parts):
            return None
        numbers = np.concatenate(found)[rows]
        array = pa.Array.from_buffers(pa.float64(), len(numbers), [None, pa.py_buffer(numbers)])
        return ArrowCells.number_labels([ArrowCells(array)], slice(None))


def _best_read_as_numbers(text: str, layout: Layout) -> set[int]:
    """Return the columns that Arrow should parse straight as numbers.

    A point may be a thousands separator. If the text has points, a column that seems to have none
    would have to be read as text as well, to make sure. Such columns are left out.
    """
    lines = text[:_GLANCE].split("\n")[:-1]
    rows = [line.split(layout.header.separator) for line in lines]
    with_points = {at for row in rows for at, cell in enumerate(row) if "." in cell}
    numbers = set(layout.numbers).difference(layout.labels)
    return numbers & with_points if with_points else numbers


class Splitter:
    """Splits the regular stretches of one file."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.n_failures = 0  # how often the quick way, reading columns straight as numbers, failed
        self._straight: set[int] | None = None  # the columns to read that way

    def split(self, text: str, first_line: int) -> Block | None:
        """Return the rows of the text, or None if the csv module has to split them.

        Arrow is used only if each line is one whole row, which the csv module would split in the
        same way.
        """
        layout, data = self.layout, text.encode(errors="surrogateescape")
        if layout.header.width < len(layout.header.cells):
            return None
        last_line = data[data.rfind(b"\n", 0, -1) + 1 :]
        if b'"' in data and (b' "' in data or last_line.count(b'"') % 2):
            return None
        wanted = {*layout.labels, *layout.numbers, *layout.optional}
        if self._straight is None:
            self._straight = _best_read_as_numbers(text, layout)
        numbers = self._straight if self.n_failures < _MOST_FAILURES else set()
        if (arrays := self._read(data, wanted, numbers)) is None and numbers:
            self.n_failures += 1
            arrays = self._read(data, wanted, numbers := set())
        n_lines = np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
        if not arrays or any(len(each) != n_lines for each in arrays.values()):
            return None
        columns: dict[int, Cells] = {at: ArrowCells(each) for at, each in arrays.items()}
        for at in numbers:
            values = _as_numpy(arrays[at], np.float64)
            columns[at] = _ParsedNumbers(values, b"." in data, partial(self._as_text, data, at))
        return Block(np.arange(first_line, first_line + n_lines, dtype=np.int32), columns)

    def _as_text(self, data: bytes, place: int) -> Cells:
        self.n_failures += 1
        arrays = self._read(data, {place}, set())
        assert arrays is not None
        return ArrowCells(arrays[place])

    def _read(self, data: bytes, wanted: set[int], numbers: set[int]) -> dict[int, Any] | None:
        kinds = dict.fromkeys(wanted, pa.string()) | dict.fromkeys(numbers, pa.float64())
        kinds |= dict.fromkeys(self.layout.labels, pa.dictionary(pa.int32(), pa.string()))
        names = list(map(str, range(self.layout.header.width)))
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=2**19),
                pyarrow.csv.ParseOptions(delimiter=self.layout.header.separator),
                pyarrow.csv.ConvertOptions(
                    column_types={str(at): kinds[at] for at in wanted},
                    include_columns=list(map(str, wanted)),
                    null_values=[],
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return {at: table[str(at)].combine_chunks() for at in wanted}


class ParquetSheet(Sheet):
    """A Parquet file, read a batch at a time."""

    unit = "row"
    may_have_title = False

    def __init__(self, path: str, file: BinaryIO) -> None:
        from pyarrow.parquet import ParquetFile

        super().__init__(path)
        with self._explaining():
            self.file = ParquetFile(file)
            self.names = self.file.schema_arrow.names
        if self.file.metadata.num_rows > MAX_ROWS:
            raise ValueError(f"{self}: there are more rows than the limit of {MAX_ROWS:,}.")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, OverflowError) as error:
            raise ValueError(f"{self} cannot be read as Parquet: {error}") from None

    def tops(self) -> list[list[Row]]:
        """See `Sheet`."""
        with self._explaining():
            first = next(self.file.iter_batches(_SAMPLE), None)
            columns = (
                [] if first is None else [plain_array(each).to_pylist() for each in first.columns]
            )
        rows = [self.names, *zip(*columns, strict=True)]
        return [[Row(line, line, list(map(as_cell, row))) for line, row in enumerate(rows)]]

    def blocks(self, layout: Layout) -> Iterator[Block]:
        """See `Sheet`."""
        places, line = sorted({*layout.labels, *layout.numbers, *layout.optional}), 1
        with self._explaining():
            for batch in self.file.iter_batches(_BATCH, columns=[self.names[at] for at in places]):
                columns: dict[int, Cells] = {
                    place: ArrowCells(plain_array(batch.column(self.names[place])))
                    for place in places
                }
                yield Block(np.arange(line, line + len(batch), dtype=np.int32), columns)
                line += len(batch)
