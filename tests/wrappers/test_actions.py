import math

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.wrappers import (
    DiscreteActions,
    TimeDiscount,
    VectorTimeDiscount,
    VectorWaypointActions,
    ViewpointActions,
    WaypointActions,
)


def test_a_discrete_action_is_a_turn_and_a_distance(hall):
    env = DiscreteActions(hall(), turns=4, distances=[0.25, 1])
    env.reset(seed=0, options={"start": (8, 3, 0)})
    for action, pose in [(1, (9, 3, 0)), (2, (9, 3.25, math.pi / 2)), (7, (10, 3.25, 0))]:
        assert env.step(action)[4]["true_pose"] == pytest.approx(pose, abs=1e-5)
    for action in (-1, 8, 1.0, None):
        with pytest.raises(ValueError, match="from 0 to 7"):
            env.step(action)


def test_the_planner_drives_round_a_wall_to_the_waypoint(hall):
    inner = gym.wrappers.RecordEpisodeStatistics(hall())
    env = WaypointActions(inner, reach=4, moves=40)
    env.reset(seed=0, options={"start": (2, 2, 0)})
    _, reward, _, _, info = env.step([1, 0])
    assert math.dist(info["true_pose"][:2], (6, 2)) <= 0.4
    assert info["distance"] > 6
    assert reward == pytest.approx(inner.episode_returns)
    assert reward == pytest.approx(sum(info[key] for key in info if key.startswith("reward_")))


def test_a_waypoint_out_of_reach_costs_only_its_moves(hall):
    inner = gym.wrappers.RecordEpisodeStatistics(hall())
    env = WaypointActions(inner, reach=50, moves=3)
    env.reset(seed=0, options={"start": (2, 2, 0)})
    env.step([-1, -1])
    assert inner.episode_lengths == 3


def test_one_bad_waypoint_moves_no_robot():
    envs = VectorWaypointActions(gym.make_vec("scoutgym/SonarExplore-v0", 2))
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="two finite numbers"):
        envs.step([[0, 1], [np.nan, 0]])
    assert not envs.unwrapped.batch.reports["time"].any()


def test_always_taking_the_first_viewpoint_explores_the_hall(hall):
    env = ViewpointActions(hall())
    env.reset(seed=0, options={"start": (2, 2, 0)})
    for _ in range(60):
        assert env.action_masks()[0]
        _, _, terminated, _, info = env.step(0)
        if terminated:
            break
    assert info["coverage"] >= 0.95


def test_discounts_multiply_up_to_the_half_lives_that_have_passed():
    env = TimeDiscount(gym.make("scoutgym/CareSiteInteraction-v0", reward="exploration"), 1200)
    env.reset(seed=0)
    steps = [env.step(node) for node in (9, 0, 7, 2)]
    discounts = [info["discount"] for *_, info in steps]
    assert len(set(discounts)) == 3
    assert np.prod(discounts) == pytest.approx(0.5 ** (steps[-1][4]["time"] / 1200))
    # A first visit is worth one bit.
    assert [reward for _, reward, *_ in steps] == pytest.approx(discounts)


def test_a_same_step_restart_does_not_hide_the_last_steps_length():
    keywords = {"max_episode_steps": 2, "autoreset_mode": "SameStep"}
    envs = VectorTimeDiscount(gym.make_vec("scoutgym/HomeInteraction-v0", 2, **keywords), 60)
    envs.reset(seed=0)
    for _ in range(5):
        assert envs.step(np.array([0, 1]))[4]["discount"] == pytest.approx([0.5, 0.5])
