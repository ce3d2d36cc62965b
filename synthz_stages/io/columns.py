"""What a table's columns mean: magnitudes or fluxes, sentinels, and ids."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.catalog import Catalog, State
from ..core.errors import SynthZError
from ..core.survey import Band, CatalogFormat, Survey
from ..core.units import MAG_PER_LN_FLUX, mag_to_njy, njy_to_mag
from .stored import as_text

USUAL_SENTINELS = (-9999.0, -999.0, -99.9, -99.0)  # nonsense even among fluxes, if nobody declared them
_MAG_RANGE = (2.0, 50.0)  # so is any magnitude outside this
_LIMIT_MAG_RANGE = (12.0, 40.0)  # an "error" in here, beside a non-detection, is its limit
_ERROR_RANGE_NJY = (1e-12, 1e11)
_MAX_FLUX_NJY = 1e17  # what float32 can square
_JUNK_MAG_ERROR, _FAINT_ERROR_NJY = 90.0, 1e4  # such an error is real only for a flux that happens to be near zero


def _from_objects(column: np.ndarray) -> np.ndarray:
    """NumPy would make floats of integers that do not all fit one type."""
    values = np.array(column.tolist())
    return column.astype(str) if values.dtype.kind == "f" and any(type(item) is int for item in column) else values


def as_numbers(column: np.ndarray, name: str, dtype: type = np.float32) -> np.ndarray:
    """Floats, with NaN where values are absent."""
    if column.shape[1:] == (1,):
        column = column[:, 0]
    if column.ndim != 1:
        raise SynthZError(f"Column {name!r} holds {column.shape[1]} values in each row. Name one, as in {name}[0].")
    try:
        with np.errstate(over="ignore"):
            if np.ma.isMaskedArray(column):
                numbers: np.ndarray = np.full(len(column), np.nan, dtype=dtype)
                present = ~np.ma.getmaskarray(column)
                numbers[present] = np.asarray(column)[present]
                return numbers
            return column.astype(dtype, copy=False)
    except (ValueError, TypeError) as error:
        raise SynthZError(f"Column {name!r} should hold numbers: {error}.") from error


def as_ids(column: np.ndarray, name: str) -> np.ndarray:
    """Integers or text, exactly as they were given."""
    if np.ma.is_masked(column) or column.ndim != 1:
        raise SynthZError(f"The id column {name!r} needs one value in every row.")
    column = np.asarray(column)
    if column.dtype.kind == "O":
        column = _from_objects(column) if column.size else column.astype(str)
    if column.dtype.kind == "f":
        exact_below = 2.0 ** (np.finfo(column.dtype).nmant + 1)
        if not (abs(column) < exact_below).all():
            raise SynthZError(
                f"The id column {name!r} holds floating-point values that are missing or have lost digits. "
                "Store ids as integers or text."
            )
        return column.astype(np.int64) if (column % 1 == 0).all() else column.astype(np.float64)
    if column.dtype.kind in "iu":
        return column.astype(np.uint64 if column.dtype.str[1:] == "u8" else np.int64, copy=False)
    return as_text(column)


@np.errstate(over="ignore")
def is_any_of(values: np.ndarray, sentinels: Sequence[float]) -> np.ndarray:
    found = np.zeros(values.shape, dtype=bool)
    for sentinel in sentinels:
        found |= np.isnan(values) if math.isnan(sentinel) else values == np.float32(sentinel)
    return found


def _within(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return (values > limits[0]) & (values < limits[1])


class Fluxes(NamedTuple):
    """One band of a `Catalog`."""

    flux_njy: np.ndarray
    error_njy: np.ndarray
    state: np.ndarray
    unusable: np.ndarray


@np.errstate(all="ignore")
def to_fluxes(value: np.ndarray, error: np.ndarray, band: Band, form: CatalogFormat) -> Fluxes:
    """Interpret one band's float32 values and errors as a table holds them."""
    limit = is_any_of(value, form.not_detected)
    missing = ~limit & (np.isnan(value) | is_any_of(value, form.not_observed))
    stated_limit = ~(limit | missing) & is_any_of(error, form.limit_errors)
    error_is_sentinel = is_any_of(error, (*form.not_detected, *form.not_observed))
    if form.errors_of(band) == "ivar":
        missing |= ~(limit | stated_limit) & (error == 0)  # the usual way to say so
        error = 1 / np.sqrt(error)
    scale = np.float32(form.njy_per_unit(band))
    if form.unit_of(band) == "mag":
        limit |= ~missing & (value == np.inf)  # the magnitude of zero flux
        flux_njy = mag_to_njy(value) * scale
        error_njy = flux_njy * error / MAG_PER_LN_FLUX
        faint_error_njy = max(_FAINT_ERROR_NJY, mag_to_njy(band.depth_mag or np.inf))  # more, in a shallow survey
        sensible = _within(value, _MAG_RANGE) & (
            (error < _JUNK_MAG_ERROR) | (error_njy < faint_error_njy) | stated_limit
        )
        rows = np.flatnonzero(limit)
        limit_mag = np.where(_within(error[rows], _LIMIT_MAG_RANGE), error[rows], np.nan)
        error_njy[rows] = mag_to_njy(limit_mag) * scale / form.limit_sigma
    else:
        flux_njy, error_njy = value * scale, error * scale
        sensible = (abs(flux_njy) < _MAX_FLUX_NJY) & ~is_any_of(value, USUAL_SENTINELS)
    error_njy[error_is_sentinel] = np.nan
    error_njy[stated_limit] = flux_njy[stated_limit] / form.limit_sigma
    has_error = _within(error_njy, _ERROR_RANGE_NJY)
    unusable = ~(limit | missing | (sensible & has_error))
    limit |= stated_limit & ~unusable
    missing |= unusable
    flux_njy[limit | missing] = 0
    error_njy[missing | ~has_error] = np.nan
    state = limit * np.int8(State.UPPER_LIMIT) + missing * np.int8(State.NOT_OBSERVED)
    return Fluxes(flux_njy, error_njy, state, unusable)


@np.errstate(all="ignore")
def _band_columns(catalog: Catalog, index: int, band: Band, form: CatalogFormat) -> dict[str, np.ndarray]:
    flux, error = (column[:, index] / form.njy_per_unit(band) for column in (catalog.flux_njy, catalog.error_njy))
    state, is_mag = catalog.state[:, index], form.unit_of(band) == "mag"
    limit = state == State.UPPER_LIMIT.value
    value = flux
    if is_mag:
        limit |= (state == State.MEASURED.value) & (flux <= 0)
        value = njy_to_mag(flux)
        error = np.where(limit, njy_to_mag(error * form.limit_sigma), MAG_PER_LN_FLUX * error / flux)
    value[limit] = next(iter(form.not_detected), np.inf if is_mag else 0.0)
    value[state == State.NOT_OBSERVED.value] = next(iter(form.not_observed), np.nan)
    return {band.value: value, band.error: np.nan_to_num(error**-2) if form.errors_of(band) == "ivar" else error}


def to_columns(catalog: Catalog, survey: Survey) -> dict[str, np.ndarray]:
    """The photometry as the survey's own catalogues would hold it, where there is no Galactic dust."""
    columns: dict[str, np.ndarray] = {}
    for index, band in enumerate(survey.bands):
        columns |= _band_columns(catalog, index, band, survey.catalog)
    dust = (survey.catalog.ebv, *(band.extinction for band in survey.bands))
    return columns | {name: np.zeros(len(catalog), dtype=np.float32) for name in dust if name}
