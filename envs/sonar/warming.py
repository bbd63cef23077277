"""A large batch does not fit a core's cache, so each env's cells are fetched ahead of its step."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import hot_kernel, prefetch
from .geometry import RANGE, VIEW, pose_of
from .interpret import WINDOW
from .mapping import cell_of
from .step import Episode

CACHED = 12
"""Envs whose surroundings stay in the cache from one step to the next without help."""
_LINE = 64  # bytes


@hot_kernel
def warm(episode: Episode) -> None:
    """Ask for the cells that the next step reads, all at once rather than one miss at a time."""
    terrain, coverage, grid = episode.world.terrain, episode.coverage, episode.knowledge.grid
    x, y, _ = pose_of(episode.world.pose)
    size, pitch = terrain.resolution, coverage.sight.pitch
    _warm_disc(terrain.open_cells, y / size, x / size, min(RANGE / size, 64))
    _warm_disc(terrain.surface, y / size, x / size, min(RANGE / size, 64))
    _warm_disc(
        coverage.unseen, y / pitch + coverage.shift, x / pitch + coverage.shift, RANGE / pitch
    )
    row, column = cell_of(grid, episode.knowledge.pose[0], episode.knowledge.pose[1])
    _warm_disc(grid.best, row, column, WINDOW * 0.6)
    _warm_disc(grid.model, row, column, VIEW * 1.2)
    _warm_disc(grid.evidence, row, column, VIEW * 1.2)


@hot_kernel
def _warm_disc(cells: NDArray[Any], row: float, column: float, radius: float) -> None:
    for up in range(max(-int(radius), -int(row)), min(int(radius), len(cells) - int(row))):
        half = math.sqrt(radius**2 - up**2)
        start = int(np.int64(cells.ctypes.data)) + (int(row) + up) * cells.strides[0]
        left = start + max(int(column - half), 0) * cells.itemsize
        right = start + min(int(column + half), cells.shape[1]) * cells.itemsize
        for line in range(left & -_LINE, right, _LINE):
            prefetch(line)
