import pickle

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.policies import make_policy

EXPLORERS = ["dp", "frontier", "lookahead"]


def make(**keywords):
    return gym.make("scoutgym/SonarExplore-v0", coverage_goal=0.9, **keywords)


def explore(env, name, seed, **options):
    policy, (observation, _) = make_policy(name, env, seed=0, **options), env.reset(seed=seed)
    while True:
        observation, _, terminated, truncated, info = env.step(policy.act(observation))
        if terminated or truncated:
            return info


@pytest.mark.parametrize("name", EXPLORERS)
@pytest.mark.parametrize("world", ["office", "lab", "home", "warehouse", "institute"])
def test_explores_each_kind_of_building(name, world):
    env = make(world=world)
    info = explore(env, name, seed=7)
    assert info["coverage"] >= 0.9
    assert info["collisions"] <= 6
    assert env.unwrapped.map_accuracy() > 0.75


@pytest.mark.parametrize("name", EXPLORERS)
def test_explores_a_real_building(name, data):
    assert explore(make(world=data("maps/kth_floor/map.yaml")), name, seed=0)["coverage"] >= 0.9


@pytest.mark.parametrize("body", ["pioneer", "amigobot", "arduino"])
def test_dp_drives_other_bodies(body):
    assert explore(make(world="lab", body=body, reflex=True), "dp", seed=1)["coverage"] >= 0.9


def test_dp_acts_on_an_unfinished_plan():
    assert explore(make(world="lab"), "dp", seed=0, budget=1500)["coverage"] >= 0.9


def test_lookahead_is_the_quickest():
    env = make()
    times = {name: sum(explore(env, name, seed)["time"] for seed in range(4)) for name in EXPLORERS}
    assert times["lookahead"] < 0.9 * min(times["dp"], times["frontier"])


@pytest.mark.parametrize(
    ("env_id", "name"),
    [("SonarNavigate-v0", "dp"), *(("SonarExplore-v0", name) for name in [*EXPLORERS, "random"])],
)
def test_recorded_observations_give_the_same_actions(env_id, name):
    env = gym.make(f"scoutgym/{env_id}", odometry="drift")
    policy, (observation, _), record = make_policy(name, env, seed=0), env.reset(seed=5), []
    for _ in range(60):
        record.append((observation, policy.act(observation)))
        observation, *_ = env.step(record[-1][1])
    stranger = make_policy(name, gym.make(f"scoutgym/{env_id}", world="lab"), seed=0)
    stored = pickle.dumps(stranger)
    assert b"Simulation" not in stored
    stranger = pickle.loads(stored)
    for observation, action in record:
        np.testing.assert_array_equal(stranger.act(observation), action)
