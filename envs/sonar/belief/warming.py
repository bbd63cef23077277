"""A large batch does not fit a core's cache, so cells are asked for ahead of their use."""

import math
from typing import NamedTuple

import numpy as np

from ...common.kernels import hot_kernel, prefetch
from ..geometry import CELL, PIXEL, VIEW, Pose
from .cells import Grid, cell_of

_HALF = VIEW / 2 * PIXEL / CELL


class Footprint(NamedTuple):
    """The cells under the `map` observation: a turned square, which holds a scan's cells too."""

    centre: int
    """The address of the robot's cell."""
    row_bytes: int
    rows: int
    """To either side of the robot's."""
    cos: float
    sin: float
    """Of the heading, in the first quadrant."""


@hot_kernel
def footprint(grid: Grid, pose: Pose, is_cold: bool) -> Footprint:
    """Where a robot is about to read and write. It is empty unless the map `is_cold`."""
    if not is_cold:
        return Footprint(0, 0, 0, 1.0, 1.0)
    (row, column), turn = cell_of(grid, pose[0], pose[1]), pose[2] % (math.pi / 2)
    cos, sin, (row_bytes, cell_bytes) = math.cos(turn), math.sin(turn), grid.cells.strides
    centre = int(np.int64(grid.cells.ctypes.data)) + row * row_bytes + column * cell_bytes
    return Footprint(centre, row_bytes, int(_HALF * (cos + sin)), cos + 1e-3, sin + 1e-3)


@hot_kernel
def warm(area: Footprint, part: int, parts: int) -> None:
    """Ask for a part of a footprint. All at once, the processor would stall until most had come."""
    for up in range(part - area.rows, area.rows, parts):
        left = max((-_HALF - up * area.sin) / area.cos, (up * area.cos - _HALF) / area.sin)
        right = min((_HALF - up * area.sin) / area.cos, (up * area.cos + _HALF) / area.sin)
        start = area.centre + up * area.row_bytes
        for line in range((start + 4 * int(left)) & -64, start + 4 * int(right), 64):
            prefetch(line)
