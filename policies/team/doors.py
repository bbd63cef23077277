"""Frontiers, and doors that a sonar hears as shut."""

import numpy as np

from ...envs.common.kernels import hot_kernel
from ...envs.sonar.belief.cells import Grid, confidence_of, model_of
from ...envs.sonar.planner import Values
from ...envs.sonar.utility import Surroundings
from ..sonar.frontier import Frontier

DOOR = 1
"""The cost of stopping in what may be a door. No other goal has it."""
# Seven in ten of the notches that these find in the training plans lead somewhere.
_OPEN, _NOTCH, _WALL = 0.06, (0.1, 0.5), 0.6  # levels of M
_FAINT = 0.2  # cumulative confidence
_TRIED = 40  # centimetres from which a notch has been heard well enough
_TURNS = np.arange(16) * np.pi / 8
_COS, _SIN = np.cos(_TURNS), np.sin(_TURNS)


class Openings(Frontier.Field):
    """From the middle of a corridor, a door's frame echoes, and leaves just a notch in the wall.

    Such a notch is a goal, until a robot has listened from close by.
    """

    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        """Those of `frontier`, and `DOOR` in each notch."""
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
                for turn in range(len(_TURNS)):
                    if _is_notch(grid, cell, turn):
                        stop[row - bottom, column - left] = DOOR


@hot_kernel
def _is_notch(grid: Grid, cell: tuple[int, int], turn: int) -> bool:
    """Whether there is wall to both sides, open floor along it, and next to nothing ahead."""
    for side in (-1, 1):
        if model_of(_word(grid, cell, turn, 0, 5 * side)) < _WALL:
            return False
        if model_of(_word(grid, cell, turn, -7, 9 * side)) > _OPEN:
            return False
    is_thin = False
    for ahead in range(1, 5):
        is_thin |= confidence_of(grid, _word(grid, cell, turn, ahead, 0)) < _FAINT
    return bool(is_thin and model_of(_word(grid, cell, turn, -3, 0)) < 2 * _NOTCH[0])


@hot_kernel
def _word(grid: Grid, cell: tuple[int, int], turn: int, ahead: int, aside: int) -> np.int32:
    """The cell so far from another. Mapped cells lie further than that from the grid's rim."""
    cos, sin = _COS[turn], _SIN[turn]
    row, column = round(ahead * sin + aside * cos), round(ahead * cos - aside * sin)
    return grid.cells[cell[0] + row, cell[1] + column]
