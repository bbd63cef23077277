import pickle
from copy import deepcopy
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from scoutgym.envs.sonar.vector import SonarVectorEnv
from scoutgym.envs.sonar.worlds import FloorPlan

EXPLORE, NAVIGATE = "scoutgym:scoutgym/SonarExplore-v0", "scoutgym:scoutgym/SonarNavigate-v0"
ENVS = 5
BUSY = {"odometry": "drift", "position_control": True, "people": 2}


def moves(steps, envs=ENVS):
    return np.random.default_rng(0).uniform(-1, 1, (steps, envs, 2)).astype(np.float32)


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys() if isinstance(ours, dict) else len(ours) == len(theirs)
    for key in ours if isinstance(ours, dict) else range(len(ours)):
        if isinstance(ours[key], dict):
            present = ours.get(f"_{key}") if isinstance(ours, dict) else None
            if present is None:
                assert_same(ours[key], theirs[key])
            else:
                for name, column in ours[key].items():
                    assert np.array_equal(column[present], theirs[key][name][present]), name
        else:
            assert data_equivalence(ours[key], theirs[key], exact=True), key


@pytest.mark.parametrize(
    ("env", "threads", "mode", "keywords"),
    [
        (EXPLORE, 1, AutoresetMode.NEXT_STEP, {"coverage_goal": 0.12}),
        (EXPLORE, 2, AutoresetMode.SAME_STEP, {"coverage_goal": 0.12}),
        (EXPLORE, 5, AutoresetMode.NEXT_STEP, BUSY | {"max_episode_steps": 17}),
        (NAVIGATE, 3, AutoresetMode.NEXT_STEP, {"world": "lab"}),
    ],
)
def test_trajectories_equal_those_of_single_envs(env, threads, mode, keywords):
    keywords = keywords | {"max_steps": 40}
    native = gym.make_vec(env, ENVS, threads=threads, autoreset_mode=mode, **keywords)
    singles = gym.vector.SyncVectorEnv(
        [partial(gym.make, env, **keywords)] * ENVS, autoreset_mode=mode
    )
    assert isinstance(native, SonarVectorEnv)
    assert_same(native.reset(seed=3), singles.reset(seed=3))
    endings = 0
    for actions in moves(90):
        outcome = native.step(actions)
        assert_same(outcome, singles.step(actions))
        assert outcome[0] in native.observation_space
        endings += np.count_nonzero(outcome[2] | outcome[3])
    assert endings >= 2 * ENVS


def test_a_large_batch_grows_its_maps_as_a_single_env_does():
    envs, env = gym.make_vec("scoutgym/SonarExplore-v0", 13), gym.make("scoutgym/SonarExplore-v0")
    envs.reset(seed=0)
    env.reset(seed=12)
    first = env.unwrapped.map.shape
    for action in np.random.default_rng(0).uniform(-1, 1, (250, 2)):
        batched, single = envs.step([action] * 13)[0], env.step(action)[0]
        np.testing.assert_array_equal(batched["map"][-1], single["map"])
    copied = deepcopy(envs).belief_views[-1].map
    assert copied.shape != first
    np.testing.assert_array_equal(copied.model, env.unwrapped.map.model)


def test_a_paused_env_stays_as_it_is_even_at_its_end():
    envs, alone = (gym.make_vec(EXPLORE, size, max_episode_steps=3) for size in (2, 1))
    envs.reset(seed=0)
    expected = alone.reset(seed=0)[0], None
    for actions in moves(9, 2):
        envs.paused[0] = True
        observations, rewards, terminated, truncated, _ = envs.step(-actions)
        assert np.array_equal(observations["map"][0], expected[0]["map"][0])
        assert not (rewards[0] or terminated[0] or truncated[0])
        envs.paused[0] = False
        outcome, expected = envs.step(actions), alone.step(actions[:1])
        assert np.array_equal(outcome[0]["map"][0], expected[0]["map"][0])
        assert [part[0] for part in outcome[1:4]] == [part[0] for part in expected[1:4]]


def test_a_copy_carries_on_in_mid_episode():
    envs = gym.make_vec(EXPLORE, ENVS, threads=2)
    envs.reset(seed=0)
    first, second = moves(2)
    envs.step(first)
    assert_same(pickle.loads(pickle.dumps(envs)).step(second), envs.step(second))


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_forked_workers_run_after_the_parent_has_used_threads():
    native = gym.make_vec(EXPLORE, 2, threads=2)
    native.reset(seed=0)
    expected = native.step(moves(1, 2)[0])
    workers = gym.make_vec(EXPLORE, 2, "async", vector_kwargs={"context": "fork"})
    workers.reset(seed=0)
    assert_same(workers.step(moves(1, 2)[0]), expected)
    workers.close()


@pytest.mark.parametrize("actions", [np.zeros(2), [[0, 0], [np.nan, 0]], "ahead", None])
def test_bad_actions_move_no_robot(actions):
    envs = gym.make_vec(EXPLORE, 2)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="2 rows of two finite numbers"):
        envs.step(actions)
    assert not envs.batch.reports["time"].any()


def test_bad_keywords_are_named():
    with pytest.raises(TypeError, match="Did you mean 'threads'"):
        gym.make_vec(EXPLORE, 2, thread=1)
    with pytest.raises(ValueError, match="Use at most"):
        gym.make_vec(EXPLORE, 1000, area=40_000)


def test_the_memory_limit_counts_loaded_and_generated_plans():
    hall = np.zeros((2200, 2200), bool)
    with pytest.raises(ValueError, match="Use at most"):
        gym.make_vec(EXPLORE, 4096, world=hall)
    envs = gym.make_vec(EXPLORE, 512, world=lambda rng: FloorPlan(hall, 0.1))
    with pytest.raises(ValueError, match="Use at most"):
        envs.reset()


def test_observations_are_never_written_again():
    envs = gym.make_vec(EXPLORE, 3, threads=2)
    kept = [envs.reset(seed=0)[0]["map"], envs.step(moves(1, 3)[0])[0]["map"]]
    copies = [picture.copy() for picture in kept]
    partly = envs.reset(options={"reset_mask": np.array([True, False, False])})[0]["map"]
    envs.step(moves(1, 3)[0])
    np.testing.assert_array_equal(kept, copies)
    np.testing.assert_array_equal(partly[1:], kept[1][1:])
