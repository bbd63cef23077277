"""Section 3's exploration utility on a sonar map: the costs that the planner works with."""

import numpy as np
from numpy.typing import NDArray

from ..kernels import hot_kernel
from .geometry import CELL, GROWTH
from .interpret import WINDOW
from .mapping import Grid, SonarMap
from .planner import NEVER, STRAIGHT, Costs, Planner, Values

OPEN_FLOOR = 8
"""L on floor that is surely free."""
METRE = OPEN_FLOOR * STRAIGHT / CELL
"""The cost of a metre of such floor."""
ENTERABLE = 0.5
"""Below this M, a cell is believed enterable."""


class Utility:
    """A plan over a map, which follows the map's changes."""

    def __init__(self, map: SonarMap, radius: float = GROWTH) -> None:
        self.map, self.radius = map, radius
        self.rebuild()

    def rebuild(self) -> None:
        """Start the plan afresh from the whole map."""
        self._grid = self.map.grid
        self.planner = Planner(*self._costs(0, 0, *self._grid.model.shape))

    def update(self, x: float, y: float) -> None:
        """Follow a scan that was taken at (x, y)."""
        if self.map.grid is not self._grid:
            self.rebuild()
        row, column = self.map.cell(x, y)
        bottom, left = row - WINDOW // 2, column - WINDOW // 2
        self.planner.update(bottom, left, *self._costs(bottom, left, WINDOW, WINDOW))

    def _costs(self, bottom: int, left: int, height: int, width: int) -> tuple[Costs, Values]:
        step, stop = np.empty((height, width), np.uint16), np.empty((height, width), np.int32)
        _costs(self._grid, bottom, left, step, stop)
        return step, stop

    def values(self) -> NDArray[np.float32]:
        """The converged utility of every cell, in metres of open floor. NaN where there is none."""
        self.planner.propagate()
        value = self.planner.value
        return np.where(value < NEVER, value.astype(np.float32) / np.float32(-METRE), np.nan)


@hot_kernel
def _costs(grid: Grid, bottom: int, left: int, step: Costs, stop: Values) -> None:
    for row in range(step.shape[0]):
        for column in range(step.shape[1]):
            cell = bottom + row, left + column
            model = grid.model[cell]
            step[row, column] = OPEN_FLOOR + 4000 * model**5 if grid.evidence[cell] > 0 else 0
            known = grid.best[cell]
            stop[row, column] = known * 10 if model < 0.3 and known < 255 else NEVER
