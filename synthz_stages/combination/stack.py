"""A stacker of other codes' PDFs, with what it remembers of them, and its file."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.archive import read_archive, save_archive
from ..core.errors import SynthZError
from ..core.files import PathLike
from ..core.grid import RedshiftGrid
from ..core.options.combine import StackerOptions
from ..core.pdfs import RedshiftPDFs
from ..evaluation.repeats import report_repeats
from .fingerprint import fingerprint_of
from .forest import Forest
from .identity import N_SHAPES, Member, grow_recogniser
from .memory import Roll, has_hash, telling_hashes
from .results import MemberPDFs, to_pdfs
from .stacker import STACKER_RECORDS, Stacker, fit_stacker

FORMAT, FORMAT_VERSION = "synthz-stack", 2


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Stack:
    members: tuple[Member, ...]
    stacker: Stacker
    recogniser: Forest
    seen: np.ndarray  # hashes of the PDFs that it learned from
    roll: Roll | None = None  # of the same galaxies; format 1 has none
    provenance: dict[str, Any]  # plain JSON, with the held-out scores of every method

    def __post_init__(self) -> None:
        sizes = {self.stacker.powers.size, self.recogniser.n_bin, len(self.roll.mean if self.roll else self.members)}
        if sizes != {len(self.members)}:
            raise SynthZError("The stack's parts have different numbers of members.")
        if self.recogniser.n_feature != N_SHAPES:
            raise SynthZError("The stack's description of its members is not one that this SynthZ makes.")

    def __repr__(self) -> str:
        return f"<SynthZ stack of {', '.join(one.name for one in self.members)}: {self.method}>"

    @property
    def method(self) -> str:
        return self.stacker.method

    @cached_property
    def fingerprint(self) -> str:
        """By which another stack knows its PDFs."""
        return fingerprint_of(self.provenance, self.stacker)

    @classmethod
    def fit(
        cls,
        members: tuple[Member, ...],
        mass: np.ndarray,
        redshift: np.ndarray,
        ids: np.ndarray,
        grid: RedshiftGrid,
        *,
        options: StackerOptions,
        provenance: dict[str, Any],
    ) -> Self:
        fit = fit_stacker(mass, redshift, grid, method=options.method, n_tree=options.trees, seed=options.seed)
        report_repeats(fit.galaxies)
        return cls(
            members=members,
            stacker=fit.stacker(),
            recogniser=grow_recogniser(mass, options.seed),
            seen=telling_hashes(mass, fit.galaxies),
            roll=Roll.of(ids, mass, grid),
            provenance=fit.choice.describe([one.name for one in members]) | provenance,
        )

    def __call__(self, pdfs: MemberPDFs, ids: np.ndarray) -> RedshiftPDFs:
        in_training = pdfs.in_training.any(axis=0) | has_hash(pdfs.mass, self.seen)
        if self.roll:
            in_training |= self.roll.has(pdfs, ids, self.stacker.grid)
        mass, flags = pdfs.stacked(self.stacker)
        return to_pdfs(mass, self.stacker.grid, flags=flags, id=ids, in_training=in_training)

    def save(self, path: PathLike) -> None:
        save_archive(self, path, FORMAT, FORMAT_VERSION)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return read_archive(path, FORMAT, FORMAT_VERSION, [cls, Member, Roll, *STACKER_RECORDS])
