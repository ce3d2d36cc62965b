"""Parsing the command line, and turning failures into messages."""

import argparse
import importlib
import logging
import pkgutil
import signal
import sys
from collections.abc import Sequence

from ..core.allocator import keep_freed_memory
from ..core.errors import SynthZError
from ..core.version import __version__
from . import commands

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="synthz", description="Photometric redshift PDFs from a network trained on synthetic galaxies."
    )
    parser.add_argument("--version", action="version", version=f"synthz {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for _, name, _ in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f".{name}", commands.__name__)
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


class _MarkWarnings(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "synthz: warning: " * (record.levelno >= logging.WARNING) + super().format(record)


def _interrupt(*_: object) -> None:
    """Once only: a second would cut short the cleaning up, and the wait for threads that are in compiled code."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main(argv: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(argv)
    keep_freed_memory()
    log, handler = logging.getLogger("synthz_stages"), logging.StreamHandler()
    handler.setFormatter(_MarkWarnings())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    # A batch system's kill then unwinds like Ctrl-C, and scratch files are removed.
    previous = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    for number, before in previous.items():
        signal.signal(number, before if before == signal.SIG_IGN else _interrupt)  # as a background job ignores Ctrl-C
    try:
        arguments.run(arguments)
    except (SynthZError, OSError, MemoryError) as error:
        print(f"synthz: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("synthz: interrupted; no unfinished output was kept.", file=sys.stderr)
        return 130
    finally:
        for number, before in previous.items():
            signal.signal(number, before)
        log.removeHandler(handler)
        log.propagate = True
    return 0
