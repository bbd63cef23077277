"""Running episodes on a Dask cluster, through joblib."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from distributed import Client
from joblib._dask import DaskDistributedBackend
from rich.console import Console

from . import provenance
from .workers import Map, unordered

SLOTS = 256
"""How many episodes a cluster can run at once."""


@contextmanager
def cluster_workers(scheduler: Any, console: Console) -> Iterator[Map]:
    """The workers of a Dask scheduler, given by its address or as a cluster object."""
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
        _check_workers(client)
        yield partial(unordered, backend=_Backend(client=client), pre_dispatch="n_jobs")


def _check_workers(client: Client) -> None:
    """Dask would lose a worker that cannot read a job, and other code would give other rows."""
    releases: Any = client.run(provenance.release, on_error="return")
    for worker, release in releases.items():
        if release != (ours := provenance.release()):
            found = f"scoutgym {release}" if isinstance(release, str) else "no working scoutgym"
            raise ValueError(f"The worker {worker} has {found}. Install this one there: {ours}.")


class _Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        # joblib would count the workers once, though batch systems deliver them one by one,
        # and would run everything on this machine if it found just one.
        return SLOTS

    def submit(self, func: Any, callback: Any = None) -> Any:
        # joblib would wait for ever on a job that Dask gives up because it kills its workers.
        future = super().submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future
