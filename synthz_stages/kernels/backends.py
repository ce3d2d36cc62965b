"""The choice between the backends."""

import logging

from ..core.errors import SynthZError, refuse_unknown
from ..core.network import Network
from .cpu import CpuKernel, instruction_sets, resolve_threads
from .cuda.device import device_name
from .cuda.kernel import CudaKernel
from .cuda.self_check import trial_inputs
from .interface import Kernel

BACKENDS = ("auto", "cpu", "cuda")

# About five seconds of one core. A shorter job is over before CuPy has started and compiled the kernel.
_GPU_WORTHY_MULTIPLY_ADDS_PER_THREAD = 2.5e11

logger = logging.getLogger(__name__)


def open_kernel(network: Network, *, backend: str = "auto", threads: int = 0, n_passes: int = 0) -> Kernel:
    """A kernel for `network`. Its `name` says what it runs on.

    `threads` of 0 means every core that this process may use. `n_passes` is the rows times draws expected over
    the kernel's life: "auto" takes the GPU if there is a usable one and the job is large enough to gain.
    """
    refuse_unknown([backend], BACKENDS, "backend")
    if backend == "cuda":
        return CudaKernel(network, threads=threads)
    multiply_adds = float(n_passes) * sum(weight.size for weight in network.weights)
    is_large = multiply_adds >= _GPU_WORTHY_MULTIPLY_ADDS_PER_THREAD * resolve_threads(threads)
    if backend == "auto" and is_large and describe_backends()["cuda"].startswith("available"):
        try:
            kernel = CudaKernel(network, threads=threads)
            kernel.mixtures(trial_inputs(network.n_in))  # some faults, such as a missing cuBLAS, show only in use
            return kernel
        except SynthZError as reason:
            logger.warning("There is a GPU, but the CPU will be used. %s", reason)
    return CpuKernel(network, threads=threads)


def describe_backends() -> dict[str, str]:
    """For each backend, "available (what it runs on)" or "unavailable: the reason"."""
    probes = {"cpu": lambda: f"{instruction_sets()[0]}, {resolve_threads(0)} cores", "cuda": device_name}
    descriptions = {}
    for backend, probe in probes.items():
        try:
            descriptions[backend] = f"available ({probe()})"
        except SynthZError as reason:
            descriptions[backend] = f"unavailable: {reason}"
    return descriptions
