"""Weighted means of distributions, and the choice among them on held-out objects.

Every method of combination is a set of weights over the same parts: the members, then the forests' outputs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize

from ..core.grid import RedshiftGrid
from ..evaluation.histograms import batches
from .masses import bin_of

TITLES = {
    "best": "best member on C",
    "mean": "plain mean",
    "weighted": "weighted mean",
    "pool": "linear pool",
    "forest": "forest stack",
    "blend": "blended stack",
}
LEARNED = ("forest", "blend")  # the methods that need a forest
_CANDIDATES = ("pool", *LEARNED)  # what `auto` may prefer to the best member
_N_FOLD = 5
_NEGLIGIBLE_WEIGHT = 1e-3


@dataclass(frozen=True, eq=False)
class Losses:
    """All that the quadratic loss of any weighted mean needs: the CDE loss, or for classes the Brier score less 1."""

    overlap: np.ndarray  # (n_obj, n_part, n_part), the integral of the product of two parts
    at_truth: np.ndarray  # (n_obj, n_part)

    @classmethod
    def measure(cls, parts: np.ndarray, true_bin: np.ndarray, bin_width: float = 1.0) -> Self:
        """`parts` are (n_obj, n_part, n_bin) probabilities."""
        overlap = parts @ parts.transpose(0, 2, 1)
        return cls(overlap / bin_width, parts[np.arange(len(parts)), :, true_bin] / bin_width)

    @classmethod
    def on_grid(cls, parts_of: Callable[[slice], list[np.ndarray]], redshift: np.ndarray, grid: RedshiftGrid) -> Self:
        """`parts_of` gives each part's probabilities for a batch of rows, so that they are never all in memory."""
        found = [
            cls.measure(np.stack(parts_of(rows), axis=1), bin_of(redshift[rows], grid), grid.width)
            for rows in batches(redshift.size, grid.n_bin)
        ]
        return cls(np.concatenate([one.overlap for one in found]), np.concatenate([one.at_truth for one in found]))

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.overlap[rows], self.at_truth[rows])

    def of(self, weights: np.ndarray) -> np.ndarray:
        """(n_obj,) losses."""
        return (self.overlap @ weights - 2 * self.at_truth) @ weights

    def best_weights(self, among: slice = slice(None)) -> np.ndarray:
        """The weights of least mean loss that sum to 1, with none outside `among`."""
        overlap, at_truth = (
            self.overlap[:, among, among].mean(axis=0, dtype=float),
            self.at_truth[:, among].mean(axis=0),
        )
        overlap, at_truth, n_part = overlap / overlap.max(), at_truth / overlap.max(), at_truth.size
        found = minimize(
            lambda w: (w @ overlap @ w - 2 * at_truth @ w, 2 * (overlap @ w - at_truth)),
            np.full(n_part, 1 / n_part),
            jac=True,
            bounds=[(0, 1)] * n_part,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
            options={"ftol": 1e-9},
        ).x
        weights = np.zeros(self.at_truth.shape[1])
        weights[among] = np.where(found > _NEGLIGIBLE_WEIGHT, found, 0)
        return weights / weights.sum()


@dataclass(frozen=True, kw_only=True, eq=False)
class Choice:
    method: str
    weights: dict[str, np.ndarray]  # (n_part,) for every method
    member_losses: list[float]
    held_out: dict[str, dict[str, float]]  # for every method: its loss, and its gain on the best member with an error

    def describe(self, names: Sequence[str]) -> dict[str, Any]:
        """As plain JSON. The forests' weight is what the members' leave of 1."""
        weights = self.weights[self.method]
        members = {
            name: {"weight": round(float(weight), 4), "held_out_loss": round(loss, 4)}
            for name, weight, loss in zip(names, weights, self.member_losses, strict=False)
        }
        held_out = {name: {key: round(value, 4) for key, value in row.items()} for name, row in self.held_out.items()}
        forests = round(float(weights[len(names) :].sum()), 4)
        return {"method": self.method, "members": members, "forest_weight": forests, "held_out": held_out}


def _weights_by_method(losses: Losses, correct: np.ndarray) -> dict[str, np.ndarray]:
    n_member, n_part = correct.shape[1], losses.at_truth.shape[1]
    alone = np.eye(n_part)[:n_member]
    hits = correct.sum(axis=0) + 1e-9
    weights = {
        "best": min(alone, key=lambda one: losses.of(one).mean()),
        "mean": alone.mean(axis=0),
        "weighted": hits / hits.sum() @ alone,
        "pool": losses.best_weights(slice(n_member)),
    }
    if n_part > n_member:
        weights |= {"forest": losses.best_weights(slice(n_member, None)), "blend": losses.best_weights()}
    return weights


def _error_of_mean(values: np.ndarray, objects: np.ndarray) -> float:
    """The rows of one object err together."""
    sums = np.bincount(np.unique(objects, return_inverse=True)[1], values - values.mean())
    return float(sums.std(ddof=1) * np.sqrt(sums.size) / values.size)


def choose(losses: Losses, correct: np.ndarray, objects: np.ndarray, method: str) -> Choice:
    """Score every method on objects that set none of its weights. `correct` (n_obj, n_member) marks the hits.

    Rows with the same number in `objects` share a fold. `auto` takes the lowest loss, but keeps the best member
    unless the gain on it exceeds its standard error.
    """
    weights, fold = _weights_by_method(losses, correct), objects % _N_FOLD
    by_object = {name: np.empty(len(fold)) for name in weights}
    for held in (fold == index for index in range(_N_FOLD)):
        for name, found in _weights_by_method(losses[~held], correct[~held]).items():
            by_object[name][held] = losses[held].of(found)
    gains = {name: by_object["best"] - loss for name, loss in by_object.items()}
    held_out = {
        name: {
            "loss": float(by_object[name].mean()),
            "gain": float(gain.mean()),
            "gain_error": _error_of_mean(gain, objects),
        }
        for name, gain in gains.items()
    }
    if method == "auto":
        gaining = [name for name in _CANDIDATES if held_out[name]["gain"] > held_out[name]["gain_error"]]
        method = min(gaining, key=lambda name: held_out[name]["loss"], default="best")
    alone = np.eye(losses.at_truth.shape[1])[: correct.shape[1]]
    member_losses = [float(losses.of(one).mean()) for one in alone]
    return Choice(method=method, weights=weights, member_losses=member_losses, held_out=held_out)
