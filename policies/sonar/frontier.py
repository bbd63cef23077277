"""Yamauchi's nearest-frontier exploration, on the same map and with the same pilot as `dp`."""

from ...envs.kernels import hot_kernel
from ...envs.sonar.hazards import Hazards
from ...envs.sonar.mapping import Grid
from ...envs.sonar.planner import Values
from ...envs.sonar.utility import METRE, Tuning, Utility, is_enterable, last_resort
from .explorer import Explorer

_SPAN = 3


class _Frontiers(Utility):
    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        _frontier_costs(self.grid, self.hazards, self.radius, self.tuning, bottom, left, stop)


class Frontier(Explorer):
    """Go to the nearest free cell that borders on unknown space. Slivers wait until the end."""

    Field = _Frontiers


@hot_kernel
def _frontier_costs(
    grid: Grid, hazards: Hazards, radius: float, t: Tuning, bottom: int, left: int, stop: Values
) -> None:
    height, width = grid.model.shape
    for row in range(bottom, bottom + stop.shape[0]):
        for column in range(left, left + stop.shape[1]):
            cost = last_resort(grid, hazards, t, (row, column))
            if grid.best[row, column] < 255 and is_enterable(
                grid, hazards, radius, t, (row, column)
            ):
                unknown = 0
                for other in range(max(row - _SPAN, 0), min(row + _SPAN + 1, height)):
                    for beside in range(max(column - _SPAN, 0), min(column + _SPAN + 1, width)):
                        unknown += grid.evidence[other, beside] < t.known
                if unknown:
                    cost = 0 if unknown >= t.size else int(t.scraps * METRE)
            stop[row - bottom, column - left] = cost
