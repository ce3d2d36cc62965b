"""Base learners that were trained on the same galaxies, and the network as one of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..core.catalog import Catalog
from ..core.grid import RedshiftGrid
from ..core.options.estimate import EstimateOptions
from ..core.pdfs import Flag
from ..core.survey import Survey
from ..estimation.estimator import Estimator
from ..estimation.flags import pack_flags, photometry_flags
from ..evaluation.repeats import number_listed
from ..model.model import Model
from .colour_forest import ColourForest
from .masses import normalise
from .partitions import held_out_sets
from .results import MemberPDFs
from .template_fit import TemplateFit


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkLearner:
    model: Model
    grid: RedshiftGrid

    @cached_property
    def _estimator(self) -> Estimator:
        return Estimator(self.model, EstimateOptions(backend="cpu", threads=1, n_bins=self.grid.n_bin))

    def __call__(self, catalog: Catalog) -> tuple[np.ndarray, np.ndarray]:
        pdfs = self._estimator(catalog)
        return normalise(pdfs.density), pdfs.columns["flags"]

    def has_seen(self, catalog: Catalog) -> np.ndarray:
        return self.model.calibration.has_seen(catalog)


Learner = TemplateFit | ColourForest | NetworkLearner  # called, each gives probabilities and flags of its own
Team = tuple[Learner, ...]
Trainer = Callable[[Catalog, np.ndarray], Learner]  # from photometry and true redshifts


@dataclass(frozen=True, kw_only=True, eq=False)
class Training:
    """Galaxies with true redshifts, and the learners that are to be trained on them."""

    trainers: Mapping[str, Trainer]
    catalog: Catalog
    redshift: np.ndarray
    grid: RedshiftGrid
    survey: Survey  # whose bands `catalog` has
    columns: Survey  # whose columns it was read from

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, catalog=self.catalog[rows], redshift=self.redshift[rows])

    @cached_property
    def galaxies(self) -> np.ndarray:
        return number_listed(self.catalog, self.redshift)

    def team(self) -> Team:
        return tuple(train(self.catalog, self.redshift) for train in self.trainers.values())

    def held_out(self, scheme: str, n_fold: int, rng: np.random.Generator) -> tuple[Team, np.ndarray, np.ndarray]:
        """The paper's step 1: the last team trained, and (n_member, n_obj, n_bin) PDFs and redshifts to stack on."""
        masses, redshifts = [], []
        for held in held_out_sets(self.redshift, self.galaxies, scheme, n_fold, rng):
            team = self[~held].team()
            pdfs = team_pdfs(team, self.catalog[held], self.grid)
            keep = (pdfs.usable & ~pdfs.in_training).all(axis=0)  # one listed with two redshifts can be on both sides
            masses.append(pdfs.mass[:, keep])
            redshifts.append(self.redshift[held][keep])
        return team, np.concatenate(masses, axis=1), np.concatenate(redshifts)


def team_pdfs(team: Team, catalog: Catalog, grid: RedshiftGrid) -> MemberPDFs:
    pdfs, flags = MemberPDFs.blank(len(team), len(catalog), grid.n_bin), pack_flags(photometry_flags(catalog))
    pdfs.flags[:], rows = flags, np.flatnonzero(flags & Flag.NO_ESTIMATE.value == 0)
    for index, learner in enumerate(team if rows.size else ()):
        pdfs.mass[index, rows], own_flags = learner(catalog[rows])
        pdfs.flags[index, rows] |= own_flags
        pdfs.in_training[index] = learner.has_seen(catalog)
    return pdfs
