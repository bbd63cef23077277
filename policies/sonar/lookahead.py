"""An explorer that chooses viewpoints by what it expects to see from them."""

import math

import numpy as np

from ...envs.kernels import hot_kernel
from ...envs.sonar.geometry import CELL, RANGE
from ...envs.sonar.hazards import Hazards
from ...envs.sonar.mapping import Grid
from ...envs.sonar.planner import Values
from ...envs.sonar.utility import METRE, Tuning, Utility, is_enterable, last_resort
from .explorer import Explorer

_RAYS, _PACES, _LATTICE = 32, 15, 3
_REACH = np.outer(
    np.exp(1j * math.tau * (np.arange(_RAYS) + 0.5) / _RAYS), np.arange(1, _PACES + 1) * 2
)
_UP, _RIGHT = np.rint(_REACH.imag).astype(np.int64), np.rint(_REACH.real).astype(np.int64)
_AREA = math.tau / _RAYS * np.arange(1, _PACES + 1) * (2 * CELL) ** 2


class _Viewpoints(Utility):
    influence = 60

    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        _view_costs(self.grid, self.hazards, self.radius, self.tuning, bottom, left, stop)


class Lookahead(Explorer):
    """Go where the most is to be seen."""

    Field = _Viewpoints


@hot_kernel
def _view_costs(
    grid: Grid, hazards: Hazards, radius: float, t: Tuning, bottom: int, left: int, stop: Values
) -> None:
    height, width = grid.model.shape
    ledger = grid.ledger[0]
    for row in range(bottom, bottom + stop.shape[0]):
        for column in range(left, left + stop.shape[1]):
            cost = last_resort(grid, hazards, t, (row, column))
            if (
                (row - ledger["row"]) % _LATTICE == 0
                and (column - ledger["column"]) % _LATTICE == 0
                and 31 < row < height - 32
                and 31 < column < width - 32
                and hazards.seen_from[row, column] > 45
                and is_enterable(grid, hazards, radius, t, (row, column))
            ):
                gain = 0.0
                for ray in range(_RAYS):
                    chance = 1.0
                    for pace in range(_PACES):
                        cell = np.uintp(row + _UP[ray, pace]), np.uintp(column + _RIGHT[ray, pace])
                        if grid.evidence[cell] < t.known:
                            gain += chance * _AREA[pace]
                            chance *= 1 - t.fade * 0.2
                        elif grid.model[cell] > t.opaque:
                            break
                if gain > t.least:
                    cost = int(METRE * t.lure * max(1 - gain / t.rich, 0.0))
                elif gain > 0.3:
                    cost = int(METRE * (t.lure + t.scraps * (1.5 - gain / t.least)))
            stop[row - bottom, column - left] = cost
