"""Arithmetic on probabilities in bins, (n_obj, n_bin) in float32. A position counts bins from the first edge."""

import numpy as np
from scipy.special import ndtr

from ..core.grid import RedshiftGrid


def normalise(mass: np.ndarray) -> np.ndarray:
    return mass / mass.sum(axis=-1, keepdims=True)


def bin_of(redshift: np.ndarray, grid: RedshiftGrid) -> np.ndarray:
    return np.clip(redshift / grid.width, 0, grid.n_bin - 1).astype(np.int64)


def between(mass: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The probability between consecutive `positions`, which are (n_edge,) for all rows or (n_obj, n_edge)."""
    n_obj, n_bin = mass.shape
    positions = positions.clip(0, n_bin)
    index = np.minimum(positions.astype(np.intp), n_bin - 1)
    # In float64, or the far tail of a PDF would be the rounding error of its peak.
    short_of_edge, flat = index + 1 - positions, index + n_bin * np.arange(n_obj)[:, None]
    below = mass.cumsum(axis=1, dtype=float).take(flat) - mass.take(flat) * short_of_edge
    return np.maximum(np.diff(below), 0).astype(np.float32)


def blur_matrix(edges: np.ndarray, widths: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n_bin, n_bin): each row spreads one bin over its neighbours, as a weighted sum of Gaussians."""
    offset = edges - (edges[1:] + edges[:-1])[:, None] / 2
    matrix = np.zeros((edges.size - 1,) * 2)
    for width, weight in zip(widths, weights, strict=True):
        if weight:
            matrix += weight * normalise(np.diff(ndtr(offset / width)))
    return np.where(matrix > 1e-12, matrix, 0).astype(np.float32)  # subnormal numbers are slow
