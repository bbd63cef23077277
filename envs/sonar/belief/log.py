"""What a robot senses in a step, and all of an episode's readings, for placing them anew."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from ..geometry import Pose
from .scans import Scan


class Reading(NamedTuple):
    """All that a robot senses in one step."""

    motion: Pose
    """Metres forward and left, and radians turned, by odometry."""
    scan: Scan
    collided: bool
    seconds: float


def with_room(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """`array` if it has that many rows, or else a copy that is filled up to twice as many."""
    if rows <= len(array):
        return array
    return np.concatenate((array, np.zeros((2 * rows - len(array), *array.shape[1:]), array.dtype)))


class Log:
    """The readings so far."""

    def __init__(self, scan: Scan) -> None:
        beams, self.reach, self._count = (len(scan.ranges),), scan.reach, 0
        scans = [("ranges", "f4", beams), ("measured", "f4", beams)]
        self._rows = np.zeros(
            0, np.dtype([("motion", "f8", (3,)), *scans, ("collided", "?")], True)
        )

    def __len__(self) -> int:
        return self._count

    @property
    def rows(self) -> NDArray[Any]:
        """A record for each, with `motion`, `ranges`, `measured` and `collided`."""
        return self._rows[: self._count]

    @property
    def last(self) -> tuple[Pose, Scan]:
        """The motion and the scan of the last reading."""
        motion, ranges, measured, _ = self._rows[self._count - 1].item()
        return tuple(motion.tolist()), Scan(ranges, measured, self.reach)

    def append(self, reading: Reading) -> None:
        """Add a copy of a reading."""
        self._rows, (ranges, measured, _) = with_room(self._rows, self._count + 1), reading.scan
        self._rows[self._count] = reading.motion, ranges, measured, reading.collided
        self._count += 1


@hot_kernel
def scan_in(row: Any, reach: float) -> Scan:
    """The scan in one of a log's rows."""
    return Scan(row["ranges"][:], row["measured"][:], reach)
