import math

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.observation import to_action
from scoutgym.envs.sonar.worlds import WALL
from scoutgym.policies import make_policy

ROOM = np.zeros((100, 100), np.uint8)


def make(**keywords):
    return gym.make("scoutgym/SonarNavigate-v0", **keywords)


def test_the_goal_is_observed_and_pays_on_arrival():
    env = make(world=ROOM)
    observation, info = env.reset(options={"start": (2, 2, 0), "goal": (2, 5.2)})
    assert observation["goal"] == pytest.approx([0.32, 0, 1], abs=1e-6)
    assert info["shortest_path"] == pytest.approx(2.7, abs=0.05)
    steps = [env.step(to_action(turn, 1)) for turn in (math.pi / 2, 0, 0)]
    assert [step[1] for step in steps] == pytest.approx([-0.04, -0.03, 10 - 0.03])
    assert [step[2] for step in steps] == [step[4]["is_success"] for step in steps] == [0, 0, 1]


def test_returning_home_makes_the_start_the_goal():
    env = make(world=ROOM, return_home=True)
    _, info = env.reset(options={"start": (2, 2, 0), "goal": (4, 2)})
    assert info["shortest_path"] == pytest.approx(1.5 + 1, abs=0.15)
    _, there, _, home = (env.step(to_action(turn, 1)) for turn in (0, 0, math.pi, 0))
    assert there[0]["goal"] == pytest.approx([0.2, -1, 0], abs=1e-5)
    assert (there[2], home[2]) == (False, True)
    assert there[4]["reward_finish"] == home[4]["reward_finish"] == 10


def test_the_shortest_path_bends_round_a_wall():
    cells = ROOM.copy()
    cells[:70, 50] = WALL
    _, info = make(world=cells).reset(options={"start": (2.05, 2, 0), "goal": (8.05, 2)})
    corner = math.hypot(2.95, 5)
    wrapped = 0.2 * (math.atan2(5, 2.95) + math.asin(0.2 / corner))
    exact = 2 * (math.sqrt(corner**2 - 0.2**2) + wrapped) + 0.1 - 0.5
    assert info["shortest_path"] == pytest.approx(exact, rel=0.02)


def test_drawn_goals_are_far_enough_and_dp_reaches_them():
    env = make()
    policy = make_policy("dp", env, seed=0)
    for seed in range(12):
        (observation, info), done = env.reset(seed=seed), False
        assert observation["goal"][0] >= 0.3
        policy.reset()
        while not done:
            observation, _, done, truncated, info = env.step(policy.act(observation))
            assert not truncated
        assert info["distance"] > 0.98 * info["shortest_path"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": (50, 50)}, "cannot get within"),
        ({"goal": 3}, r"\(x, y\)"),
        ({}, "no reachable spot"),
    ],
)
def test_a_goal_that_cannot_be_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        make(world=ROOM[:20, :20]).reset(options=options)
