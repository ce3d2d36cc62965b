"""Building a model for a survey."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..calibration.unlabelled import learn_from_colours
from ..core.errors import SynthZError, refuse_unknown, require_training
from ..core.network import Network
from ..core.options.build import BASELINE_OPTIONS, BuildOptions
from ..core.survey import Survey
from ..core.version import __version__
from ..evaluation.zero_points import with_zero_point_shifts
from ..model.calibration import Calibration
from ..model.features import Features
from ..model.model import OBSERVED, Model
from ..model.properties import Property
from ..synthesis.physical import LIMITS, physical_properties
from ..training.examples import Source, SyntheticSource
from ..training.observed import ObservedSource
from .loading import SurveyLike, load_survey
from .observing import Observing, describe_observing
from .progress import progress_bar
from .recipe import load_recipe
from .spectra import galaxies_of, read_spectra

log = logging.getLogger(__name__)

_PROPERTY_NETWORK = {"layers": "96,96,96", "components": 3}
_MOST_PASSES = 300  # over a sample of real galaxies

Sources = Callable[[np.ndarray], tuple[Source, Source]]  # for a target: galaxies to train on, and held-out ones


def _train(
    label: str, sources: tuple[Source, Source], options: BuildOptions, rng: np.random.Generator, *, log_mean: bool
) -> tuple[Network, float]:
    from ..training.fit import train_network  # imports TensorFlow, so only once the input has proved good

    log.info("Training for %s", label)
    with progress_bar(label, options.steps, "step") as advance:
        keep_best = isinstance(sources[0], ObservedSource)
        return train_network(*sources, options, rng, advance, log_mean=log_mean, keep_best=keep_best)


def _train_redshift(
    sources: Sources, redshift: np.ndarray, z_max: float, options: BuildOptions, rng: np.random.Generator
) -> tuple[Network, float]:
    if options.recipe == "population":
        return _train("redshift", sources(redshift), options, rng, log_mean=True)
    from ..training.fit import stretched

    network, loss = _train("redshift", sources(redshift / z_max), options, rng, log_mean=False)  # section 3.2.2
    return stretched(network, z_max), loss + float(np.log(z_max))


def _train_property(
    name: str, values: np.ndarray, sources: Sources, options: BuildOptions, rng: np.random.Generator
) -> Property:
    low, high = LIMITS[name]
    options = replace(options, steps=max(1, options.steps // 4), **_PROPERTY_NETWORK)  # type: ignore[arg-type]
    network, _ = _train(name, sources(((values - low) / (high - low)).clip(0, 1)), options, rng, log_mean=False)
    return Property(name=name, limits=(low, high), network=network)


def _provenance(options: BuildOptions, observing: Observing, loss: float) -> dict[str, Any]:
    return {
        "synthz_version": __version__,
        "options": asdict(options),
        "errors_from": "depths" if observing.catalog is None else f"{len(observing.catalog)} catalogue rows",
        "held_out_loss": round(loss, 4),
        "mag_density": observing.mag_density.tolist(),
    }


def _prepare(survey: SurveyLike, options: dict[str, Any]) -> tuple[Survey, BuildOptions]:
    loaded, settings = load_survey(survey), BuildOptions.from_keywords(options).resolved()
    require_training("Building a model")
    # Calibration reads these files again, perhaps from another folder.
    paths: dict[str, Any] = {name: Path(getattr(settings, name)) for name in ("grid", "histories")}
    return loaded, replace(settings, **{name: path.absolute() for name, path in paths.items() if path.is_file()})


def build(survey: SurveyLike, catalog: Any = None, **options: Any) -> Model:
    """Train a model on synthetic galaxies seen through the survey's filters.

    `catalog`, a path or a table, gives the errors, missing bands, magnitudes and band offsets to train for; its
    redshifts are never read. Without it, errors come from the survey's depths. `options` are `BuildOptions`.
    """
    survey, settings = _prepare(survey, options)
    catalog_rng, galaxy_rng, training_rng = np.random.default_rng(settings.seed).spawn(3)
    observing = describe_observing(survey, catalog, catalog_rng, trusted=settings.trust_columns)
    recipe = load_recipe(survey, settings)

    log.info("Making %s synthetic galaxies", f"{settings.n_galaxies:,}")
    sample = recipe.for_training(settings.n_galaxies, observing.mag_density, galaxy_rng)
    held_out = recipe.held_out(sample, galaxy_rng)
    if not (sample.weight[held_out].any() and sample.weight[~held_out].any()):
        raise SynthZError("Too few synthetic galaxies are as bright as the survey's. Raise n_galaxies.")
    noise, calibration = observing.noise, Calibration.none(len(survey.bands))
    if recipe.population is None:
        noise = replace(noise, model_error_mag=0.0)
    elif observing.catalog is not None and settings.offsets == "colours":
        fit = learn_from_colours(survey, observing.catalog, noise, sample, catalog_rng)
        calibration, noise, recipe = fit.calibration, fit.noise, replace(recipe, reweighting=fit.reweighting)
        sample = recipe.reweighted(sample)
    features = Features(survey, noise.sky_error_njy, settings.noise == "trained")

    def sources(target: np.ndarray) -> tuple[Source, Source]:
        whole = SyntheticSource(
            flux_njy=sample.flux_njy, target=target, weight=sample.weight, features=features, noise=noise
        )
        return replace(whole, weight=sample.weight * ~held_out), replace(whole, weight=sample.weight * held_out)

    network, loss = _train_redshift(sources, sample.galaxies.redshift, survey.z_max, settings, training_rng)
    physical = physical_properties(sample.galaxies, sample.histories, recipe.population) if settings.properties else {}
    model = Model(
        survey=survey,
        network=network,
        noise=noise,
        noise_trained=features.noise_trained,
        calibration=calibration,
        mag_range=observing.mag_range,
        properties=tuple(_train_property(*item, sources, settings, training_rng) for item in physical.items()),
        provenance={
            **_provenance(settings, observing, loss),
            "trained_on": f"synthetic galaxies from {recipe.ingredients.grid.name}",
            "population": recipe.population and recipe.population.to_dict(),
            "reweighting": recipe.reweighting and recipe.reweighting.to_dict(),
        },
    )
    return model if observing.catalog is None else with_zero_point_shifts(model, observing.catalog)


def build_baseline(survey: SurveyLike, spectra: Any, **options: Any) -> Model:
    """The same network, trained on observed galaxies alone: the paper's baseline (its section 4.3)."""
    refuse_unknown(options, BASELINE_OPTIONS, "option of a baseline, which has no synthetic galaxies:")
    survey, settings = _prepare(survey, options)
    rng = np.random.default_rng(settings.seed)
    catalog, redshift, _ = read_spectra(spectra, survey, survey, trusted=settings.trust_columns)
    observing = describe_observing(survey, spectra, rng, trusted=True)
    features = Features(survey, observing.noise.sky_error_njy, settings.noise == "trained")
    galaxies = galaxies_of(catalog)
    held_out = (rng.permutation(galaxies.max() + 1) % 10 == 0)[galaxies]
    if not options.get("steps"):
        settings = replace(settings, steps=min(settings.steps, max(500, _MOST_PASSES * len(catalog) // 512)))

    def sources(target: np.ndarray) -> tuple[Source, Source]:
        first, second = (
            ObservedSource(catalog=catalog[r], target=target[r], features=features) for r in (~held_out, held_out)
        )
        return first, second

    network, loss = _train_redshift(sources, redshift, survey.z_max, settings, rng)
    return Model(
        survey=survey,
        network=network,
        noise=observing.noise,
        noise_trained=features.noise_trained,
        calibration=Calibration.none(len(survey.bands)).having_seen(catalog),
        mag_range=observing.mag_range,
        provenance={**_provenance(settings, observing, loss), "trained_on": OBSERVED, "population": None},
    )
