"""Noticing that the robot was turned by hand, as in figure 5. Odometry knows nothing of that."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel, kernel, scratch
from ...geometry import Pose, compose
from ..cells import Grid, cell_of, confidence_of, is_on, model_of
from ..scans import Scan
from .graph import off_square
from .sightings import FLAT
from .solvers import Vector

_TURNS = np.radians(np.arange(-180, 180, 4.0))
_NONE, _COS, _SIN = len(_TURNS) // 2, np.cos(_TURNS), np.sin(_TURNS)
_IS_SMALL = np.abs(_TURNS) < math.radians(14)  # drift can explain these
# A large turn spoils the fit more. And it may only be a wing, or lay a corridor back on itself.
_HANDICAP = np.interp(np.abs(_TURNS), np.radians([33, 45]), [0, 1.5])
_STANDING = 0.05  # metres, within which it can be neither
_POINTS = 3 * 64
_KEPT = 64  # cells of the map to each side
_STARTLED, _HINT = 0.2, 0.25  # a fit so far below the usual, that a turn mends so far, is suspect
_SCANS, _STEPS, _APPEAL = 3, 8, 30  # for which a suspect is fitted to the map; tried; and watched
_SQUARE, _WANDER = math.radians(8), math.radians(1)  # of a wall from the axis; more for each step
_WALLS_SAY, _WALLS_MOST = 0.55, 2.0  # a wing at an angle looks the same, so walls prove nothing
_PROOF, _HASTY, _LATE = 1.7, 0.4, 0.1  # evidence; more from one scan alone; more for each step
_CLEARED, _DISPROOF = 0.3, 1.0  # the evidence below which a suspect is let go; the votes against


@dataclass
class Suspect:
    """A step before which the robot may have been turned."""

    step: int
    grid: Grid
    """The map around the robot, before the scans since were drawn on it."""
    before: Any
    """What else those may have spoilt."""
    poses: list[Pose]
    """The last before it, and those since by odometry alone."""
    axis: tuple[float, float]
    """The bearing of the building's axis, and its variance."""
    evidence: Vector = field(default_factory=lambda: np.zeros((2, len(_TURNS))))
    """For each turn, from the map and from the walls."""
    turn: float = 0.0
    """That which the graph now holds."""


class TurnWatch:
    """Suspects a turn where a scan fits the map badly, and lets later scans and walls judge."""

    def __init__(self) -> None:
        self.suspects: list[Suspect] = []
        self._usual, self._scans, self._fits = 0.0, 0, np.zeros(len(_TURNS))

    def is_startled(self, grid: Grid, scan: Scan, poses: tuple[Pose, Pose]) -> bool:
        """Whether a scan from the second pose would fit much better after a turn at the first."""
        bar = self._usual - _STARTLED if self._scans > 2 else -math.inf
        fit, gain = _glance(grid, scan, poses, bar, self._fits)
        self._scans += 1
        self._usual += (fit - self._usual) / min(self._scans, 20)
        return gain > _HINT

    def suspect(
        self, step: int, grid: Grid, pivot: Pose, axis: tuple[float, float], before: Any
    ) -> None:
        """Begin to judge a step."""
        (row, column), ledger = cell_of(grid, pivot[0], pivot[1]), grid.ledger.copy()
        bottom, left = max(row - _KEPT, 0), max(column - _KEPT, 0)
        ledger["row"] -= bottom
        ledger["column"] -= left
        near = Grid(grid.cells[bottom : row + _KEPT, left : column + _KEPT].copy(), ledger)
        self.suspects.append(Suspect(step, near, before, [pivot], axis))

    def judge(
        self, motion: Pose, scan: Scan, sightings: NDArray[Any]
    ) -> tuple[Suspect, float] | None:
        """Take in the next reading. Returns a suspect and its turn, once proved or disproved."""
        suspects, self.suspects = self.suspects, []
        for each in suspects:
            each.poses.append(pose := compose(each.poses[-1], motion))
            (fits, votes), (axis, variance), steps = each.evidence, each.axis, len(each.poses) - 1
            if steps <= _SCANS:
                _add_fits(each.grid, scan, (each.poses[0], pose), 1, fits)
            _add_walls(sightings, pose[2] - axis, variance + steps * _WANDER**2, votes)
            if each.turn:
                near = np.abs(_TURNS - each.turn) < _SQUARE
                if votes[_IS_SMALL].max() > votes[near].max() + _DISPROOF:
                    self.suspects = []
                    return each, 0.0
                is_open = steps < _APPEAL
            else:
                has_driven = math.dist(each.poses[0][:2], pose[:2]) > _STANDING
                evidence, turn = _verdict(fits / math.sqrt(min(steps, _SCANS)), votes, has_driven)
                if evidence > _PROOF + (_HASTY if steps == 1 else _LATE * steps * has_driven):
                    self.suspects = [each]
                    return each, turn
                is_open = evidence > _CLEARED and steps < _STEPS
            if is_open:
                self.suspects.append(each)
        return None


