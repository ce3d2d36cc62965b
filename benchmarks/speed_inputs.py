"""The inputs of benchmarks/speed.py. Each is made in the current folder when it is first needed, and then kept."""

from collections.abc import Callable
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from speed_runs import Job, command, function, run

DC2_BANDS = 6
DC2_SURVEY = str(files("synthz_stages") / "api/dc2.toml")
SMALL_BUILD = {"n_galaxies": 50_000, "steps": 2000}  # of the default network
FEW_SPECTRA, LEARNERS_SPECTRA = 100, 2000


def _made(name: str, job: Callable[[], Job]) -> str:
    if not Path(name).exists():
        run(job())
    return name


def dc2_sample(part: str) -> str:
    return str(distribution("pz-rail-base").locate_file(f"rail/examples_data/testdata/test_dc2_{part}_9816.hdf5"))


def survey(bands: int) -> str:
    """Top hats that tile 3,500 to 20,000 Angstrom, each reaching magnitude 25."""
    edges = [3500 * (20_000 / 3500) ** (index / bands) for index in range(bands + 1)]
    lines = [f'reference_band = "b{bands // 2}"', "z_max = 3.0", "[bands]"]
    for index in range(bands):
        low, high = edges[index : index + 2]
        lines.append(f"b{index} = {{ filter = {{ centre = {(low + high) / 2}, width = {high - low} }}, depth = 25 }}")
    Path(name := f"survey_{bands}.toml").write_text("\n".join(lines))
    return name


def catalog(rows: int, suffix: str = "parquet", bands: int = DC2_BANDS) -> str:
    """RAIL's DC2 validation sample, or a mock with another number of bands, drawn from again and again."""

    def job() -> Job:
        mock = f"mock_{bands}.parquet"
        source = (
            dc2_sample("validation")
            if bands == DC2_BANDS
            else _made(mock, lambda: command("simulate", survey(bands), output=mock, n_galaxies=10_000, seed=1))
        )
        return function("table", source=source, rows=rows, output=name)

    return _made(name := f"catalog_{bands}_{rows}.{suffix}", job)


def spectra(rows: int) -> str:
    name = f"spectra_{rows}.parquet"
    return _made(name, lambda: function("table", source=dc2_sample("training"), rows=rows, output=name))


def tiles(rows: int, tile_rows: int) -> str:
    """A folder of links to one file, which together have `rows`."""
    (folder := Path(f"tiles_{rows}")).mkdir(exist_ok=True)
    for index in range(rows // tile_rows):
        if not (link := folder / f"tile_{index}.parquet").exists():
            link.symlink_to(Path("..", catalog(tile_rows)))
    return f"{folder}/"


def build_small(bands: int) -> Job:
    return command("build", survey(bands), output=f"model_{bands}.npz", **SMALL_BUILD)


def small_model(bands: int) -> str:
    return _made(f"model_{bands}.npz", lambda: build_small(bands))


def build_properties() -> Job:
    training = dc2_sample("training")
    return command("build", DC2_SURVEY, catalog=training, output="properties.npz", properties=True, **SMALL_BUILD)


def properties_model() -> str:
    return _made("properties.npz", build_properties)


def build_default() -> Job:
    return command("build", DC2_SURVEY, catalog=dc2_sample("training"), output="built.npz")


def built() -> str:
    return _made("built.npz", build_default)


def calibrate() -> Job:
    return command("calibrate", built(), spectra(FEW_SPECTRA), output="calibrated.npz")


def calibrated() -> str:
    return _made("calibrated.npz", calibrate)


def pdfs(rows: int, model: Callable[[], str] = calibrated) -> str:
    """In the default form, up to 100,000 rows, and compact beyond."""
    name, form = f"pdfs_{model.__name__}_{rows}.hdf5", "hist" if rows <= 100_000 else "compact"
    return _made(name, lambda: command("estimate", model(), catalog(rows), output=name, pdf=form))


def members(rows: int) -> list[str]:
    return [pdfs(rows, built), pdfs(rows)]


def train_learners() -> Job:
    options = {"model": built(), "network": "unchanged", "threads": 1}  # calibrating is timed by itself
    return command("combine", "train", spectra(LEARNERS_SPECTRA), output="learners.npz", **options)


def learners() -> str:
    return _made("learners.npz", train_learners)


def stack() -> str:
    return _made(
        "stack.npz", lambda: command("combine", "fit", *members(2000), truth=catalog(2000), output="stack.npz")
    )
