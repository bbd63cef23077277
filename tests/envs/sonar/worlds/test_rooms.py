import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from scoutgym.envs.sonar.worlds import (
    FREE,
    GENERATORS,
    UNKNOWN,
    WALL,
    FloorPlan,
    find_rooms,
    make_world,
)
from scoutgym.policies import make_policy
from scoutgym.policies.episode import play_out


def scores(found, truth):
    """Bormann et al.'s recall and precision, over regions of more than 100 cells."""
    overlaps = np.zeros((truth.max() + 1, found.max() + 1))
    np.add.at(overlaps, (truth, found), 1)
    return np.array(
        [
            np.mean([row[1:].max() / row.sum() for row in table[1:] if row.sum() > 100])
            for table in (overlaps, overlaps.T)
        ]
    )


def generated(name, seed):
    plan, bare = (GENERATORS[name][0](np.random.default_rng(seed), bare=b) for b in (False, True))
    return plan, ndimage.label(bare.cells == FREE)[0]


@pytest.mark.parametrize("resolution", [0.02, 0.05, 0.1])
def test_a_door_divides_and_furniture_belongs(resolution):
    cells = np.full((42, 83), WALL, np.uint8)
    cells[1:-1, 1:41] = cells[1:-1, 42:-1] = cells[15:24, 41] = FREE
    cells[1:9, 1:13] = cells[15:25, 55:70] = cells[36:41, 50:62] = WALL
    parts = round(0.1 / resolution)
    rooms = find_rooms(FloorPlan(np.kron(cells, np.ones((parts, parts))), resolution))
    rooms = rooms[parts // 2 :: parts, parts // 2 :: parts]
    left, right = np.unique(rooms[1:-1, 1:41]), np.unique(rooms[1:-1, 42:-1])
    assert sorted([*left, *right]) == [1, 2]
    assert not (rooms[0].any() or rooms[:15, 41].any())


def test_the_margin_of_a_drawing_is_no_room():
    cells = np.pad(np.pad(np.zeros((50, 60)), 1, constant_values=WALL), 30)
    assert np.array_equal(find_rooms(FloorPlan(cells, 0.1)), np.pad(np.ones((50, 60)), 31))


def test_a_gap_between_a_sonar_maps_rooms_is_a_room_but_a_corner_is_none():
    cells = np.full((80, 170), UNKNOWN, np.uint8)
    cells[5:25, 5:165] = cells[28:65, 5:45] = cells[28:65, 85:125] = FREE
    cells[25:28, 20:29] = cells[25:28, 100:109] = FREE
    cells[ndimage.binary_dilation(cells == FREE) & (cells != FREE)] = WALL
    rooms = find_rooms(FloorPlan(cells, 0.1016))
    assert rooms.max() == 4 and (rooms[32:55, 52:78] == 4).all()
    assert not rooms[30:, 130:].any()


@given(st.integers(0, 2**32), st.floats(0, 1), st.sampled_from([0.05, 0.1016, 0.4, 1]))
def test_any_grid_gets_rooms_numbered_from_one(seed, clutter, resolution):
    rng = np.random.default_rng(seed)
    cells = rng.random(rng.integers(1, 70, 2)) <= clutter**3
    rooms = find_rooms(FloorPlan(cells, resolution))
    assert rooms.shape == cells.shape
    assert set(np.unique(rooms)) - {0} == set(range(1, rooms.max() + 1))


@pytest.mark.parametrize("name", ["office", "lab", "home", "warehouse"])
def test_a_generators_rooms_are_found(name):
    plans = [generated(name, seed) for seed in range(6)]
    for plan, truth in plans:
        assert truth.max() > 1 and (truth[plan.cells == FREE] > 0).mean() > 0.96  # all but doors
    assert (np.mean([scores(find_rooms(plan), truth) for plan, truth in plans], 0) > 0.87).all()


@pytest.mark.parametrize("name", ["lab_c_scan", "NLB", "office_e"])
def test_the_rooms_of_ipas_authors_are_found(data, name):
    drawn = Image.open(data(f"plans/ipa/{name}_gt_segmentation.png")).convert("L")
    truth = ndimage.label(np.asarray(drawn)[::-1] > 250)[0]
    assert (scores(find_rooms(make_world(f"ipa/{name}")(None)), truth) > (0.92, 0.94)).all()


def test_rooms_are_found_in_the_robots_own_map(tmp_path):
    plan, truth = generated("office", 0)
    env = gym.make("scoutgym/SonarExplore-v0", world=plan, coverage_goal=0.99).unwrapped
    list(play_out(env, make_policy("dp", env), env.reset(seed=0)[0]))
    env.save_map(tmp_path / "map.yaml")
    saved = make_world(tmp_path / "map.yaml")(None)
    rows, columns = (np.indices(saved.cells.shape) + 0.5) * saved.resolution
    places = (columns + 1j * rows) * np.exp(1j * saved.origin[2]) + complex(*saved.origin[:2])
    truth = ndimage.map_coordinates(truth, [places.imag // 0.1, places.real // 0.1], order=0)
    assert (scores(find_rooms(saved), truth) > 0.85).all()
