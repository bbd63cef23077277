"""The local model: what one scan says of the map cells in range.

The cells between two beams share their four readings, so each such sector is one flat loop, which
the compiler vectorises. It ends where the scan can have no confidence.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel, inline_kernel, merged_kernel, scratch
from ...geometry import BEAMS, GROWTH, RANGE, Floats, Pose
from ..networks import C, Networks, R, Readings, confidence, interpretation, network, output
from ..scans import Scan
from ..warming import PARTS, Footprint, warm
from .sectors import FURTHEST, ROW, UNITS, feed, find_reach, units_of
from .stencil import LONGEST, Listed, Stencil, list_cells, sectors_turned, warm_lists

CHUNK = 64
"""A local model can be read in pieces of this many cells."""
_CELLS, _READINGS = BEAMS * LONGEST + CHUNK, 4 * ROW
_AROUND = ((np.arange(BEAMS)[:, None] + np.arange(-1, 3)) % BEAMS).astype(np.uint8)
_ZERO = np.float32(0)

# The classic inverse sensor model: the chance of an obstacle before, and at, an echo, less a half.
_EMPTY, _OCCUPIED = np.float32(-0.3), np.float32(0.22)
_FADE = np.float32(0.9)  # the share of that which is lost at full range, as the cone widens
_THICKNESS = np.float32(0.1 / RANGE)
_GROWTH = np.float32(GROWTH / RANGE)
_EVIDENCE = np.float32(3.5)  # confidence that a reading earns, on the scale of C's


class InverseModel(NamedTuple):
    """What turns a scan into a local model."""

    stencil: Stencil
    networks: Networks
    classic: bool
    """Whether it is Elfes and Moravec's model instead of the networks."""


class Local(NamedTuple):
    """The cells that a scan speaks of."""

    place: NDArray[np.uint32]
    """As `Listed` has it."""
    blocked: Floats
    weight: Floats
    """What `opinion_of` reads."""
    reach: Floats
    """For each sector, a distance beyond which the weights are 0, over the sonar's range."""


@inline_kernel
def new_local() -> Local:
    """Room for a local model, good until the calling kernel returns."""
    place, reach = scratch(_CELLS, np.uint32), scratch(ROW, np.float32)
    return Local(place, scratch(_CELLS, np.float32), scratch(_CELLS, np.float32), reach)


@hot_kernel
def nearest_readings(scan: Scan, beam: int) -> Readings:
    """The four readings around the sector from `beam` to the next, over the networks' range.

    An outer one that was not measured is replaced by its inner neighbour.
    """
    around = _AROUND[beam % BEAMS]
    before, right, left, after = int(around[0]), int(around[1]), int(around[2]), int(around[3])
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
def interpret(
    inverse: InverseModel, pose: Pose, scan: Scan, width: int, local: Local, area: Footprint
) -> int:
    """Fill `local` for a map of that `width`, and warm `area`. Returns the number of cells."""
    warm_lists(inverse.stencil, pose)
    warm(area, 0)
    readings, is_measured = scratch(_READINGS, np.float32), scratch(ROW, np.float32)
    _sort_by_sector(scan, sectors_turned(pose), readings, is_measured)
    to_r, to_c = scratch(UNITS, np.float32), scratch(UNITS, np.float32)
    networks, reach = inverse.networks, local.reach
    if inverse.classic:
        for sector in range(BEAMS):
            echo = max(readings[ROW + sector], readings[2 * ROW + sector], _ZERO)
            reach[sector] = echo + _THICKNESS + _GROWTH
    else:
        feed(networks[R], readings, to_r)
        feed(networks[C], readings, to_c)
        find_reach(networks, to_c, reach, area)
    for sector in range(BEAMS):
        reach[sector] *= is_measured[sector]

    # Each cell's two outputs take the place of its two inputs, to spare the cache.
    cells = Listed(local.place, local.blocked, local.weight, scratch(ROW, np.uintp))
    limit = np.float32(scan.reach / RANGE) if scan.reach < RANGE else FURTHEST
    list_cells(inverse.stencil, pose, reach, limit, width, cells, area)
    r, c = network(networks, R), network(networks, C)
    for sector in range(BEAMS):
        warm(area, PARTS - BEAMS + sector)
        one, other = readings[ROW + sector], readings[2 * ROW + sector]
        fed_r, fed_c = units_of(to_r, sector), units_of(to_c, sector)
        for at in range(cells.first[sector], cells.first[sector + 1]):
            far, between = cells.distance[at], cells.bearing[at]
            if inverse.classic:
                blocked, weight = _sensor_model(one if between < 0.5 else other, far)
            else:
                blocked, weight = output(r, fed_r, far, between), output(c, fed_c, far, between)
            local.blocked[at], local.weight[at] = blocked, weight
    for at in range(cells.first[BEAMS], cells.first[BEAMS] + np.uintp(CHUNK)):
        local.place[at], local.blocked[at], local.weight[at] = 0, 0, 0
    return int(cells.first[BEAMS])


@merged_kernel
def _sort_by_sector(scan: Scan, turned: int, readings: Floats, is_measured: Floats) -> None:
    for at in range(_READINGS):
        readings[at] = 0
    for beam in range(BEAMS):
        sector = beam + turned - BEAMS * (beam + turned >= BEAMS)
        for index, reading in enumerate(nearest_readings(scan, beam)):
            readings[index * ROW + sector] = reading
        is_measured[sector] = scan.measured[beam] * scan.measured[_AROUND[beam, 2]] > 0


@merged_kernel
def opinion_of(local: Local, at: np.uintp, classic: bool) -> tuple[np.float32, np.float32]:
    """Section 2's r = R(s, Δx), which is 1 where the robot would collide, and its -ln C(s, Δx)."""
    blocked = local.blocked[at] if classic else interpretation(local.blocked[at])
    return blocked, confidence(local.weight[at]) if local.place[at] else _ZERO


@hot_kernel
def _sensor_model(reading: np.float32, distance: np.float32) -> tuple[np.float32, np.float32]:
    """Elfes and Moravec: empty up to the nearest beam's echo, occupied at it, unknown beyond.

    The occupied band is grown by the robot's radius, so that both mappers mean the same by M.
    """
    empty = distance - reading < -_GROWTH
    echo = (reading < 1) & (distance - reading < _THICKNESS + _GROWTH)
    strength = np.float32(empty | echo) * (np.float32(1) - _FADE * distance)
    return np.float32(0.5) + strength * (_EMPTY if empty else _OCCUPIED), _EVIDENCE * strength
