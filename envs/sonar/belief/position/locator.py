"""Position control as a pose graph over odometry, walls and submaps."""

import math

import numpy as np

from .....robot.body import SonarLayout
from ...geometry import Pose, compose, wrap
from ..fusion import MapState
from ..log import Log
from .base import Locator, Poses
from .compass import Compass
from .graph import ASIDE, TURN, Graph
from .loops import Loops
from .odometry import Noise, Trust, add_step, expect_steady_errors
from .submaps import coarsen, direction_of, draw_submap
from .turns import Turn, TurnWatch
from .walls import ScanCompass, add_walls, new_walls

_EVERY, _SCANS = 4, 8  # steps from one submap to the next, and scans in each
_LIVE, _LOCAL, _LONGEST = 5, 16, 1500  # steps that are solved: each step, each submap, and at most
_SHORT = 1.5  # the power by which a submap of fewer scans shows its walls' direction less well
_CATCH_UP = 12  # scans whose walls are still read, once they are known to be square
_AFTER_TURN = math.radians(4)

# The whole graph is solved, and the map redrawn, only after so small a share of all steps has
# passed. A step therefore costs the same on average, however long the run.
_SOLVING, _REDRAWING, _HURRY = 1 / 4, 1 / 6, 7
_ROUNDS = 2  # of Gauss-Newton, after a surprise
_SURPRISE = 0.15  # metres of a match's correction, which call for hurry
_BLURRED, _TORN = 0.15, 0.5  # metres by which a scan is misplaced on the map


class GraphLocator(Locator):
    """Keeps the live pose good with small solves, and revises the whole path now and then."""

    def __init__(self, noise: Noise, sonar: SonarLayout, right_angles: bool) -> None:
        self.graph, self._noise, self._right_angles = Graph(), noise, right_angles
        expect_steady_errors(self.graph.state, noise)
        self.compass, self._walls = Compass(self.graph), new_walls(sonar.cone)
        self._loops, self._watch = Loops(self.graph), TurnWatch(right_angles)
        self._scan_compass = ScanCompass(self._walls, self.graph.state.scales, sonar)
        self._trust = Trust(self.graph.state.scales)
        self._walled = self._solved = self._redrawn = self._moved = 0
        self._revised, self._surprise = False, 0.0

    def locate(self, log: Log, map: MapState) -> Pose:
        """Add the last reading to the graph."""
        graph, step = self.graph, len(log) - 1
        graph.make_room(_CATCH_UP)
        row = log.rows[step]
        forward, left, turn = row["motion"].tolist()
        doubt, turned = 0.0, None
        if step:
            self.compass.doubt += (
                doubt := add_step(graph.state, (forward, left, turn), self._noise)
            )
            self._loops.note_step(step, math.hypot(forward, left) * math.sqrt(self.compass.doubt))
            if turned := self._watch.check(graph, log, map, self.compass.bearing):
                self._undo(turned, log)
        if step and not (
            forward or left or turn or turned
        ):  # the same scan again is no new evidence
            self._walled += self._walled == step
        else:
            if self._right_angles and (direction := self._scan_compass.read(row, log.reach, doubt)):
                self.compass.read(step, step, direction)
            if step and self._moved % _EVERY == 0:
                self._add_submap(log, map)
            elif step:
                self._read_walls(log)
                graph.relax(max(step - _LIVE, 1))
            self._moved += 1
        x, y, heading = graph.pose(step)
        return x, y, wrap(heading)

    def trajectory(self) -> Poses:
        """The present estimate for every reading."""
        poses = self.graph.poses()
        poses[:, 2] = (poses[:, 2] + math.pi) % math.tau - math.pi
        return poses

    def wants_redraw(self, drawn: Poses) -> bool:
        """Whether a scan lies too far from where it belongs, and a redrawing can be afforded."""
        waited = (len(drawn) - self._redrawn) / (_REDRAWING * len(drawn) + 1e-9)
        if not self._revised or waited * _HURRY < 1:
            return False
        moved, self._revised = self.trajectory()[: len(drawn)] - drawn, False
        off = np.hypot(moved[:, 0], moved[:, 1]) + 3 * np.abs(np.sin(moved[:, 2] / 2))
        if off.max() < (_TORN if waited < 1 else _BLURRED):
            return False
        self._redrawn = len(drawn)
        return True

    def _read_walls(self, log: Log) -> None:
        rows, state = log.rows, self.graph.state
        if axis := self.compass.axis(len(log) - 1):
            for step in range(max(self._walled, len(log) - _CATCH_UP), len(log)):
                add_walls(state, self._walls, rows[step], log.reach, step, axis)
            self._walled = len(log)

    def _add_submap(self, log: Log, map: MapState) -> None:
        graph, step = self.graph, len(log) - 1
        first, recent = max(step + 1 - _SCANS, 0), max(step - _LOCAL, 1)
        middle = (first + step + 1) // 2
        coarse = coarsen(
            draw_submap(log, map.inverse, first, graph.poses(first), graph.pose(middle))
        )
        if self._right_angles and (direction := direction_of(coarse)):
            spread = direction.spread * (_SCANS / (step + 1 - first)) ** _SHORT
            self.compass.read(step, middle, direction._replace(spread=spread))
            graph.relax(recent)
        self._read_walls(log)
        surprise = self._loops.close(log, map.inverse, middle, coarse, self.compass.doubt)
        self._trust.learn(graph.relax(recent, (max(step - 2 * _EVERY, 1), max(step - _EVERY, 1))))

        self._surprise = surprise = max(surprise, self._surprise)
        waited = (step - self._solved) / (_SOLVING * min(step, _LONGEST))
        if waited >= 1 or (surprise > _SURPRISE and waited * _HURRY >= 1):
            for _ in range(_ROUNDS if surprise > _SURPRISE else 1):
                graph.relax(max(step - _LONGEST, 1))
            self._solved, self._revised, self._surprise = step, True, 0.0

    def _undo(self, turned: Turn, log: Log) -> None:
        """Let a step's turn be what the scans say, and drop all that was concluded since."""
        graph, state, step = self.graph, self.graph.state, turned.step
        later = state.factors[state.steps[step]["factor"] : state.counts[1]]
        later["spread"][later["kind"] > max(ASIDE, TURN)] = math.inf
        later[0]["value"] += turned.angle
        later[0]["spread"] = _AFTER_TURN / state.scales[TURN]
        poses = turned.before.tolist()
        (x, y, heading), first = poses[-1], step - len(poses)
        heading += turned.angle
        for motion in log.rows["motion"][step:].tolist():
            (x, y, _), heading = compose((x, y, heading), tuple(motion)), heading + motion[2]
            poses.append([x, y, heading])
        state.unknowns[graph.places(first)] = poses
        self.compass.forget(_AFTER_TURN**2)
        self._walls.recent[:], self._walled = 0, min(self._walled, step)
        self._revised, self._redrawn = True, 0
