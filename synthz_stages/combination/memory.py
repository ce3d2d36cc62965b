"""How a stack knows again the galaxies that it learned from, though it sees no photometry.

The very same PDFs give a galaxy away under any id. PDFs that were stored in another form need the id as well.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid
from ..core.ids import comparable
from .results import MemberPDFs

_LEAST_DISTINCT = 0.6  # a galaxy that is listed with two redshifts, and so counted twice, has one hash
_SHARE_OF_WIDTH, _LEAST_SHIFT = 0.1, 0.003  # how far another form of storage may move a PDF's mean


def _hashes(mass: np.ndarray) -> np.ndarray:
    peaks = mass.argmax(axis=2).astype(np.uint64) << np.uint64(32) | mass.max(axis=2).view(np.uint32)
    return np.cumprod(np.full(len(mass), np.uint64(0xD6E8FEB86659FD93))) @ peaks


def telling_hashes(mass: np.ndarray, galaxies: np.ndarray) -> np.ndarray:
    """Hashes of the peaks of (n_member, n_obj, n_bin) PDFs; none, if these are so coarse that any galaxy could match.

    The heights of coarse PDFs recur at other redshifts, or many `galaxies` share a whole PDF.
    """
    hashes, n_height = np.unique(_hashes(mass)), np.unique(mass.max(axis=2), axis=1).shape[1]
    distinct_share = min(n_height / hashes.size, hashes.size / np.unique(galaxies).size)
    return hashes if distinct_share > _LEAST_DISTINCT else hashes[:0]


def has_hash(mass: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    found = np.isin(_hashes(mass), hashes)
    found[found] = (mass[:, found].max(axis=2) < 0.999).any(axis=0)  # a PDF that fills one bin could be anyone's
    return found


@dataclass(frozen=True, kw_only=True, eq=False)
class Roll:
    """The ids learned from. One may be a row number or another catalogue's, so it counts only if the PDFs agree."""

    ids: np.ndarray  # (n_obj,), sorted
    mean: np.ndarray  # (n_member, n_obj) redshifts
    leeway: np.ndarray  # (n_member, n_obj)

    def __post_init__(self) -> None:
        if not (self.ids.size and self.mean.shape == self.leeway.shape == (len(self.mean), self.ids.size)):
            raise SynthZError("The stack's record of its galaxies does not fit their ids.")

    @classmethod
    def of(cls, ids: np.ndarray, mass: np.ndarray, grid: RedshiftGrid) -> Self:
        order, centres = np.argsort(ids), grid.centres.astype(np.float32)
        mean = mass @ centres
        leeway = _LEAST_SHIFT + _SHARE_OF_WIDTH * np.sqrt(np.maximum(mass @ centres**2 - mean**2, 0))
        return cls(ids=ids[order], mean=mean[:, order], leeway=leeway[:, order])

    def places(self, ids: np.ndarray) -> np.ndarray:
        """Of `ids` in the roll, or -1."""
        own, ids = comparable(self.ids, ids)
        order = np.arange(own.size) if own is self.ids else np.argsort(own)
        places = order.take(np.searchsorted(own[order], ids), mode="clip")
        return np.where(own[places] == ids, places, -1)

    def has(self, pdfs: MemberPDFs, ids: np.ndarray, grid: RedshiftGrid) -> np.ndarray:
        places = self.places(ids)
        found = (places >= 0) & pdfs.usable.any(axis=0)
        listed, places = pdfs[found], places[found]
        agrees = abs(listed.mass @ grid.centres.astype(np.float32) - self.mean[:, places]) <= self.leeway[:, places]
        found[found] = (agrees | ~listed.usable).all(axis=0)
        return found
