import math

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.envs.sonar.geometry import relative
from scoutgym.envs.sonar.settings import Drift
from scoutgym.envs.sonar.truth.body import SimulatedBody, Slippage
from scoutgym.envs.sonar.truth.physics import SONARS, SonarPhysics
from scoutgym.envs.sonar.worlds import SOFT, WALL, FloorPlan
from scoutgym.robot.body import COLUMBUS
from scoutgym.robot.emulation.line import Line
from scoutgym.robot.emulation.server import LockstepLink
from scoutgym.robot.pioneer.driver import Pioneer

EXPLORE = "scoutgym/SonarExplore-v0"
CLEAN = vars(SONARS["ray"])


def room(side=3, wall=WALL):
    cells = np.pad(np.zeros((10 * side,) * 2, np.uint8), 1, constant_values=wall)
    return FloorPlan(cells, 0.1, origin=(-0.1, -0.1, 0))


def pings(count=1, start=(2, 1.5, 0), **figures):
    physics = SonarPhysics(**CLEAN | figures)
    body = SimulatedBody(room(), COLUMBUS, np.random.default_rng(0), start, physics)
    return np.array([body.ping() for _ in range(count)])


@pytest.mark.parametrize("wall", [WALL, SOFT])
@pytest.mark.parametrize("heading", [0, 0.123, math.pi / 2])
def test_a_ray_reads_the_exact_distance_along_its_bearing(heading, wall):
    env = gym.make(EXPLORE, world=room(wall=wall), sonar="ray")
    ranges = 3.2 * env.reset(seed=0, options={"start": (2, 1.5, heading)})[0]["sonar"]
    way = np.exp(1j * (heading + np.arange(24) * math.tau / 24))
    per_metre = np.max([way.real, -way.real / 2, abs(way.imag) / 1.5], axis=0)
    assert ranges == pytest.approx(1 / per_metre, abs=1e-4)


def test_each_setting_does_what_it_says():
    clean = pings()
    assert pings(cone=math.radians(65))[0, [-2, 0, 2]] == pytest.approx(1, abs=0.01)
    assert np.isinf(pings(200, dropouts=0.3)).mean() == pytest.approx(0.3, abs=0.03)
    assert (pings(200, spikes=0.3) != clean).mean() == pytest.approx(0.3, abs=0.03)
    assert abs(pings(200, jitter=0.05) - clean).max() == pytest.approx(0.05, abs=0.001)
    glancing = pings(specular_loss=3, detour=0)
    assert glancing[0, [0, 2]] == pytest.approx(clean[0, [0, 2]] * (1, 2))
    corner = (2, 2, math.pi / 4)
    assert pings(start=corner)[0, 0] == pytest.approx(math.sqrt(2), abs=0.01)
    assert pings(start=corner, edge_reach=1)[0, 0] == math.inf


@pytest.mark.parametrize("body", ["columbus", "pioneer"])
def test_the_physics_changes_the_scans_and_nothing_that_the_robot_is_told(body):
    envs = [gym.make(EXPLORE, body=body, sonar=sonar) for sonar in ("default", "harsh")]
    (plain, plain_info), (harsh, harsh_info) = (env.reset(seed=0) for env in envs)
    assert envs[0].unwrapped.body == envs[1].unwrapped.body
    assert np.array_equal(plain_info["true_pose"], harsh_info["true_pose"])
    assert not np.array_equal(plain["sonar"], harsh["sonar"])
    batch = gym.make_vec(EXPLORE, 2, body=body, sonar=vars(SONARS["harsh"]))
    assert np.array_equal(batch.reset(seed=0)[0]["sonar"][0], harsh["sonar"])


@pytest.mark.parametrize(
    ("sonar", "words"),
    [("hrash", "mean 'harsh'"), ({"dropout": 0.1}, "mean 'dropouts'"), ({"cone": 30}, "radians")],
)
def test_bad_settings_are_refused(sonar, words):
    with pytest.raises((ValueError, TypeError), match=words):
        gym.make(EXPLORE, sonar=sonar)


@pytest.mark.parametrize("pieces", [1, 50])
def test_slip_is_as_large_however_a_move_is_divided(pieces):
    body = SimulatedBody(room(), COLUMBUS, np.random.default_rng(0))
    body.slippage, ends = Slippage(distance=0.1, turn=0.05), []
    for _ in range(150):
        body.place[:] = 1.5, 1, 0
        for turn, distance in [(1 / pieces, 0)] * pieces + [(0, 1 / pieces)] * pieces:
            assert body.move(turn, distance) == pytest.approx(distance)
        ends.append((math.dist(body.place[:2], (1.5, 1)), body.place[2]))
    assert np.std(ends, axis=0) == pytest.approx((0.1, 0.05), rel=0.2)


@pytest.mark.parametrize(("odometry", "turned"), [("exact", 0), (Drift(0, 0, 0, 0.1), 0.2)])
def test_an_emulators_wheels_slip_unknown_to_its_driver(odometry, turned):
    start = (2, 3, 0)
    device = make_emulator("pioneer", room(6), start=start, odometry=odometry, sonar="ray")
    with Pioneer(LockstepLink(Line(device))) as robot:
        robot.start()
        assert not any(robot.drive(1.0) for _ in range(2))
        assert robot.pose == pytest.approx((2, 0, 0), abs=0.03)
    assert abs(relative(start, device.world.pose)[2]) == pytest.approx(turned, abs=0.01)
