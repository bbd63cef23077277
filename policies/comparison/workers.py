"""Where episodes run: in processes on this machine, or on a Dask cluster. Both through joblib."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor

from ...envs.checks import require_extra

CLUSTER_SLOTS = 256
"""How many episodes a cluster can run at once."""

Map = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], Iterator[Any]]
"""Calls a function with each tuple of arguments, and yields each result as it is ready."""


@contextmanager
def local_workers(jobs: int | None) -> Iterator[Map]:
    """A process for each job, or for each core. A lone call, or one job, runs in this process."""
    count, started = jobs or cpu_count(), False

    def spread(function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
        nonlocal started
        if count == 1 or len(calls) <= 1:
            return (function(*arguments) for arguments in calls)
        started = True
        return _unordered(function, calls, n_jobs=count, backend="loky")

    try:
        yield spread
    finally:
        if started:  # or the next comparison would meet this one's modules and current folder
            get_reusable_executor(reuse=True).shutdown(kill_workers=True)


@contextmanager
def cluster_workers(scheduler: Any) -> Iterator[Map]:
    """The workers of a Dask scheduler, given by its address or as a cluster object."""
    require_extra("cluster", "distributed")
    from distributed import Client

    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(scheduler, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise ConnectionError(
                f"No Dask scheduler answers at {scheduler}. Give the address that it printed, "
                "such as tcp://HOST:8786."
            ) from error
        backend: Any = stack.enter_context(parallel_config("dask", client=client))["backend"]
        # joblib would count the workers once, though batch systems deliver them one by one,
        # and would run everything on this machine if it found just one.
        backend.effective_n_jobs = lambda n_jobs: CLUSTER_SLOTS
        yield lambda function, calls: _unordered(function, calls, pre_dispatch="n_jobs")


def _unordered(
    function: Callable[..., Any], calls: Sequence[tuple[Any, ...]], **options: Any
) -> Any:
    one_by_one: Any = 1  # so that no finished episode waits for the rest of a batch
    parallel = Parallel(return_as="generator_unordered", batch_size=one_by_one, **options)
    return parallel(delayed(function)(*arguments) for arguments in calls)
