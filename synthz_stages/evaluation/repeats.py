"""Telling which rows list one object twice, so that neither is held out from a learner that has the other.

Each function gives every row the number of its object, counted in order of first appearance. No row is dropped, so
taking two objects for one costs little.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..core.catalog import Catalog

_MOST_LISTINGS = 8  # a value that more rows share is a coarse one
_SAME_REDSHIFT = 1e-3  # of 1 + z; two spectra of a galaxy agree better
_MOST_DIMENSIONS = 8  # in many more, a tree finds neighbours no faster than comparing every pair


def _numbered(labels: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]


def _first_of_few(values: np.ndarray) -> np.ndarray:
    """For each row, the first with its value; itself if many have it."""
    _, first, inverse, counts = np.unique(values, return_index=True, return_inverse=True, return_counts=True)
    return np.where(counts[inverse] <= _MOST_LISTINGS, first[inverse], np.arange(values.size))


def _ties_exceed_chance(redshift: np.ndarray) -> bool:
    """Rounding makes half as many pairs of equal redshifts as of redshifts that are one step apart."""
    values, counts = np.unique(redshift, return_counts=True)
    gaps = np.diff(values)
    one_step_apart = (counts[1:] * counts[:-1])[gaps < 1.5 * gaps.min(initial=np.inf)].sum()
    return bool((counts * (counts - 1) // 2).sum() > one_step_apart)


def number_galaxies(features: np.ndarray, redshift: np.ndarray) -> np.ndarray:
    """Rows are one galaxy if their redshifts agree, and their (n_obj, n_feature) features are twice as near as those
    of any row at another redshift. Where rounding cannot explain equal redshifts, those alone are enough.
    """
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    if (rows := np.arange(redshift.size)).size < 2:
        return rows
    if features.shape[1] > _MOST_DIMENSIONS:
        features = features @ np.linalg.eigh(np.cov(features.T)).eigenvectors[:, -_MOST_DIMENSIONS:]
    distance, neighbour = KDTree(features).query(features, 1 + np.arange(min(_MOST_LISTINGS + 1, rows.size)), eps=0.1)
    elsewhere = abs(redshift[neighbour] - redshift[:, None]) > _SAME_REDSHIFT * (1 + redshift[:, None])
    to_stranger = distance[rows, elsewhere.argmax(axis=1)] * elsewhere.any(axis=1)
    partners = np.where(distance < to_stranger[:, None] / 2, neighbour, rows[:, None])
    if _ties_exceed_chance(redshift):
        equal = redshift[neighbour] == redshift[:, None]  # which finds galaxies that have many listings too
        partners = np.column_stack([np.where(equal, neighbour, partners), _first_of_few(redshift)])
    links = (np.ones(partners.size), (rows.repeat(partners.shape[1]), partners.ravel()))
    return _numbered(connected_components(sparse.coo_array(links, (rows.size,) * 2), directed=False)[1])


def number_listed(catalog: Catalog, redshift: np.ndarray) -> np.ndarray:
    """`number_galaxies`, by photometry."""
    typical_njy = np.median(abs(catalog.flux_njy), axis=0).clip(1e-3) if len(catalog) else 1
    return number_galaxies(np.arcsinh(catalog.flux_njy / (0.1 * typical_njy)), redshift)


def first_listings(objects: np.ndarray) -> np.ndarray:
    """The first row of each object, in order."""
    return np.unique(objects, return_index=True)[1]


def number_objects(features: Any, labels: np.ndarray) -> np.ndarray:
    """A few rows are one object if their features, of any type, are equal and no row of another class has them too."""
    import pandas as pd

    if sparse.issparse(features):
        features = features @ np.random.default_rng(0).random(features.shape[1])
    table = pd.DataFrame(np.asarray(features, dtype=object).reshape(labels.size, -1)).infer_objects()
    first = _first_of_few(pd.util.hash_pandas_object(table, index=False, categorize=False).to_numpy())
    return _numbered(np.where(np.isin(first, first[labels != labels[first]]), np.arange(labels.size), first))
