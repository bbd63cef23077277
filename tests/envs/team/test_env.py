import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from scipy.spatial.distance import pdist

import scoutgym  # noqa: F401
from scoutgym.envs.sonar.geometry import relative
from scoutgym.envs.sonar.observation import to_action
from scoutgym.envs.sonar.worlds import FloorPlan

TEAM = "scoutgym/TeamExplore-v0"
WAIT, AHEAD = (0, -1), (0, 1)


def hall(width=12.0, height=10.0):
    return FloorPlan(
        np.pad(np.zeros((round(10 * height), round(10 * width))), 1, constant_values=1), 0.1
    )


def make(start=None, **keywords):
    env = gym.make(TEAM, **{"robots": len(start)} if start else {}, **keywords).unwrapped
    return env, *env.reset(seed=0, options={"start": start})


@pytest.mark.parametrize(
    ("single", "keywords"),
    [
        ("Sonar", {}),
        ("Sonar", {"world": "lab", "people": 3, "odometry": "drift", "coverage_goal": 0.25}),
        ("Sonar", {"body": "pioneer", "reflex": True, "reward": "coverage"}),
        ("Lidar", {"people": 2, "odometry": "drift", "position_control": True}),
    ],
)
def test_one_robot_gives_the_single_robots_episode(single, keywords):
    alone = gym.make(f"scoutgym/{single}Explore-v0", **keywords)
    team = gym.make(TEAM, robots=1, sensor=single.lower(), **keywords)
    ours, theirs = alone.reset(seed=3), team.reset(seed=3)
    for action in np.random.default_rng(0).uniform(-1, 1, (200, 2)):
        for own, joint in ((ours[0], theirs[0]), (ours[-1], theirs[-1])):
            assert all(np.array_equal(np.ravel(own[key]), np.ravel(joint[key])) for key in own)
        assert ours[1:-1] == theirs[1:-1]
        if any(ours[2:-1]):
            break
        ours, theirs = alone.step(action), team.step([action])
    assert ours[2] or "coverage_goal" not in keywords


def test_a_step_lasts_as_long_as_the_slowest_move_and_the_shares_add_up():
    env, *_ = make([(2, 2, 0), (6, 5, 0), (11.5, 8, 0)], world=hall())
    _, reward, *_, info = env.step([to_action(math.pi / 2, 0.5), to_action(0, 0.8), AHEAD])
    assert info["time"] == pytest.approx(1 + 1 + 1)
    assert info["robot_distance"] == pytest.approx([0.5, 0.8, 0.4], abs=1e-3)
    assert info["robot_collisions"].tolist() == [0, 0, 1]
    assert (info["distance"], info["collisions"]) == (pytest.approx(1.7, abs=1e-3), 1)
    assert info["reward_time"] == pytest.approx(-0.03)
    assert info["reward_share"].sum() == pytest.approx(reward)
    shares = env.step([WAIT, WAIT, AHEAD])[-1]["reward_share"]
    assert shares[2] < min(shares[:2]) - 0.1  # it has run into the wall again


def test_finishing_is_paid_once_and_shared():
    env, *_ = make(world="lab", robots=3, coverage_goal=0.5)
    env.action_space.seed(0)
    gains, terminated = env.unwrapped.map.known_area / 10, False
    while not terminated:
        _, reward, terminated, _, info = env.step(env.action_space.sample())
        gains += info["reward_gain"] + info["reward_finish"]
    assert gains == pytest.approx(env.simulation.coverage.total * 0.1**2 / 10, rel=0.01)
    assert info["reward_share"].sum() == pytest.approx(reward)


@pytest.mark.parametrize(
    ("sensor", "key", "reach"), [("sonar", "sonar", 3.2), ("lidar", "ranges", 8)]
)
def test_robots_echo_and_collide_but_leave_no_walls(sensor, key, reach):
    clean = {"sonar": {"spikes": 0}} if sensor == "sonar" else {"dropouts": 0}
    env, observation, _ = make([(5, 5, 0), (6.5, 5, math.pi)], world=hall(), sensor=sensor, **clean)
    assert observation[key][:, 0] * reach == pytest.approx(1.3, abs=0.04)
    for _ in range(10):
        env.step([WAIT, WAIT])
    observation, *_, info = env.step([AHEAD, AHEAD])
    assert observation["collision"].all()
    assert info["true_pose"][:, 0] == pytest.approx([5.55, 5.95], abs=1e-3)
    model, _ = env.map.query(*np.mgrid[-0.5:2:0.05, -1:1:0.05])
    assert model.max() < 0.55
    assert np.mean(model < 0.2) > 0.6


def test_no_track_is_drawn_through_a_wall_between_two_robots():
    plan = hall()
    plan.cells[:80, 60] = 1
    env, *_ = make([(5.5, 3, math.pi / 2), (6.6, 3, math.pi / 2)], world=plan)
    for _ in range(3):
        env.step([AHEAD, AHEAD])
    assert env.map.query(np.arange(0, 3, 0.1), -0.55)[0].min() > 0.6


