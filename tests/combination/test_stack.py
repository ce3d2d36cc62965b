"""What the stacker learns."""

import json

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.tree import DecisionTreeRegressor

import synthz_stages as sz
from synthz_stages.combination.forest import grow_forest
from synthz_stages.combination.masses import Blur
from synthz_stages.combination.partitions import held_out_sets
from synthz_stages.core.grid import RedshiftGrid

from .conftest import EDGES, Galaxies, as_histograms, density, gaussians, scores


def test_it_removes_a_bias_that_every_member_shares_where_no_average_can(known, new, stacked):
    middle = abs(new.redshift - 1) < 0.1

    def bias(pdfs):
        return np.median((as_histograms(pdfs).point("zmedian") - new.redshift)[middle])

    pooled = sz.apply_stack(sz.fit_stack(known.members(), known.truth, method="pool"), new.members())
    assert max(map(bias, [*new.members(), pooled])) < -0.07
    assert abs(bias(stacked)) < 0.015


def test_the_default_beats_both_members_and_is_calibrated(stack, new, stacked):
    found = scores(stacked, new.redshift)
    assert stack.method in ("forest", "blend")
    assert found["cde_loss"] < min(scores(one, new.redshift)["cde_loss"] for one in new.members()) - 3
    assert found["pit_ks"] < 0.08
    assert found["cde_loss"] == pytest.approx(stack.provenance["held_out"][stack.method]["loss"], rel=0.12)


def test_the_default_keeps_a_perfect_member_beside_a_useless_one(known):
    perfect = gaussians(known.redshift + 0.02 * known.noise[0], 0.02, known.ids)[:150]
    useless = gaussians(known.redshift[::-1], 0.05, known.ids)[:150]
    stack = sz.fit_stack({"useless": useless, "perfect": perfect}, known.truth, trees=20)
    assert stack.provenance["members"]["perfect"]["weight"] == 1


@pytest.mark.parametrize("strays", ["none", "PDFs", "redshifts"])
def test_galaxies_beyond_all_those_learned_from_keep_their_redshifts_and_are_flagged(known, new, strays):
    near = known[known.redshift < 0.8]
    if strays == "PDFs":
        near.noise[1, ::20] = (1.9 - near.biased[::20]) / 0.06
    if strays == "redshifts":
        near.redshift[:2] = 1.9
    pdfs, far = sz.apply_stack(sz.fit_stack(near.members(), near.truth, trees=15), new.members()), new.redshift > 1.4
    unlike = pdfs.ancil["flags"] & sz.Flag.UNLIKE_TRAINING != 0
    assert unlike[far].all()
    assert not unlike[new.redshift < 0.8].any()
    assert np.median(abs(pdfs.ancil["zmean"] - new.redshift)[far]) < 0.04


def test_a_bias_that_carries_the_members_past_the_true_redshifts_is_still_removed(known, new):
    def high(galaxies):
        return [gaussians(galaxies.redshift + 0.2 + 0.02 * galaxies.noise[0], 0.02, galaxies.ids)]

    pdfs = sz.apply_stack(sz.fit_stack(high(known), known.truth, trees=10), high(new))
    assert not (pdfs.ancil["flags"] & sz.Flag.UNLIKE_TRAINING).any()
    assert abs(np.median((pdfs.ancil["zmedian"] - new.redshift)[new.redshift > 1.5])) < 0.02


def test_the_plain_mean_is_the_mean(known, new):
    stack = sz.fit_stack(known.members(), known.truth, method="mean", n_bins=200)
    expected = sum(map(density, new.members())) / 2
    np.testing.assert_allclose(density(sz.apply_stack(stack, new.members())), expected, atol=1e-4)


def test_the_weighted_mean_follows_the_share_of_galaxies_that_are_no_outliers(known):
    half_wrong = np.where(np.arange(known.ids.size) % 2, known.redshift, np.where(known.redshift > 1, 0.1, 1.9))
    members = {"right": gaussians(known.redshift, 0.03, known.ids), "half": gaussians(half_wrong, 0.03, known.ids)}
    weights = sz.fit_stack(members, known.truth, method="weighted").provenance["members"]
    assert weights["right"]["weight"] == pytest.approx(2 / 3, abs=0.01)


@pytest.mark.parametrize("n_member", [1, 4])
def test_any_number_of_members(known, new, n_member):
    def members(galaxies):
        forms = [galaxies.sharp("mixmod"), galaxies.broad("quant"), galaxies.broad("interp"), galaxies.sharp("norm")]
        return forms[:n_member]

    stack = sz.fit_stack(members(known[:500]), known.truth, trees=15, z_max=2.0)
    assert scores(sz.apply_stack(stack, members(new)), new.redshift)["cde_loss"] < -6


@pytest.mark.parametrize("form", ["hist", "interp", "quant", "mixmod", "norm"])
def test_every_parameterisation_lands_on_the_grid(form):
    centre, grid = np.array([0.4, 1.0, 1.5]), RedshiftGrid(1.5, 70)
    mass, total = as_histograms(gaussians(centre, 0.08, form=form)).integrals(grid.edges)
    np.testing.assert_allclose(mass / total[:, None], np.diff(norm.cdf(grid.edges, centre[:, None], 0.08)), atol=4e-3)


def test_the_grid_resolves_the_sharpest_member(known):
    sharp = gaussians(known.redshift, 0.004, known.ids, "mixmod")
    assert sz.fit_stack([sharp, known.broad()], known.truth, method="pool").stacker.grid.width < 0.002
    assert sz.fit_stack([known.broad()], known.truth, method="pool").stacker.grid == RedshiftGrid(2.0, EDGES.size - 1)


