"""Goals for navigation, and the true shortest way to them."""

import math

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from ..geometry import Pose
from ..settings import ARRIVAL_RADIUS
from ..truth.building import Building
from ..truth.motion import free_run
from ..worlds.masks import Mask
from ..worlds.terrain import Terrain
from .paths import shortest_path

NEAREST_GOAL = 3.0
"""Metres from the start, in a straight line, within which no goal is drawn."""


def draw_goal(
    building: Building, region: Mask, start: Pose, rng: np.random.Generator
) -> Pose | None:
    """A spot of `region` far enough from `start`, or None if it has none."""
    x, y = building.random_spot(region, rng)
    if math.dist((x, y), start[:2]) < NEAREST_GOAL:
        far, (cells, distances) = region.copy(), _around(building, region, start, NEAREST_GOAL)
        far.flat[cells] = distances >= NEAREST_GOAL
        if not far.any():
            return None
        x, y = building.random_spot(far, rng)
    return x, y, 0.0


def given_goal(building: Building, region: Mask, given: object) -> Pose:
    """A user's goal on the grid, if the robot can get near enough to it."""
    goal = building.place("goal", given, "x, y")
    if not len(_arrivals(building, region, goal)):
        raise ValueError(
            f"The robot cannot get within {ARRIVAL_RADIUS} m of goal {given} in "
            f"{building.plan.name}. Choose a point of the floor that connects to its start."
        )
    return goal


def shortest_route(building: Building, region: Mask, start: Pose, goal: Pose) -> tuple[float, Pose]:
    """The length of the shortest drive from `start` until `goal` is reached, and where it ends."""
    cell = building.foothold(start[0], start[1])
    assert cell is not None
    path = shortest_path(region, cell, _arrivals(building, region, goal))
    points = (path[:, ::-1] + 0.5) * building.resolution
    points[0] = start[:2]
    length = _taut_length(building.terrain, points, building.radius)
    # The path ends on a cell's centre, which is a little inside the circle of arrival.
    inside = ARRIVAL_RADIUS - math.dist(points[-1], goal[:2])
    return max(length - inside, 0.0), (float(points[-1, 0]), float(points[-1, 1]), 0.0)


def _around(
    building: Building, region: Mask, point: Pose, radius: float
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The flat indices of the cells of `region` in a square about a point, and their distances."""
    side, (row, column) = building.resolution, building.cell(*point[:2])
    span = math.ceil(radius / side) + 1
    window = tuple(slice(max(at - span, 0), max(at + span + 1, 0)) for at in (row, column))
    rows, columns = np.add(np.nonzero(region[window]), [[each.start] for each in window])
    y, x = (
        (at.astype(np.float32) + 0.5) * side - to
        for at, to in ((rows, point[1]), (columns, point[0]))
    )
    return rows * region.shape[1] + columns, np.sqrt(y**2 + x**2)


def _arrivals(building: Building, region: Mask, goal: Pose) -> NDArray[np.intp]:
    cells, distances = _around(building, region, goal, ARRIVAL_RADIUS)
    return cells[distances <= ARRIVAL_RADIUS]


@hot_kernel
def _taut_length(terrain: Terrain, points: NDArray[np.floating], radius: float) -> float:
    """The length of a path of cells, pulled straight wherever the body can cut across."""
    length, anchor = 0.0, 0
    while anchor < len(points) - 1:
        x, y, reached = points[anchor, 0], points[anchor, 1], anchor + 1
        for index in range(anchor + 2, min(anchor + 100, len(points))):
            across, up = points[index, 0] - x, points[index, 1] - y
            span = math.hypot(across, up)
            if free_run(terrain, x, y, across / span, up / span, radius, span) < span:
                break
            reached = index
        length += math.hypot(points[reached, 0] - x, points[reached, 1] - y)
        anchor = reached
    return length
