"""Poses, and the constants that fix the scale of the sonar envs."""

import math

import numpy as np
from numpy.typing import NDArray

from ..common.kernels import hot_kernel

Pose = tuple[float, float, float]
"""x and y in metres, and a heading in radians counter-clockwise from the x axis."""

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


@hot_kernel
def pose_of(pose: NDArray[np.float64]) -> Pose:
    """A pose array as a tuple."""
    return pose[0], pose[1], pose[2]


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
