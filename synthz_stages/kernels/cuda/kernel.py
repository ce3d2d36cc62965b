"""The CUDA kernel. It takes NumPy or CuPy arrays, and returns NumPy arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.grid import RedshiftGrid
from ...core.network import Network
from ..base import BaseKernel, to_host_float32
from ..cpu import resolve_threads
from ..interface import Inputs
from .device import device_name, explaining, import_cupy
from .pipeline import Pipeline
from .program import DeviceArray, Program
from .self_check import confirms, rows_to_check, trusted_kernel

# Keeps a launch far shorter than the watchdog of a GPU that drives a display allows.
_MAX_PASSES_PER_CHUNK = 2**23

# Does part of a job again, given another kernel, the sample's inputs, its row numbers, and arrays to fill.
_Repeat = Callable[[BaseKernel, Inputs, np.ndarray, tuple[np.ndarray, ...]], None]


class CudaKernel(BaseKernel):
    """Runs on the device that is CuPy's current one when it is made. `threads` copy results, and check them."""

    def __init__(self, network: Network, *, threads: int = 0) -> None:
        self._threads = resolve_threads(threads)
        self._cupy = import_cupy()
        with explaining("The CUDA kernel could not be prepared"):
            self._device_id = self._cupy.cuda.Device().id
            self._program = Program(self._cupy, network)
            self._pipeline = Pipeline(self._cupy, self._threads)
        layers = "fused" if self._program.layout.is_fused else "cuBLAS"
        super().__init__(network, f"cuda ({device_name()}, {layers} fp32)")
        self._checked: set[tuple[str, bool]] = set()

    def _convert(self, array: np.ndarray) -> np.ndarray:
        found: Any = array
        if isinstance(found, self._cupy.ndarray) and found.device.id == self._device_id:
            with self._cupy.cuda.Device(self._device_id):
                return self._cupy.asarray(array, dtype=np.float32, order="C")
        return to_host_float32(array)

    def _fill_mixtures(self, inputs: Inputs, out: tuple[np.ndarray, ...]) -> None:
        self._run("mixtures", inputs, out, lambda cpu, sample, _, theirs: cpu._fill_mixtures(sample, theirs))

    def _fill_binned(self, inputs: Inputs, grid: RedshiftGrid, out: tuple[np.ndarray, ...]) -> None:
        def repeat(cpu: BaseKernel, sample: Inputs, _: np.ndarray, theirs: tuple[np.ndarray, ...]) -> None:
            cpu._fill_binned(sample, grid, theirs)

        self._run("binned", inputs, out, repeat, scalars=(np.int32(grid.n_bin), np.float32(grid.z_max)))

    def _fill_log_density(self, inputs: Inputs, redshift: np.ndarray, out: np.ndarray) -> None:
        def repeat(cpu: BaseKernel, sample: Inputs, rows: np.ndarray, theirs: tuple[np.ndarray, ...]) -> None:
            cpu._fill_log_density(sample, to_host_float32(redshift[rows]), *theirs)

        self._run("log_density", inputs, (out,), repeat, columns=(redshift,))

    def _run(
        self,
        result: str,
        inputs: Inputs,
        out: tuple[np.ndarray, ...],
        repeat: _Repeat,
        *,
        scalars: Sequence[np.generic] = (),
        columns: Sequence[np.ndarray] = (),
    ) -> None:
        """Run the kernel named `result`, which takes `scalars`, then the per-row `columns`, then `out`."""
        if inputs.n_obj == 0:
            return
        with explaining("The CUDA kernel failed"), self._cupy.cuda.Device(self._device_id):
            deviates = None if inputs.deviates is None else self._cupy.asarray(inputs.deviates)
            drawn = [inputs.centre] if inputs.scale is None else [inputs.centre, inputs.scale]

            def compute(sources: list[DeviceArray], results: list[DeviceArray]) -> None:
                chunk = Inputs(sources[0], None if deviates is None else sources[1], deviates)
                self._program.launch(result, chunk, [*scalars, *sources[len(drawn) :], *results])

            self._pipeline.run(
                compute,
                [*drawn, *columns],
                out,
                max_rows=_MAX_PASSES_PER_CHUNK // inputs.n_draw,
                scratch_bytes_per_row=inputs.n_draw * self._program.scratch_bytes_per_pass(),
            )
            use = (result, deviates is None)
            if use not in self._checked and self._check(inputs, out, repeat):
                self._checked.add(use)

    def _check(self, inputs: Inputs, out: tuple[np.ndarray, ...], repeat: _Repeat) -> bool:
        rows = rows_to_check(inputs.n_obj)
        found = [array[rows] for array in out]
        expected = tuple(np.empty_like(array) for array in found)
        sample = inputs[rows].checked(self.network.n_in, to_host_float32)
        repeat(trusted_kernel(self.network, self._threads), sample, rows, expected)
        return confirms(self.name, found, expected)
