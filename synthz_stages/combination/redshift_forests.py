"""The two ways in which a forest's leaves become a redshift PDF."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid
from ..kernels.resampling import between
from .forest import Forest, grow_forest
from .masses import Blur, bin_of, normalise

_OFFSET_EDGES = np.linspace(-6.0, 6.0, 129)  # in asinh of the offset, which is in units of the anchor's width
_N_COSINE = 3  # enough for the splits to see an offset's sign, its size and its skew


@dataclass(frozen=True, kw_only=True, eq=False)
class _BlurredForest:
    """Votes are blurred by a sum of Gaussians, whose weights are fitted afterwards on held-out votes."""

    forest: Forest
    edges: np.ndarray  # (n_bin + 1,), of the votes, in the coordinate that is blurred
    widths: np.ndarray  # (n_width,)
    weights: np.ndarray  # (n_width,)

    def __post_init__(self) -> None:
        if not (
            self.edges.shape == (self.forest.n_bin + 1,)
            and self.widths.shape == self.weights.shape == (self.widths.size,)
            and np.isfinite([*self.edges, *self.widths, *self.weights]).all()
            and min(np.diff(self.edges).min(), self.widths.min(), self.weights.sum()) > 0 <= self.weights.min()
        ):
            raise SynthZError("A forest's smoothing does not fit its bins.")

    @cached_property
    def blur(self) -> Blur:
        return Blur(self.edges, self.widths, normalise(self.weights))

    @cached_property
    def _single_blurs(self) -> list[Blur]:
        return [Blur(self.edges, self.widths, alone) for alone in np.eye(self.widths.size)]

    def blurred_singly(self, votes: np.ndarray) -> list[np.ndarray]:
        """By each Gaussian alone: the parts whose weights are to be fitted."""
        return [blur(votes) for blur in self._single_blurs]


@dataclass(frozen=True, kw_only=True, eq=False)
class RedshiftForest(_BlurredForest):
    """The PDF is the redshifts of the training galaxies that share a leaf (Meinshausen 2006)."""

    @classmethod
    def grow(
        cls,
        features: np.ndarray,
        redshift: np.ndarray,
        galaxies: np.ndarray,
        grid: RedshiftGrid,
        *,
        n_tree: int,
        seed: int,
    ) -> tuple[Self, np.ndarray]:
        """Also returns each galaxy's held-out votes."""
        forest, votes = grow_forest(
            features,
            np.log1p(redshift),
            bin_of(redshift, grid),
            galaxies,
            n_bin=grid.n_bin,
            n_tree=n_tree,
            leaf_size=4,
            feature_share=1 / 3,
            seed=seed,
        )
        widths = np.array([0.001, 0.003, 0.008, 0.02, 0.05])  # in ln(1 + z)
        return cls(forest=forest, edges=np.log1p(grid.edges), widths=widths, weights=np.ones(widths.size)), votes

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.blur(self.forest(features))


@dataclass(frozen=True, eq=False)
class Anchor:
    """A first guess at each galaxy, in bins of the grid."""

    centre: np.ndarray  # (n_obj, 1)
    width: np.ndarray  # (n_obj, 1)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.centre[rows], self.width[rows])

    def offset_position(self, position: np.ndarray) -> np.ndarray:
        """Where positions on the grid fall among the bins of offsets."""
        offset = np.arcsinh(((position - self.centre) / self.width).astype(np.float32))
        return (offset - np.float32(_OFFSET_EDGES[0])) / np.float32(_OFFSET_EDGES[1] - _OFFSET_EDGES[0])

    def place(self, offsets: np.ndarray, n_bin: int) -> np.ndarray:
        """Probabilities in bins of offset, moved onto the grid."""
        return normalise(between(offsets, self.offset_position(np.arange(n_bin + 1, dtype=np.float32))) + 1e-12)


@dataclass(frozen=True, kw_only=True, eq=False)
class OffsetForest(_BlurredForest):
    """The PDF is the mistakes that the first guess made on the galaxies that share a leaf.

    Galaxies at different redshifts can then teach each other, and the PDF can lie where no spectrum does.
    """

    @classmethod
    def grow(
        cls,
        features: np.ndarray,
        anchor: Anchor,
        true_position: np.ndarray,
        galaxies: np.ndarray,
        *,
        n_tree: int,
        seed: int,
    ) -> tuple[Self, np.ndarray]:
        """Also returns each galaxy's held-out votes."""
        position, n_bin = anchor.offset_position(true_position[:, None])[:, 0], _OFFSET_EDGES.size - 1
        rank = (position.argsort().argsort() + 0.5) / position.size
        forest, votes = grow_forest(
            features,
            np.cos(np.pi * np.outer(rank, 1 + np.arange(_N_COSINE))),
            position.clip(0, n_bin - 1).astype(np.int64),
            galaxies,
            n_bin=n_bin,
            n_tree=n_tree,
            leaf_size=int(np.clip(np.sqrt(position.size) / 3, 5, 50)),
            feature_share=0.25,
            seed=seed,
        )
        widths = np.array([0.06, 0.15, 0.35])
        return cls(forest=forest, edges=_OFFSET_EDGES, widths=widths, weights=np.ones(widths.size)), votes

    def __call__(self, features: np.ndarray, anchor: Anchor, n_bin: int) -> np.ndarray:
        return anchor.place(self.blur(self.forest(features)), n_bin)
