"""The paper's section 3.1: classifiers trained on T, combined on C and scored on V, over random partitions."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from ..core.options.combine import CrossFitOptions
from ..evaluation.repeats import number_objects
from .classifiers import StackedClassifier, checked_inputs, class_probabilities
from .comparison import Comparison
from .partitions import deal
from .pools import TITLES

log = logging.getLogger(__name__)


def _scores(probabilities: np.ndarray, truth: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    is_true = truth[:, None] == classes
    correct = classes[probabilities.argmax(axis=1)] == truth
    with np.errstate(invalid="ignore"):  # V may hold none of a rare class
        by_class = (is_true & correct[:, None]).sum(axis=0) / is_true.sum(axis=0)
    return {
        "accuracy": correct.mean(),
        "brier": ((probabilities - is_true) ** 2).sum(axis=1).mean(),
        **{f"accuracy of {name}": value for name, value in zip(classes, by_class, strict=True)},
    }


def compare_classifiers(X: Any, y: Any, members: dict[str, Any] | None = None, **options: Any) -> Comparison:
    """Score `members`, by default the paper's five, their averages and their stacks over random partitions.

    The metrics are `accuracy`, `brier` and `accuracy of <class>`. `options` are those of `CrossFitOptions`.
    """
    settings = CrossFitOptions.from_keywords(options)
    members, y = checked_inputs(members, X, y, settings.seed)
    rng, classes, scores = np.random.default_rng(settings.seed), np.unique(y), []
    objects = number_objects(X, y)
    for index in range(settings.partitions):
        log.info("Partition %d of %d", index + 1, settings.partitions)
        in_v = deal(y, objects, 3, rng) == 2
        known, unknown = (_safe_indexing(X, np.flatnonzero(rows)) for rows in (~in_v, in_v))
        stack = StackedClassifier(members, trees=settings.trees, seed=int(rng.integers(2**32)), scheme="split")
        ((on_t, stacker),) = stack.fit(known, y[~in_v]).levels_
        on_v = stack.predict_members(on_t, unknown)
        found = dict(zip(members, on_v, strict=True))
        combined = {title: replace(stacker, method=method)(on_v) for method, title in TITLES.items()}
        combined["default stack"] = stacker(on_v)
        if settings.folds > 1:
            stack.set_params(scheme="crossfit", folds=settings.folds).fit(known, y[~in_v])
            ((on_both, stacker),) = stack.levels_
            doubly_trained = stack.predict_members(on_both, unknown)
            combined["cross-fitted forest"] = replace(stacker, method="forest")(doubly_trained)
            combined["cross-fitted default"] = stacker(doubly_trained)
        else:
            trained = (clone(one).fit(known, y[~in_v]) for one in members.values())
            doubly_trained = np.array([class_probabilities(one, unknown, stack.classes_) for one in trained])
        found |= {f"{name} on T+C": one for name, one in zip(members, doubly_trained, strict=True)} | combined
        found = {name: one @ (stack.classes_[:, None] == classes) for name, one in found.items()}  # V may hold more
        scores.append({name: _scores(one, y[in_v], classes) for name, one in found.items()})
    example = {"truth": y[in_v], **{name: classes[one.argmax(axis=1)] for name, one in found.items()}}
    return Comparison.gather(scores, ("accuracy", "brier"), example)
