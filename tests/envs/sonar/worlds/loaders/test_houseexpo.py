import json

import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from scipy import ndimage

from scoutgym.envs.sonar.worlds import FREE, make_world


@pytest.fixture
def load(tmp_path):
    def load(verts, **keywords):
        (tmp_path / "plan.json").write_text(json.dumps({"verts": verts}, indent="\t"))
        return make_world(tmp_path / "plan.json", **keywords)(None)

    return load


def test_real_plans_agree_with_a_point_in_polygon_test(data):
    for path in data("houseexpo").glob("*.json"):
        plan = make_world(path)(None)
        polygon = Polygon(json.loads(path.read_text())["verts"])
        rows, columns = np.random.default_rng(0).integers(0, plan.cells.shape, (4000, 2)).T
        centres = (np.c_[columns, rows] + 0.5) * plan.resolution + plan.origin[:2]
        assert (
            np.mean(polygon.contains_points(centres) == (plan.cells[rows, columns] == FREE)) > 0.99
        )


@pytest.mark.parametrize("slant", [0, 0.7, 3])
@pytest.mark.parametrize("width", [0.001, 0.02, 0.1])
@pytest.mark.parametrize("flip", [1, -1])
def test_no_wall_is_too_thin_to_survive(load, slant, width, flip):
    # A slot that all but cuts the room in two.
    slot = [[1, 0], [1 + slant, 1.99], [1 + slant + width, 1.99], [1 + width, 0]]
    plan = load([point[::flip] for point in [[0, 0], *slot, [5, 0], [5, 2], [0, 2]]])
    assert ndimage.label(plan.cells == FREE)[1] == 2
    assert plan.floor_area == pytest.approx(10 - 2 * width, abs=0.25)


@pytest.mark.parametrize(
    ("verts", "message"),
    [
        ([[0, 0], [1, 1]], "at least three"),
        ([[0, 0], [1, 1], [1]], "two numbers"),
        ([[0, 0], [1, 0], [2, 0]], "encloses no floor"),
        ([[0, 0], [1, 1], [1, float("nan")]], "finite"),
        ([[0, 0], [9000, 0], [0, 9000]], "read as metres.*limit"),
        (None, "needs a value for 'verts'"),
    ],
)
def test_broken_plans_are_refused_with_the_cause(load, verts, message):
    with pytest.raises(ValueError, match=message):
        load(verts)
