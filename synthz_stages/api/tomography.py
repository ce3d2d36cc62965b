"""Sorting galaxies into tomographic bins, and each bin's redshift distribution."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import SynthZError, refuse_unknown
from ..core.files import PathLike, check_output
from ..core.grid import MAX_REDSHIFT
from ..core.options.evaluate import MAX_TOMOGRAPHIC_BINS, TomographyOptions, TruthColumns
from ..core.pdfs import Flag, RedshiftPDFs
from ..core.version import __version__
from ..evaluation.bin_stacks import BinStacks
from ..evaluation.binned import checked_edges
from ..evaluation.histograms import Histograms
from ..evaluation.tomography import BinnedDistributions
from ..evaluation.zero_points import MOST_ROWS, ZeroPointShifts, measure_shifts
from ..io.pdf_file import collect, to_ensemble, write_pdfs
from .catalog_sample import sample_catalog
from .loading import ModelLike, SurveyLike, load_model
from .pdf_source import IN_TRAINING, PDFSource, point_estimates
from .truth import join_to_truth, joined_column, read_truth

if TYPE_CHECKING:
    import qp

_EDGE_STEPS = 10_000  # per unit of redshift, for bins of equal weight
_MOST_DRAWN_VALUES = 250_000_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tomography(BinnedDistributions):
    """`ensemble` has one n(z) for each bin, `bins` the table of them, and `realisations` draws of them."""

    provenance: dict[str, Any]
    members: dict[str, np.ndarray] | None  # each galaxy's bin as `class_id`, or -1; only if it was asked for

    def _distributions(self) -> list[RedshiftPDFs]:
        columns = self.bins | {"zmean_covariance": self.covariance, "pdf_err": self.density_err}
        return [RedshiftPDFs(grid=self.grid, density=self.density.astype(np.float32), columns=columns)]

    def _drawn(self) -> Iterator[RedshiftPDFs]:
        for index, drawn in enumerate(self.drawn):
            columns = {"bin_idx": np.full(len(drawn), index), "i_realization": np.arange(len(drawn))}
            yield RedshiftPDFs(grid=self.grid, density=drawn, columns=columns)

    @property
    def ensemble(self) -> "qp.Ensemble":
        return to_ensemble(collect(self._distributions(), len(self.density)))

    @property
    def realisations(self) -> "qp.Ensemble":
        """Laid out as RAIL's summarizers do it. Rows with one `i_realization` share their zero-points."""
        return to_ensemble(collect(self._drawn(), self.drawn[..., 0].size))

    def save(self, path: PathLike) -> None:
        """Write `ensemble` as a qp file."""
        write_pdfs(self._distributions(), check_output(path, suffixes=(".hdf5",)), self.provenance, len(self.density))

    def save_realisations(self, path: PathLike) -> None:
        write_pdfs(self._drawn(), check_output(path, suffixes=(".hdf5",)), self.provenance, self.drawn[..., 0].size)


def _flag_mask(source: PDFSource, text: str) -> int:
    names = text.upper().replace(",", " ").split()
    refuse_unknown(names, Flag.__members__, "flag")
    if names and not source.has_synthz_flags:
        raise SynthZError(f"There are no SynthZ flags in {source.label}, so none can be excluded.")
    return sum({Flag[name].value for name in names})


def _weights(source: PDFSource, catalog: Any, survey: SurveyLike | None, settings: TomographyOptions) -> np.ndarray:
    if not settings.weight_column:
        return np.broadcast_to(1.0, source.n_rows)
    if catalog is None:
        raise SynthZError(f"The weights {settings.weight_column!r} are a column of a catalogue. Give it (--catalog).")
    weight = joined_column(source, catalog, settings.weight_column, settings.id_column, survey)
    if wrong := int(np.sum((weight < 0) | np.isinf(weight))):
        raise SynthZError(f"{wrong:,} weights in {settings.weight_column!r} are negative or infinite; expected none.")
    return np.nan_to_num(weight)


