"""Our estimator on each of RAIL's routes, and its output in RAIL's own stages."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import qp
import tables_io
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from rail.cli.rail.commands import cli
from rail.core.common_params import SHARED_PARAMS
from rail.core.data import QPHandle, TableHandle
from rail.estimation.algos.naive_stack import NaiveStackSummarizer
from rail.estimation.algos.point_est_hist import PointEstHistSummarizer
from rail.evaluation.dist_to_point_evaluator import DistToPointEvaluator
from rail.evaluation.point_to_point_evaluator import PointToPointEvaluator
from rail.interfaces import PZFactory
from rail.utils import catalog_utils

import synthz_stages as sz
from synthz_stages import SynthZError
from synthz_stages.io.tables import write_table
from synthz_stages.stages import SynthZCalibrator, SynthZEstimator, SynthZInformer, SynthZModelHandle
from synthz_stages.stages.rail_survey import survey_from_config

EXAMPLE = Path(__file__).parents[2] / "examples" / "pipeline"


@pytest.fixture(autouse=True)
def _in_a_folder_with_rails_own_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    defaults = {name: SHARED_PARAMS.get(name).default for name in SHARED_PARAMS}
    yield
    for name, default in defaults.items():
        SHARED_PARAMS.get(name).set_default(default)


@pytest.fixture
def table(dc2):
    return {name: column.to_numpy() for name, column in dc2[:300].items()}


@pytest.fixture
def expected(model, table):
    return sz.estimate(model, table)


def assert_same(found, expected):
    assert_allclose(found.objdata["pdfs"], expected.objdata["pdfs"], rtol=1e-4, atol=1e-6)
    assert_array_equal(found.ancil["zmode"], expected.ancil["zmode"])


@pytest.mark.parametrize("name", ["a.hdf5", "a.parquet", "a.fits", "a.csv"])
def test_any_file_streams_through_the_stage(model_path, table, expected, name):
    write_table(table, Path(name))
    stage = SynthZEstimator.make_stage(name="pz", model=str(model_path), chunk_size=64)
    handle = stage.estimate(TableHandle("catalog", path=name))
    assert not handle.has_data and handle.size() == 300
    assert_same(handle.data, expected)
    assert_array_equal(handle.data.ancil["id"], table["id"])
    assert_array_equal(handle.data.ancil["redshift"], table["redshift"])
    assert sorted(map(str, Path().iterdir())) == [name, "output_pz.hdf5"]


@pytest.mark.parametrize("mode", ["default", "return"])
def test_a_stage_is_reused(model, table, expected, mode):
    stage = SynthZEstimator.make_stage(name="pz", model=model, output_mode=mode)
    write_table({name: column[:7] for name, column in table.items()}, Path("few.parquet"))
    for data, rows in (({"photometry": table}, 300), ("few.parquet", 7), (table, 300)):
        assert_same(stage.estimate(data).data, expected[:rows])
    assert Path("output_pz.hdf5").exists() == (mode == "default")


@pytest.mark.parametrize("tag", ["model", "calibrated_model"])
@pytest.mark.parametrize("held", [("data",), ("path",), ("data", "path")])
def test_a_model_may_come_as_another_stages_handle(model, model_path, table, expected, tag, held):
    handle = SynthZModelHandle(tag, **{name: {"data": model, "path": str(model_path)}[name] for name in held})
    stage = SynthZEstimator.make_stage(name="pz", model=handle)
    for _ in range(2):
        assert_same(stage.estimate(table).data, expected)


def test_an_unknown_option_is_refused(model):
    with pytest.raises(SynthZError, match="Did you mean 'chunk_size'"):
        SynthZEstimator.make_stage(name="pz", model=model, chunksize=5)
    with pytest.raises(SynthZError, match="Did you mean 'steps'"):
        SynthZInformer.make_stage(name="inform", config={"inform": {"step": 5}, "global": {"other": 1}})


def test_the_input_is_not_overwritten(model, table):
    write_table(table, Path("a.hdf5"))
    with pytest.raises(SynthZError, match="also an input"):
        SynthZEstimator.make_stage(model=model, output="a.hdf5").estimate("a.hdf5")


def test_rails_options_mean_what_they_do_elsewhere(model, table):
    table["objid64"] = table["id"] + 1
    options = {"calc_summary_stats": True, "calculated_point_estimates": ["zmode", "zbest"], "nzbins": 151}
    stage = SynthZEstimator.make_stage(model=model, output_mode="return", id_col="objid64", **options)
    pdfs = stage.estimate(table).data
    assert pdfs.objdata["pdfs"].shape == (300, 150)
    assert_array_equal(pdfs.ancil["id"], table["objid64"])
    assert_allclose(pdfs.ancil["z_q84"], pdfs.ppf(0.84).ravel(), atol=1e-3)
    assert np.median(abs(pdfs.ancil["zbest"][:30] - stage._calculate_best_point_estimate(pdfs[:30]))) < 0.015


def test_pz_factory(model, model_path, table, expected):
    stage = PZFactory.build_cat_estimator_stage("pz", "SynthZEstimator", "synthz_stages.stages", str(model_path))
    write_table(table, Path("a.hdf5"))
    for _ in range(2):
        assert_same(PZFactory.run_cat_estimator_stage(stage, "a.hdf5").data, expected)
    stage = PZFactory.build_stage_instance("single", SynthZEstimator, model)
    for rows in (slice(0, 1), slice(1, 79)):
        part = {name: column[rows] for name, column in table.items()}
        found = PZFactory.estimate_single_pz(stage, part, len(part["id"]))
        assert_array_equal(found.ancil["zmode"], expected.ancil["zmode"][rows])
    assert sorted(map(str, Path().iterdir())) == ["a.hdf5", "output_pz.hdf5"]


def _as_tagged(table):
    """As RAIL's `rubin` tag has it: other names, and NaN for a non-detection."""
    tagged = {}
    for band in "ugrizy":
        mag = table[f"mag_{band}_lsst"]
        tagged |= {
            f"LSST_obs_{band}": np.where(mag == 99, np.nan, mag),
            f"LSST_obs_{band}_err": table[f"mag_err_{band}_lsst"],
        }
    assert np.isnan(tagged["LSST_obs_u"]).any()
    return tagged


