"""The base learners, alone and stacked."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import synthz_stages as sz
from synthz_stages.combination.template_fit import TemplateFit
from synthz_stages.combination.templates import read_templates, template_fluxes
from synthz_stages.core.catalog import Catalog
from synthz_stages.core.grid import RedshiftGrid
from synthz_stages.model.calibration import Calibration

from .conftest import density, scores

GRID = RedshiftGrid(2.0, 100)


@pytest.fixture(scope="module")
def fit(model, cosmos_templates):
    flux = template_fluxes(read_templates(cosmos_templates), model.survey, GRID.centres)
    return TemplateFit(grid=GRID, flux=flux, error_floor=0.01, calibration=Calibration.none(6))


def observe(fit, n, offset_mag=0.0):
    rng = np.random.default_rng(0)
    true_bin = rng.integers(10, 70, n)
    flux = 1e4 * fit.flux[rng.integers(len(fit.flux), size=n), true_bin] * 10 ** (-0.4 * np.asarray(offset_mag))
    flux = (flux + 30 * rng.standard_normal(flux.shape)).astype(np.float32)
    return Catalog(flux_njy=flux, error_njy=np.full_like(flux, 30), state=np.zeros(flux.shape, np.uint8)), GRID.centres[
        true_bin
    ]


def test_the_template_fit_is_least_squares(fit):
    catalog, redshift = observe(fit, 20)
    flux = catalog.flux_njy.astype(float)[:, None, None]
    weight = 1 / (30**2 + (0.01 * flux) ** 2)
    amplitude = (weight * flux * fit.flux).sum(axis=3) / (weight * fit.flux**2).sum(axis=3)
    likelihood = np.exp(-0.5 * (weight * (flux - amplitude[..., None] * fit.flux) ** 2).sum(axis=3)).sum(axis=1)
    mass, _ = fit(catalog)
    np.testing.assert_allclose(mass, likelihood / likelihood.sum(axis=1, keepdims=True), atol=5e-3)
    assert np.median(abs(GRID.centres[mass.argmax(axis=1)] - redshift)) < GRID.width


def test_the_template_fit_recovers_zero_points(fit):
    offsets = np.array([0, 0.08, 0, -0.06, 0, 0])
    found = fit.with_zero_points(*observe(fit, 300, offsets)).calibration.offset_mag
    assert np.ptp(found + offsets) < 0.03


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wave flux\nsome words\n", "not a template"),
        ("0.3 1\n0.9 1\n", "spans 4000"),
        ("3000 0\n9000 0\n", "no positive"),
    ],
)
def test_bad_templates_are_refused(tmp_path, text, message):
    (tmp_path / "a.sed").write_text(text)
    with pytest.raises(sz.SynthZError, match=message):
        read_templates(str(tmp_path))
    with pytest.raises(sz.SynthZError, match="No template file matches"):
        read_templates(str(tmp_path / "*.dat"))


def test_templates_may_have_commas_and_a_header(tmp_path):
    (tmp_path / "a.sed").write_text("# a comment\n1000 1\n4000 3\n20000 1\n")
    (tmp_path / "b.csv").write_text("wavelength,flux\n20000,1\n\n4000,3\n1000,1\n")
    np.testing.assert_array_equal(*read_templates(str(tmp_path)))


def test_the_forest_alone_learns_and_records_its_galaxies(model, dc2):
    learners = sz.train_learners(dc2[:1200], survey=model.survey, members="forest", trees=20)
    pdfs = sz.apply_learners(learners, dc2)
    assert scores(pdfs[1200:], dc2["redshift"][1200:])["nmad"] < 0.05
    assert np.array_equal(pdfs.ancil["in_training"], dc2.index < 1200)
    with pytest.raises(sz.SynthZError, match="on 1,200 of these 2,000"):
        sz.fit_stack([pdfs, sz.estimate(model, dc2)], dc2)
    odd = dc2[:3].copy()
    odd.loc[0, [name for name in dc2 if name.startswith("mag_")]] = np.nan
    odd.loc[1, "mag_g_lsst"] = 14.0
    flags = sz.apply_learners(learners, odd).ancil["flags"] & (sz.Flag.NO_ESTIMATE | sz.Flag.UNLIKE_TRAINING)
    assert flags.tolist() == [sz.Flag.NO_ESTIMATE, sz.Flag.UNLIKE_TRAINING, 0]
    assert sz.apply_learners(learners, dc2[:0]).npdf == 0


def test_the_synthetic_templates_need_no_redshifts(model, dc2):
    pytest.importorskip("pst")
    bright = dc2[dc2["mag_i_lsst"] < 24]
    learners = sz.train_learners(
        bright.drop(columns="redshift"), survey=model.survey, members="template", zero_points="none"
    )
    pdfs = sz.apply_learners(learners, bright)
    assert scores(pdfs, bright["redshift"])["nmad"] < 0.12
    assert not pdfs.ancil["in_training"].any()


def test_one_call_stacks_all_three_and_is_stored(model, dc2, cosmos_templates, tmp_path):
    options = {"templates": cosmos_templates, "network": "unchanged", "trees": 20, "folds": 3}
    learners, rest = sz.train_learners(dc2[:1000], model=model, **options), dc2[1000:]
    learners.save(tmp_path / "learners.npz")
    pdfs = sz.apply_learners(tmp_path / "learners.npz", rest, chunk_size=300)
    np.testing.assert_allclose(density(pdfs), density(sz.apply_learners(learners, rest)), atol=1e-4)
    alone = [sz.train_learners(dc2[:1000], model=model, members=name, **options) for name in learners.names]
    losses = [scores(sz.apply_learners(one, rest), rest["redshift"])["cde_loss"] for one in alone]
    assert len(losses) == 3
    assert scores(pdfs, rest["redshift"])["cde_loss"] < min(losses)


def test_the_network_is_built_if_need_be_and_calibrated_in_folds(model, dc2, monkeypatch):
    calibrated_on = []

    def calibrate_on(model, catalog, redshift, **options):
        calibrated_on.append(len(catalog))
        return replace(model, calibration=model.calibration.having_seen(catalog))

    monkeypatch.setattr("synthz_stages.api.build.build", lambda survey, catalog, **options: model)
    monkeypatch.setattr("synthz_stages.api.calibrate.calibrate_on", calibrate_on)
    learners = sz.train_learners(dc2[:300], survey=model.survey, members="forest,network", trees=5, folds=3)
    assert calibrated_on == [200, 200, 200, 300]
    with pytest.raises(sz.SynthZError, match="calibrated on 100 of these 400"):
        sz.train_learners(dc2[200:600], model=learners.teams[0][1].model, members="forest,network")


def test_repeats_are_averaged_and_their_spread_is_reported(model, dc2):
    options = {"members": "forest,network", "network": "unchanged", "scheme": "split", "repeats": 3, "trees": 10}
    learners, rest = sz.train_learners(dc2[:400], model=model, **options), dc2[400:500]
    singles = [
        sz.apply_learners(replace(learners, teams=(team,), stackers=(stacker,)), rest)
        for team, stacker in zip(learners.teams, learners.stackers, strict=True)
    ]
    pdfs, medians = sz.apply_learners(learners, rest), [one.ancil["zmedian"] for one in singles]
    np.testing.assert_allclose(density(pdfs), np.mean([density(one) for one in singles], axis=0), atol=1e-4)
    np.testing.assert_allclose(pdfs.ancil["zmedian_spread"], np.std(medians, axis=0, ddof=1), atol=1e-3)
    assert np.median(pdfs.ancil["zmedian_spread"]) > 1e-3


def test_what_cannot_be_trained_is_refused(model, dc2):
    with pytest.raises(sz.SynthZError, match="give a survey or a model"):
        sz.train_learners(dc2)
    with pytest.raises(sz.SynthZError, match="Did you mean 'template'"):
        sz.train_learners(dc2, model=model, members="templates")
    with pytest.raises(sz.SynthZError, match="stacking needs 120"):
        sz.train_learners(dc2[:50], model=model)


def test_the_stack_beats_members_and_averages_on_real_galaxies(reference_data, cosmos_templates):
    folder = reference_data / "data/deep2_egs"
    comparison = sz.compare_learners(
        pd.read_parquet(folder / "train.parquet")[:3000],
        survey=folder / "survey.toml",
        templates=cosmos_templates,
        partitions=1,
        folds=2,
        trees=25,
    )
    rivals = ("template", "forest", "plain mean", "weighted mean", "median of estimates")
    for method, other in [("cross-fitted default", "forest on T+C"), *(("default stack", one) for one in rivals)]:
        assert comparison.difference(method, other, "nmad")["mean"] < 0


def noisy(table):
    return table.assign(**{name: 40 * table[name] for name in table if name.startswith("mag_err")})


def swapped(table):
    pairs = [(f"{kind}_g_lsst", f"{kind}_z_lsst") for kind in ("mag", "mag_err")]
    return table.rename(columns=dict(pairs) | {second: first for first, second in pairs})


def too_bright(table):
    return table.assign(**{f"mag_{band}_lsst": table[f"mag_{band}_lsst"] - 8 for band in "ugrizy"})


@pytest.mark.parametrize(
    ("members", "spoil", "message"),
    [
        ("forest,network", noisy, "times those that the model was built for"),
        ("forest,network", swapped, "bands g and z swapped"),
        ("forest", too_bright, "cannot be in mag"),
    ],
)
def test_estimating_checks_the_table_unless_it_is_trusted(model, dc2, members, spoil, message):
    learners = sz.train_learners(dc2[:150], model=model, members=members, network="unchanged", trees=5, folds=2)
    with pytest.raises(sz.SynthZError, match=message):
        sz.apply_learners(learners, spoil(dc2[:300]))
    assert sz.apply_learners(learners, spoil(dc2[:300]), trust_columns=True).npdf == 300


def test_training_can_trust_the_columns_as_its_refusal_advises(model, model_path, dc2, synthz, tmp_path, monkeypatch):
    swapped(dc2[:200]).to_parquet(path := tmp_path / "swapped.parquet")
    train = ("combine", "train", path, "--model", model_path, "--members=forest", "--trees=5", "-o", tmp_path / "l.npz")
    assert "--trust-columns" in synthz(*train)[2]
    assert synthz(*train, "--trust-columns")[0] == 0
    monkeypatch.setattr("synthz_stages.api.build.build", lambda *_, seed, trust_columns: trust_columns and model)
    options = {"members": "forest,network", "network": "unchanged", "trees": 5, "folds": 0, "partitions": 1}
    assert sz.compare_learners(path, survey=model.survey, trust_columns=True, **options).n_partition == 1


@pytest.mark.parametrize("n_lacking", [0, 3, 50])
def test_a_band_that_training_hardly_lacked_may_be_missing(model, dc2, n_lacking):
    training, rest = dc2[:1000].copy(), dc2[1000:1600].assign(mag_g_lsst=np.nan, mag_err_g_lsst=np.nan)
    training.loc[: n_lacking - 1, ["mag_g_lsst", "mag_err_g_lsst"]] = np.nan
    options = {"model": model, "network": "unchanged", "trees": 15, "folds": 2}
    forest, network, stack = (
        scores(sz.apply_learners(sz.train_learners(training, members=members, **options), rest), rest["redshift"])
        for members in ("forest", "network", "forest,network")
    )
    assert forest["outliers"] < 0.1
    assert stack["outliers"] < min(forest["outliers"], network["outliers"]) + 0.02
    assert stack["cde_loss"] < min(forest["cde_loss"], network["cde_loss"])


def test_a_band_that_training_never_had_does_not_make_galaxies_unlike_it(model, dc2):
    learners = sz.train_learners(dc2[:1000].assign(mag_u_lsst=np.nan), survey=model.survey, members="forest", trees=5)
    assert np.mean(sz.apply_learners(learners, dc2[1000:]).ancil["flags"] & sz.Flag.UNLIKE_TRAINING > 0) < 0.05


def test_a_forest_out_of_its_depth_does_not_hold_far_galaxies_back(model, dc2):
    near, far = dc2[dc2["redshift"] < 0.8], dc2[dc2["redshift"].between(1.2, 1.6)]
    learners = sz.train_learners(near, model=model, members="forest,network", network="unchanged", trees=15, folds=2)
    assert scores(sz.apply_learners(learners, far), far["redshift"])["outliers"] < 0.5
    # Where no member objects, the flag is the stacker's own.
    (stacker,) = learners.stackers
    narrow = replace(learners, stackers=(replace(stacker, mean_range=np.zeros((2, 2))),))
    flagged = [sz.apply_learners(one, near).ancil["flags"] & sz.Flag.UNLIKE_TRAINING != 0 for one in (learners, narrow)]
    assert flagged[0].mean() < 0.05 < 0.95 < flagged[1].mean()


def test_a_band_is_not_borrowed_where_its_absence_tells_the_redshift(model, dc2):
    dc2.loc[dc2["redshift"] > 1.5, ["mag_g_lsst", "mag_err_g_lsst"]] = np.nan
    learners = sz.train_learners(dc2[:1000], survey=model.survey, members="forest", trees=15)
    dropouts = dc2[1000:].query("redshift > 1.5")
    assert scores(sz.apply_learners(learners, dropouts), dropouts["redshift"])["outliers"] < 0.15
