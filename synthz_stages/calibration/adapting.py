"""Fine-tuning on galaxies with spectra, while synthetic ones hold the network in place where there are none."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from ..core.catalog import Catalog
from ..core.units import njy_to_mag
from ..model.model import Model
from ..synthesis.recipes import Recipe
from ..training.examples import SyntheticSource
from ..training.fit import with_novelty_threshold
from ..training.observed import ObservedSource
from ..training.trainer import BATCH_SIZE
from ..training.tuning import Part, Tuner

_N_REPLAY, _N_NOVELTY = 200_000, 20_000
_PASSES = 150  # over the spectra
_STEP_RANGE = (1500, 20_000)
_MOST_REAL = 0.6  # of a batch
_LEARNING_RATE = 4e-3
_JITTER = 0.3  # of each true error
_WRONG_REDSHIFTS = 0.003  # the density below which a redshift is taken to be wrong, over that of a flat PDF

_CELL_EDGES = (np.arange(5, 36, 0.25), np.arange(0, 3.1, 0.03))  # of reference magnitude and of ln(1 + z)
_COVERED_SHARE = 0.15  # of the spectra that a fair sample would have in a cell
_BEYOND_WEIGHT = 0.1


def _uncovered(source: SyntheticSource, catalog: Catalog) -> np.ndarray:
    """For each synthetic galaxy: 1 where no spectra have its magnitude and redshift, and 0 where many do."""
    assert catalog.redshift is not None
    reference = source.features.survey.reference_index
    real, synthetic = (
        (njy_to_mag(flux_njy[:, reference]), np.log1p(redshift))
        for flux_njy, redshift in ((catalog.flux_njy, catalog.redshift), (source.flux_njy, source.target))
    )
    weight = source.weight * len(catalog) / source.weight.sum()
    found = gaussian_filter(np.histogram2d(*real, _CELL_EDGES)[0], 1.0)
    expected = gaussian_filter(np.histogram2d(*synthetic, _CELL_EDGES, weights=weight)[0], 1.0)
    cell = [np.digitize(values, edges[1:-1]) for values, edges in zip(synthetic, _CELL_EDGES, strict=True)]
    return np.exp(-found / (_COVERED_SHARE * expected + 1e-9))[*cell]


class Adapter:
    """Redraws a model's training galaxies and compiles its network once, for every fold of the spectra."""

    def __init__(self, model: Model, recipe: Recipe, n_spectra: int, rng: np.random.Generator) -> None:
        sample = recipe.for_training(_N_REPLAY, np.array(model.provenance["mag_density"]), rng)
        self._rng = rng
        self._replay = SyntheticSource(
            flux_njy=sample.flux_njy,
            target=sample.galaxies.redshift,
            weight=sample.weight,
            features=model.features,
            noise=model.noise,
        )
        self._steps = int(np.clip(_PASSES * n_spectra / (_MOST_REAL * BATCH_SIZE), *_STEP_RANGE))
        self._tuner = Tuner(
            model.network,
            self._replay,
            rng,
            steps=self._steps,
            learning_rate=_LEARNING_RATE,
            floor=_WRONG_REDSHIFTS / model.survey.z_max,
        )

    def fine_tune(self, model: Model, catalog: Catalog, n_galaxy: int) -> Model:
        """`catalog` lists `n_galaxy` different galaxies; more passes over their repeats would only overfit."""
        catalog, replay = model.calibration.apply(catalog), self._replay
        assert catalog.redshift is not None
        jitter = _JITTER * model.noise.error_scale
        real = ObservedSource(catalog=catalog, target=catalog.redshift, features=model.features, jitter=jitter)
        real_share = min(_MOST_REAL, _PASSES * n_galaxy / (self._steps * BATCH_SIZE))
        beyond = replace(replay, weight=replay.weight * _uncovered(replay, catalog))
        beyond_share = _BEYOND_WEIGHT * (1 - real_share) * beyond.weight.sum() / replay.weight.sum()
        parts: list[Part] = [(real, real_share, True), (beyond, beyond_share, True), (replay, 1 - real_share, False)]
        return replace(model, network=self._tuner.tune(model.network, parts, self._rng))

    def with_novelty_reset(self, model: Model) -> Model:
        """Tuning moves the output that flags rows as unlike the training set, so its threshold is set again."""
        galaxies = self._replay.draw(_N_NOVELTY, self._rng)
        return replace(model, network=with_novelty_threshold(model.network, galaxies.inputs[~galaxies.impostor]))


def blended(start: Model, tuned: Model, share: float) -> Model:
    """Weights `share` of the way from `start` to `tuned`, which undoes overfitting (Wortsman et al. 2022)."""
    layers = {
        name: tuple(
            old + share * (new - old)
            for old, new in zip(getattr(start.network, name), getattr(tuned.network, name), strict=True)
        )
        for name in ("weights", "biases")
    }
    return replace(tuned, network=replace(tuned.network, **layers))  # type: ignore[arg-type]
