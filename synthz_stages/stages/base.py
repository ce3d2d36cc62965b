"""What our stages share: parameters derived from the options, strict configuration, and plain inputs."""

from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from ceci.config import StageParameter
from ceci.pipeline.templates import read_and_apply_template
from rail.core.data import DataHandle
from rail.core.stage import RailStage

from ..api.streaming import StreamedJob
from ..core.errors import SynthZError, missing_extra, refuse_unknown
from ..core.files import check_not_input, check_output, is_file
from ..core.options.base import Options
from ..io.tables import WRITABLE, Table, open_table
from .handles import WrittenPDFsHandle

# What ceci itself passes along with a stage's options.
_CECI_KEYS = (
    "aliases",
    "config",
    "cprofile",
    "memmon",
    "mpi",
    "name",
    "nprocess",
    "pdb",
    "stage_name",
    "trace",
)


def parameters(options: type[Options]) -> dict[str, StageParameter]:
    return {f.name: StageParameter(type(f.default), f.default, msg=f.metadata["help"]) for f in fields(options)}


def survey_parameter(purpose: str) -> StageParameter:
    return StageParameter(str, "", msg=f"a survey file {purpose}")


class SynthZStage(RailStage):
    def load_configs(self, args: Any) -> None:
        """RAIL accepts a misspelt option in silence. A pipeline's `global` section is for all stages, so is exempt."""
        super().load_configs(args)
        given = args if isinstance(args, dict) else vars(args)
        config = given["config"] or {}
        if not isinstance(config, dict):
            config = yaml.safe_load(read_and_apply_template(config)) or {}
        tags = self.input_tags() + self.output_tags()
        known = [*self.config_options, *tags, *map(self.get_aliased_tag, tags), *_CECI_KEYS]
        section = config.get(self.instance_name) or {}
        refuse_unknown([*given, *section], known, f"option of {self.name}:")
        self.stated = section | {name: value for name, value in given.items() if value is not None}
        for name, value in self.stated.items():
            if isinstance(value, list | tuple) and name in self.config_options and self.config.get(name).dtype is str:
                self.config[name] = ",".join(map(str, value))

    def setup_mpi(self, comm: Any = None) -> None:
        try:
            if self.config.get("mpi", False):
                import_module("mpi4py.MPI")
        except (ImportError, RuntimeError) as error:  # the second is mpi4py's, for a missing MPI library
            raise missing_extra("mpi", "Running on MPI ranks", f"MPI cannot be loaded ({error})") from error
        super().setup_mpi(comm)

    def call(self, keywords: dict[str, Any], **inputs: Any) -> Any:
        """Run from Python on `inputs`, by tag, and return the handle of the first output."""
        # RAIL's interactive functions pass a stage's options to its method again; any others would be ignored.
        if late := [name for name, value in keywords.items() if self.stated.get(name) is not value]:
            raise SynthZError(f"{self.name} takes its options in make_stage; this call was given {', '.join(late)}.")
        for tag, data in inputs.items():
            self.set_data(tag, data)
        self.validate()
        self.run()
        self.finalize()
        return self.get_handle(self.output_tags()[0])

    def options(self, kind: type[Options]) -> dict[str, Any]:
        return {declared.name: self.config[declared.name] for declared in fields(kind)}

    def is_set(self, name: str) -> bool:
        """Whether an option differs from its default, which a catalogue tag may have changed."""
        return repr(self.config[name]) != repr(self.config.get(name).default)  # as text, since NaN is a default too

    def validate(self) -> None:
        sources = [self.source(tag) for tag in self.input_tags()]
        for tag in self.output_tags() if self.config.output_mode != "return" else ():
            final = Path(self.get_output(self.get_aliased_tag(tag), final_name=True))
            check_not_input(final, *sources, self.config.to_dict().get("survey"))
        super().validate()

    def output_path(self) -> Path:
        """Where `output` is written; ceci then moves it to its final name."""
        path = Path(self.get_output(self.get_aliased_tag("output")))
        path.parent.mkdir(parents=True, exist_ok=True)
        return check_output(path, suffixes=WRITABLE)

    def mark_written(self) -> None:
        tag = self.get_aliased_tag("output")
        self.data_store.pop(tag, None)
        self.data_store[tag] = WrittenPDFsHandle(tag, path=str(self.output_path()), creator=self.instance_name)

    def emit(self, job: StreamedJob) -> None:
        """Make `job`'s PDFs this stage's `output`."""
        if self.config.output_mode == "return":
            self.add_data("output", job.to_ensemble())
        else:
            self.validate()
            job.to_file(self.output_path())
            self.mark_written()

    def finalize(self) -> None:
        super().finalize()
        if self.size > 1 and self.config.output_mode != "return":  # ceci tells only rank 0 of the final names
            self.comm.Barrier()
            for tag in self.output_tags():
                self.get_handle(tag, allow_missing=True).path = self.get_output(tag, final_name=True)

    def set_data(self, tag: str, data: Any, path: str | None = None, do_read: bool = True) -> Any:
        """RAIL would ignore a path given as the data; and it reads whole files, where ours are streamed."""
        if isinstance(data, str | Path):
            if tag != "model":  # a folder or FILE#TABLE is no file to RAIL
                self.add_handle(tag, path=str(data))
                return None
            data, path = None, str(data)
        if tag == "model" and path is not None and not is_file(path):  # a ready model's name, or a mistake
            data, path = dict(self.inputs)[tag]._read(path), None
        handle = self.data_store.get(self.get_aliased_tag(tag))
        if handle is not None and data is not handle and (data is not None or path is not None):
            handle.data = None  # left by an earlier call
        return super().set_data(tag, data, path, do_read=do_read and tag == "model")

    def add_handle(self, tag: str, data: Any = None, path: str | None = None) -> Any:
        """Replace an earlier call's output, where RAIL would refuse to run a stage twice."""
        self.data_store.pop(self.get_aliased_tag(tag), None)
        return super().add_handle(tag, data, path)

    def source(self, tag: str) -> Any:
        """An input as the API takes it: the data if they are in memory, else their path, else None."""
        handle = self.get_handle(tag, allow_missing=True)
        if isinstance(handle.path, DataHandle) and not handle.has_data:  # ceci takes make_stage's handle for a path
            handle = handle.path
        if handle.has_data and not handle.partial:
            return handle.data
        return None if handle.path in (None, "None", "none") else handle.path

    def required(self, tag: str) -> Any:
        if (source := self.source(tag)) is None:
            raise SynthZError(f"{self.instance_name} was given no {tag}.")
        return source

    def table(self, tag: str) -> Table:
        return open_table(self.required(tag), group=self.config.hdf5_groupname)
