"""Catalogues in many parts: resuming, HATS, and Dask."""

import json
import os
import signal
import threading
import time
from contextlib import ExitStack
from itertools import pairwise

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import synthz_stages as sz
from synthz_stages import SynthZError
from synthz_stages.api.cluster import _connect
from synthz_stages.core.options.files import FolderOptions

EDGES = [0, 0, 1, 79, 400, 900, 1500, 2000]  # an empty tile, a row, and 78


@pytest.fixture
def tiles(dc2, tmp_path):
    for number, (start, stop) in enumerate(pairwise(EDGES)):
        (folder := tmp_path / "tiles" / f"tract={number // 4}").mkdir(parents=True, exist_ok=True)
        dc2[start:stop].to_parquet(folder / f"tile-{number}.parquet")
    return tmp_path / "tiles"


def gathered(folder, name):
    files = json.loads((folder / "_synthz.json").read_text())["files"]
    if files[0].endswith("parquet"):
        return np.concatenate([pd.read_parquet(folder / file)[name] for file in files])
    return np.concatenate([h5py.File(folder / file)["ancil"][name][:] for file in files])


def test_a_stopped_run_resumes(synthz, model, model_path, dc2, tiles, tmp_path):
    output, broken = tmp_path / "pz", tiles / "tract=1" / "tile-5.parquet"
    whole = broken.read_bytes()
    broken.write_bytes(whole[:1000])
    status, _, error = synthz("estimate", model_path, tiles, "-o", output)
    assert status == 1 and "tile-5.parquet" in error and not (output / "_synthz.json").exists()
    written = {path: path.stat().st_mtime_ns for path in output.rglob("*.hdf5")}

    broken.write_bytes(whole)
    status, printed, _ = synthz("estimate", model_path, tiles, "-o", output, "--chunk-size", 99)
    assert status == 0 and "2,000 rows in 7 files (5 were done already)" in printed
    assert len(written) == 5 and all(path.stat().st_mtime_ns == before for path, before in written.items())
    assert_array_equal(gathered(output, "zmode"), sz.estimate(model, dc2).ancil["zmode"])


def test_what_changed_is_done_again(model, dc2, tiles, tmp_path):
    def resumed(**options):
        return sz.estimate_to_folder(model, tiles, tmp_path / "pz", **options)["resumed"]

    assert [resumed(), resumed()] == [0, 7]
    dc2[:5].to_parquet(tiles / "tract=0" / "tile-1.parquet")
    (tmp_path / "pz" / "tract=0" / "tile-2.hdf5").write_text("cut short")
    (tmp_path / "pz" / "tract=0" / "tile-3.hdf5").unlink()
    assert [resumed(), resumed(pdf="compact")] == [4, 0]


