"""Corrections to a catalogue's photometry, applied once, just before the network sees it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..core.catalog import Catalog
from ..core.errors import SynthZError
from ..core.units import MAG_PER_LN_FLUX

_FINGERPRINT_STEPS = 2000  # per e-fold of flux: 97% of rows survive magnitudes rounded to five decimals
_FINGERPRINT_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LAST_BITS = 2**18 - 1


def _steps(catalog: Catalog) -> np.ndarray:
    steps = np.arcsinh(catalog.flux_njy)
    steps *= _FINGERPRINT_STEPS
    return np.rint(steps, out=steps).astype(np.int32)


def _hashed(steps: np.ndarray) -> np.ndarray:
    """In the integers of `steps`, which wrap around. Narrower ones give the same last bits."""
    return np.einsum("ij,j->i", steps, np.cumprod(np.full(steps.shape[1], _FINGERPRINT_MULTIPLIER)).astype(steps.dtype))


def fingerprints(catalog: Catalog) -> np.ndarray:
    """A hash of each row's fluxes. Unlike an id, it means the same in every file and gives nothing away."""
    return _hashed(_steps(catalog).astype(np.uint64))


@dataclass(frozen=True, kw_only=True, eq=False)
class Calibration:
    offset_mag: np.ndarray  # (n_band,), added to the catalogue's magnitudes
    offset_covariance: np.ndarray = field(default_factory=lambda: np.zeros(0))  # (n_band, n_band); zero if not fitted
    seen: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))  # sorted fingerprints of the spectra used

    def __post_init__(self) -> None:
        n_band = self.offset_mag.size
        if not self.offset_covariance.size:
            object.__setattr__(self, "offset_covariance", np.zeros((n_band, n_band)))
        if self.offset_mag.ndim != 1 or not (abs(self.offset_mag) < 5).all():
            raise SynthZError("Zero-point offsets must be one per band, and within 5 magnitudes.")
        if self.offset_covariance.shape != (n_band, n_band) or not np.isfinite(self.offset_covariance).all():
            raise SynthZError("The covariance of the zero-point offsets must be finite, with a row for each band.")

    @classmethod
    def none(cls, n_band: int) -> Self:
        return cls(offset_mag=np.zeros(n_band))

    def apply(self, catalog: Catalog) -> Catalog:
        return shifted(catalog, self.offset_mag)

    def having_seen(self, catalog: Catalog) -> Self:
        return replace(self, seen=np.union1d(self.seen, fingerprints(catalog)))

    def has_seen(self, catalog: Catalog) -> np.ndarray:
        """Which rows' true redshifts went into the model."""
        steps = _steps(catalog)
        seen = self._seen_endings.take(_hashed(steps) & _LAST_BITS)  # spares most rows the slow search
        rows = np.flatnonzero(seen)
        found = _hashed(steps[rows].astype(np.uint64))
        seen[rows] = self.seen.take(np.searchsorted(self.seen, found), mode="clip") == found
        return seen

    @cached_property
    def _seen_endings(self) -> np.ndarray:
        return np.bincount((self.seen & _LAST_BITS).astype(np.int64), minlength=_LAST_BITS + 1) > 0


def shifted(catalog: Catalog, offset_mag: np.ndarray) -> Catalog:
    """`catalog` made fainter by `offset_mag`, which is one value per band or per row and band."""
    factor = np.exp(-offset_mag / MAG_PER_LN_FLUX).astype(np.float32)
    return replace(catalog, flux_njy=catalog.flux_njy * factor, error_njy=catalog.error_njy * factor)