def _zero_point_shifts(
    source: PDFSource, model: ModelLike | None, catalog: Any, survey: SurveyLike | None, seed: int
) -> ZeroPointShifts | None:
    """Measured on this catalogue if the model is at hand too; else as the model recorded them."""
    recorded = source.provenance.get("model", {})
    if model is None:
        return ZeroPointShifts.recorded_in(recorded)
    model = load_model(model)
    if recorded.get("fingerprint", model.fingerprint) != model.fingerprint:
        raise SynthZError(
            f"The model {recorded['fingerprint']} made {source.label}, but this one is {model.fingerprint}. "
            "Give the model that made the PDFs."
        )
    if catalog is not None:
        return measure_shifts(model, sample_catalog(model, catalog, survey, MOST_ROWS, np.random.default_rng(seed)))
    shifts = ZeroPointShifts.recorded_in(model.provenance)
    if shifts is None and model.calibration.offset_covariance.any():
        raise SynthZError("This model does not record what its zero-points do. Give the photometry too (--catalog).")
    return shifts


@dataclass(frozen=True, eq=False)
class _Galaxies:
    """The PDFs, and which of them to use."""

    source: PDFSource
    point: str
    flag_mask: int
    weight: np.ndarray

    def chunks(self, left_out: Counter[str]) -> Iterator[tuple[slice, Histograms, np.ndarray, dict]]:
        """With point estimates that are NaN for galaxies that are left out, which are counted."""
        for rows, pdfs, ancil in self.source.chunks(self.point, IN_TRAINING, "flags" if self.flag_mask else None):
            point = point_estimates(pdfs, ancil, self.point)
            reasons = {
                "without_an_estimate": np.isnan(point),
                "flagged": ancil.get("flags", 0) & self.flag_mask > 0,
                "without_weight": self.weight[rows] == 0,
            }
            unused = np.zeros(len(pdfs), dtype=bool)
            for reason, applies in reasons.items():
                left_out[reason] += int(np.sum(applies & ~unused))
                unused |= applies
            yield rows, pdfs, np.where(unused, np.nan, point), ancil

    def equal_edges(self, n_tomo: int) -> np.ndarray:
        totals = np.zeros(int(MAX_REDSHIFT * _EDGE_STEPS) + 1)
        for rows, _, point, _ in self.chunks(Counter()):
            used = np.isfinite(point)
            np.add.at(totals, (point[used].clip(0, MAX_REDSHIFT) * _EDGE_STEPS).astype(int), self.weight[rows][used])
        filled = np.flatnonzero(totals)
        inner = 1 + np.searchsorted(totals.cumsum(), totals.sum() * np.arange(1, n_tomo) / n_tomo)
        edges = np.r_[0, inner, filled.max(initial=-1) + 1]
        if not (np.diff(edges) > 0).all():
            raise SynthZError(f"There are too few distinct redshifts in {self.source.label} for {n_tomo} equal bins.")
        return edges / _EDGE_STEPS


def _true_redshifts(source: PDFSource, truth: Any, survey: SurveyLike | None, settings: TomographyOptions) -> Any:
    if truth is None:
        return np.broadcast_to(np.nan, source.n_rows)
    columns = TruthColumns(id_column=settings.id_column, redshift_column=settings.redshift_column)
    known = read_truth(truth, columns, survey=survey, provenance=source.provenance)
    return np.append(known.redshift, np.nan)[join_to_truth(source, known)]


def _true_density(stacks: BinStacks, tomo: np.ndarray, redshift: np.ndarray, weight: np.ndarray) -> np.ndarray:
    known = np.isfinite(redshift) & (tomo >= 0)
    bins = (np.arange(stacks.n_tomo + 1), stacks.grid.edges)
    totals = np.bincount(tomo[known], weight[known], stacks.n_tomo)
    counts = np.histogram2d(tomo[known], redshift[known], bins, weights=weight[known])[0]
    return counts / np.where(totals, totals, 1)[:, None] / stacks.grid.width


