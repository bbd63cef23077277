import pickle
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from scoutgym.envs.sonar.settings import Drift
from scoutgym.robot.presets import BODIES

EXPLORE = "scoutgym:scoutgym/SonarExplore-v0"
RANGES = {
    "world": ["lab", "home"],
    "area": (60, 120),
    "people": (0, 2),
    "odometry": {"turn": (0.05, 0.1), "veer": 0},
    "sonar": ("default", "harsh"),
}
MOVES = np.random.default_rng(0).uniform(-1, 1, (8, 3, 2)).astype(np.float32)


def episode(env, seed, options=None):
    return [env.reset(seed=seed, options=options), *(env.step(move[0]) for move in MOVES)]


def test_draws_fill_their_ranges():
    env = gym.make(EXPLORE, **RANGES).unwrapped
    drawn = [env.reset(seed=seed) and env.settings for seed in range(60)]
    assert {each.people for each in drawn} == {0, 1, 2}
    for figures, low, high in (
        ([each.area for each in drawn], 60, 120),
        ([each.drift.turn for each in drawn], 0.05, 0.1),
        ([np.degrees(each.physics.cone) for each in drawn], 25, 48),
    ):
        assert low <= min(figures) < low + (high - low) / 8
        assert high - (high - low) / 8 < max(figures) <= high
    assert {(each.drift.veer, each.drift.distance) for each in drawn} == {(0, Drift().distance)}


@pytest.mark.parametrize("seed", range(3))
def test_a_draw_an_option_and_an_attribute_equal_an_env_made_with_those_values(seed):
    ranged, plain = gym.make(EXPLORE, **RANGES), gym.make(EXPLORE, half_life=100)
    expected, usual = episode(ranged, seed), episode(plain, seed)
    values = {name: getattr(ranged.unwrapped.settings, name) for name in RANGES}
    values["world"] = expected[0][1]["world"]
    assert data_equivalence(
        episode(gym.make(EXPLORE, **values, half_life=100), seed), expected, True
    )
    assert data_equivalence(episode(plain, seed, values), expected, True)
    assert data_equivalence(episode(plain, seed), usual, True)
    for name, value in values.items():
        plain.set_wrapper_attr(name, value)
    assert data_equivalence(episode(plain, seed), expected, True)


def test_a_batch_follows_a_curriculum_as_single_envs_do():
    runs = []
    for mode in (None, "sync"):
        envs = gym.make_vec(EXPLORE, 3, mode, **RANGES, max_steps=3)
        run = [envs.reset(seed=0, options={"world": "lab"})]
        envs.set_attr("people", [4, (5, 6), 0])
        envs.set_attr("coverage_goal", 0.5)
        run += [envs.get_attr("people"), envs.get_attr("trajectory")]
        envs = pickle.loads(pickle.dumps(envs)) if mode is None else envs
        envs.call("turn_by_hand", 0.5)
        run += [*map(envs.step, MOVES), envs.call("map_accuracy"), envs.get_attr("settings")]
        runs.append(run)
    assert data_equivalence(*runs, True)
    assert [each.people for each in runs[0][-1]] in ([4, 5, 0], [4, 6, 0])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("people", (3, 1), r"is \(lowest, highest\)"),
        ("people", (0, 1, 2), "is two values"),
        ("people", (-1, 2), "whole number from 0"),
        ("area", (10, 400), "of the office"),
        ("area", (None, 400), r"is \(lowest, highest\)"),
        ("odometry", {"tunr": (0, 0.1)}, "Did you mean 'turn'"),
        ("sonar", {"spikes": (0, 2)}, "share of spikes"),
        ("world", "nowhere", "Unknown world"),
    ],
)
def test_a_bad_value_is_refused_everywhere_and_changes_nothing(name, value, message):
    env, envs = gym.make(EXPLORE), gym.make_vec(EXPLORE, 2)
    before = envs.get_attr(name)
    for attempt in (
        lambda: gym.make(EXPLORE, **{name: value}),
        lambda: env.reset(options={name: value}),
        lambda: envs.set_attr(name, [{"people": 1, "area": 200}.get(name, before[0]), value]),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            attempt()
    assert envs.get_attr(name) == before


def test_what_cannot_change_says_so():
    envs = gym.make_vec(EXPLORE, 3)
    assert envs.get_attr("mapper") == ("networks",) * 3
    with pytest.raises(ValueError, match="fixed when the env is made"):
        envs.set_attr("radius", 0.3)
    with pytest.raises(ValueError, match=r"write \[value\] \* 3"):
        envs.set_attr("people", (0, 5))
    with pytest.raises(ValueError, match="Use at most"):
        gym.make_vec(EXPLORE, 40).set_attr("area", 400_000)


def test_a_sonar_that_would_be_cut_short_is_refused():
    body = BODIES["columbus"]
    with pytest.raises(ValueError, match=r"max_range of 5 m.*Set it to 3\.2"):
        gym.make(EXPLORE, body=replace(body, sonar=replace(body.sonar, max_range=5)))
