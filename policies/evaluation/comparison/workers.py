"""Running episodes in other processes: on this machine, or on a Dask cluster."""

import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, wait
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import islice
from multiprocessing import Pipe
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from rich.console import Console

from ....envs.common.checks import require_extra
from ... import provenance

Calls = Iterable[tuple[Any, ...]]
Map = Callable[[Callable[..., Any], Calls], Generator[Any, None, None]]
"""Calls a function with each tuple of arguments, and yields each result as it is ready."""

CLUSTER_SLOTS = 256
"""How many episodes a cluster can run at once."""
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@contextmanager
def local_workers(jobs: int | None, *, never_here: bool = False) -> Iterator[Map]:
    """A process for each job, or for each core. One job is this process, unless `never_here`."""
    count = jobs or cpu_count()
    with ExitStack() as stack:

        @cache
        def pool() -> Any:
            lifeline, _ = map(stack.enter_context, Pipe(duplex=False))
            share = os.environ.get(_THREADS[0], str(max(cpu_count() // count, 1)))
            limits = {name: os.environ.get(name, share) for name in _THREADS}
            # Unlike Python's own pool, loky's sends lambdas, and needs no guard in a script.
            made = ProcessPoolExecutor(count, initializer=_attach, initargs=(lifeline,), env=limits)
            stack.callback(made.shutdown, kill_workers=True)
            return made

        def spread(function: Callable[..., Any], calls: Calls) -> Generator[Any, None, None]:
            if count == 1 and not never_here:
                return (function(*arguments) for arguments in calls)
            return _unordered(pool, 2 * count, function, calls)

        yield spread


def _attach(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and end with it, however it dies: its end of the pipe closes."""

    def follow() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


@contextmanager
def cluster_workers(scheduler: Any, console: Console) -> Iterator[Map]:
    """The workers of a Dask scheduler, given by its address or as a cluster object."""
    require_extra("cluster", "distributed")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {scheduler}. Give the address that it printed, "
            "such as tcp://HOST:8786."
        ) from error
    with client:
        if not client.nthreads():
            console.print("The scheduler has no workers yet. Episodes start when one joins.")
            client.wait_for_workers(1)
        # Dask would lose a worker that cannot read a job, and other code would give other rows.
        releases: Any = client.run(provenance.release, on_error="return")
        for worker, release in releases.items():
            if release != (ours := provenance.release()):
                has = f"scoutgym {release}" if isinstance(release, str) else "no working scoutgym"
                raise ValueError(f"The worker {worker} has {has}. Install this one there: {ours}.")
        yield partial(_unordered, cache(lambda: client.get_executor(pure=False)), CLUSTER_SLOTS)


def _unordered(
    executor: Callable[[], Executor], slots: int, function: Callable[..., Any], calls: Calls
) -> Generator[Any, None, None]:
    """Only `slots` calls are handed over at a time, since each carries a whole env."""
    submitted = (executor().submit(function, *arguments) for arguments in calls)
    running = set(islice(submitted, slots))
    while running:
        done, running = wait(running, return_when=FIRST_COMPLETED)
        for future in sorted(done, key=lambda each: each.exception() is not None):  # errors last
            yield future.result()
        running.update(islice(submitted, len(done)))
