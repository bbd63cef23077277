"""Scans: from any robot's transducers to ranges at even bearings about its centre."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....robot.body import COLUMBUS, Body
from ...common.kernels import hot_kernel, scratch
from ..geometry import BEAM_SPACING, BEAMS, RANGE, Floats, compose, wrap

Pings = NDArray[np.float64]
"""A row a reading: x, y and bearing of its transducer in the robot's frame, and its range.
The range is infinite for no echo, and NaN for no measurement."""
Mounts = NDArray[Any]
_MOUNT = np.dtype([(name, "f8") for name in ("x", "y", "bearing", "cos", "sin")])
_COS, _SIN = (wave(np.arange(BEAMS) * BEAM_SPACING) for wave in (np.cos, np.sin))


class Scan(NamedTuple):
    """Ranges from the robot's centre at even bearings, counter-clockwise from straight ahead."""

    ranges: Floats
    """Over `reach`. 1 is no echo."""
    measured: Floats
    """0 where a bearing has no reading. Its range is then 0 too, so it is never taken for free."""
    reach: float


def new_scan(reach: float, bearings: int = BEAMS) -> Scan:
    """Room for a scan."""
    ranges, measured = np.zeros((2, bearings), np.float32)
    return Scan(ranges, measured, float(reach))


def scan_of(pings: Pings, cone: float, reach: float) -> Scan:
    """The scan that transducers with a `cone` of that many radians have taken."""
    scan = new_scan(reach)
    to_bearings(mounts_of(pings), pings[:, 3].copy(), float(cone), scan)
    return scan


def pooled(scan: Scan, bearings: int, cone: float, reach: float) -> Scan:
    """A lidar's scan with fewer bearings, each of which takes the nearest reading in its `cone`."""
    coarse = new_scan(min(reach, scan.reach), bearings)
    _pool(scan, float(cone), coarse)
    return coarse


def as_ring(scan: Scan) -> Scan:
    """A lidar's scan as a faultless sonar ring would have heard it."""
    return pooled(scan, BEAMS, COLUMBUS.sonar.cone, RANGE)


@hot_kernel
def _pool(scan: Scan, cone: float, coarse: Scan) -> None:
    rays, beams = len(scan.ranges), len(coarse.ranges)
    half = max(cone / 2 * rays / math.tau, 0.5)
    for beam in range(beams):
        middle, nearest = beam * rays / beams, math.inf
        for ray in range(math.ceil(middle - half), math.floor(middle + half) + 1):
            if scan.measured[ray % rays]:
                nearest = min(nearest, scan.ranges[ray % rays] * (scan.reach / coarse.reach))
        coarse.measured[beam] = nearest < math.inf
        coarse.ranges[beam] = min(nearest, 1.0) * coarse.measured[beam]


def mounts_of(places: NDArray[np.float64]) -> Mounts:
    """Rows that start with x, y and bearing, as `to_bearings` takes them."""
    bearings = places[:, 2]
    return np.column_stack((places[:, :3], np.cos(bearings), np.sin(bearings))).view(_MOUNT)[:, 0]


def scan_mounts(body: Body) -> NDArray[np.float64]:
    """The x, y and bearing of every transducer, at each of the body's scan turns."""
    turns, mounts = body.scan_turns, body.sonar.mounts
    return np.array([compose((0.0, 0.0, turn), mount) for turn in turns for mount in mounts])


def scan_reach(body: Body) -> float:
    """Metres from the centre that a reading of 1 stands for: 3.2, unless the sonars fall short."""
    outward = min(x * math.cos(angle) + y * math.sin(angle) for x, y, angle in body.sonar.mounts)
    return min(RANGE, body.sonar.max_range + outward)


def scan_duration(body: Body) -> float:
    """Seconds for one scan, with the turns that it takes."""
    turns = np.diff([0.0, *body.scan_turns])
    turned = np.abs(turns).sum() + abs(wrap(float(body.scan_turns[-1])))
    return float(body.scan_time * len(body.scan_turns) + turned / body.turn_rate)


@hot_kernel
def to_bearings(mounts: Mounts, ranges: NDArray[np.float64], cone: float, scan: Scan) -> None:
    """Each bearing takes the nearest echo that falls to it, or else whose cone covers it."""
    own, covering = scratch(BEAMS, np.float64), scratch(BEAMS, np.float64)
    for beam in range(BEAMS):
        own[beam] = covering[beam] = math.inf
    narrow, wide = math.cos(BEAM_SPACING / 2) - 1e-12, math.cos(max(cone, BEAM_SPACING) / 2) - 1e-12
    for index in range(len(ranges)):
        if math.isnan(ranges[index]):
            continue
        mount, along = mounts[index], min(max(ranges[index], 1e-100), 2 * scan.reach)
        x, y = mount["x"] + along * mount["cos"], mount["y"] + along * mount["sin"]
        distance = math.sqrt(x * x + y * y)
        for beam in range(BEAMS):
            ahead = x * _COS[beam] + y * _SIN[beam]
            falls = (ahead >= narrow * distance) & (distance < own[beam])
            covers = (ahead >= wide * distance) & (distance < covering[beam])
            own[beam] = distance if falls else own[beam]
            covering[beam] = distance if covers else covering[beam]
    for beam in range(BEAMS):
        distance = own[beam] if own[beam] < math.inf else covering[beam]
        scan.measured[beam] = distance < math.inf
        scan.ranges[beam] = min(distance / scan.reach, 1.0) * scan.measured[beam]
