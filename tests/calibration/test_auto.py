"""The default calibration."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import synthz_stages as sz
from synthz_stages.api.calibrate import calibrate_on
from synthz_stages.calibration import adapting, auto
from synthz_stages.calibration.folds import score
from synthz_stages.core.options.calibrate import CalibrateOptions


@pytest.fixture(autouse=True)
def short_tuning(monkeypatch):
    monkeypatch.setattr(adapting, "_STEP_RANGE", (400, 400))
    monkeypatch.setattr(adapting, "_N_REPLAY", 40_000)


def scores(model, table):
    return sz.evaluate(sz.estimate(model, table), table).metrics


def test_bright_spectra_with_some_wrong_redshifts_improve_a_model_beyond_them(model, dc2):
    bright = dc2["mag_i_lsst"] < dc2["mag_i_lsst"].median()
    spectra, like_them, fainter = dc2[bright][:400].copy(), dc2[bright][400:], dc2[~bright]
    spectra.loc[spectra.index[:12], "redshift"] = np.linspace(0.1, 2.9, 12)
    tuned = sz.calibrate(model, spectra)

    before, after = scores(model, like_them), scores(tuned, like_them)
    assert after["nmad"] < 0.75 * before["nmad"] and after["pit_ks"] < 0.1
    before, after = scores(model, fainter), scores(tuned, fainter)
    assert after["nmad"] < before["nmad"] and after["cde_loss"] < before["cde_loss"]

    steps = tuned.provenance["calibration"]["steps"]
    assert list(steps) == ["before", "zero-points", "fine-tuning", "PDF widths"] and steps["fine-tuning"]["kept"]
    assert steps["fine-tuning"]["nmad"] > scores(tuned, spectra)["nmad"]  # so those scores are held out
    assert sz.estimate(tuned, dc2).ancil["in_training"].sum() == 400
    assert np.mean(sz.estimate(tuned, dc2).ancil["flags"] & sz.Flag.UNLIKE_TRAINING > 0) < 0.03


def test_repeated_spectra_make_neither_pdfs_nor_offsets_overconfident(model, dc2, monkeypatch):
    monkeypatch.setattr(auto, "_SIGNIFICANCE", -np.inf)
    spectra, new = dc2[:60], dc2[1000:]
    listed = pd.concat([spectra] * 3 + [spectra[:30]] * 9, ignore_index=True)
    listed["mag_i_lsst"] += np.random.default_rng(0).normal(0, 0.005, len(listed))
    tuned = sz.calibrate(model, listed)
    assert scores(tuned, new)["coverage_68"] > 0.55
    once, chained = (sz.calibrate(model, rows, method="zeropoints", offset_width=0.1) for rows in (spectra, listed))
    expected, *found = (np.trace(one.calibration.offset_covariance) for one in (once, tuned, chained))
    assert found == pytest.approx([expected] * 2, rel=0.5)


def test_one_galaxy_many_times_is_refused(model, dc2):
    with pytest.raises(sz.SynthZError, match="repeat only 2 galaxies"):
        sz.calibrate(model, pd.concat([dc2[:2]] * 6), trust_columns=True)


def test_zero_points_that_are_not_kept_are_still_uncertain(ready, mock, monkeypatch):
    monkeypatch.setattr(auto, "_SIGNIFICANCE", np.inf)
    tuned = calibrate_on(ready, mock[0][:15], mock[1][:15])
    assert not tuned.calibration.offset_mag.any()
    assert tuned.provenance["calibration"]["offsets"]["u"][1] > 0.02 and "zero_point_shifts" in tuned.provenance


def test_thirty_spectra_do_no_harm_to_a_model_that_is_already_right(ready, mock):
    catalog, redshift = mock
    tuned = calibrate_on(ready, catalog[:30], redshift[:30])
    others = replace(catalog, redshift=redshift)[30:]
    before, after = (score([one], [others], CalibrateOptions()) for one in (ready, tuned))
    assert after["nmad"] < 1.1 * before["nmad"] and after["cde_loss"] < 0.93 * before["cde_loss"]
