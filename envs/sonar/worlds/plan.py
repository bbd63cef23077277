"""The floor plan that every generator and loader makes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...common.checks import check_number

Cells = NDArray[np.uint8]

FREE, WALL, SOFT, UNKNOWN = 0, 1, 2, 3
"""What a cell holds. All but FREE are solid; SOFT furniture absorbs sound."""

MAX_CELLS = 64_000_000
"""The largest grid: 8,000 × 8,000 cells, or 800 m square at 0.1 m."""
FARTHEST = 1e8
"""Metres from its frame's origin within which a file must put a point."""


def check_size(name: object, rows: float, columns: float) -> None:
    """Refuse a grid that is too large. Call it before allocating one."""
    if rows * columns > MAX_CELLS:
        raise ValueError(
            f"{name} has {columns:,.0f} × {rows:,.0f} cells, and the limit is {MAX_CELLS:,}. "
            "Crop it, or use a coarser resolution."
        )


def check_resolution(resolution: object, name: str = "resolution") -> None:
    """Refuse a cell size that cannot be in metres."""
    check_number(f"{name} (metres per cell)", resolution, 0.001, 1)


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """A building as a grid. Everything beyond the grid is solid.

    Attributes:
        cells: FREE, WALL, SOFT or UNKNOWN, indexed [row, column]. Row 0 is at the bottom.
        resolution: the side of a cell, in metres.
        origin: x, y (metres) and yaw (radians) of the grid's lower-left corner in the world.
        name: what messages and reports call it.
    """

    cells: Cells
    resolution: float
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    name: str = "floor plan"

    def __post_init__(self) -> None:
        cells = np.asarray(self.cells)
        if cells.ndim != 2 or cells.size == 0:
            raise ValueError(f"{self.name} must be a 2-D grid, not one of shape {cells.shape}.")
        check_size(self.name, *cells.shape)
        check_resolution(self.resolution)
        if np.shape(self.origin) != (3,) or not all(map(math.isfinite, self.origin)):
            raise ValueError(f"origin must be three numbers (x, y, yaw), not {self.origin!r}.")
        is_bytes = cells.dtype == np.uint8
        if not (cells.max() <= UNKNOWN if is_bytes else np.isin(cells, range(UNKNOWN + 1)).all()):
            raise ValueError(
                f"The cells of {self.name} must be 0 (free), 1 (wall), 2 (soft) or 3 (unknown). "
                "For a picture or an occupancy grid, pass True where it is solid: "
                "`image < 250`, or `grid != 0`."
            )
        # A copy: what an env derives from the plan must outlive edits to the original.
        object.__setattr__(self, "cells", np.array(cells, np.uint8, order="C"))
        object.__setattr__(self, "resolution", float(self.resolution))
        object.__setattr__(self, "origin", tuple(map(float, self.origin)))

    @property
    def floor_area(self) -> float:
        """Square metres of free cells, reachable or not."""
        return (self.cells.size - int(np.count_nonzero(self.cells))) * self.resolution**2
