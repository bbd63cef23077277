"""The map cells in a sonar's range, listed by the sector between two beams, nearest first.

Indoors a scan has nothing to say of two thirds of them, so each list is read only as far as needed.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import LINE, hot_kernel, prefetch
from ...geometry import BEAM_SPACING, BEAMS, CELL, RANGE, Floats, Pose
from ...worlds.fans import Box
from ..warming import PARTS, Footprint, warm

WINDOW = 64
"""The side of the local model in cells. The robot's cell is number WINDOW // 2."""
LONGEST = 160
"""The most cells in a list."""
_PHASES = 3  # positions across a cell to which the robot is rounded: 1.7 cm at worst
_SHIFTS = (np.arange(_PHASES) + 0.5) / _PHASES - 0.5
_TICKS = 16  # headings across a sector; a list is a tick wider than that, to serve a whole tick
_QUARTER = BEAMS // 4  # the sectors that are listed: the others are the same, turned
_TICK = 15 * 2**12  # in the unit of a listed bearing, which has 20 bits
_SECTOR = _TICKS * _TICK
_STEPS = 32  # distances in the sonar's range at which a list can be cut
_LANES = 16
# How far down, up, left and right each sector can go, in cells for each unit of reach.
_ANGLES = (np.arange(BEAMS)[:, None] + np.arange(3)) * BEAM_SPACING
_WAYS = np.array([-np.sin(_ANGLES), np.sin(_ANGLES), -np.cos(_ANGLES), np.cos(_ANGLES)])
_OUTWARD = (_WAYS.max(axis=2) * RANGE / CELL).astype(np.float32)


class Stencil(NamedTuple):
    """Both are indexed [phase up, phase right, tick, sector]."""

    cells: NDArray[np.uint32]
    """A word for each: its bearing from the tick, its row and its column. Ones fill a list."""
    within: NDArray[np.uint8]
    """For each step of distance, how many lie before its end, in whole vectors."""


class Listed(NamedTuple):
    """Cells around a pose, sector by sector. Sector 0 is the first to start left of the x axis."""

    place: NDArray[np.uint32]
    """The flat index on the map, from the window's corner. 0 for one that only fills a vector."""
    distance: Floats
    """Over the sonar's range."""
    bearing: Floats
    """From 0 to 1 across its sector."""
    first: NDArray[np.uintp]
    """Where each sector's cells begin, and the last one's end."""


