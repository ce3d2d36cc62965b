"""The only route from a catalogue to a network's inputs, in training and in use."""

from dataclasses import dataclass

import numpy as np

from ..core.catalog import Catalog, State
from ..core.survey import Survey
from ..kernels.interface import Inputs

_ERROR_FLOOR = 0.01  # as a share of the flux: the model cannot use photometry that is more precise


def _fill_missing(values: np.ndarray, missing: np.ndarray) -> None:
    """Interpolate over missing bands in place, so that the network sees a plausible spectrum beside the marker."""
    if not missing.any():
        return
    rows = np.flatnonzero(missing.any(axis=1))
    known, n_band = ~missing[rows], values.shape[1]
    band = np.arange(n_band)
    left = np.maximum.accumulate(np.where(known, band, -1), axis=1)
    right = np.minimum.accumulate(np.where(known, band, n_band)[:, ::-1], axis=1)[:, ::-1]
    left, right = np.where(left < 0, right, left), np.where(right == n_band, left, right)
    low, high = (np.take_along_axis(values[rows], side.clip(0, n_band - 1), axis=1) for side in (left, right))
    values[rows] = low + (high - low) * ((band - left) / np.maximum(right - left, 1))


@dataclass(frozen=True, eq=False)
class Features:
    """A network's first n_band inputs are always brightnesses, in units of ln flux."""

    survey: Survey
    sky_error_njy: np.ndarray  # (n_band,)
    noise_trained: bool

    @property
    def n_band(self) -> int:
        return len(self.survey.bands)

    @property
    def n_in(self) -> int:
        return self.n_band * (4 if self.noise_trained else 2)

    @property
    def n_asinh(self) -> int:
        return 0 if self.noise_trained else self.n_band

    @property
    def to_colours(self) -> np.ndarray:
        """The (n_band, n_band) matrix from brightnesses to the paper's inputs: each colour, then the reference band."""
        matrix = np.eye(self.n_band) - np.eye(self.n_band, k=-1)
        matrix[:, -1] = np.arange(self.n_band) == self.survey.reference_index
        return matrix

    def inputs(self, catalog: Catalog, deviates: np.ndarray | None = None) -> Inputs:
        """`deviates` (n_draw, n_band) asks for noise draws, which a network that knows the noise never gets."""
        error_njy = np.where(np.isnan(catalog.error_njy), self.sky_error_njy, catalog.error_njy)
        missing, limit = catalog.state == State.NOT_OBSERVED.value, catalog.state == State.UPPER_LIMIT.value
        if self.noise_trained:
            return Inputs(self._with_errors(catalog.flux_njy, error_njy, missing, limit))
        # An undetected source lies somewhere between zero and its limit.
        error_njy = np.where(limit, error_njy / 2, error_njy)
        flux_njy = np.where(limit, error_njy, catalog.flux_njy)
        _fill_missing(flux_njy, missing)
        centre = np.hstack([flux_njy / (2 * self.sky_error_njy), missing], dtype=np.float32)
        if deviates is None:
            return Inputs(centre)
        scale = (error_njy * ~missing / (2 * self.sky_error_njy)).astype(np.float32)
        padding = ((0, 0), (0, self.n_band))
        return Inputs(centre, np.pad(scale, padding), np.pad(deviates, padding))

    def _with_errors(
        self, flux_njy: np.ndarray, error_njy: np.ndarray, missing: np.ndarray, limit: np.ndarray
    ) -> np.ndarray:
        """Colours against the reference band (and its own brightness), signal to noise, and the two markers."""
        # Filled in place, since fresh arrays cost page faults in every chunk.
        inputs = np.empty((len(flux_njy), self.n_in), dtype=np.float32, order="F")
        brightness, signal, is_limit, is_missing = np.hsplit(inputs, 4)
        is_limit[:], is_missing[:] = limit, missing
        error = np.square(_ERROR_FLOOR * flux_njy, out=brightness)
        error += error_njy**2
        np.sqrt(error, out=error)
        np.arcsinh(np.divide(flux_njy, 2 * error, out=signal), out=signal)
        # An asinh magnitude softened by the row's own error: ln flux when bright, ln error when lost in noise.
        np.log(error, out=brightness)
        brightness += signal
        _fill_missing(brightness, missing)
        reference = brightness[:, self.survey.reference_index].copy()
        brightness -= reference[:, None]
        brightness[:, self.survey.reference_index] = reference
        return inputs
