"""Telling which rows list one object twice, so that neither is held out from a learner that has the other.

Each function gives every row the number of its object, counted in order of first appearance. Two objects may be
taken for one, so every row is still learned from.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ..core.catalog import Catalog

log = logging.getLogger(__name__)

_FEW = 8  # a value that more rows share is a coarse one
_NEIGHBOURS, _MOST_LISTINGS, _BATCH = 32, 128, 10_000
_SAME_REDSHIFT = 1e-3  # of 1 + z; two spectra of a galaxy agree better
_SHELLS = np.array([0, 1e-6, 1e-5, 3e-5, 1e-4, 2e-4, 4e-4])  # of how well they do, in a given catalogue
_MOST_DIMENSIONS = 8  # in many more, a tree finds neighbours no faster than comparing every pair


def _numbered(labels: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def _first_of_few(values: np.ndarray) -> np.ndarray:
    """For each row, the first with its value; itself if many have it."""
    _, first, inverse, counts = np.unique(values, return_index=True, return_inverse=True, return_counts=True)
    return np.where(counts[inverse] <= _FEW, first[inverse], np.arange(values.size))


def _rounding(redshift: np.ndarray) -> np.ndarray:
    """The step to which each was rounded, or 0. Float32's own rounding is no further digit."""
    stored = redshift.astype(np.float32)
    steps = [(redshift.round(places).astype(np.float32) == stored) * 10.0**-places for places in range(1, 7)]
    return np.max(steps, axis=0)


def _apart(redshift: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return abs(redshift[pairs[1]] - redshift[pairs[0]]) / (1 + redshift[pairs[0]])


def _links(features: np.ndarray, redshift: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(2, n_link) pairs of rows: those that are surely one galaxy, and neighbours at about the same redshift."""
    from scipy.spatial import KDTree

    tree = KDTree(features)
    for rows in np.array_split(np.arange(redshift.size), 1 + redshift.size // _BATCH):
        for n_near in (_NEIGHBOURS, _MOST_LISTINGS + 1):
            distance, neighbour = tree.query(features[rows], 1 + np.arange(min(n_near, redshift.size)), eps=0.5)
            pairs = np.stack(np.broadcast_arrays(rows[:, None], neighbour))
            apart = _apart(redshift, pairs)
            agreeing = np.logical_and.accumulate(apart <= _SAME_REDSHIFT, axis=1)
            # Listings stand apart together, as a cluster's galaxies do not: the next row is twice as far.
            before_gap = agreeing[:, :-1] & (distance[:, :-1] < distance[:, 1:] / 2)
            reach = np.where(before_gap, distance[:, :-1], 0).max(axis=1, keepdims=True)
            near = (apart < 3 * _SAME_REDSHIFT) & (pairs[0] != pairs[1]) & (n_near == _NEIGHBOURS)
            # Exact copies lie in no order, so one with a wrong redshift could come between the others. Most must agree.
            copies = (distance == 0) & (apart <= _SAME_REDSHIFT)
            copies &= (copies.sum(axis=1) > (distance == 0).sum(axis=1) / 2)[:, None] & (distance[:, -1:] > 0)
            yield pairs[:, copies | (distance <= reach) & before_gap.any(axis=1, keepdims=True)], pairs[:, near]
            rows = rows[agreeing[:, -1]]


def _beyond_chance(neighbours: np.ndarray, redshift: np.ndarray) -> np.ndarray:
    """The pairs whose redshifts agree so well that most such pairs must be two spectra of one galaxy."""
    unrounded = redshift + _rounding(redshift) * np.random.default_rng(0).uniform(-0.5, 0.5, redshift.size)
    apart = _apart(unrounded, neighbours)
    per_unit = (1 + np.count_nonzero((apart > _SAME_REDSHIFT) & (apart < 2 * _SAME_REDSHIFT))) / _SAME_REDSHIFT
    found, chance = np.histogram(apart, _SHELLS)[0], per_unit * np.diff(_SHELLS)
    return neighbours[:, apart < _SHELLS[1:][found > 2 * chance + 6 * np.sqrt(chance + 1)].max(initial=0)]


def _joined(links: Sequence[np.ndarray], n_obj: int) -> np.ndarray:
    from scipy.sparse.csgraph import connected_components

    first, second = np.hstack(links)
    return connected_components(sparse.coo_array((np.ones(first.size), (first, second)), (n_obj, n_obj)), False)[1]


def number_galaxies(features: np.ndarray, redshift: np.ndarray) -> np.ndarray:
    """Rows are one galaxy if their redshifts agree, and their (n_obj, n_feature) features are twice as near as any
    other row's; or if they are neighbours whose redshifts agree better than chance explains.
    """
    if (rows := np.arange(redshift.size)).size < 2:
        return rows
    if features.shape[1] > _MOST_DIMENSIONS:
        features = features @ np.linalg.eigh(np.cov(features.T)).eigenvectors[:, -_MOST_DIMENSIONS:]
    sure, neighbours = zip(*_links(features, redshift), strict=True)
    same_spectrum = np.stack([rows, _first_of_few(redshift)])[:, _rounding(redshift) == 0]
    loose = _joined([*sure, _beyond_chance(np.hstack(neighbours), redshift), same_spectrum], rows.size)
    is_cluster = np.bincount(loose)[loose] > min(_NEIGHBOURS, rows.size // 10)  # whose members were given its redshift
    return _numbered(np.where(is_cluster, rows.size + _joined(sure, rows.size), loose))


def number_listed(catalog: Catalog, redshift: np.ndarray) -> np.ndarray:
    """`number_galaxies`, by photometry."""
    typical_njy = np.median(abs(catalog.flux_njy), axis=0).clip(1e-3) if len(catalog) else 1
    return number_galaxies(np.arcsinh(catalog.flux_njy / (0.1 * typical_njy)), redshift)


def report_repeats(galaxies: np.ndarray) -> None:
    if n_repeat := galaxies.size - galaxies.max(initial=-1) - 1:
        log.info("Rows that seem to repeat another's galaxy, and are held out with it: %s", f"{n_repeat:,}")


def first_listings(objects: np.ndarray) -> np.ndarray:
    """The first row of each object, in order."""
    return np.unique(objects, return_index=True)[1]


def number_objects(features: Any, labels: np.ndarray) -> np.ndarray:
    """A few rows are one object if their features, of any type, are equal and no row of another class has them too."""
    import joblib
    import pandas as pd

    if sparse.issparse(features):
        features = features @ np.random.default_rng(0).random(features.shape[1])
    values = np.asarray(features, dtype=None if hasattr(features, "shape") else object).reshape(labels.size, -1)
    if values.dtype == object:  # of any kind, such as a light curve in each cell
        hashes = np.array([joblib.hash(row.tolist()) for row in values])
    else:
        hashes = pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()
    first = _first_of_few(hashes)
    return _numbered(np.where(np.isin(first, first[labels != labels[first]]), np.arange(labels.size), first))
