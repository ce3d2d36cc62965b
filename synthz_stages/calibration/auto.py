"""Calibration step by step, each step kept only if it helps on spectra that it has not seen."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.catalog import Catalog
from ..core.options.calibrate import CalibrateOptions
from ..model.model import Model
from ..synthesis.recipes import Recipe
from .folds import N_FOLD, Folds
from .likelihood import RedshiftLikelihood
from .maximise import maximise
from .widths import PRIOR_WIDTHS, recalibrated
from .zeropoints import fit_zeropoints

log = logging.getLogger(__name__)

_MOST_FOR_OFFSETS = 3000
_OFFSET_WIDTH_MAG = 0.1
_SIGNIFICANCE = 0.5  # standard errors: of many steps that do nothing, most should not be kept by luck
_FEWEST_TO_ADAPT = 20
_TUNED_SHARES = (0.6, 0.8, 0.9, 1.0)


def _fit_widths(models: list[Model], folds: Folds, without: int | None) -> np.ndarray:
    """Fitted to held-out PDFs, since those of a network's own training rows look better than they are."""
    return maximise(
        lambda vector: folds.ln_densities([recalibrated(model, vector) for model in models[:N_FOLD]], without),
        np.diag(PRIOR_WIDTHS**-2),
    )[0]


def _recalibrate(models: list[Model], folds: Folds) -> list[Model]:
    return [recalibrated(model, _fit_widths(models, folds, index)) for index, model in enumerate(models)]


def _merit(models: list[Model], folds: Folds) -> float:
    """Once their widths are right: PDFs that are sharp but too narrow are worth more than they seem."""
    vector = _fit_widths(models, folds, None)
    return float(folds.ln_densities([recalibrated(model, vector) for model in models[:N_FOLD]]).mean())


def _fine_tune(models: list[Model], folds: Folds, recipe: Recipe, rng: np.random.Generator) -> list[Model]:
    from .adapting import Adapter, blended  # imports TensorFlow

    adapter = Adapter(models[-1], recipe, len(folds.distinct[-1]), rng)
    parts = zip(models, folds.training, folds.distinct, strict=True)
    pairs = [(model, adapter.fine_tune(model, listed, len(distinct))) for model, listed, distinct in parts]
    blends = ([blended(*pair, share) for pair in pairs] for share in _TUNED_SHARES)
    *held_out, whole = max(blends, key=lambda trial: _merit(trial, folds))
    return [*held_out, adapter.with_novelty_reset(whole)]


def calibrate_auto(
    start: Model,
    catalog: Catalog,
    galaxies: np.ndarray,
    recipe: Recipe | None,
    options: CalibrateOptions,
    rng: np.random.Generator,
) -> tuple[Model, dict[str, Any]]:
    """The model, and each step's cross-validated scores. Without a `recipe` to replay, the network is not trained."""
    folds, models = Folds(catalog, galaxies, options, rng), [start] * (N_FOLD + 1)
    steps = {"before": {**folds.scores(models), "kept": True}}

    def attempt(name: str, trial: list[Model]) -> list[Model]:
        gain = folds.ln_densities(trial) - folds.ln_densities(models)
        kept = bool(gain.mean() > _SIGNIFICANCE * gain.std() / np.sqrt(gain.size))
        steps[name] = {**folds.scores(trial), "kept": kept}
        log.info("%s: %s", name[0].upper() + name[1:], "kept" if kept else "no gain on held-out spectra")
        return trial if kept else models

    likelihoods = (RedshiftLikelihood(part[:_MOST_FOR_OFFSETS], options) for part in folds.distinct)
    fitted = [fit_zeropoints(start, one, _OFFSET_WIDTH_MAG) for one in likelihoods]
    models = attempt("zero-points", fitted)
    if models is not fitted and not start.calibration.offset_covariance.any():  # unchanged, but not therefore exact
        uncertain = replace(start.calibration, offset_covariance=fitted[-1].calibration.offset_covariance)
        models = [replace(start, calibration=uncertain)] * len(models)
    if recipe is not None and len(folds.distinct[-1]) >= _FEWEST_TO_ADAPT:
        models = attempt("fine-tuning", _fine_tune(models, folds, recipe, rng))
    models = attempt("PDF widths", _recalibrate(models, folds))
    return models[-1], steps
