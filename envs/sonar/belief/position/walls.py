"""Walls in single scans, as factors of the pose graph.

Whatever its cone, a sonar reads the distance to a flat wall exactly on the beams that face it. So
as the robot drives along one, the change in that distance tells its heading to a fraction of a
degree. This holds only for walls that are square to the building, which the compass vouches for.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .....robot.body import SonarLayout
from ....common.kernels import hot_kernel, scratch
from ...geometry import BEAM_SPACING
from ..log import scan_in
from ..scans import Scan
from .compass import Direction
from .graph import BEARING, DISTANCE, Factor, GraphState, add_factor, add_unknown
from .solvers import Vector

_LEVEL = math.cos(math.radians(9))  # readings nearer the least than this share are level with it
_STEEPEST = math.cos(math.radians(42))  # of incidence, for the first reading that is not
_ASKEW = math.radians(12)  # the most that a wall may seem to be off the axis
_BELIEF, _EARNED = 3.0, 0.5  # the scans that the first guess is worth; the share that must agree
_VOTE, _DISTANCE = math.radians(1.1), 0.05  # standard deviations, at first guess
_RESAMPLED = 3.5  # times worse is a vote, from a ring whose beams lie between the scan's
_WINDOW = math.radians(4.2)  # within which votes are for one wall
_FLANK, _VOTES = 5, 128  # beams to either side of a wall's nearest point that may still hear it
_INCIDENCES = math.radians(8), math.radians(55)  # below, jitter rules; above, echoes are lost
_SLACK = math.radians(2)
_FEWEST = 2.5  # votes
_SHARED = 0.1  # of a vote's variance does not average out within a scan
_WIDTHS, _NARROWEST = 64, -20  # half cones that are counted, in degrees

# A sighting continues a wall that was seen within so many steps and metres, unless that is already
# so long: real walls bend.
_STEPS, _GAP, _LONGEST = 5, 2.2, 6.0
_GATE, _WANDER = 1.25, math.radians(1.5)  # standard deviations; and the heading's along a wall

_SIGHTING = np.dtype([(name, "i8") for name in ("step", "axis", "quarter", "anchor", "offset")])
"""A wall as one scan saw it. It lies the unknown at `offset` beyond the position at `anchor`."""


class Walls(NamedTuple):
    """What is remembered from scan to scan."""

    recent: NDArray[Any]
    """The last sightings."""
    widths: Vector
    """How often each half cone has been seen. A real cone is seldom the stated one."""


def new_walls(cone: float) -> Walls:
    """None seen yet, by a sonar whose `cone` is said to be so many radians."""
    walls = Walls(np.zeros(24, _SIGHTING), np.zeros(_WIDTHS))
    _count_width(walls.widths, 0.45 * cone, 1.5)  # the very edge of a cone returns too little
    return walls


@hot_kernel
def off_square(angle: float) -> float:
    """How far an angle is from the nearest multiple of a right angle."""
    return angle - math.pi / 2 * math.floor(angle / (math.pi / 2) + 0.5)


class ScanCompass:
    """The direction of the walls in single scans. It is precise on a clean ring facing clean walls,
    and misleading otherwise, so it must earn its say: by agreeing with itself from scan to scan."""

    def __init__(self, walls: Walls, scales: Vector, sonar: SonarLayout) -> None:
        askew = max(abs(math.remainder(mount[2], BEAM_SPACING)) for mount in sonar.mounts)
        self._vote = _VOTE * (_RESAMPLED if askew > _SLACK else 1)
        self._walls, self._scales, self._before = walls, scales, math.nan
        self._agreed, self._tried = _BELIEF * 0.6, _BELIEF

    def read(self, row: Any, reach: float, doubt: float) -> Direction | None:
        """Take in a log's next row, in whose move the heading has gained the variance `doubt`."""
        bearing, support = _vote(self._walls, row, reach, _WINDOW)
        expected, self._before = self._before - row["motion"][2], math.nan
        if support < _FEWEST:
            return None
        self._before, spread = bearing, self._vote * math.sqrt(1 / support + _SHARED)
        if not math.isnan(expected):
            agrees = abs(math.remainder(bearing - expected, math.pi / 2)) < math.sqrt(
                2 * doubt + (_WINDOW / 3) ** 2
            )
            self._agreed, self._tried = 0.97 * self._agreed + agrees, 0.97 * self._tried + 1
        is_earned = self._agreed > _EARNED * self._tried
        # What it said before it lost its say counts for little, too.
        self._scales[BEARING] = 1 if is_earned else 5
        return Direction(BEARING, bearing, spread) if is_earned else None


@hot_kernel
def _vote(walls: Walls, row: Any, reach: float, window: float) -> tuple[float, float]:
    """The bearing, up to right angles, that most walls in a scan have, and the votes for it.

    The least reading d off a flat wall is its distance. A beam beside it hears the wall at its
    cone's edge, at a range r and so an incidence of arccos(d / r): one vote for the wall's normal.
    """
    (ranges, measured, _), votes, count = scan_in(row, reach), scratch(_VOTES, np.float64), 0
    for beam in range(len(ranges)):
        _facing(scan_in(row, reach), beam, walls.widths)
    beams, half_cone = len(ranges), math.radians(walls.widths.argmax() + _NARROWEST)
    for beam in range(beams):
        least, after = ranges[beam], (beam + 1) % beams
        slope = measured[beam - 1] * (least > ranges[beam - 1])
        if slope + measured[after] * (least >= ranges[after]) or not measured[beam]:
            continue
        for side in (-1, 1):
            for step in range(1, _FLANK + 1):
                other = (beam + side * step) % beams
                if not measured[other]:
                    continue
                if not least <= ranges[other] < 1:
                    break
                incidence = math.acos(least / ranges[other])
                aside = step * math.tau / beams - half_cone - incidence
                usable = _INCIDENCES[0] < incidence < _INCIDENCES[1] and count < _VOTES
                if usable and abs(aside) < max(half_cone, math.pi / beams) + _SLACK:
                    votes[count], count = beam * math.tau / beams + side * aside, count + 1
    bearing, most = 0.0, 0.0
    for candidate in range(count):
        support = shift = 0.0
        for index in range(count):
            gap = off_square(votes[index] - votes[candidate])
            share = max(1 - (gap / window) ** 2, 0.0)
            support, shift = support + share, shift + share * gap
        if support > most:
            bearing, most = votes[candidate] + shift / support, support
    return bearing, most


