"""Writing HDF5 files a chunk at a time."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core.errors import SynthZError
from .formats.base import Chunk
from .page_cache import CacheRelease
from .stored import as_stored, check_same_type

_COPY_ROWS = 2**18


@contextmanager
def new_hdf5(path: Path, mode: str = "w") -> Iterator[h5py.File]:
    """On a full disk h5py raises a RuntimeError as it closes, over the error that says what happened."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)  # with that buffer, HDF5 reads and writes 64 KiB for every short column
    access.set_fclose_degree(h5py.h5f.CLOSE_STRONG)
    opened = h5py.h5f.create if mode == "w" else h5py.h5f.open
    try:
        with h5py.File(opened(os.fsencode(path), fapl=access)) as file:
            yield file
    except RuntimeError as error:
        if number := re.search(r"errno = (\d+)", str(error)):
            raise OSError(int(number[1]), os.strerror(int(number[1]))) from error
        raise


def _write_rows(dataset: Any, start: int, rows: np.ndarray) -> None:
    """`dataset[start : start + len(rows)] = rows`, without h5py's indexing, which takes longer than the writing."""
    if rows.size:
        place = dataset.id.get_space()
        place.select_hyperslab((start,) + (0,) * (rows.ndim - 1), rows.shape)
        dataset.id.write(h5py.h5s.create_simple(rows.shape), place, np.ascontiguousarray(rows))


class Hdf5Columns:
    """A dataset for each column. Knowing `n_rows` saves the space that growing datasets waste."""

    def __init__(self, group: Any, n_rows: int | None) -> None:
        self._group, self._n_rows, self._row = group, n_rows, 0
        self._release = CacheRelease(group.file.id.get_vfd_handle())
        self._datasets: dict[str, Any] = {}

    def _create(self, name: str | None, like: np.ndarray) -> Any:
        shape = like.shape[1:]
        if self._n_rows is not None:
            return self._group.create_dataset(name, (self._n_rows, *shape), like.dtype)
        storage = (max(1, 2**13 // int(np.prod(shape))), *shape)
        return self._group.create_dataset(
            name, (self._row, *shape), like.dtype, maxshape=(None, *shape), chunks=storage
        )

    def _widen(self, name: str, like: np.ndarray) -> None:
        """For text that is longer than any before it."""
        old, new = self._datasets[name], self._create(None, like)
        for start in range(0, self._row, _COPY_ROWS):
            rows = slice(start, min(start + _COPY_ROWS, self._row))
            new[rows] = old[rows]
        del self._group[name]
        self._group[name] = self._datasets[name] = new

    def append(self, chunk: Chunk) -> None:
        stop = self._row + len(next(iter(chunk.values()), ()))
        if self._n_rows is not None and stop > self._n_rows:
            raise self._changed(stop)
        for name, column in chunk.items():
            column = as_stored(column)
            if name not in self._datasets:
                self._datasets[name] = self._create(name, column)
            check_same_type(name, self._datasets[name].dtype.kind, column.dtype.kind)
            if column.dtype.itemsize > self._datasets[name].dtype.itemsize:
                self._widen(name, column)
            if self._n_rows is None:
                self._datasets[name].resize(stop, axis=0)
            _write_rows(self._datasets[name], self._row, column)
        self._row = stop
        self._release(sum(column.nbytes for column in chunk.values()))

    def check_complete(self) -> None:
        if self._datasets and self._n_rows not in (None, self._row):
            raise self._changed(self._row)

    def _changed(self, n_rows: int) -> SynthZError:
        return SynthZError(f"Expected {self._n_rows:,} rows but got {n_rows:,}: the input changed while being read.")
