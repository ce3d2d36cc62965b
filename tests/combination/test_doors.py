"""The command and the stages give what the functions give; stored files stay readable."""

import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import qp
import yaml

import synthz_stages as sz
from synthz_stages.api.combine_files import describe_combination
from synthz_stages.stages import LearnersEstimator, LearnersInformer, StackEstimator, StackInformer

from .conftest import Galaxies, density, scores, write

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def files(known, new, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for part, galaxies in (("spec", known), ("wide", new)):
        write(galaxies.sharp(), f"sharp_{part}.hdf5")
        write(galaxies.broad(), f"broad_{part}.hdf5")
    pd.DataFrame(known.truth).to_parquet("truth.parquet")


def test_the_command(files, synthz, stacked):
    fit = ("combine", "fit", "sharp_spec.hdf5", "broad_spec.hdf5", "--truth", "truth.parquet", "--trees", 30)
    status, out, _ = synthz(*fit, "-o", "stack.npz")
    assert status == 0
    assert "<- used" in out
    assert synthz("combine", "apply", "stack.npz", "broad_wide.hdf5", "sharp_wide.hdf5", "-o", "pz.hdf5")[0] == 0
    pdfs = qp.read("pz.hdf5")
    np.testing.assert_allclose(density(pdfs), density(stacked), atol=1e-4)
    assert {"id", "flags", "zmode", "zmean", "zmedian", "zstd", "z68_lo", "z95_hi"} <= set(pdfs.ancil)
    assert list(describe_combination("stack.npz")["members"]) == ["sharp_spec", "broad_spec"]
    with np.load("stack.npz", allow_pickle=False) as arrays:
        assert all(arrays[name].dtype != object for name in arrays)
    assert synthz("combine", "compare", *fit[2:], "--names", "a,b", "--partitions", 1, "--json", "s.json")[0] == 0
    assert {"a", "b", "default stack"} < set(json.loads(Path("s.json").read_text())["methods"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit sharp_spec.hdf5 --truth truth.parquet -o truth.parquet", "also an input"),
        ("fit sharp_wide.hdf5 --truth truth.parquet -o new.npz", "No id is in both"),
        ("fit absent.hdf5 --truth truth.parquet -o new.npz", "absent.hdf5"),
        ("fit sharp_spec.hdf5 broad_spec.hdf5 --names a --truth truth.parquet -o new.npz", "--names"),
        ("apply stack.npz sharp_wide.hdf5 broad_wide.hdf5 -o broad_wide.hdf5", "also an input"),
        ("apply stack.npz sharp_wide.hdf5 truth.parquet -o new.hdf5", "truth.parquet"),
        ("apply truth.parquet sharp_wide.hdf5 broad_wide.hdf5 -o new.hdf5", "not a SynthZ stack"),
        ("estimate stack.npz truth.parquet -o new.hdf5", "combine apply"),
    ],
)
def test_failures_say_why_and_write_nothing(files, synthz, stack, arguments, message):
    stack.save("stack.npz")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, error = synthz("combine", *arguments.split())
    assert status == 1
    assert message in error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_our_models_are_known_by_their_fingerprints(model, dc2, tmp_path):
    def estimate(offset_mag, name):
        calibration = replace(model.calibration, offset_mag=np.r_[offset_mag, np.zeros(5)])
        sz.estimate_to_file(replace(model, calibration=calibration), dc2[:200], tmp_path / name)
        return tmp_path / name

    stack = sz.fit_stack([estimate(0, "a.hdf5"), estimate(0.01, "b.hdf5")], dc2[:200], method="pool")
    sz.apply_stack_to_file(stack, [estimate(0.01, "a.hdf5"), estimate(0, "b.hdf5")], tmp_path / "pz.hdf5")
    assert sz.info(tmp_path / "pz.hdf5")["members"]["a"].endswith("b.hdf5")
    with pytest.raises(sz.SynthZError, match="the stack learned from"):
        sz.apply_stack(stack, [estimate(0, "a.hdf5"), estimate(0.02, "b.hdf5")])


def test_learners_that_were_trained_alike_on_other_galaxies_are_told_apart(model, dc2, tmp_path):
    one, other = (sz.train_learners(rows, model=model, members="forest", trees=5) for rows in (dc2[:99], dc2[99:198]))
    one.save(tmp_path / "one.npz")
    stack = sz.fit_stack([sz.apply_learners(one, dc2[200:300])], dc2, method="pool")
    assert sz.apply_stack(stack, [sz.apply_learners(tmp_path / "one.npz", dc2[:50])]).npdf == 50
    with pytest.raises(sz.SynthZError, match=f"the stack learned from {sz.info(tmp_path / 'one.npz')['fingerprint']}"):
        sz.apply_stack(stack, [sz.apply_learners(other, dc2[:50])])


def test_a_stack_of_stacks_knows_its_member(known, stack, new, stacked, tmp_path):
    top, other = sz.fit_stack([stacked], new.truth, method="pool"), sz.fit_stack(new.members(), new.truth, trees=5)
    stack.save(tmp_path / "stack.npz")
    assert sz.apply_stack(top, [sz.apply_stack(tmp_path / "stack.npz", known[:50].members())]).npdf == 50
    with pytest.raises(sz.SynthZError, match="the stack learned from"):
        sz.apply_stack(top, [sz.apply_stack(other, known[:50].members())])


def test_the_pdfs_that_learners_gave_in_the_first_release_mix_with_those_they_give_now(dc2):
    now, then = (sz.apply_learners(DATA / "learners_v1.npz", dc2[:200]) for _ in range(2))
    then.synthz_provenance["fingerprint"] = "30d479667b56"
    for fitted_on, given in ((then, now), (now, then)):
        assert sz.apply_stack(sz.fit_stack([fitted_on], dc2, method="pool", in_training="drop"), [given]).npdf == 200


def test_the_stages_in_python(files, known, new, stacked):
    model = StackInformer.make_stage(name="fit", trees=30, hdf5_groupname="").inform(known.members(), known.truth)
    assert sz.load_stack(model.path).method == model.data.method
    for name, source in (("handle", model), ("path", model.path)):
        output = StackEstimator.make_stage(name=name, model=source).estimate(new.members())
        np.testing.assert_allclose(density(qp.read(output.path)), density(stacked), atol=1e-4)
        np.testing.assert_allclose(density(output.data), density(stacked), atol=1e-4)


def test_the_stages_as_a_pipeline_runs_them(files, known, new):
    write(known.sharp("quant"), "third_spec.hdf5")
    config = {
        "StackInformer": {"trees": 10, "more_inputs": ["third_spec.hdf5"], "hdf5_groupname": ""},
        "StackEstimator": {"more_inputs": [write(new.sharp("quant"), "third_wide.hdf5")]},
    }
    Path("config.yml").write_text(yaml.safe_dump(config))
    for arguments in (
        "StackInformer --input=sharp_spec.hdf5 --input_2=broad_spec.hdf5 --truth=truth.parquet --model=stack.npz",
        "StackEstimator --input=sharp_wide.hdf5 --input_2=broad_wide.hdf5 --model=stack.npz --output=pz.hdf5",
    ):
        subprocess.run([sys.executable, "-m", "synthz_stages", *arguments.split(), "--config=config.yml"], check=True)
    assert len(sz.load_stack("stack.npz").members) == 3
    assert scores(qp.read("pz.hdf5"), new.redshift)["cde_loss"] < -6


@pytest.mark.parametrize("member", ["template", "forest"])
def test_a_base_learner_through_three_doors(member, model_path, dc2, cosmos_templates, synthz, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    galaxies, options = dc2[:200], {"members": member, "templates": cosmos_templates, "trees": 5}
    galaxies.to_parquet("dc2.parquet")
    expected = sz.apply_learners(sz.train_learners(galaxies, model=model_path, **options), galaxies)
    flags = [f"--{name}={value}" for name, value in options.items()]
    assert synthz("combine", "train", "dc2.parquet", "--model", model_path, *flags, "-o", "one.npz")[0] == 0
    assert synthz("combine", "estimate", "one.npz", "dc2.parquet", "-o", "pz.hdf5")[0] == 0
    informer = LearnersInformer.make_stage(name="train", network_model=str(model_path), hdf5_groupname="", **options)
    estimator = LearnersEstimator.make_stage(name="apply", model=informer.inform(galaxies), hdf5_groupname="")
    for found in (qp.read("pz.hdf5"), estimator.estimate(galaxies).data):
        np.testing.assert_allclose(density(found), density(expected), atol=1e-4)
        assert np.array_equal(found.ancil["id"], galaxies["id"])
    assert describe_combination("one.npz")["learners"] == member


@pytest.mark.parametrize("form", ["interp", "quant", "compact"])
def test_other_forms_of_output(stack, new, stacked, form, tmp_path):
    sz.apply_stack_to_file(stack, new.members(), tmp_path / "pz.hdf5", pdf=form)
    found, expected = (scores(one, new.redshift) for one in (qp.read(str(tmp_path / "pz.hdf5")), stacked))
    assert found["cde_loss"] == pytest.approx(expected["cde_loss"], rel=0.03)


def test_the_learners_stage_takes_its_survey_from_rail(dc2, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learners = LearnersInformer.make_stage(name="rail", members="forest", trees=10, hdf5_groupname="").inform(
        dc2[:1000]
    )
    pdfs = LearnersEstimator.make_stage(name="stock", model=learners, hdf5_groupname="").estimate(dc2[1000:]).data
    assert scores(pdfs, dc2["redshift"][1000:])["nmad"] < 0.06


def test_memory_does_not_grow_with_the_files(stack, tmp_path):
    peaks = []
    for n_rows, threads in ((1200, 1), (6000, 1), (12_000, 2)):
        paths = [write(one, tmp_path / f"{n}.hdf5") for n, one in enumerate(Galaxies.draw(n_rows, 4).members())]
        tracemalloc.start()
        sz.apply_stack_to_file(stack, paths, tmp_path / "pz.hdf5", chunk_size=600, threads=threads)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] and peaks[2] < 2.5 * peaks[0]


@pytest.mark.parametrize(("name", "warns"), [("learners_v1.npz", True), ("learners_v2.npz", False)])
def test_a_forest_that_cannot_borrow_bands_is_pointed_out(caplog, name, warns):
    sz.load_learners(DATA / name)
    assert ("Train it again" in caplog.text) == warns


def test_files_of_format_1_still_work(new, dc2):
    assert scores(sz.apply_stack(DATA / "stack_v1.npz", new.members()), new.redshift)["cde_loss"] < -5
    assert scores(sz.apply_learners(DATA / "learners_v1.npz", dc2[:300]), dc2["redshift"][:300])["nmad"] < 0.1
    assert sz.ClassStacker.load(DATA / "class_stacker_v1.npz")([[[0.1, 0.55, 0.35]]] * 2).argmax() == 2
    assert describe_combination(DATA / "class_stacker_v1.npz")["classes"] == "EA, EB, EW"


def test_a_damaged_stack_is_refused(tmp_path):
    arrays = dict(np.load(DATA / "stack_v1.npz"))
    arrays["model.recogniser.children"][0] = 10**6
    np.savez(tmp_path / "stack.npz", **arrays)
    with pytest.raises(sz.SynthZError, match="damaged"):
        sz.load_stack(tmp_path / "stack.npz")


def test_files_of_format_2_still_work(known, new, dc2):
    stack, learners = sz.load_stack(DATA / "stack_v2.npz"), sz.load_learners(DATA / "learners_v2.npz")
    assert (stack.fingerprint, learners.fingerprint) == ("440293c2c5ca-92c714f1c1f7", "07a7b9587464-cc1cd3e3b86c")
    assert scores(sz.apply_stack(stack, new.members()), new.redshift)["cde_loss"] < -5
    members = {"member 1": known[:400].sharp("mixmod"), "member 2": known[:400].broad()}
    assert np.array_equal(sz.apply_stack(stack, members).ancil["in_training"], np.arange(400) < 200)
    without_g = dc2[:300].assign(mag_g_lsst=np.nan, mag_err_g_lsst=np.nan)
    assert scores(sz.apply_learners(learners, without_g), dc2["redshift"][:300])["outliers"] < 0.2
