"""Redshift PDFs as qp ensembles, in memory and in HDF5 files; or their summaries alone, as a plain table."""

import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from ..core.errors import SynthZError
from ..core.files import PathLike, atomic_write, remove_abandoned
from ..core.pdfs import RedshiftPDFs
from .formats.base import Chunk, join_columns, reading
from .hdf5_file import Hdf5Columns, new_hdf5
from .pdf_folder import part_files
from .pdf_forms import StoredPDFs, store
from .stored import unmasked
from .table_file import PROVENANCE_KEY, write_chunks

if TYPE_CHECKING:
    import qp

FORMAT_VERSION = 1


def _stored(chunks: Iterable[RedshiftPDFs | StoredPDFs]) -> Iterable[StoredPDFs]:
    return (chunk if isinstance(chunk, StoredPDFs) else store(chunk, "hist") for chunk in chunks)


def collect(chunks: Iterable[RedshiftPDFs | StoredPDFs], n_rows: int, filled: Chunk | None = None) -> StoredPDFs:
    """All the chunks as one, without ever holding the PDFs twice. `filled` has arrays that they are slices of."""
    data, ancils, start = dict(filled or {}), [], 0
    for chunk in _stored(chunks):
        for name, values in chunk.data.items():
            if name not in data:
                data[name] = np.empty((n_rows, *values.shape[1:]), values.dtype)
            data[name][start : start + chunk.n_rows] = values  # NumPy skips a copy onto itself
        start += chunk.n_rows
        ancils.append(chunk.ancil)
    return StoredPDFs(chunk.meta, data, {name: join_columns([a[name] for a in ancils]) for name in chunk.ancil}, n_rows)


def to_ensemble(whole: StoredPDFs) -> "qp.Ensemble":
    import qp  # takes over a second, which writing a file need not pay

    settings = whole.meta | whole.data
    kind = settings.pop("pdf_name")
    if kind in ("hist", "interp"):  # normalised and finite already, and qp would take many times the kernel's time
        settings |= {"norm": False, "warn": False}
    if kind == "packed_interp":  # qp makes its distribution twice, and keeps the second, which it normalises anyway
        settings["check_input"] = False
    if kind == "quant" and not whole.n_rows:
        raise SynthZError("The table has no rows, and qp has no empty ensemble of quantiles. Choose another form.")
    ancil = {name: unmasked(column) for name, column in whole.ancil.items()}
    return qp.Ensemble(qp.instance()[kind], data=settings, ancil=ancil or None)


def versioned(provenance: dict[str, Any]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, **provenance}


def write_header(file: h5py.File, meta: dict[str, Any], provenance: dict[str, Any]) -> None:
    file.attrs[PROVENANCE_KEY] = json.dumps(versioned(provenance))
    rows = {"pdf_version": 0} | meta
    file.create_group("meta").update({k: np.array([v.encode() if isinstance(v, str) else v]) for k, v in rows.items()})


def write_pdfs(
    chunks: Iterable[RedshiftPDFs | StoredPDFs], path: PathLike, provenance: dict[str, Any], n_rows: int | None = None
) -> None:
    """Stream to a file that appears under its name only when it is complete. `RedshiftPDFs` are stored as `hist`."""
    stored = iter(_stored(chunks))
    remove_abandoned(Path(path).parent, Path(path).stem)
    with atomic_write(path) as scratch:
        first = next(stored)
        if not first.data:
            ancils = (chunk.ancil for chunk in chain([first], stored))
            write_chunks(ancils, scratch, versioned(provenance), group="ancil", n_rows=n_rows)
            return
        with new_hdf5(scratch) as file:
            write_header(file, first.meta, provenance)
            data, ancil = (Hdf5Columns(file.create_group(name), n_rows) for name in ("data", "ancil"))
            for chunk in chain([first], stored):
                data.append(chunk.data)
                ancil.append(chunk.ancil)
            data.check_complete()


def read_provenance(path: PathLike) -> dict[str, Any]:
    """What `write_pdfs` recorded; empty for another code's file, and for CSV. A folder's is its first part's."""
    path, note = part_files(Path(path))[0] if Path(path).is_dir() else Path(path), None
    with reading(str(path)):
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                note = file.attrs.get(PROVENANCE_KEY)
        elif path.suffix in (".parquet", ".pq"):
            from pyarrow import parquet

            note = (parquet.read_schema(path).metadata or {}).get(PROVENANCE_KEY.encode())
        elif path.suffix == ".fits":
            from astropy.io import fits

            note = fits.getheader(path, 1).get(PROVENANCE_KEY)
        provenance = dict(json.loads(note or "{}"))
        if (found := provenance.get("format_version", 0)) > FORMAT_VERSION:
            raise SynthZError(
                f"{path} has format version {found}; this SynthZ reads up to {FORMAT_VERSION}. Upgrade synthz-stages."
            )
    return provenance


def read_ensemble(path: PathLike) -> "qp.Ensemble":
    import qp

    if not Path(path).is_file():
        raise SynthZError(f"There is no file of PDFs {path}. Make one with `synthz estimate`.")
    try:
        return qp.read(str(path))
    except (OSError, ValueError, RuntimeError, LookupError, TypeError) as error:
        raise SynthZError(f"{path} is damaged or is not a qp ensemble ({error!r}).") from error