@hot_kernel
def add_walls(
    graph: GraphState, walls: Walls, row: Any, reach: float, step: int, axis: int
) -> None:
    """Add the distances to those walls in a scan that are square to the unknown at `axis`."""
    scan, heading = scan_in(row, reach), graph.unknowns[graph.steps[step]["place"] + 2]
    for beam in range(len(scan.ranges)):
        turn = heading + _facing(scan, beam, walls.widths) - graph.unknowns[axis]
        if not math.isnan(turn) and abs(off_square(turn)) < _ASKEW:
            distance = float(scan.ranges[beam]) * reach
            _add_distance(graph, walls.recent, step, axis, turn - off_square(turn), distance)


@hot_kernel
def _facing(scan: Scan, beam: int, widths: Vector) -> float:
    """Roughly the bearing of a wall's normal, if `beam` reads its distance, or else NaN.

    A wall that both flanks show also tells how wide the cone is.
    """
    if not (scan.measured[beam] and 0.03 < scan.ranges[beam] < 1):
        return math.nan
    (right, to_right), (left, to_left) = _flank(scan, beam, -1), _flank(scan, beam, 1)
    if not (right and left and to_right + to_left):
        return math.nan
    spacing, half_cone = math.tau / len(scan.ranges), math.radians(widths.argmax() + _NARROWEST)
    by_left, by_right = (beam + left) * spacing - to_left, (beam - right) * spacing + to_right
    if not (to_right and to_left):
        return by_left - half_cone if to_left else by_right + half_cone
    _count_width(widths, (by_left - by_right) / 2, 1.0)
    return (by_left + by_right) / 2


@hot_kernel
def _flank(scan: Scan, beam: int, side: int) -> tuple[int, float]:
    """The beams from a valley's bottom to the first that is not level with it, and that one's
    incidence if it may have heard the same wall. No beams if `beam` is not the bottom."""
    least, beams = scan.ranges[beam], len(scan.ranges)
    for step in range(1, beams // 4 + 1):
        other = (beam + side * step) % beams
        reading = scan.ranges[other]
        if not scan.measured[other]:
            continue
        if reading < least or (reading == least and side < 0):
            break
        if least < _LEVEL * reading or reading >= 1:
            is_wall = reading < 1 and least > _STEEPEST * reading
            return step, math.acos(least / reading) if is_wall else 0.0
    return 0, 0.0


@hot_kernel
def _count_width(widths: Vector, half_cone: float, weight: float) -> None:
    for degrees in range(_WIDTHS):
        apart = (math.degrees(half_cone) - degrees - _NARROWEST) / 2
        widths[degrees] += weight * max(1 - apart**2, 0.0)


@hot_kernel
def _add_distance(
    graph: GraphState, recent: NDArray[Any], step: int, axis: int, turn: float, distance: float
) -> None:
    """Join a sighting to the wall that it fits best, or else begin a new one."""
    unknowns, here, quarter = (
        graph.unknowns,
        graph.steps[step]["place"],
        round(turn / (math.pi / 2)) % 4,
    )
    cos, sin = math.cos(unknowns[axis] + turn), math.sin(unknowns[axis] + turn)
    best, anchor, offset, oldest = 1.0, here, 0, 0
    for index in range(len(recent)):
        seen, age = recent[index], step - recent[index]["step"]
        oldest = index if seen["step"] < recent[oldest]["step"] else oldest
        if seen["axis"] != axis or seen["quarter"] != quarter or not 0 < age <= _STEPS:
            continue
        there, first = graph.steps[seen["step"]]["place"], seen["anchor"]
        x, y = unknowns[here] - unknowns[there], unknowns[here + 1] - unknowns[there + 1]
        along = y * cos - x * sin
        x, y = unknowns[here] - unknowns[first], unknowns[here + 1] - unknowns[first + 1]
        miss = x * cos + y * sin + distance - unknowns[seen["offset"]]
        spread = math.sqrt(2 * (_DISTANCE * graph.scales[DISTANCE]) ** 2 + (_WANDER * along) ** 2)
        length = math.hypot(x, y)
        misfit = abs(miss) / (_GATE * spread) + 0.1 * age
        if abs(along) < _GAP and length < _LONGEST and misfit < best:
            best, anchor, offset = misfit, first, seen["offset"]
    offset, new = offset or add_unknown(graph, distance), recent[oldest]
    new["step"], new["axis"], new["quarter"] = step, axis, quarter
    new["anchor"], new["offset"] = anchor, offset
    x, y = math.cos(turn), math.sin(turn)
    add_factor(graph, Factor(DISTANCE, here, anchor, -distance, _DISTANCE, axis, x, y, offset))
