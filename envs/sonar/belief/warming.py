"""A large batch does not fit a core's cache, so cells are asked for ahead of their use.

Asked for all at once, they would stall the processor. So they go in parts, between other work.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, inline_kernel, merged_kernel, prefetch, scratch
from ..geometry import CELL, PIXEL, VIEW, Pose
from .cells import Grid, cell_of, known_box

PARTS = 64
_ROWS = 2 * PARTS
_HALF = np.float32(VIEW / 2 * PIXEL / CELL)


class Footprint(NamedTuple):
    """Memory that is about to be read: a stretch of each of some rows."""

    address: int
    rows: int
    first: NDArray[np.int32]
    """In bytes from that address."""
    length: NDArray[np.int32]


@inline_kernel
def footprint(grid: Grid, pose: Pose, is_cold: bool) -> Footprint:
    """The known cells under the `map` observation, and so under a scan, if the map `is_cold`."""
    first, length = scratch(_ROWS, np.int32), scratch(_ROWS, np.int32)
    rows = _outline(grid, pose, first, length) if is_cold else 0
    return Footprint(int(np.int64(grid.cells.ctypes.data)), rows, first, length)


@hot_kernel
def _outline(grid: Grid, pose: Pose, first: NDArray[np.int32], length: NDArray[np.int32]) -> int:
    (row, column), known = cell_of(grid, pose[0], pose[1]), known_box(grid)
    turn = pose[2] % (math.pi / 2)
    cos, sin = np.float32(math.cos(turn) + 1e-3), np.float32(math.sin(turn) + 1e-3)
    span = min(int(_HALF * (cos + sin)), PARTS)
    bottom, top = max(known.bottom - row, -span), min(known.bottom + known.height - row, span)
    least, most = np.float32(known.left - column), np.float32(known.left + known.width - column)
    for at in range(_ROWS):
        up = np.float32(np.int32(bottom + at))
        left = max((-_HALF - up * sin) / cos, (up * cos - _HALF) / sin, least)
        right = min((_HALF - up * sin) / cos, (up * cos + _HALF) / sin, most)
        first[at] = 4 * ((row + bottom + at) * grid.cells.shape[1] + column + np.int32(left))
        length[at] = 4 * np.int32(right - left)
    return top - bottom


@merged_kernel
def warm(area: Footprint, part: int) -> None:
    """Ask for one of the `PARTS` of a footprint."""
    for row in range(2 * part, min(2 * part + 2, area.rows)):
        start, length = area.address + area.first[row], area.length[row]
        for step in range(0, length, 128):
            prefetch(start + step)
            prefetch(start + min(step + 64, length))
        prefetch(start + length)
