"""Frontiers, and doors that a sonar hears as shut."""

from typing import Any

import numpy as np

from ...envs.common.kernels import hot_kernel
from ...envs.sonar.belief.cells import Grid, confidence_of, model_of
from ...envs.sonar.planner import NEVER, Values
from ...envs.sonar.utility import METRE, Surroundings
from ..sonar.frontier import Frontiers

DOOR, NOOK = 1, int(11 * METRE)
"""The costs of stopping in a notch in a straight wall, and in any other. No other goal has them.
In the training plans, seven in ten of the first kind lead somewhere, and far fewer of the rest."""
_OPEN, _NOTCH, _WALL = 0.06, (0.1, 0.5), 0.6  # levels of M
_FAINT = 0.2  # cumulative confidence
_THIN, _THICKEST = 4, 6  # cells
_TRIED = 40  # centimetres from which a notch has been heard well enough
_TURNS = np.arange(16) * np.pi / 8
_COS, _SIN = np.cos(_TURNS), np.sin(_TURNS)


class Openings(Frontiers):
    """From the middle of a corridor, a door's frame echoes, and leaves just a notch in the wall.

    Such a notch is a goal, until a robot has listened from close by.
    """

    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        """Those of `frontier`, and `DOOR` or `NOOK` in each notch."""
        super().stop_costs(bottom, left, stop)
        if not self.map.settings.lidar:
            _mark_notches(self.surroundings, bottom, left, stop)


@hot_kernel
def _mark_notches(around: Surroundings, bottom: int, left: int, stop: Values) -> None:
    grid, hazards, _ = around
    for row in range(bottom, bottom + stop.shape[0]):
        for column in range(left, left + stop.shape[1]):
            cell = row, column
            if hazards.seen_from[cell] < _TRIED or hazards.given_up[cell]:
                continue
            if _NOTCH[0] < model_of(grid.cells[cell]) < _NOTCH[1]:
                here = row - bottom, column - left
                for turn in range(len(_TURNS)):
                    cost = _notch_cost(grid, cell, turn)
                    stop[here] = DOOR if cost == DOOR else min(cost, stop[here])


@hot_kernel
def _notch_cost(grid: Grid, cell: tuple[int, int], turn: int) -> int:
    """A notch has wall to both sides, floor behind, and only a thin wall ahead."""
    for side in (-5, 5):
        if model_of(_word(grid, cell, turn, 0, side)) < _WALL:
            return NEVER
    if model_of(_word(grid, cell, turn, -3, 0)) > 2 * _NOTCH[0]:
        return NEVER
    along = max(model_of(_word(grid, cell, turn, -7, -9)), model_of(_word(grid, cell, turn, -7, 9)))
    for ahead in range(1, _THICKEST + 1):
        if confidence_of(grid, _word(grid, cell, turn, ahead, 0)) < _FAINT:
            return DOOR if ahead <= _THIN and along < _OPEN else NOOK
    return NEVER


@hot_kernel
def _word(grid: Grid, cell: tuple[int, int], turn: int, ahead: int, aside: int) -> Any:
    """The cell so far from another. Mapped cells lie further than that from the grid's rim."""
    cos, sin = _COS[turn], _SIN[turn]
    row, column = round(ahead * sin + aside * cos), round(ahead * cos - aside * sin)
    return grid.cells[cell[0] + row, cell[1] + column]
