"""Joining tables by id."""

import numpy as np

from .errors import SynthZError


def match_ids(wanted: np.ndarray, offered: np.ndarray, labels: tuple[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `wanted` that `offered` has too, in order, and their rows in `offered`."""
    if wanted.dtype.kind != offered.dtype.kind:  # as text, since a common number type could round them
        wanted, offered = wanted.astype(str), offered.astype(str)
    for ids, label in zip((wanted, offered), labels, strict=True):
        values, counts = np.unique(ids, return_counts=True)
        if values.size < ids.size:
            raise SynthZError(
                f"The id {values[counts.argmax()]} appears {counts.max()} times in {label}; ids must be unique. "
                "Keep one row for each, or give the repeats ids of their own."
            )
    _, rows, partners = np.intersect1d(wanted, offered, assume_unique=True, return_indices=True)
    if not rows.size:
        raise SynthZError(
            f"No id is in both {labels[0]} ({', '.join(map(str, wanted[:3]))}, ...) and {labels[1]} "
            f"({', '.join(map(str, offered[:3]))}, ...). Check that they are the same objects, and the id column."
        )
    order = np.argsort(rows)
    return rows[order], partners[order]
