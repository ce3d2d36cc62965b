"""The second level: a mapping from the members' PDFs to a new PDF."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid
from ..evaluation.histograms import batches
from ..evaluation.repeats import number_galaxies
from ..kernels.interface import OUTLIER_CUT
from .description import describe, fit_powers, n_features, outline
from .forest import Forest
from .masses import bin_of, normalise
from .pools import LEARNED, Choice, Losses, choose
from .redshift_forests import Anchor, OffsetForest, RedshiftForest

FEWEST_GALAXIES = 30
_MARGIN = 0.03  # of 1 + z
_STRAY_SHARE, _FEWEST_STRAYS = 0.005, 2  # of the true redshifts at each end, which are too few to learn from
_SPARE_WEIGHT = 1e-4  # so that a member of no weight still stands in when it is the only one left


@dataclass(frozen=True, kw_only=True, eq=False)
class Stacker:
    """A weighted mean of the members and of two forests that read all the members. Each forest holds its weight."""

    grid: RedshiftGrid
    method: str
    member_weights: np.ndarray  # (n_member,)
    spare_weights: np.ndarray  # (n_member,), for galaxies that lack a member or are unfamiliar
    powers: np.ndarray  # (n_member,), of the product that is the forests' first guess
    mean_range: np.ndarray  # (2, n_member), of the members' mean redshifts, within which the forests are trusted
    redshift_forest: RedshiftForest | None = None
    offset_forest: OffsetForest | None = None

    def __post_init__(self) -> None:
        numbers = np.array([self.member_weights, self.spare_weights, self.powers])
        forests = [one for one in (self.redshift_forest, self.offset_forest) if one]
        if not (
            numbers.ndim == 2
            and self.mean_range.shape == (2, self.powers.size)
            and ((numbers >= 0) & (numbers < 10)).all()
            and np.isclose(self.member_weights.sum() + sum(one.weights.sum() for one in forests), 1)
            and all(one.forest.n_feature == n_features(self.powers.size) for one in forests)
            and (not self.redshift_forest or self.redshift_forest.forest.n_bin == self.grid.n_bin)
        ):
            raise SynthZError("The stacker's weights, forests and grid do not fit each other.")

    def _beyond(self, mass: np.ndarray) -> np.ndarray:
        """(n_member, n_obj): which PDFs lie beyond the redshifts learned from, where a forest would pull them back."""
        mean, (low, high) = mass @ self.grid.centres.astype(np.float32), self.mean_range[..., None]
        beyond = abs(mean - mean.clip(low, high)) > _MARGIN * (1 + mean)
        return beyond & bool(self.redshift_forest or self.offset_forest)

    def __call__(self, mass: np.ndarray, usable: np.ndarray, doubtful: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(n_obj, n_bin) probabilities from the members' (n_member, n_obj, n_bin), and which galaxies are unfamiliar.

        Of the PDFs, some are `usable`. A `doubtful` member is itself out of its depth, like a forest, so it cannot
        vouch that a galaxy's redshift is familiar.
        """
        beyond = self._beyond(mass)
        unfamiliar = (beyond | doubtful & ~doubtful.all(axis=0)).all(axis=0) & usable.all(axis=0)
        heeded = np.where(unfamiliar, beyond, usable)
        stacked = np.empty(mass.shape[1:], dtype=np.float32)
        for rows in batches(len(stacked), self.grid.n_bin):
            stacked[rows] = self._stack(mass[:, rows])
        pooled = (unfamiliar | ~usable.all(axis=0)) & usable.any(axis=0)
        spare = normalise((self.spare_weights + _SPARE_WEIGHT) * heeded[:, pooled].T)
        stacked[pooled] = np.einsum("nm,mnb->nb", spare, mass[:, pooled])
        return stacked, unfamiliar

    def _stack(self, mass: np.ndarray) -> np.ndarray:
        stacked = np.einsum("m,mnb->nb", self.member_weights.astype(np.float32), mass)
        if self.redshift_forest or self.offset_forest:
            features, anchor = describe(mass, self.powers)
            if self.redshift_forest:
                stacked += np.float32(self.redshift_forest.weights.sum()) * self.redshift_forest(features)
            if self.offset_forest:
                share = np.float32(self.offset_forest.weights.sum())
                stacked += share * self.offset_forest(features, anchor, self.grid.n_bin)
        return stacked


