"""Several codes' PDFs, joined by id and put on one grid."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..combination.identity import Member
from ..combination.results import MemberPDFs
from ..core.errors import SynthZError
from ..core.grid import RedshiftGrid
from ..core.ids import comparable, match_ids
from ..core.options.combine import MAX_MEMBERS
from ..core.pdfs import Flag
from ..evaluation.histograms import Histograms
from ..io.columns import as_ids
from .pdf_source import IN_TRAINING, PDFSource, short_names

log = logging.getLogger(__name__)

_ID_CHUNK = 100_000
_LEAST_ON_GRID, _MUCH_OFF_GRID = 1e-3, 0.1  # shares of a PDF

PDFsLike = Sequence[Any] | Mapping[str, Any]  # qp ensembles or their paths; a mapping names them


def as_members(pdfs: PDFsLike) -> list[Any]:
    if isinstance(pdfs, Mapping):
        return list(pdfs.values())
    return list(pdfs) if isinstance(pdfs, list | tuple) else [pdfs]


def _words(source: PDFSource) -> set[str]:
    text = f"{source.path.absolute().parent.name}/{source.path.stem}" if source.path else ""
    return set(re.findall(r"[^\W\d_]+|\d+", text.lower()))


def open_members(pdfs: PDFsLike) -> tuple[list[PDFSource], tuple[Member, ...]]:
    given = as_members(pdfs)
    if not 1 <= len(given) <= MAX_MEMBERS:
        raise SynthZError(f"{len(given)} sets of PDFs were given; a stack takes 1 to {MAX_MEMBERS}.")
    sources = [PDFSource(one) for one in given]
    names = list(map(str, pdfs)) if isinstance(pdfs, Mapping) else short_names(sources, "member")
    origins = [
        os.path.realpath(source.path) if source.path else id(one) for source, one in zip(sources, given, strict=True)
    ]
    common, members = set.intersection(*map(_words, sources)), []
    for source, name, origin in zip(sources, names, origins, strict=True):
        source.label = source.label if source.path else name
        if origins.count(origin) > 1:
            raise SynthZError(f"{source.label} is given twice; expected each member's PDFs once.")
        model = source.provenance.get("model", source.provenance).get("fingerprint", "")
        form = " ".join([source.parameterisation, *sorted(source.names)])
        members.append(Member(name=name, model=model, words=tuple(sorted(_words(source) - common)), form=form))
    return sources, tuple(members)


def _ids(source: PDFSource, rows: slice = slice(None)) -> np.ndarray:
    if source.id_name is None:
        raise SynthZError(
            f"{source.label} has no ids to join by: expected an ancillary column `id`. Have its code write one "
            "(RAIL's id_col); or, if all the members have the same rows in the same order, set --join position."
        )
    return as_ids(source.column(source.id_name, rows), source.id_name)


def _share_increasing_ids(sources: Sequence[PDFSource]) -> bool:
    """Then the ids are unique and matched, and none need be held in memory."""
    if len({one.n_rows for one in sources}) > 1:
        return False
    for start in range(0, sources[0].n_rows, _ID_CHUNK):
        first, *others = (_ids(one, slice(start, start + _ID_CHUNK + 1)) for one in sources)
        if not ((first[1:] > first[:-1]).all() and all(np.array_equal(first, other) for other in others)):
            return False
    return True


def _check_one_order(sources: Sequence[PDFSource]) -> None:
    """Refuse to join by position members whose lengths or ids contradict it."""
    if len({one.n_rows for one in sources}) > 1:
        counts = ", ".join(f"{one.label} has {one.n_rows:,}" for one in sources)
        raise SynthZError(f"Members that are joined by position need the same number of rows, but {counts}.")
    named = [one for one in sources if one.id_name and not one.has_row_numbers]
    for start in range(0, sources[0].n_rows, _ID_CHUNK):
        ids = {one.label: _ids(one, slice(start, start + _ID_CHUNK)) for one in named}
        # Other codes number rows too, and do not say so. Beside the same numbers in another order, they are ids.
        if not all(one.dtype.kind in "iu" and one.max() <= sources[0].n_rows for one in ids.values()):
            ids = {label: one for label, one in ids.items() if not _count_from(one, start)}
        for (label, own), (other_label, other) in pairwise(ids.items()):
            differ = np.not_equal(*comparable(own, other))
            if differ.any() and not (_count_from(own, start) and _count_from(other, start)):
                row = differ.argmax()
                raise SynthZError(
                    f"Row {start + row:,} has the id {own[row]} in {label} and {other[row]} in {other_label}, so they "
                    "cannot be joined by position. Join them by id; or, if one's ids mean nothing, remove that column."
                )


def _count_from(ids: np.ndarray, row: int) -> bool:
    return any(np.array_equal(ids, first + np.arange(ids.size)) for first in (row, row + 1))


def read_rows(source: PDFSource, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Histograms, dict[str, np.ndarray]]]:
    """Places in `rows` that are not -1, with their PDFs and ancillary columns, in the file's own order."""
    places = np.flatnonzero(rows >= 0)
    if places.size:
        places = places[np.argsort(rows[places])]
        first, last = rows[places[[0, -1]]]
        selection = slice(first, last + 1) if last - first < places.size else rows[places]
        columns = [IN_TRAINING, "flags" if source.has_synthz_flags else None]
        for _, pdfs, ancil in source.chunks(*columns, rows=[selection]):
            yield places, pdfs, ancil


