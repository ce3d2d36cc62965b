"""How an option is declared and checked."""

import numbers
import os
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from ..errors import SynthZError, refuse_unknown


def option(default: Any, help: str, *, choices: tuple[str, ...] = (), within: tuple[float, ...] = ()) -> Any:
    """A dataclass field. Its type is its default's; `within` is an inclusive range."""
    return field(default=default, metadata={"help": help, "choices": choices, "within": within})


@dataclass(frozen=True, kw_only=True)
class Options:
    def __post_init__(self) -> None:
        for declared in fields(self):
            name, value = declared.name, getattr(self, declared.name)
            kind: Any = type(declared.default)
            if kind is str and isinstance(value, os.PathLike):
                value = os.fspath(value)
            accepted = {int: numbers.Integral, float: numbers.Real}.get(kind, kind)
            if not isinstance(value, accepted) or isinstance(value, bool) != (kind is bool):
                raise SynthZError(f"Option {name} is {value!r}; expected a value of type {kind.__name__}.")
            object.__setattr__(self, name, kind(value))  # NumPy scalars would not survive JSON
            if choices := declared.metadata["choices"]:
                refuse_unknown([str(value)], choices, name)
            if (within := declared.metadata["within"]) and not within[0] <= value <= within[1]:
                raise SynthZError(f"Option {name} is {value}; it must be from {within[0]:,} to {within[1]:,}.")

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Self:
        refuse_unknown(keywords, (declared.name for declared in fields(cls)), "option")
        return cls(**keywords)


@dataclass(frozen=True, kw_only=True)
class SeedOptions(Options):
    seed: int = option(0, "seed of every random choice", within=(0, 2**32 - 1))


@dataclass(frozen=True, kw_only=True)
class ThreadOptions(Options):
    threads: int = option(0, "CPU threads; 0 uses every core that is available", within=(0, 1024))

    def recipe(self) -> dict[str, Any]:
        """All but `threads`, which changes no result and so must not change a fingerprint."""
        return {name: value for name, value in asdict(self).items() if name != "threads"}


@dataclass(frozen=True, kw_only=True)
class TrustOptions(Options):
    trust_columns: bool = option(False, "skip the checks for a wrong unit, swapped bands or an undeclared sentinel")
