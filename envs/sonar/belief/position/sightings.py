"""Sightings: the nearest point of each surface in a scan.

Whatever its cone, a beam that faces a surface reads the distance to it exactly, and its neighbours
read more. So each valley in a scan is a sharp distance with a rough bearing. If the surface is a
flat wall, the valley's flanks make the bearing sharp too.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .....robot.body import Body
from ....common.kernels import hot_kernel, scratch
from ...geometry import wrap
from ..scans import Scan, scan_mounts
from .solvers import Vector

SIGHTING = np.dtype(
    [
        *((name, "f8") for name in ("distance", "bearing", "support")),
        *((name, "i4") for name in ("step", "is_paired", "stretch", "link")),
    ],
    align=True,
)
"""From the robot's centre. `support` is the number of beams that agree on a flat wall. If the
sighting began a `stretch` of walls, that is its bearing's place among the graph's unknowns, and
`link` the factor that ties it to its axis."""
FLAT = 1.6
"""The support from which a surface may be a wall."""

_LEVEL, _JITTER = 1.0125, 0.01  # a reading is level with the least within that factor, and metres
_TOUCHING = 0.1  # metres
_FLANK, _VOTES = 6, 12  # beams to either side that may hear the same wall; and to both
_INCIDENCES = math.radians(4), math.radians(55)  # below, jitter rules; above, echoes are lost
_WINDOW = math.radians(4.2)  # within which votes are for one wall
_OFF_MIDDLE = math.radians(11)  # the most that a wall's normal is from the valley's
_WIDTHS, _NARROWEST = 64, -10  # half cones that are counted, in degrees
_BANDS = 16  # of range
_MOST = 24  # sightings in a scan


class Ring(NamedTuple):
    """What is known of the sensor."""

    mounts: Vector
    """By band of range and by beam, the rightmost and the leftmost transducer that it may have come
    from: that one's bearing, and how far it sits along its axis and to the left of it."""
    widths: Vector
    """The evidence for each half cone. A real cone is seldom the stated one."""


def new_ring(body: Body, scan: Scan) -> Ring:
    """That of a body which takes such scans."""
    widths = np.zeros(_WIDTHS)
    _count_width(widths, 0.45 * body.sonar.cone, 2.0)  # a cone's very edge returns too little
    return Ring(_mounts(body, len(scan.ranges), scan.reach), widths)


@lru_cache(maxsize=16)
def _mounts(body: Body, beams: int, reach: float) -> Vector:
    x, y, axis = scan_mounts(body).T
    along, left = x * np.cos(axis) + y * np.sin(axis), y * np.cos(axis) - x * np.sin(axis)
    ranges = (np.arange(_BANDS)[:, None, None] + 0.5) * (reach / _BANDS)
    bearings = np.arange(beams)[:, None] * (math.tau / beams)
    off = (axis + np.arcsin((left / ranges).clip(-1, 1)) - bearings + math.pi) % math.tau - math.pi
    outside = 1e3 * np.maximum(np.abs(off) - math.pi / beams, 0)
    outermost = np.stack([(outside + side * off).argmin(axis=2) for side in (1, -1)], axis=2)
    return np.column_stack((axis, along, left))[outermost]


@hot_kernel
def find_sightings(ring: Ring, scan: Scan, step: int, found: NDArray[Any]) -> int:
    """Fill the first rows of `found`, and count them."""
    count, beams = 0, len(scan.ranges)
    for beam in range(beams):
        if not (scan.measured[beam] and _TOUCHING / scan.reach < scan.ranges[beam] < 1):
            continue
        right, left = _half_width(scan, beam, -1), _half_width(scan, beam, 1)
        if right and left and count < _MOST:
            middle, sighting = (beam + (left - right) / 2) * math.tau / beams, found[count]
            axis, along, aside, reading = _ping(ring, scan, beam, 1 if left < right else -1)
            distance = reading + along * math.cos(middle - axis) + aside * math.sin(middle - axis)
            off, support = _fit_wall(ring, scan, beam, middle, distance)
            sighting["bearing"] = middle + off * (1 if support > FLAT else 0.5)
            sighting["distance"], sighting["support"] = distance, support
            sighting["step"], sighting["is_paired"] = step, False
            count += 1
    return count


