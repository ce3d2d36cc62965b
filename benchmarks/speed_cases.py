"""What benchmarks/speed.py times. A feature starts from one job, and varies its door, size, bands or format in turn."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import speed_inputs as inputs
from speed_inputs import DC2_BANDS, DC2_SURVEY, FEW_SPECTRA, SMALL_BUILD, calibrated, catalog, dc2_sample, pdfs
from speed_runs import Job, command, function, stage

BANDS = (5, 11, 50)
FORMATS = ("parquet", "hdf5", "fits", "csv")
PEERS = ("GPz", "FlexZBoost")
PEER_ROWS = 10_000  # RAIL's chunk
PEER_SPECTRA = 500  # the peers estimate no faster after training on more
EDGES = "0.2,0.45,0.7,0.95,1.2,3"
ONE_CORE = {"backend": "cpu", "threads": 1}
OUTPUT = "output.hdf5"


class Sizes(NamedTuple):
    small: int
    usual: int
    large: int

    @property
    def tenth(self) -> int:
        """Of the large size, to see how time and memory grow."""
        return self.large // 10

    @property
    def long(self) -> int:
        """For parallel jobs, since at the large size a fifth of the time goes on importing RAIL or starting Dask."""
        return 5 * self.large

    @property
    def every(self) -> tuple[int, ...]:
        return self.small, self.usual, self.tenth, self.large


class Case(NamedTuple):
    what: str
    rows: int
    job: Job
    bands: int = DC2_BANDS


def peers(sizes: Sizes) -> Iterator[Case]:
    """RAIL collects garbage after each chunk, which is half of GPz's time, so that also gets one large chunk."""
    for code, rows in (("FlexZBoost", PEER_ROWS), ("GPz", sizes.usual), ("GPz", PEER_ROWS)):
        job = function("peer", code=code, training=inputs.spectra(PEER_SPECTRA), catalog=catalog(rows))
        yield Case(code, rows, job)


def build(sizes: Sizes) -> Iterator[Case]:
    training, rows = dc2_sample("training"), SMALL_BUILD["n_galaxies"]
    yield Case("build", 10**6, inputs.build_default())
    yield Case("small build", rows, function("build", survey=DC2_SURVEY, catalog=training, **SMALL_BUILD))
    yield Case("small build", rows, stage("SynthZInformer", input=training, model="output.npz", **SMALL_BUILD))
    for bands in BANDS:
        yield Case("small build, from depths", rows, inputs.build_small(bands), bands)


def simulate(sizes: Sizes) -> Iterator[Case]:
    for bands, rows in (*((BANDS[0], rows) for rows in sizes.every), *((bands, sizes.usual) for bands in BANDS[1:])):
        job = command("simulate", inputs.survey(bands), output="output.parquet", n_galaxies=rows)
        yield Case("simulate", rows, job, bands)
    yield Case("simulate", sizes.usual, function("simulate", survey=inputs.survey(5), rows=sizes.usual), 5)


def calibrate(sizes: Sizes) -> Iterator[Case]:
    model, few = inputs.built(), inputs.spectra(FEW_SPECTRA)
    yield Case("calibrate", FEW_SPECTRA, inputs.calibrate())
    yield Case("calibrate", FEW_SPECTRA, function("calibrate", model=model, catalog=few))
    yield Case(
        "calibrate", FEW_SPECTRA, stage("SynthZCalibrator", model=model, input=few, calibrated_model="output.npz")
    )
    yield Case("calibrate", sizes.usual, command("calibrate", model, inputs.spectra(sizes.usual), output="output.npz"))
    job = command(
        "calibrate", inputs.small_model(BANDS[-1]), catalog(FEW_SPECTRA, bands=BANDS[-1]), output="output.npz"
    )
    yield Case("calibrate", FEW_SPECTRA, job, BANDS[-1])


def estimate(sizes: Sizes) -> Iterator[Case]:
    model = calibrated()
    yield Case("--help", 0, command("--help"))
    for rows in (sizes.small, sizes.usual, sizes.tenth):
        yield Case("estimate", rows, function("estimate", model=model, catalog=catalog(rows)))
    for rows in sizes:
        for form in ("hist", "compact") if rows == sizes.large else ("hist",):
            what, options = f"estimate, parquet to {form}", {"output": OUTPUT, "pdf": form, **ONE_CORE}
            yield Case(what, rows, command("estimate", model, catalog(rows), **options))
            yield Case(what, rows, stage("SynthZEstimator", model=model, input=catalog(rows), **options))


def bands(sizes: Sizes) -> Iterator[Case]:
    for count in BANDS:
        job = function("estimate", model=inputs.small_model(count), catalog=catalog(sizes.usual, bands=count))
        yield Case("estimate", sizes.usual, job, count)


