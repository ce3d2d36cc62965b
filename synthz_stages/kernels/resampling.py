"""Histograms in other forms: summaries, quantiles, other bins, or averages around even points from end to end."""

import numpy as np

from .base import to_host_float32
from .cpu import instruction_sets, native_module
from .interface import SUMMARIES


def at_points(density: np.ndarray, n_point: int, instruction_set: str | None = None) -> np.ndarray:
    values = np.empty((len(density), n_point), dtype=np.float32)
    native_module().at_points(to_host_float32(density), instruction_set or instruction_sets()[0], values)
    return values


def summaries(density: np.ndarray, bin_width: float, instruction_set: str | None = None) -> dict[str, np.ndarray]:
    """SUMMARIES of rows that integrate or sum to 1."""
    out = np.empty((len(density), len(SUMMARIES)), dtype=np.float32)
    native_module().summaries(to_host_float32(density), instruction_set or instruction_sets()[0], bin_width, out)
    return dict(zip(SUMMARIES, out.T, strict=True))


def quantiles(density: np.ndarray, levels: np.ndarray, bin_width: float = 1.0) -> np.ndarray:
    """(n_obj, n_level) from the first edge, strictly increasing, for increasing `levels` between 0 and 1."""
    places = np.empty((len(density), len(levels)), dtype=np.float32)
    native_module().quantiles(to_host_float32(density), bin_width, levels.tolist(), places)
    return places


def between(mass: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The probability between consecutive `positions`, which count bins: (n_edge,) for all rows, or (n_obj, n_edge)."""
    integrals = np.empty((len(mass), positions.shape[-1] - 1), dtype=np.float32)
    native_module().between(to_host_float32(mass), to_host_float32(positions), integrals)
    return integrals


def as_log_levels(
    density: np.ndarray, n_point: int, floor: float, instruction_set: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A byte for each point, from 0 at `floor` times the row's peak to 255 at the peak; and the (n_obj, 1) peaks."""
    levels, peak = np.empty((len(density), n_point), dtype=np.uint8), np.empty((len(density), 1), dtype=np.float32)
    native_module().as_log_levels(
        to_host_float32(density), instruction_set or instruction_sets()[0], floor, levels, peak
    )
    return levels, peak
