import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageDraw

from scoutgym.envs.sonar.truth.building import Building
from scoutgym.envs.sonar.worlds import FloorPlan


def box(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]


def drawing(*lines):
    """Lines on a page of 30 × 20 m, in cells of 0.1 m."""
    picture = Image.new("1", (300, 200))
    for line in lines:
        ImageDraw.Draw(picture).line(line, 1)
    return np.array(picture)


HOUSE = box(100, 60, 180, 130)
GRID = [box(x, y, x + 30, y + 30) for x in (100, 130, 160) for y in (60, 90)]
ELL = [(20, 20), (280, 20), (280, 45), (45, 45), (45, 180), (20, 180), (20, 20)]


@pytest.mark.parametrize(
    ("lines", "inside"),
    [
        ([HOUSE], (110, 70)),
        ([HOUSE, [(5, 5), (60, 5)], [(250, 190), (290, 190)]], (110, 70)),  # a title and a scale
        ([[*HOUSE[:-1], (100, 63)]], (110, 70)),  # a gap that no robot fits through
        ([box(0, 60, 80, 130)], (20, 70)),
        ([[(150, 30), (200, 80), (160, 120), (110, 70), (150, 30)]], (150, 70)),
        ([ELL], (30, 30)),
        (GRID, (110, 70)),  # every door is shut
    ],
)
def test_episodes_start_inside_a_drawn_building(lines, inside):
    building = Building(FloorPlan(drawing(*lines), 0.1), 0.2)
    x, y, _ = building.to_grid((inside[0] / 10, inside[1] / 10, 0))
    assert building.main_region[building.cell(x, y)]


@pytest.mark.parametrize(
    "lines",
    [
        [box(100, 60, 140, 100)],
        [box(x, y, x + 55, y + 55) for x in (20, 220) for y in (20, 120)],
        [box(0, 0, 299, 199), HOUSE],  # a hall with a locked room in it
        [[(0, 80), (80, 80), (80, 0)]],
        [[*box(50, 40, 250, 160)[:-1], (50, 52)], box(190, 100, 250, 160)],  # an open front door
    ],
)
def test_other_plans_start_on_their_largest_floor(lines):
    building = Building(FloorPlan(drawing(*lines), 0.1), 0.2)
    assert building.main_region.sum() > building.standable.sum() / 2


def test_a_start_outdoors_is_still_possible():
    env = gym.make("scoutgym/SonarExplore-v0", world=drawing(HOUSE))
    indoors = env.reset(seed=0)[1]["coverage"]
    assert 0 < env.reset(seed=0, options={"start": (5, 5, 0)})[1]["coverage"] < indoors / 2
