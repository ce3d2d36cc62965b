"""Estimating redshift PDFs for a catalogue."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import SynthZError
from ..core.files import PathLike, check_output
from ..core.options.files import OutputOptions
from ..core.pdfs import RedshiftPDFs
from ..estimation.estimator import Estimator
from ..io.catalog_reader import CatalogReader
from ..io.pdf_file import collect
from ..io.pdf_forms import COMPACT_POINTS, StoredPDFs, store
from ..io.stored import as_carried
from ..io.table_file import WRITABLE, to_arrow
from ..io.tables import Chunk, open_table
from ..kernels.cpu import resolve_threads
from .info import describe_model
from .loading import ModelLike, SurveyLike, load_model, load_survey
from .streaming import StreamedJob
from .table_checks import check_table
from .threads import MAX_CHUNKS_AT_ONCE, in_order

log = logging.getLogger(__name__)

_CHUNK_VALUES = 2**23  # PDF values in a chunk on the CPU: larger chunks are no faster, and take memory
_COARSE_STEP = 0.03


class EstimateJob(StreamedJob):
    """A model and a table, checked against each other and ready to run."""

    extra_columns: Callable[[RedshiftPDFs], Chunk] | None = None
    first_id = 0  # where the table has no ids

    def __init__(self, model: ModelLike, catalog: Any, survey: SurveyLike | None, options: dict[str, Any]) -> None:
        self.options, self.model = OutputOptions.from_keywords(options), load_model(model)
        self.columns = self.model.survey if survey is None else load_survey(survey)
        table = open_table(catalog)
        self.reader = CatalogReader(table, self.columns, self.model.survey, ids=True)
        kept = dict.fromkeys(table.find(name, "keeping (--keep)") for name in self.options.kept)
        # These come last in the output.
        self.kept = [name for name in kept if name != self.reader.id_column or name.casefold() != "id"]
        check_table(self.reader, self.model, trusted=self.options.trust_columns)
        self.n_rows = table.n_rows
        self._open_estimator()
        self.provenance = self._describe()
        if self.options.pdf == "compact" and (step := self.model.survey.z_max / (COMPACT_POINTS - 1)) > _COARSE_STEP:
            log.warning("Compact PDFs will be sampled every %.2f in redshift; the summaries keep their precision", step)

    def _open_estimator(self) -> None:
        """Threads take a chunk each, which shares out the work before and after the kernel too.

        Where there are more threads than chunks at once, each chunk's kernel gets several.
        """
        threads, size = resolve_threads(self.options.threads), self.options.chunk_size
        n_chunks = self.n_rows // min(size, 4096)
        self._at_once = 1 if self.options.backend == "cuda" else max(1, min(threads, MAX_CHUNKS_AT_ONCE, n_chunks))
        self.estimator = Estimator(self.model, replace(self.options, threads=threads // self._at_once), self.n_rows)
        if self.estimator.kernel.name.startswith("cpu"):
            widest = max(self.estimator.grid.n_bin, 8 * len(self.model.survey.bands))
            self._size = max(1, min(size, _CHUNK_VALUES // widest, -(-self.n_rows // self._at_once)))
        else:
            self._size, self._at_once = size, 1
        if self._at_once > 1:
            log.info("Working on %d chunks at a time", self._at_once)

    def _describe(self) -> dict[str, Any]:
        form, found = self.columns.catalog, self.reader.bands.get(self.model.survey.reference_index)
        reference = found.band if found else self.columns.bands[self.columns.reference_index]
        return {
            "options": asdict(self.options) | {"draws": self.estimator.n_draw},
            "backend": self.estimator.kernel.name,
            "catalog": Path(self.reader.table.label).name,
            "id_column": form.id,
            "row_numbers": self.reader.numbers_rows,
            "redshift_column": form.redshift,
            "magnitude_column": reference.value,
            "unit": form.unit_of(reference),
            "njy_per_unit": form.njy_per_unit(reference),
            "extinction": self.reader.extinction.describe(),
            "model": describe_model(self.model),
        }

    def _estimate(self, density: np.ndarray | None, task: tuple[Chunk, int]) -> StoredPDFs:
        chunk, first_row = task
        catalog = self.reader.catalog(chunk, self.first_id + first_row)
        pdfs = self.estimator(catalog, out=None if density is None else density[first_row : first_row + len(catalog)])
        columns = pdfs.columns | (self.extra_columns(pdfs) if self.extra_columns else {})
        taken = {name.casefold() for name in columns}  # FITS and SQL ignore case
        for name in self.kept:
            stored_as = name.replace("/", "_")
            while stored_as.casefold() in taken:
                stored_as = f"input_{stored_as}"
            taken.add(stored_as.casefold())
            columns[stored_as] = as_carried(chunk[name], name)
        return store(replace(pdfs, columns=columns), self.options.pdf)

    def rows(self, start: int = 0, stop: int | None = None, density: np.ndarray | None = None) -> Iterator[StoredPDFs]:
        """The results for part of the table, in order. `density` is room for the whole table's PDFs."""

        def tasks(row: int) -> Iterator[tuple[Chunk, int]]:
            for chunk in self.reader.table.read([*self.reader.names, *self.kept], self._size, start, stop):
                yield chunk, row
                row += len(next(iter(chunk.values())))

        return in_order(partial(self._estimate, density), tasks(start), self._at_once)

    def _make(self) -> Iterator[StoredPDFs]:
        return self.rows()

    def _whole(self) -> StoredPDFs:
        if self.options.pdf != "hist":
            return super()._whole()
        density = np.empty((self.n_rows, self.estimator.grid.n_bin), dtype=np.float32)  # the kernel writes here
        return collect(self.with_progress(self.rows(density=density), self.n_rows), self.n_rows, {"pdfs": density})

    def to_summaries(self) -> Any:
        return to_arrow(self._whole().ancil).to_pandas(integer_object_nulls=True)


def options_for(suffix: str, options: dict[str, Any]) -> dict[str, Any]:
    """A plain table holds the summaries alone."""
    if suffix == ".hdf5":
        return options
    if options.get("pdf", "none") != "none":
        raise SynthZError(
            f"A {suffix} file holds summaries but no PDFs. Write the {options['pdf']} PDFs to a .hdf5 file, or "
            "leave out `pdf` (--pdf)."
        )
    return options | {"pdf": "none"}


def estimate(model: ModelLike, catalog: Any, *, survey: SurveyLike | None = None, **options: Any) -> Any:
    """A qp ensemble with one PDF for each row of `catalog`, in its order, and ids, flags and summaries in `ancil`.

    `catalog` is a path, DataFrame, astropy Table or dict of arrays. `survey` gives other columns for the model's
    bands, or for some of them. `options` are those of `OutputOptions`; with `pdf="none"` the result is a DataFrame.
    """
    job = EstimateJob(model, catalog, survey, options)
    return job.to_summaries() if job.options.pdf == "none" else job.to_ensemble()


def estimate_to_file(
    model: ModelLike, catalog: Any, output: PathLike, *, survey: SurveyLike | None = None, **options: Any
) -> dict[str, int]:
    """Like `estimate`, but streamed to a qp file (.hdf5) or a table of summaries (.parquet, .fits or .csv).

    Returns the number of `rows`, and of rows with each flag.
    """
    path = check_output(output, model, catalog, survey, suffixes=WRITABLE)
    return EstimateJob(model, catalog, survey, options_for(path.suffix, options)).to_file(path)
