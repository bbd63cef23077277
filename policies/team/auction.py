"""Dealing out goals, on a coarse copy of the plan's costs. Prices are in metres of open floor."""

from typing import NamedTuple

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
Metres = NDArray[np.float64]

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
    coarse = _Blocks(np.empty(shape, np.uint16), *np.zeros((3, *shape), np.int32))
    _coarsen(planner.step, planner.stop, coarse)
    fields = [_spread(coarse.step, (row // BLOCK, column // BLOCK)) for row, column in robots]
    is_reached = np.min([field.value for field in fields], axis=0) < NEVER
    blocks = np.flatnonzero(is_reached & (coarse.stop < NEVER))
    if not len(blocks):
        return [None] * len(robots)
    metres = np.array([field.value.flat[blocks] for field in fields]) * (BLOCK / METRE)
    goals = np.column_stack(np.divmod(coarse.spot.flat[blocks], planner.shape[1]))
    points, stops = goals @ (CELL, 1j * CELL), coarse.stop.flat[blocks]
    poor = _POOR * np.maximum(1 - coarse.sight.flat[blocks] / _PLENTY, 0)
    prices = np.select([stops == DOOR, stops == NOOK], [_DOOR, _NOOK], stops / METRE + poor)
    prices = metres + np.minimum(prices, _LAST_RESORT)
    for robot, goal in enumerate(last):
        if goal:
            prices[robot] -= _LOYALTY * _fading(np.abs(points - complex(*goal) * CELL), _SAME)

    errands = []
    for robot, goal in enumerate(_auction(prices + _territory(metres), metres, points)):
        way = fields[robot].path(*divmod(blocks[goal], shape[1]))
        path = np.vstack((robots[robot], way[-2:0:-1] * BLOCK + BLOCK // 2, goals[goal]))
        errands.append(Errand(path, metres[robot, goal]) if len(way) else None)
    return errands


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


def _fading(metres: Metres, reach: float) -> Metres:
    return np.maximum(1 - metres / reach, 0)


def _spread(step: Costs, source: Cell) -> Planner:
    """The cost of the way between `source` and every block."""
    stop = np.full(step.shape, NEVER, np.int32)
    stop[source], step[source] = 0, step[source] or OPEN_FLOOR
    field = Planner(step, stop)
    field.propagate()
    return field


@hot_kernel
def _coarsen(step: Costs, stop: Values, coarse: _Blocks) -> None:
    height, width = coarse.step.shape
    for row in range(height):
        for column in range(width):
            best, spot = NEVER, 0
            for up in range(row * BLOCK, (row + 1) * BLOCK):
                for right in range(column * BLOCK, (column + 1) * BLOCK):
                    is_better = stop[up, right] == DOOR or stop[up, right] < best != DOOR
                    if step[up, right] and is_better:
                        best, spot = stop[up, right], up * step.shape[1] + right
            cost = np.int64(step[row * BLOCK + BLOCK // 2, column * BLOCK + BLOCK // 2])
            cost = cost if cost or best == NEVER else np.int64(step.flat[spot])
            # A block's middle can miss the middle of a door, so all but solid wall counts for less.
            coarse.step[row, column] = cost - max(min(cost, _SOLID) - _TIGHT, 0) // 2
            coarse.stop[row, column], coarse.spot[row, column] = best, spot
    for row in range(height):
        for column in range(width):
            if coarse.stop[row, column] < _POOR * METRE:
                coarse.sight[row, column] = _in_sight(coarse.step, row, column)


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
