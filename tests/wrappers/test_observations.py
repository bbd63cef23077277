import math

import numpy as np
import pytest

from scoutgym.envs.sonar.geometry import BEAM_SPACING, BEAMS, compose
from scoutgym.envs.sonar.observation import to_action
from scoutgym.envs.sonar.utility import Utility
from scoutgym.wrappers import (
    CompactObservation,
    UtilityObservation,
    WholeMapObservation,
    compact,
    maps,
)

AHEAD = to_action(0, 1)


def drive(env, start, actions):
    observation, _ = env.reset(seed=0, options={"start": start})
    for action in actions:
        observation, *_ = env.step(action)
    return observation


def test_the_bands_match_the_map_queried_by_scipy(hall):
    env = CompactObservation(hall(), utility=False)
    rows = drive(env, (6, 2, 0.4), [AHEAD] * 4 + [to_action(1, 0.5)])[1:].reshape(BEAMS, -1)
    pose = env.unwrapped.belief.pose
    for band in range(2, compact.BANDS):
        ranges = np.linspace(*compact.RANGES[band : band + 2], 40)
        angles = (np.arange(BEAMS)[:, None] + np.linspace(-0.5, 0.5, 15)) * BEAM_SPACING + pose[2]
        x, y = (
            at + f(angles)[..., None] * ranges for at, f in ((pose[0], np.cos), (pose[1], np.sin))
        )
        model, confidence = (each.mean(axis=(1, 2)) for each in env.unwrapped.map.query(x, y))
        assert rows[:, compact.MODEL + band] == pytest.approx(model, abs=0.1)
        expected = np.log1p(confidence) / np.log(1000)
        assert rows[:, compact.CONFIDENCE + band] == pytest.approx(expected, abs=0.1)


def test_the_clear_run_is_what_the_body_can_drive(hall):
    env = CompactObservation(hall(), utility=False)
    rows = drive(env, (3.2, 2, 0), [])[1:].reshape(BEAMS, -1)
    _, _, _, _, info = env.step(AHEAD)
    assert info["collisions"] == 1
    assert rows[0, compact.CLEAR] == pytest.approx(info["distance"], abs=0.08)
    assert rows[BEAMS // 2, compact.CLEAR] == 1
    assert rows[0, compact.RUN] < rows[BEAMS // 2, compact.RUN]


def test_promise_and_utility_point_to_what_is_unknown(hall):
    rows = drive(CompactObservation(hall()), (5, 3, 0), [AHEAD] * 5)[1:].reshape(BEAMS, -1)
    for feature in (compact.PROMISE, compact.FRONTIER + 3, compact.FEATURES + 2):
        assert rows[0, feature] > rows[BEAMS // 2, feature] + 0.1


def test_a_bearing_with_no_reading_takes_the_maps_word(hall):
    env = CompactObservation(hall(), utility=False)
    observation, _ = env.unwrapped.reset(seed=0, options={"start": (3.2, 2, 0)})
    observation["measured"][0], observation["sonar"][0] = 0, 1
    assert env.observation(observation)[1 + compact.SONAR] < 0.5


@pytest.mark.parametrize("looks_every", [1, 3])
def test_the_utility_picture_matches_a_fresh_plan(hall, looks_every):
    env = UtilityObservation(hall())
    for _ in range(2):  # the second episode must not see the first one's plan
        picture = drive(env, (5, 3, 0.2), [])["utility"]
        for step in range(1, 10):
            observation, *_ = env.unwrapped.step(AHEAD)
            if step % looks_every == 0:
                picture = env.observation(observation)["utility"]
        sonar_map, pose = env.unwrapped.map, env.unwrapped.belief.pose
        planner = Utility(sonar_map).planner
        planner.propagate()
        values = planner.value / -maps.METRE
        for down, across in [(20, 24), (30, 20), (24, 28), (35, 26)]:
            spot = compose(pose, ((23.5 - down) * maps.PIXEL, (23.5 - across) * maps.PIXEL, 0))
            metres = values[sonar_map.cell(*spot[:2])] - values[sonar_map.cell(*pose[:2])]
            expected = 127.5 * (1 + metres / (abs(metres) + maps.UTILITY_SCALE))
            assert picture[0, down, across] == pytest.approx(expected, abs=1.01)


def test_the_whole_map_holds_all_that_is_known_and_the_robot(hall):
    env = WholeMapObservation(hall(), size=96)
    first = drive(env, (5, 3, 0), [])
    last = drive(env, (5, 3, 0), [AHEAD] * 10 + [to_action(math.pi / 2, 1)] * 1)
    (scale,), (model, confidence, robot) = last["whole_map_scale"], last["whole_map"]
    assert scale > first["whole_map_scale"]
    ((down, across),) = np.argwhere(robot == 255)
    assert robot[down - 2, across] == 128  # it faces up
    start = down + round(1 / scale), across - round(10 / scale)
    assert model[start] < 50 < confidence[start]
    known = np.count_nonzero(env.unwrapped.map.confidence >= 3) * maps.CELL**2
    assert np.count_nonzero(confidence >= 254) * scale**2 == pytest.approx(known, rel=0.1)
