"""Walking decision trees, whose nodes are numbered together. A leaf is its own child, and others come later."""

import numpy as np

from .base import to_host_float32
from .cpu import native_module


def find_leaves(
    features: np.ndarray, *, roots: np.ndarray, feature: np.ndarray, threshold: np.ndarray, children: np.ndarray
) -> np.ndarray:
    """(n_obj, n_tree) nodes. Above a node's `threshold` in its `feature`, a row goes to the second child."""
    leaves = np.empty((len(features), roots.size), dtype=np.int32)
    indices = (np.ascontiguousarray(array, dtype=np.int32) for array in (roots, feature, children))
    native_module().leaves(to_host_float32(features), to_host_float32(threshold), *indices, leaves)
    return leaves
