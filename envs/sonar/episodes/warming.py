"""A large batch does not fit a core's cache, so each env's cells are fetched ahead of its step."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, prefetch
from ..belief.cells import cell_of
from ..geometry import RANGE, VIEW, pose_of
from .step import Episode

CACHED = 12
"""Envs whose surroundings stay in the cache from one step to the next without help."""
_LINE = 64  # bytes

Place = tuple[int, int, int, int]
"""A grid's address, height, width and bytes a cell. Unlike the grids, all have one type."""


@hot_kernel
def warm(episode: Episode) -> None:
    """Ask for the cells that the next step reads, all at once rather than one miss at a time."""
    terrain, coverage, belief = episode.scene.terrain, episode.coverage, episode.belief
    x, y, _ = pose_of(episode.robot.pose)
    size, pitch = terrain.resolution, coverage.sight.pitch
    _warm_disc(_place(terrain.codes), y / size, x / size, min(RANGE / size, 64))
    _warm_disc(_place(coverage.samples), y / pitch, x / pitch, RANGE / pitch)
    row, column = cell_of(belief.map.grid, belief.pose[0], belief.pose[1])
    _warm_disc(_place(belief.map.grid.cells), float(row), float(column), VIEW * 1.2)


@hot_kernel
def _place(cells: NDArray[Any]) -> Place:
    return int(np.int64(cells.ctypes.data)), cells.shape[0], cells.shape[1], cells.itemsize


@hot_kernel
def _warm_disc(place: Place, row: float, column: float, radius: float) -> None:
    address, height, width, size = place
    for up in range(max(-int(radius), -int(row)), min(int(radius), height - int(row))):
        half, start = math.sqrt(radius * radius - up * up), address + (int(row) + up) * width * size
        left = start + max(int(column - half), 0) * size
        right = start + min(int(column + half), width) * size
        for line in range(left & -_LINE, right, _LINE):
            prefetch(line)
