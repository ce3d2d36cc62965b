"""What every backend takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid

OUTLIER_CUT = 0.15  # |dz| / (1 + z) beyond which a redshift counts as an outlier
MIN_GRID_PROBABILITY = 1e-4  # with less than this on the grid, a row counts as having none there
QUANTILES = {"z95_lo": 0.025, "z68_lo": 0.16, "zmedian": 0.5, "z68_hi": 0.84, "z95_hi": 0.975}

# All describe the stored PDF, which is constant within each bin, so they never disagree with it.
SUMMARIES = (
    "zmode",  # the vertex of the parabola through the highest bin and its neighbours; an end bin's centre
    "zmean",
    "zstd",
    *QUANTILES,
    "p_outlier",  # probability further than OUTLIER_CUT * (1 + zmode) from zmode
    "second_peak",  # the highest local maximum out there, over the highest bin; 0 if there is none
    "p_below",  # the mixture's probability below z = 0, before the PDF was normalised on the grid
    "p_above",  # likewise, above the grid
)

Converter = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Inputs:
    """Row i, draw j enters the network as `centre[i] + scale[i] * deviates[j]`; no deviates is one pass."""

    centre: np.ndarray  # (n_obj, n_in)
    scale: np.ndarray | None = None  # (n_obj, n_in)
    deviates: np.ndarray | None = None  # (n_draw, n_in)

    @property
    def n_obj(self) -> int:
        return len(self.centre)

    @property
    def n_draw(self) -> int:
        return 1 if self.deviates is None else len(self.deviates)

    def __getitem__(self, rows: slice | np.ndarray) -> "Inputs":
        return Inputs(self.centre[rows], None if self.scale is None else self.scale[rows], self.deviates)

    def checked(self, n_in: int, convert: Converter) -> "Inputs":
        """These inputs with every array converted, once their shapes are known to fit `n_in` inputs."""
        centre = convert(self.centre)
        if centre.ndim != 2 or centre.shape[1] != n_in:
            raise SynthZError(f"The inputs have shape {centre.shape}; this network needs (n_obj, {n_in}).")
        if self.deviates is None:
            return Inputs(centre)
        if self.scale is None:
            raise SynthZError("The inputs have deviates but no scale. Give both, or neither for one pass.")
        scale, deviates = convert(self.scale), convert(self.deviates)
        if scale.shape != centre.shape:
            raise SynthZError(f"The scale has shape {scale.shape}; it needs the centre's, {centre.shape}.")
        if deviates.ndim != 2 or deviates.shape[1] != n_in or len(deviates) == 0:
            raise SynthZError(f"The deviates have shape {deviates.shape}; this network needs (n_draw >= 1, {n_in}).")
        return Inputs(centre, scale, deviates)


@dataclass(frozen=True)
class Mixtures:
    weight: np.ndarray  # (n_obj, n_draw, n_comp)
    mean: np.ndarray
    sigma: np.ndarray
    extra: np.ndarray  # (n_obj, n_draw, n_extra)


@dataclass(frozen=True)
class Binned:
    """Mixtures averaged over draws. A row with no probability on the grid is flat, with NaN summaries."""

    density: np.ndarray  # (n_obj, n_bin), from CDF differences; integrates to 1 on the grid
    summaries: dict[str, np.ndarray]  # each of SUMMARIES, (n_obj,)
    extra: np.ndarray  # (n_obj, n_extra), averaged over draws


class Kernel(Protocol):
    """One network, ready to run. Results are float32, and a row's never depend on the other rows.

    A draw whose inputs or raw outputs are not all finite gives NaN, as does any average that includes it.
    """

    name: str

    def mixtures(self, inputs: Inputs) -> Mixtures: ...

    def binned(self, inputs: Inputs, grid: RedshiftGrid, *, out: np.ndarray | None = None) -> Binned:
        """`out` is where to put the density, if not in a new array."""
        ...

    def log_density(self, inputs: Inputs, redshift: np.ndarray) -> np.ndarray:
        """The log of the mixture's density at each row's redshift, averaged over draws, (n_obj,)."""
        ...
