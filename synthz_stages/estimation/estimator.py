"""Running a model's kernels over chunks of a catalogue."""

import logging

import numpy as np

from ..core.catalog import Catalog
from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid
from ..core.options.estimate import EstimateOptions
from ..core.pdfs import Flag, RedshiftPDFs
from ..kernels.interface import QUANTILES, Inputs
from ..model.model import Model
from .draws import Draws
from .flags import flag_rows

log = logging.getLogger(__name__)

SUMMARY_COLUMNS = ("zmode", "zmean", "zstd", *QUANTILES, "p_outlier")
_PROPERTY_GRID = RedshiftGrid(1.0, 400)
_PROPERTY_SUFFIXES = {"zmedian": "", "z68_lo": "_68_lo", "z68_hi": "_68_hi", "z95_lo": "_95_lo", "z95_hi": "_95_hi"}


class Estimator:
    """Call it on any chunk: a row's result depends on that row alone."""

    def __init__(self, model: Model, options: EstimateOptions, n_rows: int = 0) -> None:
        """`n_rows` is the size of the whole job, where known, by which the backend is chosen."""
        if options.properties and not model.properties:
            raise SynthZError("This model has no properties. Build it again with `properties` (--properties).")
        self.model, self._draws = model, Draws.of(model, options)
        z_max = model.survey.z_max
        self.grid = RedshiftGrid(z_max, options.n_bins) if options.n_bins else RedshiftGrid.default(z_max)
        self.n_draw, self.kernel = self._draws.n_draw, self._draws.open(model, n_rows)
        wanted = model.properties if options.properties else ()
        self._properties = [(item, self._draws.open(model, n_rows, item.network)) for item in wanted]
        log.info("Backend: %s", self.kernel.name)

    def _before_noise(self, inputs: Inputs) -> dict[str, np.ndarray]:
        """What the SYTH-Z paper takes from the PDF before marginalisation: its width and its heaviest component."""
        exact = Inputs(inputs.centre)
        mixtures = self.kernel.mixtures(exact)
        heaviest = mixtures.weight.argmax(axis=-1)[..., None]
        mean, sigma = (np.take_along_axis(part, heaviest, -1).ravel() for part in (mixtures.mean, mixtures.sigma))
        return {
            "zstd_noiseless": self.kernel.binned(exact, self.grid).summaries["zstd"],
            "zheaviest": mean.clip(0, self.grid.z_max),
            "zheaviest_std": sigma,
        }

    def _property_columns(self, inputs: Inputs) -> dict[str, np.ndarray]:
        columns: dict[str, np.ndarray] = {}
        for item, kernel in self._properties:
            (low, high), summaries = item.limits, kernel.binned(inputs, _PROPERTY_GRID).summaries
            columns |= {item.name + end: low + (high - low) * summaries[key] for key, end in _PROPERTY_SUFFIXES.items()}
        return columns

    def __call__(self, catalog: Catalog, *, out: np.ndarray | None = None) -> RedshiftPDFs:
        """`out` is where to put the density, if not in a new array."""
        inputs = self._draws.inputs(self.model, catalog)
        binned = self.kernel.binned(inputs, self.grid, out=out)
        flags = flag_rows(self.model, catalog, binned, self.grid)
        summaries = {name: binned.summaries[name] for name in SUMMARY_COLUMNS}
        if not self.model.noise_trained:
            summaries |= self._before_noise(inputs)
        summaries |= self._property_columns(inputs)
        # qp accepts a row of NaN and fails on it later, so these rows get a flat PDF and keep their place.
        failed = np.flatnonzero(flags & Flag.NO_ESTIMATE.value)
        binned.density[failed] = 1 / self.grid.z_max
        for column in summaries.values():
            column[failed] = np.nan
        columns = {"id": np.arange(len(catalog)) if catalog.id is None else catalog.id, "flags": flags, **summaries}
        if self.model.calibration.seen.size:
            columns["in_training"] = self.model.calibration.has_seen(catalog)
        return RedshiftPDFs(grid=self.grid, density=binned.density, columns=columns)