STACKER_RECORDS = (Stacker, RedshiftForest, OffsetForest, Forest, RedshiftGrid)  # what a file needs to hold one


@dataclass(frozen=True, kw_only=True, eq=False)
class StackFit:
    """Every method is fitted at once, since they differ only in their weights."""

    grid: RedshiftGrid
    galaxies: np.ndarray  # (n_obj,), the same number for every listing of one
    choice: Choice
    powers: np.ndarray
    mean_range: np.ndarray
    forests: tuple[RedshiftForest, OffsetForest] | None

    def stacker(self, method: str = "") -> Stacker:
        """By default the chosen one."""
        method, n_member = method or self.choice.method, self.powers.size
        weights, redshift_forest, offset_forest = self.choice.weights[method], None, None
        if self.forests:
            by_redshift, by_offset = np.split(weights[n_member:], [self.forests[0].widths.size])
            redshift_forest = replace(self.forests[0], weights=by_redshift) if by_redshift.any() else None
            offset_forest = replace(self.forests[1], weights=by_offset) if by_offset.any() else None
        return Stacker(
            grid=self.grid,
            method=method,
            member_weights=weights[:n_member],
            spare_weights=self.choice.weights["pool"][:n_member],
            powers=self.powers,
            mean_range=self.mean_range,
            redshift_forest=redshift_forest,
            offset_forest=offset_forest,
        )


def _familiar_range(mean: np.ndarray, redshift: np.ndarray) -> np.ndarray:
    """That of the true redshifts, and for a biased member as far as it typically puts the galaxies at either end."""
    order, n_stray = np.argsort(redshift), max(_FEWEST_STRAYS, int(_STRAY_SHARE * redshift.size))
    lowest, highest = order[n_stray : 5 * n_stray], order[::-1][n_stray : 5 * n_stray]
    return np.array(
        [
            np.minimum(redshift[lowest[0]], np.median(mean[:, lowest], axis=1)),
            np.maximum(redshift[highest[0]], np.median(mean[:, highest], axis=1)),
        ]
    )


def fit_stacker(
    mass: np.ndarray, redshift: np.ndarray, grid: RedshiftGrid, *, method: str, n_tree: int, seed: int
) -> StackFit:
    """`mass` (n_member, n_obj, n_bin) must come from members that never saw `redshift`, which is on the grid."""
    if redshift.size < FEWEST_GALAXIES:
        raise SynthZError(f"A stacker would have {redshift.size} galaxies to learn from; it needs {FEWEST_GALAXIES}.")
    galaxies = number_galaxies(outline(mass), redshift)
    if (n_galaxy := np.unique(galaxies).size) < FEWEST_GALAXIES // 2:
        raise SynthZError(f"The {redshift.size:,} rows repeat only {n_galaxy} galaxies, too few for a stacker.")
    powers, forests = np.ones(len(mass)), None
    if method in ("auto", *LEARNED):
        powers = fit_powers(mass, bin_of(redshift, grid))
        described = [describe(mass[:, rows], powers) for rows in batches(redshift.size, grid.n_bin)]
        features = np.concatenate([one for one, _ in described])
        anchor = Anchor(*(np.concatenate([getattr(one, name) for _, one in described]) for name in ("centre", "width")))
        by_redshift, redshift_votes = RedshiftForest.grow(features, redshift, galaxies, grid, n_tree=n_tree, seed=seed)
        by_offset, offset_votes = OffsetForest.grow(
            features, anchor, redshift / grid.width, galaxies, n_tree=n_tree, seed=seed
        )
        forests = (by_redshift, by_offset)

    def parts_of(rows: slice) -> list[np.ndarray]:
        parts = list(mass[:, rows])
        if forests:
            parts += by_redshift.blurred_singly(redshift_votes[rows])
            parts += [anchor[rows].place(one, grid.n_bin) for one in by_offset.blurred_singly(offset_votes[rows])]
        return parts

    correct = abs(grid.centres[mass.argmax(axis=2)] - redshift) <= OUTLIER_CUT * (1 + redshift)
    choice = choose(Losses.on_grid(parts_of, redshift, grid), correct.T, galaxies, method)
    mean_range = _familiar_range(mass @ grid.centres.astype(np.float32), redshift)
    return StackFit(grid=grid, galaxies=galaxies, choice=choice, powers=powers, mean_range=mean_range, forests=forests)
