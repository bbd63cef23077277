"""The floor plan that every generator and loader makes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FREE, WALL, SOFT, UNKNOWN = 0, 1, 2, 3
"""What a cell holds. All but FREE are solid; SOFT furniture absorbs sound."""


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """A building as a grid. Everything beyond the grid is solid.

    Attributes:
        cells: FREE, WALL, SOFT or UNKNOWN, indexed [row, column]. Row 0 is at the bottom.
        resolution: the side of a cell, in metres.
        origin: x, y (metres) and yaw (radians) of the grid's lower-left corner in the world.
        name: what messages and reports call it.
    """

    cells: NDArray[np.uint8]
    resolution: float
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    name: str = "floor plan"
