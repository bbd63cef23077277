"""What is close by, remembered for driving: the paper's "fast obstacle detection and avoidance".

M averages all scans, and the far ones miss soft furniture and blur doorways. For each cell this
keeps instead what the nearest scan said, and whether the robot has bumped into something there.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from ..belief.cells import Grid, cell_of
from ..belief.scans import Scan
from ..geometry import CELL, Floats, Pose, compose

NEAR = 1.3
"""Metres within which a scan speaks of hazards."""
UNSEEN = 255
# When a newer scan overrules an older, by their distances from the cell in centimetres. Soft
# furniture is silent from afar, so good news has to come from nearer than bad.
_SURE, _NEARER, _FURTHER = 40, 14, 25
_AGEING = 2  # each scan that is overruled makes the older one count as this much further off
_OLDEST = 150
_ALONE = 0.1  # metres by which such an echo is nearer than both of its neighbours


class Hazards(NamedTuple):
    """Layers over a map's grid."""

    clearance: NDArray[np.uint8]
    """Centimetres from the cell to the nearest echo."""
    seen_from: NDArray[np.uint8]
    """Centimetres from which that was measured, or UNSEEN."""
    bumps: NDArray[np.uint8]
    given_up: NDArray[np.uint8]
    """1 where a goal has proved fruitless."""


def new_hazards(shape: tuple[int, ...]) -> Hazards:
    """Nothing seen or felt."""
    clearance, bumps, given_up = (np.zeros(shape, np.uint8) for _ in range(3))
    return Hazards(clearance, np.full(shape, UNSEEN, np.uint8), bumps, given_up)


class Echoes(NamedTuple):
    """Points on the map where the near echoes of a scan can be."""

    x: Floats
    y: Floats


def near_echoes(pose: Pose, scan: Scan, *, likely: bool = False) -> Echoes:
    """Cones overlap, so between two beams nothing is nearer than the longer reading.

    That narrows every gap by up to a beam on each side. `likely` gives back half of that.
    """
    x, y = np.empty((2, 2 * len(scan.ranges)), np.float32)
    count = _place_echoes(pose, scan, Echoes(x, y), likely)
    return Echoes(x[:count], y[:count])


@hot_kernel
def _place_echoes(pose: Pose, scan: Scan, echoes: Echoes, likely: bool) -> int:
    count, beams = 0, len(scan.ranges)
    for half in range(2 * beams):
        beam = half // 2
        beside = min(scan.ranges[beam - 1], scan.ranges[(beam + 1) % beams])
        # An echo in one beam alone can be all that soft furniture gives, so it stays.
        spread = likely and half % 2 == 0 and (beside - scan.ranges[beam]) * scan.reach < _ALONE
        right, left = (beam - spread) % beams, ((half + 1) // 2 + spread) % beams
        distance = max(scan.ranges[right], scan.ranges[beam], scan.ranges[left]) * scan.reach
        if scan.measured[right] and scan.measured[left] and distance < min(NEAR + 0.5, scan.reach):
            bearing = pose[2] + half * math.pi / beams
            echoes.x[count] = pose[0] + distance * math.cos(bearing)
            echoes.y[count] = pose[1] + distance * math.sin(bearing)
            count += 1
    return count


@hot_kernel
def clearance_at(x: float, y: float, echoes: Echoes) -> float:
    """Metres from a point to the nearest echo."""
    nearest = np.float32(4)
    for index in range(len(echoes.x)):
        across, up = echoes.x[index] - np.float32(x), echoes.y[index] - np.float32(y)
        squared = across * across + up * up
        nearest = squared if squared < nearest else nearest
    return math.sqrt(nearest)


@hot_kernel
def note_scan(hazards: Hazards, grid: Grid, pose: Pose, measured: Floats, echoes: Echoes) -> None:
    """Record the clearance of the cells around the robot."""
    row, column = cell_of(grid, pose[0], pose[1])
    centre_x, centre_y = round(pose[0] / CELL) * CELL, round(pose[1] / CELL) * CELL
    span, whole = int(NEAR / CELL), True
    for flag in measured:
        whole &= flag > 0
    for up in range(-span, span + 1):
        for right in range(-span, span + 1):
            x, y, cell = centre_x + right * CELL, centre_y + up * CELL, (row + up, column + right)
            distance = math.sqrt((x - pose[0]) ** 2 + (y - pose[1]) ** 2)
            if distance > NEAR or not (whole or _was_measured(pose, measured, x, y)):
                continue
            clearance, before = clearance_at(x, y, echoes), int(hazards.seen_from[cell])
            roomier = 100 * clearance - 5 > hazards.clearance[cell]
            if 100 * distance > (max(before - _NEARER, _SURE) if roomier else before + _FURTHER):
                hazards.seen_from[cell] = min(before + _AGEING, _OLDEST)
                continue
            if _in_shadow(pose, x, y, distance, echoes):
                continue
            hazards.clearance[cell], hazards.seen_from[cell] = 100 * clearance, 100 * distance


@hot_kernel
def _was_measured(pose: Pose, measured: Floats, x: float, y: float) -> bool:
    bearing = math.atan2(y - pose[1], x - pose[0]) - pose[2]
    return measured[round(bearing / math.tau * len(measured)) % len(measured)] > 0


@hot_kernel
def _in_shadow(pose: Pose, x: float, y: float, distance: float, echoes: Echoes) -> bool:
    """Whether a point lies well behind an echo, where the scan says nothing."""
    cos, sin = (x - pose[0]) / (distance + 1e-9), (y - pose[1]) / (distance + 1e-9)
    hidden = False
    for index in range(len(echoes.x)):
        across, up = echoes.x[index] - pose[0], echoes.y[index] - pose[1]
        along = across * cos + up * sin
        hidden |= (along < distance - 0.12) & (abs(across * sin - up * cos) < 0.14 * along)
    return hidden


@hot_kernel
def note_bump(hazards: Hazards, grid: Grid, pose: Pose) -> None:
    """Mark the cells just ahead, where the robot has found that it cannot go."""
    for ahead in (1.0 * CELL, 2.0 * CELL):
        for aside in (-0.8 * CELL, 0.0, 0.8 * CELL):
            x, y, _ = compose(pose, (ahead, aside, 0.0))
            cell = cell_of(grid, x, y)
            hazards.bumps[cell] = min(hazards.bumps[cell] + 1, 100)
