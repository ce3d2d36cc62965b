"""How a text table is laid out: its separator, where its rows begin, and what its columns are called."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from ...core.errors import SynthZError

SPACE = " "  # as a separator, any run of white space
BYTE_ORDER_MARK = "\ufeff"  # `cat` leaves one before each file's first line
ABSENT = ("", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "--", "---", "...", "\\n", "indef", "<na>")
_SEPARATORS = ("\t", ";", "|", ",", SPACE)  # where two fit as well, the first wins: a comma may be a decimal mark
_WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))  # the last is U+3000
FILLER = _WHITE_SPACE + ',;|"-=+:'  # all that an empty row or a ruler is made of
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d[\d.,]*|[.,]\d+)([ed][-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_NUMBERED_NAME = re.compile(r"#\s*(?:col(?:umn)?\.?\s*)?(\d{1,4})[\s:.]+([A-Za-z_]\S*)", re.IGNORECASE)
_UNIT = re.compile(r"\s*[\[(]\s*([A-Za-z][\w /]*)[\])]$")


@dataclass(frozen=True, kw_only=True)
class Layout:
    separator: str
    first_line: int  # the lines before it are titles, comments and the header
    names: list[str]
    units: dict[str, str]
    sample: list[list[str]]  # the first rows
    decimal_comma: bool
    header: list[str]  # the names as the file has them, with their units
    is_numbered: bool  # whether it has them one to a line

    def fits(self, line: str) -> bool:
        """Whether `line` would be a row if quotation marks meant nothing."""
        fields = line.strip("\n").split(self.separator)
        return len(fields) == len(self.names) and _is_data([field.strip() for field in fields])

    def repeats_header(self, line: str) -> bool:
        """For a line among the rows. Another header is refused, since the rows below it would be misread."""
        own = _folded(self.header)
        if self.is_numbered and (match := _NUMBERED_NAME.match(line.strip())):
            found, own = [match[2].casefold()], own[int(match[1]) - 1 : int(match[1])]
        else:
            found = _folded(_header_fields(line, self.separator, len(own)))
            if len(found) != len(own) or len(set(found) & set(own) - {""}) < len(own) / 2:
                return False
        if found != own:
            raise ValueError(f"a later header gives other columns, so these files cannot be joined: {line[:200]!r}")
        return True


def is_row(line: str) -> bool:
    """Not blank, a ruler or a comment."""
    content = line.lstrip(FILLER)
    return bool(content) and (content[0] != "#" or content.startswith("#N/A"))


def _folded(names: list[str]) -> list[str]:
    return [name.casefold() for name in names]


def is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field))


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == SPACE else line.rstrip("\r\n")
    return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _is_data(fields: list[str]) -> bool:
    """Text may fill most of a catalogue's columns, but a title or a header seldom has two bare numbers."""
    return sum(map(is_number, fields)) >= min(2, len(fields) - 1) > 0


def _width_and_fit(rows: list[str], separator: str) -> tuple[int, int]:
    """The usual number of fields in a row, and how many numbers such rows hold."""
    split = [_split(line, separator) for line in rows]
    widths = Counter(len(fields) for fields in split if _is_data(fields))
    if not widths:  # a table without rows: its header decides
        return (width := max(map(len, split), default=0)), -1 if width < 2 else -(separator == SPACE)
    width = max(widths, key=lambda width: (widths[width], width))
    return width, sum(sum(map(is_number, fields)) for fields in split if len(fields) == width)


def _separator(rows: list[str]) -> tuple[str, int]:
    fits = {separator: _width_and_fit(rows, separator) for separator in _SEPARATORS}
    best = max(fit for _, fit in fits.values())
    # Split at its decimal commas, a row seems to hold more numbers than it does.
    for separator in (*_SEPARATORS[:3], SPACE):
        fields = _split(rows[-1], separator)
        if fits[separator][1] > 0 and fits[separator][1] >= 0.4 * best and all(map(_is_one_value, fields)):
            return separator, fits[separator][0]
    separator = max(_SEPARATORS, key=lambda separator: fits[separator][1])
    return separator, fits[separator][0]


def _is_one_value(field: str) -> bool:
    return not re.search(r"\d,[^,]*,|\..*,|,.*\.|,$", field) or not re.search(r"\d,", field)


