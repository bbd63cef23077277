import copy
import math
import pickle
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage

from scoutgym.envs.sonar.belief.prior import guesses
from scoutgym.envs.sonar.geometry import compose
from scoutgym.envs.sonar.worlds import FREE, WALL, FloorPlan, make_world
from scoutgym.policies import make_policy
from scoutgym.policies.episode import play_out

OFFICE = replace(make_world("office", area=200)(np.random.default_rng(3)), origin=(-4, 7, 0.6))


def make(task="Navigate", **keywords):
    keywords = {"world": OFFICE, "prior_map": "world", "odometry": "drift"} | keywords
    return gym.make(f"scoutgym/Sonar{task}-v0", body="pioneer", **keywords)


def drive(env, seed=0, **options):
    """Each step, with the error of the pose in the map: NaN while the robot is lost."""
    observation, _ = env.reset(seed=seed, options=options)
    for step in play_out(env, make_policy("dp", env, 0), observation):
        pose = env.unwrapped.map_pose
        assert step.info["lost"] == (pose is None)
        yield step, math.dist(pose[:2], step.info["true_pose"][:2]) if pose else math.nan


@pytest.mark.parametrize("sonar", ["default", "harsh", "ray"])
def test_it_follows_its_pose_and_takes_the_short_way(sonar):
    steps, errors = zip(*drive(make(sonar=sonar), seed=1), strict=True)
    info = steps[-1].info
    assert info["is_success"] and max(errors) < 0.25
    assert info["pose_error"] == pytest.approx(errors[-1]), "`pose` stays in the start's frame"
    assert info["distance"] < 1.25 * info["shortest_path"]


def test_without_a_start_it_has_no_goal_until_it_has_found_itself():
    env, truth = make(known_start=False), []
    for step, error in drive(env, seed=1):
        assert (step.observation["goal"][0] == 0) == math.isnan(error) and not error > 0.3
        truth.append(step.info["true_pose"])
    assert step.info["is_success"] and not step.info["lost"]
    inner = env.unwrapped
    assert inner.trajectory[0] == pytest.approx((0, 0, 0), abs=1e-9)
    path = np.array([compose(inner.belief_view.frame, tuple(pose)) for pose in inner.trajectory])
    assert np.abs(path[1:, :2] - np.array(truth)[:, :2]).max() < 0.3


def test_it_stays_lost_in_a_room_that_has_a_twin():
    cells = np.full((44, 90), WALL)
    cells[2:42, 2:42] = cells[2:42, 48:88] = FREE
    cells[2:14, 2:22] = cells[2:14, 48:68] = WALL
    twins, one = FloorPlan(cells, 0.1), FloorPlan(cells[:, :44], 0.1)
    for prior, is_lost in ((twins, True), (one, False)):
        env = make("Explore", world=one, prior_map=prior, known_start=False)
        env.reset(seed=0, options={"start": (1.5, 2.0, 0.0)})
        for turn, distance in ((0, 1), (0, 0.6), (0.5, 1), (0.5, 1), (0, 1), (0.6, 0.5)):
            info = env.step(np.array([turn, distance], np.float32))[-1]
        assert info["lost"] == is_lost


def test_it_leaves_one_of_several_like_offices_by_its_narrow_door(data):
    data("plans/kth")
    env = make(world="kth/50052754", known_start=False, max_steps=30)
    for seed in (3, 4):
        assert any(error < 0.3 for _, error in drive(env, seed))


def test_a_robot_that_is_turned_by_hand_says_so_and_recovers():
    env, errors = make("Explore", max_steps=45, coverage_goal=1), []
    for number, (_, error) in enumerate(drive(env)):
        errors.append(error)
        if number == 12:
            env.unwrapped.turn_by_hand(2.0)
    assert np.isnan(errors[13:20]).any() and max(errors[:13] + errors[-5:]) < 0.25


def test_the_map_of_another_building_is_not_trusted():
    other = replace(make_world("warehouse")(np.random.default_rng(0)), origin=OFFICE.origin)
    errors = [error for _, error in drive(make("Explore", prior_map=other, max_steps=30))]
    assert np.isnan(errors[15:]).all()


def test_the_sonar_adds_what_the_map_lacks_and_the_saved_map_keeps_the_rest(tmp_path):
    empty = np.pad(np.zeros((50, 90), np.uint8), 1, constant_values=WALL)
    cells = empty.copy()
    cells[:36, 42:48] = WALL
    env = make(world=FloorPlan(cells, 0.1), prior_map=FloorPlan(empty, 0.1))
    steps, errors = zip(*drive(env, start=(1, 1, 0), goal=(8, 1)), strict=True)
    assert steps[-1].info["is_success"] and max(errors) < 0.3
    env.unwrapped.save_map(tmp_path / "map.yaml")
    saved = make_world(tmp_path / "map.yaml").members[0]

    def at(x, y):
        where = (np.array([y, x]) - saved.origin[1::-1]) / saved.resolution - 0.5
        return ndimage.map_coordinates(saved.cells, where[:, None], order=0)[0]

    assert any(at(x, 2.5) == WALL for x in np.arange(4, 5, 0.1))
    assert at(0.6, 4.6) == at(8.6, 4.6) == FREE and at(9.15, 4.6) == WALL


def test_the_known_floor_is_not_paid_for():
    def pay(**keywords):
        env = make("Explore", max_steps=12, **keywords)
        observation, _ = env.reset(seed=0)
        steps = play_out(env, make_policy("dp", env, 0), observation)
        return sum(step.info["reward_gain"] for step in steps)

    assert max(pay(), pay(known_start=False)) < 0.1 * pay(prior_map=None)


def test_a_batch_agrees_with_single_envs_and_copies_go_on_alike():
    keywords = {"world": ["home", "lab"], "prior_map": "world", "known_start": False}
    batch, env = (
        gym.make_vec("scoutgym/SonarNavigate-v0", 2, **keywords),
        gym.make("scoutgym/SonarNavigate-v0", **keywords),
    )
    batch.reset(seed=4), env.reset(seed=5)
    envs = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for action in np.random.default_rng(0).uniform((-0.3, 0.5), (0.3, 1), (12, 2)):
        observations, *_, infos = batch.step([action, action])
        for each in envs:
            observation, *_, info = each.step(action)
            assert all((observations[key][1] == observation[key]).all() for key in observation)
            assert infos["lost"][1] == info["lost"]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"prior_map": "home"}, "one plan"),
        ({"prior_map": True}, "a map file"),
        ({"prior_map": None, "known_start": False}, "needs a prior_map"),
    ],
)
def test_bad_keywords(keywords, words):
    with pytest.raises(ValueError, match=words):
        make(**keywords)


def test_a_guess_spreads_as_sampled_moves_do():
    rng, noise, guess = (
        np.random.default_rng(0),
        (0.0, 0.05, 0.02, 0.0),
        guesses.guesses_at([(0, 0, 0)], 0.1, 0.03),
    )
    poses = rng.normal(0, (0.1, 0.1, 0.03), (20_000, 3))
    for turn in (0.5, -1.0, 0.2):
        motion = math.cos(turn), math.sin(turn), turn
        guesses._predict(guess["pose"][0], guess["covariance"][0], motion, noise)
        poses[:, 2] += rng.normal(turn, math.hypot(0.05 * turn, 0.02), len(poses))
        poses[:, :2] += np.column_stack((np.cos(poses[:, 2]), np.sin(poses[:, 2])))
    assert guess["covariance"][0] == pytest.approx(np.cov(poses.T), rel=0.1, abs=1e-3)
