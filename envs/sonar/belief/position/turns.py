"""Noticing that the robot was turned by hand, as in figure 5. Odometry knows nothing of that."""

import math
from typing import Any, NamedTuple

import numpy as np

from ....common.kernels import hot_kernel, scratch
from ...geometry import Pose, compose
from ..cells import Grid, cell_of, confidence_of, is_on, model_of
from ..fusion import MapState
from ..local import InverseModel
from ..log import Log, scan_in
from .base import Poses
from .graph import Graph
from .overlay import overlay
from .solvers import Vector
from .submaps import coarsen, direction_of, draw_submap
from .walls import off_square

_NOTCHES, _POINTS = 36, 3 * 256
_FINE, _NEAR = math.radians(4), np.arange(-2, 3)
_TURNS = np.radians(np.arange(-180, 180, 4.0))
_IS_SMALL = np.abs(_TURNS) < math.radians(14)  # drift can explain these
# Turning a path back on itself fits any corridor, so a large turn needs more evidence.
_HANDICAP = np.where(_IS_SMALL, 99, 1.5 * (np.abs(_TURNS) > 1.1))
_BEFORE = 10  # scans before a suspected turn that it is judged by
_HINT, _ABOVE_USUAL = 0.35, 0.55  # the least hint that raises a suspicion
_PROOFS = {0: 2.9, 2: 1.8, 5: 2.1}  # the evidence that is needed, so many steps after the turn
_CLEAN = -0.7  # the mean hint of a sonar that fits its map well. A harsher one needs more evidence
_EDGE = 2.0  # the least wall that a submap must show
_VETO = math.radians(6)
_PERFECT, _WALLS_SAY, _WALLS_VARY = 0.005, 0.3, math.radians(3.5)


class Turn(NamedTuple):
    """The step before which the robot was turned, and by how many radians."""

    step: int
    angle: float
    before: Poses
    """The last poses before it, as they were until then."""


class _Suspect(NamedTuple):
    step: int
    before: Poses
    """The poses up to it, before later scans have pulled at them."""
    hints: Vector
    """For each of `_TURNS`."""
    axis: float | None


class TurnWatch:
    """Suspects a turn where a scan would fit the map better for one, and lets later scans judge."""

    def __init__(self, right_angles: bool) -> None:
        self._right_angles, self._hints, self._usual = right_angles, np.zeros(_NOTCHES), 0.0
        self._suspects: list[_Suspect] = []
        self._harshness = 0.0

    def check(self, graph: Graph, log: Log, map: MapState, axis: float | None) -> Turn | None:
        """Take in the log's last reading, whose pose the graph has. `axis` is the building's."""
        step, pivot = len(log) - 1, graph.pose(len(log) - 2)
        hint = _hint(map.grid, log.rows[step], log.reach, pivot, graph.pose(step), self._hints)
        if hint > max(_HINT, self._usual + _ABOVE_USUAL) and step > 3:
            notches = np.arange(_NOTCHES) * math.tau / _NOTCHES
            hints = np.interp(_TURNS, notches, self._hints, period=math.tau)
            before = graph.poses(max(step - _BEFORE, 0), step)
            self._suspects.append(_Suspect(step, before, hints - self._usual / 2, axis))
        self._usual += 0.2 * (hint - self._usual)
        self._harshness += (min(hint, 0.5) - _CLEAN - self._harshness) / min(step, 30)
        self._suspects = [each for each in self._suspects if step - each.step <= max(_PROOFS)]
        for suspect in self._suspects:
            if proof := _PROOFS.get(step - suspect.step):
                evidence, angle = self._judge(suspect, log, map.inverse)
                if evidence > proof + 2.5 * max(self._harshness, 0):
                    self._suspects = []
                    return Turn(suspect.step, angle, suspect.before)
        return None

    def _judge(self, suspect: _Suspect, log: Log, inverse: InverseModel) -> tuple[float, float]:
        """The evidence for the likeliest turn against none, in nats, and that turn."""
        step, earlier, hints, axis = suspect
        poses = [pivot := tuple(earlier[-1].tolist())]
        for motion in log.rows["motion"][step:].tolist():
            poses.append(compose(poses[-1], tuple(motion)))
        before = draw_submap(log, inverse, step - len(earlier), earlier, pivot)
        after = coarsen(draw_submap(log, inverse, step, np.array(poses[1:]), pivot))
        fit = -2 * np.log(overlay(after, before, 0, _TURNS).mismatch[:, 0, 0] + _PERFECT)
        old, new = direction_of(coarsen(before), _EDGE), direction_of(after, _EDGE / 2)
        if not (old and new):  # open floor fits at any angle
            return 0.0, 0.0
        if self._right_angles:
            variance = old.spread**2 + new.spread**2 + _WALLS_VARY**2
            misfit = (new.angle + _TURNS - old.angle + math.pi / 4) % (math.pi / 2) - math.pi / 4
            odds = np.exp(-(misfit**2) / (2 * variance)) / math.sqrt(math.tau * variance)
            fit += _WALLS_SAY * np.log(0.1 + 0.9 * odds * math.pi / 2)
        evidence = fit - fit[_IS_SMALL].max() + hints - _HANDICAP
        best = int(evidence.argmax())
        near = np.exp(3 * (evidence.take(best + _NEAR, mode="wrap") - evidence[best]))
        angle = _TURNS[best] + _FINE * (near @ _NEAR) / near.sum()
        if axis is not None:  # a false alarm costs metres, so the walls have a veto
            askew = pivot[2] + new.angle - axis
            without, after_it = (abs(off_square(askew + turn)) for turn in (0.0, angle))
            if after_it > without + _VETO:
                return 0.0, 0.0
        return evidence[best], angle