@hot_kernel
def _glance(
    grid: Grid, scan: Scan, poses: tuple[Pose, Pose], bar: float, fits: Vector
) -> tuple[float, float]:
    """A scan's fit and, if that is below a `bar`, roughly what the best turn would add."""
    fits[:] = 0.0
    _add_fits(grid, scan, poses, _NONE, fits)
    fit, best = fits[_NONE], -math.inf
    if fit < bar:
        _add_fits(grid, scan, poses, 2, fits)
        for notch in range(1, len(fits), 2):
            best = max(best, fits[notch]) if not _IS_SMALL[notch] else best
    return fit, best - fit


@hot_kernel
def _add_fits(grid: Grid, scan: Scan, poses: tuple[Pose, Pose], stride: int, fits: Vector) -> None:
    """Add the logarithm of how well a scan from the second pose fits after turns at the first.

    It is kept cheap: each beam says only that there is floor short of its echo, and none at it.
    """
    (ranges, measured, reach), (pivot, pose), count = scan, poses, 0
    xs, ys = scratch(_POINTS, np.float64), scratch(_POINTS, np.float64)
    blocked, beams = scratch(_POINTS, np.float64), len(ranges)
    for beam in range(0, beams, beams // 64 + 1):
        distance, bearing = ranges[beam] * reach, pose[2] + beam * math.tau / beams
        near = min(distance, min(ranges[beam - 1], ranges[(beam + 1) % beams]) * reach + 1)
        cos, sin = math.cos(bearing), math.sin(bearing)
        for along, state in ((near - 0.35, 0.0), (near * 0.6 - 0.2, 0.0), (distance, 1.0)):
            if measured[beam] and along > 0.15 and (state == 0 or ranges[beam] < 0.8):
                xs[count] = pose[0] - pivot[0] + along * cos
                ys[count] = pose[1] - pivot[1] + along * sin
                blocked[count], count = state, count + 1
    for notch in range(_NONE % stride, len(fits), stride):
        cos, sin, error, total = _COS[notch], _SIN[notch], 0.5, 3.0
        for at in range(count):
            x, y = pivot[0] + cos * xs[at] - sin * ys[at], pivot[1] + sin * xs[at] + cos * ys[at]
            cell = cell_of(grid, x, y)
            if is_on(grid, cell[0], cell[1]):
                weight = min(confidence_of(grid, grid.cells[cell]), 1.0)
                error += weight * (model_of(grid.cells[cell]) - blocked[at]) ** 2
                total += weight
        fits[notch] += math.log(total / error)


@hot_kernel
def _add_walls(sightings: NDArray[Any], heading: float, variance: float, votes: Vector) -> None:
    """Let each flat wall vote for the turns that would make it square to the axis."""
    for sighting in sightings:
        say = min(sighting["support"] - 1, 3) / 3 * (sighting["support"] > FLAT)
        for notch in range(len(votes)):
            off = off_square(heading + sighting["bearing"] + _TURNS[notch])
            votes[notch] += say * max(1 - off**2 / (_SQUARE**2 + 4 * variance), 0.0)


@kernel
def _verdict(fits: Vector, votes: Vector, has_driven: bool) -> tuple[float, float]:
    """The evidence for the likeliest turn against none, and that turn."""
    rival, straight = max(fits[_NONE - 1], fits[_NONE], fits[_NONE + 1]), 0.0
    totals = np.empty(len(fits))
    for notch in range(len(votes)):
        straight = max(straight, votes[notch] * _IS_SMALL[notch])
    for notch in range(len(votes)):
        walls = min(_WALLS_SAY * (votes[notch] - straight), _WALLS_MOST)
        totals[notch] = fits[notch] - rival + walls - _HANDICAP[notch] * has_driven
        totals[notch] -= 99 * _IS_SMALL[notch]
    best, mass, lean = totals.argmax(), 0.0, 0.0
    for offset in range(-2, 3):
        odds = math.exp(3 * (totals[(best + offset) % len(totals)] - totals[best]))
        mass, lean = mass + odds, lean + odds * offset
    return totals[best], _TURNS[best] + (_TURNS[1] - _TURNS[0]) * lean / mass
