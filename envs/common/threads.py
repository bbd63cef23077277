"""Sharing a batch among threads. Each claims a few envs at a time, so none waits for a slow one."""

import os
import time
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from threading import Thread
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .kernels import atomic_add, hot_kernel

Queue = NDArray[np.int64]
"""The envs that are still to be stepped. A kernel takes them with `claim`."""

_CLAIMED, _FINISHED, _END, _THREADS = range(4)
_SPINS = 50_000  # about 0.2 ms, after which the thread that is awaited has probably lost its core


def new_queue(first: int, last: int, threads: int = 1) -> Queue:
    """The envs from `first` to before `last`."""
    return np.array((first, first, last, threads))


@hot_kernel
def claim(queue: Queue, finished: int, least: int) -> tuple[int, int]:
    """Report how many envs are `finished`, and take the next range. It is empty at the end.

    Ranges shrink toward `least` as the queue empties, so that all threads end together.
    """
    atomic_add(queue[_FINISHED:], finished)
    left = queue[_END] - queue[_CLAIMED]
    size = left if queue[_THREADS] == 1 else left // (2 * queue[_THREADS])
    size = max(size, least)
    first = min(atomic_add(queue[_CLAIMED:], size), queue[_END])
    return first, min(first + size, queue[_END])


def share(
    work: Callable[[Queue], Any], size: int, threads: int, meanwhile: Callable[[], Any]
) -> None:
    """Have `threads` threads call `work`, a kernel, on one queue of `size` envs.

    This thread is one of them, and first does `meanwhile`, which may hold the GIL.
    """
    queue, errors = new_queue(0, size, threads), []
    for _ in range(threads - 1):
        _helpers(os.getpid(), threads).put((work, queue, errors))
    try:
        meanwhile()
    finally:  # or the others would write on while the caller handles an error
        work(queue)
        while threads > 1 and not (_finishes_soon(queue) or errors):
            time.sleep(1e-4)
    if errors:
        raise errors[0]


def cores() -> int:
    """Those that this process may use, which under a scheduler are not all of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@hot_kernel
def _finishes_soon(queue: Queue) -> bool:
    """Sleeping and being woken would take longer than the last env does."""
    for _ in range(_SPINS):  # noqa: SIM110
        if atomic_add(queue[_FINISHED:], 0) == queue[_END]:
            return True
    return False


@cache
def _helpers(process: int, threads: int) -> SimpleQueue[Any]:
    """Jobs for `threads` - 1 threads. Each process has its own, since a fork inherits none."""
    jobs = SimpleQueue()
    for _ in range(threads - 1):
        Thread(target=_help, args=(jobs,), name=f"scoutgym-{process}", daemon=True).start()
    return jobs


def _help(jobs: SimpleQueue[Any]) -> None:
    while True:
        work, queue, errors = jobs.get()
        try:
            work(queue)
        except Exception as error:
            errors.append(error)
        del work  # or the last batch would never be freed
