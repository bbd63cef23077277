"""The simulated lidar: a thin ray at each bearing, from the robot's centre."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from ..belief.lidar import LidarLayout
from ..belief.scans import Scan
from ..geometry import Pose
from ..worlds.rays import BUNDLE, Doubles, cast, new_rays
from .echoes import reflect_discs
from .noise import Stream, uniform
from .sonar import Scene

_ERRORS = 1024
_NEAREST = 0.01  # metres


class Lidar(NamedTuple):
    """A lidar's rays, and its faults."""

    cos: Doubles
    sin: Doubles
    order: NDArray[np.int64]
    """Each ray's place in a scan."""
    is_round: bool
    errors: Doubles
    """Equally likely ones, in metres. To draw one is many times faster than to compute it."""
    dropouts: float


@lru_cache(maxsize=16)
def lidar_of(layout: LidarLayout, noise: float, dropouts: float) -> Lidar:
    """One whose ranges have Gaussian `noise`, and which loses a share of them."""
    from statistics import NormalDist

    errors = np.array([NormalDist().inv_cdf((index + 0.5) / _ERRORS) for index in range(_ERRORS)])
    cos, sin, is_round = (
        np.cos(layout.angles),
        np.sin(layout.angles),
        layout.bearings == layout.rays,
    )
    return Lidar(cos, sin, layout.order, bool(is_round), noise * errors, float(dropouts))


@hot_kernel
def trace(lidar: Lidar, scene: Scene, pose: Pose, reach: float, depth: Doubles) -> None:
    """Fill `depth` with the metres that each ray gets, to at most `reach`."""
    heading, rays = pose[2] + 1e-7, new_rays()  # a leap divides by the cosine and the sine
    cos, sin = math.cos(heading), math.sin(heading)
    for start in range(0, len(lidar.cos), BUNDLE):
        ahead, left, found = lidar.cos[start:], lidar.sin[start:], depth[start:]
        count = min(BUNDLE, len(ahead))
        for ray in range(count):
            rays.x[ray], rays.y[ray] = pose[0], pose[1]
            rays.cos[ray] = cos * ahead[ray] - sin * left[ray]
            rays.sin[ray] = sin * ahead[ray] + cos * left[ray]
        cast(scene.terrain, rays, count, reach)
        for ray in range(count):
            found[ray] = min(rays.depth[ray], reach)
        reflect_discs(scene.discs, rays, count, reach, found)


@hot_kernel
def read(lidar: Lidar, depth: Doubles, stream: Stream, scan: Scan) -> None:
    """Fill `scan` with what the lidar reports of those depths."""
    for ray, beam in enumerate(lidar.order):
        chance, reading = uniform(stream), scan.reach
        error = lidar.errors[np.uintp(np.int64(chance * 2**32) & (_ERRORS - 1))]
        reading = max(depth[ray] + error, _NEAREST) if depth[ray] < reading else reading
        is_kept = chance >= lidar.dropouts
        scan.measured[np.uintp(beam)] = is_kept
        scan.ranges[np.uintp(beam)] = min(reading / scan.reach, 1.0) * is_kept
