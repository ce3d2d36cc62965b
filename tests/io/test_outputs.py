"""Every form of output holds the same PDFs, whatever the chunks; and a failure loses nothing."""

import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import qp
from astropy.table import Table
from catalogue_helpers import MAGS, summaries
from numpy.testing import assert_allclose, assert_array_equal

import synthz_stages as sz
from synthz_stages import SynthZError
from synthz_stages.api.estimate import EstimateJob
from synthz_stages.core.grid import RedshiftGrid
from synthz_stages.core.pdfs import RedshiftPDFs
from synthz_stages.estimation.flags import shape_flags
from synthz_stages.io.pdf_file import read_provenance
from synthz_stages.io.pdf_forms import store
from synthz_stages.io.tables import open_table
from synthz_stages.kernels.summaries import summarise

FORMS = ["hist", "interp", "quant", "compact"]
DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("form", FORMS)
def test_qp_reads_each_form_as_the_same_pdfs(model, dc2, tmp_path, form):
    dc2 = dc2[:200].copy()
    dc2.loc[3, MAGS] = np.nan
    sz.estimate_to_file(model, dc2, tmp_path / "pz.hdf5", pdf=form)
    stored, exact = qp.read(str(tmp_path / "pz.hdf5")), sz.estimate(model, dc2)
    centres = RedshiftGrid.default(3.0).centres
    assert_allclose(stored.pdf(centres), sz.estimate(model, dc2, pdf=form).pdf(centres), rtol=1e-4, atol=1e-6)
    assert np.median(abs(stored.pdf(centres) - exact.pdf(centres)).sum(axis=1)) * 0.01 < 0.04
    assert np.quantile(abs(stored.ppf([0.16, 0.5, 0.84]) - exact.ppf([0.16, 0.5, 0.84])), 0.95) < 0.005
    assert np.isfinite(stored.rvs(3)).all() and np.isfinite(stored.cdf(1.0)).all()
    assert stored[:5].mode(centres).shape == (5, 1)
    if form != "quant":  # for which qp has no moments
        assert np.nanquantile(abs(stored.mean().ravel() - exact.ancil["zmean"]), 0.95) < 0.003
    for name, column in exact.ancil.items():
        assert_array_equal(stored.ancil[name], column)


@pytest.mark.parametrize("form", FORMS)
def test_an_ensemble_in_memory_is_the_one_that_qp_reads_and_normalises(model, dc2, tmp_path, form):
    nearest = dc2.nsmallest(50, "redshift")  # whose PDFs do not vanish at the first point
    sz.estimate_to_file(model, nearest, tmp_path / "pz.hdf5", pdf=form)
    found, expected = sz.estimate(model, nearest, pdf=form), qp.read(str(tmp_path / "pz.hdf5"))
    redshift = np.array([0.005, 0.1, 0.5, model.survey.z_max])
    assert abs(found.cdf(redshift) - expected.cdf(redshift)).max() < 1e-5


@pytest.mark.parametrize("form", FORMS)
def test_an_ensemble_of_one_row_can_be_scored(model, dc2, form):
    alone, among = (sz.evaluate(sz.estimate(model, dc2[:n], pdf=form), dc2).scores for n in (1, 2))
    assert alone.pit == pytest.approx(among.pit[:1], abs=1e-5)


