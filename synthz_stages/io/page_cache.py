"""Keeping a large output out of Linux's page cache, which takes longer to grow than the PDFs take to make."""

import os
import sys
from pathlib import Path

_CACHED_BYTES, _RELEASE_EVERY_BYTES = 2**29, 2**24


def _release(descriptor: int) -> None:
    """Starts to write what is new, and drops what has been written. So a page goes at the second call."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


class CacheRelease:
    """Call it after each write. A small file stays in the cache, for whatever reads it next."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._n_bytes = descriptor, 0

    def __call__(self, n_bytes: int) -> None:
        self._n_bytes += n_bytes
        if self._n_bytes > _RELEASE_EVERY_BYTES:
            self._n_bytes = 0
            if os.fstat(self._descriptor).st_size > _CACHED_BYTES:
                _release(self._descriptor)


class FolderRelease:
    """The same for `n_files` small files that are large together. Call it with each as it is finished."""

    def __init__(self, n_files: int) -> None:
        self._n_files, self._recent = n_files, list[Path]()

    def __call__(self, path: Path) -> None:
        self._recent = [*self._recent[-2:], path]
        if path.stat().st_size * self._n_files > _CACHED_BYTES:
            for recent in self._recent:
                with recent.open("rb") as file:
                    _release(file.fileno())
