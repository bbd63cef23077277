"""Dealing out goals, on a coarse copy of the plan's costs. Prices are in metres of open floor."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from ...envs.common.kernels import hot_kernel
from ...envs.sonar.geometry import CELL
from ...envs.sonar.planner import NEVER, Costs, Planner, Values
from ...envs.sonar.utility import METRE, OPEN_FLOOR
from .doors import DOOR, NOOK

Cell = tuple[int, int]
Cells = NDArray[np.int64]
Metres = NDArray[np.floating]

BLOCK = 3
"""The side of a coarse cell, in the map's."""
_TIGHT, _WALL, _SOLID = 24, 400, 1500  # values of L(x)
_POOR, _PLENTY = 15.0, 60  # the price of a goal that shows nothing; what one shows that has none
_DOOR, _NOOK = 0.0, 18.0  # the prices of notches
_LAST_RESORT = 45.0  # the highest price of a goal
_CROWDING, _ROOM = 15.0, 7.0  # the price of another robot's goal, which fades within that distance
_LOYALTY, _SAME = 6.0, 3.0  # what a robot's last goal is worth, likewise
_TRESPASS = 0.5  # the price of each metre by which another robot is nearer
_SOLITUDE, _ALONE = 0.3, 20.0  # what each metre from all others is worth, up to that many
_NEARBY, _HANDY, _ENOUGH = 75, 25.0, 8  # blocks to each side; metres; good goals within those
_UNREACHED = NEVER / METRE
_TURNS = np.arange(16) * np.pi / 8
_COS, _SIN = np.cos(_TURNS), np.sin(_TURNS)


class Errand(NamedTuple):
    """The cells from a robot to its goal, about a block apart, and the cost of that way."""

    path: Cells
    metres: float


class _Blocks(NamedTuple):
    """For each block: L(x); its best goal's c(x) and its flat index; how much that would show."""

    step: Costs
    stop: Values
    spot: Values
    sight: Values


def deal(planner: Planner, robots: list[Cell], last: list[Cell | None]) -> list[Errand | None]:
    """An errand for each robot that can reach a goal. `last` are their goals until now."""
    shape = planner.shape[0] // BLOCK, planner.shape[1] // BLOCK
    stop, (spot, sight) = np.full(shape, NEVER, np.int32), np.empty((2, *shape), np.int32)
    coarse = _Blocks(np.zeros(shape, np.uint16), stop, spot, sight)
    _coarsen(planner.step, planner.stop, coarse)
    blocks = np.column_stack(np.divmod(np.flatnonzero(coarse.stop < NEVER), shape[1]))
    stops, poor = coarse.stop[*blocks.T], _POOR * _fading(coarse.sight[*blocks.T], _PLENTY)
    waits = np.select([stops == DOOR, stops == NOOK], [_DOOR, _NOOK], stops / METRE + poor)
    fields = [_Field(coarse.step, cell, blocks, waits < _POOR / 2) for cell in robots]
    metres = np.array([field.metres for field in fields])
    if not (is_reached := metres.min(axis=0, initial=np.inf) < _UNREACHED).any():
        return [None] * len(robots)
    blocks, metres = blocks[is_reached], metres[:, is_reached]
    goals = np.column_stack(np.divmod(coarse.spot[*blocks.T], planner.shape[1]))
    points, prices = goals @ (CELL, 1j * CELL), metres + waits[is_reached].clip(max=_LAST_RESORT)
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
    height, width = coarse.step.shape
    for row in range(height):
        for column in range(width):
            bottom, left, best, spot = row * BLOCK, column * BLOCK, NEVER, 0
            lower, upper = step[bottom], step[bottom + BLOCK - 1]
            if not lower[left] | lower[left + BLOCK - 1] | upper[left] | upper[left + BLOCK - 1]:
                continue  # most of a map is unknown
            for up in range(bottom, bottom + BLOCK):
                for right in range(left, left + BLOCK):
                    is_better = stop[up, right] == DOOR or stop[up, right] < best != DOOR
                    if step[up, right] and is_better:
                        best, spot = stop[up, right], up * step.shape[1] + right
            cost = np.int64(step[bottom + BLOCK // 2, left + BLOCK // 2])
            cost = cost if cost or best == NEVER else np.int64(step.flat[spot])
            # A block's middle can miss the middle of a door, so all but solid wall counts for less.
            coarse.step[row, column] = cost - max(min(cost, _SOLID) - _TIGHT, 0) // 2
            coarse.stop[row, column], coarse.spot[row, column] = best, spot
    for row in range(height):
        for column in range(width):
            if coarse.stop[row, column] < NEVER:
                is_frontier = coarse.stop[row, column] < _POOR * METRE
                coarse.sight[row, column] = (
                    _in_sight(coarse.step, row, column) if is_frontier else 0
                )


@hot_kernel
def _in_sight(step: Costs, row: int, column: int) -> int:
    """How much that is unknown lies in sight of a block, within 2.4 m. It is at most 576."""
    total, (height, width) = 0, step.shape
    for turn in range(len(_TURNS)):
        for pace in range(1, 9):
            up, right = row + round(pace * _SIN[turn]), column + round(pace * _COS[turn])
            if not (0 <= up < height and 0 <= right < width) or step[up, right] > _WALL:
                break
            total += pace * (step[up, right] == 0)
    return int(total)