@hot_kernel
def _hint(grid: Grid, row: Any, reach: float, pivot: Pose, pose: Pose, hints: Vector) -> float:
    """Fill `hints` with the logarithm of how many times better a scan fits the map after each notch
    of a turn at `pivot`. Returns the best of those that are not small.

    It is kept cheap: each beam says only that there is floor short of its echo, and none at it.
    """
    (ranges, measured, _), count = scan_in(row, reach), 0
    xs, ys = scratch(_POINTS, np.float64), scratch(_POINTS, np.float64)
    blocked, beams = scratch(_POINTS, np.float64), len(ranges)
    for beam in range(0, beams, beams // 256 + 1):
        distance, bearing = ranges[beam] * reach, pose[2] + beam * math.tau / beams
        near = min(distance, min(ranges[beam - 1], ranges[(beam + 1) % beams]) * reach + 1)
        for along, state in ((near - 0.35, 0.0), (near * 0.6 - 0.2, 0.0), (distance, 1.0)):
            if measured[beam] and along > 0.15 and (state == 0 or ranges[beam] < 0.8):
                xs[count] = pose[0] - pivot[0] + along * math.cos(bearing)
                ys[count] = pose[1] - pivot[1] + along * math.sin(bearing)
                blocked[count], count = state, count + 1
    straight, best = 0.0, -math.inf
    for notch in range(_NOTCHES):
        cos, sin = math.cos(notch * math.tau / _NOTCHES), math.sin(notch * math.tau / _NOTCHES)
        error, total = 0.5, 3.0
        for at in range(count):
            x, y = pivot[0] + cos * xs[at] - sin * ys[at], pivot[1] + sin * xs[at] + cos * ys[at]
            cell = cell_of(grid, x, y)
            if is_on(grid, cell[0], cell[1]):
                weight = min(confidence_of(grid, grid.cells[cell]), 1.0)
                error += weight * (model_of(grid.cells[cell]) - blocked[at]) ** 2
                total += weight
        straight = straight if notch else error / total
        hints[notch] = math.log(straight * total / error)
        best = max(best, hints[notch]) if 1 < notch < _NOTCHES - 1 else best
    return best
