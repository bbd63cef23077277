import gymnasium as gym
import numpy as np
import pytest
import scipy.linalg  # noqa: F401 (it brings a second BLAS, which must not turn up halfway)
from threadpoolctl import threadpool_info, threadpool_limits

from scoutgym.policies import make_policy, run_episode, threads
from scoutgym.scripts.benchmark import samples


def blas_threads():
    libraries = (each for each in threadpool_info() if each["user_api"] == "blas")
    return min(each["num_threads"] for each in libraries)


@pytest.fixture(autouse=True)
def a_user_with_three_threads():
    with threadpool_limits(3, "blas"):
        yield


def test_the_users_setting_returns_when_the_last_of_overlapping_blocks_ends():
    first, second = threads.one_blas_thread(), threads.one_blas_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert blas_threads() == 1
    second.__exit__(None, None, None)
    assert blas_threads() == 3


@pytest.mark.parametrize(
    ("policy", "network"),
    [("lookahead", "sonar.lookahead.foresight"), ("ppo", "training.network")],
)
def test_networks_run_on_one_thread(policy, network, monkeypatch):
    seen = set()

    class Watched:
        def __getattr__(self, name):
            if name == "maximum":  # which follows each layer's product
                seen.add(blas_threads())
            return getattr(np, name)

    env = gym.make("scoutgym/SonarExplore-v0", world="lab", max_steps=2)
    if policy == "ppo":
        env = gym.make("scoutgym/CareSiteInteraction-v0", site=samples.site(200), days=0.02)
    run_episode(env, make_policy(policy, env), 0)  # compiles the kernels
    monkeypatch.setattr(f"scoutgym.policies.{network}.np", Watched())
    run_episode(env, make_policy(policy, env), 0)
    assert (seen, blas_threads()) == ({1}, 3)
