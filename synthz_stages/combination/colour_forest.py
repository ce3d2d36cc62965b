"""The paper's second base learner: a random forest on colours and a magnitude, which gives PDFs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.catalog import Catalog, State
from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid
from ..core.pdfs import Flag
from ..evaluation.repeats import number_listed
from ..model.calibration import fingerprints
from .donors import Donors
from .masses import bin_of
from .pools import Losses
from .redshift_forests import RedshiftForest

_ABSENT = -99.0  # below every colour, so that one split sets missing bands apart
_FEWEST_LACKING, _MOST_LACKING = 10, 500  # training galaxies without a band, on which to try borrowing it


def _brightness(catalog: Catalog, softening_njy: np.ndarray) -> np.ndarray:
    """The asinh of each flux; NaN where a band was not observed."""
    brightness = np.arcsinh(catalog.flux_njy / (2 * softening_njy)) + np.log(softening_njy)
    brightness[catalog.state == State.NOT_OBSERVED.value] = np.nan
    return brightness


def _colours(brightness: np.ndarray, reference: int) -> np.ndarray:
    """Colours between neighbouring bands and across one band, and the reference band's brightness."""
    columns = [np.diff(brightness), brightness[:, 2:] - brightness[:, :-2], brightness[:, [reference]]]
    return np.nan_to_num(np.hstack(columns, dtype=np.float32), nan=_ABSENT)


@dataclass(frozen=True, kw_only=True, eq=False)
class ColourForest:
    forest: RedshiftForest
    softening_njy: np.ndarray  # (n_band,)
    reference: int
    limits: np.ndarray  # (2, n_feature), of its training galaxies; a forest cannot extrapolate
    seen: np.ndarray  # the fingerprints of its training galaxies
    donors: Donors | None = None  # format 1 has none

    def __post_init__(self) -> None:
        n_band = self.softening_njy.size
        if not (
            self.forest.forest.n_feature == 2 * n_band - 2 == self.limits.shape[1]
            and 0 <= self.reference < n_band
            and (not self.donors or self.donors.brightness.shape[1:] == self.donors.weights.shape == (n_band,))
        ):
            raise SynthZError("The forest does not fit its bands.")

    @classmethod
    def grow(
        cls, catalog: Catalog, redshift: np.ndarray, grid: RedshiftGrid, *, reference: int, n_tree: int, seed: int
    ) -> Self:
        errors = (error[measured] for error, measured in zip(catalog.error_njy.T, catalog.measured.T, strict=True))
        softening_njy = np.array([np.quantile(error, 0.2) if error.size else 1 for error in errors], dtype=np.float32)
        brightness = _brightness(catalog, softening_njy)
        features = _colours(brightness, reference)
        forest, votes = RedshiftForest.grow(
            features, redshift, number_listed(catalog, redshift), grid, n_tree=n_tree, seed=seed
        )
        losses = Losses.on_grid(lambda rows: forest.blurred_singly(votes[rows]), redshift, grid)
        present = np.ma.masked_equal(features, _ABSENT)
        grown = cls(
            forest=replace(forest, weights=losses.best_weights()),
            softening_njy=softening_njy,
            reference=reference,
            limits=np.ma.filled(np.ma.stack([present.min(axis=0), present.max(axis=0)]), 0),
            seen=np.unique(fingerprints(catalog)),
        )
        if not (donors := Donors.of(brightness)):
            return grown
        # A band's absence can itself tell the redshift, as a dropout's does, and borrowing would hide that.
        weights = donors.weights.copy()
        for band in np.flatnonzero(weights * np.isnan(brightness).sum(axis=0) >= _FEWEST_LACKING):
            rows = np.flatnonzero(np.isnan(brightness[:, band]))[:_MOST_LACKING]
            without = grown.forest.blur(votes[rows])
            parts = np.stack([grown._borrowing(donors, brightness[rows], without), without], axis=1)
            weights[band] = Losses.measure(parts, bin_of(redshift[rows], grid)).best_weights()[0]
        return replace(grown, donors=replace(donors, weights=weights))

    def _borrowing(self, donors: Donors, brightness: np.ndarray, without: np.ndarray) -> np.ndarray:
        """The probabilities `without` the missing bands, mixed with those that have them from donors."""
        mass = without.copy()
        for rows, versions in donors.fill(brightness):
            borrowed = sum(self.forest(_colours(one, self.reference)) for one in versions) / len(versions)
            weight = (donors.weights * np.isnan(brightness[rows[0]])).max()
            mass[rows] = weight * borrowed + (1 - weight) * without[rows]
        return mass

    def __call__(self, catalog: Catalog) -> tuple[np.ndarray, np.ndarray]:
        """(n_obj, n_bin) probabilities, and flags."""
        brightness = _brightness(catalog, self.softening_njy)
        features = _colours(brightness, self.reference)
        was_seen = self.limits.any(axis=0)  # no tree splits on a colour that no training galaxy had
        outside = was_seen & (features != _ABSENT) & (features != features.clip(*self.limits))
        mass = self.forest(features)
        if self.donors:
            mass = self._borrowing(self.donors, brightness, mass)
        return mass, Flag.UNLIKE_TRAINING.value * outside.any(axis=1)

    def has_seen(self, catalog: Catalog) -> np.ndarray:
        return np.isin(fingerprints(catalog), self.seen)
