import math
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoutgym.envs.sonar.belief.log import Reading
from scoutgym.envs.sonar.belief.position.graph import TURN
from scoutgym.envs.sonar.belief.robot import Belief
from scoutgym.envs.sonar.belief.scans import Scan, scan_mounts, scan_of
from scoutgym.envs.sonar.episodes.accuracy import aligned_error
from scoutgym.envs.sonar.settings import BeliefSettings
from scoutgym.policies.episode import play_out
from scoutgym.policies.registry import make_policy
from scoutgym.robot.body import COLUMBUS
from scoutgym.scripts.reproduce.thrun.position import CORRECTED, drive, explorer_env, recovers, rms
from scoutgym.wrappers.rollout import replay


def test_offices_are_explored_with_a_fraction_of_dead_reckonings_error():
    env = explorer_env(**CORRECTED)
    tracks = [drive(env, seed) for seed in range(200, 207)]
    assert np.median([rms(track.errors) for track in tracks]) < 0.4
    assert np.median([rms(track.errors) / rms(track.reckoning_errors) for track in tracks]) < 0.2
    assert sum(track.infos[-1]["coverage"] >= 0.9 for track in tracks) >= 6


@pytest.mark.parametrize(
    "keywords",
    [
        {"right_angles": False},
        {"position_control": "paper"},
        {"sonar": "harsh"},
        {"sonar": "ray"},
        {"body": "pioneer"},
        {"body": "arduino"},
        {"people": 4},
        {"half_life": 20},
        {"mapper": "log-odds"},
    ],
    ids=str,
)
def test_every_set_up_beats_dead_reckoning(keywords):
    env = explorer_env(**CORRECTED | keywords)
    tracks = [drive(env, seed, steps=200) for seed in range(200, 205)]
    assert np.median([rms(track.errors) / rms(track.reckoning_errors) for track in tracks]) < 0.7


def test_without_the_walls_loops_still_straighten_the_path():
    errors = []
    for keywords in (CORRECTED | {"right_angles": False}, {"odometry": "drift"}):
        env = explorer_env(**keywords)
        for seed in range(200, 205):
            drive(env, seed, steps=200)
            errors.append(aligned_error(env.trajectory, env.true_path))
    assert np.median(errors[:5]) < 0.7 * np.median(errors[5:])


def test_a_turn_by_hand_is_undone_only_with_position_control():
    corrected, blind = explorer_env(**CORRECTED), explorer_env(odometry="drift")
    assert sum(recovers(corrected, seed) for seed in range(200, 212)) >= 10
    assert not any(recovers(blind, seed) for seed in range(200, 203))


@pytest.mark.parametrize("degrees", [-40, 30, 130, 180])
def test_a_robot_that_is_turned_while_it_stands_notices(degrees):
    env = explorer_env(world="lab", **CORRECTED)
    drive(env, 3, steps=25)
    x, y, heading = env.belief.pose
    env.turn_by_hand(math.radians(degrees))
    for _ in range(3):
        env.step(np.array([0, -1]))
    assert abs(math.remainder(math.degrees(env.belief.pose[2] - heading) - degrees, 360)) < 5
    assert math.dist(env.belief.pose[:2], (x, y)) < 0.1


def test_a_robot_that_stands_still_does_not_creep():
    env = explorer_env(**CORRECTED)
    drive(env, 0, steps=20)
    pose = env.belief.pose
    for _ in range(200):
        env.step(np.array([0, -1]))
    assert env.belief.pose == pytest.approx(pose)


def test_exact_odometry_is_left_alone():
    env = explorer_env(position_control=True)
    assert all(rms(drive(env, seed, steps=200).errors) < 1e-6 for seed in range(200, 204))


def test_odometry_that_is_better_than_feared_is_found_out():
    env = explorer_env(position_control=True)
    drive(env, 200, steps=300)
    belief = Belief(COLUMBUS, BeliefSettings(**CORRECTED))
    for row in env.belief.log.rows:
        scan = Scan(row["ranges"].copy(), row["measured"].copy(), env.belief.log.reach)
        belief.update(Reading(tuple(row["motion"]), scan, False, 1.0))
    assert belief.locator.graph.state.scales[TURN] < 0.5
    assert rms(belief.locator.trajectory() - env.trajectory) < 0.1


@pytest.mark.parametrize("name", ["p3at-columbia-dropouts", "p3dx-office-cone", "p3dx-office-ray"])
def test_another_simulators_good_odometry_is_not_spoilt(data, name):
    folder = data(f"recordings/{name}/steps.jsonl").parent
    truth = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1)[:, 1:]
    assert rms(replay(folder).trajectory - truth) < 0.15


def test_a_redrawn_map_is_not_paid_for_twice():
    env = explorer_env(**CORRECTED)
    observation, _ = env.reset(seed=204)
    policy, first, gains, most = make_policy("dp", env, 0), env.map.version.revision, [], 0.0
    start = env.map.known_area
    for _ in islice(play_out(env, policy, observation), 250):
        gains.append(env.belief.knowledge.tally.item()[-1])
        most = max(most, env.map.known_area)
    assert env.map.version.revision > first
    assert sum(gains) == pytest.approx(most - start, rel=0.02)
    assert aligned_error(env.trajectory, env.true_path) < 0.25


def test_a_reset_forgets_everything():
    used = explorer_env(**CORRECTED)
    drive(used, 1, turn_at=20, steps=21)
    first, second = (drive(env, 2, steps=40).errors for env in (used, explorer_env(**CORRECTED)))
    np.testing.assert_array_equal(first, second)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([True, "paper"]))
def test_nonsense_leaves_a_pose_on_the_map(seed, kind):
    rng, pings = np.random.default_rng(seed), np.column_stack((scan_mounts(COLUMBUS), np.zeros(24)))
    belief = Belief(COLUMBUS, BeliefSettings(position_control=kind, odometry="drift"))
    for motion in rng.uniform(-1, 1, (60, 3)) * (1, 0.3, 3):
        odd = rng.choice([math.nan, math.inf, 0], len(pings))
        pings[:, 3] = np.where(rng.random(len(pings)) < 0.2, odd, rng.uniform(0.2, 3, len(pings)))
        belief.update(Reading(tuple(motion), scan_of(pings, 0.4, 3.2), False, 1.0))
        assert all(
            0 < at < side
            for at, side in zip(belief.map.cell(*belief.pose[:2]), belief.map.shape, strict=True)
        )
        assert abs(belief.pose[2]) <= math.pi