def test_quantiles_increase_and_agree_with_the_summaries(model, dc2):
    pdfs = sz.estimate(model, dc2[:300], pdf="quant")
    locs, levels = pdfs.objdata["locs"], pdfs.metadata["quants"].ravel()
    assert (locs > 0).all() and (np.diff(locs) > 0).all()
    assert_allclose(locs[:, levels.size // 2], pdfs.ancil["zmedian"], atol=1e-3)


def test_a_spike_keeps_its_probability_and_distinct_quantiles():
    grid, density = RedshiftGrid(20.0, 20_000), np.zeros((1, 20_000), np.float32)
    density[0, 19_000] = 1 / grid.width
    pdfs = RedshiftPDFs(grid=grid, density=density, columns={})
    assert (np.diff(store(pdfs, "quant").data["locs"]) > 0).all()
    assert_allclose(store(pdfs, "compact").data["ymax"] * 20 / 167, 1, rtol=1e-4)


def test_an_output_too_large_to_stay_cached_is_the_same(model, dc2, tmp_path, monkeypatch):
    for name in ("_CACHED_BYTES", "_RELEASE_EVERY_BYTES"):
        monkeypatch.setattr(f"synthz_stages.io.page_cache.{name}", 10_000)
    sz.estimate_to_file(model, dc2, tmp_path / "pz.hdf5", chunk_size=300)
    with h5py.File(tmp_path / "pz.hdf5") as file:
        assert_array_equal(file["data/pdfs"], sz.estimate(model, dc2).objdata["pdfs"])


def test_compact_takes_at_most_240_bytes_a_row(model, dc2, tmp_path):
    sz.estimate_to_file(model, dc2, tmp_path / "pz.hdf5", pdf="compact")
    assert (tmp_path / "pz.hdf5").stat().st_size <= 240 * len(dc2)


@pytest.mark.parametrize("form", FORMS)
def test_results_do_not_depend_on_chunks_order_or_threads(model, dc2, form):
    dc2, order = dc2[:500], np.random.default_rng(0).permutation(500)
    expected = sz.estimate(model, dc2, pdf=form, threads=1)
    for rows, options in ((order, {"chunk_size": 7, "threads": 3}), (order[:40], {"chunk_size": 1})):
        found = sz.estimate(model, dc2.iloc[rows], pdf=form, **options)
        for name, values in (found.objdata | found.ancil).items():
            assert_array_equal(values, (expected.objdata | expected.ancil)[name][rows])


@pytest.mark.parametrize("n_rows", [0, 1, 78])
@pytest.mark.parametrize("name", ["hist.hdf5", "compact.hdf5", "none.hdf5", "none.parquet", "none.fits", "none.csv"])
def test_edge_tiles(model, dc2, tmp_path, n_rows, name):
    tile, form = dc2[:n_rows].astype({"id": str}), Path(name).stem
    assert sz.estimate_to_file(model, tile, tmp_path / name, pdf=form)["rows"] == n_rows
    assert open_table(tmp_path / name, group="ancil").n_rows == n_rows
    if form != "none":
        assert qp.read(str(tmp_path / name)).npdf == sz.estimate(model, tile, pdf=form).npdf == n_rows


@pytest.mark.parametrize("suffix", [".parquet", ".fits", ".csv", ".hdf5"])
def test_summaries_carry_the_chosen_columns(model, dc2, tmp_path, suffix):
    table = dc2[:4].assign(
        id=["J1", "J10", "é", "a longer name"],
        ra=[10.123456789012, 20, 30, 40],
        flags=np.array([1, 2, 3, -4], dtype=np.int8),
        big=np.array([2**64 - 1, 1, 2, 3], dtype=np.uint64),
        tract=pd.array([2**60 + 1, None, 3, 4], dtype="Int64"),
        note=["=SUM(A1)", "a,b", None, "+x"],
    )
    path = tmp_path / f"pz{suffix}"
    sz.estimate_to_file(
        model, table, path, pdf="none", keep=["RA", "flags", "big", "tract", "note", "id"], chunk_size=1
    )
    written = open_table(path)
    found = {name: column.tolist() for name, column in written.head(written.names, 9).items()}
    text = {name: [x.decode() if isinstance(x, bytes) else x or "" for x in found[name]] for name in ("id", "note")}
    assert text == {"id": table["id"].tolist(), "note": ["=SUM(A1)", "a,b", "", "+x"]}
    assert (found["ra"], found["big"]) == (table["ra"].tolist(), table["big"].tolist())
    assert found["input_flags"] == [1, 2, 3, -4]
    assert found["tract"][:2] == [2**60 + 1, None if suffix in (".parquet", ".csv") else -(2**63)]
    assert_allclose(found["zmode"], summaries(model, table)["zmode"], rtol=1e-6)
    if suffix == ".csv":
        assert pd.read_csv(path)["note"][0] == "'=SUM(A1)"
    else:
        assert read_provenance(path)["magnitude_column"] == "mag_i_lsst"
    if suffix == ".fits":
        assert len(Table.read(path)) == 4


def test_text_ids_reach_qp_whole(model, dc2, tmp_path):
    ids = ["J1", "J10", "J11", "Zwicky é"]
    sz.estimate_to_file(model, dc2[:4].assign(id=ids), tmp_path / "pz.hdf5", chunk_size=1)
    assert qp.read(str(tmp_path / "pz.hdf5")).ancil["id"].tolist() == ids


def test_every_column_of_the_estimator_is_written(model, dc2, tmp_path):
    job = EstimateJob(model, dc2[:9], None, {"pdf": "none"})
    job.extra_columns = lambda pdfs: {"in_training": pdfs.columns["id"] % 2 == 0}
    for suffix in (".hdf5", ".parquet", ".fits"):
        job.to_file(path := tmp_path / f"pz{suffix}")
        found = open_table(path).head(["in_training"], 9)["in_training"]
        assert found.dtype == bool and found.tolist() == (dc2["id"][:9] % 2 == 0).tolist()


@pytest.mark.parametrize("name", ["pdfs_hist_v1.hdf5", "pdfs_compact_v1.hdf5"])
def test_stored_outputs_still_open(name):
    pdfs = qp.read(str(DATA / name))
    assert_allclose(pdfs.median().ravel(), pdfs.ancil["zmedian"], atol=0.005)
    assert sz.info(DATA / name)["format_version"] == 1


def test_a_later_format_is_refused(tmp_path):
    with h5py.File(tmp_path / "pz.hdf5", "w") as file:
        file.attrs["synthz"] = '{"format_version": 99}'
    with pytest.raises(SynthZError, match="Upgrade"):
        sz.info(tmp_path / "pz.hdf5")


def test_an_input_is_never_overwritten(synthz, model_path, dc2, tmp_path):
    dc2.to_parquet(path := tmp_path / "a.parquet")
    (tmp_path / "link.parquet").symlink_to(path)
    before = path.read_bytes()
    for inputs, output in (
        ([path], path),
        ([tmp_path / "link.parquet"], path),
        ([path, path], path),
        ([tmp_path], path),
    ):
        status, _, error = synthz("estimate", model_path, *inputs, "-o", output)
        assert status == 1 and "input" in error
    status, _, error = synthz("estimate", model_path, path, "--pdf", "none", "-o", f"{tmp_path}/")
    assert status == 1 and "also an input" in error and path.read_bytes() == before


def test_pdfs_do_not_vanish_into_a_plain_table(model, dc2, tmp_path):
    with pytest.raises(SynthZError, match="holds summaries but no PDFs"):
        sz.estimate_to_file(model, dc2, tmp_path / "pz.parquet", pdf="hist")


def _command(*arguments):
    return [
        sys.executable,
        "-c",
        "import sys; from synthz_stages.cli.main import main; sys.exit(main())",
        *map(str, arguments),
    ]


@pytest.mark.parametrize("name", ["pz.hdf5", "pz.parquet", "pz.fits"])
def test_a_full_disk_leaves_the_old_output(model_path, dc2_path, tmp_path, name):
    (tmp_path / name).write_text("old")
    done = subprocess.run(
        _command("estimate", model_path, dc2_path, "-o", tmp_path / name),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert done.returncode == 1 and "Make room" in done.stderr and "Traceback" not in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_leaves_the_old_output(model, model_path, dc2, dc2_path, tmp_path, how):
    (output := tmp_path / "pz.hdf5").write_text("old")
    with subprocess.Popen(_command("estimate", model_path, dc2_path, "--chunk-size", 1, "-o", output)) as process:
        while len(list(tmp_path.iterdir())) == 1 and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.1)
        process.send_signal(how)
    assert process.returncode != 0 and output.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 1 + (how == signal.SIGKILL)
    sz.estimate_to_file(model, dc2[:5], output)
    assert list(tmp_path.iterdir()) == [output]


def test_estimating_from_parquet_imports_no_heavy_library(model_path, dc2, tmp_path):
    dc2.to_parquet(tmp_path / "a.parquet")
    script = "import sys, synthz_stages as sz; sz.estimate_to_file(*sys.argv[1:]); print(*sys.modules)"
    paths = (model_path, tmp_path / "a.parquet", tmp_path / "pz.hdf5")
    loaded = subprocess.check_output([sys.executable, "-c", script, *paths], text=True).split()
    assert not {"tensorflow", "qp", "rail", "astropy", "scipy", "pandas"} & set(loaded)


def test_kept_columns_never_replace_each_other(model, dc2):
    ancil = sz.estimate(model, dc2[:5].assign(flags=7, input_flags=8), keep="flags,input_flags").ancil
    assert (ancil["input_flags"][0], ancil["input_input_flags"][0]) == (7, 8)


def test_the_grid_edge_flag_adds_the_top_bins_to_what_is_off_the_grid():
    grid, at_top = RedshiftGrid(3.0, 300), np.array([0.0, 0.09, 0.11, 0.02, 0.02, 0.06, 0.0])
    mass = np.zeros((at_top.size, grid.n_bin))
    mass[:, 50], mass[:, -9] = 1 - at_top, at_top
    off_grid = {"p_above": np.array([0, 0, 0, 0.07, 0.09, 0.03, 0]), "p_below": np.array([0, 0, 0, 0, 0, 0.03, 0.11])}
    flagged = shape_flags(mass / grid.width, summarise(mass, grid) | off_grid, grid)[sz.Flag.GRID_EDGE]
    assert flagged.tolist() == [False, False, True, False, True, True, True]
