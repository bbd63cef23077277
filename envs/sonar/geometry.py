"""Poses, and the constants that fix the scale of the sonar envs."""

import math

import numpy as np
from numpy.typing import NDArray

from ..common.kernels import hot_kernel

Floats = NDArray[np.float32]
Pose = tuple[float, float, float]
"""x and y in metres, and a heading in radians counter-clockwise from the x axis."""

NOWHERE = (math.nan, math.nan, math.nan)
"""The pose that a lost robot has for its start, and so for its goal."""
BEAMS = 24
"""Bearings in a scan, counter-clockwise from straight ahead."""
BEAM_SPACING = math.tau / BEAMS
RANGE = 3.2
"""Metres from the robot's centre beyond which readings are not used: the paper's 10.5 feet."""
CELL = 0.1016
"""The side of a map cell in metres: the paper's 4 inches."""
GROWTH = 0.2
"""Metres by which the map grows obstacles. It holds where a robot of this radius cannot stand."""
STRIDE = 1.0
"""The longest move, in metres."""
VIEW, PIXEL = 48, 2 * CELL
"""The side of the `map` observation in pixels, and a pixel's in metres."""
POSE_UNIT = 10.0
"""Metres to a unit of the observations `pose` and `goal`."""
CONTACT_GAP = 1e-4
"""Metres left at contact, so that rounding never starts the next move inside."""


@hot_kernel
def pose_of(pose: NDArray[np.float64]) -> Pose:
    """A pose array as a tuple."""
    return pose[0], pose[1], pose[2]


@hot_kernel
def set_pose(array: NDArray[np.float64], pose: Pose) -> None:
    """The inverse of `pose_of`."""
    array[0], array[1], array[2] = pose


@hot_kernel
def wrap(angle: float) -> float:
    """The same angle in [-π, π)."""
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@hot_kernel
def compose(frame: Pose, pose: Pose) -> Pose:
    """`pose`, given relative to `frame`, in the coordinates that `frame` is given in."""
    cos, sin = math.cos(frame[2]), math.sin(frame[2])
    x, y = frame[0] + cos * pose[0] - sin * pose[1], frame[1] + sin * pose[0] + cos * pose[1]
    return x, y, wrap(frame[2] + pose[2])


@hot_kernel
def relative(frame: Pose, pose: Pose) -> Pose:
    """`pose` as seen from `frame`: the inverse of `compose`."""
    cos, sin = math.cos(frame[2]), math.sin(frame[2])
    x, y = pose[0] - frame[0], pose[1] - frame[1]
    return cos * x + sin * y, cos * y - sin * x, wrap(pose[2] - frame[2])


@hot_kernel
def as_observed(pose: Pose) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """The four numbers of the observation `pose`."""
    x, y = np.float32(pose[0] * (1 / POSE_UNIT)), np.float32(pose[1] * (1 / POSE_UNIT))
    return x, y, np.float32(math.cos(pose[2])), np.float32(math.sin(pose[2]))


@hot_kernel
def rounded(pose: Pose) -> Pose:
    """What is left of a pose after it was observed."""
    x, y, cos, sin = as_observed(pose)
    heading = math.atan2(np.float64(sin), np.float64(cos))
    return float(np.float64(x) * POSE_UNIT), float(np.float64(y) * POSE_UNIT), heading


@hot_kernel
def run_to_disc(x: float, y: float, cos: float, sin: float, radius: float) -> float:
    """How far a point at the origin gets before it is within `radius` of (x, y)."""
    along = x * cos + y * sin
    half_chord_squared = radius**2 - (x * sin - y * cos) ** 2
    if along <= 0 or half_chord_squared <= 0:
        return math.inf
    return max(along - math.sqrt(half_chord_squared) - CONTACT_GAP, 0.0)
