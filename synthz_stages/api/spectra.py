"""Reading the galaxies that have a usable true redshift."""

import logging
from typing import Any

import numpy as np

from ..core.catalog import Catalog
from ..core.errors import SynthZError
from ..core.grid import STARS_BELOW
from ..core.survey import Survey
from ..evaluation.repeats import number_listed, report_repeats
from ..io.catalog_reader import CatalogReader
from ..io.tables import open_table
from ..model.model import Model
from .table_checks import check_table

log = logging.getLogger(__name__)

FEWEST_SPECTRA = 10


def read_spectra(
    table: Any, columns: Survey, target: Survey, model: Model | None = None, *, trusted: bool = False
) -> tuple[Catalog, np.ndarray, dict[str, int]]:
    """The usable rows, their redshifts, and how many rows were left out for each reason."""
    reader = CatalogReader(open_table(table), columns, target, redshifts=True)
    check_table(reader, model, trusted=trusted)
    parts, left_out = [], dict.fromkeys(("no redshift, or a star's", "beyond z_max", "fewer than two bands"), 0)
    for chunk in reader.chunks(100_000):
        assert chunk.redshift is not None
        keep = np.ones(len(chunk), dtype=bool)
        tests = (chunk.redshift > STARS_BELOW, chunk.redshift <= target.z_max, chunk.measured.sum(axis=1) >= 2)
        for reason, passes in zip(left_out, tests, strict=True):
            left_out[reason] += int((keep & ~passes).sum())
            keep &= passes
        parts.append(chunk[keep])
    catalog = Catalog.concatenate(parts)
    reasons = "; ".join(f"{count:,} left out: {reason}" for reason, count in left_out.items() if count)
    if len(catalog) < FEWEST_SPECTRA:
        raise SynthZError(f"Only {len(catalog)} rows have a usable redshift; it takes {FEWEST_SPECTRA}. {reasons}")
    log.info("%s galaxies with redshifts%s", f"{len(catalog):,}", reasons and f" ({reasons})")
    assert catalog.redshift is not None
    return catalog, catalog.redshift, left_out


def galaxies_of(catalog: Catalog) -> np.ndarray:
    """A number for each row, from 0, which is the same for all the listings of one galaxy."""
    assert catalog.redshift is not None
    galaxies = number_listed(catalog, catalog.redshift)
    report_repeats(galaxies)
    return galaxies
