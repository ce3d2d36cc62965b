"""What applying a stack and estimating with learners have in common."""

from collections.abc import Callable, Iterable, Iterator

from ..core.files import PathLike
from ..core.options.combine import StreamOptions
from ..core.pdfs import RedshiftPDFs
from ..io.pdf_forms import StoredPDFs, store
from ..kernels.cpu import resolve_threads
from .streaming import StreamedJob
from .threads import MAX_CHUNKS_AT_ONCE, Task, in_order, one_blas_thread

_MOST_VALUES_AT_ONCE = 2**26  # of the members' PDFs, unless one chunk holds more


class CombineJob(StreamedJob):
    options: StreamOptions

    def _on_threads(
        self, combine: Callable[[Task], RedshiftPDFs], chunks: Iterable[Task], values_per_row: int
    ) -> Iterator[StoredPDFs]:
        room = _MOST_VALUES_AT_ONCE // (values_per_row * self.options.chunk_size)
        at_once = max(1, min(resolve_threads(self.options.threads), MAX_CHUNKS_AT_ONCE, room))
        return in_order(lambda chunk: store(combine(chunk), self.options.pdf), chunks, at_once)

    def _whole(self) -> StoredPDFs:
        with one_blas_thread():
            return super()._whole()

    def to_file(self, output: PathLike) -> dict[str, int]:
        with one_blas_thread():
            return super().to_file(output)