@pytest.mark.parametrize("apart", [False, True])
def test_a_crowd_never_overlaps_and_knows_where_it_is(apart):
    env, observation, info = make(world="lab", robots=32, apart=apart, people=2, coverage_goal=1)
    frame = tuple(info["true_pose"][0])
    for action in np.random.default_rng(0).uniform(-1, 1, (60, 32, 2)):
        poses = np.array([relative(frame, tuple(pose)) for pose in info["true_pose"]])
        assert pdist(poses[:, :2]).min() >= 0.4
        assert observation["pose"][:, :2] * 10 == pytest.approx(poses[:, :2], abs=1e-4)
        observation, *_, info = env.step(action)
    assert info["collisions"] > 100
    assert env.true_path.shape == env.trajectory.shape == (61, 32, 3)


def test_teammates_are_listed_nearest_first():
    _, observation, info = make(robots=7, apart=True)
    for robot, own in enumerate(info["true_pose"]):
        others = (
            relative(tuple(own), tuple(each)) for each in np.delete(info["true_pose"], robot, 0)
        )
        rows = sorted(
            (math.hypot(x, y) / 10, *np.divide((x, y), math.hypot(x, y)), math.cos(a), math.sin(a))
            for x, y, a in others
        )
        assert observation["teammates"][robot] == pytest.approx(np.array(rows), abs=1e-5)


def test_a_team_starts_together_or_apart():
    for seed in range(5):
        env = gym.make(TEAM, robots=4, area=400)
        together = env.reset(seed=seed)[1]["true_pose"][:, :2]
        apart = env.reset(seed=seed, options={"apart": True})[1]["true_pose"][:, :2]
        assert pdist(together).max() < 3.5 < pdist(apart).min()
    gathered = env.reset(options={"world": hall(), "start": (3, 4, 0)})[1]["true_pose"]
    assert gathered[0] == pytest.approx((3, 4, 0))
    assert np.hypot(*(gathered[:, :2] - (3, 4)).T).max() < 1.2


@pytest.mark.parametrize(
    ("keywords", "start", "message"),
    [
        ({"robots": 0}, None, "robots must be a whole number from 1 to 32"),
        ({"robots": 33}, None, "robots must be a whole number from 1 to 32"),
        ({"robots": 32, "world": hall(1.5, 1.5)}, None, "room for about . robots.*not 32"),
        ({"robots": 2}, [(3, 3, 0), (3.3, 3, 0)], "robots 0 and 1 overlap.*at least 0.4 m"),
        ({"robots": 3}, [(3, 3, 0), (5, 3, 0)], "2 poses for 3 robots"),
        ({"robots": 2}, [(3, 3, 0), (0, 3, 0)], "Robot 1: The robot does not fit"),
        ({"robots": 2}, [(3, 3, 0), (5, 3)], r"Robot 1: start must be \(x, y, heading\)"),
        ({"rays": 90}, None, 'rays is for sensor="lidar"'),
        ({"prior_map": "world", "known_start": False}, None, "knows its starting poses"),
    ],
)
def test_a_bad_team_is_explained(keywords, start, message):
    with pytest.raises(ValueError, match=message):
        gym.make(TEAM, **{"world": hall()} | keywords).reset(seed=0, options={"start": start})


def test_a_small_floor_is_packed_tightly():
    _, _, info = make(world=hall(2, 2), robots=12)
    assert pdist(info["true_pose"][:, :2]).min() >= 0.4


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ([WAIT, WAIT], r"shape is \(3, 2\). This one is 2 rows"),
        (WAIT, r"shape is \(3, 2\)"),
        ([WAIT, None, WAIT], "action for robot 1 is wrong"),
        ([WAIT, WAIT, (0, 0, 0)], "action for robot 2 is wrong"),
        ([(np.nan, 0), WAIT, WAIT], "action for robot 0 is wrong"),
    ],
)
def test_a_bad_action_names_its_robot(action, message):
    env, *_ = make(world=hall(), robots=3)
    with pytest.raises(ValueError, match=message):
        env.step(action)
    envs = gym.make_vec(TEAM, 2, world=hall(), robots=3)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match=f"In env 1.*{message}"):
        envs.step([[WAIT] * 3, action])


def test_the_native_vector_env_agrees_with_single_ones():
    keywords = {"robots": 3, "world": "home", "max_steps": 12, "coverage_goal": 0.35, "people": 1}
    native = gym.make_vec(TEAM, 3, threads=2, **keywords)
    plain = gym.make_vec(TEAM, 3, "sync", **keywords)
    assert data_equivalence(native.reset(seed=0), plain.reset(seed=0), exact=True)
    endings = 0
    for actions in np.random.default_rng(0).uniform(-1, 1, (40, 3, 3, 2)):
        ours, theirs = native.step(actions), plain.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        endings += np.array([ours[2].any(), ours[3].any()])
    assert endings.all()


@pytest.mark.parametrize("keywords", [{"prior_map": "world"}, {"position_control": True}])
@pytest.mark.parametrize("sensor", ["sonar", "lidar"])
def test_a_team_corrects_its_drift(sensor, keywords):
    def error(**keywords):
        env, *_ = make(
            robots=3, world="home", odometry="drift", reflex=True, sensor=sensor, **keywords
        )
        actions = np.random.default_rng(0).uniform(-1, 1, (80, 3, 2))
        return np.mean([env.step(action)[-1]["pose_error"] for action in actions][40:])

    assert error(**keywords) < 0.5 * error()
