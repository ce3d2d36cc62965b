"""Both levels together: trained base learners, the stackers over them, and their file."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.archive import read_archive, save_archive
from ..core.catalog import Catalog
from ..core.errors import SynthZError
from ..core.files import PathLike
from ..core.grid import RedshiftGrid
from ..core.options.combine import TrainOptions
from ..core.pdfs import Flag, RedshiftPDFs
from ..core.survey import Survey
from ..core.units import njy_to_mag
from ..evaluation.repeats import report_repeats
from ..io.plausibility import ANY_SURVEY_MAG_RANGE
from ..kernels.resampling import quantiles
from ..model.calibration import fingerprints
from ..model.file import RECORDS as MODEL_RECORDS
from .colour_forest import ColourForest
from .donors import Donors
from .fingerprint import fingerprint_of
from .results import to_pdfs
from .stacker import STACKER_RECORDS, Stacker, fit_stacker
from .team import NetworkLearner, Team, Training, team_pdfs
from .template_fit import TemplateFit

log = logging.getLogger(__name__)

FORMAT, FORMAT_VERSION = "synthz-learners", 2
_MARGIN_MAG = 3.0


def _mag_range(flux_njy: np.ndarray) -> tuple[float, float]:
    if not (flux_njy > 0).any():
        return ANY_SURVEY_MAG_RANGE
    bright, faint = np.quantile(njy_to_mag(flux_njy[flux_njy > 0]), [0.05, 0.95]).tolist()
    return bright - _MARGIN_MAG, faint + _MARGIN_MAG


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Learners:
    survey: Survey
    columns: Survey  # those of the catalogue that they were trained on
    mag_range: tuple[float, float]  # in the reference band; a catalogue outside it is in another unit
    grid: RedshiftGrid
    names: tuple[str, ...]
    teams: tuple[Team, ...]  # one for each repeat; or, when cross-fitted, one that all repeats share
    stackers: tuple[Stacker, ...]  # one for each repeat; none for a learner that is alone
    seen: np.ndarray  # the fingerprints of the galaxies that the stackers learned from
    provenance: dict[str, Any]  # plain JSON

    def __post_init__(self) -> None:
        sizes = {len(self.names), *map(len, self.teams), *(one.powers.size for one in self.stackers)}
        fits = len(sizes) == 1 and all(one.grid == self.grid for one in self.stackers)
        if not (fits and len(self.teams) in (1, len(self.stackers) or 1)):
            raise SynthZError("The learners and their stackers do not fit each other.")

    def __repr__(self) -> str:
        return f"<SynthZ learners of {self.survey.name}: {', '.join(self.names)}>"

    @cached_property
    def fingerprint(self) -> str:
        """By which a stack knows their PDFs."""
        return fingerprint_of(self.provenance, self.teams, self.stackers)

    @classmethod
    def train(cls, training: Training, options: TrainOptions, provenance: dict[str, Any]) -> Self:
        rng, names, teams, fits = np.random.default_rng(options.seed), tuple(training.trainers), [], []
        if names != ("template",):  # which holds nothing out
            report_repeats(training.galaxies)
        for repeat in range(options.repeats if len(names) > 1 else 0):
            log.info("Training %s on partition %d of %d", ", ".join(names), repeat + 1, options.repeats)
            team, mass, redshift = training.held_out(options.scheme, options.folds, rng)
            teams += [team] if options.scheme == "split" else []
            seed = options.seed + repeat
            fits.append(
                fit_stacker(mass, redshift, training.grid, method=options.method, n_tree=options.trees, seed=seed)
            )
        repeats = {f"repeat {1 + index}": fit.choice.describe(names) for index, fit in enumerate(fits)}
        return cls(
            survey=training.survey,
            columns=training.columns,
            mag_range=_mag_range(training.catalog.flux_njy[:, training.survey.reference_index]),
            grid=training.grid,
            names=names,
            teams=tuple(teams) or (training.team(),),
            stackers=tuple(fit.stacker() for fit in fits),
            seen=np.unique(fingerprints(training.catalog if fits else training.catalog[:0])),
            provenance={"learners": ", ".join(names), **repeats, **provenance},
        )

    def __call__(self, catalog: Catalog) -> RedshiftPDFs:
        """The mean of the repeats' PDFs; `zmedian_spread` is the standard deviation of their medians."""
        total, medians = np.zeros((len(catalog), self.grid.n_bin), dtype=np.float32), []
        flags, in_training = np.zeros(len(catalog), dtype=np.int32), np.isin(fingerprints(catalog), self.seen)
        for repeat in range(len(self.stackers) or 1):
            if repeat < len(self.teams):
                pdfs = team_pdfs(self.teams[repeat], catalog, self.grid)
                in_training |= pdfs.in_training.any(axis=0)
            mass, raised = pdfs.stacked(self.stackers[repeat]) if self.stackers else (pdfs.mass[0], pdfs.combined_flags)
            flags |= raised
            total += mass
            medians.append(quantiles(mass, np.array([0.5]))[:, 0] * self.grid.width)
        columns = {"id": np.arange(len(catalog)) if catalog.id is None else catalog.id, "in_training": in_training}
        if len(medians) > 1:
            spread = np.where(flags & Flag.NO_ESTIMATE.value, np.nan, np.std(medians, axis=0, ddof=1))
            columns["zmedian_spread"] = spread.astype(np.float32)
        return to_pdfs(total, self.grid, flags=flags, **columns)

    def save(self, path: PathLike) -> None:
        save_archive(self, path, FORMAT, FORMAT_VERSION)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        records = [cls, TemplateFit, ColourForest, Donors, NetworkLearner, *STACKER_RECORDS, *MODEL_RECORDS]
        learners = read_archive(path, FORMAT, FORMAT_VERSION, records)
        cannot_borrow = any(isinstance(one, ColourForest) and not one.donors for one in learners.teams[0])
        if cannot_borrow and learners.provenance.get("synthz_version") == "0.1.0":
            log.warning(
                "The forest in %s fails on galaxies that lack a band which it always had. Train it again.", path
            )
        return learners
