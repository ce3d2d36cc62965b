"""Telling which of the PDFs given to a stacker is which of its members.

New galaxies come in new files, so the clues are the model that made a file, the file's name and form, and the
shapes of its PDFs. The first three can put files in order. Shapes can only object, since they change with the sample.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..core.errors import SynthZError
from ..kernels.resampling import quantiles
from .description import HIGH, LEVELS, LOW, MEDIAN
from .fingerprint import same_maker
from .forest import Forest, grow_forest

log = logging.getLogger(__name__)

N_SHAPE_ROWS = 600
N_SHAPES = 7
_TO_INSIST = "name them (--names, or a dict in Python)"


@dataclass(frozen=True, kw_only=True)
class Member:
    name: str
    model: str  # the fingerprint of the SynthZ model, learners or stack that made the PDFs; empty for another code's
    words: tuple[str, ...]  # those in the file's name that not every member's has
    form: str  # the parameterisation and the ancillary columns


def _shapes(mass: np.ndarray) -> np.ndarray:
    """(n_member * n_obj, N_SHAPES) numbers that depend on neither the members' order nor their parameterisation."""
    marks = np.stack([quantiles(one, LEVELS).T for one in mass], axis=1)
    width, wings = marks[HIGH] - marks[LOW], marks[-1] - marks[0]
    tails, skew = wings / width, (marks[HIGH] + marks[LOW] - 2 * marks[MEDIAN]) / width
    shift = marks[MEDIAN] - marks[MEDIAN].mean(axis=0)
    relative = [width / width.mean(axis=0), wings / wings.mean(axis=0), shift / width.mean(axis=0), shift]
    return np.stack([width, tails, skew, *relative], axis=2).reshape(-1, N_SHAPES)


def grow_recogniser(mass: np.ndarray, seed: int) -> Forest:
    """A forest that says which member a PDF looks like."""
    mass = mass[:, :: 1 + mass.shape[1] // N_SHAPE_ROWS]
    member = np.repeat(np.arange(len(mass)), mass.shape[1])
    targets, rows = np.eye(len(mass))[member], np.arange(member.size)
    return grow_forest(
        _shapes(mass), targets, member, rows, n_bin=len(mass), n_tree=20, leaf_size=8, feature_share=0.4, seed=seed
    )[0]


def _best_order(score: np.ndarray) -> np.ndarray:
    """For each member, of the (n_member, n_given) scores, its place among those given; as given where they tie."""
    return linear_sum_assignment(score + 1e-6 * np.eye(len(score)), maximize=True)[1]


def _label_scores(members: Sequence[Member], given: Sequence[Member]) -> np.ndarray:
    def if_complete(score: np.ndarray) -> np.ndarray:  # a partial match may well be chance, like pz1 pz2 and pz2 pz3
        return score * score[np.arange(len(score)), _best_order(score)].all()

    model = np.array([[same_maker(one.model, other.model) for other in given] for one in members])
    words = np.array([[len({*one.words} & {*other.words}) for other in given] for one in members])
    form = np.array([[one.form == other.form for other in given] for one in members])
    return 1e6 * model + 1e3 * if_complete(words) + if_complete(form)


def _clearly_better(likeness: np.ndarray, order: np.ndarray, other: np.ndarray) -> bool:
    """`likeness` is (n_member, n_given, n_obj)."""
    members = np.arange(order.size)
    lead = (likeness[members, order] - likeness[members, other]).sum(axis=0)
    return bool(lead.size) and lead.mean() > max(0.2, 4 * max(lead.std(), 0.6) / np.sqrt(lead.size))


def order_by_name(members: Sequence[Member], given: Sequence[Member]) -> np.ndarray:
    expected, found = ([one.name for one in group] for group in (members, given))
    if sorted(expected) != sorted(found):
        raise SynthZError(f"The PDFs are named {', '.join(found)}, but the stack's members are {', '.join(expected)}.")
    return np.array([found.index(name) for name in expected])


def order_by_clues(
    members: Sequence[Member], given: Sequence[Member], recogniser: Forest, mass: np.ndarray
) -> np.ndarray:
    """For each member, its place in `given`, of which `mass` (n_given, n_obj, n_bin) is a sample."""
    labels, everyone = _label_scores(members, given), np.arange(len(members))
    order, names = _best_order(labels), ", ".join(one.name for one in members)
    for member, place in zip(members, order, strict=True):
        if member.model and given[place].model and not same_maker(member.model, given[place].model):
            raise SynthZError(
                f"{given[place].name} was made by the model {given[place].model}, but the stack learned from "
                f"{member.model}. Use that model or fit the stack again; to go on regardless, {_TO_INSIST}: {names}."
            )
    likeness = recogniser(_shapes(mass)).reshape(len(given), mass.shape[1], len(members)).transpose(2, 0, 1)
    by_shape = _best_order(likeness.sum(axis=2) / max(mass.shape[1], 1) + labels // 1e6 * len(members))
    if _clearly_better(likeness, by_shape, order):
        raise SynthZError(
            f"The PDFs seem to be in the wrong order. The stack's members are {names}, and the PDFs that look like "
            f"them are {', '.join(given[place].name for place in by_shape)}. Give them in that order, or {_TO_INSIST}."
        )
    for pair in map(list, combinations(range(len(members)), 2)):
        swapped = order.copy()
        swapped[pair] = order[pair[::-1]]
        is_tie = labels[everyone, swapped].sum() == labels[everyone, order].sum()
        if mass.shape[1] and is_tie and not _clearly_better(likeness, order, swapped):
            first, second = (members[index].name for index in pair)
            log.warning(
                "Nothing tells %s from %s, so their order is trusted; to be safe, %s", first, second, _TO_INSIST
            )
    return order
