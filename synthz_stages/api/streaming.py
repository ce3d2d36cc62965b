"""PDFs that are made a chunk at a time, on their way to an ensemble or a file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.files import PathLike
from ..core.pdfs import Flag
from ..core.version import __version__
from ..io.pdf_file import collect, to_ensemble, write_pdfs
from ..io.pdf_forms import StoredPDFs
from .progress import progress_bar

if TYPE_CHECKING:
    import qp


def count_flags(flags: np.ndarray) -> Counter[str]:
    """The number of `rows`, and of rows with each flag."""
    return Counter(rows=len(flags), **{str(flag.name): int(np.count_nonzero(flags & flag.value)) for flag in Flag})


class StreamedJob:
    """Subclasses set `n_rows` and `provenance`, and give `_make`."""

    activity = "estimating"
    n_rows: int
    provenance: dict[str, Any]

    def _make(self) -> Iterator[StoredPDFs]:
        raise NotImplementedError

    def with_progress(self, chunks: Iterable[StoredPDFs], n_rows: int) -> Iterator[StoredPDFs]:
        with progress_bar(self.activity, n_rows, "row") as advance:
            for chunk in chunks:
                yield chunk
                advance(chunk.n_rows)

    def _whole(self) -> StoredPDFs:
        return collect(self.with_progress(self._make(), self.n_rows), self.n_rows)

    @property
    def record(self) -> dict[str, Any]:
        return {"synthz_version": __version__, **self.provenance}

    def to_ensemble(self) -> "qp.Ensemble":
        ensemble = to_ensemble(self._whole())
        ensemble.synthz_provenance = self.record
        return ensemble

    def to_file(self, output: PathLike) -> dict[str, int]:
        """Returns the number of `rows`, and of rows with each flag."""
        counts: Counter[str] = Counter()

        def counted() -> Iterator[StoredPDFs]:
            for chunk in self._make():
                counts.update(count_flags(chunk.ancil["flags"]))
                yield chunk

        write_pdfs(self.with_progress(counted(), self.n_rows), output, self.record, self.n_rows)
        return dict(counts)
