"""The paper's first base learner: least-squares fitting of one template at a time, with no prior."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..core.catalog import Catalog
from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid
from ..core.units import MAG_PER_LN_FLUX
from ..evaluation.histograms import batches
from ..model.calibration import Calibration
from .masses import bin_of, normalise

_MOST_FOR_ZERO_POINTS = 2000  # galaxies
_ZERO_POINT_ROUNDS = 8
_LN_4 = float(np.log(4))
_GOOD_SNR, _FEWEST_GOOD = 5.0, 10


@dataclass(frozen=True, kw_only=True, eq=False)
class TemplateFit:
    grid: RedshiftGrid
    flux: np.ndarray  # (n_template, n_bin, n_band), in any unit
    error_floor: float  # as a share of each flux, for what the templates cannot match
    calibration: Calibration

    def __post_init__(self) -> None:
        shape = (self.grid.n_bin, self.calibration.offset_mag.size)
        if not (self.flux.shape[1:] == shape and ((self.flux > 0) & (self.flux <= 1)).all() and self.error_floor > 0):
            raise SynthZError("The templates' fluxes do not fit the grid and the bands.")

    @cached_property
    def _by_band(self) -> tuple[np.ndarray, np.ndarray]:
        flux = np.ascontiguousarray(self.flux.reshape(-1, self.flux.shape[2]).T, dtype=np.float32)
        return flux, flux**2

    def _weighted(self, catalog: Catalog) -> tuple[np.ndarray, np.ndarray]:
        """Fluxes and inverse variances, in units of each row's smallest error so that float32 holds them."""
        catalog = self.calibration.apply(catalog)
        error = np.nan_to_num(np.hypot(catalog.error_njy, self.error_floor * catalog.flux_njy), nan=np.inf)
        unit = error.min(axis=1, keepdims=True).clip(max=1e30)
        return catalog.flux_njy / unit, np.where(error < 1e30, unit / error, 0) ** 2

    def __call__(self, catalog: Catalog) -> tuple[np.ndarray, int]:
        """(n_obj, n_bin) exp(-chi^2 / 2) at the best positive amplitude, summed over templates; and no flag."""
        (flux, weight), (model, model_squared) = self._weighted(catalog), self._by_band
        mass = np.empty((len(catalog), self.grid.n_bin), dtype=np.float32)
        for rows in batches(len(catalog), model.shape[1]):
            # chi^2 = sum(w f^2) - sum(w f m)^2 / sum(w m^2), whose first term is the same for every model.
            # In place, in base 2, and with `clip` for `maximum`: together they halve the time.
            log_like, norm = (weight[rows] * flux[rows]) @ model, (_LN_4 * weight[rows]) @ model_squared
            np.square(log_like.clip(0, np.inf, out=log_like), out=log_like)
            log_like /= norm.clip(1e-30, np.inf, out=norm)
            log_like -= log_like.max(axis=1, keepdims=True)
            like = np.exp2(log_like.clip(-86, 0, out=log_like), out=log_like)
            mass[rows] = like.reshape(len(like), -1, self.grid.n_bin).sum(axis=1)
        return normalise(mass), 0

    def has_seen(self, catalog: Catalog) -> np.ndarray:
        return self.calibration.has_seen(catalog)

    def with_zero_points(self, catalog: Catalog, redshift: np.ndarray) -> Self:
        """Shift each band until the best templates at the true redshifts leave no median residual."""
        rows = slice(None, None, 1 + len(catalog) // _MOST_FOR_ZERO_POINTS)
        sample, model = catalog[rows], self.flux[:, bin_of(redshift[rows], self.grid)]
        good = sample.flux_njy > _GOOD_SNR * sample.error_njy
        fitted, objects = replace(self, calibration=self.calibration.having_seen(catalog)), np.arange(len(sample))
        for _ in range(_ZERO_POINT_ROUNDS):
            flux, weight = fitted._weighted(sample)
            overlap = np.maximum((model * (weight * flux)).sum(axis=2), 1e-10)
            amplitude = overlap / (model**2 * weight).sum(axis=2)
            best = (amplitude * overlap).argmax(axis=0)
            excess = flux / (amplitude[best, objects, None] * model[best, objects])
            medians = [
                np.median(one[ok]) if ok.sum() >= _FEWEST_GOOD else 1 for one, ok in zip(excess.T, good.T, strict=True)
            ]
            offset_mag = fitted.calibration.offset_mag + MAG_PER_LN_FLUX * np.log(medians)
            offset_mag = (offset_mag - np.median(offset_mag)).clip(-1, 1)  # a shift of every band changes nothing
            fitted = replace(fitted, calibration=replace(fitted.calibration, offset_mag=offset_mag))
        return fitted
