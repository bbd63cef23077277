import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.planner import NEVER
from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.policies import make_policy
from scoutgym.policies.sonar.patience import Patience


@pytest.fixture
def utility():
    """That of a robot which has driven round a room of 3 × 3 m."""
    room = FloorPlan(np.pad(np.zeros((30, 30)), 1, constant_values=1), 0.1)
    env = gym.make("scoutgym/SonarExplore-v0", world=room, coverage_goal=1.0).unwrapped
    observation, _ = env.reset(seed=0, options={"start": (1.1, 1.1, 0.0)})
    pilot = make_policy("dp", env).pilot
    for turn in (0, 0.5, 0.5, 0.5, 0.5):
        pilot.see(observation)
        observation, *_ = env.step(np.array([turn, 1], np.float32))
    return pilot.utility


def way_to(utility, x, y):
    return np.array([utility.map.cell(0, 0), utility.map.cell(x, y)])


def test_a_far_goal_is_kept_although_the_last_one_was_nearer(utility):
    patience = Patience()
    assert not patience.review(utility, way_to(utility, 1, 0), 0.1, 0)
    for metres in range(30, 0, -1):
        assert not patience.review(utility, way_to(utility, -1, 0), metres, 0)


def test_a_robot_that_is_torn_between_two_goals_gives_one_up(utility):
    patience, ways = Patience(), [way_to(utility, 1, 0), way_to(utility, -1, 0)]
    assert any(patience.review(utility, way, 2, 0) for way in ways * 6)
    assert sum(utility.hazards.given_up[*way[-1]] for way in ways) == 1


def test_corners_become_goals_only_once_the_best_way_leads_through_a_wall(utility):
    def corners_with_goals():
        rows, columns = np.nonzero((utility.planner.stop < NEVER) & (utility.planner.stop > 20_000))
        places = np.c_[rows, columns] - utility.map.cell(0.5, 0.5)
        assert (np.abs(places) > 7).all()
        return {tuple(signs) for signs in np.sign(places).tolist()}

    patience, way = Patience(), way_to(utility, 3, 0)
    assert not patience.review(utility, way, 30, 0) and not corners_with_goals()
    assert patience.review(utility, way, 150, 0)
    assert len(corners_with_goals()) == 4
