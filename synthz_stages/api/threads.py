"""Sharing work between threads, in ways that leave the results as they are."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from ..kernels.cpu import resolve_threads

MAX_CHUNKS_AT_ONCE = 8  # beyond this, reading and writing set the pace

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_order(work: Callable[[Task], Result], tasks: Iterable[Task], n_threads: int) -> Iterator[Result]:
    """`map` on threads, reading no further ahead than keeps them busy."""
    if n_threads == 1:
        yield from map(work, tasks)
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(n_threads)
    try:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > n_threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[Any]:
    """Its own threads would compete with ours, and would spin while waiting for products as small as these."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")


@contextmanager
def growing_trees_on(threads: int) -> Iterator[None]:
    """For every forest that is grown in the block. `threads` is the option, in which 0 means all cores."""
    from joblib import parallel_config

    with parallel_config("threading", n_jobs=resolve_threads(threads)), one_blas_thread():
        yield
