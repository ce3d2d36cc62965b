"""The paper's section 3: members trained on T, combined on C and scored on V, over random partitions."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from ..core.grid import RedshiftGrid
from ..core.options.combine import CompareLearnersOptions, TrialOptions
from ..evaluation.histograms import Histograms
from ..evaluation.metrics import score_galaxies
from ..evaluation.repeats import number_galaxies, report_repeats
from ..kernels.resampling import summaries
from .comparison import Comparison
from .description import outline
from .partitions import deal
from .pools import TITLES
from .stacker import fit_stacker
from .team import Training, team_pdfs

log = logging.getLogger(__name__)

_HEADLINE = ("nmad", "outliers", "bias", "cde_loss")
_MEDIAN = "median of estimates"

Candidates = dict[str, np.ndarray]  # each method's (n_obj, n_bin) probabilities on V


def _combinations(
    on_c: np.ndarray, redshift: np.ndarray, on_v: np.ndarray, grid: RedshiftGrid, options: TrialOptions
) -> Candidates:
    fit = fit_stacker(on_c, redshift, grid, method="auto", n_tree=options.trees, seed=options.seed)
    usable = np.ones(on_v.shape[:2], dtype=bool)
    stacked = {title: fit.stacker(method)(on_v, usable, ~usable)[0] for method, title in TITLES.items()}
    return stacked | {"default stack": stacked[TITLES[fit.choice.method]]}


def _compare(
    partition: Callable[[np.random.Generator], tuple[Candidates, np.ndarray]],
    names: Sequence[str],
    grid: RedshiftGrid,
    options: TrialOptions,
) -> Comparison:
    """`partition` gives the candidates, of which `names` are the members, and the redshifts of V."""
    rng, scores = np.random.default_rng(options.seed), []
    for index in range(options.partitions):
        log.info("Partition %d of %d", index + 1, options.partitions)
        masses, redshift = partition(rng)
        points = {name: summaries(mass, grid.width)[options.point] for name, mass in masses.items()}
        # This baseline has no PDF of its own, so it is scored with that of the plain mean.
        points[_MEDIAN], masses[_MEDIAN] = np.median([points[name] for name in names], axis=0), masses[TITLES["mean"]]
        scores.append(
            {
                name: score_galaxies(Histograms(grid.edges, masses[name]), point, redshift).metrics()
                for name, point in points.items()
            }
        )
    return Comparison.gather(scores, _HEADLINE, {"truth": redshift, **points})


def compare_fixed_members(
    names: Sequence[str], mass: np.ndarray, redshift: np.ndarray, grid: RedshiftGrid, options: TrialOptions
) -> Comparison:
    """For members that were trained elsewhere, whose (n_member, n_obj, n_bin) PDFs are halved into C and V."""
    galaxies = number_galaxies(outline(mass), redshift)
    report_repeats(galaxies)

    def partition(rng: np.random.Generator) -> tuple[Candidates, np.ndarray]:
        in_v = deal(redshift, galaxies, 2, rng) == 1
        stacked = _combinations(mass[:, ~in_v], redshift[~in_v], mass[:, in_v], grid, options)
        return dict(zip(names, mass[:, in_v], strict=True)) | stacked, redshift[in_v]

    return _compare(partition, names, grid, options)


def compare_trained_members(training: Training, options: CompareLearnersOptions) -> Comparison:
    names, grid = list(training.trainers), training.grid
    report_repeats(training.galaxies)

    def partition(rng: np.random.Generator) -> tuple[Candidates, np.ndarray]:
        in_v = deal(training.redshift, training.galaxies, 3, rng) == 2
        known, unknown = training[~in_v], training[in_v]
        team, on_c, redshift_c = known.held_out("split", 2, rng)
        on_v, doubly_trained = (team_pdfs(one, unknown.catalog, grid) for one in (team, known.team()))
        masses = dict(zip(names, on_v.mass, strict=True))
        masses |= {f"{name} on T+C": mass for name, mass in zip(names, doubly_trained.mass, strict=True)}
        masses |= _combinations(on_c, redshift_c, on_v.mass, grid, options)
        if options.folds > 1:
            _, mass, redshift = known.held_out("crossfit", options.folds, rng)
            fit = fit_stacker(mass, redshift, grid, method="auto", n_tree=options.trees, seed=options.seed)
            masses["cross-fitted default"] = doubly_trained.stacked(fit.stacker())[0]
        unseen = ~doubly_trained.in_training.any(axis=0)
        return {name: mass[unseen] for name, mass in masses.items()}, unknown.redshift[unseen]

    return _compare(partition, names, grid, options)
