"""Refusing photometry that cannot be what the survey file says, with the likely cause.

A table is judged by its first rows. With too few of them to judge by, odd rows are flagged and not refused.
"""

import logging
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..core.catalog import State
from ..core.errors import SynthZError
from ..core.survey import COUNTS
from ..core.units import UNITS, njy_to_mag, unit_named
from ..model.noise import NoiseModel, typical_error_njy
from .catalog_reader import CatalogReader
from .columns import USUAL_SENTINELS, Fluxes, is_any_of, to_fluxes

log = logging.getLogger(__name__)

ANY_SURVEY_MAG_RANGE = (9.0, 32.0)
_FEWEST = 10
_LARGEST_STEP_MAG = 6.0  # between neighbouring bands; a Lyman break is smaller, since the fainter band's error counts
_FAR_ERRORS, _NEAR_ERRORS = np.log(10), np.log(2.5)  # ln of a catalogue's errors over a model's


def look_like_magnitudes(value: np.ndarray, error: np.ndarray) -> bool:
    """Magnitudes crowd into a narrow range, and their errors are far smaller than they are."""
    low, middle, high = np.quantile(value, [0.05, 0.5, 0.95])
    return bool(low > 9 and high < 36 and high < 1.8 * low and np.median(error) < middle / 15)


def repeated_values(value: np.ndarray) -> np.ndarray:
    """Values that recur far more often than a measurement would, however coarsely it was rounded."""
    distinct, counts = np.unique(value, return_counts=True)
    often = max(_FEWEST, value.size / 200)
    if distinct.size < 3 * _FEWEST or counts.max() < often:
        return distinct[:0]
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(counts, 5, constant_values=1), 11)
    return distinct[counts >= np.maximum(often, 20 * np.median(nearby, axis=1))]


def _mostly_positive(flux_njy: np.ndarray) -> bool:
    return bool(np.count_nonzero(flux_njy > 0) > flux_njy.size / 2)


class _Sample:
    """The first rows of one band that claim to be measurements."""

    def __init__(self, reader: CatalogReader, index: int) -> None:
        self.index, self.form, self.label = index, reader.form, reader.table.label
        self.band, self.value_name, self.error_name = reader.bands[index]
        self.unit = self.form.unit_of(self.band)
        value, error = reader.head[self.value_name], reader.head[self.error_name]
        sentinels = (*self.form.not_detected, *self.form.not_observed)
        self._present = np.isfinite(value) & ~is_any_of(value, sentinels) & ~is_any_of(error, self.form.limit_errors)
        self.all = to_fluxes(value, error, self.band, self.form)
        self._all_values = value
        usable = self._present & (error > 0) & np.isfinite(error) & ~is_any_of(value, USUAL_SENTINELS)
        usable &= (value != error) & ~(is_any_of(value, (0, 99)) & (self.unit == "mag"))
        self.value, self.error = value[usable], error[usable]
        self._as_stated = Fluxes(*(column[usable] for column in self.all))
        self.sigma = self.error**-0.5 if self.form.errors_of(self.band) == "ivar" else self.error

    def read_as(self, unit: str) -> Fluxes:
        if unit == self.unit:
            return self._as_stated
        return to_fluxes(self.value, self.error, replace(self.band, unit=unit), self.form)

    def median_mag(self, unit: str) -> float:
        """Of the values that can be read in `unit`; NaN if under half can."""
        flux_njy = self.read_as(unit).flux_njy
        return float(np.median(njy_to_mag(flux_njy[flux_njy > 0]))) if _mostly_positive(flux_njy) else np.nan

    def refuse(self, problem: str) -> SynthZError:
        return SynthZError(f"{self.label}: band {self.band.name} (column {self.value_name!r}) {problem}")

    def check_sentinels(self) -> None:
        measured = self._all_values[self.all.state == State.MEASURED.value]
        for value in repeated_values(measured):
            if value != 0:  # a flux of zero with an error is a fair way to write a non-detection
                raise self.refuse(
                    f"is exactly {value:g} in {(measured == value).sum()} of the first {self._all_values.size} rows, "
                    "which looks like a sentinel. List it under not_detected or not_observed in the survey file."
                )
        if (count := self.all.unusable.sum()) >= max(3, self._all_values.size / 100):
            values, counts = np.unique(self._all_values[self.all.unusable], return_counts=True)
            cause = (
                f"most are {values[counts.argmax()]:g}; if a sentinel, list it under not_detected or not_observed"
                if counts.max() > count / 2
                else f"look at their errors, in column {self.error_name!r}"
            )
            log.warning(
                "Band %s is nonsensical in %d of the first %d rows, which are flagged and go without it: %s",
                self.band.name, count, self._all_values.size, cause,
            )  # fmt: skip


def _check_labels(reader: CatalogReader, sample: _Sample) -> None:
    """What the file itself says of its columns."""
    stated = unit_named(reader.table.unit(sample.value_name))
    if stated not in (None, sample.unit) and sample.unit != COUNTS:
        raise sample.refuse(
            f"is in {stated} by the file's own account, and not in {sample.unit}. Set `unit` to {stated}."
        )
    if "ivar" in sample.error_name.lower() and sample.form.errors_of(sample.band) != "ivar":
        raise sample.refuse(
            f'has errors in {sample.error_name!r}, which look like inverse variances. Set errors = "ivar".'
        )


