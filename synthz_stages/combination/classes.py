"""The stacker for class probabilities, which needs no scikit-learn once it is fitted."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..core.archive import read_archive, save_archive
from ..core.errors import SynthZError
from ..core.files import PathLike
from ..core.options.combine import StackerOptions
from ..evaluation.repeats import number_objects
from .forest import Forest, grow_forest
from .masses import normalise
from .pools import LEARNED, Losses, choose
from .stacker import FEWEST_GALAXIES as FEWEST_OBJECTS

FORMAT, FORMAT_VERSION = "synthz-class-stacker", 1


def _checked(probabilities: Any, n_class: int) -> np.ndarray:
    expected = f"Expected each member's probabilities as an (n_obj, {n_class}) array, finite and not negative"
    try:
        array = np.asarray(probabilities, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise SynthZError(f"{expected}: {error}") from error
    if array.ndim != 3 or array.shape[2] != n_class:
        raise SynthZError(f"{expected}; together they have the shape {array.shape}.")
    if not (np.isfinite(array).all() and (array >= 0).all() and array.any(axis=2).all()):
        raise SynthZError(f"{expected}; some are NaN, negative, or zero for every class.")
    return normalise(array)


def _features(probabilities: np.ndarray) -> np.ndarray:
    """The members' probabilities side by side, and their mean, which a tree could not form by itself."""
    return np.hstack([*probabilities, probabilities.mean(axis=0)])


@dataclass(frozen=True, kw_only=True, eq=False)
class ClassStacker:
    """Probabilities are (n_member, n_obj, n_class), with the members always in one order."""

    classes: np.ndarray  # (n_class,), sorted
    method: str
    weights: dict[str, list[float]]  # for every method: each member's, then the forest's if there is one
    held_out: dict[str, dict[str, float]]  # for every method: the Brier score less 1, and the gain on the best member
    forest: Forest | None

    def __post_init__(self) -> None:
        n_class, weights = self.classes.size, np.array(self.weights[self.method])
        fits = not self.forest or (self.forest.n_bin, self.forest.n_feature) == (n_class, weights.size * n_class)
        if not (fits and weights.min() >= 0 and np.isclose(weights.sum(), 1)):
            raise SynthZError("The stacker's weights, forest and classes do not fit each other.")

    @property
    def provenance(self) -> dict[str, Any]:
        classes, weights = ", ".join(map(str, self.classes)), self.weights[self.method]
        return {"classes": classes, "method": self.method, "weights": weights, "held_out": self.held_out}

    @classmethod
    def fit(cls, probabilities: Any, labels: Any, *, classes: Any = None, **options: Any) -> Self:
        """The members must not have been trained on these objects. `options` are those of `StackerOptions`."""
        settings, labels = StackerOptions.from_keywords(options), np.array(list(labels))
        classes = np.unique(labels) if classes is None else np.array(list(classes))
        if not np.array_equal(classes, np.union1d(classes, labels)):
            raise SynthZError("`classes` must be sorted, without repeats, and include every label.")
        probabilities, truth = _checked(probabilities, classes.size), np.searchsorted(classes, labels)
        if not FEWEST_OBJECTS <= labels.size == probabilities.shape[1]:
            raise SynthZError(
                f"There are {labels.size} labels and {probabilities.shape[1]} rows of probabilities; "
                f"expected the same number, and at least {FEWEST_OBJECTS}."
            )
        parts, features, forest = list(probabilities), _features(probabilities), None
        objects = number_objects(features, truth)
        if settings.method in ("auto", *LEARNED):
            forest, votes = grow_forest(
                features,
                np.eye(classes.size)[truth],  # least squares on these is the Gini criterion
                truth,
                objects,
                n_bin=classes.size,
                n_tree=settings.trees,
                leaf_size=3,
                feature_share=features.shape[1] ** -0.5,
                seed=settings.seed,
            )
            parts.append(votes)
        correct = (probabilities.argmax(axis=2) == truth).T
        choice = choose(Losses.measure(np.stack(parts, axis=1), truth), correct, objects, settings.method)
        weights = {name: found.tolist() for name, found in choice.weights.items()}
        return cls(classes=classes, method=choice.method, weights=weights, held_out=choice.held_out, forest=forest)

    def __call__(self, probabilities: Any) -> np.ndarray:
        """(n_obj, n_class) stacked probabilities."""
        parts, weights = _checked(probabilities, self.classes.size), np.array(self.weights[self.method])
        if len(parts) != (n_member := weights.size - bool(self.forest)):
            raise SynthZError(f"The stacker was fitted on {n_member} members, but {len(parts)} were given.")
        stacked = np.tensordot(weights[:n_member], parts, 1)
        if self.forest and weights[-1]:
            stacked += weights[-1] * self.forest(_features(parts))
        return normalise(stacked)

    def save(self, path: PathLike) -> None:
        save_archive(self, path, FORMAT, FORMAT_VERSION)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return read_archive(path, FORMAT, FORMAT_VERSION, [cls, Forest])
