"""Learning a new PDF from several codes' PDFs, and applying it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..combination.comparison import Comparison
from ..combination.identity import N_SHAPE_ROWS, order_by_clues, order_by_name
from ..combination.memory import Roll
from ..combination.stack import FORMAT, Stack
from ..combination.trials import compare_fixed_members
from ..core.errors import SynthZError
from ..core.files import PathLike, check_output
from ..core.grid import RedshiftGrid
from ..core.options.combine import ApplyOptions, CompareOptions, FitOptions
from ..core.pdfs import RedshiftPDFs
from ..core.version import __version__
from ..io.pdf_forms import StoredPDFs
from .combine_files import load_combination
from .combine_job import CombineJob
from .combine_members import Join, PDFsLike, as_members, open_members
from .combine_sample import read_sample
from .loading import SurveyLike
from .threads import growing_trees_on

if TYPE_CHECKING:
    import qp


def load_stack(source: Stack | PathLike) -> Stack:
    """Read what `Stack.save` or `synthz combine fit` wrote."""
    return load_combination(source, Stack, FORMAT)


def fit_stack(pdfs: PDFsLike, truth: Any, *, survey: SurveyLike | None = None, **options: Any) -> Stack:
    """Learn a new PDF from any codes' PDFs of galaxies that have true redshifts, and that those codes never saw.

    `pdfs` is a list of qp ensembles or files, or a dict that names them. `truth` is a table or its path.
    `options` are those of `FitOptions`.
    """
    settings = FitOptions.from_keywords(options)
    sample = read_sample(pdfs, truth, survey, settings)
    provenance = {
        **sample.provenance,
        **asdict(sample.grid),
        "options": settings.recipe(),
        "synthz_version": __version__,
    }
    with growing_trees_on(settings.threads):
        return Stack.fit(
            sample.members,
            sample.mass,
            sample.redshift,
            sample.ids,
            sample.grid,
            options=settings,
            provenance=provenance,
        )


def compare_stacks(pdfs: PDFsLike, truth: Any, *, survey: SurveyLike | None = None, **options: Any) -> Comparison:
    """Score the members and every way to combine them, fitting on one random half and scoring on the other.

    The arguments are those of `fit_stack`, with the options of `CompareOptions`.
    """
    settings = CompareOptions.from_keywords(options)
    sample = read_sample(pdfs, truth, survey, settings)
    names = [member.name for member in sample.members]
    with growing_trees_on(settings.threads):
        return compare_fixed_members(names, sample.mass, sample.redshift, sample.grid, settings)


def _shares_ids(join: Join, roll: Roll, grid: RedshiftGrid) -> bool:
    """Whether ids that are on the roll mostly mean the same galaxies here. If not, any that agree do so by chance."""
    rows, ids = [], []
    for start, chunk in join.id_chunks():
        listed = np.flatnonzero(roll.places(chunk) >= 0)
        rows.append(start + listed)
        ids.append(chunk[listed])
    if not (n_listed := sum(map(len, rows))):
        return False
    some = slice(None, None, 1 + n_listed // N_SHAPE_ROWS)
    return bool(roll.has(join.read(np.concatenate(rows)[some], grid), np.concatenate(ids)[some], grid).mean() > 0.5)


class StackJob(CombineJob):
    """A stack and its members' PDFs, checked against each other and ready to run."""

    activity = "combining"
    options: ApplyOptions

    def __init__(self, fitted: Stack | PathLike, pdfs: PDFsLike, options: dict[str, Any]) -> None:
        self.options, self.stack = ApplyOptions.from_keywords(options), load_stack(fitted)
        (sources, given), members, grid = open_members(pdfs), self.stack.members, self.stack.stacker.grid
        if len(given) != len(members):
            raise SynthZError(
                f"The stack has {len(members)} members ({', '.join(one.name for one in members)}), but "
                f"{len(given)} were given. Give the PDFs of the same codes."
            )
        self.join = Join.of(sources, self.options.join)
        if self.options.unmatched == "refuse":
            self.join.refuse_unmatched()
        if isinstance(pdfs, Mapping):
            order = order_by_name(members, given)
        else:
            sample = self.join.read(np.arange(0, self.join.n_rows, 1 + self.join.n_rows // N_SHAPE_ROWS), grid)
            order = order_by_clues(members, given, self.stack.recogniser, sample.mass[:, sample.usable.all(axis=0)])
        if (np.diff(order) < 0).any():
            self.join = Join.of([sources[place] for place in order], self.options.join)
        if self.stack.roll and not _shares_ids(self.join, self.stack.roll, grid):
            self.stack = replace(self.stack, roll=None)
        self.n_rows = self.join.n_rows
        self.provenance = {
            **{name: self.stack.provenance[name] for name in ("id_column", "redshift_column")},
            "row_numbers": (named := self.join.sources[self.join.named]).has_row_numbers or not named.id_name,
            "options": asdict(self.options),
            "members": {one.name: source.label for one, source in zip(members, self.join.sources, strict=True)},
            "fingerprint": self.stack.fingerprint,
            "stack": self.stack.provenance,
        }

    def _combine(self, start: int) -> RedshiftPDFs:
        stop = min(start + self.options.chunk_size, self.n_rows)
        members = self.join.read(np.arange(start, stop), self.stack.stacker.grid)
        return self.stack(members, self.join.ids_of(slice(start, stop)))

    def _make(self) -> Iterator[StoredPDFs]:
        starts = range(0, max(self.n_rows, 1), self.options.chunk_size)
        return self._on_threads(self._combine, starts, len(self.stack.members) * self.stack.stacker.grid.n_bin)


def apply_stack(stack: Stack | PathLike, pdfs: PDFsLike, **options: Any) -> "qp.Ensemble":
    """One PDF for each row of the stack's first member, in its order, with ids, flags and summaries in `ancil`.

    `pdfs` are from the codes that the stack was fitted to, in any order. `options` are those of `ApplyOptions`.
    """
    return StackJob(stack, pdfs, options).to_ensemble()


def apply_stack_to_file(stack: Stack | PathLike, pdfs: PDFsLike, output: PathLike, **options: Any) -> dict[str, int]:
    """Like `apply_stack`, but streamed to a qp file. Returns the number of `rows`, and of rows with each flag."""
    check_output(output, stack, *as_members(pdfs), suffixes=(".hdf5",))
    return StackJob(stack, pdfs, options).to_file(output)