def _numbered_names(heading: list[str], width: int) -> list[str] | None:
    """Source Extractor's header: a line for each column, and a gap in the numbers after a vector."""
    named = {int(match[1]): match[2] for line in heading if (match := _NUMBERED_NAME.match(line.strip()))}
    if len(named) < 2 or min(named) != 1 or max(named) > width:
        return None
    starts = [max(number for number in named if number <= column) for column in range(1, width + 1)]
    return [named[start] + (f"_{column - start}" if column > start else "") for column, start in enumerate(starts, 1)]


def _header_fields(line: str, separator: str, width: int) -> list[str]:
    bare = re.sub(r"^\s*#+ ?", "", line)
    tries = [_split(bare, separator), *(_split(bare, other) for other in (SPACE, ",") if bare != line)]
    return next((fields for fields in tries if len(fields) == width), tries[0])


def _likeness_to_names(fields: list[str]) -> tuple[float, int]:
    """Of lines that have the right number of words: names differ, where units repeat and prose has punctuation."""
    plain = {field for field in fields if field and not is_number(field) and field[-1] not in ".,:="}
    return len(plain) / len(fields), sum(bool(re.search(r"[_\d]", field)) for field in plain)


def _names(heading: list[str], separator: str, width: int, label: str) -> list[str]:
    if numbered := _numbered_names(heading, width):
        return numbered
    lines = [_header_fields(line, separator, width) for line in heading if line.strip(FILLER + "#")]
    if fitting := [fields for fields in lines if len(fields) == width and _likeness_to_names(fields)[0] > 0.3]:
        return max(fitting, key=_likeness_to_names)
    if lines and abs(len(lines[-1]) - width) <= max(1, width // 4) and _likeness_to_names(lines[-1])[0] > 0.9:
        raise SynthZError(
            f"The header of {label} has {len(lines[-1])} names ({' '.join(lines[-1])[:200]}), but its rows have "
            f"{width} values, so which name goes with which is unknown. Give each column one name."
        )
    return [""] * width


def find_layout(lines: list[str], label: str) -> Layout:
    """From a file's first lines. Columns without a name are col1, col2 and so on."""
    lines = [line.removeprefix(BYTE_ORDER_MARK) for line in lines]
    rows = [line for line in lines if is_row(line)] or [line.lstrip("# ") for line in lines if line.strip()][-1:]
    if not rows:
        raise SynthZError(f"{label} is empty; expected a header and rows.")
    separator, width = _separator(rows[:20] + rows[20:][-40:])
    if width < 2:
        raise SynthZError(
            f"{label} is no table: expected columns divided by commas, semicolons, tabs, bars or spaces, "
            f"and found {rows[0].strip()[:80]!r}."
        )
    split = {number: _split(line, separator) for number, line in enumerate(lines) if is_row(line)}
    first_line = next((number for number, fields in split.items() if _begins_rows(fields, width)), len(lines))
    names = _names(lines[:first_line], separator, width, label)
    # A row may hold no number at all, so rows begin at once after a header, but for a line of units.
    header = next((number for number, fields in split.items() if fields == names), first_line)
    while header < first_line - 1 and _is_void(split.get(first_line - 1, []), width):
        first_line -= 1
    given = names
    stated = {name: match for name in names if (match := _UNIT.search(name)) and match.start()}
    units = {name[: match.start()]: match[1] for name, match in stated.items()}
    names = [name[: stated[name].start()] if name in stated else name for name in names]
    heading = set(lines[:first_line])  # `cat` leaves repeats of it among the rows
    sample = [fields for number, fields in split.items() if lines[number] not in heading and len(fields) == width]
    sample = [fields for fields in sample if _folded(fields) != _folded(given)]
    numbers = "\n".join(field for fields in sample for field in fields if is_number(field))
    return Layout(
        separator=separator,
        first_line=first_line,
        names=[name or f"col{number}" for number, name in enumerate(names, 1)],
        units=units,
        sample=sample,
        header=given,
        is_numbered=bool(_numbered_names(lines[:first_line], width)),
        decimal_comma="," in numbers and not re.search(r"\.\d+$", numbers, re.MULTILINE),
    )


def _begins_rows(fields: list[str], width: int) -> bool:
    """A row of the wrong length counts too, if it is mostly numbers, so that it is refused and not skipped."""
    if len(fields) == width:
        return _is_data(fields)
    return len(fields) > width / 2 and sum(map(is_number, fields)) > 0.7 * len(fields)


def _is_void(fields: list[str], width: int) -> bool:
    return len(fields) == width and all(field.lower() in ABSENT for field in fields[1:])
