"""What a robot makes of its team-mates. It goes by their estimated poses, so this is belief."""

import math

import numpy as np
from numpy.typing import NDArray

from ..common.kernels import hot_kernel, scratch
from ..sonar.belief.scans import Scan
from ..sonar.geometry import POSE_UNIT, Floats, Pose, pose_of
from .settings import MAX_ROBOTS

FEATURES = 5
"""Of a team-mate: its distance; and the cosine and sine of its bearing, and of its heading."""
FURTHEST = 1000.0
_SLACK = 0.1  # metres by which a range or an estimate may be out
_SPREAD = 2  # bearings to either side, in which an echo can turn up: a sonar's cone is wide

Poses = NDArray[np.float64]


@hot_kernel
def leave_out(mate: Pose, radius: float, scan: Scan) -> None:
    """Strike from a scan the echoes that can come from a team-mate, whose pose is relative."""
    distance, beams = math.sqrt(mate[0] ** 2 + mate[1] ** 2), len(scan.ranges)
    near, far = (distance - radius - _SLACK) / scan.reach, (distance + _SLACK) / scan.reach
    middle = math.atan2(mate[1], mate[0]) * beams / math.tau
    half = math.asin(min((radius + _SLACK) / (distance + 1e-9), 1.0)) * beams / math.tau + _SPREAD
    for index in range(math.ceil(middle - half), math.floor(middle + half) + 1):
        beam = np.uintp(index + beams if index < 0 else index)
        if near < scan.ranges[beam] < min(far, 1.0):
            scan.ranges[beam] = scan.measured[beam] = 0


@hot_kernel
def came_close(before: Pose, after: Pose, radius: float) -> bool:
    """Whether a team-mate that drove between two relative poses can have been in the way."""
    across, up = after[0] - before[0], after[1] - before[1]
    share = -(before[0] * across + before[1] * up) / (across**2 + up**2 + 1e-12)
    share = min(max(share, 0.0), 1.0)
    return (before[0] + share * across) ** 2 + (before[1] + share * up) ** 2 < (
        2 * radius + _SLACK
    ) ** 2


@hot_kernel
def observe_mates(poses: Poses, teammates: Floats) -> None:
    """Fill each robot's rows: one for every other, the nearest first."""
    cos, sin = scratch(MAX_ROBOTS, np.float64), scratch(MAX_ROBOTS, np.float64)
    gaps, count = scratch(MAX_ROBOTS, np.float32), len(poses)
    for robot in range(count):
        cos[robot], sin[robot] = math.cos(poses[robot, 2]), math.sin(poses[robot, 2])
    keys = gaps.view(np.int32)
    for robot in range(count):
        x, y, _ = pose_of(poses[robot])
        for mate in range(MAX_ROBOTS):
            keys[mate] = 2**31 - 1
        for mate in range(count):
            gaps[mate] = math.sqrt((poses[mate, 0] - x) ** 2 + (poses[mate, 1] - y) ** 2)
        for mate in range(count):  # no two keys are the same, so counting ranks them
            keys[mate] = 2**31 - 1 if mate == robot else keys[mate] & -MAX_ROBOTS | mate
        for mate in range(count):
            if mate == robot:
                continue
            rank = np.int32(0)
            for other in range(MAX_ROBOTS):
                rank = np.int32(rank + (keys[other] < keys[mate]))
            across, up = poses[mate, 0] - x, poses[mate, 1] - y
            distance, row = math.sqrt(across**2 + up**2) + 1e-12, teammates[robot, np.uintp(rank)]
            row[0] = min(distance / POSE_UNIT, FURTHEST)
            row[1] = (cos[robot] * across + sin[robot] * up) / distance
            row[2] = (cos[robot] * up - sin[robot] * across) / distance
            row[3] = cos[robot] * cos[mate] + sin[robot] * sin[mate]
            row[4] = cos[robot] * sin[mate] - sin[robot] * cos[mate]
