"""CSV and white-space tables, a block of lines at a time. pyarrow parses them."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from ...core.errors import SynthZError
from .base import Chunk, Table, open_bytes, reading
from .memory import from_arrow
from .text_layout import ABSENT, SPACE, find_layout, is_number
from .text_rows import MAX_LINE_CHARACTERS, row_blocks, unclosed_quote

_HEAD_LINES = 3000  # enough for a header of one line a column
_INTEGER = r"^(0|-?[1-9]\d*)$"  # 007 and +1 are text, since as numbers they would not come back the same
GUARDED_TEXT = r"^'([=+\-@])"  # how text is kept from a spreadsheet's formulas


def _cleaned(column: pa.ChunkedArray) -> pa.ChunkedArray:
    column = compute.utf8_trim(column, ' \t"\N{NO-BREAK SPACE}')
    return compute.if_else(compute.is_in(compute.utf8_lower(column), pa.array(ABSENT)), None, column)


class TextTable(Table):
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as file:
            lines = list(islice(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), _HEAD_LINES))
        if any(len(line) >= MAX_LINE_CHARACTERS or "\0" in line for line in lines):
            raise SynthZError(f"{path} is neither a text table in UTF-8 nor in any other format that SynthZ reads.")
        self._layout = find_layout(lines, str(path))
        self._keys = [str(index) for index in range(len(self._layout.names))]  # names may repeat
        self._types: dict[str, pa.DataType] = {}
        super().__init__(str(path), self._layout.names, self._layout.units)

    def _open(self) -> IO[str]:
        return io.TextIOWrapper(open_bytes(self._path), encoding="utf-8-sig")

    def _blocks(self) -> Iterator[tuple[str, int]]:
        with self._open() as file:
            yield from row_blocks(file, self._layout)

    @cached_property
    def n_rows(self) -> int:
        with reading(self.label):
            return sum(n_rows for _, n_rows in self._blocks())

    def _parse(self, rows: str, n_rows: int, keys: Sequence[str]) -> pa.Table:
        if not rows:
            return pa.table({key: pa.array([], pa.string()) for key in keys})
        if self._layout.separator == SPACE:
            rows = "".join(" ".join(line.split()) + "\n" for line in io.StringIO(rows))
        text = rows.encode()
        try:
            table = csv.read_csv(
                pa.BufferReader(text),
                csv.ReadOptions(use_threads=False, column_names=self._keys, block_size=len(text) + 1),
                csv.ParseOptions(delimiter=self._layout.separator, newlines_in_values=True),
                csv.ConvertOptions(include_columns=list(keys), column_types=dict.fromkeys(keys, pa.string())),
            )
        except pa.ArrowInvalid as error:
            found = re.sub(r"^CSV parse error: (Row #\d+: )?", "", str(error))
            raise SynthZError(f"A row of {self.label} does not fit the others, or is cut short. {found}") from error
        if len(table) != n_rows:  # some have become part of a quoted field
            raise unclosed_quote(max(rows.split("\n"), key=lambda line: line.count('"') % 2))
        return table

    def _settle_types(self, keys: Sequence[str]) -> None:
        """A column is of one type from first row to last. Only for integers does that take a pass over the file."""
        whole = []
        for key in (key for key in keys if key not in self._types):
            given = [value for row in self._layout.sample if (value := row[int(key)]).lower() not in ABSENT]
            if given and all(re.fullmatch(r"[-+]?\d+", value) for value in given):
                whole.append(key)
            else:
                self._types[key] = pa.float64() if all(map(is_number, given)) else pa.string()
        self._types.update(dict.fromkeys(whole, pa.int64()))
        for rows, n_rows in self._blocks() if whole else ():
            table = self._parse(rows, n_rows, whole)
            for key in whole:
                self._types[key] = self._widened(self._types[key], _cleaned(table[key]).drop_null())

    def _widened(self, kind: pa.DataType, values: pa.ChunkedArray) -> pa.DataType:
        if kind == pa.string() or not len(values):
            return kind
        if not compute.all(compute.match_substring_regex(values, _INTEGER)).as_py():
            padded = compute.any(compute.match_substring_regex(values, r"^(\+|-?0)\d+$")).as_py()
            return pa.float64() if not padded and all(map(is_number, values.to_pylist())) else pa.string()
        for wider in {pa.int64(): (pa.int64(), pa.uint64())}.get(kind, (kind,)):
            try:
                values.cast(wider)
            except pa.ArrowInvalid:
                continue
            return wider
        return pa.string()

    def _convert(self, column: pa.ChunkedArray, key: str) -> np.ndarray:
        kind = self._types[key]
        if kind == pa.string():
            column = compute.replace_substring_regex(compute.utf8_trim_whitespace(column), GUARDED_TEXT, r"\1")
            return from_arrow(compute.if_else(compute.equal(column, ""), None, column))
        try:
            return from_arrow(column.cast(kind))
        except pa.ArrowInvalid:
            column = compute.replace_substring(_cleaned(column), "\N{MINUS SIGN}", "-")
        if self._layout.decimal_comma:
            column = compute.replace_substring_regex(column, r"^([^.,]*),([^.,]*)$", r"\1.\2")
        try:
            return from_arrow(compute.replace_substring_regex(column, r"(\d)[dD]([-+\d])", r"\1e\2").cast(kind))
        except pa.ArrowInvalid as error:
            raise SynthZError(
                f"Column {self.names[int(key)]!r} of {self.label} should hold numbers. {error}"
            ) from error

    def _read(self, names: Sequence[str], size: int, start: int, stop: int | None) -> Iterator[Chunk]:
        keys = {name: str(self.names.index(name)) for name in names}
        self._settle_types(list(keys.values()))
        for table in self._parsed(list(keys.values()), start, stop):
            columns = {name: self._convert(table[key], key) for name, key in keys.items()}
            for first in range(0, max(len(table), 1), size):
                yield {name: column[first : first + size] for name, column in columns.items()}

    def _parsed(self, keys: Sequence[str], start: int, stop: int | None) -> Iterator[pa.Table]:
        row, is_empty = 0, True
        for rows, n_rows in self._blocks():
            if wanted := range(n_rows)[max(start - row, 0) : None if stop is None else stop - row]:
                is_empty = False
                yield self._parse(rows, n_rows, keys).slice(wanted.start, len(wanted))
            row += n_rows
            if stop is not None and row >= stop:
                break
        if is_empty:
            yield self._parse("", 0, keys)