def test_the_same_seed_gives_the_same_stack(known):
    few = known[:200]
    first, again, other = (
        density(sz.apply_stack(sz.fit_stack(few.members(), few.truth, trees=5, seed=seed), few.members()))
        for seed in (3, 3, 4)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_forest_predicts_as_scikit_learn_does(monkeypatch):
    grown, fit = [], DecisionTreeRegressor.fit
    monkeypatch.setattr(DecisionTreeRegressor, "fit", lambda tree, *a, **k: grown.append(tree) or fit(tree, *a, **k))
    rng = np.random.default_rng(0)
    features, others = rng.standard_normal((2, 700, 4)).astype(np.float32)
    label = rng.integers(3, size=700)
    forest, held_out = grow_forest(
        features, np.eye(3)[label], label, np.arange(700), n_bin=3, n_tree=7, leaf_size=1, feature_share=0.5, seed=0
    )
    np.testing.assert_allclose(forest(others), np.mean([tree.predict(others) for tree in grown], axis=0), atol=1e-6)
    # The labels are noise: trees that have seen a row know its label, and its held-out votes must not.
    assert (forest(features).argmax(axis=1) == label).mean() > 0.85
    assert (held_out.argmax(axis=1) == label).mean() < 0.42


def test_folds_hold_every_object_once_and_every_class_evenly():
    labels = np.repeat([0, 1, 2], [50, 10, 5])
    folds = held_out_sets(labels, np.arange(65), "crossfit", 5, np.random.default_rng(0))
    assert (np.sum(folds, axis=0) == 1).all()
    assert all(np.bincount(labels[fold]).tolist() == [10, 2, 1] for fold in folds)


def test_comparison_scores_the_baselines_over_partitions(tmp_path):
    galaxies = Galaxies.draw(600, 3)
    members = dict(zip(("sharp", "broad"), galaxies.members(), strict=True))
    comparison = sz.compare_stacks(members, galaxies.truth, partitions=3, trees=15)
    for other in ("sharp", "broad", "plain mean", "weighted mean", "median of estimates", "linear pool"):
        assert comparison.difference("forest stack", other, "nmad")["high"] < 0
    points = comparison.example
    np.testing.assert_allclose(points["median of estimates"], (points["sharp"] + points["broad"]) / 2)
    comparison.save_json(tmp_path / "scores.json")
    saved = json.loads((tmp_path / "scores.json").read_text())["methods"]["default stack"]["nmad"]
    assert saved["std"] == pytest.approx(np.std(comparison.scores["default stack"]["nmad"], ddof=1))
    assert saved["low"] < saved["mean"] < saved["high"]


@pytest.mark.parametrize("n_bins", [2, 2001])
def test_a_wrong_number_of_bins_is_told_the_right_limits(known, n_bins):
    with pytest.raises(sz.SynthZError, match="from 3 to 2,000"):
        sz.fit_stack(known.members(), known.truth, n_bins=n_bins)


def test_members_without_a_grid_get_one_that_is_no_accident_of_the_sample(known, new):
    near = known[known.redshift < 0.8]
    stack = sz.fit_stack([near.sharp("mixmod"), near.broad("quant")], near.truth, method="pool")
    pdfs = sz.apply_stack(stack, [new.sharp("mixmod"), new.broad("quant")])
    assert not (pdfs.ancil["flags"] & (sz.Flag.NO_ESTIMATE | sz.Flag.GRID_EDGE)).any()
    for stretch, top in ((1, 3), (3, 6)):
        redshift = stretch * known.redshift[:300]
        one_wide = gaussians(redshift, np.r_[3, np.full(299, 0.06)], known.ids[:300], "norm")
        truth = {"id": known.ids[:300], "z_spec": redshift}
        assert sz.fit_stack([one_wide], truth, method="pool").stacker.grid.z_max == top


def test_weights_are_scored_on_objects_that_did_not_set_them():
    rng = np.random.default_rng(0)
    guesses, labels = rng.dirichlet(np.full(10, 0.1), (40, 30)), rng.permutation(30) % 10
    stacker = sz.ClassStacker.fit(guesses, labels, method="pool")
    fitted = ((stacker(guesses) - np.eye(10)[labels]) ** 2).sum(axis=1).mean() - 1
    assert fitted < -0.1 < stacker.held_out["pool"]["loss"]  # no guess can truly beat -0.1


def test_max_rows_limits_the_galaxies_learned_from(known, model, dc2):
    stack = sz.fit_stack(known.members(), known.truth, method="pool", max_rows=150)
    learners = sz.train_learners(dc2[:400], model=model, members="forest", trees=5, max_rows=150)
    for pdfs in (sz.apply_stack(stack, known.members()), sz.apply_learners(learners, dc2[:400])):
        assert pdfs.ancil["in_training"].sum() == 150


@pytest.mark.parametrize("n_bin", [3, 64, 65, 700])
def test_the_blur_is_a_sum_of_gaussians(n_bin):
    edges, widths, weights = np.log1p(np.linspace(0, 3, n_bin + 1)), np.array([0.001, 0.05]), np.array([0.7, 0.3])
    mass = np.random.default_rng(0).dirichlet(np.full(n_bin, 0.02), 9).astype(np.float32)
    spread = np.diff(norm.cdf(edges, (edges[1:] + edges[:-1])[:, None] / 2, widths[:, None, None]))
    expected = mass @ np.tensordot(weights, spread / spread.sum(axis=2, keepdims=True), 1)
    np.testing.assert_allclose(Blur(edges, widths, weights)(mass), expected, rtol=1e-5, atol=2e-12)
