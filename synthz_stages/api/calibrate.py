"""Calibrating a model on galaxies with true redshifts."""

import logging
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..calibration.auto import calibrate_auto
from ..calibration.folds import score
from ..calibration.likelihood import RedshiftLikelihood
from ..calibration.zeropoints import sample_zeropoints
from ..core.catalog import Catalog
from ..core.errors import SynthZError, require_training
from ..core.options.calibrate import CalibrateOptions
from ..evaluation.repeats import first_listings
from ..evaluation.zero_points import with_zero_point_shifts
from ..model.model import Model
from .loading import ModelLike, SurveyLike, load_model, load_survey
from .recipe import recipe_of
from .spectra import galaxies_of, read_spectra

log = logging.getLogger(__name__)

_CHAIN_OPTIONS = ("likelihood", "offset_width", "chain_spectra")


def _offsets(model: Model) -> dict[str, list[float]]:
    """Each band's offset and each colour's, with its error."""
    names, calibration = model.survey.band_names, model.calibration
    combinations = np.hstack([np.eye(len(names)), model.features.to_colours[:, :-1]])
    errors = np.sqrt(np.diag(combinations.T @ calibration.offset_covariance @ combinations).clip(0))
    rows = np.column_stack([calibration.offset_mag @ combinations, errors]).round(4).tolist()
    return dict(zip([*names, *(f"{blue} - {red}" for blue, red in pairwise(names))], rows, strict=True))


def _by_chain(
    model: Model, catalog: Catalog, options: CalibrateOptions, rng: np.random.Generator
) -> tuple[Model, dict[str, Any]]:
    catalog = catalog[first_listings(galaxies_of(catalog))]  # repeats would make the offsets seem better known
    tuned, chain = sample_zeropoints(model, RedshiftLikelihood(catalog, options), options.offset_width, rng)
    if not chain["converged"]:
        log.warning("The chain has not converged. More spectra, or a prior (offset_width), would help it.")
    steps = {
        name: {**score([m], [catalog], options), "kept": True}
        for name, m in (("before", model), ("zero-points", tuned))
    }
    return tuned, {"scores_are": "on those same spectra", "steps": steps, "chain": chain}


def _by_steps(
    model: Model, catalog: Catalog, options: CalibrateOptions, rng: np.random.Generator
) -> tuple[Model, dict[str, Any]]:
    # Real photometry would train noise into a network whose noise is marginalised over.
    trains = model.noise_trained and model.is_synthetic
    if trains:
        require_training("Fine-tuning (which --method zeropoints does without)")
    tuned, steps = calibrate_auto(
        model, catalog, galaxies_of(catalog), recipe_of(model) if trains else None, options, rng
    )
    seen = int(model.calibration.has_seen(catalog).sum())
    caveat = f", but flattered: the model had already used {seen:,} of them" if seen else ""
    return tuned, {"scores_are": f"cross-validated{caveat}", "steps": steps}


def _settings(options: dict[str, Any]) -> CalibrateOptions:
    settings, defaults = CalibrateOptions.from_keywords(options), CalibrateOptions()
    for name in _CHAIN_OPTIONS:
        if settings.method == "auto" and getattr(settings, name) != getattr(defaults, name):
            raise SynthZError(f"Option {name} belongs to the method `zeropoints`. Choose that method, or leave it out.")
    return settings


def calibrate_on(model: Model, catalog: Catalog, redshift: np.ndarray, **options: Any) -> Model:
    """`calibrate`, for spectra that are already read."""
    settings = _settings(options)
    rng, catalog = np.random.default_rng(settings.seed), replace(catalog, redshift=redshift, id=None)
    if settings.method == "zeropoints":
        catalog = catalog[np.sort(rng.permutation(len(catalog))[: settings.chain_spectra])]
    tuned, record = (_by_steps if settings.method == "auto" else _by_chain)(model, catalog, settings, rng)
    record = {"spectra": len(catalog), "options": asdict(settings), **record, "offsets": _offsets(tuned)}
    tuned = replace(
        tuned, calibration=tuned.calibration.having_seen(catalog), provenance=tuned.provenance | {"calibration": record}
    )
    return with_zero_point_shifts(tuned, catalog)


def calibrate(model: ModelLike, catalog: Any, *, survey: SurveyLike | None = None, **options: Any) -> Model:
    """A new model, improved by the rows of `catalog` that have a true redshift.

    Its `provenance["calibration"]` has the scores before and after each step, and the offsets with their errors.
    `survey` gives other columns for the model's bands. `options` are those of `CalibrateOptions`.
    """
    settings, model = _settings(options), load_model(model)
    columns = model.survey if survey is None else load_survey(survey)
    if settings.redshift_column:
        columns = replace(columns, catalog=replace(columns.catalog, redshift=settings.redshift_column))
    spectra, redshift, left_out = read_spectra(catalog, columns, model.survey, model, trusted=settings.trust_columns)
    tuned = calibrate_on(model, spectra, redshift, **options)
    tuned.provenance["calibration"]["left_out"] = left_out
    return tuned
