import gymnasium as gym
import numpy as np
import pytest

from scoutgym.policies import make_policy
from scoutgym.policies.sonar.ending import Ending


def explore(env, act, seed):
    observation, _ = env.reset(seed=seed)
    ending = Ending(env.belief_view)
    for steps in range(1, 300):
        observation, *_, info = env.step(act(observation))
        if reason := ending.reason():
            return reason, steps, info["coverage"]
    pytest.fail("It never ended.")


@pytest.mark.parametrize("name", ["dp", "frontier"])
@pytest.mark.parametrize("seed", range(2))
def test_it_ends_once_the_building_is_seen(name, seed):
    env = gym.make("scoutgym/SonarExplore-v0", world="lab", body="pioneer").unwrapped
    reason, _, coverage = explore(env, make_policy(name, env).act, seed)
    assert reason.startswith("Nothing is left") and coverage > 0.97


@pytest.mark.parametrize(("side", "words"), [(20, "to explore."), (200, "could reach")])
def test_it_says_whether_open_floor_remains(side, words):
    env = gym.make("scoutgym/SonarExplore-v0", world=np.zeros((side, side))).unwrapped
    assert words in explore(env, lambda _: np.array([0, -1], np.float32), 0)[0]
