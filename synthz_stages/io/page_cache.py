"""Keeping a large output out of Linux's page cache, which takes longer to grow than the PDFs take to make."""

import os
import sys

_CACHED_BYTES, _RELEASE_EVERY_BYTES = 2**29, 2**26


class CacheRelease:
    """Call it after each write. A small file stays in the cache, for whatever reads it next."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._n_bytes = descriptor, 0

    def __call__(self, n_bytes: int) -> None:
        self._n_bytes += n_bytes
        if self._n_bytes > _RELEASE_EVERY_BYTES and sys.platform == "linux":
            self._n_bytes = 0
            if os.fstat(self._descriptor).st_size > _CACHED_BYTES:
                os.posix_fadvise(self._descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
