"""The members' PDFs, concatenated in a form that trees can split on.

A PDF enters as its probabilities in a few wide bins, and as its quantiles: one split then asks "is this member's
median above that one's?", which would take many splits on the narrow bins of the grid.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize

from ..kernels.resampling import between, quantiles
from .masses import normalise
from .redshift_forests import Anchor

LEVELS = np.array([0.025, 0.16, 0.5, 0.84, 0.975], dtype=np.float32)
LOW, MEDIAN, HIGH = 1, 2, 3
_WIDE_EDGES = (4 ** np.linspace(0, 1, 11) - 1) / 3  # as shares of the grid; narrower at low redshift
_MOST_FOR_POWERS = 2000  # galaxies; there is one number to fit for each member


def n_features(n_member: int) -> int:
    return LEVELS.size + 1 + n_member * (LEVELS.size + 3 + _WIDE_EDGES.size)


def _ln_with_wings(mass: np.ndarray) -> np.ndarray:
    """So that no member can veto a redshift by giving it exactly nothing."""
    n_bin = mass.shape[-1]
    wings = uniform_filter1d(mass, 2 * (n_bin // 24) + 1).clip(0, np.inf)
    return np.log(0.97 * mass + 0.029 * wings + 0.001 / n_bin)


def _product(ln_mass: np.ndarray, powers: np.ndarray) -> np.ndarray:
    total = sum(np.float32(power) * one for power, one in zip(powers, ln_mass, strict=True))
    return normalise(np.exp(np.clip(total - np.max(total, axis=1, keepdims=True), -40, 0)))


def fit_powers(mass: np.ndarray, true_bin: np.ndarray) -> np.ndarray:
    """The (n_member,) powers with which the product of (n_member, n_obj, n_bin) PDFs makes the truth likeliest."""
    rows = slice(None, None, 1 + true_bin.size // _MOST_FOR_POWERS)
    ln_mass, true_bin = _ln_with_wings(mass[:, rows]), true_bin[rows]
    objects = np.arange(true_bin.size)

    def loss_and_gradient(powers: np.ndarray) -> tuple[float, np.ndarray]:
        product = _product(ln_mass, powers)
        gradient = np.einsum("mnb,nb->mn", ln_mass, product) - ln_mass[:, objects, true_bin]
        return -np.log(product[objects, true_bin]).mean(dtype=float), gradient.mean(axis=1, dtype=float)

    start = np.full(len(mass), 1 / len(mass))
    bounds = [(0.05 / len(mass), 4)] * len(mass)
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"maxiter": 15, "ftol": 1e-4}).x


def outline(mass: np.ndarray) -> np.ndarray:
    """(n_obj, 3 * n_member) quantiles, by which to tell whether two rows have nearly the same PDFs."""
    return np.hstack([quantiles(one, LEVELS[LOW : HIGH + 1]) for one in mass])


def describe(mass: np.ndarray, powers: np.ndarray) -> tuple[np.ndarray, Anchor]:
    """(n_obj, n_feature) features of (n_member, n_obj, n_bin) PDFs, and their product as the first guess."""
    joint = quantiles(_product(_ln_with_wings(mass), powers), LEVELS)
    anchor = Anchor(
        joint[:, [MEDIAN]].astype(np.float32), ((joint[:, [HIGH]] - joint[:, [LOW]]) / 2 + 0.3).astype(np.float32)
    )
    columns = [joint, anchor.width]
    for one in mass:
        mode = one.argmax(axis=1)[:, None]
        marks = np.hstack([quantiles(one, LEVELS), mode + 0.5])
        columns += [
            marks[:, [MEDIAN, -1]],
            (marks - anchor.centre) / anchor.width,
            np.take_along_axis(one, mode, axis=1),
            between(one, _WIDE_EDGES * one.shape[1]),
        ]
    return np.hstack(columns, dtype=np.float32), anchor
