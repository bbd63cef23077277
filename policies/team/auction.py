"""Dealing out goals, on a coarse copy of the plan's costs. Prices are in metres of open floor."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from ...envs.common.kernels import hot_kernel
from ...envs.sonar.geometry import CELL
from ...envs.sonar.planner import NEVER, Costs, Planner, Values
from ...envs.sonar.utility import METRE, OPEN_FLOOR

Cell = tuple[int, int]
Cells = NDArray[np.int64]
Metres = NDArray[np.floating]

BLOCK = 2
"""The side of a coarse cell, in the map's."""
_WALL = 400  # a value of L(x)
_POOR, _PLENTY = 15.0, 135  # the price of a frontier that shows nothing; what shows enough
_CROWDING, _ROOM = 15.0, 7.0  # the price of another robot's goal, which fades within that distance
_LOYALTY, _SAME = 6.0, 3.0  # what a robot's last goal is worth, likewise
_TRESPASS = 0.5  # the price of each metre by which another robot is nearer
_SOLITUDE, _ALONE = 0.3, 20.0  # what each metre from all others is worth, up to that many
_NEARBY, _HANDY = 110, 25.0  # blocks to each side; metres
_GOOD, _ENOUGH = 7.5, 20  # the most that a good goal adds to the way; how many are enough
_UNREACHED = NEVER / METRE
_TURNS = np.arange(16) * np.pi / 8
_COS, _SIN = np.cos(_TURNS), np.sin(_TURNS)


class Errand(NamedTuple):
    """The cells from a robot to its goal, about a block apart, and the cost of that way."""

    path: Cells
    metres: float


class _Blocks(NamedTuple):
    """For each block: L(x); its best goal's c(x) and its flat index."""

    step: Costs
    stop: Values
    spot: Values


def deal(
    planner: Planner, robots: list[Cell], last: list[Cell | None], are_frontiers: bool
) -> list[Errand | None]:
    """An errand for each robot that can reach a goal. `last` are their goals until now.

    If the goals `are_frontiers`, their costs do not yet say how much they would show.
    """
    shape = planner.shape[0] // BLOCK, planner.shape[1] // BLOCK
    coarse = _Blocks(np.empty(shape, np.uint16), *np.empty((2, *shape), np.int32))
    _coarsen(planner.step, planner.stop, coarse)
    blocks = np.column_stack(np.divmod(np.flatnonzero(coarse.stop < NEVER), shape[1]))
    waits = coarse.stop[*blocks.T] / METRE
    if are_frontiers:
        _price_views(coarse.step, blocks, waits)
    fields = [_Field(coarse.step, cell, blocks, waits < _GOOD) for cell in robots]
    metres = np.array([field.metres for field in fields])
    if not (is_reached := metres.min(axis=0, initial=np.inf) < _UNREACHED).any():
        return [None] * len(robots)
    blocks, metres = blocks[is_reached], metres[:, is_reached]
    goals = np.column_stack(np.divmod(coarse.spot[*blocks.T], planner.shape[1]))
    points, prices = goals @ (CELL, 1j * CELL), metres + waits[is_reached]
    for robot, goal in enumerate(last):
        if goal:
            prices[robot] -= _LOYALTY * _fading(np.abs(points - complex(*goal) * CELL), _SAME)

    errands: list[Errand | None] = [None] * len(robots)
    for robot, goal in enumerate(_auction(prices + _territory(metres), metres, points)):
        if metres[robot, goal] < _UNREACHED:
            way = fields[robot].way_to(blocks[goal])[1:-1] * BLOCK + BLOCK // 2
            errands[robot] = Errand(
                np.vstack((robots[robot], way, goals[goal])), metres[robot, goal]
            )
    return errands


