"""Arithmetic on probabilities in bins, (n_obj, n_bin) in float32."""

import numpy as np
from scipy.special import ndtr

from ..core.grid import RedshiftGrid

_BLOCK_BINS = 64


def normalise(mass: np.ndarray) -> np.ndarray:
    return mass / mass.sum(axis=-1, keepdims=True)


def bin_of(redshift: np.ndarray, grid: RedshiftGrid) -> np.ndarray:
    return np.clip(redshift / grid.width, 0, grid.n_bin - 1).astype(np.int64)


class Blur:
    """Spreads each bin over its neighbours, as a weighted sum of Gaussians."""

    def __init__(self, edges: np.ndarray, widths: np.ndarray, weights: np.ndarray) -> None:
        offset = edges - (edges[1:] + edges[:-1])[:, None] / 2
        matrix = np.zeros((edges.size - 1,) * 2)
        for width, weight in zip(widths, weights, strict=True):
            if weight:
                matrix += weight * normalise(np.diff(ndtr(offset / width)))
        matrix = np.where(matrix > 1e-12, matrix, 0).astype(np.float32)  # subnormal numbers are slow
        # Most of it is zero, so it is kept as blocks along the diagonal.
        self._blocks = []
        for start in range(0, len(matrix), _BLOCK_BINS):
            targets = slice(start, start + _BLOCK_BINS)
            reaching = matrix[:, targets].max(axis=1) > 0
            sources = slice(reaching.argmax(), reaching.size - reaching[::-1].argmax())
            self._blocks.append((sources, targets, matrix[sources, targets].copy()))

    def __call__(self, mass: np.ndarray) -> np.ndarray:
        blurred = np.empty_like(mass)
        for sources, targets, block in self._blocks:
            np.matmul(mass[:, sources], block, out=blurred[:, targets])
        return blurred
