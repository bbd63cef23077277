import gymnasium as gym
import numpy as np

from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.policies.sonar.lookahead import lens, trail
from scoutgym.policies.sonar.lookahead.foresight import load_foresight


def drive_down_a_corridor(start, steps):
    """The rows ahead, to the left and behind, in a corridor of 30 m."""
    env = gym.make("scoutgym/SonarExplore-v0", world=FloorPlan(np.zeros((20, 300), bool), 0.1))
    observation, _ = env.reset(seed=0, options={"start": (start, 1.0, 0.0)})
    map = env.unwrapped.belief_view.map
    seeing = lens.ForesightLens(env.observation_space, map, 0.2, load_foresight())
    for _ in range(steps):
        seeing(observation)
        observation, *_ = env.step(np.array([0, 1], np.float32))
    vector = seeing(observation)
    assert vector in seeing.space and np.array_equal(seeing(observation), vector)
    return vector[lens.HEAD :].reshape(24, -1)[[0, 6, 12]]


def test_in_a_corridor_the_gain_lies_ahead():
    ahead, left, behind = drive_down_a_corridor(1.0, 8)
    assert ahead[lens.GAIN + 1] > 0.5 > 0.2 > behind[lens.GAIN + 1]
    assert ahead[lens.LURE] > behind[lens.LURE]
    assert min(ahead[lens.OPEN + 3], behind[lens.OPEN + 3]) > 0.7 and left[lens.OPEN + 3] < 0.05
    assert ahead[lens.CLEAR] == 1 and 0.6 < left[lens.CLEAR] < 0.85


def test_from_a_dead_end_the_trail_leads_back_to_what_was_left_far_behind():
    ahead, _, behind = drive_down_a_corridor(9.0, 20)
    assert behind[lens.GAIN : lens.BEYOND].max() < 0.2
    assert behind[lens.LURE + 1] > 0.5 > 0.1 > ahead[lens.LURE + 1]


def test_recall_finds_the_shortest_stretch_of_the_trail_to_a_view():
    rng, steps = np.random.default_rng(0), np.zeros(40, trail.STEP)
    steps["driven"], steps["view"] = rng.random((2, 40))
    steps["place"][1:] = rng.integers(1, 25, 39)
    metres = np.empty((40, len(trail.LURES)), np.float32)
    trail.recall(steps, 2.0, metres)
    along, places = np.cumsum(steps["driven"])[1:], steps["place"][1:]
    for lure, recalled in zip(trail.LURES, metres.T, strict=True):
        pairs = np.abs(along[:, None] - along) + lure / (2 * steps["view"][places])
        spare = [recalled[place] - pairs[places == place].min() for place in places]
        assert np.ptp(spare) < 0.1  # they differ by a constant