@cache
def stencil() -> Stencil:
    """The one stencil, which all maps share."""
    rows, columns = np.indices((WINDOW, WINDOW)).reshape(2, -1) - WINDOW // 2
    in_range = np.hypot(rows, columns) * CELL <= RANGE
    rows, columns, shape = rows[in_range], columns[in_range], (_PHASES, _PHASES, _TICKS, _QUARTER)
    cells = np.full((*shape, LONGEST), 2**32 - 1, np.uint32)
    within = np.empty((*shape, _STEPS + 1), np.uint8)
    ends = np.append(np.arange(1, _STEPS + 1) / _STEPS, np.inf)
    spots = rows % WINDOW << 6 | columns % WINDOW
    for up, right, sector in np.ndindex(_PHASES, _PHASES, _QUARTER):
        y, x = rows - _SHIFTS[up], columns - _SHIFTS[right]
        bearing = np.rint(np.arctan2(y, x) / BEAM_SPACING * _SECTOR).astype(int) - sector * _SECTOR
        # The robot's own cell counts as lying along the x axis, where the last quarter ends.
        bearing[(y == 0) & (x == 0)] += _QUARTER * _SECTOR - 1
        distance, ticks = np.hypot(y, x) * CELL / RANGE, bearing // _TICK
        near = np.flatnonzero((ticks >= 0) & (ticks < 2 * _TICKS))
        near = near[np.argsort(distance[near], kind="stable")]
        for tick in range(_TICKS):
            listed = near[(ticks[near] >= tick) & (ticks[near] <= tick + _TICKS)]
            words = (bearing[listed] - tick * _TICK) << 12 | spots[listed]
            cells[up, right, tick, sector, : len(listed)] = words
            within[up, right, tick, sector] = np.searchsorted(distance[listed], ends)
    return Stencil(cells, (within + _LANES - 1) // _LANES * _LANES)


@hot_kernel
def sectors_turned(pose: Pose) -> int:
    """The number of the sector that the robot's first beam begins."""
    return _heading(pose) // _SECTOR % BEAMS


@hot_kernel
def box_of(reach: Floats) -> Box:
    """One that holds each sector's cells within its `reach`. It counts from the robot's cell."""
    down = up = left = right = np.int32(0)
    for sector in range(BEAMS):
        down = max(down, np.int32(reach[sector] * _OUTWARD[0, sector]))
        up = max(up, np.int32(reach[sector] * _OUTWARD[1, sector]))
        left = max(left, np.int32(reach[sector] * _OUTWARD[2, sector]))
        right = max(right, np.int32(reach[sector] * _OUTWARD[3, sector]))
    return Box(-int(down) - 1, -int(left) - 1, int(down + up) + 3, int(left + right) + 3)


@hot_kernel
def warm_lists(stencil: Stencil, pose: Pose) -> None:
    """Ask for the start of each list that `list_cells` will read."""
    up, right, tick = _phase(pose[1]), _phase(pose[0]), _heading(pose) // _TICK % _TICKS
    for _ in range(4):
        for part in range(_QUARTER):
            prefetch(np.int64(stencil.within[up, right, tick, part].ctypes.data))
            for line in range(5):
                prefetch(np.int64(stencil.cells[up, right, tick, part].ctypes.data) + LINE * line)
        up, right = _PHASES - 1 - right, up


@hot_kernel
def list_cells(
    stencil: Stencil,
    pose: Pose,
    reach: Floats,
    limit: np.float32,
    width: int,
    listed: Listed,
    area: Footprint,
) -> None:
    """List at least each sector's cells within its `reach`, but none beyond `limit`.

    It warms the middle parts of `area`.
    """
    up, right = _phase(pose[1]), _phase(pose[0])
    tick, edge = _heading(pose) // _TICK % _TICKS, np.int32(_heading(pose) % _TICK)
    centre, by_row, by_column = np.int32(WINDOW // 2 * (width + 1)), np.int32(width), np.int32(1)
    listed.first[0] = count = np.uintp(0)
    for quarter in range(4):
        y, x = np.float32(_SHIFTS[up]), np.float32(_SHIFTS[right])
        cells, within = stencil.cells[up, right, tick], stencil.within[up, right, tick]
        for part in range(_QUARTER):
            sector = quarter * _QUARTER + part
            warm(area, PARTS - 2 * BEAMS + sector)
            step = min(np.uintp(reach[sector] * np.float32(_STEPS)), np.uintp(_STEPS))
            length = within[part, step] if reach[sector] else 0
            for index in range(length):
                word, at = cells[part, index], count + np.uintp(index)
                row, column = np.int32(word << 20) >> 26, np.int32(word << 26) >> 26
                squared = (np.float32(row) - y) ** 2 + (np.float32(column) - x) ** 2
                bearing = np.int32(np.int32(word >> 12) - edge)
                listed.distance[at] = far = np.sqrt(squared) * np.float32(CELL / RANGE)
                listed.bearing[at] = np.float32(bearing) * np.float32(1 / _SECTOR)
                place = np.int32(centre + np.int32(row * by_row) + np.int32(column * by_column))
                counts = (bearing >= 0) & (bearing < _SECTOR) & (far <= limit)
                counts &= (far > 0) | (quarter == 3)  # each quarter lists the robot's cell
                listed.place[at] = place if counts else np.int32(0)
            listed.first[sector + 1] = count = count + np.uintp(length)
        up, right, by_row, by_column = _PHASES - 1 - right, up, np.int32(-by_column), by_row


@hot_kernel
def _heading(pose: Pose) -> int:
    return math.floor(pose[2] * (_SECTOR / BEAM_SPACING) + 0.5)


@hot_kernel
def _phase(metres: float) -> int:
    cells = metres / CELL + 0.5
    return min(int((cells - math.floor(cells)) * _PHASES), _PHASES - 1)
