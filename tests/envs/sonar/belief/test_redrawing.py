import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from scoutgym.envs.sonar.belief.redrawing import MapLayers, Redrawing
from scoutgym.envs.sonar.geometry import CELL, compose


@settings(max_examples=20)
@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(-0.3, 0.3))
def test_a_mark_moves_with_the_scan_beside_it(x, y, turn):
    before = np.array([(-5.0, 0.0, 0.0), (4.0, 1.0, 0.5)])
    after = np.add(before, [(0, 0, 0), (x, y, turn)])
    old, new = np.zeros((200, 260), np.uint8), np.zeros((240, 300), np.uint8)
    for mark, pose in enumerate(before, 1):
        place = np.rint(np.divide(compose(pose, (1, 0.5, 0))[:2], CELL)).astype(int)
        column, row = np.add(place, (130, 100))
        old[row - 2 : row + 3, column - 2 : column + 3] = mark
    Redrawing(before, after).carry(MapLayers([old], (100, 130)), MapLayers([new], (120, 140)))
    for mark, pose in enumerate(after, 1):
        found = (np.argwhere(new == mark).mean(axis=0) - (120, 140))[::-1] * CELL
        assert math.dist(found, compose(pose, (1, 0.5, 0))[:2]) < 2 * CELL