def test_rail_run_estimator_with_a_catalogue_tag(model_path, table, expected):
    write_table(_as_tagged(table), Path("a.parquet"))
    arguments = "run estimator --stage_name pz --stage_class SynthZEstimator --stage_module synthz_stages.stages"
    more = ["--model_file", str(model_path), "--input_file", "a.parquet", "--catalog_tag", "rubin"]
    assert CliRunner().invoke(cli, [*arguments.split(), *more], catch_exceptions=False).exit_code == 0
    assert_same(qp.read("output_pz.hdf5"), expected)


def test_a_catalogue_tag_reaches_the_informer_and_spares_other_tables(model, table, expected):
    catalog_utils.apply_defaults("hsc")
    survey = survey_from_config(SynthZInformer.make_stage().config)
    assert [band.filter for band in survey.bands] == [f"hsc_{band}.res" for band in "grizy"]
    assert_same(SynthZEstimator.make_stage(model=model, output_mode="return").estimate(table).data, expected)


def test_a_catalogue_tag_reaches_the_calibrator(model, table):
    options = {"method": "zeropoints", "chain_spectra": 30, "offset_width": 0.05}
    expected = sz.calibrate(model, table, **options).calibration.offset_mag
    catalog_utils.apply_defaults("rubin")
    stage = SynthZCalibrator.make_stage(output_mode="return", **options)
    tuned = stage.calibrate(model, _as_tagged(table) | {stage.config.redshift_col: table["redshift"]}).data
    assert_array_equal(tuned.calibration.offset_mag, expected)


