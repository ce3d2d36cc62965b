"""The galaxies that a stacker learns from: those with a true redshift and every member's PDF."""

import logging
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..combination.identity import Member
from ..combination.masses import normalise
from ..combination.results import MemberPDFs
from ..combination.stacker import FEWEST_GALAXIES
from ..core.errors import SynthZError
from ..core.grid import MAX_REDSHIFT, RedshiftGrid
from ..core.options.combine import MAX_STACK_BINS, SampleOptions, StreamOptions
from ..core.options.evaluate import TruthColumns
from ..evaluation.histograms import GRIDDED, Histograms
from ..kernels.resampling import quantiles
from .combine_members import Join, PDFsLike, open_members, read_rows
from .loading import SurveyLike, load_survey
from .pdf_source import IN_TRAINING, PDFSource
from .truth import join_to_truth, read_truth

log = logging.getLogger(__name__)

_N_FOR_GRID = 500  # galaxies
_BINS_PER_SIGMA, _WIDEST_BIN = 3, 0.01
_USUAL_Z_MAX, _HEADROOM = 3.0, 1.25  # RAIL's default; and a factor on the highest true redshifts


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    members: tuple[Member, ...]
    grid: RedshiftGrid
    mass: np.ndarray  # (n_member, n_obj, n_bin)
    redshift: np.ndarray  # (n_obj,)
    ids: np.ndarray  # (n_obj,)
    provenance: dict[str, Any]


def _reach(source: PDFSource, pdfs: Histograms, redshift: np.ndarray) -> float:
    """The top of a member's grid. Where it has none, these PDFs say nothing of how far later ones will reach."""
    if source.parameterisation in GRIDDED:
        return float(pdfs.edges[-1])
    return max(_USUAL_Z_MAX, float(np.ceil(_HEADROOM * np.quantile(redshift, 0.999, method="lower"))))


def _choose_grid(join: Join, rows: np.ndarray, redshift: np.ndarray, z_max: float, n_bin: int) -> RedshiftGrid:
    """Fine enough for the sharpest member, and a subdivision of its bins where it can be."""
    rows = rows[:: 1 + rows.size // _N_FOR_GRID]
    members = [
        pdfs for index, one in enumerate(join.sources) for _, pdfs, _ in read_rows(one, join.rows_of(index, rows))
    ]
    z_max = z_max or min(max(_reach(*pair, redshift) for pair in zip(join.sources, members, strict=True)), MAX_REDSHIFT)
    if n_bin:
        return RedshiftGrid(z_max, n_bin)
    finest, width, n_own = RedshiftGrid(z_max, MAX_STACK_BINS), _WIDEST_BIN, 1
    for pdfs in members:
        mass = pdfs[pdfs.usable].integrals(finest.edges)[0]
        marks = quantiles(normalise(mass[mass.any(axis=1)]), np.array([0.16, 0.84])) * finest.width
        if len(marks) and (needed := np.quantile(np.diff(marks) / 2, 0.25) / _BINS_PER_SIGMA) < width:
            width = needed
            n_own = max(1, round(z_max / pdfs.widths.mean()))
            n_own = n_own if np.allclose(pdfs.edges, np.arange(pdfs.edges.size) * z_max / n_own) else 1
    n_bin = max(math.ceil(round(z_max / width, 6)), 100)
    return RedshiftGrid(z_max, min(n_own * math.ceil(n_bin / n_own), MAX_STACK_BINS))


def _leaked(join: Join, rows: np.ndarray, policy: str) -> np.ndarray:
    """Which of `rows` a member has learned from; on those its mistakes are smaller than they will be elsewhere."""
    leaked = np.zeros(rows.size, dtype=bool)
    for index, source in enumerate(join.sources):
        seen = IN_TRAINING in source.names and source.column(IN_TRAINING)[join.rows_of(index, rows)] != 0
        if np.any(seen) and policy == "refuse":
            raise SynthZError(
                f"The code that made {source.label} was trained or calibrated on {np.sum(seen):,} of these "
                f"{rows.size:,} galaxies, so a stacker would trust it too much. Use galaxies that no member has seen, "
                "leave those out (--in-training drop), or cross-fit with `synthz combine train`."
            )
        leaked |= seen
    return leaked


def read_sample(pdfs: PDFsLike, truth: Any, survey: SurveyLike | None, options: SampleOptions) -> Sample:
    sources, members = open_members(pdfs)
    join, survey = Join.of(sources, options.join), survey if survey is None else load_survey(survey)
    recorded = next((one.provenance for one in sources if one.provenance), {})
    columns = TruthColumns(id_column=options.id_column, redshift_column=options.redshift_column)
    known = read_truth(truth, columns, survey=survey, provenance=recorded)
    rows = np.arange(sources[0].n_rows)
    partner = join_to_truth(sources[join.named], known)
    redshift, left_out = np.where(partner >= 0, known.redshift[partner], np.nan), {}

    def keep(passes: np.ndarray, reason: str) -> np.ndarray:
        if n_failed := int((~passes).sum()):
            left_out[reason] = n_failed
            log.info("%s galaxies left out: %s", f"{n_failed:,}", reason)
        if passes.sum() < FEWEST_GALAXIES:
            reasons = "".join(f" {count:,} were left out: {why}." for why, count in left_out.items())
            raise SynthZError(f"A stacker needs {FEWEST_GALAXIES} galaxies, and there are {passes.sum()}.{reasons}")
        return rows[passes]

    rows = keep(np.isfinite(redshift), "no true redshift")
    rows = rows[np.argsort(partner[rows])]  # so that the files' own order changes nothing
    for index, source in enumerate(sources):
        rows = keep(join.rows_of(index, rows) >= 0, f"not in {source.label}")
    rows = keep(~_leaked(join, rows, options.in_training), "a member has learned from them")
    if rows.size > options.max_rows:
        rows = keep(np.random.default_rng(options.seed).permutation(rows.size) < options.max_rows, "over max_rows")
    grid = _choose_grid(join, rows, redshift[rows], options.z_max or (survey.z_max if survey else 0), options.n_bins)
    rows = keep(redshift[rows] <= grid.z_max, f"beyond z = {grid.z_max:g}")
    parts = np.array_split(rows, 1 + rows.size // StreamOptions.chunk_size)
    joined = MemberPDFs.concatenate([join.read(part, grid) for part in parts])
    failing = " or ".join(one.label for one, usable in zip(sources, joined.usable, strict=True) if not usable.all())
    usable = np.asarray(joined.usable.all(axis=0))
    rows = keep(usable, f"no usable PDF in {failing}")
    provenance = {"galaxies": rows.size, "left_out": left_out, "redshift_column": known.redshift_column}
    provenance["id_column"] = columns.id_column or (survey.catalog.id if survey else recorded.get("id_column"))
    return Sample(
        members=members,
        grid=grid,
        mass=joined.mass[:, usable],
        redshift=redshift[rows],
        ids=join.ids_of(slice(None))[rows],
        provenance=provenance,
    )
