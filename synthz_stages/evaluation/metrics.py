"""The scores of PDFs and of their point estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ..kernels.interface import OUTLIER_CUT
from .histograms import Histograms, batches

NMAD_FACTOR = 1.48  # equation 7 of the SYTH-Z paper
_CONTROL_ROWS = 20_000
_PIT_TAIL = 1e-4  # a PIT nearer than this to 0 or 1 is a redshift that its PDF had ruled out
_LEVELS = (np.arange(200) + 0.5) / 200


def median_error(values: np.ndarray) -> float:
    """The bootstrap error of a median, without resampling.

    A resample's median is the sample's quantile at a Beta-distributed level (Maritz & Jarrett 1978).
    """
    from scipy.special import betaincinv

    n = values.size
    return float(np.sort(values)[(n * betaincinv((n + 1) / 2, (n + 1) / 2, _LEVELS)).astype(int)].std())


def mean_error(values: np.ndarray) -> float:
    """The bootstrap error of a mean, which has this closed form."""
    return float(values.std(dtype=float) / np.sqrt(values.size))


def iqr_sigma(error: np.ndarray) -> float:
    """The interquartile range, scaled to be the standard deviation of a normal distribution."""
    return float(np.ptp(np.quantile(error, [0.25, 0.75])) / 1.349)


def pit_metrics(pit: np.ndarray) -> dict[str, float]:
    """Distances from a flat distribution: Kolmogorov and Smirnov's, Cramer and von Mises', Anderson and Darling's."""
    pit, n = np.sort(pit), pit.size
    level = (np.arange(n) + 0.5) / n
    inner = pit.clip(_PIT_TAIL, 1 - _PIT_TAIL)  # or one ruled-out redshift would make the last infinite
    return {
        "pit_ks": float(abs(pit - level).max()),
        "pit_cvm": float(1 / (12 * n) + np.sum((pit - level) ** 2)),
        "pit_ad": float(-n - 2 * np.sum(level * np.log(inner * (1 - inner[::-1])))),
        "pit_outliers": float(np.mean(inner != pit)),
    }


@dataclass(frozen=True, kw_only=True, eq=False)
class GalaxyScores:
    """One value per galaxy, from which every metric follows, for the whole sample or any part of it."""

    redshift: np.ndarray
    point: np.ndarray
    pit: np.ndarray  # the probability below the true redshift
    cde_loss: np.ndarray  # the integral of p squared, less twice p at the true redshift (Izbicki & Lee 2017)
    crps: np.ndarray  # the integral of (CDF - a step at the true redshift) squared

    def __len__(self) -> int:
        return len(self.redshift)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(**{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(**{f.name: np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)})

    @property
    def error(self) -> np.ndarray:
        return (self.point - self.redshift) / (1 + self.redshift)

    def metrics(self) -> dict[str, float]:
        error = self.error
        return {
            "n": len(self),
            "nmad": NMAD_FACTOR * float(np.median(abs(error))),
            "outliers": float(np.mean(abs(error) > OUTLIER_CUT)),
            "bias": float(np.median(error)),
            "cde_loss": float(self.cde_loss.mean(dtype=float)),
            **pit_metrics(self.pit),
            "iqr_sigma": iqr_sigma(error),
            "crps": float(self.crps.mean(dtype=float)),
            "coverage_68": float(np.mean(self._covered(0.68))),
            "coverage_95": float(np.mean(self._covered(0.95))),
        }

    def bootstrap_errors(self) -> dict[str, float]:
        """The standard deviation of each metric over resamples of the galaxies, as `<metric>_err`."""
        error = self.error
        return {
            "nmad_err": NMAD_FACTOR * median_error(abs(error)),
            "outliers_err": mean_error(abs(error) > OUTLIER_CUT),
            "bias_err": median_error(error),
            "cde_loss_err": mean_error(self.cde_loss),
            "crps_err": mean_error(self.crps),
            "coverage_68_err": mean_error(self._covered(0.68)),
            "coverage_95_err": mean_error(self._covered(0.95)),
        }

    def pit_histogram(self, n_bin: int) -> dict[str, np.ndarray]:
        density, edges = np.histogram(self.pit, n_bin, (0, 1), density=True)
        return {"low": edges[:-1], "high": edges[1:], "density": density}

    def _covered(self, level: float) -> np.ndarray:
        return abs(self.pit - 0.5) < level / 2


def _pit_loss_and_crps(pdfs: Histograms, redshift: np.ndarray) -> np.ndarray:
    """Exact integrals, so that coarse bins lose nothing; only CRPS takes a sloping bin as flat."""
    edges, widths, probability, rows = pdfs.edges, pdfs.widths, pdfs.probability, np.arange(len(redshift))
    clipped = redshift.clip(edges[0], edges[-1])
    index = (np.searchsorted(edges, clipped, side="right") - 1).clip(max=widths.size - 1)
    width, held = widths[index], probability[rows, index]
    share = (clipped - edges[index]) / width  # of its bin, that lies below the true redshift

    cdf, squared = np.cumsum(probability, axis=1), probability**2
    above = cdf[rows, index]
    flat_pit = above - held * (1 - share)
    pit, at_truth, norm = flat_pit, held / width, squared @ (1 / widths)
    if pdfs.at_edges is not None:
        rise = np.diff(pdfs.at_edges) / pdfs.mass[:, None]
        pit = pit - rise[rows, index] * width * share * (1 - share) / 2
        at_truth = at_truth + rise[rows, index] * (share - 0.5)
        norm = norm + rise**2 @ widths / 12

    # At each bin's centre, the CDF less the step; the bin that holds the step is then put right.
    cdf -= probability / 2
    cdf -= np.arange(widths.size, dtype=np.int32) > index[:, None].astype(np.int32)
    crps = (cdf * cdf) @ widths + squared @ widths / 12 + width * (1 - share) * (1 - flat_pit - above)
    return np.array([pit.clip(0, 1), norm - 2 * at_truth * (clipped == redshift), crps + abs(redshift - clipped)])


def score_galaxies(pdfs: Histograms, point: np.ndarray, redshift: np.ndarray) -> GalaxyScores:
    parts = batches(max(len(redshift), 1), pdfs.edges.size)
    pit, cde_loss, crps = np.hstack([_pit_loss_and_crps(pdfs[rows], redshift[rows]) for rows in parts])
    return GalaxyScores(redshift=redshift, point=point, pit=pit, cde_loss=cde_loss, crps=crps)


def score_control(redshift: np.ndarray) -> GalaxyScores:
    """A code that ignores photometry and gives every galaxy the sample's own n(z), like trainZ (Schmidt et al. 2020).

    Its PIT is flat, which is why a flat PIT alone proves nothing.
    """
    redshift = np.sort(redshift)
    if redshift.size > _CONTROL_ROWS:
        redshift = redshift[((np.arange(_CONTROL_ROWS) + 0.5) * redshift.size / _CONTROL_ROWS).astype(int)]
    counts, edges = np.histogram(redshift, int(np.clip(np.sqrt(redshift.size), 1, 100)))
    pdfs = Histograms(edges, np.broadcast_to(counts.astype(np.float32), (redshift.size, counts.size)))
    return score_galaxies(pdfs, np.full(redshift.size, np.median(redshift)), redshift)
