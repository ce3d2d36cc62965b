"""Running tasks on a Dask cluster."""

import logging
import signal
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from ..core.allocator import keep_freed_memory
from ..core.errors import SynthZError, require_extra
from ..core.files import is_file
from ..core.options.files import FolderOptions

# With a worker on every core, Dask's watching of itself takes 3% of their time, for a dashboard that is not shown.
_LESS_WATCHING = {
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.monitor-interval": "1s",
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
}


def dask_setup(_worker: Any) -> None:
    """Dask calls this, by its name, in each local worker that starts, and so in one that replaces a dead one too."""
    keep_freed_memory()  # Dask asks for the opposite, which nearly doubles our time
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches them too, but it is for us to stop them


def _connect(options: FolderOptions, stack: ExitStack) -> Any:
    import dask
    from distributed import Client, LocalCluster

    if options.workers and options.scheduler:
        raise SynthZError("Give either workers, to start a local cluster, or the scheduler of a running one.")
    if options.workers:
        # Whoever can reach a scheduler can run code on it, so it listens on this machine alone.
        local = {
            "host": "127.0.0.1",
            "silence_logs": logging.CRITICAL,  # a task's failure is raised here, and needs no traceback there
            "preload": [__name__],
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        }
        stack.enter_context(dask.config.set(_LESS_WATCHING))
        cluster = stack.enter_context(LocalCluster(n_workers=options.workers, threads_per_worker=1, **local))
        return stack.enter_context(Client(cluster, set_as_default=False))
    where = "scheduler_file" if is_file(options.scheduler) else "address"
    try:
        return stack.enter_context(Client(set_as_default=False, **{where: options.scheduler}))
    except (OSError, ValueError) as error:
        raise SynthZError(f"Cannot reach the Dask scheduler {options.scheduler} ({error}).") from error


def run_on_cluster(
    work: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], client: Any, options: FolderOptions
) -> Iterator[Any]:
    """`work(*task)` for each task, as they finish. Dask repeats the tasks of a worker that dies."""
    require_extra("dask", "Running on a cluster", "distributed")
    from dask import delayed
    from distributed import KilledWorker, as_completed

    with ExitStack() as stack:
        client = client or _connect(options, stack)
        # In the graph once, and not scattered: scattered data are lost with their worker.
        shared = delayed(work, name=f"synthz-model-{uuid.uuid4().hex}", traverse=False)
        futures = client.compute(
            [delayed(_estimate_part)(shared, delayed(part, traverse=False), table) for part, table in tasks]
        )
        stack.callback(client.cancel, futures)
        try:
            for _, result in as_completed(futures, with_results=True, loop=client.loop):
                yield result
        except KilledWorker as error:
            raise SynthZError(f"Workers keep dying on one part; they may need more memory. {error}") from error


def _estimate_part(work: Callable[..., Any], *arguments: Any) -> Any:
    return work(*arguments)