def test_bands_name_other_columns(model, table, expected):
    names = {key: [f"LSST_obs_{band}{end}" for band in "ugrizy"] for key, end in (("bands", ""), ("err_bands", "_err"))}
    stage = SynthZEstimator.make_stage(model=model, output_mode="return", nondetect_val=np.nan, **names)
    assert_same(stage.estimate(_as_tagged(table)).data, expected)
    with pytest.raises(SynthZError, match="no column 'LSST_obs_u'"):
        stage.estimate(table)


@pytest.mark.parametrize("form", ["hist", "interp", "quant", "compact"])
def test_rails_summarisers_and_evaluators_accept_the_output(model, table, form):
    handle = SynthZEstimator.make_stage(name="pz", model=model, pdf=form).estimate(table)
    for summariser in (NaiveStackSummarizer, PointEstHistSummarizer):
        stage = summariser.make_stage(name=summariser.name, n_samples=3, chunk_size=200)
        stage.summarize(handle)
        assert qp.read(f"single_NZ_{summariser.name}.hdf5").mean() == pytest.approx(table["redshift"].mean(), abs=0.15)
    write_table(table, Path("truth.hdf5"))
    inputs = QPHandle("pdfs", path=handle.path), TableHandle("truth", path="truth.hdf5")
    shared = {"hdf5_groupname": "photometry", "reference_dictionary_key": "redshift", "force_exact": True}
    points = PointToPointEvaluator.make_stage(
        name="points", metrics=["point_stats_iqr"], point_estimate_key="zmode", **shared
    )
    assert 0.01 < points.evaluate(*inputs)["summary"]()["point_stats_iqr"][0] < 0.1
    pdfs = DistToPointEvaluator.make_stage(name="pdfs", metrics=["cdeloss"], **shared)
    assert pdfs.evaluate(*inputs)["summary"]()["cdeloss"][0] < -2


def test_rail_discovers_the_stages():
    script = (
        "import rail.stages as s; s.import_and_attach_all(silent=True); import rail.interactive;"
        "print(s.SynthZEstimator.__module__, s.SynthZInformer.__module__)"
    )
    found = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert found.split()[-2:] == ["synthz_stages.stages.estimator", "synthz_stages.stages.informer"]


@pytest.mark.skipif(not find_spec("tensorflow"), reason="needs the train extra")
def test_the_example_pipeline(dc2, tmp_path):
    write_table({name: column.to_numpy() for name, column in dc2.items()}, tmp_path / "dc2.hdf5")
    config = (EXAMPLE / "config.yml").read_text().replace("400000", "15000").replace("8000", "400")
    (tmp_path / "config.yml").write_text(config)
    inputs = [f"inputs.{name}=dc2.hdf5" for name in ("unlabelled", "catalog")]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # ceci runs the `python3` that it finds
    done = subprocess.run(
        ["ceci", EXAMPLE / "pipeline.yml", *inputs], env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, [done.stderr, *(log.read_text() for log in tmp_path.glob("logs/*"))]
    assert_array_equal(qp.read("output/pz.hdf5").ancil["id"], dc2["id"])
    assert tables_io.read("output/metrics.hdf5")["nmad"][0] < 0.15


def test_a_ready_model_with_rails_usual_settings(dc2, caplog):
    options = {"nzbins": 301, "zmax": 3.0, "keep": ["mag_i_lsst", "mag_r_lsst"], "output_mode": "return"}
    stage = SynthZEstimator.make_stage(name="ready", model="lsst", **options)
    pdfs = stage.estimate(dc2[:50]).data
    assert pdfs.metadata["bins"].size == 301 and {"mag_i_lsst", "mag_r_lsst"} <= set(pdfs.ancil)
    assert "run from 0 to 4" in caplog.text
    with pytest.raises(sz.SynthZError, match="make_stage"):
        stage.estimate(dc2[:50], n_bins=50)
    with pytest.raises(sz.SynthZError, match="no model file"):
        SynthZEstimator.make_stage(name="unready", model="absent.npz").estimate(dc2[:50])


def test_a_stage_that_only_estimates_does_not_wait_for_the_imports_of_training():
    code = "import sys, synthz_stages.stages; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "qp" in loaded and not {"astropy.cosmology", "sklearn", "tensorflow"} & set(loaded)
