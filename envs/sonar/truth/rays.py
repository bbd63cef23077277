"""A fan of exact rays through the terrain. Sonar and line of sight both read it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from .terrain import NORMALS, Terrain

RAYS = 2 * NORMALS
"""Rays in a full turn. They are fixed on the grid, half a spacing off its axes and diagonals."""
RAY_SPACING = math.tau / RAYS
RAY_COS = np.cos((np.arange(RAYS) + 0.5) * RAY_SPACING)
RAY_SIN = np.sin((np.arange(RAYS) + 0.5) * RAY_SPACING)
_SIGNED_SECANT, _SIGNED_COSECANT = 1 / RAY_COS, 1 / RAY_SIN
_SECANT, _COSECANT = np.abs(_SIGNED_SECANT), np.abs(_SIGNED_COSECANT)


class Fan(NamedTuple):
    """Where each ray ends."""

    depth: NDArray[np.float64]
    """Metres to the first solid cell; at least the limit if there is none within it."""
    hit: NDArray[np.uint32]
    """The flat index of the cell where it ended."""
    flying: NDArray[np.uint32]
    """Scratch: the rays that have not ended yet."""


def new_fan() -> Fan:
    """Room for one fan."""
    return Fan(np.zeros(RAYS), np.zeros(RAYS, np.uint32), np.zeros(RAYS, np.uint32))


@hot_kernel
def cast(
    terrain: Terrain, x: float, y: float, first: int, count: int, limit: float, fan: Fan
) -> None:
    """Follow `count` rays from number `first`, counter-clockwise, for `limit` metres.

    Each leap crosses the whole free square around the ray's cell. All rays leap in turn and
    without a branch, which keeps the processor busy while it waits for memory.
    """
    open_cells, depth, flying = terrain.open_cells, fan.depth, fan.flying
    x, y, limit = x / terrain.resolution, y / terrain.resolution, limit / terrain.resolution
    width = np.uintp(open_cells.shape[1])
    for index in range(count):
        flying[index] = (first + index) & (RAYS - 1)
        depth[flying[index]] = 0.0
    still = np.uintp(count)
    while still:
        leaping, still = still, np.uintp(0)
        for index in range(leaping):
            ray = flying[index]
            so_far = depth[ray]
            at_x, at_y = x + so_far * RAY_COS[ray], y + so_far * RAY_SIN[ray]
            column, row = np.int64(at_x), np.int64(at_y)
            free = open_cells[np.uintp(row), np.uintp(column)]
            half_side = free - 0.5
            to_side = half_side * _SECANT[ray] + (column + 0.5 - at_x) * _SIGNED_SECANT[ray]
            to_top = half_side * _COSECANT[ray] + (row + 0.5 - at_y) * _SIGNED_COSECANT[ray]
            further = so_far + (min(to_side, to_top) + 1e-6) * min(free, 1)
            depth[ray] = further
            fan.hit[ray] = np.uintp(row) * width + np.uintp(column)
            flying[still] = ray
            still += np.uintp((free > 0) & (further < limit))
    for index in range(count):
        depth[(first + index) & (RAYS - 1)] *= terrain.resolution
