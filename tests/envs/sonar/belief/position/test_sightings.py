import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.envs.sonar.belief.position.graph import SQUARE
from scoutgym.envs.sonar.belief.position.locator import GraphLocator
from scoutgym.envs.sonar.belief.position.loops.overlay import POINT, overlay
from scoutgym.envs.sonar.belief.position.odometry import Noise, add_step
from scoutgym.envs.sonar.belief.position.sightings import FLAT, SIGHTING, find_sightings, new_ring
from scoutgym.envs.sonar.belief.position.walls.compass import read_wall, turn_compass
from scoutgym.envs.sonar.belief.scans import Scan, new_scan, scan_mounts, scan_of
from scoutgym.envs.sonar.geometry import RANGE, compose
from scoutgym.robot.presets import BODIES


def room_scan(body, pose, cone=25):
    """What ideal cones hear in a bare room of 4 × 3 m around the origin."""
    mounts = scan_mounts(body)
    x, y, axes = np.array([compose(pose, tuple(mount)) for mount in mounts]).T[..., None]
    angles = axes + math.radians(cone) * np.linspace(-0.45, 0.45, 41)
    cos, sin = np.cos(angles), np.sin(angles) + 1e-12
    depth = np.minimum((np.copysign(2, cos) - x) / cos, (np.copysign(1.5, sin) - y) / sin)
    return scan_of(np.column_stack((mounts, depth.min(axis=1))), body.sonar.cone, RANGE)


def sightings(body, scan, ring=None):
    found = np.zeros(24, SIGHTING)
    return found[: find_sightings(ring or new_ring(body, scan), scan, 0, found)]


def errors(name, x, y, heading):
    """The support of each flat wall, and its errors in degrees and in metres."""
    found = sightings(BODIES[name], room_scan(BODIES[name], (x, y, heading)))
    flat = found[found["support"] > FLAT]
    quarters = (flat["bearing"] + heading) / (math.pi / 2)
    distances = np.array([2 - x, 1.5 - y, 2 + x, 1.5 + y])[np.rint(quarters).astype(int) % 4]
    return flat["support"], 90 * (quarters - np.rint(quarters)), flat["distance"] - distances


@given(st.floats(-0.9, 0.9), st.floats(-0.6, 0.6), st.floats(-3.1, 3.1))
def test_walls_give_the_heading_and_their_distances(x, y, heading):
    support, degrees, metres = errors("columbus", x, y, heading)
    assert abs(degrees[support.argmax()]) < 1 and np.abs(metres).max() < 0.03


def test_so_they_do_from_transducers_that_are_off_the_centre():
    poses = np.random.default_rng(0).uniform(-1, 1, (50, 3)) * (0.9, 0.6, 3)
    _, degrees, metres = np.abs(np.hstack([errors("pioneer", *pose) for pose in poses]))
    assert len(degrees) > 100 and np.median(degrees) < 1 and np.median(metres) < 0.01


@pytest.mark.parametrize("degrees", [0, 48])
def test_the_true_cone_is_learnt(degrees):
    body, poses = BODIES["columbus"], np.random.default_rng(0).uniform(-1, 1, (12, 3)) * (1, 0.6, 3)
    ring = new_ring(body, room_scan(body, (0.0, 0.0, 0.0)))
    for pose in poses:
        found = sightings(body, room_scan(body, tuple(pose), degrees), ring)
    best = found[found["support"].argmax()]
    assert abs(math.remainder(best["bearing"] + poses[-1, 2], math.pi / 2)) < math.radians(1)


@pytest.mark.parametrize(("reading", "measured"), [(1, 1), (0.4, 1), (0, 1), (0, 0)])
def test_a_featureless_scan_shows_nothing(reading, measured):
    scan = Scan(*np.full((24, 2), (reading, measured), np.float32).T.copy(), RANGE)
    assert not len(sightings(BODIES["columbus"], scan))


def points(places, normals):
    found = np.zeros(len(places), POINT)
    found["x"], found["y"] = places.real, places.imag
    found["cos"], found["sin"] = normals.real, normals.imag
    return found


def test_an_overlay_finds_the_offset_of_two_passes():
    rng, moments, turn = np.random.default_rng(0), np.zeros(16), np.exp(0.07j)
    places, normals = rng.uniform(-3, 3, (20, 2)) @ (1, 1j), np.exp(1j * rng.uniform(0, 7, 20))
    old = points(places * turn + 1.23 - 0.71j, normals * turn)
    match = overlay(points(places, normals), old, 0.8, 0.08, moments)
    assert match == pytest.approx((1.23, -0.71, 0.07), abs=0.03)
    assert max(moments[0], moments[5]) < 0.06**2


def test_a_corridor_fixes_only_its_width():
    def corridor(half):
        along = np.arange(-half, half, 0.3)
        return np.r_[along + 1j, along - 1j], np.repeat([1j, -1j], len(along))

    (places, normals), moments = corridor(9), np.zeros(16)
    _, y, _ = overlay(points(*corridor(2)), points(places + 0.3j, normals), 0.5, 0.05, moments)
    assert y == pytest.approx(0.3, abs=0.03) and moments[5] < 0.06**2 and moments[0] > 0.4**2


def axes_of(degrees):
    """The axis that each of a row of walls is put on, or 0, as the robot drives straight by."""
    noise = Noise(0.03, 0.02, 0.009, 0.002)
    locator = GraphLocator(noise, BODIES["columbus"], new_scan(RANGE), True)
    for number, wall in enumerate(degrees):
        locator.graph.make_room()
        state, compass = locator.graph.state, locator.senses.compass[0]
        add_step(state, (0.7, 0.0, 0.0), noise)
        turn_compass(compass, 0.0, noise.heading**2, 0.7)
        state.sightings[number]["step"], state.counts[3] = number + 1, number + 1
        read_wall(compass, state, number, math.radians(wall + 90 * number), 8)
    squares = state.factors[state.factors["kind"] == SQUARE]
    is_wall = np.isin(squares["to"], state.steps["place"] + 2)
    links = {link["to"]: link["since"] for link in squares[~is_wall]}
    return np.array([links[w["since"]] if w["spread"] < 1 else 0 for w in squares[is_wall]])


def test_a_wing_gets_its_own_axis_and_a_lone_wall_none():
    axes = axes_of(degrees := np.repeat([0, 35, 0, 20, 0], [20, 1, 20, 25, 20]))
    (main,), (wing,), (lone,) = (set(axes[degrees == each]) for each in (0, 20, 35))
    assert main != wing and main and wing and not lone


def test_no_two_wings_of_a_pentagon_share_an_axis():
    axes = axes_of(degrees := np.tile(np.repeat([0, 18, 36, 54, 72], 15), 2))
    assert axes.all() and all(len(set(degrees[axes == axis])) == 1 for axis in set(axes))
