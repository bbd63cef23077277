import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from scoutgym.envs.sonar.worlds import FREE, GENERATORS, SOFT, WALL, FloorPlan, make_world

SQUARE = ["office", "lab", "home", "warehouse"]


def build(world, seed=0, **keywords):
    return make_world(world, **keywords)(np.random.default_rng(seed))


@pytest.mark.parametrize("name", SQUARE)
@given(seed=st.integers(0, 2**32), scale=st.floats(1, 4))
def test_a_robot_can_reach_every_room(name, seed, scale):
    area = GENERATORS[name][1] * scale
    plan = build(name, seed, area=area)
    free = plan.cells == FREE
    assert not (free[[0, -1]].any() or free[:, [0, -1]].any())
    assert 0.5 * area < plan.floor_area < area
    # 0.2 m from the nearest solid cell's edge is 2.5 cells from its centre.
    pieces, _ = ndimage.label(ndimage.distance_transform_edt(free) > 2.5)
    nooks = np.sort(np.bincount(pieces.ravel())[1:])[:-1]
    assert (nooks <= 12).all()


@pytest.mark.parametrize("name", SQUARE)
def test_plans_follow_the_seed_and_vary(name):
    plans = [build(name, seed) for seed in range(30)]
    assert np.array_equal(plans[7].cells, build(name, 7).cells)
    assert len({plan.cells.tobytes() for plan in plans}) == 30
    assert sum((plan.cells == SOFT).any() for plan in plans) > 25


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32), area=st.floats(200, 900))
def test_a_robot_can_reach_nearly_all_of_an_institute(seed, area):
    plan = build("institute", seed, area=area)
    free = plan.cells == FREE
    assert not (free[[0, -1]].any() or free[:, [0, -1]].any())
    assert 0.5 * area < plan.floor_area < 1.1 * area
    pieces, _ = ndimage.label(ndimage.distance_transform_edt(free) * plan.resolution > 0.225)
    sizes = np.bincount(pieces.ravel())[1:]
    assert sizes.max() > 0.97 * sizes.sum()


def test_institutes_follow_the_seed_and_have_walls_at_all_angles():
    plans = [build("institute", seed, area=400) for seed in range(12)]
    assert np.array_equal(plans[7].cells, build("institute", 7, area=400).cells)
    askew = []
    for plan in plans:
        up, right = np.abs(np.gradient(ndimage.gaussian_filter(1.0 * (plan.cells == FREE), 2)))
        askew.append(np.minimum(up, right).sum() / np.maximum(up, right).sum())
    assert min(askew) < 0.2 and sum(share > 0.2 for share in askew) >= 4


def test_default_offices_have_300_square_metres_and_some_are_slanted():
    plans = [build("office", seed) for seed in range(50)]
    assert all(270 < plan.floor_area < 330 for plan in plans)
    assert 5 < sum(plan.cells.size > 36_000 for plan in plans) < 25


def test_an_office_as_large_as_the_papers():
    plan = build("office", area=46_500)
    pieces, _ = ndimage.label(plan.cells == FREE)
    assert np.bincount(pieces.ravel())[1:].max() * 0.01 > 0.8 * 46_500


def test_generating_imports_no_heavy_library():
    code = (
        "import sys, numpy; from scoutgym.envs.sonar.worlds import make_world;"
        "make_world('office')(numpy.random.default_rng(0));"
        "print({'scipy', 'PIL', 'yaml', 'pooch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def hut(rng):
    return FloorPlan(np.zeros((rng.integers(20, 30), 20), bool), 0.1)


@pytest.mark.parametrize(
    ("world", "keywords"), [("lab", {"area": 50}), (hut, {}), (np.eye(9), {"resolution": 0.5})]
)
def test_worlds_can_be_pickled(world, keywords):
    copy = pickle.loads(pickle.dumps(make_world(world, **keywords)))
    assert np.array_equal(copy(np.random.default_rng(0)).cells, build(world, **keywords).cells)


def test_an_array_is_one_plan_that_later_edits_do_not_reach():
    solid = np.eye(4, dtype=np.uint8)
    world = make_world(solid)
    solid[:] = FREE
    assert world(None) is world(None)
    assert (world(None).cells.diagonal() == WALL).all()


@pytest.mark.parametrize(
    ("world", "keywords", "message"),
    [
        ("ofice", {}, "Did you mean 'office'"),
        ("office", {"resolution": 0.05}, "resolution does not apply"),
        ("willow", {"resolution": 0.05}, "resolution does not apply"),
        ("institute", {"area": 20_000}, "from 200 to 10,000"),
        ("office", {"area": 1e9}, "from 150 to 500,000"),
        ("office", {"area": float("nan")}, "from 150 to 500,000"),
        (hut, {"area": 300}, "area applies only"),
        (np.eye(3), {"area": 300}, "area applies only"),
        (np.eye(3), {"resolution": 5}, "metres per cell"),
        (np.eye(3) * 255, {}, "True where it is solid"),
        (np.eye(3) / 2, {}, "True where it is solid"),
        (np.zeros((3, 3, 3)), {}, "2-D grid"),
        (np.broadcast_to(0, (10**5, 10**5)), {}, "limit is 64,000,000"),
        (7, {}, "must be a name, a path"),
        (lambda rng: np.eye(3), {}, "must return FloorPlan"),
    ],
)
def test_bad_worlds_are_refused_with_the_cause(world, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build(world, **keywords)
