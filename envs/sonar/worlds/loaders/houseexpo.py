"""HouseExpo's floor plans: one polygon around the free space, with inner walls as slots in it."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ....common.documents import read_document
from ..plan import FARTHEST, FREE, WALL, Cells, FloorPlan, check_size


def load_houseexpo(path: Path, resolution: float | None) -> FloorPlan:
    """Read a plan, in its own frame."""
    outline, resolution = read_document(path)["verts"], resolution or 0.05
    points = []
    for vertex in outline:
        points.append([coordinate.number(-FARTHEST, FARTHEST) for coordinate in vertex])
        if len(points[-1]) != 2:
            raise vertex.error("each of verts must be two numbers, [x, y], in metres.")
    if len(points) < 3:
        raise outline.error("verts needs at least three points.")
    corners = np.array(points) / resolution
    low = np.floor(corners.min(axis=0)) - 1
    columns, rows = np.ceil(corners.max(axis=0)) + 1 - low
    check_size(f"{path} (its verts are read as metres)", rows, columns)
    cells = _rasterise(corners - low, int(rows), int(columns))
    if cells.all():
        raise outline.error("verts encloses no floor.")
    return FloorPlan(cells, resolution, (low[0] * resolution, low[1] * resolution, 0), path.stem)


def _rasterise(corners: NDArray[np.float64], rows: int, columns: int) -> Cells:
    """Cells whose centres lie in the polygon are free, unless that would erase a thin wall.

    An edge that passes between two neighbouring centres must have a solid cell on one side.
    """
    along_rows = _crossings(corners, rows, columns)
    along_columns = _crossings(corners[:, ::-1], columns, rows).T
    inside = np.cumsum(along_rows, axis=1, dtype=np.uint8) % 2 == 1
    slot = np.zeros_like(inside)
    slot[:, 1:] |= (along_rows[:, 1:] > 0) & inside[:, :-1]
    slot[1:] |= (along_columns[1:] > 0) & inside[:-1]
    return np.where(inside & ~slot, np.uint8(FREE), np.uint8(WALL))


def _crossings(corners: NDArray[np.float64], rows: int, columns: int) -> Cells:
    """For each cell, how many edges pass between its centre and that of the cell to its left."""
    counts = np.zeros((rows, columns), np.uint8)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        crossed = np.arange(math.ceil(min(y0, y1) - 0.5), math.ceil(max(y0, y1) - 0.5))
        if crossed.size:
            x = x0 + (crossed + 0.5 - y0) / (y1 - y0) * (x1 - x0)
            counts[crossed, np.ceil(x - 0.5).astype(int)] += 1
    return counts
