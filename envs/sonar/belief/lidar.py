"""A lidar's local model: floor is free where it is in sight, and blocked within 0.2 m of a hit.

Unlike a sonar's, its shadows are sharp. So free cells beside a shadow, which may hide a wall, get
next to no confidence. They are the frontier that explorers make for.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.checks import check_number
from ...common.kernels import hot_kernel
from ..geometry import CELL, GROWTH, Floats, Pose
from ..worlds.fans import MOST_BEARINGS, Box, Fan, fill
from .scans import Scan

_IN_SIGHT, _HIT = 1, 2
_PHASES, _ROWS = 4, 4  # places across a cell to which a hit is rounded; the rows that it blocks
_FREE, _EDGE, _BLOCKED = np.float32(0.1), np.float32(0.3), np.float32(0.95)  # chances of collision
_SURE, _FAINT = np.float32(4), np.float32(0.02)  # confidence


@dataclass(frozen=True)
class LidarLayout:
    """Where a lidar's rays point, from the robot's centre.

    Attributes:
        rays: how many, evenly spaced and counter-clockwise. In a full turn the first points
            straight ahead, and otherwise the middle one does.
        field_of_view: in radians.
    """

    rays: int = 360
    field_of_view: float = math.tau

    def __post_init__(self) -> None:
        check_number("rays", self.rays, 8, MOST_BEARINGS, whole=True)
        check_number("field_of_view, in radians,", self.field_of_view, 0.5, 6.284)
        if self.bearings > MOST_BEARINGS:
            most = int(MOST_BEARINGS * self.field_of_view / math.tau)
            raise ValueError(f"That field_of_view holds at most {most:,} rays, not {self.rays:,}.")

    @property
    def bearings(self) -> int:
        """How many rays would fill a whole turn. A `Scan` has that many."""
        return max(round(self.rays * math.tau / self.field_of_view), int(self.rays))

    @property
    def order(self) -> NDArray[np.int64]:
        """Which of those each ray is."""
        first = -(self.rays // 2) if self.bearings > self.rays else 0
        return (first + np.arange(self.rays)) % self.bearings

    @property
    def angles(self) -> NDArray[np.float64]:
        """Each ray's bearing in radians, from 0 to 2π."""
        return self.order * math.tau / self.bearings


class LidarModel(NamedTuple):
    """What turns a lidar's scan into a local model."""

    cos: Floats
    sin: Floats
    """Of each bearing."""
    stamps: NDArray[np.uint64]
    """The cells that a hit blocks: by its place in a row and in a word, two words for each row."""


@cache
def lidar_model(bearings: int) -> LidarModel:
    """The one for scans with that many bearings."""
    angles = np.arange(bearings) * math.tau / bearings
    up, right = ((np.arange(cells * _PHASES) + 0.5) / _PHASES + 1 for cells in (1, 8))
    rows, columns = np.indices((_ROWS, 16))
    blocked = (
        np.hypot(rows - up[:, None, None, None], columns - right[:, None, None]) < GROWTH / CELL
    )
    stamps = (blocked * np.uint8(_HIT)).view(np.uint64)
    return LidarModel(np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32), stamps)


@hot_kernel
def interpret_lidar(model: LidarModel, pose: Pose, scan: Scan, fan: Fan) -> Box:
    """Fill `fan` with what a scan says. The box counts from the robot's cell."""
    (ranges, measured, reach), (x, y, words), count = scan, fan, len(scan.ranges)
    for beam in range(count):
        x[beam] = (
            ranges[beam] if measured[beam] else min(_beside(scan, beam, -1), _beside(scan, beam, 1))
        )
    right, up = pose[0] / CELL, pose[1] / CELL
    right, up = np.float32(right - math.floor(right + 0.5)), np.float32(up - math.floor(up + 0.5))
    cos, sin = (
        np.float32(reach / CELL * math.cos(pose[2])),
        np.float32(reach / CELL * math.sin(pose[2])),
    )
    for beam in range(count):
        ahead, left = x[beam] * model.cos[beam], x[beam] * model.sin[beam]
        x[beam], y[beam] = right + cos * ahead - sin * left, up + sin * ahead + cos * left
    box = fill(fan, count)
    stride = np.uintp(box.width // 8)
    for beam in range(count):
        if measured[beam] and ranges[beam] < 1:
            row, column = np.int64((y[beam] - 1) * _PHASES), np.int64((x[beam] - 1) * _PHASES)
            stamp = model.stamps[np.uintp(row % _PHASES), np.uintp(column % (8 * _PHASES))]
            word = np.uintp(row // _PHASES) * stride + np.uintp(column // (8 * _PHASES))
            for line in range(_ROWS):
                words[word] |= stamp[line, 0]
                words[word + np.uintp(1)] |= stamp[line, 1]
                word += stride
    return box


@hot_kernel
def _beside(scan: Scan, beam: int, side: int) -> np.float32:
    """The range of the next reading to one side, which bridges a gap of a ray or two. Else 0."""
    near, far = (beam + side) % len(scan.ranges), (beam + 2 * side) % len(scan.ranges)
    return scan.ranges[near if scan.measured[near] else far]


@hot_kernel
def opinion_at(
    cells: NDArray[np.uint8], at: np.uintp, width: np.uintp
) -> tuple[np.float32, np.float32]:
    """The chance of a collision on one of a fan's cells, and the confidence in that."""
    one, kind = np.uintp(1), cells[at]
    is_edge = (cells[at - one] == 0) | (cells[at + one] == 0)
    is_edge |= (cells[at - width] == 0) | (cells[at + width] == 0)
    is_edge &= kind == _IN_SIGHT
    blocked = _BLOCKED if kind & _HIT else _EDGE if is_edge else _FREE
    return blocked, _FAINT if is_edge else _SURE if kind else np.float32(0)
