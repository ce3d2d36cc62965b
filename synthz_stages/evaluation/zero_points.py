"""How far the mean redshift of a sample moves within the posterior of a model's zero-points."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..core.catalog import Catalog
from ..core.options.estimate import EstimateOptions
from ..estimation.estimator import Estimator
from ..model.calibration import shifted
from ..model.model import Model

PROVENANCE_KEY = "zero_point_shifts"
MOST_ROWS = 8000
_ROWS_PER_SLICE, _MOST_SLICES, _MOST_MODES = 50, 24, 8
_OPTIONS = EstimateOptions(backend="cpu", threads=1, draws=16)  # both sides of a difference share their few draws


@dataclass(frozen=True, eq=False)
class ZeroPointShifts:
    """Small enough to travel in the provenance of a file of PDFs, which has neither the model nor the photometry."""

    redshift: np.ndarray  # (n_slice,), increasing point estimates
    shift: np.ndarray  # (n_slice, n_mode), of the mean redshift there, for 1 sigma along each independent mode

    def at(self, point: np.ndarray) -> np.ndarray:
        """(n_obj, n_mode)"""
        return np.column_stack([np.interp(point, self.redshift, mode) for mode in self.shift.T])

    def to_dict(self) -> dict[str, Any]:
        return {"redshift": self.redshift.round(4).tolist(), "shift": self.shift.round(6).tolist()}

    @classmethod
    def recorded_in(cls, provenance: dict[str, Any]) -> Self | None:
        record = provenance.get(PROVENANCE_KEY)
        return cls(np.array(record["redshift"]), np.array(record["shift"])) if record else None


def measure_shifts(model: Model, catalog: Catalog) -> ZeroPointShifts | None:
    """Estimate `catalog` again at 1 sigma either way along each axis of the posterior. None if there is none.

    Galaxies stay in the slices that they are in now, as they stay in the bins that a survey has put them in.
    """
    variance, axes = np.linalg.eigh(model.calibration.offset_covariance)
    steps_mag = (axes * np.sqrt(variance.clip(0))).T[variance > 1e-12]
    if not steps_mag.size:
        return None
    catalog = catalog[np.random.default_rng(0).permutation(len(catalog))[:MOST_ROWS]]
    estimator = Estimator(model, _OPTIONS)

    def estimate(name: str, offset_mag: np.ndarray) -> np.ndarray:
        return estimator(shifted(catalog, offset_mag)).columns[name].astype(float)

    point = estimate("zmode", 0 * variance)
    moved = np.column_stack([(estimate("zmean", step) - estimate("zmean", -step)) / 2 for step in steps_mag])
    rows = np.flatnonzero(np.isfinite(point + moved.sum(axis=1)))
    if not rows.size:
        return None
    slices = np.array_split(rows[np.argsort(point[rows])], np.clip(rows.size // _ROWS_PER_SLICE, 1, _MOST_SLICES))
    left, size, _ = np.linalg.svd([moved[part].mean(axis=0) for part in slices], full_matrices=False)
    return ZeroPointShifts(np.array([np.median(point[part]) for part in slices]), (left * size)[:, :_MOST_MODES])


def with_zero_point_shifts(model: Model, catalog: Catalog) -> Model:
    """`model`, having recorded its shifts on `catalog`, for the provenance of every output to carry."""
    provenance = {key: value for key, value in model.provenance.items() if key != PROVENANCE_KEY}
    if shifts := measure_shifts(model, catalog):
        provenance[PROVENANCE_KEY] = shifts.to_dict()
    return replace(model, provenance=provenance)
