import warnings

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from scoutgym.envs.team import parallel_env


def make():
    return parallel_env(robots=3, world="home", max_steps=20)


def test_pettingzoos_tests_pass():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(make(), num_cycles=50)
        parallel_seed_test(make)


def test_agents_get_their_rows_the_teams_reward_and_the_true_state():
    env, twin = make(), make().team
    env.reset(seed=1)
    twin.reset(seed=1)
    moves = np.random.default_rng(0).uniform(-1, 1, (3, 2))
    observations, rewards, _, _, infos = env.step(dict(zip(env.agents, moves, strict=True)))
    observation, reward, *_, info = twin.step(moves)
    assert set(rewards.values()) == {reward}
    assert infos["robot_2"]["reward_share"] == info["reward_share"][2]
    assert np.array_equal(observations["robot_1"]["map"], observation["map"][1])

    state = env.state()
    assert state in env.state_space
    assert state[2:12:4] == pytest.approx(np.cos(info["true_pose"][:, 2]), abs=1e-6)
    seen, unseen = state[16:].reshape(2, -1).sum(axis=1)
    assert state[12:14] == pytest.approx([info["coverage"], 1 / 20])
    assert seen / (seen + unseen) == pytest.approx(info["coverage"], abs=0.02)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"robot_0": (0, 0), "robot_2": (0, 0)}, "action for robot_1 is missing"),
        ({"robot_0": (0, 0), "robot_1": 0.5, "robot_2": (0, 0)}, "action for robot_1 is wrong"),
        ({"robot_3": (0, 0)}, "Unknown agent 'robot_3'"),
    ],
)
def test_a_bad_action_names_its_agent(actions, message):
    env = make()
    env.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        env.step(actions)
