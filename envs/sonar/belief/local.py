"""The local model: what one scan says of every map cell in range.

Cells are sorted by bearing once. Those between two beams then lie side by side and share their
four readings, so each such sector is one flat loop, which the compiler vectorises.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, scratch
from ..geometry import BEAM_SPACING, BEAMS, CELL, GROWTH, RANGE, Floats, Pose
from .networks import (
    C,
    Networks,
    R,
    Readings,
    confidence,
    interpretation,
    network,
    output,
    shared_input,
)
from .scans import Scan
from .warming import Footprint, warm

WINDOW = 64
"""The side of the local model in cells. The robot's cell is number WINDOW // 2."""
PHASES = 3
"""Positions across a cell to which the robot is rounded: 1.7 cm at worst."""
_LANES = 16
_SORTED = WINDOW**2
_SHARE = 0xFFF  # the bits of an opinion that hold r
_TICKS = 64  # entries to a sector in the index of bearings

# The classic inverse sensor model: the chance of an obstacle before, and at, an echo, less a half.
_EMPTY, _OCCUPIED = np.float32(-0.3), np.float32(0.22)
_FADE = np.float32(0.9)  # the share of that which is lost at full range, as the cone widens
_THICKNESS = np.float32(0.1 / RANGE)
_GROWTH = np.float32(GROWTH / RANGE)
_EVIDENCE = np.float32(3.5)  # confidence that a reading earns, on the scale of C's


class Stencil(NamedTuple):
    """The cells in range of each phase, by bearing, once round and two sectors more."""

    bearing: Floats
    """In sectors."""
    distance: Floats
    """Over the sonar's range."""
    slot: NDArray[np.uint16]
    """The flat index in the window."""
    first: NDArray[np.uint16]
    """For each tick of bearing, the first cell at or after it."""


class InverseModel(NamedTuple):
    """What turns a scan into a local model."""

    stencil: Stencil
    networks: Networks
    classic: bool
    """Whether it is Elfes and Moravec's model instead of the networks."""


