import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from scoutgym import wrappers
from scoutgym.envs.sonar.episodes.accuracy import aligned_error
from scoutgym.envs.sonar.mapping import SonarMap
from scoutgym.envs.sonar.observation import observed_pose, to_action
from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.policies import make_policy, run_episode
from scoutgym.policies.episode import play_out

LIDAR = "scoutgym/LidarExplore-v0"
CLEAN = {"range_noise": 0, "dropouts": 0}
ROOM = FloorPlan(np.pad(np.zeros((100, 120)), 1, constant_values=1), 0.1)
WAIT = (0, -1)


def make(start=None, seed=0, **keywords):
    env = gym.make(LIDAR, **keywords).unwrapped
    return env, *env.reset(seed=seed, options={"start": start})


def march(env, pose, angles, reach):
    """The metres to the first solid cell, in steps of 2 mm."""
    plan, paces = env.plan, np.arange(0, reach, 0.002)
    points = complex(*pose[:2]) - complex(*plan.origin[:2]) + paces * np.exp(1j * angles)[:, None]
    rows, columns = ((part / plan.resolution).astype(int) for part in (points.imag, points.real))
    solid = (
        plan.cells[rows.clip(0, len(plan.cells) - 1), columns.clip(0, plan.cells.shape[1] - 1)] > 0
    )
    return np.where(solid.any(axis=1), paces[solid.argmax(axis=1)], reach)


@pytest.mark.parametrize(
    ("keywords", "angles"),
    [
        ({}, np.radians(np.arange(360))),
        ({"rays": 1000, "max_range": 30}, np.arange(1000) * math.tau / 1000),
        ({"rays": 90, "field_of_view": math.pi, "max_range": 3}, np.radians(np.arange(-90, 90, 2))),
    ],
)
def test_ranges_agree_with_marching_along_each_ray(keywords, angles):
    env, observation, info = make(**keywords, **CLEAN)
    reach = env.map_settings.reach
    expected = march(env, info["true_pose"], info["true_pose"][2] + angles, reach)
    assert observation["measured"].all()
    assert np.mean(np.abs(observation["ranges"] * reach - expected) < 0.003) > 0.98  # corners graze


def test_noise_and_dropouts_are_as_set():
    env, *_ = make((6, 5, 0), world=ROOM, range_noise=0.03, dropouts=0.1)
    scans = [env.step(WAIT)[0] for _ in range(100)]
    ranges, measured = (np.array([scan[key] for scan in scans]) for key in ("ranges", "measured"))
    assert 1 - measured.mean() == pytest.approx(0.1, abs=0.005)
    assert not ranges[measured == 0].any()
    truth = make((6, 5, 0), world=ROOM, **CLEAN)[1]["ranges"]
    errors = 8 * (ranges - truth)[measured > 0]
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.03), abs=0.001)


@pytest.mark.parametrize("view", [math.tau, math.pi / 2])
@pytest.mark.parametrize("seed", range(3))
def test_coverage_is_what_was_in_sight(seed, view):
    env, _, info = make(seed=seed, world="warehouse", area=400, field_of_view=view)
    building, pose = env.simulation.building, info["true_pose"]
    rows, columns = np.nonzero(building.floor(env.simulation.region))
    ways = (columns + 0.5 + 1j * (rows + 0.5)) * building.resolution - complex(
        *env.simulation.pose[:2]
    )
    depths = march(env, pose, np.arange(3600) * math.tau / 3600, 8)
    in_sight = np.abs(ways) < depths[np.rint(np.angle(ways) * 3600 / math.tau).astype(int)]
    in_sight &= np.abs(np.angle(ways / np.exp(1j * pose[2]))) <= view / 2
    seen = env.simulation.seen[rows, columns]
    assert np.count_nonzero(seen & ~in_sight) <= 0.002 * seen.sum()
    assert info["coverage"] == pytest.approx(seen.mean())
    assert seen.sum() > 0.9 * in_sight.sum()


def test_the_map_grows_walls_and_marks_the_edge_of_its_sight():
    env, *_ = make((2.1, 5.1, 0), world=ROOM)
    model, confidence = env.map.query([-1.6, -1.95, -2.5, 3, 9], 0)
    assert model == pytest.approx([0.1, 0.95, 0.5, 0.1, 0.5], abs=0.01)
    assert (confidence > 3).tolist() == [True, True, False, True, False]
    rows, columns = np.nonzero((env.map.model < 0.35) & (env.map.confidence < 0.2))
    rim = np.abs(complex(*env.map.origin) + (columns + 0.5 + 1j * (rows + 0.5)) * 0.1016)
    assert len(rim) > 80
    assert np.mean(rim > 7.8) > 0.9