def tomography(
    pdfs: Any,
    edges: ArrayLike | None = None,
    *,
    truth: Any = None,
    model: ModelLike | None = None,
    catalog: Any = None,
    survey: SurveyLike | None = None,
    members: bool = False,
    **options: Any,
) -> Tomography:
    """Bin any code's PDFs (a qp ensemble or its file) by their point estimate, low <= z < high, and stack each bin.

    `truth` has redshifts to measure each bin's error against. `catalog` has the weights, if any; given with `model`,
    the effect of the zero-points is measured on its photometry. `members` keeps each galaxy's bin. `options` are
    those of `TomographyOptions`.
    """
    settings, source = TomographyOptions.from_keywords(options), PDFSource(pdfs)
    if (edges is None) == (settings.equal_bins == 0):
        raise SynthZError("Give either the bins' edges (--edges 0.2,0.5,0.9) or their number (--equal-bins 5).")
    if catalog is not None and model is None and not settings.weight_column:
        raise SynthZError("A catalogue is used with --model or --weight-column. For true redshifts, use --truth.")
    source.check_point(settings.point)
    mask, weight = _flag_mask(source, settings.exclude_flags), _weights(source, catalog, survey, settings)
    galaxies = _Galaxies(source, settings.point, mask, weight)
    bounds = (
        galaxies.equal_edges(settings.equal_bins) if edges is None else checked_edges(edges, MAX_TOMOGRAPHIC_BINS + 1)
    )
    shifts = _zero_point_shifts(source, model, catalog, survey, settings.seed)
    redshift, stacks = (
        _true_redshifts(source, truth, survey, settings),
        BinStacks(bounds.size - 1, shifts, settings.seed),
    )

    counts, assigned = Counter({IN_TRAINING: 0}), []
    for rows, part, point, ancil in galaxies.chunks(counts):
        if stacks.n_tomo * settings.n_realisations * part.edges.size > _MOST_DRAWN_VALUES:
            raise SynthZError(f"So many bins, on a grid of {part.edges.size:,}, need fewer draws (--n-realisations).")
        tomo = np.where(point < bounds[-1], np.searchsorted(bounds, point, side="right") - 1, -1)
        stacks.add(part, point, tomo, weight[rows], redshift[rows])
        counts["outside_the_edges"] += int(np.sum((tomo < 0) & np.isfinite(point)))
        counts[IN_TRAINING] += int(np.sum((ancil.get(IN_TRAINING, 0) > 0) & (tomo >= 0) & np.isfinite(redshift[rows])))
        if members or truth is not None:
            assigned.append(tomo.astype(np.int16))
    if stacks.is_empty:
        raise SynthZError(
            f"None of the {source.n_rows:,} galaxies in {source.label} has a usable {settings.point} from "
            f"{bounds[0]:g} to {bounds[-1]:g}. Check the edges, and any flags or weights that leave galaxies out."
        )
    bins = {"bin_idx": np.arange(stacks.n_tomo), "z_low": bounds[:-1], "z_high": bounds[1:], **stacks.summary()}
    class_id = np.concatenate(assigned or [np.empty(0, dtype=np.int16)])
    ids = source.ids() if members else None
    return Tomography(
        grid=stacks.grid,
        density=stacks.density(),
        drawn=stacks.realisations(settings.n_realisations),
        bins=bins if truth is None else bins | stacks.against_truth(),
        covariance=stacks.covariance(),
        true_density=None if truth is None else _true_density(stacks, class_id, redshift, weight),
        point=settings.point,
        has_zero_points=shifts is not None,
        counts=dict(counts),
        members={**({} if ids is None else {"id": ids}), "row_index": np.arange(class_id.size), "class_id": class_id}
        if members
        else None,
        provenance={
            "synthz_version": __version__,
            "tomography": asdict(settings) | {"edges": bounds.tolist(), "has_zero_points": shifts is not None},
            "model": source.provenance.get("model", {}),
        },
    )
