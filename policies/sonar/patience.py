"""Ways out of fruitless goals."""

import math

import numpy as np
from numpy.typing import NDArray

from ...envs.sonar.geometry import CELL
from ...envs.sonar.utility import METRE, Utility

_PATIENCE = 4  # steps that bring neither news nor a goal nearer, before it is given up
_NEWS, _NEARER = 0.25, 0.1  # square metres of confidence; metres
_SAME, _FORSAKEN = 1.0, 5  # metres within which goals count as one; cells that are given up with it
_THROUGH_A_WALL = 60.0  # metres that a way costs, beyond what its length explains
_DOUBT = 100  # steps on such ways, after which it goes back to what it gave up a second time


class Patience:
    """Watches one robot's progress toward each of its goals."""

    def __init__(self) -> None:
        self._tries: dict[tuple[int, int], tuple[float, int]] = {}
        self._stumped, self._next_doubt = 0, 1

    def review(self, utility: Utility, path: NDArray[np.int64], metres: float, gain: float) -> bool:
        """Hear a step's way to its goal, what that way costs, and the last scan's gain of
        confidence. Says whether it has changed the goals."""
        if len(path) and metres > _THROUGH_A_WALL:
            length = np.hypot(*np.diff(path, axis=0).T).sum() * CELL
            self._stumped += int(metres > _THROUGH_A_WALL + 2 * length)
        if not len(path) or self._stumped == self._next_doubt:
            # Nothing is left. But a door may have opened since, or lie flush with a corner.
            utility.searches_corners = True
            self._next_doubt += _DOUBT + self._stumped
            utility.forgive()
            return True
        if gain > _NEWS:
            self._tries.clear()
        row, column = path[-1].tolist()
        cost = metres + int(utility.planner.stop[row, column]) / METRE
        return self._gives_up(utility, row, column, cost)

    def _gives_up(self, utility: Utility, row: int, column: int, cost: float) -> bool:
        left, bottom = utility.map.origin
        x, y = left + (column + 0.5) * CELL, bottom + (row + 0.5) * CELL
        square = round(x / _SAME + 0.05), round(y / _SAME + 0.05)
        before, fruitless = self._tries.pop(square, (math.inf, 0))
        fruitless += int(cost > before - _NEARER)
        if fruitless < _PATIENCE:
            self._tries[square] = cost, fruitless
            return False
        rows, columns = (slice(max(at - _FORSAKEN, 0), at + _FORSAKEN + 1) for at in (row, column))
        utility.hazards.given_up[rows, columns] = 1
        utility.update(x, y)
        return True
