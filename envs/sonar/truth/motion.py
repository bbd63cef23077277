"""How far a round body gets before it touches something."""

import math

import numpy as np

from ...common.kernels import hot_kernel
from ..geometry import CONTACT_GAP, run_to_disc
from ..worlds.terrain import Terrain, clearance


@hot_kernel
def free_run(
    terrain: Terrain, x: float, y: float, cos: float, sin: float, radius: float, distance: float
) -> float:
    """How much of `distance` a disc can drive. Its whole sweep is tested: no wall is too thin."""
    side, codes = terrain.resolution, terrain.codes
    if (clearance(codes[int(y / side), int(x / side)]) - 1) * side > distance + radius:
        return distance
    end_x, end_y = x + distance * cos, y + distance * sin
    left = max(int((min(x, end_x) - radius) / side), 0)
    right = min(int((max(x, end_x) + radius) / side) + 1, codes.shape[1])
    bottom = max(int((min(y, end_y) - radius) / side), 0)
    top = min(int((max(y, end_y) + radius) / side) + 1, codes.shape[0])
    half, corner = side / 2, side * math.sqrt(0.5)
    run = distance
    for row in range(bottom, top):
        column = left
        while column < right:
            free = clearance(codes[np.uintp(row), np.uintp(column)])
            if free == 0:
                to_x, to_y = (column + 0.5) * side - x, (row + 0.5) * side - y
                along, aside = to_x * cos + to_y * sin, abs(to_x * sin - to_y * cos)
                if aside < radius + corner and -corner < along < run + radius + corner:
                    run = min(run, _run_to_square(to_x, to_y, half, cos, sin, radius))
            column += max(np.int64(free), 1)
    return run


@hot_kernel
def _run_to_square(x: float, y: float, half: float, cos: float, sin: float, radius: float) -> float:
    run = min(
        _run_to_face(x, y, half, cos, sin, radius), _run_to_face(y, x, half, sin, cos, radius)
    )
    for corner in range(4):
        corner_x, corner_y = (
            x + (half if corner & 1 else -half),
            y + (half if corner & 2 else -half),
        )
        run = min(run, run_to_disc(corner_x, corner_y, cos, sin, radius))
    return run


@hot_kernel
def _run_to_face(x: float, y: float, half: float, cos: float, sin: float, radius: float) -> float:
    """The run to the nearer of a square's two faces that are square to the x axis."""
    if x * cos <= 0 or abs(x) <= half:
        return math.inf
    run = max(abs(x) - half - radius, 0.0) / abs(cos)
    return max(run - CONTACT_GAP, 0.0) if abs(run * sin - y) <= half else math.inf


@hot_kernel
def fits(terrain: Terrain, x: float, y: float, radius: float) -> bool:
    """Whether a disc lies on the grid and clear of every solid cell."""
    side, (height, width) = terrain.resolution, terrain.codes.shape
    if not (radius <= x < width * side - radius and radius <= y < height * side - radius):
        return False
    for row in range(int((y - radius) / side), int((y + radius) / side) + 1):
        for column in range(int((x - radius) / side), int((x + radius) / side) + 1):
            gap_x = max(abs((column + 0.5) * side - x) - side / 2, 0.0)
            gap_y = max(abs((row + 0.5) * side - y) - side / 2, 0.0)
            solid = clearance(terrain.codes[row, column]) == 0
            if solid and math.hypot(gap_x, gap_y) < radius - 1e-9:
                return False
    return True


@hot_kernel
def is_free(terrain: Terrain, x: float, y: float) -> bool:
    """Whether a point lies on the floor."""
    row, column, codes = y / terrain.resolution, x / terrain.resolution, terrain.codes
    if not (0 <= row < codes.shape[0] and 0 <= column < codes.shape[1]):
        return False
    return bool(clearance(codes[np.uintp(row), np.uintp(column)]) > 0)
