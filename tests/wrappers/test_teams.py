import gymnasium as gym
import numpy as np
import pytest

import scoutgym  # noqa: F401
from scoutgym import wrappers
from scoutgym.wrappers.sb3 import SB3VecEnv
from scoutgym.wrappers.teams import RobotsAsEnvs


def teams():
    return gym.make_vec("scoutgym/TeamExplore-v0", 2, robots=3, world="home", max_steps=4)


@pytest.mark.parametrize("reward", ["share", "team"])
def test_each_robot_is_an_env(reward):
    robots, plain = SB3VecEnv(RobotsAsEnvs(teams(), reward)), teams()
    robots.seed(5)
    robots.reset()
    plain.reset(seed=[5, 8])
    for actions in np.random.default_rng(0).uniform(-1, 1, (4, 6, 2)):
        _, rewards, ended, infos = robots.step(actions)
        observations, totals, _, truncated, info = plain.step(actions.reshape(2, 3, 2))
        expected = info["reward_share"].ravel() if reward == "share" else totals.repeat(3)
        assert rewards == pytest.approx(expected)
    assert ended.all()
    assert truncated.all()
    assert np.array_equal(infos[4]["terminal_observation"]["map"], observations["map"][1, 1])


def test_wrappers_that_cannot_work_say_why():
    with pytest.raises(ValueError, match="RobotsAsEnvs"):
        wrappers.VectorCompactObservation(teams())
    with pytest.raises(ValueError, match="step together"):
        wrappers.VectorWaypointActions(RobotsAsEnvs(teams()))
