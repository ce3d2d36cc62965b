"""Choosing a backend, and saying why one cannot be had."""

import logging
import subprocess
import sys
from pathlib import Path

import pytest

from synthz_stages.core.errors import SynthZError
from synthz_stages.kernels import describe_backends, open_kernel
from synthz_stages.kernels.cuda import program, source
from synthz_stages.kernels.testing import random_inputs

from .parity import NETWORKS, assert_matches_reference

NETWORK = NETWORKS["default"]
LARGE = 10**8  # passes


def raising(error: Exception):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("options", "start_of_name"),
    [
        ({}, "cpu ("),
        ({"n_passes": 10**5, "threads": 1}, "cpu ("),
        ({"n_passes": LARGE, "threads": 1}, "cuda ("),
        ({"n_passes": LARGE, "threads": 128}, "cpu ("),
        ({"n_passes": LARGE, "threads": 1, "backend": "cpu"}, "cpu ("),
        ({"backend": "cuda"}, "cuda (CPU shim, fused fp32)"),
    ],
)
def test_the_gpu_is_taken_when_asked_for_or_worth_it(shim, options, start_of_name):
    assert open_kernel(NETWORK, **options).name.startswith(start_of_name)


def test_auto_takes_the_cpu_if_the_first_launch_fails(shim, monkeypatch, caplog):
    monkeypatch.setattr(program.Program, "launch", raising(RuntimeError("libcublas.so.12 is missing")))
    assert open_kernel(NETWORK, n_passes=LARGE, threads=1).name.startswith("cpu (")
    assert "libcublas" in caplog.text


def test_both_backends_are_described(shim):
    descriptions = describe_backends()
    assert descriptions["cpu"].startswith("available (")
    assert descriptions["cuda"] == "available (CPU shim)"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("no CuPy", "needs the 'cuda' extra"), ("no device", "no CUDA device"), ("no driver", "InsufficientDriver")],
)
def test_without_a_gpu_cuda_says_why_and_auto_goes_on(shim, monkeypatch, fault, reason):
    if fault == "no CuPy":
        monkeypatch.setitem(sys.modules, "cupy", None)
    no_driver = raising(RuntimeError("cudaErrorInsufficientDriver"))
    shim.cuda.runtime.getDeviceCount = no_driver if fault == "no driver" else lambda: 0
    with pytest.raises(SynthZError, match=reason):
        open_kernel(NETWORK, backend="cuda")
    assert reason in describe_backends()["cuda"]
    assert open_kernel(NETWORK, n_passes=LARGE, threads=1).name.startswith("cpu (")


def test_auto_warns_of_a_gpu_that_is_there_but_does_not_work(shim, caplog):
    shim.RawModule = raising(OSError("libnvrtc.so.12: cannot open shared object file"))
    with caplog.at_level(logging.WARNING):
        assert open_kernel(NETWORK, n_passes=LARGE, threads=1).name.startswith("cpu (")
    assert "libnvrtc" in caplog.text


def test_running_out_of_device_memory_is_explained(shim):
    kernel = open_kernel(NETWORK, backend="cuda")
    shim.empty = raising(MemoryError("Out of memory allocating 512 bytes"))
    with pytest.raises(SynthZError, match=r"Out of memory.*use the backend 'cpu'"):
        kernel.mixtures(random_inputs(1, NETWORK.n_in))


def test_an_unbuilt_checkout_has_cuda_but_no_cpu_kernel(shim, monkeypatch):
    monkeypatch.setitem(sys.modules, "_synthz_native.cpu", None)
    in_checkout = Path(__file__).parents[2] / "synthz_stages/kernels/cuda/source.py"  # though an installed copy may run
    monkeypatch.setattr(source, "__file__", str(in_checkout))
    assert_matches_reference(open_kernel(NETWORK, backend="cuda"), NETWORK, random_inputs(2, NETWORK.n_in))
    with pytest.raises(SynthZError, match=r"pip install \."):
        open_kernel(NETWORK)


@pytest.mark.parametrize(
    ("options", "message"), [({"backend": "cdua"}, "Did you mean 'cuda'"), ({"threads": -1}, "threads is -1")]
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(SynthZError, match=message):
        open_kernel(NETWORK, **options)


def test_importing_the_kernels_loads_numpy_alone():
    script = (
        "import sys, numpy; before = set(sys.modules); import synthz_stages.kernels; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[2])
    assert set(loaded.split()) - {"numpy"} == {"synthz_stages"}