@pytest.mark.skipif(not hasattr(os, "posix_fadvise"), reason="Needs Linux.")
@pytest.mark.parametrize("is_large", [False, True])
def test_only_a_large_folder_is_kept_out_of_the_page_cache(model, dc2, tiles, tmp_path, monkeypatch, is_large):
    released = set()
    monkeypatch.setattr(os, "posix_fadvise", lambda descriptor, *_: released.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr("synthz_stages.io.page_cache._CACHED_BYTES", 1000 if is_large else 2**29)
    sz.estimate_to_folder(model, tiles, tmp_path / "pz")
    assert released == {path.stat().st_ino for path in (tmp_path / "pz").rglob("*.hdf5") if is_large}
    assert_array_equal(gathered(tmp_path / "pz", "id"), dc2["id"])


def test_row_numbers_run_on_across_files(model, dc2, tmp_path):
    survey = sz.load_survey("lsst_y10")
    table = dc2.drop(columns="id").rename(columns=lambda name: name.removesuffix("_lsst").replace("_err", "err"))
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    table[:30].to_csv(files[0])
    table[30:50].to_csv(files[1])
    sz.estimate_to_folder(model, files, tmp_path / "pz", survey=survey, pdf="none")
    assert gathered(tmp_path / "pz", "id").tolist() == list(range(50))


def test_other_files_are_not_overwritten(model, tiles, tmp_path):
    with pytest.raises(SynthZError, match="inside the input"):
        sz.estimate_to_folder(model, tiles, tiles / "pz")
    with pytest.raises(SynthZError, match="2 inputs would be written"):
        sz.estimate_to_folder(model, [tiles / "tract=0" / "tile-1.parquet"] * 2, tmp_path / "pz")
    sz.estimate_to_folder(model, tiles / "tract=0", tmp_path / "pz")
    (tmp_path / "pz" / "tile-5.hdf5").write_text("another program's")
    with pytest.raises(SynthZError, match="is not from SynthZ"):
        sz.estimate_to_folder(model, tiles / "tract=1", tmp_path / "pz")


def test_a_hats_catalogue_gives_a_hats_catalogue(model, dc2, tmp_path):
    root, table = tmp_path / "collection" / "objects", dc2[:200].assign(ra=1.0, dec=2.0, _healpix_29=range(200))
    for pixel, rows in ((4, table[:120]), (10, table[120:])):
        (folder := root / "dataset" / "Norder=0" / "Dir=0").mkdir(parents=True, exist_ok=True)
        rows.to_parquet(folder / f"Npix={pixel}.parquet")
    table[:2].to_parquet(root / "dataset" / "data_thumbnail.parquet")
    table[:9].to_parquet(root.parent / "margin.parquet")
    (root / "hats.properties").write_text("#HATS catalog\nhats_col_ra=ra\nhats_col_dec=dec\n")
    (root.parent / "collection.properties").write_text("hats_primary_table_url=objects\n")
    assert sz.estimate_to_folder(model, root.parent, tmp_path / "pz", pdf="none")["rows"] == 200
    assert (tmp_path / "pz" / "partition_info.csv").read_text().split() == ["Norder,Npix", "0,4", "0,10"]
    assert gathered(tmp_path / "pz", "_healpix_29").tolist() == list(range(200))


def test_lsdb_both_ways(model, dc2, tmp_path):
    lsdb = pytest.importorskip("lsdb")
    table = dc2[:400].assign(ra=np.linspace(0, 300, 400), dec=10.0)
    lsdb.from_dataframe(table, margin_threshold=None, lowest_order=0, highest_order=1).write_catalog(tmp_path / "in")
    expected = sz.estimate(model, table, pdf="none").set_index("id")["zmode"].sort_index()
    sz.estimate_to_folder(model, tmp_path / "in", tmp_path / "pz", pdf="none")
    result = lsdb.open_catalog(tmp_path / "pz")
    assert_array_equal(result.compute().sort_values("id")["zmode"], expected)
    assert 0 < len(result.cone_search(30, 10, 3 * 3600).compute()) < 12
    sz.estimate_to_folder(model, lsdb.open_catalog(tmp_path / "in"), tmp_path / "lazy")
    assert_array_equal(gathered(tmp_path / "lazy", "zmode")[gathered(tmp_path / "lazy", "id").argsort()], expected)


def test_local_workers_write_what_one_process_does(synthz, model, model_path, dc2, tiles, tmp_path):
    pytest.importorskip("distributed")
    status, printed, _ = synthz("estimate", model_path, tiles, "-o", tmp_path / "pz", "--workers", 2)
    assert status == 0 and "2,000 rows in 7 files" in printed
    assert_array_equal(gathered(tmp_path / "pz", "zmode"), sz.estimate(model, dc2).ancil["zmode"])


def test_a_local_worker_that_is_replaced_is_prepared_again():
    pytest.importorskip("distributed")
    with ExitStack() as stack:
        client = _connect(FolderOptions(workers=1), stack)
        first = set(client.run(os.getpid).values())
        client.restart()
        assert first.isdisjoint(client.run(os.getpid).values())
        assert list(client.run(lambda: signal.getsignal(signal.SIGINT) == signal.SIG_IGN).values()) == [True]


def test_a_part_that_failed_is_not_taken_for_another_run_s(model, tiles, tmp_path, caplog):
    pd.read_parquet(broken := tiles / "tract=1" / "tile-5.parquet").assign(id=np.nan).to_parquet(broken)
    with pytest.raises(SynthZError, match="id column"):
        sz.estimate_to_folder(model, tiles, tmp_path / "pz")
    broken.unlink()
    sz.estimate_to_folder(model, tiles, tmp_path / "pz")
    assert "another run" not in caplog.text
    (tiles / "tract=0" / "tile-2.parquet").unlink()
    sz.estimate_to_folder(model, tiles, tmp_path / "pz")
    assert "1 files of another run" in caplog.text


def test_a_dask_cluster_survives_a_killed_worker(model, dc2, tiles, tmp_path):
    distributed, dataframe = pytest.importorskip("distributed"), pytest.importorskip("dask.dataframe")
    output, expected, killed = tmp_path / "pz", sz.estimate(model, dc2).ancil["zmode"], []

    def kill_one_that_is_writing():
        while not killed and not (output / "_synthz.json").exists():
            for scratch in output.rglob(".tile-[4-6].*.partial.hdf5"):
                if (pid := int(scratch.name.split("-")[-2])) in workers and not killed:
                    os.kill(pid, signal.SIGKILL)
                    killed.append(pid)
            time.sleep(0.01)

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 2, "threads_per_worker": 1}
    with distributed.LocalCluster(**local) as cluster, distributed.Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        threading.Thread(target=kill_one_that_is_writing, daemon=True).start()
        sz.estimate_to_folder(model, tiles, output, client=client, chunk_size=2)
        assert killed and not list(output.rglob(".*"))
        assert_array_equal(gathered(output, "zmode"), expected)

        lazy = dataframe.read_parquet(sorted(tiles.rglob("*.parquet")))
        for resumed in (0, lazy.npartitions):
            assert (
                sz.estimate_to_folder(model, lazy, tmp_path / "lazy", client=client, pdf="none")["resumed"] == resumed
            )
        assert_array_equal(gathered(tmp_path / "lazy", "zmode"), expected)
        with pytest.raises(SynthZError, match="no column 'nope'"):
            sz.estimate_to_folder(model, tiles, tmp_path / "bad", scheduler=cluster.scheduler_address, keep="nope")


@pytest.mark.parametrize("without", [0, 1])
def test_parts_with_ids_and_without_are_not_mixed(without, dc2, tmp_path):
    tiles = [tmp_path / f"tile{index}.parquet" for index in range(2)]
    for index, tile in enumerate(tiles):
        dc2[:20].drop(columns=["id"] * (index == without)).to_parquet(tile)
    with pytest.raises(sz.SynthZError, match="ids"):
        sz.estimate_to_folder("lsst", tiles, tmp_path / "pz")
