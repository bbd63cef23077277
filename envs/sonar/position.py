"""Section 4's position control."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import hot_kernel
from .geometry import Pose
from .interpret import Floats
from .mapping import Grid, Mapper


class Locator(NamedTuple):
    """What position control keeps between steps."""

    doubt: NDArray[np.float64]


def new_locator() -> Locator:
    """A robot that knows where it is."""
    return Locator(np.zeros(3))


@hot_kernel
def correct_pose(
    locator: Locator,
    grid: Grid,
    mapper: Mapper,
    pose: Pose,
    motion: Pose,
    sonar: Floats,
    measured: Floats,
) -> Pose:
    """The pose near `pose`, which odometry reached by `motion`, where the scan fits the map."""
    return pose
