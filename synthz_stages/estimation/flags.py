"""What is worth reporting about each row."""

from functools import reduce

import numpy as np

from ..core.catalog import Catalog, State
from ..core.grid import RedshiftGrid
from ..core.pdfs import Flag
from ..core.units import mag_to_njy
from ..kernels.interface import QUANTILES, Binned
from ..model.model import NOVELTY, Model

_GOOD_SNR = 5.0
_SECOND_PEAK = 0.15  # of the main peak's height
_EDGE_SHARE, _EDGE_PROBABILITY = 0.03, 0.1  # the top of the grid, and how much may lie there or off the grid


def _bands_per_row(condition: np.ndarray) -> np.ndarray:
    return condition.sum(axis=1, dtype=np.int16)  # several times faster than the default type


def shape_flags(density: np.ndarray, summaries: dict[str, np.ndarray], grid: RedshiftGrid) -> dict[Flag, np.ndarray]:
    """What the PDFs themselves show, whatever made them."""
    n_top, at_edge = max(1, round(_EDGE_SHARE * grid.n_bin)), summaries["p_above"] + summaries["p_below"]
    # The PDFs have left the cache, so only those are read whose top bins could hold enough.
    tail = 1 - QUANTILES["z95_hi"]
    rows = np.flatnonzero(
        (summaries["z95_hi"] >= grid.z_max - n_top * grid.width) | (at_edge + tail > _EDGE_PROBABILITY)
    )
    at_edge[rows] += density[rows, -n_top:].sum(axis=1) * grid.width
    return {
        Flag.MULTI_PEAKED: summaries["second_peak"] > _SECOND_PEAK,
        Flag.GRID_EDGE: at_edge > _EDGE_PROBABILITY,
    }


def photometry_flags(catalog: Catalog) -> dict[Flag, np.ndarray]:
    """What the photometry itself shows, whatever is done with it."""
    return {
        Flag.NO_ESTIMATE: _bands_per_row(catalog.measured) < 2,
        Flag.BAD_PHOTOMETRY: np.zeros(len(catalog), dtype=bool) if catalog.unusable is None else catalog.unusable,
        Flag.MISSING_BANDS: _bands_per_row(catalog.state == State.NOT_OBSERVED.value) > 0,
        Flag.LOW_SIGNAL: _bands_per_row(catalog.flux_njy >= _GOOD_SNR * catalog.error_njy) < 2,
    }


def pack_flags(conditions: dict[Flag, np.ndarray]) -> np.ndarray:
    return reduce(np.bitwise_or, (condition * np.int32(flag) for flag, condition in conditions.items()))


def flag_rows(model: Model, catalog: Catalog, binned: Binned, grid: RedshiftGrid) -> np.ndarray:
    reference = model.survey.reference_index
    flux_njy, error_njy = catalog.flux_njy[:, reference], catalog.error_njy[:, reference]
    brightest_njy, faintest_njy = mag_to_njy(np.array(model.mag_range))
    out_of_range = (flux_njy > brightest_njy) | (flux_njy + 3 * error_njy < faintest_njy)
    conditions = photometry_flags(catalog)
    conditions[Flag.NO_ESTIMATE] |= np.isnan(binned.summaries["zmode"])
    of_estimate = {
        Flag.UNLIKE_TRAINING: (binned.extra[:, NOVELTY] > 0) | out_of_range,
        **shape_flags(binned.density, binned.summaries, grid),
    }
    estimated = ~conditions[Flag.NO_ESTIMATE]
    return pack_flags(conditions | {flag: condition & estimated for flag, condition in of_estimate.items()})
