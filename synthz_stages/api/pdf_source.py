"""Any code's PDFs, from a qp file or ensemble or a folder of ours, a chunk at a time."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core.errors import SynthZError, suggest
from ..core.grid import MAX_REDSHIFT
from ..core.options.evaluate import POINT_ESTIMATES
from ..evaluation.histograms import Histograms, ensemble_tables, parameterisation
from ..io.catalog_reader import ID_NAMES
from ..io.columns import as_ids, as_numbers
from ..io.pdf_file import read_ensemble, read_provenance
from ..io.pdf_folder import link_parts, part_files

IN_TRAINING = "in_training"  # the column that marks rows whose true redshifts the model has used
_CHUNK_ROWS = 4096
_SCATTERED_ROWS = 64  # at a time, since the time that HDF5 takes to select them grows as their square

Rows = slice | np.ndarray  # an array of rows is sorted, with none twice


class PDFSource:
    """An HDF5 file is streamed without qp, whose import and checks take longer than the metrics do."""

    def __init__(self, pdfs: Any) -> None:
        self.path = Path(pdfs) if isinstance(pdfs, str | os.PathLike) else None
        self.label = "the PDFs" if self.path is None else str(self.path)
        self.provenance: dict[str, Any] = getattr(pdfs, "synthz_provenance", {})
        self._in_memory: Any = None
        self._file = self.path
        if self.path is None and not hasattr(pdfs, "build_tables"):
            raise SynthZError(f"Expected a qp ensemble or the path of one; got {type(pdfs).__name__}.")
        with self._reading():
            if self.path is not None and self.path.exists():
                self.provenance = read_provenance(self.path)
            if self.provenance.get("options", {}).get("pdf") == "none":
                self._in_memory = {}
            elif self.path is not None and self.path.is_dir():
                self._scratch = tempfile.TemporaryDirectory()
                self._file = Path(self._scratch.name) / "parts.hdf5"
                link_parts(part_files(self.path), self._file)
            elif self.path is None or not h5py.is_hdf5(self.path):
                self._in_memory = ensemble_tables(pdfs if self.path is None else read_ensemble(self.path))
        with self._tables() as tables:
            if "pdf_name" not in tables.get("meta", ()) or not tables.get("data"):
                raise SynthZError(
                    f"{self.label} holds no PDFs: expected a qp ensemble. `synthz estimate` writes one only to a "
                    ".hdf5 file, and not with --pdf none."
                )
            self._meta = {name: np.asarray(values) for name, values in tables["meta"].items()}
            self.n_rows = len(next(iter(tables["data"].values())))
            self.names = list(tables.get("ancil", ()))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except SynthZError:
            raise
        except (OSError, ValueError, RuntimeError, LookupError, AttributeError) as error:
            raise SynthZError(f"{self.label} is damaged or is not a qp ensemble ({error!r}).") from error

    @contextmanager
    def _tables(self) -> Iterator[Any]:
        with self._reading():
            if self._in_memory is not None:
                yield self._in_memory
            else:
                with h5py.File(self._file, rdcc_nbytes=0) as file:  # with a cache, one row costs its whole HDF5 chunk
                    yield file

    @property
    def parameterisation(self) -> str:
        return parameterisation(self._meta)

    @property
    def has_synthz_flags(self) -> bool:
        """Another code's `flags` column would mean something else."""
        return {"flags", "z68_lo", "z95_hi"} <= set(self.names)

    def column(self, name: str, rows: Rows = slice(None)) -> np.ndarray:
        """An ancillary column."""
        with self._tables() as tables:
            return _flat(_take(tables["ancil"][name], rows))

    @property
    def id_name(self) -> str | None:
        return next((name for name in ID_NAMES if name in self.names), None)

    @property
    def has_row_numbers(self) -> bool:
        """Whether the ids were made up, for a table that had none."""
        return bool(self.provenance.get("row_numbers"))

    def ids(self) -> np.ndarray | None:
        return None if self.id_name is None else as_ids(self.column(self.id_name), self.id_name)

    def check_point(self, name: str) -> None:
        """Refuse a point estimate that is neither stored nor one that follows from a PDF."""
        if name not in (known := [*POINT_ESTIMATES, *self.names]):
            raise SynthZError(f"There is no point estimate {name!r} in {self.label}. {suggest(name, known)}")

    def chunks(
        self, *columns: str | None, size: int = _CHUNK_ROWS, rows: Iterable[Rows] | None = None
    ) -> Iterator[tuple[Any, Histograms, dict]]:
        """The rows, their PDFs, and those of the ancillary `columns` that exist: in order, or for each of `rows`."""
        if rows is None:
            rows = (slice(start, min(start + size, self.n_rows)) for start in range(0, self.n_rows, size))
        with self._tables() as tables:
            data = dict(tables["data"].items())
            ancil = {name: tables["ancil"][name] for name in columns if name in self.names}
            for part in rows:
                pdfs = Histograms.from_tables(self._meta, {name: _take(values, part) for name, values in data.items()})
                yield part, pdfs, {name: _flat(_take(values, part)) for name, values in ancil.items()}


def short_names(sources: list[PDFSource], unnamed: str) -> list[str]:
    """The shortest parts of their paths that tell them apart, or else `unnamed` and a number."""
    numbered = [f"{unnamed} {1 + index}" for index in range(len(sources))]
    for depth in (1, 2):
        names = [
            "/".join(one.path.absolute().with_suffix("").parts[-depth:]) if one.path else number
            for one, number in zip(sources, numbered, strict=True)
        ]
        if len(set(names)) == len(names):
            return names
    return numbered


def _take(column: Any, rows: Rows) -> np.ndarray:
    if isinstance(rows, slice) or not isinstance(column, h5py.Dataset):
        return column[rows]
    return np.concatenate([column[some] for some in np.array_split(rows, 1 + rows.size // _SCATTERED_ROWS)])


def _flat(column: np.ndarray) -> np.ndarray:
    """qp's `concatenate` and `mode` make (n, 1) of (n,)."""
    return column[:, 0] if column.shape[1:] == (1,) else column


def point_estimates(pdfs: Histograms, ancil: dict[str, np.ndarray], name: str) -> np.ndarray:
    """The code's own if it gives one by that name, else the PDF's; NaN where a row has no estimate."""
    with np.errstate(all="ignore"):
        point = as_numbers(ancil[name], name, float) if name in ancil else pdfs.point(name).astype(float)
    return np.where(pdfs.usable & (point > -1) & (point <= MAX_REDSHIFT), point, np.nan)  # -1 and 99 are sentinels
