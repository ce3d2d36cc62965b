"""Joining tables by id."""

import numpy as np

from .errors import SynthZError


def comparable(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ids of different kinds as text, since a common number type could round them."""
    return (one, other) if one.dtype.kind == other.dtype.kind else (one.astype(str), other.astype(str))


def match_ids(wanted: np.ndarray, offered: np.ndarray, labels: tuple[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `wanted` that `offered` has too, in order, and their rows in `offered`."""
    wanted, offered = comparable(wanted, offered)
    if wanted.size and np.array_equal(wanted, offered) and (wanted[1:] > wanted[:-1]).all():  # which spares four sorts
        return np.arange(wanted.size), np.arange(wanted.size)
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
