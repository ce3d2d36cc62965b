"""Real MPI ranks write the file that one process does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import synthz_stages as sz

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
pytestmark = pytest.mark.skipif(not shutil.which("mpiexec", path=PATH), reason="needs the mpi extra")
# Shared memory between the ranks, and nothing but the loopback interface for the rest.
ENVIRONMENT = os.environ | {"PATH": PATH, "UCX_TLS": "self,sm", "FI_PROVIDER": "shm", "HYDRA_IFACE": "lo"}

# One start for many cases, since importing RAIL takes each rank seconds.
SCRIPT = """
import sys
from pathlib import Path
from mpi4py import MPI
from synthz_stages import SynthZError
from synthz_stages.stages import SynthZEstimator

for case in sys.argv[2:]:
    catalog, form, output = case.split()
    options = {"pdf": form, "output": output, "chunk_size": 50, "keep": "field" * catalog.endswith(".csv")}
    stage = SynthZEstimator.make_stage(comm=MPI.COMM_WORLD, model=sys.argv[1], **options)
    try:
        assert stage.estimate(catalog).path == output
    except SynthZError as error:
        Path(f"refused.{stage.rank}").write_text(str(error))
"""


def assert_same_file(found, expected):
    with h5py.File(found) as one, h5py.File(expected) as other:
        for group in other:
            for name, dataset in other[group].items():
                assert_array_equal(one[group][name][:], dataset[:])


def test_ranks_agree_with_one_process(model, model_path, dc2, tmp_path):
    dc2[:1000].to_parquet(tmp_path / "many.parquet", row_group_size=128)
    dc2[:120].assign(id=[f"J{i**3}" for i in range(120)], field=["a"] * 119 + ["longer"]).to_csv(tmp_path / "text.csv")
    dc2[:2].to_parquet(tmp_path / "two.parquet")
    dc2[:0].to_parquet(tmp_path / "empty.parquet")
    dc2[:90].assign(id=[*range(89), None]).astype({"id": "Int64"}).to_parquet(tmp_path / "bad.parquet")
    (tmp_path / "old.hdf5").write_text("old")
    same = {"many.parquet": "hist", "text.csv": "compact", "two.parquet": "hist", "empty.parquet": "hist"}
    cases = [f"{name} {form} {name}.hdf5" for name, form in same.items()]
    cases += ["bad.parquet hist old.hdf5", "many.parquet none summaries.parquet"]
    command = ["mpiexec", "-n", "3", sys.executable, "-c", SCRIPT, model_path, *cases]
    subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, check=True, timeout=300)

    for name, form in same.items():
        sz.estimate_to_file(
            model, tmp_path / name, tmp_path / "serial.hdf5", pdf=form, keep="field" * name.endswith(".csv")
        )
        assert_same_file(tmp_path / f"{name}.hdf5", tmp_path / "serial.hdf5")
    assert_array_equal(pd.read_parquet(tmp_path / "summaries.parquet")["id"], dc2["id"][:1000])
    # Only the last rank met the bad row.
    assert all("needs one value in every row" in (tmp_path / f"refused.{rank}").read_text() for rank in range(3))
    assert (tmp_path / "old.hdf5").read_text() == "old" and not list(tmp_path.glob(".*"))


def test_a_missing_mpi_library_is_named(model_path, dc2_path, tmp_path):
    (tmp_path / "config.yml").write_text("global: {}")
    files = [f"--model={model_path}", f"--input={dc2_path}", "--output=pz.hdf5", "--config=config.yml"]
    command = [sys.executable, "-m", "synthz_stages", "SynthZEstimator", "--mpi", *files]
    environment = ENVIRONMENT | {"MPI4PY_LIBMPI": str(tmp_path / "libmpi.so")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "needs the 'mpi' extra" in done.stderr and "Traceback" not in done.stderr


def test_ceci_runs_the_stage_on_ranks(model, model_path, dc2_path, tmp_path):
    (tmp_path / "config.yml").write_text("estimate: {pdf: compact, chunk_size: 100000}")
    (tmp_path / "pipeline.yml").write_text(
        f"""
        modules: ""
        launcher: {{name: mini, interval: 0.2}}
        site: {{name: local, max_threads: 2}}
        stages: [{{name: estimate, classname: SynthZEstimator, module_name: synthz_stages.stages, nprocess: 2}}]
        inputs: {{model: {model_path}, input: {dc2_path}}}
        config: config.yml
        output_dir: .
        log_dir: .
        resume: false
        """
    )
    done = subprocess.run(["ceci", "pipeline.yml"], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0 and "mpirun -n 2" in done.stdout, done.stdout + done.stderr
    sz.estimate_to_file(model, dc2_path, tmp_path / "serial.hdf5", pdf="compact")
    assert_same_file(tmp_path / "output.hdf5", tmp_path / "serial.hdf5")
