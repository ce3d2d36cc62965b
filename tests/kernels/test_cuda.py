"""What only the CUDA backend has: streaming, device arrays, barriers and the self-check."""

from contextlib import nullcontext

import numpy as np
import pytest

from synthz_stages.core.errors import SynthZError
from synthz_stages.kernels import Inputs
from synthz_stages.kernels.cuda import pipeline, program, self_check
from synthz_stages.kernels.cuda.kernel import CudaKernel
from synthz_stages.kernels.cuda.source import choose_layout, cuda_source
from synthz_stages.kernels.reference import ReferenceKernel
from synthz_stages.kernels.testing import PAPER_LAYERS, random_inputs, random_network

from .fake_cupy import Stream
from .parity import GRID, NETWORKS, all_results, assert_identical, assert_matches_reference, redshifts_for

DEFAULT, SMALL = NETWORKS["default"], NETWORKS["marginalised"]
SOURCE_LINES = cuda_source(DEFAULT, choose_layout(DEFAULT)).splitlines()
BARRIERS = [number for number, line in enumerate(SOURCE_LINES, start=1) if "__syncthreads()" in line]


def test_the_test_networks_cover_every_layout():
    layouts = [choose_layout(NETWORKS[name]) for name in ("default", "many inputs", "many components", "wide")]
    assert [layout.is_fused and layout.tile for layout in layouts] == [64, 32, 32, False]


@pytest.mark.parametrize("n_draw", [0, 5])
@pytest.mark.parametrize("name", ["marginalised", "wide"])
def test_streaming_changes_no_bit(cupy, monkeypatch, name, n_draw):
    kernel, inputs = CudaKernel(NETWORKS[name]), random_inputs(23, NETWORKS[name].n_in, n_draw)
    at_once = all_results(kernel, inputs, redshifts_for(inputs))
    monkeypatch.setattr(pipeline, "BYTES_PER_COPY", 1000)
    for chunk_bytes in (200, 7000):
        monkeypatch.setattr(pipeline, "CHUNK_BYTES", chunk_bytes)
        assert_identical(all_results(kernel, inputs, redshifts_for(inputs)), at_once)


@pytest.mark.parametrize("n_draw", [0, 5])
def test_cupy_arrays_give_what_numpy_arrays_do(cupy, monkeypatch, n_draw):
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 7000)
    inputs = random_inputs(23, SMALL.n_in, n_draw)
    redshift = redshifts_for(inputs)
    for kernel in (CudaKernel(SMALL), ReferenceKernel(SMALL)):
        on_device = Inputs(*(cupy.asarray(np.float64(a)) for a in vars(inputs).values() if a is not None))
        redshift_on_device = cupy.asarray(redshift)
        cupy.cuda.get_current_stream().synchronize()
        found = all_results(kernel, on_device, redshift_on_device)
        assert_identical(found, all_results(kernel, inputs, redshift))


@pytest.mark.parametrize("name", ["marginalised", "wide"])
def test_device_memory_does_not_grow_with_the_rows(shim, monkeypatch, name):
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 20_000)
    kernel, peaks = CudaKernel(NETWORKS[name]), []
    for n_obj in (50, 500):
        kernel.binned(random_inputs(n_obj, NETWORKS[name].n_in), GRID)
        peaks.append(shim.peak_bytes)
    assert peaks[0] == peaks[1]


def test_the_next_chunk_is_queued_before_this_one_is_waited_for(shim, monkeypatch):
    monkeypatch.setattr(pipeline, "CHUNK_BYTES", 1)
    CudaKernel(SMALL).binned(random_inputs(4, SMALL.n_in), GRID)
    assert shim.history == ["queued", "queued", "ran", "queued", "ran", "queued", "ran", "ran"]


@pytest.mark.parametrize("line", BARRIERS)
def test_parity_fails_without_any_one_barrier(shim, monkeypatch, line):
    monkeypatch.setattr(CudaKernel, "_check", lambda *_: None)
    kernel, inputs = CudaKernel(DEFAULT), random_inputs(2, DEFAULT.n_in, 70)
    shim.removed_barrier = line
    with pytest.raises(AssertionError):
        assert_matches_reference(kernel, DEFAULT, inputs)


def test_parity_fails_if_the_streams_do_not_wait_for_each_other(shim, monkeypatch):
    monkeypatch.setattr(Stream, "wait_event", lambda *_: None)
    with pytest.raises(SynthZError, match="disagrees"):
        assert_matches_reference(CudaKernel(SMALL), SMALL, random_inputs(3, SMALL.n_in))


@pytest.mark.parametrize("n_draw", [0, 3])
def test_wrong_results_are_refused_every_time(cupy, monkeypatch, n_draw):
    pack = program.pack_parameters
    monkeypatch.setattr(program, "pack_parameters", lambda *arguments: pack(*arguments) * np.float32(1.02))
    kernel, inputs = CudaKernel(SMALL), random_inputs(20, SMALL.n_in, n_draw)
    for method, *rest in [(kernel.mixtures,), (kernel.binned, GRID), (kernel.log_density, np.ones(20))] * 2:
        with pytest.raises(SynthZError, match=r"disagrees with the CPU on \d of 8 rows"):
            method(inputs, *rest)


@pytest.mark.parametrize(("n_bad", "is_forgiven"), [(0, True), (3, True), (4, False), (7, False)])
def test_one_differing_row_is_forgiven_only_among_several_good_ones(n_bad, is_forgiven):
    expected = np.ones((8, 3))
    expected[:n_bad] = np.nan
    found = expected.copy()
    found[-1] = 2
    with nullcontext() if is_forgiven else pytest.raises(SynthZError, match="1 of 8 rows"):
        assert self_check.confirms("cuda", [found], [expected])


def test_the_self_check_runs_once_for_each_use(shim, monkeypatch):
    checks = []
    monkeypatch.setattr(self_check, "CpuKernel", lambda network, **_: checks.append(1) or ReferenceKernel(network))
    kernel = CudaKernel(SMALL)
    kernel.binned(Inputs(np.full((2, SMALL.n_in), np.nan)), GRID)  # proves nothing, so it does not count
    for n_draw in (0, 0, 3, 4):
        kernel.binned(random_inputs(2, SMALL.n_in, n_draw), GRID)
    assert len(checks) == 3


@pytest.mark.gpu
@pytest.mark.parametrize(("n_obj", "n_draw"), [(200_000, 0), (20_000, 1000)])
def test_a_full_size_job(gpu, n_obj, n_draw):
    """Many blocks and chunks in flight at once, which the shim cannot imitate."""
    kernel, inputs = CudaKernel(DEFAULT), random_inputs(n_obj, DEFAULT.n_in, n_draw)
    density, rows = kernel.binned(inputs, GRID).density, slice(0, None, n_obj // 5 - 1)
    np.testing.assert_array_equal(kernel.binned(inputs[::-1], GRID).density[::-1], density)
    np.testing.assert_array_equal(kernel.binned(inputs[rows], GRID).density, density[rows])
    assert_matches_reference(kernel, DEFAULT, inputs[rows])


@pytest.mark.gpu
def test_the_network_of_the_paper(gpu):
    network = random_network(5, PAPER_LAYERS, n_comp=3, n_asinh=5)
    assert_matches_reference(CudaKernel(network), network, random_inputs(5, 5, 1000))
