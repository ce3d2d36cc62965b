"""Hierarchical combination as a scikit-learn classifier, and the paper's five members."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer
from sklearn.svm import SVC
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ..core.errors import SynthZError, refuse_unknown
from ..core.options.combine import SchemeOptions, StackerOptions
from ..evaluation.repeats import number_objects
from .classes import ClassStacker
from .partitions import held_out_sets

_OBJECTS_PER_COMPONENT = 40


class GaussianMixtureClassifier(ClassifierMixin, BaseEstimator):
    """A Gaussian mixture for each class, sized by its BIC, for standardised features."""

    def __init__(self, max_components: int = 3, ridge: float = 0.05, random_state: int = 0) -> None:
        self.max_components, self.ridge, self.random_state = max_components, ridge, random_state

    def _mixture(self, members: np.ndarray) -> GaussianMixture:
        members = np.repeat(members, 2, axis=0) if len(members) == 1 else members  # scikit-learn wants two
        sizes = range(1, 1 + int(np.clip(len(members) // _OBJECTS_PER_COMPONENT, 1, self.max_components)))
        mixtures = (GaussianMixture(size, reg_covar=self.ridge, random_state=self.random_state) for size in sizes)
        return min((one.fit(members) for one in mixtures), key=lambda one: one.bic(members))

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, index, self.counts_ = np.unique(y, return_inverse=True, return_counts=True)
        self.mixtures_ = [self._mixture(np.asarray(X)[index == one]) for one in range(self.classes_.size)]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        ln_density = np.column_stack([one.score_samples(np.asarray(X)) for one in self.mixtures_])
        return softmax(ln_density + np.log(self.counts_), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def paper_classifiers(seed: int = 0) -> dict[str, Any]:
    """The paper's five, with gradient-boosted trees in place of C5.0."""
    boosted = HistGradientBoostingClassifier(
        max_iter=30, learning_rate=0.2, max_depth=4, min_samples_leaf=5, l2_regularization=1.0,
        max_features=0.4, max_bins=63, early_stopping=False, random_state=seed,
    )  # fmt: skip
    return {
        "boosted trees": boosted,
        "random forest": RandomForestClassifier(random_state=seed),
        "Gaussian mixtures": make_pipeline(PowerTransformer(), GaussianMixtureClassifier(random_state=seed)),
        "SVM": make_pipeline(PowerTransformer(), SVC(C=10.0)),
        "LDA": LinearDiscriminantAnalysis(),
    }


def class_probabilities(member: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """(n_obj, n_class), with zero for classes that `member` never met. Scores, like an SVM's, go through a softmax."""
    if hasattr(member, "predict_proba"):
        known = member.predict_proba(X)
    else:
        score = member.decision_function(X)
        known = softmax(2 * (np.column_stack([-score, score]) if score.ndim == 1 else score), axis=1)
    probabilities = np.zeros((len(known), classes.size))
    probabilities[:, np.searchsorted(classes, member.classes_)] = known
    return probabilities


def checked_inputs(members: dict[str, Any] | None, X: Any, y: Any, seed: int) -> tuple[dict[str, Any], np.ndarray]:
    """The members, by default the paper's, and the labels as an array."""
    members, y = paper_classifiers(seed) if members is None else members, column_or_1d(y)
    scoring = ("predict_proba", "decision_function")
    if not (
        isinstance(members, dict)
        and members
        and all(any(hasattr(one, way) for way in scoring) for one in members.values())
    ):
        raise SynthZError("`members` must be a dict of classifiers that have predict_proba or decision_function.")
    check_classification_targets(y)
    if np.shape(X)[0] != y.size:
        raise SynthZError(f"There are {np.shape(X)[0]} rows of features and {y.size} labels.")
    return members, y


class StackedClassifier(ClassifierMixin, BaseEstimator):
    """Trains `members`, a dict of scikit-learn classifiers (by default the paper's five), and a stacker over them.

    The other parameters are those of `StackerOptions` and `SchemeOptions`. After `fit`, `levels_` holds each
    repeat's trained members and its `ClassStacker`.
    """

    def __init__(
        self,
        members: dict[str, Any] | None = None,
        *,
        method: str = StackerOptions.method,
        trees: int = StackerOptions.trees,
        seed: int = StackerOptions.seed,
        scheme: str = SchemeOptions.scheme,
        folds: int = SchemeOptions.folds,
        repeats: int = SchemeOptions.repeats,
    ) -> None:
        self.members, self.method, self.trees, self.seed = members, method, trees, seed
        self.scheme, self.folds, self.repeats = scheme, folds, repeats

    def predict_members(self, members: dict[str, Any], X: Any) -> np.ndarray:
        """(n_member, n_obj, n_class) from the trained members of one of `levels_`."""
        return np.array([class_probabilities(one, X, self.classes_) for one in members.values()])

    def fit(self, X: Any, y: Any) -> Self:
        plan = SchemeOptions(scheme=self.scheme, folds=self.folds, repeats=self.repeats)
        settings = StackerOptions(method=self.method, trees=self.trees, seed=self.seed)
        (members, y), rng = checked_inputs(self.members, X, y, self.seed), np.random.default_rng(self.seed)
        self.classes_, objects = np.unique(y), number_objects(X, y)

        def train(rows: np.ndarray) -> dict[str, Any]:
            return {name: clone(one).fit(_safe_indexing(X, rows), y[rows]) for name, one in members.items()}

        on_everything = train(np.arange(y.size)) if plan.scheme == "crossfit" else None
        self.levels_ = []
        for _ in range(plan.repeats):
            probabilities, labels = [], []
            for held in held_out_sets(y, objects, plan.scheme, plan.folds, rng):
                trained = train(np.flatnonzero(~held))
                probabilities.append(self.predict_members(trained, _safe_indexing(X, np.flatnonzero(held))))
                labels.append(y[held])
            options = asdict(replace(settings, seed=int(rng.integers(2**32))))
            stacker = ClassStacker.fit(np.hstack(probabilities), np.hstack(labels), classes=self.classes_, **options)
            self.levels_.append((on_everything or trained, stacker))
        return self

    def predict_repeats(self, X: Any, method: str = "") -> np.ndarray:
        """(n_repeat, n_obj, n_class), whose spread is that due to the partition. `method` replaces the chosen one."""
        check_is_fitted(self)
        refuse_unknown([method] if method else [], self.levels_[0][1].weights, "method")
        return np.array(
            [
                replace(stacker, method=method or stacker.method)(self.predict_members(members, X))
                for members, stacker in self.levels_
            ]
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.predict_repeats(X).mean(axis=0)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