@cache
def stencil() -> Stencil:
    """The one stencil, which all maps share."""
    rows, columns = np.divmod(np.arange(WINDOW**2), WINDOW) - np.array([[WINDOW // 2]] * 2)
    slots = np.flatnonzero(np.hypot(rows, columns) * CELL <= RANGE)
    phases = []
    for phase in range(PHASES**2):
        up, right = ((part + 0.5) / PHASES - 0.5 for part in divmod(phase, PHASES))
        y, x = rows[slots] - up, columns[slots] - right
        bearing = np.arctan2(y, x) / BEAM_SPACING % BEAMS
        order = np.argsort(bearing, kind="stable")
        order = np.concatenate((order, order[: 2 * len(order) // BEAMS + 2 * _LANES]))
        bearing = bearing[order] + BEAMS * (np.arange(len(order)) >= len(slots))
        first = np.searchsorted(bearing, np.arange((BEAMS + 1) * _TICKS + 1) / _TICKS)
        phases.append((bearing, np.hypot(y, x)[order] * CELL / RANGE, slots[order], first))
    bearings, distances, *indices = zip(*phases, strict=True)
    floats = (np.array(part, np.float32) for part in (bearings, distances))
    return Stencil._make((*floats, *(np.array(part, np.uint16) for part in indices)))


@hot_kernel
def nearest_readings(scan: Scan, beam: int) -> Readings:
    """The four readings around the sector from `beam` to the next, over the networks' range.

    An outer one that was not measured is replaced by its inner neighbour.
    """
    right, left = beam % BEAMS, (beam + 1) % BEAMS
    before, after = (beam - 1) % BEAMS, (beam + 2) % BEAMS
    sonar, measured, scale = scan.ranges, scan.measured, np.float32(scan.reach / RANGE)
    return (
        _rescale(sonar[before if measured[before] else right], scale),
        _rescale(sonar[right], scale),
        _rescale(sonar[left], scale),
        _rescale(sonar[after if measured[after] else left], scale),
    )


@hot_kernel
def _rescale(reading: np.float32, scale: np.float32) -> np.float32:
    return reading * scale if reading < 1 else np.float32(1)


@hot_kernel
def _opinion(blocked: np.float32, weight: np.float32) -> np.int32:
    """What a scan says of a cell, in one word, which is half the work to put in its place."""
    return np.int32(
        np.float32(weight).view(np.int32) & ~_SHARE | np.int32(blocked * np.float32(_SHARE))
    )


@hot_kernel
def opinion_of(word: np.int32) -> tuple[np.float32, np.float32]:
    """The paper's r, which is 1 where the robot would collide, and its -ln c."""
    blocked = np.float32(np.int32(word & _SHARE)) * np.float32(1 / _SHARE)
    return blocked, np.int32(word & ~_SHARE).view(np.float32)


@hot_kernel
def interpret(
    inverse: InverseModel, pose: Pose, scan: Scan, local: NDArray[np.int32], area: Footprint
) -> None:
    """Fill `local`, a flat window around the robot, with a scan's opinions; and warm `area`."""
    up, right = pose[1] / CELL + 0.5, pose[0] / CELL + 0.5
    phase = min(int((up - math.floor(up)) * PHASES), PHASES - 1) * PHASES
    phase += min(int((right - math.floor(right)) * PHASES), PHASES - 1)
    turned, cells = pose[2] / BEAM_SPACING, inverse.stencil
    whole = math.floor(turned)
    offset = min(turned - whole, 1 - 1e-9)
    bearings, distances, networks = cells.bearing[phase], cells.distance[phase], inverse.networks
    r, c, opinions = network(networks, R), network(networks, C), scratch(_SORTED, np.int32)
    first = start = _first_from(cells, phase, offset)
    for sector in range(BEAMS):
        warm(area, sector, BEAMS)
        edge, beam = np.float32(offset + sector), (sector - whole) % BEAMS
        stop, readings = (
            _first_from(cells, phase, offset + sector + 1),
            nearest_readings(scan, beam),
        )
        is_measured = scan.measured[beam] * scan.measured[(beam + 1) % BEAMS]
        trusted = np.float32(
            (scan.reach / RANGE if scan.reach < RANGE else 2) if is_measured else -1
        )
        to_r, to_c = shared_input(networks, R, readings), shared_input(networks, C, readings)
        # Whole vectors: what spills into the next sector is overwritten there.
        for step in range((np.int64(stop - start) + _LANES - 1) & -_LANES):
            at = start + np.uintp(step)
            far, between = distances[at], bearings[at] - edge
            if inverse.classic:
                blocked, weight = _sensor_model(readings, far, between)
            else:  # section 2: r = R(s, Δx), and -ln c = -ln C(s, Δx)
                blocked = interpretation(output(r, to_r, far, between))
                weight = confidence(output(c, to_c, far, between))
            opinions[at] = _opinion(blocked, weight if far <= trusted else np.float32(0))
        start = stop
    for index in range(WINDOW**2):
        local[index] = 0
    slot = cells.slot[phase]
    for index in range(first, start):
        local[slot[index]] = opinions[index]


@hot_kernel
def _first_from(cells: Stencil, phase: int, bearing: float) -> np.uintp:
    index = np.uintp(cells.first[phase, int(bearing * _TICKS)])
    while cells.bearing[phase, index] < bearing:
        index += np.uintp(1)
    return index


@hot_kernel
def _sensor_model(
    readings: Readings, distance: np.float32, bearing: np.float32
) -> tuple[np.float32, np.float32]:
    """Elfes and Moravec: empty up to the nearest beam's echo, occupied at it, unknown beyond.

    The occupied band is grown by the robot's radius, so that both mappers mean the same by M.
    """
    reading = readings[1] if bearing < 0.5 else readings[2]
    empty = distance - reading < -_GROWTH
    echo = (reading < 1) & (distance - reading < _THICKNESS + _GROWTH)
    strength = np.float32(empty | echo) * (np.float32(1) - _FADE * distance)
    return np.float32(0.5) + strength * (_EMPTY if empty else _OCCUPIED), _EVIDENCE * strength
