"""Estimating a catalogue that comes in many parts, into a folder with a file for each. A stopped run resumes."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from os import PathLike as OsPathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import SynthZError
from ..core.files import PathLike, atomic_write, check_not_input, remove_abandoned, split_table_name
from ..core.options.files import FolderOptions, OutputOptions
from ..core.survey import Survey
from ..core.version import __version__
from ..io.catalog_reader import find_id
from ..io.formats.base import COMPRESSIONS
from ..io.formats.folder import catalog_root, hats_properties, table_files
from ..io.hats import position_columns, write_hats_metadata
from ..io.page_cache import FolderRelease
from ..io.pdf_folder import MANIFEST
from ..io.tables import open_table
from ..model.model import Model
from .cluster import run_on_cluster
from .estimate import EstimateJob, options_for
from .info import describe_model
from .loading import ModelLike, SurveyLike, load_model, load_survey
from .progress import progress_bar, without_progress

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_RECORDS = "_synthz"  # names that begin so are not data to pyarrow, Dask or Spark
_IMMATERIAL = ("backend", "threads", "chunk_size", "trust_columns")  # options that leave the results as they are

Written = tuple[Path, dict[str, int]]  # a part's output and its counts


@dataclass(frozen=True)
class Part:
    source: Any  # a file, or a Dask partition
    name: Path  # of its output, within the folder
    identity: str  # changes if the input does
    first_id: int = 0


def _record_path(folder: Path, part: Part) -> Path:
    return folder / _RECORDS / f"{part.name}.json"


@dataclass(frozen=True)
class FolderRun:
    """All that a worker needs to do one part."""

    model: Model
    survey: Survey
    options: dict[str, Any]
    folder: Path
    settings: str  # a hash of all that decides the results, but for the input

    def _stamp(self, part: Part) -> dict[str, Any]:
        size = (self.folder / part.name).stat().st_size
        made_from = [self.settings, part.identity, part.first_id]
        return {"format_version": FORMAT_VERSION, "made_from": made_from, "bytes": size}

    def finished(self, part: Part) -> dict[str, int] | None:
        """The part's counts, if an earlier run wrote it from the same input, model and options."""
        try:
            record = json.loads(_record_path(self.folder, part).read_text())
            counts = record.pop("counts")
            return counts if record == self._stamp(part) else None
        except (FileNotFoundError, ValueError, KeyError):
            return None

    def __call__(self, part: Part, table: Any) -> Written:
        with without_progress():
            job = EstimateJob(self.model, table, self.survey, self.options)
            job.first_id, record = part.first_id, _record_path(self.folder, part)
            for path in (self.folder / part.name, record):
                path.parent.mkdir(parents=True, exist_ok=True)
            _write_json(record, {"format_version": FORMAT_VERSION})  # claims the name, and vouches for nothing yet
            counts = job.to_file(self.folder / part.name)
        _write_json(record, self._stamp(part) | {"counts": counts})
        return self.folder / part.name, counts


def _write_json(path: Path, contents: dict[str, Any]) -> None:
    remove_abandoned(path.parent, path.stem)
    with atomic_write(path) as scratch:
        scratch.write_text(json.dumps(contents, indent=1))


def _settings_hash(model: Model, survey: Survey, options: OutputOptions) -> str:
    settings = {name: value for name, value in asdict(options).items() if name not in _IMMATERIAL}
    text = json.dumps([__version__, describe_model(model), asdict(survey), settings], default=np.ndarray.tolist)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _file_parts(sources: Sequence[PathLike], suffix: str) -> Iterator[Part]:
    """Outputs are named, and laid out in folders, as the inputs are."""
    for source in sources:
        path, table = split_table_name(source)
        root = catalog_root(path) if path.is_dir() else path.parent
        for file in table_files(root) if path.is_dir() else [path]:
            given = f"{file.absolute()}#{table}" if table else str(file.absolute())
            if not file.is_file():
                open_table(given)  # which says what is wrong
            name = file.relative_to(root)
            name = name.with_suffix("") if name.suffix.lower() in COMPRESSIONS else name
            status = file.stat()
            identity = f"{Path(given).name} {status.st_size} {status.st_mtime_ns}"
            yield Part(given, name.with_suffix(suffix), identity)


def _numbered(parts: list[Part]) -> Iterator[Part]:
    """Without ids, row numbers run on from one part to the next, so that they stay unique."""
    first_id = 0
    for part in parts:
        if find_id(table := open_table(part.source), None):
            raise SynthZError(f"{part.source} has ids, and the first file has none. Give ids to all or to none.")
        yield replace(part, first_id=first_id)
        first_id += table.n_rows


def _dask_parts(catalog: Any, suffix: str, survey: Survey) -> list[Part]:
    if find_id(open_table(catalog._meta if hasattr(catalog, "_meta") else catalog.meta), survey.catalog.id) is None:
        raise SynthZError("A Dask table needs an id column, since its partitions' lengths are not known in advance.")
    partitions = catalog.to_delayed()
    return [Part(part, Path(f"part-{index:05d}{suffix}"), str(part.key)) for index, part in enumerate(partitions)]


