"""Which lines of a text table are its rows."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from .text_layout import BYTE_ORDER_MARK, FILLER, SPACE, Layout, is_row

MAX_LINE_CHARACTERS = 2**20
_BLOCK_CHARACTERS = 2**22


def maybe_no_row(heading: set[str], first_name: str) -> re.Pattern[str]:
    """Matches after a newline wherever a line may fail `is_row` or be a header, quicker than a test of each."""
    filler, name = re.escape(FILLER.replace("\n", "")), re.escape(first_name)
    starts = [
        rf"(?!\Z)[{filler}]*+(?:[\n#{BYTE_ORDER_MARK}]|\Z|(?i:{name})\b)",
        *map(re.escape, filter(is_row, heading)),
    ]
    return re.compile(rf"\n(?:{'|'.join(starts)})")


def unclosed_quote(line: str) -> ValueError:
    return ValueError(f"a quotation mark is never closed in {line[:80]!r}")


def _join_quoted(lines: list[str], rest: IO[str], layout: Layout) -> list[str]:
    """One entry for each row, where quoted text runs over several lines. A quote within a field (2") opens nothing."""
    mark = re.escape(layout.separator)
    unclosed = re.compile(rf'(?:(?:"(?:[^"]|"")*+"|(?!")[^{mark}]*+){mark})*+"(?:[^"]|"")*+\Z')
    rows, remaining = [], iter(lines)
    for line in remaining:
        while '"' in line and is_row(line) and unclosed.match(line):
            more = next(remaining, "") or rest.readline()
            # Between two stray marks, such as dittos, whole rows would become one field.
            if not more or len(line) > MAX_LINE_CHARACTERS // 16 or (layout.fits(line) and layout.fits(more)):
                raise unclosed_quote(line)
            line += more
        rows.append(line)
    return rows


def row_blocks(file: IO[str], layout: Layout) -> Iterator[tuple[str, int]]:
    """Rows and their number, without blank lines, comments or repeats of the header (as `cat` leaves them)."""
    heading = set(islice(file, layout.first_line))
    doubtful = maybe_no_row(heading, layout.names[0])

    def is_kept(line: str) -> bool:
        return line not in heading and not layout.repeats_header(line) and is_row(line)

    while text := file.read(_BLOCK_CHARACTERS) + file.readline():
        if "\0" in text:
            raise ValueError("it holds NUL bytes")
        is_quoted = layout.separator != SPACE and '"' in text
        if not (is_quoted or doubtful.search("\n" + text)):  # so nearly every block is never split into lines
            yield text, text.count("\n") + (not text.endswith("\n"))
            continue
        lines = [line.removeprefix(BYTE_ORDER_MARK) for line in io.StringIO(text)]
        lines = _join_quoted(lines, file, layout) if is_quoted else lines
        rows = [line for line in lines if line and (not doubtful.match("\n" + line) or is_kept(line))]
        yield "".join(rows), len(rows)
