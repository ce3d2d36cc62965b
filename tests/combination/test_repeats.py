"""An object that is listed twice must not vouch for itself."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

import synthz_stages as sz
from synthz_stages.combination.team import Training
from synthz_stages.evaluation.repeats import number_galaxies, number_objects

from .conftest import Galaxies, gaussians, scores


def twice(galaxies, *, noise=0.0, second_spectrum=0.0):
    n, rng = galaxies.ids.size, np.random.default_rng(0)
    redshift = np.r_[galaxies.redshift, galaxies.redshift + second_spectrum * rng.standard_normal(n)]
    return Galaxies(
        5 + np.arange(2 * n), redshift, np.hstack([galaxies.noise, galaxies.noise + rng.normal(0, noise, (2, n))])
    )


@pytest.mark.parametrize(
    "how", [{}, {"noise": 0.2}, {"second_spectrum": 1e-4}, {"noise": 0.2, "second_spectrum": 1e-4}]
)
def test_a_stack_of_repeats_scores_as_it_says(known, new, how):
    listed = twice(known[:400], **how)
    stack = sz.fit_stack(listed.members(), listed.truth, trees=20)
    found = scores(sz.apply_stack(stack, new.members()), new.redshift)["cde_loss"]
    assert found < -8
    assert found == pytest.approx(stack.provenance["held_out"][stack.method]["loss"], rel=0.15)


def test_repeats_do_not_shrink_the_error_of_a_gain(known):
    once, repeated = (
        sz.fit_stack(rows.members(), rows.truth, method="pool").provenance["held_out"]["mean"]["gain_error"]
        for rows in (known[:400], twice(known[:400]))
    )
    assert repeated == pytest.approx(once, rel=0.05)


def test_a_fit_says_how_many_repeats_it_found(known, caplog):
    listed = twice(known[:200])
    with caplog.at_level("INFO", "synthz_stages"):
        sz.fit_stack(listed.members(), listed.truth, method="pool")
    assert [int(line.split()[-1]) for line in caplog.messages if "repeat" in line] == [pytest.approx(200, abs=5)]


def test_a_comparison_keeps_repeats_on_one_side(known):
    listed = twice(known[:200])
    comparison = sz.compare_stacks(listed.members(), listed.truth, partitions=1, trees=5)
    assert (np.unique(comparison.example["truth"], return_counts=True)[1] == 2).all()


@pytest.mark.parametrize("decimals", [2, 3, 8])
def test_galaxies_whose_pdfs_and_rounded_redshifts_coincide_are_still_distinct(known, decimals):
    centre, redshift = np.round(known.biased + 0.03 * known.noise[0], 2) + 0.005, known.redshift.round(decimals)
    assert number_galaxies(centre[:, None], redshift).max() > 0.99 * redshift.size
    stack = sz.fit_stack([gaussians(centre, 1e-4, known.ids)], known.truth | {"z_spec": redshift}, method="pool")
    assert stack.provenance["galaxies"] == redshift.size


@pytest.mark.parametrize(("listings", "noise", "decimals"), [(9, 0, 3), (10, 1e-3, 8), (100, 1e-3, 8)])
def test_galaxies_with_many_listings_are_found(listings, noise, decimals):
    rng, galaxy = np.random.default_rng(0), np.tile(np.arange(50), listings)
    features = rng.normal(size=(50, 5))[galaxy] + rng.normal(0, noise, (galaxy.size, 5))
    redshift = (rng.random(50)[galaxy] + rng.normal(0, noise / 10, galaxy.size)).round(decimals)
    found = number_galaxies(features, redshift)
    assert (found == found[galaxy]).all() and found.max() >= 47


@pytest.mark.parametrize("kind", ["mixed rounding", "ten clusters", "one cluster"])
def test_galaxies_that_only_share_a_redshift_are_distinct(dc2, kind):
    redshift = dc2["redshift"].to_numpy(float)
    redshift = {
        "mixed rounding": np.r_[redshift[:1], redshift[1:1000].round(4), redshift[1000:].round(3)],
        "ten clusters": np.minimum(redshift // 0.2, 9) * 0.2 + 0.1234567,
        "one cluster": np.full(redshift.size, 0.2345),
    }[kind]
    found = number_galaxies(dc2.filter(regex="^mag_[grizy]_").clip(upper=30).to_numpy(), redshift)
    assert found.max() > 0.85 * redshift.size and np.bincount(found).max() <= 32


@pytest.mark.parametrize(("low", "high"), [(0.1, 0.5), (1, 1.5), (2.6, 4)])
def test_one_spectrum_is_known_by_its_redshift_at_any_distance(low, high):
    rng = np.random.default_rng(0)
    galaxies = number_galaxies(rng.random((2000, 4)), np.tile(rng.uniform(low, high, 1000), 2))
    assert (galaxies[:1000] == galaxies[1000:]).mean() > 0.7  # float32 makes up to a quarter look rounded


def test_a_listing_with_a_wrong_redshift_does_not_hide_the_others():
    rng = np.random.default_rng(0)
    redshift = rng.uniform(0.1, 1, 500).round(3)
    galaxies = number_galaxies(np.tile(rng.random((500, 4)), (3, 1)), np.r_[redshift, redshift + 0.2, redshift])
    assert (galaxies[:500] == galaxies[1000:]).all() and np.unique(galaxies).size > 950


def test_a_few_galaxies_with_two_redshifts_leave_the_others_known_under_any_id(known):
    listed = twice(known[:300])[:310]
    listed.redshift[300:] += 0.1
    stack = sz.fit_stack(listed.members(), listed.truth, method="pool")
    assert (
        sz.apply_stack(stack, Galaxies(10**6 + listed.ids, listed.redshift, listed.noise).members())
        .ancil["in_training"]
        .all()
    )


def test_features_may_hold_an_array_in_each_cell():
    curves = pd.Series([np.arange(3), np.arange(5), np.arange(3), np.arange(3) + 1])
    assert number_objects(curves, np.zeros(4)).tolist() == [0, 1, 0, 2]


def test_repeats_are_found_among_many_features():
    rng = np.random.default_rng(0)
    features, redshift = np.tile(rng.normal(size=(200, 50)), (2, 1)), np.tile(rng.random(200), 2)
    found = number_galaxies(features + rng.normal(0, 0.02, features.shape), redshift + rng.normal(0, 1e-5, 400))
    assert found.tolist() == [*range(200)] * 2


def test_repeats_do_not_make_the_colour_forest_overconfident(model, dc2):
    once, repeated = (
        scores(
            sz.apply_learners(sz.train_learners(rows, survey=model.survey, members="forest", trees=20), dc2[1000:]),
            dc2["redshift"][1000:],
        )["cde_loss"]
        for rows in (dc2[:500], pd.concat([dc2[:500]] * 2))
    )
    assert repeated < 0.85 * once


@pytest.mark.parametrize("shift", [0, 0.05])
def test_no_member_is_scored_on_photometry_that_it_was_trained_on(model, dc2, monkeypatch, shift):
    held_out, n_scored = Training.held_out, []

    def counted(*arguments):
        team, mass, redshift = held_out(*arguments)
        n_scored.append(redshift.size)
        return team, mass, redshift

    monkeypatch.setattr(Training, "held_out", counted)
    rows = pd.concat([dc2[:200], dc2[:200].assign(redshift=dc2["redshift"][:200] + shift)])
    sz.train_learners(rows, model=model, members="forest,network", network="unchanged", trees=5, folds=2)
    # Repeats share a fold. With two redshifts they may not, and then neither is scored.
    assert n_scored[0] < 360 if shift else n_scored[0] == 400


def test_repeats_earn_a_classifier_that_memorises_no_trust():
    rng = np.random.default_rng(0)
    features, labels = np.tile(rng.random((150, 3)), (2, 1)), np.tile(rng.integers(3, size=150), 2)
    members = {"memory": KNeighborsClassifier(1), "prior": DummyClassifier()}
    assert sz.StackedClassifier(members, method="pool").fit(features, labels).levels_[0][1].weights["pool"][0] < 0.2
    assert sz.ClassStacker.fit([features], labels, trees=20).held_out["forest"]["loss"] > -0.36  # chance is -1/3
    comparison = sz.compare_classifiers(features, labels, members, partitions=1, trees=5, folds=0)
    assert comparison.summary("memory on T+C", "accuracy")["mean"] < 0.5


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame, lambda rows: [str(one) for one in rows]])
def test_coarse_features_are_not_taken_for_repeats(form):
    features = [[1, 0]] * 2 + [[2, 0]] * 2 + [[3, 1]] * 9
    assert number_objects(form(features), np.array([0, 0, 0] + [1] * 10)).tolist() == [0, *range(12)]
