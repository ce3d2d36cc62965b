"""What goes into a stacker and what comes out of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.grid import RedshiftGrid
from ..core.pdfs import Flag, RedshiftPDFs
from ..estimation.estimator import SUMMARY_COLUMNS
from ..estimation.flags import pack_flags, shape_flags
from ..kernels import resampling
from .masses import normalise
from .stacker import Stacker

# These hold for any PDF that is made from a member's: they describe the photometry, or what the grid has cut off.
_INHERITED = Flag.BAD_PHOTOMETRY | Flag.MISSING_BANDS | Flag.LOW_SIGNAL | Flag.UNLIKE_TRAINING | Flag.GRID_EDGE


@dataclass(frozen=True, kw_only=True, eq=False)
class MemberPDFs:
    """Every member's PDFs for the same galaxies, on one grid."""

    mass: np.ndarray  # (n_member, n_obj, n_bin), summing to 1; flat where there is no PDF
    flags: np.ndarray  # (n_member, n_obj), with NO_ESTIMATE where there is no PDF
    in_training: np.ndarray  # (n_member, n_obj), True where the member has learned from the true redshift

    @classmethod
    def blank(cls, n_member: int, n_obj: int, n_bin: int) -> Self:
        """With no PDF yet for any galaxy."""
        return cls(
            mass=np.full((n_member, n_obj, n_bin), 1 / n_bin, dtype=np.float32),
            flags=np.full((n_member, n_obj), Flag.NO_ESTIMATE.value, dtype=np.int32),
            in_training=np.zeros((n_member, n_obj), dtype=bool),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts], axis=1) for name in vars(parts[0])})

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(mass=self.mass[:, rows], flags=self.flags[:, rows], in_training=self.in_training[:, rows])

    @property
    def usable(self) -> np.ndarray:
        return self.flags & Flag.NO_ESTIMATE.value == 0

    @property
    def combined_flags(self) -> np.ndarray:
        n_usable = self.usable.sum(axis=0)
        inherited = np.bitwise_or.reduce(self.flags) & _INHERITED.value
        return inherited | pack_flags(
            {Flag.NO_ESTIMATE: n_usable == 0, Flag.MEMBER_MISSING: (n_usable > 0) & (n_usable < len(self.mass))}
        )

    def stacked(self, stacker: Stacker) -> tuple[np.ndarray, np.ndarray]:
        """(n_obj, n_bin) probabilities, and flags."""
        mass, unfamiliar = stacker(self.mass, self.usable, self.flags & Flag.UNLIKE_TRAINING.value != 0)
        return mass, self.combined_flags | pack_flags({Flag.UNLIKE_TRAINING: unfamiliar})


def to_pdfs(mass: np.ndarray, grid: RedshiftGrid, *, flags: np.ndarray, **columns: np.ndarray) -> RedshiftPDFs:
    """With the network's own summaries and flags. `columns` include `id`."""
    failed = flags & Flag.NO_ESTIMATE.value != 0
    mass = normalise(np.where(failed[:, None], np.float32(1), mass))
    density, summaries = mass / np.float32(grid.width), resampling.summaries(mass, grid.width)
    flags = flags | pack_flags(shape_flags(density, summaries, grid)) * ~failed
    numbers = {name: np.where(failed, np.nan, summaries[name]) for name in SUMMARY_COLUMNS}
    return RedshiftPDFs(grid=grid, density=density, columns={"id": columns["id"], "flags": flags, **numbers, **columns})
