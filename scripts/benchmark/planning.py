"""The planner at the paper's largest size: 500,000 sq ft of rooms, the last tenth unexplored."""

import time
from collections.abc import Iterator
from functools import cache
from itertools import islice
from statistics import median

import numpy as np
from numpy.typing import NDArray

from ...envs.sonar.geometry import CELL, RANGE
from ...envs.sonar.planner import NEVER, Planner
from .timing import Timed, Work
from .yardsticks import dijkstra, rooms

SIDE = 2150
_REACH = round(RANGE / CELL)
_CENTRE = 1089, 1089


@cache
def _floor() -> NDArray[np.bool_]:
    return ~rooms(SIDE, 66)


def scipy_plan() -> Work:
    """The yardstick: the way from every cell to one goal."""
    return dijkstra(_floor(), _CENTRE)


def full_plan() -> Work:
    """The same plan from nothing, with the planner's allocation included."""
    step, stop = _floor().astype(np.uint16), np.full((SIDE, SIDE), NEVER, np.int32)
    stop[_CENTRE] = 0
    return lambda: Planner(step, stop).propagate()


def replanning(*, everywhere: bool) -> Work:
    """The median replan over the next 300 scans of a robot that explores on, a metre a scan."""
    return lambda: Timed(1, median(islice(_replans(everywhere), 300)))


def _replans(everywhere: bool) -> Iterator[float]:
    """The seconds of each replan: until it is final for the robot's cell, or `everywhere`.

    A scan shows the walls in a square of two sonar ranges, and takes the goals there away.
    """
    floor, frontier = _floor(), int(0.9 * SIDE)
    unexplored = np.broadcast_to(np.arange(SIDE) > frontier, floor.shape)
    planner = Planner((floor | unexplored).astype(np.uint16), np.where(unexplored, 0, NEVER))
    planner.propagate()
    row, column = _CENTRE[0], frontier
    while True:
        bottom, left = max(row - _REACH, 0), max(column - _REACH, 0)
        step = floor[bottom : row + _REACH, left : column + _REACH].astype(np.uint16)
        stop = np.full(step.shape, NEVER, np.int32)
        start = time.process_time()
        planner.update(bottom, left, step, stop)
        planner.propagate(until=None if everywhere else (row, column))
        yield time.process_time() - start
        row, column = planner.path(row, column, longest=11)[-1].tolist()
