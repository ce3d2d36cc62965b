"""What the backends have in common: checking the inputs and allocating the results."""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid
from ..core.network import Network
from .interface import SUMMARIES, Binned, Inputs, Mixtures


def to_host_float32(array: np.ndarray, order: Literal["C", "K"] = "C") -> np.ndarray:
    """A float32 NumPy array, copied only if need be. Values too large for it become infinite."""
    if hasattr(array, "__cuda_array_interface__"):
        array = array.get()  # type: ignore[attr-defined]
    with np.errstate(over="ignore"):
        converted = np.asarray(array, dtype=np.float32, order=order)
    return converted if converted.flags.aligned else converted.copy()


def _empty(*shape: int) -> np.ndarray:
    return np.empty(shape, dtype=np.float32)


class BaseKernel(ABC):
    """A `Kernel` whose subclass is handed checked inputs, and arrays to fill."""

    def __init__(self, network: Network, name: str) -> None:
        self.network = network
        self.name = name

    def mixtures(self, inputs: Inputs) -> Mixtures:
        inputs = inputs.checked(self.network.n_in, self._convert)
        weight, mean, sigma = (_empty(inputs.n_obj, inputs.n_draw, self.network.n_comp) for _ in range(3))
        extra = _empty(inputs.n_obj, inputs.n_draw, self.network.n_extra)
        self._fill_mixtures(inputs, (weight, mean, sigma, extra))
        return Mixtures(weight, mean, sigma, extra)

    def binned(self, inputs: Inputs, grid: RedshiftGrid, *, out: np.ndarray | None = None) -> Binned:
        inputs = inputs.checked(self.network.n_in, self._convert)
        shape = (inputs.n_obj, grid.n_bin)
        density = _empty(*shape) if out is None else out
        if not (density.shape == shape and density.dtype == np.float32 and density.flags.carray):
            raise SynthZError(f"`out` must be a writable, C-contiguous float32 array of shape {shape}.")
        summaries = _empty(len(SUMMARIES), inputs.n_obj).T  # each will be read by itself
        extra = _empty(inputs.n_obj, self.network.n_extra)
        self._fill_binned(inputs, grid, (density, summaries, extra))
        return Binned(density, dict(zip(SUMMARIES, summaries.T, strict=True)), extra)

    def log_density(self, inputs: Inputs, redshift: np.ndarray) -> np.ndarray:
        inputs, redshift = inputs.checked(self.network.n_in, self._convert), self._convert(redshift)
        if redshift.shape != (inputs.n_obj,):
            raise SynthZError(f"The redshifts have shape {redshift.shape}; give one a row, ({inputs.n_obj},).")
        out = _empty(inputs.n_obj)
        self._fill_log_density(inputs, redshift, out)
        return out

    def _convert(self, array: np.ndarray) -> np.ndarray:
        return to_host_float32(array, "K" if np.ndim(array) == 2 else "C")

    @abstractmethod
    def _fill_mixtures(self, inputs: Inputs, out: tuple[np.ndarray, ...]) -> None:
        """`out` is weight, mean, sigma and extra."""

    @abstractmethod
    def _fill_binned(self, inputs: Inputs, grid: RedshiftGrid, out: tuple[np.ndarray, ...]) -> None:
        """`out` is density, summaries (n_obj, len(SUMMARIES)) and extra."""

    @abstractmethod
    def _fill_log_density(self, inputs: Inputs, redshift: np.ndarray, out: np.ndarray) -> None: ...
