"""Yamauchi's nearest-frontier exploration, on the same map and with the same pilot as `dp`."""

from ...envs.common.kernels import hot_kernel
from ...envs.sonar.belief.cells import best_of, confidence_of
from ...envs.sonar.planner import Values
from ...envs.sonar.utility import METRE, Surroundings, Utility, is_enterable, last_resort
from .explorer import Explorer

_SPAN = 3  # cells around a candidate in which unknown ones are counted
_KNOWN = 0.2  # the cumulative confidence from which a cell is not unknown
_SLIVER = 14  # fewer unknown cells than this make a frontier wait
_WAIT = int(12 * METRE)


class Frontiers(Utility):
    """A plan toward the nearest of them."""

    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        """Nothing on a frontier, and a wait on a sliver of one."""
        _frontier_costs(self.surroundings, bottom, left, stop)


class Frontier(Explorer):
    """Go to the nearest free cell that borders on unknown space. Slivers wait until the end."""

    Field = Frontiers


@hot_kernel
def _frontier_costs(around: Surroundings, bottom: int, left: int, stop: Values) -> None:
    grid, (height, width) = around.grid, around.grid.cells.shape
    for row in range(bottom, bottom + stop.shape[0]):
        for column in range(left, left + stop.shape[1]):
            cell = row, column
            cost = last_resort(around, cell)
            if best_of(grid.cells[cell]) < 255 and is_enterable(around, cell):
                unknown = 0
                for other in range(max(row - _SPAN, 0), min(row + _SPAN + 1, height)):
                    for beside in range(max(column - _SPAN, 0), min(column + _SPAN + 1, width)):
                        unknown += confidence_of(grid, grid.cells[other, beside]) < _KNOWN
                if unknown:
                    cost = _WAIT if unknown < _SLIVER else 0
            stop[row - bottom, column - left] = cost
