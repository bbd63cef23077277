import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from scoutgym.envs.sonar.belief.scans import scan_duration, scan_of, scan_reach
from scoutgym.envs.sonar.truth.body import SimulatedBody, find_start
from scoutgym.envs.sonar.truth.building import Building
from scoutgym.envs.sonar.truth.coverage import look, new_coverage, was_seen
from scoutgym.envs.sonar.worlds import FREE, SOFT, WALL, FloorPlan, make_world
from scoutgym.envs.sonar.worlds.rays import RAY_SPACING, RAYS, sight_lines
from scoutgym.envs.sonar.worlds.terrain import clearance
from scoutgym.robot.body import COLUMBUS
from scoutgym.robot.presets import BODIES

seeds = st.integers(0, 2**32)


def clutter(rng, resolution=0.1):
    side = round(5 / resolution)
    cells = (rng.random((side, side)) < 20 / side**2).astype(np.uint8)
    cells[rng.integers(side), : side // 2] = WALL
    return FloorPlan(cells, resolution)


def gaps(building, x, y):
    """Metres from points to the nearest solid cell, by brute force."""
    size, solid = building.resolution, building.cells != FREE
    rows, columns = np.nonzero(solid & ndimage.binary_dilation(~solid, np.ones((3, 3))))
    across = np.abs(np.subtract.outer(x, (columns + 0.5) * size)) - size / 2
    up = np.abs(np.subtract.outer(y, (rows + 0.5) * size)) - size / 2
    return np.hypot(across.clip(0), up.clip(0)).min(axis=-1)


def room(wall=WALL, side=60):
    cells = np.full((side + 2, side + 2), wall, np.uint8)
    cells[1:-1, 1:-1] = FREE
    return FloorPlan(cells, 0.1, origin=(-0.1, -0.1, 0))


def typical(body):
    return np.median([body.ping() for _ in range(9)], axis=0)


@given(seeds, st.sampled_from([0.05, 0.1]))
def test_a_move_ends_at_first_contact(seed, resolution):
    rng = np.random.default_rng(seed)
    body = SimulatedBody(clutter(rng, resolution), COLUMBUS, rng)
    for _ in range(8):
        start, wish = body.place[:2].copy(), rng.uniform(-1, 1)
        driven = body.move(rng.uniform(-math.pi, math.pi), wish)
        way = np.linspace(start, body.place[:2], 40)
        clearance = gaps(body.building, *way.T)
        assert clearance.min() > 0.2 - 1e-9
        assert driven == wish or clearance[-1] < 0.2 + 1e-3


def test_no_wall_is_too_thin():
    cells = np.eye(200, dtype=np.uint8)  # 2 cm cells that touch only at their corners
    rng = np.random.default_rng(0)
    body = SimulatedBody(FloorPlan(cells, 0.02), COLUMBUS, rng, start=(3, 1, 0))
    for _ in range(2000):
        body.move(rng.uniform(-math.pi, math.pi), 1)
        assert body.pose[0] > body.pose[1] + 0.2 * math.sqrt(2) - 1e-9


def test_it_can_leave_a_wall_that_it_has_hit():
    body = SimulatedBody(room(), COLUMBUS, np.random.default_rng(0), start=(5.5, 3, 0))
    assert body.move(0, 1) == pytest.approx(0.3, abs=1e-3)
    assert body.move(0, 1) == pytest.approx(0, abs=1e-3)
    assert body.move(math.pi / 2 + 0.01, 1) == 1


@given(seeds)
def test_rays_end_where_fine_marching_does(seed):
    rng = np.random.default_rng(seed)
    building, depth = Building(clutter(rng), 0.2), np.zeros(RAYS)
    x, y = building.random_spot(building.main_region, rng) + rng.uniform(-0.04, 0.04, 2)
    sight_lines(building.terrain, x, y, 3.2, depth)
    bearings = (np.arange(RAYS) + 0.5) * RAY_SPACING
    reach = np.arange(0, 3.2, 0.001)
    rows, columns = (
        ((start + np.outer(way, reach)) / 0.1).astype(int).clip(0, len(building.cells) - 1)
        for start, way in ((y, np.sin(bearings)), (x, np.cos(bearings)))
    )
    solid = building.cells[rows, columns] != FREE
    marched = np.where(solid.any(axis=1), reach[solid.argmax(axis=1)], 3.2)
    errors = np.minimum(depth, 3.2) - marched
    assert errors.max() < 1e-3
    assert (errors < -2e-3).sum() <= 2  # marching can step over the very tip of a corner


@given(seeds)
def test_clearance_is_scipys_chessboard_distance(seed):
    building = Building(clutter(np.random.default_rng(seed)), 0.2)
    ours = np.array([clearance(code) for code in np.arange(256)])[building.terrain.codes]
    np.testing.assert_array_equal(ours, ndimage.distance_transform_cdt(building.cells == FREE))


@given(seeds)
def test_the_reachable_floor_matches_scipy(seed):
    building = Building(clutter(np.random.default_rng(seed)), 0.2)
    rows, columns = np.indices(building.cells.shape)
    fits = (gaps(building, (columns + 0.5) * 0.1, (rows + 0.5) * 0.1) >= 0.2) & (
        building.cells == 0
    )
    np.testing.assert_array_equal(building.standable, fits)
    labels, _ = ndimage.label(fits)
    assert building.main_region.sum() == np.bincount(labels[fits]).max()
    floor = ndimage.distance_transform_edt(~building.main_region) <= 2
    np.testing.assert_array_equal(building.floor(building.main_region), floor)


def test_coverage_is_line_of_sight_and_does_not_flatter():
    rng = np.random.default_rng(0)
    counted = visible = both = 0
    for _ in range(20):
        building = Building(make_world("office")(rng), 0.2)
        floor, depth = building.floor(building.main_region), np.zeros(RAYS)
        coverage, (x, y, _) = new_coverage(floor, 0.1, 3.2), find_start(building, rng)[0]
        sight_lines(building.terrain, x, y, 3.2, depth)
        count = look(coverage, x, y, depth, False)
        seen = was_seen(coverage, floor, 0.1)
        assert count == seen.sum()
        cells = np.argwhere(floor)
        cells = cells[np.hypot(*((cells + 0.5) * 0.1 - (y, x)).T) <= 3.2]
        lines = np.linspace(np.array([y, x]) / 0.1, cells + 0.5, 300).astype(int)
        clear = (building.cells[lines[..., 0], lines[..., 1]] == FREE).all(axis=0)
        counted, visible = counted + count, visible + clear.sum()
        both += seen[tuple(cells[clear].T)].sum()
    assert both / counted > 0.995
    assert both / visible > 0.96


def test_a_reading_is_the_nearest_echo_in_its_cone():
    ranges = typical(SimulatedBody(room(), COLUMBUS, np.random.default_rng(0), start=(5, 3, 0)))
    assert ranges[[-1, 0, 1]] == pytest.approx(1, abs=0.01)
    assert ranges[2] == pytest.approx(1 / math.cos(math.radians(30 - 12.5)), abs=0.03)
    assert ranges[12] == math.inf


@pytest.mark.parametrize("slant", [0, 20, 45])
def test_a_smooth_wall_loses_glancing_echoes_however_it_slants(slant):
    rows, columns = np.indices((200, 200)) - 99.5
    facing = math.radians(slant)
    cells = (columns * math.cos(facing) + rows * math.sin(facing) > 6).astype(np.uint8)
    body = SimulatedBody(
        FloorPlan(cells, 0.1), COLUMBUS, np.random.default_rng(0), (10, 10, facing)
    )
    ranges = typical(body)
    assert ranges[0] == pytest.approx(0.6, abs=0.08)
    assert ranges[3] == pytest.approx(0.6 / math.cos(math.radians(32.5)), abs=0.12)
    assert ranges[6] > 3  # a laser at the cone's edge would read 2.8 m


def test_soft_furniture_is_heard_only_from_near():
    rng = np.random.default_rng(0)
    assert typical(SimulatedBody(room(SOFT), COLUMBUS, rng, (4.5, 3, 0)))[0] == math.inf
    assert typical(SimulatedBody(room(SOFT), COLUMBUS, rng, (5.75, 3, 0)))[0] < 0.3


def test_about_one_reading_in_fifty_is_a_spike():
    body = SimulatedBody(room(side=100), COLUMBUS, np.random.default_rng(0), (5, 5, 0))
    assert 0.012 < np.isfinite([body.ping() for _ in range(500)]).mean() < 0.025


@pytest.mark.parametrize("name", BODIES)
def test_every_body_measures_from_its_centre(name):
    env = gym.make("scoutgym/SonarExplore-v0", world=room(side=30), body=name)
    scans = [env.reset(seed=seed, options={"start": (2, 1.5, 0)})[0]["sonar"] for seed in range(9)]
    ranges = np.median(scans, axis=0) * scan_reach(BODIES[name])
    assert ranges[[0, 6, 12, 18]] == pytest.approx([1, 1.5, 2, 1.5], abs=0.08)
    assert scan_duration(BODIES[name]) >= BODIES[name].scan_time


def test_a_bearing_without_a_reading_is_not_free_space():
    pings = np.array([[0.1, 0, 0, 1.5], [0, 0, math.pi / 2, math.inf], [0, 0, math.pi, math.nan]])
    sonar, measured, _ = scan_of(pings, math.radians(25), 3.2)
    assert np.flatnonzero(measured).tolist() == np.flatnonzero(sonar).tolist() == [0, 6]
    assert sonar[[0, 6]] == pytest.approx([0.5, 1])
