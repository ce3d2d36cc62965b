"""Opening any table, in a file, a folder or memory. A file's format is told from its content."""

import os
import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.errors import SynthZError
from ..core.files import is_file, split_table_name
from .formats.base import Chunk, Table, choose_table, open_bytes, reading
from .formats.folder import BINARY_SUFFIXES, JoinedTable, catalog_root, table_files, table_suffix
from .formats.memory import in_memory
from .table_file import WRITABLE, write_table

__all__ = ["WRITABLE", "Chunk", "Table", "open_table", "write_table"]

_HDF5_MARK = b"\x89HDF\r\n\x1a\n"


def _astropy_format(head: bytes, suffix: str) -> str | None:
    """Text formats that declare their own columns. They are read whole, and suit small tables."""
    lines = head.removeprefix(b"\xef\xbb\xbf").strip().splitlines() or [b""]
    if lines[0].startswith(b"# %ECSV"):
        return "ascii.ecsv"
    if lines[0].startswith(b"<") and b"VOTABLE" in head:
        return "votable"
    if b"Byte-by-byte Description" in head:
        return "ascii.mrt"
    is_ruled = lines[0].startswith(b"|") and (suffix in (".tbl", ".ipac") or not all(b"|" in row for row in lines[:-1]))
    return "ascii.ipac" if is_ruled or lines[0].startswith(b"\\") else None


def _through_astropy(path: Path, format: str, wanted: str) -> tuple[Table, str]:
    from astropy.io import ascii, votable

    with open_bytes(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of units and attributes that are not standard
        if format != "votable":
            lines = file.read().decode("utf-8-sig").splitlines()  # as lines, which astropy never takes for an address
            return in_memory(ascii.read(lines, format=format.removeprefix("ascii."), guess=False), str(path)), ""
        tables = votable.parse(file).iter_tables()
        named = {table.name or str(number): table for number, table in enumerate(tables, 1)}
        name = choose_table(str(path), list(named), wanted)
        return in_memory(named[name].to_table(use_names_over_ids=True), str(path)), name


def _open_file(path: Path, wanted: str) -> tuple[Table, str]:
    """The table and its name in the file. Each library is imported only for its own format."""
    with open_bytes(path) as file:
        head, suffix = file.read(2**16), table_suffix(path)
    if head.startswith(b"PAR1"):
        from .formats.parquet import ParquetTable

        return ParquetTable(path), ""
    if any(head.startswith(_HDF5_MARK, offset) for offset in (0, 512, 1024, 2048)):
        from .formats.hdf5 import open_hdf5

        return open_hdf5(path, wanted)
    if head.startswith(b"SIMPLE  ="):
        from .formats.fits import open_fits

        return open_fits(path, wanted)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SynthZError(f"{path} is a spreadsheet or a zip archive. Save or unpack the table as CSV.")
    if suffix == ".columns":
        raise SynthZError(f"{path} describes a BPZ catalogue and holds no photometry. Give the catalogue itself.")
    if suffix in BINARY_SUFFIXES:
        raise SynthZError(f"{path} does not begin as a {suffix} file does; it is damaged, or has the wrong name.")
    if format := _astropy_format(head, suffix):
        return _through_astropy(path, format, wanted)
    from .formats.text import TextTable

    return TextTable(path), ""


def open_table(source: Any, *, group: str = "") -> Table:
    """`source` is a file, a list or folder of files, or a table in memory.

    Of a file with several tables, `FILE#NAME` chooses one; so does `group`, which may name none of them.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, list | tuple) and source and all(isinstance(item, str | PathLike) for item in source):
        return JoinedTable(f"{source[0]} and the rest", source, lambda file: open_table(file, group=group))
    if not isinstance(source, str | PathLike):
        grouped = isinstance(source, Mapping) and hasattr(source.get(group), "keys") and len(source) == 1
        nested = isinstance(source, Mapping) and isinstance(source.get(group), Mapping)
        return in_memory(source[group] if grouped or nested else source, "The table")
    path, named = split_table_name(source)
    if not is_file(path):
        if str(source) and len(str(source)) < 4096 and path.is_dir():
            return JoinedTable(str(path), table_files(catalog_root(path)), lambda file: open_table(file, group=group))
        if os.path.exists(source) and not path.is_dir():  # noqa: PTH110 (pathlib would raise on a long name)
            raise SynthZError(
                f"{path} is a pipe or a device, but a catalogue is read twice or more. Save it to a file."
            )
        raise SynthZError(f"There is no catalogue file {str(source)[:300]}.")
    with reading(str(path)):
        table, name = _open_file(path, named or group)
    if named and named.strip("/").casefold() != name.strip("/").casefold():
        raise SynthZError(f"{path} has no table {named!r}" + (f"; its only one is {name!r}." if name else "."))
    return table
