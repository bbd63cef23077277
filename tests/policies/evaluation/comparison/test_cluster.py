import os
import signal
from functools import partial
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from scoutgym.policies import compare, provenance
from scoutgym.policies.evaluation.comparison import store
from scoutgym.policies.evaluation.comparison.workers import cluster_workers


@pytest.fixture(scope="module")
def cluster():
    """Two workers, started before the test's folder exists."""
    local = "127.0.0.1:0"
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": local},
        silence_logs=50,
    ) as cluster:
        yield cluster


def test_a_cluster_without_the_files_that_loses_a_worker_gives_the_local_rows(
    cluster, quick, write, monkeypatch
):
    write("log.csv", "time,node\n2024-01-01 00:00,a\n2024-01-01 01:00,b\n2024-01-01 03:00,a\n")
    write("helper.py", "def choose(rng): return int(rng.integers(2))")
    write(
        "mine.py",
        """
        import os, time
        import helper
        from scoutgym.policies import Policy

        HOME = os.getpid()

        class Mine(Policy):
            def reset(self):
                time.sleep(0.2 * (os.getpid() != HOME))

            def act(self, observation):
                return helper.choose(self.rng)
        """,
    )
    provenance.release.cache_clear()  # the source may have been edited since an earlier test
    arguments = {"policies": ["mine:Mine", "greedy"], "presence": "log.csv", "episodes": 6}
    local = quick(**arguments, out="local")

    save, killed = store.save_episode, []

    def save_and_sabotage(folder, record):
        save(folder, record)
        if not killed:
            for name in ("log.csv", "helper.py", "mine.py"):
                Path(name).unlink()
            busy = max(cluster.scheduler.workers.values(), key=lambda each: len(each.processing))
            killed.append(len(busy.processing))
            os.kill(cluster.workers[busy.name].pid, signal.SIGKILL)

    monkeypatch.setattr(store, "save_episode", save_and_sabotage)
    remote = quick(**arguments, out="remote", scheduler=cluster.scheduler_address)
    assert killed[0] > 0
    pd.testing.assert_frame_equal(remote.episodes(), local.episodes())


def test_workers_with_another_scoutgym_are_refused(cluster, quick, monkeypatch):
    monkeypatch.setattr(provenance, "release", lambda: f"0.1+{os.getpid()}")
    with pytest.raises(ValueError, match=f"Install this one there: 0.1.{os.getpid()}"):
        quick("random", scheduler=cluster.scheduler_address)


def test_a_job_that_kills_its_workers_ends_the_run(cluster, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    with (
        cluster_workers(cluster.scheduler_address, Console(quiet=True)) as spread,
        pytest.raises(distributed.KilledWorker),
    ):
        list(spread(os._exit, [(1,)]))


def test_a_set_and_a_wrapped_model_travel_to_workers_in_another_folder(cluster, write):
    Path("maps").mkdir()
    for width in (30, 40):
        np.save(f"maps/{width}.npy", np.zeros((30, width), bool))
    write(
        "mine.py",
        """
        from scoutgym.policies import Wrapped
        from scoutgym.wrappers import DiscreteActions

        agent = Wrapped(lambda obs: 3 * int(obs["sonar"].argmax()), DiscreteActions)
        """,
    )
    provenance.release.cache_clear()
    run = partial(compare, policies="mine:agent", world="maps", episodes=2, max_steps=4, quiet=True)
    remote = run(out="remote", scheduler=cluster.scheduler_address, jobs=1).episodes()
    pd.testing.assert_frame_equal(remote, run(out="local", jobs=1).episodes())
    assert list(remote.world) == ["30", "40"]
