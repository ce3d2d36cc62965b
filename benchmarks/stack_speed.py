"""The speed and memory of applying a stack, through each door, beside FlexZBoost's own estimation."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import qp

import synthz_stages as sz
from synthz_stages.stages import StackEstimator

# A child's peak memory starts from its parent's, so the command is started by a process that holds nothing.
_LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"""


def resample(source: Path, target: Path, ids: np.ndarray) -> Path:
    """A qp file in which the galaxy with each id is a copy of one of `source`."""
    with h5py.File(source) as old, h5py.File(target, "w") as new:
        old.copy("meta", new)
        for group in ("data", "ancil"):
            for name, values in old[group].items():
                new[f"{group}/{name}"] = ids if name == "id" else values[:][ids % len(values)]
    return target


def cpu_seconds(run: Callable[[], object]) -> float:
    start = time.process_time()
    run()
    return time.process_time() - start


def measure_speed(model: Path, galaxies: Path, peer_pdfs: Path, peer_seconds: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ours, stack, output = (Path(scratch, name) for name in ("synthz.hdf5", "stack.npz", "pz.hdf5"))
        n_rows, members = sz.estimate_to_file(model, galaxies, ours)["rows"], [ours, peer_pdfs]
        fit_seconds = cpu_seconds(lambda: sz.fit_stack(members, galaxies, method="blend", threads=1).save(stack))

        def report(label: str, rows: int, seconds: float, remark: str = "") -> None:
            rate = rows / seconds
            print(f"{label:<40}{rows:>9,} rows{rate:>9,.0f} a CPU second{rate * peer_seconds / n_rows:>6.1f}x {remark}")

        report("FlexZBoost's estimation, in memory", n_rows, peer_seconds)
        report("fit_stack", n_rows, fit_seconds)
        ensembles = [qp.read(os.fspath(path)) for path in members]
        report("apply_stack, in memory", n_rows, cpu_seconds(lambda: sz.apply_stack(stack, ensembles, threads=1)))
        stage = StackEstimator.make_stage(name="stack", model=os.fspath(stack), output=os.fspath(output), threads=1)
        report("StackEstimator, file to file", n_rows, cpu_seconds(lambda: stage.estimate(members)))
        for rows, is_shuffled in ((n_rows, False), (10 * n_rows, False), (10 * n_rows, True)):
            orders = (np.arange(rows), np.random.default_rng(0).permutation(rows) if is_shuffled else np.arange(rows))
            copies = [
                resample(path, Path(scratch, f"many_{path.name}"), ids)
                for path, ids in zip(members, orders, strict=True)
            ]
            command = [Path(sys.executable).with_name("synthz"), "combine", "apply", stack, *copies, "-o", output]
            used = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command, "--threads=1"])
            seconds, megabytes = map(float, used.split())
            label = "the command, " + ("one file shuffled" if is_shuffled else "with its start-up")
            report(label, rows, seconds, f"{megabytes:.0f} MB at the peak")
