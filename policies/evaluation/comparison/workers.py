"""Running episodes in processes on this machine."""

import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky import get_reusable_executor

Map = Callable[[Callable[..., Any], Sequence[tuple[Any, ...]]], Generator[Any, None, None]]
"""Calls a function with each tuple of arguments, and yields each result as it is ready."""


@contextmanager
def local_workers(jobs: int | None) -> Iterator[Map]:
    """A process for each job, or for each core. A lone call, or one job, runs in this process."""
    count, started = jobs or cpu_count(), False

    def spread(function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> Any:
        nonlocal started
        if count == 1 or len(calls) <= 1:
            return (function(*arguments) for arguments in calls)
        started = True
        return unordered(function, calls, n_jobs=count, backend="loky")

    try:
        yield spread
    finally:
        if started:  # or the next comparison would meet this one's modules and current folder
            get_reusable_executor(reuse=True).shutdown(kill_workers=True)  # pyright: ignore


def unordered(
    function: Callable[..., Any], calls: Sequence[tuple[Any, ...]], **options: Any
) -> Generator[Any, None, None]:
    """A `Map` through `joblib.Parallel`, which takes the `options`."""
    one_by_one: Any = 1  # so that no finished episode waits for the rest of a batch
    parallel = Parallel(return_as="generator_unordered", batch_size=one_by_one, **options)
    results: Any = parallel(delayed(function)(*arguments) for arguments in calls)
    try:
        for result in results:  # noqa: UP028, since `yield from` would close it with the warning
            yield result
    finally:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results.close()  # joblib takes stopping early, as on Ctrl-C, for a mistake
