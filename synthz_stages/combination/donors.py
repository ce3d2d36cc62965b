"""Standing in for a band that a forest has hardly learned to do without (hot-deck imputation)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_LACKING = 0.25  # of the training galaxies; a forest learns to do without a band that more lack
_MOST_DONORS, _N_VERSION = 5000, 8
_BRIGHTNESS_WEIGHT = 0.1  # beside that of the colours, in finding similar galaxies


def _place(brightness: np.ndarray) -> np.ndarray:
    return brightness - (1 - _BRIGHTNESS_WEIGHT) * brightness.mean(axis=1, keepdims=True)


@dataclass(frozen=True, kw_only=True, eq=False)
class Donors:
    """Training galaxies, which lend their colours to similar galaxies that lack a band."""

    brightness: np.ndarray  # (n_donor, n_band), logarithmic; NaN throughout for a band that is not lent
    weights: np.ndarray  # (n_band,), of a PDF with that band borrowed, beside the PDF without it

    @classmethod
    def of(cls, brightness: np.ndarray) -> Self | None:
        absent = np.isnan(brightness)
        lent = absent.mean(axis=0) < _MOST_LACKING
        complete = np.where(lent, brightness, np.nan)[~absent[:, lent].any(axis=1)].astype(np.float32)
        donors = complete[:: 1 + len(complete) // _MOST_DONORS]
        return cls(brightness=donors, weights=lent.astype(np.float32)) if len(donors) else None

    def fill(self, brightness: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each set of missing bands, its rows and (n_version, n_row, n_band) ways to complete them."""
        from scipy.spatial import KDTree

        lent = np.isfinite(self.brightness).all(axis=0)
        lacking = np.isnan(brightness) & lent
        for gaps in np.unique(lacking[lacking.any(axis=1)], axis=0):
            if not (shared := lent & ~gaps).any():
                continue
            rows = np.flatnonzero((lacking == gaps).all(axis=1))
            own, theirs = brightness[rows][:, shared], self.brightness[:, shared]
            nearest = KDTree(_place(theirs)).query(_place(own), 1 + np.arange(min(_N_VERSION, len(theirs))))[1].T
            scaled = self.brightness[nearest] + (own - theirs[nearest]).mean(axis=2, keepdims=True)
            yield rows, np.where(gaps, scaled, brightness[rows])
