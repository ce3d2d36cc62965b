"""A random forest whose leaves hold histograms, as plain arrays: only growing it needs scikit-learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.errors import SynthZError
from ..kernels.trees import find_leaves, tally_votes

_MAX_DEPTH = 64
_MOST_PER_TREE = 20_000  # rows; beyond this, more rows bring more varied trees and not deeper ones


@dataclass(frozen=True, kw_only=True, eq=False)
class Forest:
    """The nodes of all trees are numbered together. A leaf is its own child, and other children come later."""

    n_feature: int
    n_bin: int
    roots: np.ndarray  # (n_tree,)
    feature: np.ndarray  # (n_node,)
    threshold: np.ndarray  # (n_node,), above which a row goes to the second child
    children: np.ndarray  # (n_node, 2)
    vote_node: np.ndarray  # (n_vote,), the leaf that casts each vote
    vote_bin: np.ndarray  # (n_vote,)
    vote_share: np.ndarray  # (n_vote,)

    def __post_init__(self) -> None:
        n_node, n_vote = self.threshold.size, self.vote_share.size
        indices = (
            (self.roots, (self.roots.size,), n_node),
            (self.feature, (n_node,), self.n_feature),
            (self.children, (n_node, 2), n_node),
            (self.vote_node, (n_vote,), n_node),
            (self.vote_bin, (n_vote,), self.n_bin),
        )
        for index, shape, stop in indices:
            if (
                index.dtype.kind != "i"
                or index.shape != shape
                or not index.size
                or not 0 <= index.min() <= index.max() < stop
            ):
                raise SynthZError("A forest's nodes point outside it.")
        numbers = (self.threshold, self.vote_share)
        if not all(array.ndim == 1 and array.dtype.kind == "f" and np.isfinite(array).all() for array in numbers):
            raise SynthZError("A forest's thresholds and votes must be finite numbers.")
        node = np.arange(n_node)[:, None]
        is_leaf = (self.children == node).all(axis=1)
        has_votes = np.bincount(self.vote_node, minlength=n_node) > 0
        if (self.children <= node)[~is_leaf].any() or (is_leaf != has_votes).any() or self.vote_share.min() <= 0:
            raise SynthZError("A forest's nodes do not form trees with a vote in every leaf.")

    @cached_property
    def _votes(self) -> dict[str, np.ndarray]:
        order = np.argsort(self.vote_node, kind="stable")
        first = np.searchsorted(self.vote_node[order], np.arange(self.threshold.size + 1)).astype(np.int32)
        return {"first": first, "bins": self.vote_bin[order], "share": self.vote_share[order]}

    def leaves(self, features: np.ndarray) -> np.ndarray:
        """(n_obj, n_tree) leaves that finite (n_obj, n_feature) features reach."""
        return find_leaves(
            features, roots=self.roots, feature=self.feature, threshold=self.threshold, children=self.children
        )

    def tally(self, leaves: np.ndarray) -> np.ndarray:
        """(n_obj, n_bin) mean histogram of the leaves that are not -1."""
        return tally_votes(leaves, self.n_bin, **self._votes)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.tally(self.leaves(features))


def _float32_below(values: np.ndarray) -> np.ndarray:
    """Rounded down, so that float32 features compare with them as they do with scikit-learn's float64."""
    rounded = values.astype(np.float32)
    return np.where(rounded > values, np.nextafter(rounded, np.float32(-np.inf)), rounded)


def _nodes_of(tree: Any) -> dict[str, np.ndarray]:
    children = np.column_stack([tree.children_left, tree.children_right])
    return {
        "roots": np.zeros(1, dtype=np.int32),
        "feature": np.maximum(tree.feature, 0).astype(np.int32),
        "threshold": _float32_below(tree.threshold),
        "children": np.where(children < 0, np.arange(tree.node_count)[:, None], children).astype(np.int32),
    }


def _votes_of(leaf: np.ndarray, bins: np.ndarray, copies: np.ndarray, n_bin: int) -> dict[str, np.ndarray]:
    cells, cell = np.unique(leaf.astype(np.int64) * n_bin + bins, return_inverse=True)
    return {
        "vote_node": (cells // n_bin).astype(np.int32),
        "vote_bin": (cells % n_bin).astype(np.int32),
        "vote_share": np.bincount(cell, copies / np.bincount(leaf, copies)[leaf]).astype(np.float32),
    }


def grow_forest(
    features: np.ndarray,
    targets: np.ndarray,
    bins: np.ndarray,
    objects: np.ndarray,
    *,
    n_bin: int,
    n_tree: int,
    leaf_size: int,
    feature_share: float,
    seed: int,
) -> tuple[Forest, np.ndarray]:
    """Split on `targets` (n_obj, n_target), and let each row vote for its bin, of `bins` (n_obj,), in its leaves.

    Also returns each row's histogram from the trees that never saw it, which is a held-out prediction. Rows
    with the same number in `objects` (n_obj,), which counts from 0, are seen together or not at all.
    """
    from joblib import Parallel, delayed
    from sklearn.tree import DecisionTreeRegressor  # takes a second, which applying a forest need not pay

    rng, n_distinct = np.random.default_rng(seed), objects.max() + 1
    features = np.ascontiguousarray(features, dtype=np.float32)

    def draw_copies(index: int) -> np.ndarray:
        # Each row is kept out of at least one tree, however few there are.
        eligible = np.flatnonzero(np.arange(n_distinct) % n_tree != index)
        return np.bincount(rng.choice(eligible, min(n_distinct, _MOST_PER_TREE)), minlength=n_distinct)[objects]

    def grow_tree(copies: np.ndarray, tree_seed: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        grower = DecisionTreeRegressor(
            min_samples_leaf=leaf_size, max_features=feature_share, max_depth=_MAX_DEPTH, random_state=tree_seed
        )
        seen = copies > 0
        tree = grower.fit(features[seen], targets[seen], sample_weight=copies[seen]).tree_
        leaf = tree.apply(features).astype(np.int32)
        return _nodes_of(tree) | _votes_of(leaf[seen], bins[seen], copies[seen], n_bin), np.where(seen, -1, leaf)

    # Drawn in order, so that the forest is the same on however many threads joblib has been given.
    tasks = (delayed(grow_tree)(draw_copies(index), rng.integers(2**31)) for index in range(n_tree))
    parts, held_out = zip(*Parallel(require="sharedmem")(tasks), strict=True)
    n_node = 0
    for part, leaf in zip(parts, held_out, strict=True):
        for name in ("roots", "children", "vote_node"):
            part[name] += n_node
        leaf[leaf >= 0] += n_node
        n_node += part["threshold"].size
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    forest = Forest(n_feature=features.shape[1], n_bin=n_bin, **arrays)
    return forest, forest.tally(np.column_stack(held_out))
