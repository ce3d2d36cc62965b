"""Cross-validation: a step is fitted once without each fold of the spectra, and once with them all."""

from collections.abc import Sequence

import numpy as np

from ..core.catalog import Catalog
from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid
from ..core.options.calibrate import CalibrateOptions
from ..estimation.draws import Draws
from ..evaluation.histograms import Histograms
from ..evaluation.metrics import GalaxyScores, score_galaxies
from ..evaluation.repeats import first_listings
from ..model.model import Model
from .likelihood import RedshiftLikelihood

N_FOLD = 3
_MOST_SCORED = 3000  # in each fold
SCORES = ("nmad", "outliers", "bias", "cde_loss", "pit_ks")


def score(models: Sequence[Model], parts: Sequence[Catalog], options: CalibrateOptions) -> dict[str, float]:
    """Each model on its own part, pooled."""
    scored = []
    for model, part in zip(models, parts, strict=True):
        assert part.redshift is not None
        draws, grid = Draws.of(model, options), RedshiftGrid.default(model.survey.z_max)
        binned = draws.open(model, len(part)).binned(draws.inputs(model, part), grid)
        scored.append(
            score_galaxies(
                Histograms(grid.edges, binned.density), np.nan_to_num(binned.summaries["zmode"]), part.redshift
            )
        )
    metrics = GalaxyScores.concatenate(scored).metrics()
    return {name: round(metrics[name], 4) for name in SCORES}


class Folds:
    """Lists of models here have one for each fold, which has not seen it, and last the one that has seen all."""

    def __init__(
        self, catalog: Catalog, galaxies: np.ndarray, options: CalibrateOptions, rng: np.random.Generator
    ) -> None:
        """Rows with one number in `galaxies` share a fold, where a network would be rewarded for memorising them."""
        order = rng.permutation(len(catalog))  # so that any first rows are a fair sample
        catalog, galaxies = catalog[order], galaxies[order]
        once = np.sort(first_listings(galaxies))
        if once.size < N_FOLD:
            raise SynthZError(f"The {len(catalog):,} rows repeat only {once.size} galaxies. Give more different ones.")
        fold = (np.argsort(galaxies[once]) % N_FOLD)[galaxies]
        self.training = [catalog[fold != index] for index in range(N_FOLD)] + [catalog]
        # With each galaxy once, for all that has an uncertainty.
        self.distinct = [catalog[once[fold[once] != index]] for index in range(N_FOLD + 1)]
        self.held_out = [catalog[once[index::N_FOLD][:_MOST_SCORED]] for index in range(N_FOLD)]
        self._options = options
        self._likelihoods = [RedshiftLikelihood(part, options) for part in self.held_out]

    def ln_densities(self, models: Sequence[Model], without: int | None = None) -> np.ndarray:
        """At the true redshifts of the held-out galaxies, of every fold or of all but one."""
        return np.concatenate([self._likelihoods[index](models[index]) for index in range(N_FOLD) if index != without])

    def scores(self, models: Sequence[Model]) -> dict[str, float]:
        ln_density = round(float(self.ln_densities(models).mean()), 4)
        return {**score(models[:N_FOLD], self.held_out, self._options), "ln_density": ln_density}
