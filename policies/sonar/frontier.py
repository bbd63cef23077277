"""Yamauchi's nearest-frontier exploration, on the same map and with the same pilot as `dp`."""

from ...envs.common.kernels import hot_kernel
from ...envs.sonar.mapping import Grid
from ...envs.sonar.planner import Values
from ...envs.sonar.planner.hazards import Hazards
from ...envs.sonar.utility import METRE, Utility, is_enterable, last_resort
from .explorer import Explorer

_SPAN = 3  # cells around a candidate in which unknown ones are counted
_KNOWN = 0.2  # the cumulative confidence from which a cell is not unknown
_SLIVER = 14  # fewer unknown cells than this make a frontier wait
_WAIT = int(12 * METRE)


class _Frontiers(Utility):
    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        _frontier_costs(self.grid, self.hazards, self.radius, bottom, left, stop)


class Frontier(Explorer):
    """Go to the nearest free cell that borders on unknown space. Slivers wait until the end."""

    Field = _Frontiers


@hot_kernel
def _frontier_costs(
    grid: Grid, hazards: Hazards, radius: float, bottom: int, left: int, stop: Values
) -> None:
    (height, width), known = grid.model.shape, _KNOWN * grid.ledger[0]["boost"]
    for row in range(bottom, bottom + stop.shape[0]):
        for column in range(left, left + stop.shape[1]):
            cell = row, column
            cost = last_resort(grid, hazards, cell)
            if grid.best[cell] < 255 and is_enterable(grid, hazards, radius, cell):
                unknown = 0
                for other in range(max(row - _SPAN, 0), min(row + _SPAN + 1, height)):
                    for beside in range(max(column - _SPAN, 0), min(column + _SPAN + 1, width)):
                        unknown += grid.evidence[other, beside] < known
                if unknown:
                    cost = _WAIT if unknown < _SLIVER else 0
            stop[row - bottom, column - left] = cost
