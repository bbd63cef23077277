import copy
import gc

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.belief.fusion import add_scan
from scoutgym.envs.sonar.belief.log import Reading
from scoutgym.envs.sonar.belief.robot import Belief
from scoutgym.envs.sonar.belief.scans import Scan
from scoutgym.envs.sonar.geometry import relative
from scoutgym.envs.sonar.mapping import SonarMap
from scoutgym.envs.sonar.observation import observed_pose
from scoutgym.envs.sonar.planner.following import FollowedMap
from scoutgym.policies import make_policy

MOVES = np.random.default_rng(0).uniform(-1, 1, (600, 2)).astype(np.float32)


def make(**keywords):
    return gym.make("scoutgym/SonarExplore-v0", **keywords).unwrapped


def around(map):
    return np.array(map.query(*np.mgrid[-12:12:0.1, -12:12:0.1]))


def test_the_same_readings_give_the_same_belief_and_pay_with_no_world_behind_them():
    env = make(odometry="drift", people=2)
    env.reset(seed=0)
    alone = Belief(env.body, env.settings)
    alone.update(Reading((0.0, 0.0, 0.0), env.belief_view.scan, False, 0.0))
    for action in MOVES:
        observation, reward, *_, info = env.step(action)
        motion = relative(*map(tuple, env.trajectory[-2:]))
        collided, seconds = bool(observation["collision"][0]), -100 * info["reward_time"]
        pay = alone.update(Reading(motion, env.belief_view.scan, collided, seconds))
        assert sum(pay) == pytest.approx(reward, abs=1e-3)
    assert env.trajectory.shape == (601, 3)
    assert np.abs(around(alone.map) - around(env.map))[0].mean() < 1e-5


@pytest.mark.parametrize("keywords", [{}, {"half_life": 7}, {"mapper": "log-odds"}], ids=str)
def test_a_map_made_from_observations_or_copied_is_the_envs(keywords):
    env = make(**keywords)
    own, followed = SonarMap(env.map_settings), FollowedMap(env.map_settings, env.belief_view)
    observation, _ = env.reset(seed=1)
    for step, action in enumerate(MOVES[:150]):
        scan = observation["sonar"], observation["measured"], observation["collision"][0]
        own.update(observed_pose(observation), *scan)
        if not 40 < step < 70:  # it catches up
            followed.see(observation)
        if step % 30 == 0 and step != 60:
            np.testing.assert_allclose(around(own), around(env.map), 0.01, 0.002)
            np.testing.assert_allclose(around(followed), around(env.map), atol=1e-9)
        observation, *_ = env.step(action)


def test_a_policy_follows_a_copy_of_its_env_in_mid_episode():
    env = make()
    policy, (observation, _) = make_policy("dp", env), env.reset(seed=2)
    for _ in range(20):
        observation, *_ = env.step(policy.act(observation))
    branch, twin, seen = copy.deepcopy(env), copy.deepcopy(policy), observation
    for _ in range(20):
        observation, *_ = env.step(policy.act(observation))
        seen, *_ = branch.step(twin.act(seen))
    np.testing.assert_array_equal(seen["pose"], observation["pose"])


def test_the_view_cannot_be_written_and_leads_to_no_truth():
    env = make(people=1)
    env.reset(seed=0)
    view = copy.deepcopy(env).belief_view
    with pytest.raises(ValueError, match="read-only"):
        view.map.grid.cells[0, 0] = 1
    assert not hasattr(view.map, "update")
    reached, stack = set(), [env.belief_view]
    while stack:
        thing = stack.pop()
        if id(thing) not in reached and not callable(thing):
            reached.add(id(thing))
            assert not any(part in type(thing).__module__ for part in (".truth", ".episodes"))
            stack += gc.get_referents(thing)
    assert len(reached) > 20


def test_two_robots_on_one_map_draw_no_track_between_them():
    shared, silence = SonarMap(), Scan(*np.zeros((2, 24), np.float32), 3.2)
    for x in (-0.5, 0.5):
        add_scan(shared.state, (x, 0.0, 0.0), (x, 0.4, 0.0), silence, False)
    model, confidence = shared.query([-0.5, 0, 0.5], 0.3)
    assert (model < 0.1).tolist() == (confidence > 0).tolist() == [True, False, True]