def formats(sizes: Sizes) -> Iterator[Case]:
    def case(suffix: str, rows: int, form: str, output: str = OUTPUT) -> Case:
        job = command("estimate", calibrated(), catalog(rows, suffix), output=output, pdf=form, **ONE_CORE)
        return Case(f"estimate, {suffix} to {form if output == OUTPUT else output.split('.')[1]}", rows, job)

    tenth = sizes.tenth
    yield from (case(suffix, rows, "compact") for suffix in FORMATS for rows in (tenth, sizes.large))
    yield from (case("parquet", tenth, form) for form in ("hist", "interp", "quant"))
    for form in ("interp", "quant", "compact"):
        job = function("estimate", model=calibrated(), catalog=catalog(sizes.usual), pdf=form)
        yield Case(f"estimate, as {form}", sizes.usual, job)
    yield from (case("parquet", tenth, "none", f"output.{suffix}") for suffix in ("parquet", "fits", "csv"))


def parallel(sizes: Sizes) -> Iterator[Case]:
    model, options = calibrated(), {"pdf": "compact", "backend": "cpu"}
    for rows, count in product((sizes.large, sizes.long), (1, 2)):
        tiles = inputs.tiles(rows, sizes.tenth)
        whole = catalog(rows) if rows == sizes.large else tiles
        job = command("estimate", model, whole, output=OUTPUT, threads=count, **options)
        yield Case(f"threads: {count}", rows, job)
        job = stage("SynthZEstimator", ranks=count, model=model, input=whole, output=OUTPUT, threads=1, **options)
        yield Case(f"ranks: {count}", rows, job)
        job = command("estimate", model, tiles, output="output/", workers=count, **options)
        yield Case(f"workers: {count}", rows, job)


def evaluate(sizes: Sizes) -> Iterator[Case]:
    for rows in sizes.every:
        yield Case("evaluate", rows, command("evaluate", pdfs(rows), catalog(rows)))
    rows = sizes.usual
    yield Case("evaluate", rows, function("evaluate", pdfs=pdfs(rows), truth=catalog(rows)))
    job = stage("SynthZEvaluator", input=pdfs(rows), truth=catalog(rows), output=OUTPUT, report="output.html")
    yield Case("evaluate, with the page", rows, job)


def nz(sizes: Sizes) -> Iterator[Case]:
    for rows in sizes.every:
        yield Case("n(z)", rows, command("tomography", pdfs(rows), edges=EDGES, output=OUTPUT))
    yield Case("n(z)", sizes.usual, function("tomography", pdfs=pdfs(sizes.usual), edges=EDGES))


def combine(sizes: Sizes) -> Iterator[Case]:
    rows = sizes.usual // 10
    both, truth, output = inputs.members(rows), catalog(rows), "output.npz"
    yield Case("combine fit", rows, command("combine", "fit", *both, truth=truth, output=output, threads=1))
    yield Case("combine fit", rows, function("fit_stack", pdfs=both, truth=truth))
    job = stage("StackInformer", input=both[0], input_2=both[1], truth=truth, model=output, threads=1)
    yield Case("combine fit", rows, job)
    stack, options = inputs.stack(), {"output": OUTPUT, "threads": 1}
    for rows in sizes.every:
        yield Case("combine apply", rows, command("combine", "apply", stack, *inputs.members(rows), **options))
    rows, both = sizes.usual, inputs.members(sizes.usual)
    yield Case("combine apply", rows, function("apply_stack", stack=stack, pdfs=both))
    yield Case("combine apply", rows, stage("StackEstimator", model=stack, input=both[0], input_2=both[1], **options))


def learners(sizes: Sizes) -> Iterator[Case]:
    yield Case("combine train", inputs.LEARNERS_SPECTRA, inputs.train_learners())
    trained, options = inputs.learners(), {"output": OUTPUT, "threads": 1}
    for rows in (sizes.small, sizes.usual):
        yield Case("combine estimate", rows, command("combine", "estimate", trained, catalog(rows), **options))
    yield Case("combine estimate", rows, function("apply_learners", learners=trained, catalog=catalog(rows)))
    yield Case("combine estimate", rows, stage("LearnersEstimator", model=trained, input=catalog(rows), **options))


def properties(sizes: Sizes) -> Iterator[Case]:
    yield Case("small build, with properties", SMALL_BUILD["n_galaxies"], inputs.build_properties())
    model, options = inputs.properties_model(), {"output": OUTPUT, "pdf": "compact", "properties": True, **ONE_CORE}
    for rows in sizes.every:
        yield Case("properties", rows, command("estimate", model, catalog(rows), **options))
    rows = sizes.usual
    yield Case("properties", rows, function("estimate", model=model, catalog=catalog(rows), properties=True))
    yield Case("properties", rows, stage("SynthZEstimator", model=model, input=catalog(rows), **options))


# Those that make a model come before those that use it, and the peers just before the jobs that they are compared with.
FEATURES: dict[str, Callable[[Sizes], Iterator[Case]]] = {
    feature.__name__: feature
    for feature in (
        build,
        simulate,
        calibrate,
        peers,
        estimate,
        formats,
        bands,
        parallel,
        evaluate,
        nz,
        combine,
        learners,
        properties,
    )
}
