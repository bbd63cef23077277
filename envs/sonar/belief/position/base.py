"""What belief asks of position control."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from ...geometry import Pose
from ..fusion import MapState
from ..log import Log

Poses = NDArray[np.float64]
"""A row of x, y and heading for each reading."""


class Locator(ABC):
    """Says where each reading of one episode was taken, in the frame of the first."""

    @abstractmethod
    def locate(self, log: Log, map: MapState) -> Pose:
        """The pose of the log's last reading. The map holds all the others."""

    def trajectory(self) -> Poses | None:
        """The present estimate for every reading, if it ever revises one."""
        return None

    def wants_redraw(self, drawn: Poses) -> bool:
        """Whether the map, whose scans are at `drawn`, should be made anew from `trajectory`."""
        return False
