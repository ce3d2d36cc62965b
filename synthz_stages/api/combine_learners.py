"""Training the base learners, alone or stacked, and estimating with them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..combination.colour_forest import ColourForest
from ..combination.comparison import Comparison
from ..combination.learners import FORMAT, Learners
from ..combination.stacker import FEWEST_GALAXIES
from ..combination.team import NetworkLearner, Trainer, Training
from ..combination.template_fit import TemplateFit
from ..combination.trials import compare_trained_members
from ..core.errors import SynthZError
from ..core.files import PathLike, check_output
from ..core.grid import RedshiftGrid
from ..core.options.build import SynthesisOptions
from ..core.options.combine import ApplyLearnersOptions, CompareLearnersOptions, LearnerOptions, TrainOptions
from ..core.survey import Survey
from ..core.version import __version__
from ..io.catalog_reader import CatalogReader
from ..io.pdf_forms import StoredPDFs
from ..io.plausibility import check_unit
from ..io.tables import open_table
from ..model.calibration import Calibration
from ..model.model import Model
from .combine_files import load_combination
from .combine_job import CombineJob
from .loading import ModelLike, SurveyLike, load_model, load_survey
from .spectra import read_spectra
from .table_checks import check_table
from .threads import growing_trees_on

if TYPE_CHECKING:
    import qp

_FEWEST_TO_STACK = 4 * FEWEST_GALAXIES  # so that a third of them is enough


def _template_trainer(survey: Survey, grid: RedshiftGrid, options: LearnerOptions) -> Trainer:
    from ..combination.templates import read_templates, synthesise_templates, template_fluxes
    from ..synthesis.population import load_population
    from .recipe import load_ingredients

    if options.templates:
        templates = read_templates(options.templates)
    else:
        templates = synthesise_templates(load_ingredients(SynthesisOptions()), load_population())
    fit = TemplateFit(
        grid=grid,
        flux=template_fluxes(templates, survey, grid.centres),
        error_floor=options.template_error,
        calibration=Calibration.none(len(survey.bands)),
    )
    return fit.with_zero_points if options.zero_points == "fitted" else lambda catalog, redshift: fit


def _forest_trainer(survey: Survey, grid: RedshiftGrid, options: LearnerOptions) -> Trainer:
    return lambda catalog, redshift: ColourForest.grow(
        catalog, redshift, grid, reference=survey.reference_index, n_tree=options.trees, seed=options.seed
    )


def _network_trainer(model: Model, grid: RedshiftGrid, options: LearnerOptions) -> Trainer:
    if options.network == "unchanged":
        return lambda catalog, redshift: NetworkLearner(model=model, grid=grid)
    from .calibrate import calibrate_on

    method = "zeropoints" if options.network == "zeropoints" else "auto"
    return lambda catalog, redshift: NetworkLearner(
        model=calibrate_on(model, catalog, redshift, method=method, seed=options.seed, threads=options.threads),
        grid=grid,
    )


def _prepare(table: Any, survey: SurveyLike | None, model: ModelLike | None, options: LearnerOptions) -> Training:
    """Read and build all that is needed only once, however many partitions follow."""
    names, network = options.member_names, None if model is None else load_model(model)
    if survey is not None:
        columns = load_survey(survey)
    elif network is not None:
        columns = network.survey
    else:
        raise SynthZError("The learners need the catalogue's bands and columns: give a survey or a model.")
    target, rng = network.survey if network else columns, np.random.default_rng(options.seed)
    if names == ("template",) and options.zero_points == "none":  # which needs no redshifts
        catalog, redshift = next(CatalogReader(open_table(table), columns, target).chunks(1))[:0], np.zeros(0)
    else:
        catalog, redshift, _ = read_spectra(table, columns, target, network, trusted=options.trust_columns)
    if len(names) > 1 and len(catalog) < _FEWEST_TO_STACK:
        raise SynthZError(f"Only {len(catalog)} galaxies have a usable redshift; stacking needs {_FEWEST_TO_STACK}.")
    if len(names) > 1 and "network" in names and network and (n_seen := network.calibration.has_seen(catalog).sum()):
        raise SynthZError(
            f"The model was trained or calibrated on {n_seen:,} of these {len(catalog):,} galaxies, so a stacker "
            "would trust it too much. Give the model as it was before calibration, which is then done in folds."
        )
    grid, trainers = RedshiftGrid.default(target.z_max), {}
    if "template" in names:
        trainers["template"] = _template_trainer(target, grid, options)
    if "forest" in names:
        trainers["forest"] = _forest_trainer(target, grid, options)
    if "network" in names:  # last, so that nothing fails after it has been built
        from .build import build

        network = network or build(target, table, seed=options.seed, trust_columns=options.trust_columns)
        trainers["network"] = _network_trainer(network, grid, options)
    rows = np.sort(rng.permutation(len(catalog))[: options.max_rows])
    return Training(
        trainers=trainers, catalog=catalog[rows], redshift=redshift[rows], grid=grid, survey=target, columns=columns
    )


def train_learners(
    catalog: Any, *, survey: SurveyLike | None = None, model: ModelLike | None = None, **options: Any
) -> Learners:
    """Train a template fit, a random forest and our network on galaxies with true redshifts, and stack them.

    The network is `model`, or else is built for `survey`. With `members="template"` or `"forest"`, that learner is
    trained alone. `options` are those of `TrainOptions`.
    """
    settings = TrainOptions.from_keywords(options)
    ready = _prepare(catalog, survey, model, settings)
    provenance = {
        "survey": ready.survey.name,
        "galaxies": len(ready.catalog),
        "options": settings.recipe(),
        "synthz_version": __version__,
    }
    with growing_trees_on(settings.threads):
        return Learners.train(ready, settings, provenance)


def compare_learners(
    catalog: Any, *, survey: SurveyLike | None = None, model: ModelLike | None = None, **options: Any
) -> Comparison:
    """The paper's experiment: score the learners, its baselines and the stacks over random partitions T, C and V.

    The arguments are those of `train_learners`, with the options of `CompareLearnersOptions`.
    """
    settings = CompareLearnersOptions.from_keywords(options)
    if len(settings.member_names) < 2:
        raise SynthZError(f"Option members is {settings.members!r}; a comparison needs at least two.")
    ready = _prepare(catalog, survey, model, settings)
    with growing_trees_on(settings.threads):
        return compare_trained_members(ready, settings)


def load_learners(source: Learners | PathLike) -> Learners:
    """Read what `Learners.save` or `synthz combine train` wrote."""
    return load_combination(source, Learners, FORMAT)


class LearnersJob(CombineJob):
    """Trained learners and a table, checked against each other and ready to run."""

    options: ApplyLearnersOptions

    def __init__(
        self, learners: Learners | PathLike, catalog: Any, survey: SurveyLike | None, options: dict[str, Any]
    ) -> None:
        self.options, self.learners = ApplyLearnersOptions.from_keywords(options), load_learners(learners)
        columns = self.learners.columns if survey is None else load_survey(survey)
        self.reader = CatalogReader(open_table(catalog), columns, self.learners.survey, ids=True)
        if network := next((one for one in self.learners.teams[0] if isinstance(one, NetworkLearner)), None):
            check_table(self.reader, network.model, trusted=self.options.trust_columns)
        elif not self.options.trust_columns:
            check_unit(self.reader, self.learners.mag_range)
        self.n_rows = self.reader.table.n_rows
        self.provenance = {
            "id_column": columns.catalog.id,
            "row_numbers": self.reader.numbers_rows,
            "redshift_column": columns.catalog.redshift,
            "fingerprint": self.learners.fingerprint,
            "learners": self.learners.provenance,
        }

    def _make(self) -> Iterator[StoredPDFs]:
        values_per_row = len(self.learners.names) * self.learners.grid.n_bin
        return self._on_threads(self.learners, self.reader.chunks(self.options.chunk_size), values_per_row)


def apply_learners(
    learners: Learners | PathLike, catalog: Any, *, survey: SurveyLike | None = None, **options: Any
) -> "qp.Ensemble":
    """One PDF for each row of `catalog`, as `estimate` gives. `survey` gives other columns for the same bands."""
    return LearnersJob(learners, catalog, survey, options).to_ensemble()


def apply_learners_to_file(
    learners: Learners | PathLike, catalog: Any, output: PathLike, *, survey: SurveyLike | None = None, **options: Any
) -> dict[str, int]:
    """Like `apply_learners`, but streamed to a qp file. Returns the number of `rows`, and of rows with each flag."""
    check_output(output, learners, catalog, survey, suffixes=(".hdf5",))
    return LearnersJob(learners, catalog, survey, options).to_file(output)