def test_observations_alone_give_the_same_map():
    env, observation, _ = make(rays=270, field_of_view=1.5 * math.pi, people=2)
    own = SonarMap(env.map_settings)
    for action in np.random.default_rng(0).uniform(-1, 1, (30, 2)):
        scan = observation["ranges"], observation["measured"], observation["collision"][0]
        own.update(observed_pose(observation), *scan)
        area, observation = env.map.known_area, env.step(action)[0]
    assert own.known_area == area


@pytest.mark.parametrize(
    ("policy", "keywords"),
    [
        ("frontier", {}),
        ("dp", {"people": 2}),
        ("lookahead", {}),
        ("tour", {}),
        ("frontier", {"rays": 180, "field_of_view": math.pi, "max_range": 4, "body": "pioneer"}),
    ],
)
def test_the_explorers_finish(policy, keywords):
    score = run_episode(gym.make(LIDAR, area=150, **keywords), policy, 0).metrics
    assert score["coverage"] >= 0.95
    assert score["map_accuracy"] > 0.93


@pytest.mark.parametrize(
    ("keywords", "most"), [({"position_control": True}, 0.03), ({"prior_map": "world"}, 0.15)]
)
def test_drift_is_corrected(keywords, most):
    env, observation, _ = make(odometry="drift", people=2, **keywords)
    *_, last = play_out(env, make_policy("frontier", env, 0), observation)
    assert last.terminated
    assert aligned_error(env.trajectory, env.true_path) < most


def test_ragged_walls_hold_the_heading(data):
    world = next(data("maps/willow").glob("*.yaml"))
    env, observation, _ = make(world=world, odometry="drift", position_control=True, max_steps=300)
    for _ in play_out(env, make_policy("frontier", env, 0), observation):
        pass
    assert aligned_error(env.trajectory, env.true_path) < 0.1


def test_a_turn_by_hand_is_noticed():
    env, observation, _ = make(odometry="drift", position_control=True)
    for step, outcome in zip(
        range(40), play_out(env, make_policy("dp", env, 0), observation), strict=False
    ):
        assert outcome.info["pose_error"] < 0.05
        if step % 10 == 9:
            env.turn_by_hand(step / 15)


def test_the_native_vector_env_agrees_with_single_ones():
    keywords = {"world": "home", "max_steps": 8, "rays": 100, "field_of_view": 4}
    native, plain = (
        gym.make_vec(LIDAR, 3, threads=2, **keywords),
        gym.make_vec(LIDAR, 3, "sync", **keywords),
    )
    assert data_equivalence(native.reset(seed=0), plain.reset(seed=0), exact=True)
    for actions in np.random.default_rng(0).uniform(-1, 1, (20, 3, 2)):
        assert data_equivalence(native.step(actions), plain.step(actions), exact=True)


@pytest.mark.parametrize(
    "name", [name for name in wrappers.__all__ if not name.startswith("Vector")]
)
def test_every_wrapper_and_its_twin_take_it(name):
    options = {"half_life": 100} if name == "TimeDiscount" else {}
    env = getattr(wrappers, name)(gym.make(LIDAR, world="home"), **options)
    envs = getattr(wrappers, f"Vector{name}")(gym.make_vec(LIDAR, 2, world="home"), **options)
    env.reset(seed=0)
    envs.reset(seed=0)
    action = 0 if isinstance(env.action_space, gym.spaces.Discrete) else to_action(1, 0.7)
    observation, reward, *_ = env.step(action)
    assert observation in env.observation_space
    assert envs.step(np.array([action] * 2))[1][0] == pytest.approx(reward)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"rays": 5000}, "rays must be a whole number from 8 to 4,096"),
        ({"field_of_view": 270}, "field_of_view, in radians,"),
        ({"rays": 4000, "field_of_view": 1}, "holds at most 651 rays"),
        ({"max_range": 8000}, "max_range, in metres,"),
        ({"dropouts": 5}, "share of dropouts"),
        ({"sonar": "harsh"}, 'sonar is for sensor="sonar"'),
        ({"mapper": "networks"}, "log-odds"),
        ({"position_control": "paper"}, "needs a sonar"),
    ],
)
def test_a_bad_keyword_is_explained(keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make(LIDAR, **keywords)