@dataclass(frozen=True, eq=False)
class Join:
    """The joined rows are the first member's, in its order, and then those that only other members have."""

    sources: Sequence[PDFSource]
    n_rows: int
    ids: np.ndarray | None = None  # this and `partners` are None where all the members have one order
    partners: np.ndarray | None = None  # (n_member, n_rows) each member's row, or -1

    @classmethod
    def of(cls, sources: Sequence[PDFSource], how: str) -> "Join":
        if how == "position":
            _check_one_order(sources)
        if how == "position" or _share_increasing_ids(sources):
            return cls(sources, sources[0].n_rows)
        if numbered := next((one for one in sources if one.has_row_numbers), None):
            raise SynthZError(
                f"The ids of {numbered.label} are row numbers, and another member's differ. Estimate again from a "
                "table with ids; or, if all the members have the same rows in the same order, set --join position."
            )
        ids, matches = _ids(sources[0]), []
        for source in sources:
            own = _ids(source)
            rows, found = match_ids(ids, own, (sources[0].label, source.label))
            new = np.delete(np.arange(own.size), found)
            matches.append((np.r_[rows, ids.size + np.arange(new.size)], np.r_[found, new]))
            if new.size:
                ids = np.concatenate([ids, own[new]], dtype=None if ids.dtype.kind == own.dtype.kind else str)
        partners = np.full((len(sources), ids.size), -1)
        for partner, (rows, found) in zip(partners, matches, strict=True):
            partner[rows] = found
        return cls(sources, ids.size, ids, partners)

    def refuse_unmatched(self) -> None:
        if self.ids is not None and self.partners is not None:
            for source, lacking in zip(self.sources, self.partners < 0, strict=True):
                if lacking.any():
                    raise SynthZError(
                        f"{source.label} lacks {lacking.sum():,} ids that another member has, such as "
                        f"{self.ids[lacking.argmax()]}. Give every member the same galaxies; or set --unmatched keep, "
                        "which flags those galaxies and averages the members that have them."
                    )

    def rows_of(self, member: int, rows: np.ndarray) -> np.ndarray:
        return rows if self.partners is None else self.partners[member, rows]

    @property
    def named(self) -> int:
        """The first member that has ids."""
        return next((index for index, one in enumerate(self.sources) if one.id_name), 0)

    def ids_of(self, rows: slice) -> np.ndarray:
        source = self.sources[self.named]
        if self.ids is not None:
            return self.ids[rows]
        return _ids(source, rows) if source.id_name else np.arange(*rows.indices(self.n_rows))

    def id_chunks(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each with its first row."""
        return ((start, self.ids_of(slice(start, start + _ID_CHUNK))) for start in range(0, self.n_rows, _ID_CHUNK))

    def read(self, rows: np.ndarray, grid: RedshiftGrid) -> MemberPDFs:
        joined = MemberPDFs.blank(len(self.sources), rows.size, grid.n_bin)
        for member, source in enumerate(self.sources):
            for places, pdfs, ancil in read_rows(source, self.rows_of(member, rows)):
                with np.errstate(all="ignore"):  # other codes write rows of NaN or of zeros
                    mass, total = pdfs.integrals(grid.edges)
                    kept = mass.sum(axis=1)
                    share = kept / total
                    mass /= kept[:, None]
                flags = np.asarray(ancil.get("flags", 0), dtype=np.int32)
                usable = pdfs.usable & (share > _LEAST_ON_GRID) & (flags & Flag.NO_ESTIMATE.value == 0)
                mass[~usable] = 1 / grid.n_bin
                joined.mass[member, places] = mass
                cut_off = Flag.GRID_EDGE.value * (share < 1 - _MUCH_OFF_GRID)
                joined.flags[member, places] = flags | cut_off | Flag.NO_ESTIMATE.value * ~usable
                joined.in_training[member, places] = ancil.get(IN_TRAINING, False)
        return joined
