"""One output from many MPI ranks, without parallel HDF5, which PyPI's h5py lacks.

Each rank takes a run of rows and writes its PDFs and summaries straight into their place in the file. Rank 0 then
adds text ids and kept columns, or writes the whole of a plain table. All ranks must see the same file system.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from ..core.errors import SynthZError
from ..core.files import atomic_write, remove_abandoned
from ..io.hdf5_file import Hdf5Columns, new_hdf5
from ..io.page_cache import CacheRelease
from ..io.pdf_file import versioned, write_header
from ..io.pdf_forms import StoredPDFs
from ..io.spool import spooled
from ..io.stored import check_same_type
from ..io.table_file import write_chunks
from ..io.tables import Chunk
from .estimate import EstimateJob


@contextmanager
def all_or_none(comm: Any) -> Iterator[None]:
    """If the block fails on any rank it fails on all, where the others would wait for ever."""
    try:
        yield
    except Exception as error:
        comm.allgather(f"Rank {comm.rank} failed: {error}")
        raise
    if failures := [failure for failure in comm.allgather(None) if failure]:
        raise SynthZError(failures[0])


class _Place(NamedTuple):
    offset: int  # of a dataset's first byte in the file
    dtype: np.dtype


_Layout = dict[tuple[str, str], _Place]  # by group and name


def _reserve(scratch: Path, first: StoredPDFs, job: EstimateJob) -> _Layout:
    """Lay out the arrays whose width is known. A later row may need more for text, or for a column of the input."""
    own = list(first.ancil.items())[: len(first.ancil) - len(job.kept)]
    groups = {"data": first.data, "ancil": {name: column for name, column in own if column.dtype.kind != "U"}}
    at_once = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    at_once.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    layout = {}
    with new_hdf5(scratch) as file:
        write_header(file, first.meta, job.record)
        for group, arrays in groups.items():
            for name, values in arrays.items():
                shape = (job.n_rows, *values.shape[1:])
                dataset = file.create_dataset(f"{group}/{name}", shape, values.dtype, dcpl=at_once.copy())
                layout[group, name] = _Place(dataset.id.get_offset(), values.dtype)
    return layout


def _place(chunks: Iterable[StoredPDFs], scratch: Path, layout: _Layout, row: int) -> Iterator[Chunk]:
    """Writes from `row` on, and passes on what has no place yet. MPI's own I/O locks where a file system needs it."""
    from mpi4py import MPI

    try:
        with ExitStack() as stack:
            release = CacheRelease(stack.enter_context(scratch.open("rb")).fileno())
            file = MPI.File.Open(MPI.COMM_SELF, str(scratch), MPI.MODE_RDWR)
            stack.callback(file.Close)
            for chunk in chunks:
                for (group, name), (offset, dtype) in layout.items() if chunk.n_rows else ():
                    values = np.ascontiguousarray(getattr(chunk, group)[name])
                    check_same_type(name, dtype, values.dtype)
                    file.Write_at(offset + row * values[0].nbytes, values)
                    release(values.nbytes)
                row += chunk.n_rows
                if rest := {name: column for name, column in chunk.ancil.items() if ("ancil", name) not in layout}:
                    yield rest
    except MPI.Exception as error:
        raise SynthZError(f"Cannot write in {scratch.parent}; it may be full, or not shared. {error}") from error


def _gathered(own: Iterator[Chunk], comm: Any) -> Iterator[Chunk]:
    yield from own
    for rank in range(1, comm.size):
        while (chunk := comm.recv(source=rank)) is not None:
            yield chunk


def _send(own: Iterator[Chunk], comm: Any) -> None:
    try:
        for chunk in own:
            comm.ssend(chunk, dest=0)  # waits for its turn, so that rank 0 never holds a backlog
    finally:
        comm.send(None, dest=0)


def _write_gathered(chunks: Iterator[Chunk], scratch: Path, job: EstimateJob) -> None:
    try:
        if job.options.pdf == "none":
            write_chunks(chunks, scratch, versioned(job.record), group="ancil", n_rows=job.n_rows)
            return
        with new_hdf5(scratch, "r+") as file:
            columns = Hdf5Columns(file["ancil"], job.n_rows)
            for chunk in chunks:
                columns.append(chunk)
            columns.check_complete()
    finally:
        for _ in chunks:  # after a failure, the other ranks are still sending
            pass


def write_across_ranks(job: EstimateJob, output: Path, comm: Any) -> None:
    """Called by every rank of `comm`. The file is the one that a single process would write."""
    start, stop = (job.n_rows * rank // comm.size for rank in (comm.rank, comm.rank + 1))
    chunks = job.rows(start, stop) if comm.rank else job.with_progress(job.rows(start, stop), stop)
    with ExitStack() as stack:
        plan = None
        with all_or_none(comm):
            first = next(chunks)
            if comm.rank == 0:
                remove_abandoned(output.parent, output.stem)
                scratch = stack.enter_context(atomic_write(output))
                plan = scratch.absolute(), _reserve(scratch, first, job) if first.data else {}
        scratch, layout = comm.bcast(plan)
        every = chain([first], chunks)
        unplaced = _place(every, scratch, layout, start) if layout else (chunk.ancil for chunk in every)
        with all_or_none(comm):
            own = stack.enter_context(spooled(unplaced, scratch.parent))
        with all_or_none(comm):
            if comm.rank:
                _send(own, comm)
            else:
                _write_gathered(_gathered(own, comm), scratch, job)
        with all_or_none(comm):
            stack.close()
