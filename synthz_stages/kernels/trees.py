"""Walking decision trees, whose nodes are numbered together. A leaf is its own child, and others come later."""

import numpy as np

from .base import to_host_float32
from .cpu import native_module


def _indices(*arrays: np.ndarray) -> list[np.ndarray]:
    return [np.ascontiguousarray(array, dtype=np.int32) for array in arrays]


def find_leaves(
    features: np.ndarray, *, roots: np.ndarray, feature: np.ndarray, threshold: np.ndarray, children: np.ndarray
) -> np.ndarray:
    """(n_obj, n_tree) nodes. Above a node's `threshold` in its `feature`, a row goes to the second child."""
    leaves = np.empty((len(features), roots.size), dtype=np.int32)
    indices = _indices(roots, feature, children)
    native_module().leaves(to_host_float32(features), to_host_float32(threshold), *indices, leaves)
    return leaves


def tally_votes(
    leaves: np.ndarray, n_bin: int, *, first: np.ndarray, bins: np.ndarray, share: np.ndarray
) -> np.ndarray:
    """(n_obj, n_bin) mean histograms of the leaves that are not -1. Node i casts votes first[i] up to first[i + 1]."""
    histograms = np.empty((len(leaves), n_bin), dtype=np.float32)
    native_module().tally(*_indices(leaves, first, bins), to_host_float32(share), histograms)
    return histograms
