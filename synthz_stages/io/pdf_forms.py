"""The forms in which PDFs are stored, each one of qp's. A row's values depend on that row alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.pdfs import RedshiftPDFs
from ..kernels.resampling import as_log_levels, at_points, quantiles
from .formats.base import Chunk

# A byte each, and four for the peak. That leaves 68 of 240 for the id, flags and summaries.
COMPACT_POINTS = 168
_LOG_FLOOR = -6.0  # 255 steps of 5.6% reach from the peak down to this power of ten
_LOG_PACKING = 1  # qp's PackingType.log_from_rowmax
_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 151))) / 2  # closer in the tails, where quantiles lie far apart
_TAIL = 1e-5  # left beyond the levels 0 and 1, which would otherwise be the ends of the grid


@dataclass(frozen=True, eq=False)
class StoredPDFs:
    """qp's three tables."""

    meta: dict[str, Any]
    data: Chunk  # empty if only summaries are kept
    ancil: Chunk
    n_rows: int


def store(pdfs: RedshiftPDFs, form: str) -> StoredPDFs:
    """`form` is one of PDF_FORMS."""
    meta: dict[str, Any]
    if form == "hist":
        meta, data = {"pdf_name": "hist", "bins": pdfs.grid.edges}, {"pdfs": pdfs.density}
    elif form == "interp":
        meta, data = (
            {"pdf_name": "interp", "xvals": pdfs.grid.edges},
            {"yvals": at_points(pdfs.density, pdfs.grid.n_bin + 1)},
        )
    elif form == "quant":
        meta = {"pdf_name": "quant", "quants": _LEVELS, "ensure_extent": False}
        data = {"locs": quantiles(pdfs.density, _LEVELS.clip(_TAIL, 1 - _TAIL), pdfs.grid.width)}
    elif form == "compact":
        points = np.linspace(0, pdfs.grid.z_max, COMPACT_POINTS)
        meta = {"pdf_name": "packed_interp", "xvals": points, "packing_type": _LOG_PACKING, "log_floor": _LOG_FLOOR}
        levels, peak = as_log_levels(pdfs.density, COMPACT_POINTS, 10**_LOG_FLOOR)
        data = {"ypacked": levels, "ymax": peak}
    else:
        meta, data = {}, {}
    return StoredPDFs(meta, data, pdfs.columns, len(pdfs))
