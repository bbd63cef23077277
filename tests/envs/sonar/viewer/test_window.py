import math
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.base import SonarEnv
from scoutgym.envs.sonar.belief.log import Reading
from scoutgym.envs.sonar.belief.robot import Belief
from scoutgym.envs.sonar.belief.scans import Scan
from scoutgym.envs.sonar.settings import BeliefSettings
from scoutgym.envs.sonar.viewer.panels import HEIGHT, WIDTH
from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.robot.body import COLUMBUS

RED, GREEN, TEAL, PURPLE = (220, 50, 47), (30, 160, 60), (0, 150, 136), (150, 70, 200)
AHEAD = np.array([0, 1], np.float32)


def make(task="Explore", start=None, goal=None, **keywords):
    env = gym.make(f"scoutgym/Sonar{task}-v0", render_mode="rgb_array", **keywords)
    env.reset(seed=0, options={"start": start} | ({"goal": goal} if goal else {}))
    return env


def panels(env):
    """The world, the model, the confidence and the utility."""
    frame = env.render()
    return [frame[y : y + HEIGHT, x : x + WIDTH] for y in (26, 412) for x in (10, 460)]


def find(panel, colour):
    """The mean row and column of a colour."""
    where = np.argwhere((panel == colour).all(axis=-1))
    assert len(where)
    return where.mean(axis=0)


@pytest.mark.parametrize("heading", [0.0, 2.0, -1.0])
def test_the_map_lies_as_the_world_does(heading):
    env = make(world=np.zeros((100, 100)), start=(1.2, 8.5, heading))
    world, model, confidence, _ = panels(env)
    robot = find(world, RED)
    assert robot[0] < HEIGHT / 4 and robot[1] < WIDTH / 3  # top left: y is up
    assert find(model, PURPLE) == pytest.approx(robot, abs=1.5)
    row, column = robot.astype(int)
    metre = round(HEIGHT / 10.8)
    assert model[row + metre, column + metre].min() > 200  # open floor
    assert model[row, column - metre - 4].max() < 150  # the left wall
    assert confidence[row + metre, column].sum() > confidence[-20, -20].sum() + 50


def test_people_and_the_goal_are_drawn():
    env = make("Navigate", world=np.zeros((100, 100)), start=(2, 2, 0), goal=(5, 5), people=1)
    assert find(panels(env)[0], GREEN) == pytest.approx((HEIGHT / 2, WIDTH / 2), abs=2)
    find(panels(env)[0], TEAL)


def test_a_frame_shows_the_same_belief_however_many_were_skipped():
    watched, skipped = make(world="lab"), make(world="lab")
    skipped.render()
    for steps in (5, 30):
        for action in np.random.default_rng(steps).uniform(-1, 1, (steps, 2)).astype(np.float32):
            watched.step(action)
            watched.render()
            skipped.step(action)
        assert np.array_equal(panels(watched)[1:], panels(skipped)[1:])


def test_a_new_episode_leaves_nothing_of_the_last():
    env = make(world="lab")
    first = env.render()
    for _ in range(5):
        env.step(AHEAD)
        env.render()
    env.reset(seed=0)
    assert np.array_equal(env.render(), first)


def test_the_view_follows_the_robot_through_a_large_building():
    env = make(world=FloorPlan(np.zeros((40, 2000), bool), 0.1), start=(2, 2, 0))
    for _ in range(6):
        for _ in range(15):
            env.step(AHEAD)
        assert 30 < find(panels(env)[1], PURPLE)[1] < WIDTH - 30


@pytest.mark.parametrize(("length", "steps"), [(200, 14), (2000, 45)])
def test_both_robots_and_the_map_stay_in_view_when_the_estimate_strays(length, steps):
    env = make(world=FloorPlan(np.zeros((40, length), bool), 0.1), start=(2, 2, math.pi / 2))
    env.unwrapped.turn_by_hand(-math.pi / 2)
    for step in range(steps):
        env.step(AHEAD)
        if step % 4 == 1:
            world, model, confidence, _ = panels(env)
            for place in (find(world, RED), find(model, PURPLE)):
                assert (place > 8).all() and (place < (HEIGHT - 8, WIDTH - 8)).all()
    if length == 200:
        assert (confidence[2, 2:-2] == confidence[2, -3]).all()  # no scan reaches the top edge


def test_an_env_with_no_world_shows_its_belief():
    env = SonarEnv(Belief(COLUMBUS, BeliefSettings()), "rgb_array")
    scan = Scan(np.full(24, 0.5, "f4"), np.ones(24, "f4"), 3.2)
    env.belief.update(Reading((0.0, 0.0, 0.0), scan, False, 0.0))
    sonar, model, _, _ = panels(env)
    assert find(sonar, PURPLE) == pytest.approx((HEIGHT / 2, WIDTH / 2), abs=2)
    assert model[HEIGHT // 2 + 20, WIDTH // 2].min() > 200


def test_utility_rises_toward_a_far_goal_and_drawing_leaves_the_map_alone():
    env = make("Navigate", world=np.zeros((100, 300)), start=(5, 5, 1), goal=(28, 5))
    grid = env.unwrapped.map.grid
    utility = panels(env)[3].sum(axis=-1)
    row, column = find(panels(env)[3], PURPLE).astype(int)
    assert utility[row, column + 20] > utility[row, column - 20]
    assert env.unwrapped.map.grid is grid


def test_the_world_shows_what_was_seen_and_the_policys_route():
    env = make(world=np.zeros((100, 200)), start=(5, 5, 0))
    for _ in range(8):
        env.step(AHEAD)
    env.render()
    env.unwrapped.viewer.policy = SimpleNamespace(route=lambda: [(0, -2), (10, -2)])
    world = panels(env)[0]
    metre = WIDTH / 20.8
    assert find(world, (0, 114, 178)) == pytest.approx((HEIGHT / 2 + 2 * metre, WIDTH / 2), abs=2)
    left = np.argwhere((world == (214, 240, 218)).all(axis=-1))[:, 1].min()
    assert left == pytest.approx((0.4 + 5 - 3.2) * metre, abs=4)