def _check_names(parts: list[Part], folder: Path) -> None:
    name, count = Counter(part.name for part in parts).most_common(1)[0]
    if count > 1:
        raise SynthZError(f"{count} inputs would be written to {folder / name}. Give the folder that holds them all.")
    for part in parts:
        check_not_input(folder / part.name, part.source)
        # It may be the catalogue itself, of which a Dask table does not tell us.
        if (folder / part.name).exists() and not _record_path(folder, part).exists():
            raise SynthZError(f"{folder / part.name} exists, and is not from SynthZ. Choose another folder.")
    names = {f"{part.name}.json" for part in parts}
    records = (path.relative_to(folder / _RECORDS) for path in (folder / _RECORDS).rglob("[!.]*.json"))
    claimed = (path.with_suffix("") for path in records if str(path) not in names)
    if others := [name for name in claimed if (folder / name).exists()]:
        log.warning("%s also holds %d files of another run, such as %s", folder, len(others), others[0])


def estimate_to_folder(
    model: ModelLike,
    catalog: Any,
    output: PathLike,
    *,
    survey: SurveyLike | None = None,
    client: Any = None,
    **options: Any,
) -> dict[str, int]:
    """Estimate each part of `catalog` into a file of its own in the folder `output`, skipping those already done.

    `catalog` is a folder (tiles, a Parquet dataset, a HATS catalogue), a list of files, or a Dask or LSDB table.
    `client` is a Dask client to run on. `options` are those of `OutputOptions` and `FolderOptions`.
    Returns the number of `parts`, of parts `resumed`, of `rows`, and of rows with each flag.
    """
    spread = FolderOptions(**{f.name: options.pop(f.name) for f in fields(FolderOptions) if f.name in options})
    plain = "parquet" if options.get("pdf") == "none" else "hdf5"
    suffix = "." + (plain if spread.part_format == "auto" else spread.part_format)
    options, folder = options_for(suffix, options), Path(output).resolve()
    sources = [catalog] if isinstance(catalog, str | OsPathLike) else catalog
    if not hasattr(sources, "to_delayed") and not (isinstance(sources, list | tuple) and sources):
        raise SynthZError(f"Expected a folder, a list of files, or a Dask or LSDB table; got {catalog!r:.80}.")
    if folder.exists() and not folder.is_dir():
        raise SynthZError(f"Cannot write into {output}: it is a file, and a folder was expected.")
    model = load_model(model)
    columns, hats = model.survey if survey is None else load_survey(survey), None
    if hasattr(sources, "to_delayed"):
        parts = _dask_parts(sources, suffix, columns)
    else:
        check_not_input(folder, *sources)
        parts = list(_file_parts(sources, suffix))
        first = open_table(parts[0].source)
        id_column = find_id(first, columns.catalog.id)  # which every part must then have
        parts = parts if id_column else list(_numbered(parts))
        columns = replace(columns, catalog=replace(columns.catalog, id=id_column))
        if suffix == ".parquet" and len(sources) == 1 and hats_properties(root := catalog_root(Path(sources[0]))):
            hats = root
            kept = OutputOptions.from_keywords(options).kept
            options["keep"] = [*position_columns(hats, first), *kept]
    _check_names(parts, folder)
    if client is not None or spread.workers or spread.scheduler:
        options.setdefault("threads", 1)  # the cluster decides how many tasks share a machine
    run = FolderRun(
        model, columns, options, folder, _settings_hash(model, columns, OutputOptions.from_keywords(options))
    )

    counts: Counter[str] = Counter(parts=len(parts), resumed=0)
    waiting = []
    for part in parts:
        if (done := run.finished(part)) is None:
            waiting.append(part)
        else:
            counts.update(done, resumed=1)
    (folder / MANIFEST).unlink(missing_ok=True)
    release = FolderRelease(len(waiting))
    with progress_bar("estimating", len(waiting), "file") as advance:
        for path, done in _results(run, waiting, client, spread):
            release(path)
            counts.update(done)
            advance(1)
    if hats is not None:
        write_hats_metadata(hats, folder, [part.name for part in parts], counts["rows"])
    totals = {name: count for name, count in counts.items() if name != "resumed"}
    files = [str(part.name) for part in parts]
    _write_json(folder / MANIFEST, {"format_version": FORMAT_VERSION, "counts": totals, "files": files})
    return dict(counts)


def _results(run: FolderRun, parts: list[Part], client: Any, spread: FolderOptions) -> Iterator[Written]:
    if parts and (client is not None or spread.workers or spread.scheduler):
        return run_on_cluster(run, [(replace(part, source=None), part.source) for part in parts], client, spread)
    return (run(part, part.source if isinstance(part.source, str) else part.source.compute()) for part in parts)
