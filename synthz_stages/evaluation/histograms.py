"""Any qp ensemble as histograms on shared bins, which is the one form that the metrics need."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

import numpy as np

from ..core.errors import SynthZError
from ..core.grid import MAX_REDSHIFT
from ..kernels.resampling import quantiles

GRIDDED = ("hist", "interp", "packed_interp")  # the parameterisations that have bins of their own
# PDFs without bins of their own get as many of these as they reach, so that all chunks share their first bins.
_LATTICE = np.expm1(np.arange(0, np.log1p(MAX_REDSHIFT), 0.002))
# What is left beyond the last bin is lost in float32's rounding, so that no PDF depends on the others in its chunk.
_TAIL, _TAIL_SIGMAS = 1e-11, 6.5
_LEAST_WEIGHT = 1e-5  # of a component that the bins must reach
_BATCH_CELLS = 2**18  # to stay in cache

Arrays = Mapping[str, Any]  # one of qp's tables: `meta` or `data`


def batches(n_obj: int, n_bin: int) -> Iterator[slice]:
    size = max(4, _BATCH_CELLS // n_bin)
    return (slice(start, start + size) for start in range(0, n_obj, size))


def _lattice_to(top: np.ndarray) -> np.ndarray:
    highest = np.max(top, initial=0.0, where=np.isfinite(top))
    return _LATTICE[: max(4, np.searchsorted(_LATTICE, highest) + 1)]


def _floats(values: Any) -> np.ndarray:
    """Rows of native floats, no wider than they came."""
    values = np.atleast_2d(values)
    return values.astype(np.float32 if values.dtype.itemsize <= 4 else np.float64, copy=False)


def _on_lattice(locs: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """CDFs that are given at each row's own points."""
    edges, levels = _lattice_to(locs[:, -1]), np.broadcast_to(levels, locs.shape)
    cdf = np.zeros((len(locs), edges.size), dtype=np.float32)
    for row in np.flatnonzero((np.diff(locs) >= 0).all(axis=1)):
        cdf[row] = np.interp(edges, locs[row], levels[row])
    return edges, cdf


