"""Sharing labelled objects between the two levels."""

import numpy as np


def deal(order_by: np.ndarray, objects: np.ndarray, n_part: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's part, at random but with every class, or range of redshift, spread evenly over the parts.

    Rows with the same number in `objects` stay together.
    """
    _, first, objects = np.unique(objects, return_index=True, return_inverse=True)
    order_by = order_by[first]
    shuffled = rng.permutation(order_by.size)
    order = shuffled[np.argsort(order_by[shuffled], kind="stable")]
    hands = rng.permuted(np.tile(np.arange(n_part), (-(-order.size // n_part), 1)), axis=1)
    part = np.empty(order.size, dtype=int)
    part[order] = hands.ravel()[: order.size]
    return part[objects]


def held_out_sets(
    order_by: np.ndarray, objects: np.ndarray, scheme: str, n_fold: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Masks of the objects that the stacker learns from. For each, the members are trained on all the others.

    `split` has one, the paper's set C, whose complement is T. `crossfit` has `n_fold`, which cover every object.
    """
    if scheme == "split":
        return [deal(order_by, objects, 2, rng) == 1]
    part = deal(order_by, objects, n_fold, rng)
    return [part == fold for fold in range(n_fold)]
