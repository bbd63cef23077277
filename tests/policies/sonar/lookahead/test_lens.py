import gymnasium as gym
import numpy as np

from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.policies.sonar.lookahead import lens


def test_in_a_corridor_the_gain_lies_ahead_and_the_trail_leads_back():
    env = gym.make("scoutgym/SonarExplore-v0", world=FloorPlan(np.zeros((20, 300), bool), 0.1))
    observation, _ = env.reset(seed=0, options={"start": (1.0, 1.0, 0.0)})
    seeing = lens.ForesightLens(env.observation_space, env.unwrapped.belief_view.map, 0.2)
    for _ in range(8):
        seeing(observation)
        observation, *_ = env.step(np.array([0, 1], np.float32))
    vector = seeing(observation)
    assert vector in seeing.space and np.array_equal(seeing(observation), vector)
    ahead, left, behind = vector[lens.HEAD :].reshape(24, -1)[[0, 6, 12]]
    assert ahead[lens.GAIN + 1] > 0.5 > 0.2 > behind[lens.GAIN + 1]
    assert behind[lens.EARLIER] > 0.3 and ahead[lens.EARLIER] == 0
    assert min(ahead[lens.OPEN + 3], behind[lens.OPEN + 3]) > 0.7 and left[lens.OPEN + 3] < 0.05
