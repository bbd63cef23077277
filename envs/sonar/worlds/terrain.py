"""A floor plan as rays and bodies cross it: one byte a cell."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from .masks import grow
from .plan import FREE, SOFT, Cells

NORMALS = 64
"""A surface's normal is kept as one of this many directions in half a turn."""
CORNER = NORMALS
"""In place of a normal: a corner or an edge, which echoes in every direction."""
_SOLID = 2 * CORNER + 1  # the highest code of a solid cell
_STRAIGHT = 0.72  # below this coherence of its gradients, a surface is a corner or an edge


class Terrain(NamedTuple):
    """Positions are in metres from the grid's lower-left corner."""

    codes: Cells
    """What `clearance` and `surface` read."""
    resolution: float


@hot_kernel
def clearance(code: Any) -> np.int32:
    """The chessboard distance to the nearest solid cell, which has 0."""
    return max(np.int32(np.int32(code) - _SOLID), np.int32(0))


@hot_kernel
def surface(code: int) -> tuple[int, int]:
    """For a solid cell that borders on a free one: its normal, and 1 if it absorbs sound."""
    return code >> 1, code & 1


def new_terrain(cells: Cells, resolution: float) -> Terrain:
    """The terrain of `cells`, whose outermost rows and columns must be solid, two deep."""
    free = cells == FREE
    codes = free.view(np.uint8) * np.uint8(255 - _SOLID)
    _chamfer(codes.reshape(-1), cells.shape[1])
    codes += free.view(np.uint8) * np.uint8(_SOLID)
    rim = np.flatnonzero(grow(free, (1, 1)) & ~free)
    codes.reshape(-1)[rim] = 2 * _normals(~free, rim) + (cells.reshape(-1)[rim] == SOFT)
    return Terrain(codes, resolution)


@hot_kernel
def _chamfer(distance: Cells, width: int) -> None:
    """Sweep up and down, then along each row and back. Only the last two do not vectorise."""
    height = len(distance) // width
    for sweep in range(2 * height - 2):
        row, before = (sweep + 1, -1) if sweep < height - 1 else (2 * height - 3 - sweep, 1)
        here, other = distance[row * width + 1 :], distance[(row + before) * width :]
        for at in range(width - 2):
            here[at] = min(here[at], np.uint8(min(other[at], other[at + 1], other[at + 2]) + 1))
    left = right = np.int64(0)
    for at in range(len(distance)):
        ahead, behind = np.uintp(at), np.uintp(len(distance) - 1 - at)
        distance[ahead] = left = min(np.int64(distance[ahead]), left + 1)
        distance[behind] = right = min(np.int64(distance[behind]), right + 1)


def _normals(solid: NDArray[np.bool_], rim: NDArray[np.intp]) -> NDArray[np.int64]:
    """Normals from the structure tensor of the smoothed plan.

    A slanted wall's cells are a staircase, and a thin wall's two gradients cancel; the tensor's
    main axis suffers from neither.
    """
    steps, width = solid.view(np.int8).ravel(), solid.shape[1]
    across, along = steps[2:] - steps[:-2], steps[2 * width :] - steps[: -2 * width]
    slopes, inner = np.zeros((2, solid.size), np.int8), slice(width + 1, -width - 1)
    slopes[0, inner] = 3 * (across[: -2 * width] + across[2 * width :]) + 10 * across[width:-width]
    slopes[1, inner] = 3 * (along[:-2] + along[2:]) + 10 * along[1:-1]
    tensor = np.empty((3, len(rim)), np.float32)
    _structure_tensor(slopes, width, rim, tensor)
    cosine, sine, energy = tensor
    normal = np.rint(np.arctan2(sine, cosine) * (NORMALS / math.tau)).astype(int) & (NORMALS - 1)
    return np.where(cosine**2 + sine**2 <= (_STRAIGHT * energy) ** 2, CORNER, normal)


@hot_kernel
def _structure_tensor(
    slopes: NDArray[np.int8], width: int, rim: NDArray[np.intp], tensor: NDArray[np.float32]
) -> None:
    for index, cell in enumerate(rim):
        xx = yy = xy = 0
        for up in range(-1, 2):
            for right in range(-1, 2):
                neighbour = np.uintp(cell + up * width + right)
                x, y = np.int64(slopes[0, neighbour]), np.int64(slopes[1, neighbour])
                xx, yy, xy = xx + x * x, yy + y * y, xy + x * y
        tensor[0, index], tensor[1, index], tensor[2, index] = xx - yy, 2 * xy, xx + yy