@hot_kernel
def _half_width(scan: Scan, beam: int, side: int) -> int:
    """The beams from a valley's bottom to the first that is not level with it, which may be a
    nearer surface. 0 if `beam` is not the bottom."""
    least, beams = scan.ranges[beam], len(scan.ranges)
    for step in range(1, beams // 3):
        other = (beam + side * step) % beams
        reading = scan.ranges[other]
        if not scan.measured[other]:
            continue
        if reading < least or (reading == least and side < 0):
            return step * (step > 1 and _LEVEL * reading + _JITTER / scan.reach < least)
        if reading >= min(_LEVEL * least + _JITTER / scan.reach, 1):
            return step
    return 0


@hot_kernel
def _ping(ring: Ring, scan: Scan, beam: int, side: int) -> tuple[float, float, float, float]:
    """The mount and the range behind a beam on that side of a valley."""
    mount = ring.mounts[int(scan.ranges[beam] * _BANDS), beam, int(side < 0)]
    squared = (scan.ranges[beam] * scan.reach) ** 2 - mount[2] ** 2
    return mount[0], mount[1], mount[2], math.sqrt(max(squared, 0.0)) - mount[1]


@hot_kernel
def _fit_wall(
    ring: Ring, scan: Scan, beam: int, middle: float, distance: float
) -> tuple[float, float]:
    """How far from a valley's `middle` a flat wall's normal would be, and the support for that.

    A beam on a flank hears the wall at its cone's edge, at a range r and so an incidence of
    arccos(distance / r): one vote. The two flanks differ by as much as the cone is misjudged.
    """
    votes, weights = scratch(_VOTES, np.float64), scratch(_VOTES, np.float64)
    beams, half_cone = len(scan.ranges), math.radians(ring.widths.argmax() + _NARROWEST)
    cos, sin, count, rights = math.cos(half_cone), math.sin(half_cone), 0, 0
    for side in (-1, 1):
        rights, before = count, math.inf
        for step in range(1, _FLANK + 1):
            other = (beam + side * step) % beams
            if not scan.measured[other]:
                continue
            if not scan.ranges[beam] <= scan.ranges[other] < 1:
                break
            axis, along, aside, reading = _ping(ring, scan, other, side)
            x, y = along + reading * cos, aside - side * reading * sin
            incidence = math.acos(min(distance / (math.hypot(x, y) + 1e-9), 1.0))
            if incidence > _INCIDENCES[1]:
                break
            if axis != before:  # one transducer may fill two beams
                votes[count] = wrap(axis + math.atan2(y, x) - side * incidence - middle)
                weights[count] = incidence**4 / (incidence**4 + _INCIDENCES[0] ** 4)
                count, before = count + (abs(votes[count]) < 2 * _OFF_MIDDLE), axis
    right, by_right = _mode(votes[:rights], weights)
    left, by_left = _mode(votes[rights:count], weights[rights:])
    _count_width(ring.widths, half_cone + (left - right) / 2, (by_right * by_left) ** 2)
    for vote in range(count):
        weights[vote] *= abs(votes[vote]) < _OFF_MIDDLE
    return _mode(votes[:count], weights)


@hot_kernel
def _mode(votes: Vector, weights: Vector) -> tuple[float, float]:
    """Where most votes lie, and how many."""
    mode, most = 0.0, 0.0
    for candidate in votes:
        support = shift = 0.0
        for index in range(len(votes)):
            gap = votes[index] - candidate
            share = weights[index] * max(1 - (gap / _WINDOW) ** 2, 0.0)
            support, shift = support + share, shift + share * gap
        if support > most:
            mode, most = candidate + shift / support, support
    return mode, most


@hot_kernel
def _count_width(widths: Vector, half_cone: float, weight: float) -> None:
    for degrees in range(_WIDTHS):
        apart = (math.degrees(half_cone) - degrees - _NARROWEST) / 2.5
        widths[degrees] += weight * max(1 - apart**2, 0.0)
