import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.robot.body import COLUMBUS, Body, SonarLayout, covering_turns
from scoutgym.robot.presets import BODIES


def worst_miss(sonar, turns):
    """Degrees from the direction that is farthest from every beam."""
    beams = np.degrees(np.add.outer([mount[2] for mount in sonar.mounts], turns)).ravel()
    return np.abs((np.arange(360)[:, None] - beams + 180) % 360 - 180).min(axis=1).max()


@pytest.mark.parametrize("name", BODIES)
def test_each_preset_hears_all_round(name):
    assert worst_miss(BODIES[name].sonar, BODIES[name].scan_turns) <= 10.001


@given(st.lists(st.floats(-math.pi, math.pi), min_size=1, max_size=5))
def test_any_layout_is_turned_until_it_hears_all_round(bearings):
    sonar = SonarLayout([(0, 0, bearing) for bearing in bearings])
    turns = covering_turns(sonar)
    assert turns[0] == 0
    assert len(turns) <= 18
    assert worst_miss(sonar, turns) <= 10.001


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SonarLayout(()), "number of sonar mounts"),
        (lambda: SonarLayout((0, 0, 0)), r"\(forward, left, bearing\)"),
        (lambda: SonarLayout(((0, 0, 90),)), "bearing .* radians"),
        (lambda: SonarLayout(((166, 27, 0),)), "forward .* metres"),
        (lambda: Body(COLUMBUS.sonar, radius=250), "radius .* metres"),
        (lambda: Body(COLUMBUS.sonar, speed=math.nan), "speed"),
        (lambda: Body(COLUMBUS.sonar, scan_turns=()), "scan_turns"),
        (lambda: Body("pioneer"), "SonarLayout"),
    ],
)
def test_a_body_in_the_wrong_units_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