class _Field:
    """The ways from a robot to the `goals`. To save time in a large building, it looks only nearby
    while enough of those there are `good`."""

    def __init__(self, step: Costs, robot: Cell, goals: Cells, good: NDArray[np.bool_]) -> None:
        source = np.floor_divide(robot, BLOCK)
        for span in (_NEARBY, max(step.shape)):
            self._corner = np.maximum(source - span, 0)
            costs = step[*map(slice, self._corner, source + span)].copy()
            stop, start = np.full(costs.shape, NEVER, np.int32), tuple(source - self._corner)
            stop[start], costs[start] = 0, costs[start] or OPEN_FLOOR
            self._planner = Planner(costs, stop)
            self._planner.propagate()
            # The planner's rim is out of reach, and stands for all beyond it.
            cells = (goals - self._corner).clip(0, np.subtract(costs.shape, 1))
            self.metres = self._planner.value[*cells.T] * (BLOCK / METRE)
            if costs.shape == step.shape or np.count_nonzero(self.metres[good] < _HANDY) >= _ENOUGH:
                break

    def way_to(self, goal: Cells) -> Cells:
        """The blocks from the robot's to one that it reaches."""
        return self._planner.path(*goal - self._corner)[::-1] + self._corner


def _territory(metres: Metres) -> Metres:
    """For each robot and goal, the price of how near the nearest other robot is to it."""
    if len(metres) == 1:
        return np.zeros_like(metres)
    nearest, second = np.partition(metres, 1, axis=0)[:2]
    rival = np.where(metres == nearest, second, nearest)
    return _TRESPASS * np.maximum(metres - rival, 0) - _SOLITUDE * np.minimum(rival, _ALONE)


def _auction(prices: Metres, metres: Metres, points: NDArray[np.complex128]) -> Cells:
    """Each robot's goal. The best bid wins first, and makes the goals around it dearer."""
    chosen = np.zeros(len(prices), int)
    for _ in chosen:
        robot, goal = np.unravel_index(prices.argmin(), prices.shape)
        chosen[robot], prices[robot] = goal, np.inf
        # Goals that are near in a straight line, yet not by the winner's way, have a wall between.
        detour = np.abs(metres[robot] - metres[robot, goal]) / 1.5
        prices += _CROWDING * _fading(np.maximum(np.abs(points - points[goal]), detour), _ROOM)
    # Two robots that would meet head on, as in a door, are better off with each other's goals.
    return chosen[linear_sum_assignment(metres[:, chosen] ** 1.5 - np.eye(len(chosen)))[1]]


def _fading(amounts: NDArray[Any], end: float) -> Metres:
    return np.maximum(1 - amounts / end, 0)


@hot_kernel
def _coarsen(step: Costs, stop: Values, coarse: _Blocks) -> None:
    """A block costs what its cheapest cell does, so that no narrow door is lost."""
    for row in range(coarse.step.shape[0]):
        for column in range(coarse.step.shape[1]):
            cost, best, spot = NEVER, NEVER, 0
            for up in range(row * BLOCK, (row + 1) * BLOCK):
                for right in range(column * BLOCK, (column + 1) * BLOCK):
                    if step[up, right]:
                        cost = min(cost, np.int64(step[up, right]))
                        if stop[up, right] < best:
                            best, spot = stop[up, right], up * step.shape[1] + right
            coarse.step[row, column] = cost if cost < NEVER else 0
            coarse.stop[row, column], coarse.spot[row, column] = best, spot


@hot_kernel
def _price_views(step: Costs, blocks: Cells, waits: Metres) -> None:
    """Add to each goal's price, the less that is unknown lies in sight of it within 2.4 m."""
    height, width = step.shape
    for goal in range(len(blocks)):
        total, row, column = 0, blocks[goal, 0], blocks[goal, 1]
        for turn in range(len(_TURNS) if waits[goal] < _POOR else 0):
            for pace in range(1, 13):
                up, right = row + round(pace * _SIN[turn]), column + round(pace * _COS[turn])
                if not (0 <= up < height and 0 <= right < width) or step[up, right] > _WALL:
                    break
                total += pace * (step[up, right] == 0)
        waits[goal] += _POOR * max(1 - total / _PLENTY, 0.0)