def _quantile_cdf(meta: Arrays, data: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Linear between the quantiles, and on to 0 and 1 at the slope of the outermost steps, where qp ends it too."""
    levels, locs = np.ravel(meta["quants"]).astype(float), np.atleast_2d(data["locs"]).astype(float)
    first = locs[:, 0] - levels[0] * (locs[:, 1] - locs[:, 0]) / (levels[1] - levels[0])
    last = locs[:, -1] + (1 - levels[-1]) * (locs[:, -1] - locs[:, -2]) / (levels[-1] - levels[-2])
    return _on_lattice(np.column_stack([first, locs, last]), np.r_[0, levels, 1])


def _irregular_cdf(meta: Arrays, data: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """qp's own sums rectangles, which moves each PDF by half a step."""
    from scipy.integrate import cumulative_trapezoid

    locs = np.atleast_2d(data["xvals"]).astype(float)
    return _on_lattice(locs, cumulative_trapezoid(data["yvals"], locs, initial=0))


def _mixture_cdf(meta: Arrays, data: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """qp's own is NaN wherever a component of no width pads a row."""
    from scipy.special import ndtr

    weight, mean, sigma = (np.atleast_2d(data[name]).astype(np.float32) for name in ("weights", "means", "stds"))
    edges = _lattice_to((mean + _TAIL_SIGMAS * sigma)[weight > _LEAST_WEIGHT * weight.sum(axis=1, keepdims=True)])
    cdf = np.zeros((len(mean), edges.size), dtype=np.float32)
    for part in range(mean.shape[1]):
        rows = np.flatnonzero(weight[:, part])
        deviate = (edges.astype(np.float32) - mean[rows, part, None]) / np.maximum(sigma[rows, part, None], 1e-9)
        cdf[rows] += weight[rows, part, None] * ndtr(deviate)
    return edges, cdf


def parameterisation(meta: Arrays) -> str:
    """qp's name for the form of these PDFs."""
    return str(np.ravel(meta["pdf_name"]).astype(str)[0])


def _unpacked(meta: Arrays, data: Arrays) -> np.ndarray:
    """Bytes that are linear or logarithmic in each row's share of its peak. A table is many times quicker than qp."""
    share = np.linspace(0, 1, 256)
    if np.ravel(meta["packing_type"])[0]:
        share[1:] = 10 ** (np.ravel(meta["log_floor"])[0] * (1 - share[1:]))
    return share.astype(np.float32).take(data["ypacked"]) * np.reshape(data["ymax"], (-1, 1)).astype(np.float32)


def _cdf_by_qp(meta: Arrays, data: Arrays) -> tuple[np.ndarray, np.ndarray]:
    import qp

    if parameterisation(meta) == "flexzboost":  # the one form that RAIL's codes write and qp does not know by itself
        if find_spec("qp_flexzboost") is None:
            raise SynthZError("These PDFs are in FlexZBoost's own form. To read it: pip install qp-flexzboost")
        import_module("qp_flexzboost")
    ensemble = qp.from_tables({"meta": meta, "data": data})
    coarse = _LATTICE[::20]
    gained = np.diff(np.reshape(ensemble.cdf(coarse), (-1, coarse.size)))
    edges = _lattice_to(coarse[1:][(gained > _TAIL).any(axis=0)])
    return edges, np.reshape(ensemble.cdf(edges), (-1, edges.size))


_CDFS: dict[str, Callable[[Arrays, Arrays], tuple[np.ndarray, np.ndarray]]] = {
    "quant": _quantile_cdf,
    "interp_irregular": _irregular_cdf,
    "mixmod": _mixture_cdf,
}


def ensemble_tables(ensemble: Any) -> dict[str, dict[str, np.ndarray]]:
    """An ensemble as its file would hold it, with the axis that qp drops from a single row."""
    # Not by `build_tables`, which fails on a single packed row.
    data = {name: np.reshape(values, (ensemble.npdf, -1)) for name, values in ensemble.objdata.items()}
    ancil = {name: np.atleast_1d(values) for name, values in (ensemble.ancil or {}).items()}
    return {"meta": ensemble.metadata, "data": data, "ancil": ancil}


@dataclass(frozen=True, eq=False)
class Histograms:
    edges: np.ndarray  # (n_bin + 1,)
    density: np.ndarray  # (n_obj, n_bin), the mean in each bin; rows need not be normalised
    at_edges: np.ndarray | None = None  # (n_obj, n_bin + 1), for PDFs that are linear within bins and not flat

    @classmethod
    def from_tables(cls, meta: Arrays, data: Arrays) -> Self:
        kind = parameterisation(meta)
        with np.errstate(all="ignore"):  # other codes write rows of NaN
            if kind == "hist":
                return cls(np.ravel(meta["bins"]).astype(float), _floats(data["pdfs"]))
            if kind in GRIDDED:
                values = _floats(data["yvals"] if kind == "interp" else _unpacked(meta, data))
                return cls(np.ravel(meta["xvals"]).astype(float), (values[:, :-1] + values[:, 1:]) / 2, values)
            edges, cdf = _CDFS.get(kind, _cdf_by_qp)(meta, data)
            return cls(edges, np.diff(cdf).clip(0) / np.diff(edges).astype(cdf.dtype))

    def __len__(self) -> int:
        return len(self.density)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(self.edges, self.density[rows], None if self.at_edges is None else self.at_edges[rows])

    @property
    def widths(self) -> np.ndarray:
        return np.diff(self.edges).astype(np.float32)

    @property
    def centres(self) -> np.ndarray:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @cached_property
    def mass(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.density @ self.widths

    @property
    def usable(self) -> np.ndarray:
        """qp accepts rows that are NaN or all zero."""
        return np.isfinite(self.mass) & (self.mass > 0)

    @cached_property
    def probability(self) -> np.ndarray:
        """(n_obj, n_bin), summing to 1 in each row."""
        scaled = self.density * self.widths
        scaled /= self.mass[:, None]
        return scaled.astype(np.float32, copy=False)

    def cdf_at_edges(self) -> np.ndarray:
        cumulative = np.pad(np.cumsum(self.probability, axis=1), ((0, 0), (1, 0)))
        return cumulative / cumulative[:, -1:]

    def point(self, name: str) -> np.ndarray:
        """`zmode`, `zmean` or `zmedian`, for PDFs that come without it."""
        if name == "zmode" and self.at_edges is not None:
            return self.edges[self.at_edges.argmax(axis=1)]
        if name == "zmode":
            return self.centres[self.density.argmax(axis=1)]
        if name == "zmean":
            return self.probability @ self.centres.astype(np.float32)
        median = quantiles(self.probability, np.array([0.5]))[:, 0]
        return np.interp(median, np.arange(self.edges.size), self.edges)

    def integrals(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The exact integrals over other bins, and over all redshifts, in the PDFs' own normalisation."""
        from scipy.sparse import csr_array

        knots = np.union1d(self.edges, edges.clip(self.edges[0], self.edges[-1]))
        middle, length = (knots[1:] + knots[:-1]) / 2, np.diff(knots)
        source = (np.searchsorted(self.edges, middle) - 1).clip(0)
        target = (np.searchsorted(edges, middle) - 1) % edges.size  # the last is for all that is off the new bins
        values = self.density
        if self.at_edges is not None:
            values, share = self.at_edges, (middle - self.edges[source]) / np.diff(self.edges)[source]
            source, target = np.r_[source, source + 1], np.tile(target, 2)
            length = np.r_[1 - share, share] * np.tile(length, 2)
        integrator = csr_array((length.astype(values.dtype), (target, source)), (edges.size, values.shape[1]))
        mass = np.empty((len(values), edges.size), dtype=values.dtype)
        for rows in batches(*values.shape):
            mass[rows] = (integrator @ values[rows].clip(0, np.inf).T).T
        return mass[:, :-1], mass.sum(axis=1)

    def rebinned(self, edges: np.ndarray) -> "Histograms":
        """On other bins. Probability beyond them is dropped, and the rest is not scaled up."""
        return Histograms(edges, self.integrals(edges)[0] / np.diff(edges))

    def added(self, other: "Histograms") -> "Histograms":
        """Row by row, for two chunks of one ensemble: the bins of one are the first bins of the other."""
        short, long = sorted((self, other), key=lambda part: part.edges.size)
        padding = ((0, 0), (0, long.edges.size - short.edges.size))
        return Histograms(long.edges, long.density + np.pad(short.density, padding))

    def stacked(self, membership: np.ndarray) -> "Histograms":
        """Sums of the normalised PDFs, one for each row of the (n_stack, n_obj) mask."""
        return Histograms(self.edges, (membership.astype(np.float32) @ self.probability) / np.diff(self.edges))
