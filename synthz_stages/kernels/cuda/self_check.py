"""Compares a few of the GPU's rows with the CPU's, since a driver or compiler fault gives no other sign."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...core.errors import SynthZError
from ...core.network import Network
from ..base import BaseKernel
from ..cpu import CpuKernel
from ..interface import Inputs
from ..reference import ReferenceKernel

_ROWS = 8
_TOLERANCE = 5e-3  # relative and absolute; rounding alone gives about 1e-5


def trusted_kernel(network: Network, threads: int) -> BaseKernel:
    """The C++ kernel, or the reference in a checkout that has not been built."""
    try:
        return CpuKernel(network, threads=threads)
    except SynthZError:
        return ReferenceKernel(network)


def rows_to_check(n_obj: int) -> np.ndarray:
    """Spread from the first row to the last, so that they come from different blocks and chunks."""
    return np.linspace(0, n_obj - 1, min(n_obj, _ROWS)).astype(int)


def trial_inputs(n_in: int) -> Inputs:
    return Inputs(np.linspace(-1, 1, _ROWS * n_in).reshape(_ROWS, n_in))


def _in_every_array(conditions: Iterable[np.ndarray]) -> np.ndarray:
    return np.all([condition.all(axis=tuple(range(1, condition.ndim))) for condition in conditions], axis=0)


def confirms(name: str, found: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> bool:
    """Raises if the results disagree. False if every row is a bad one, which proves nothing."""
    pairs = zip(found, expected, strict=True)
    close = (np.isclose(ours, theirs, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True) for ours, theirs in pairs)
    n_differing = np.count_nonzero(~_in_every_array(close))
    n_good = np.count_nonzero(_in_every_array(map(np.isfinite, expected)))
    # One among several may differ: rounding can pick the other of two equal peaks, or grow with absurd inputs.
    if n_differing > (n_good > _ROWS // 2):
        raise SynthZError(
            f"The backend {name} disagrees with the CPU on {n_differing} of {len(found[0])} rows checked, so its "
            "results were discarded. Use the backend 'cpu', and report this with your GPU and CuPy version."
        )
    return bool(n_good)