def _check_crossed_names(samples: list[_Sample]) -> None:
    names = {sample.band.name for sample in samples}
    for role in ("value_name", "error_name"):
        columns = {sample.band.name: getattr(sample, role) for sample in samples}
        named = {band: names.intersection(re.split(r"[\W_]+", column)) for band, column in columns.items()}
        for band, found in named.items():
            if len(found) == 1 and band not in found and named[other := min(found)] == {band}:
                raise SynthZError(
                    f"Band {band} reads column {columns[band]!r} and band {other} reads {columns[other]!r}: they look "
                    "swapped. Mend the survey file or, if the table's names are wrong, rename its columns."
                )


def _error_excess(sample: _Sample, unit: str, noise: NoiseModel) -> float:
    """ln of the band's errors over those that the model expects at these fluxes."""
    fluxes = sample.read_as(unit)
    known = ~fluxes.unusable
    expected = typical_error_njy(noise.ln_error_njy[:, [sample.index]], fluxes.flux_njy[known, None]).ravel()
    return float(np.median(np.log(fluxes.error_njy[known] / expected)))


def _check_brightness(sample: _Sample, mag_range: tuple[float, float], noise: NoiseModel | None) -> None:
    like_mags = look_like_magnitudes(sample.value, sample.sigma)

    def in_range(unit: str) -> bool:
        return mag_range[0] <= sample.median_mag(unit) <= mag_range[1]

    as_stated = (sample.unit == "mag") == like_mags and in_range(sample.unit)
    if as_stated and (noise is None or abs(_error_excess(sample, sample.unit, noise)) < _NEAR_ERRORS):
        return  # the usual case, in which no other unit need be tried
    fits = list(filter(in_range, dict.fromkeys((sample.unit, *UNITS))))
    likely = [unit for unit in fits if (unit == "mag") == like_mags] or fits
    if noise is not None:  # a factor of 1000 can leave magnitudes in range, but not errors too
        excess = {unit: abs(_error_excess(sample, unit, noise)) for unit in likely}
        near = sorted((unit for unit in likely if excess[unit] < _NEAR_ERRORS), key=excess.__getitem__)
        likely = [*near, *(unit for unit in likely if not near or _NEAR_ERRORS <= excess[unit] < _FAR_ERRORS)]
        if sample.unit in likely and excess[sample.unit] > _NEAR_ERRORS:
            factor = np.exp(_error_excess(sample, sample.unit, noise))
            found = f"has errors {factor:.2g} times those that the model was built for"
            if excess[sample.unit] > _FAR_ERRORS:
                raise sample.refuse(
                    f"{found}, so the model is for another survey, or these are not 1-sigma errors. Build a model on "
                    "this catalogue (`synthz build --catalog`), or skip this check (--trust-columns)."
                )
            advice = f"they would match in {near[0]}, so check `unit`" if near else "one built on them would do better"
            log.warning("Band %s, by which the table is judged, %s; %s", sample.band.name, found, advice)
    if sample.unit in likely:
        return
    if look_like_magnitudes(sample.error, sample.value) and sample.unit == "mag":
        raise sample.refuse(f"holds what look like errors, and {sample.error_name!r} magnitudes. Swap value and error.")
    advice = f"They look like {' or '.join(likely)}" if likely else "No unit brings them into that range"
    raise sample.refuse(
        f"has a median value of {np.median(sample.value):.4g} and error of {np.median(sample.sigma):.2g}, which cannot "
        f"be in {sample.unit} for galaxies of magnitude {mag_range[0]:.1f} to {mag_range[1]:.1f}. {advice}. "
        "Set `unit` in the survey file's [catalog] table, or build a model for a catalogue of this depth."
    )


def _check_steps(samples: list[_Sample]) -> None:
    """Each band against the next, which finds one that is in a unit of its own."""
    for sample in samples:
        unreadable = sample.unit == "mag" and not _mostly_positive(sample.read_as("mag").flux_njy)
        if unreadable and np.unique(sample.value).size >= _FEWEST:
            raise sample.refuse(
                f"has a median of {np.median(sample.value):.4g}, so is no magnitude. Give it its own `unit`."
            )
    for pair in pairwise(samples):
        both = (pair[0].all.state == State.MEASURED.value) & (pair[1].all.state == State.MEASURED.value)
        for bright, faint in (pair, pair[::-1]) if both.sum() >= _FEWEST else ():
            at_least = (bright.all.flux_njy - 3 * bright.all.error_njy)[both]
            at_most = (abs(faint.all.flux_njy) + faint.all.error_njy)[both]
            if (step := np.median(njy_to_mag(at_most) - njy_to_mag(at_least))) > _LARGEST_STEP_MAG:
                raise bright.refuse(
                    f"is {step:.1f} mag brighter than band {faint.band.name}, which no galaxy is. One of them is "
                    "probably in another unit: give that band its own `unit`."
                )


def check_unit(
    reader: CatalogReader, mag_range: tuple[float, float] = ANY_SURVEY_MAG_RANGE, noise: NoiseModel | None = None
) -> None:
    """Check units, sentinels and the columns' names. `mag_range` and `noise` are a model's, where there is one."""
    samples = [_Sample(reader, index) for index in sorted(reader.bands)]
    for sample in samples:
        _check_labels(reader, sample)
    _check_crossed_names(samples)
    reader.extinction.check(reader.head)
    if filled := [sample for sample in samples if sample.value.size >= _FEWEST]:
        # Brightness is judged in the reference band, or the nearest to it that many rows have.
        most = max(sample.value.size for sample in filled)
        common = [sample for sample in filled if sample.value.size >= most / 2]
        _check_brightness(min(common, key=lambda s: abs(s.index - reader.survey.reference_index)), mag_range, noise)
        _check_steps(filled)
    for sample in samples:
        sample.check_sentinels()
