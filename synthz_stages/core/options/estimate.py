"""Options of `estimate`."""

from dataclasses import dataclass

from .base import ThreadOptions, option


@dataclass(frozen=True, kw_only=True)
class KernelOptions(ThreadOptions):
    backend: str = option("auto", "where the kernel runs", choices=("auto", "cpu", "cuda"))
    draws: int = option(
        512, "noise draws, for a model trained without noise; 0 leaves the noise out", within=(0, 65_536)
    )
    draw_in: str = option(
        "flux", "what those draws scatter: each band's flux, or each colour by itself", choices=("flux", "colours")
    )


@dataclass(frozen=True, kw_only=True)
class EstimateOptions(KernelOptions):
    chunk_size: int = option(20_000, "rows held in memory at a time", within=(1, 100_000_000))
    n_bins: int = option(0, "redshift bins; 0 gives at least 300, none wider than 0.01", within=(0, 20_000))
    properties: bool = option(False, "add mass, star formation rate and dust, from a model built with them")
