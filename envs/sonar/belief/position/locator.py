"""Position control as a pose graph over odometry, the walls' directions and loops."""

import math

import numpy as np

from .....robot.body import Body
from ...geometry import Pose, compose, relative
from ..fusion import MapState
from ..log import Log
from ..scans import Scan
from .base import Locator, Poses
from .graph import MATCH, SQUARE, TURN, Graph
from .odometry import Noise, expect_steady_errors
from .senses import LOCAL, News, new_senses, take_in
from .sightings import new_ring
from .turns import Suspect, TurnWatch
from .walls.compass import axis_of, restore_compass

_AWAY, _MOVES = 1.3, 12  # metres, or else moves, from one search for loops to the next
_AFTER_TURN, _AFTER_NONE = math.radians(6), math.radians(2)  # once proved, and once disproved

# The last steps of the graph are solved, and the map redrawn, only after so small a share of them
# has passed. A step therefore costs the same on average, however long the run.
_LONGEST, _SOLVING, _REDRAWING, _HURRY = 1500, 1 / 3, 1 / 6, 7
_SURPRISE, _SHOCK = 0.15, 0.4  # metres of a correction that call for hurry, and for a second round
_BLURRED, _TORN = 0.15, 0.5  # metres by which a scan is misplaced on the map


class GraphLocator(Locator):
    """Keeps the live pose good with small solves, and revises the whole path now and then."""

    def __init__(self, noise: Noise, body: Body, scan: Scan, right_angles: bool) -> None:
        self.graph, self._watch = Graph(), TurnWatch()
        self.senses = new_senses(noise, new_ring(body, scan), right_angles)
        expect_steady_errors(self.graph.state, noise)
        self._pose = self._searched = (0.0, 0.0, 0.0)
        self._solved = self._redrawn = self._moves = 0
        self._revised, self._surprise = False, 0.0

    def locate(self, log: Log, map: MapState) -> Pose:
        """Add the last reading to the graph."""
        graph, watch, step, (motion, scan) = self.graph, self._watch, len(log) - 1, log.last
        pivot, is_fresh, searched = self._pose, not step or any(motion), 0
        if step and watch.is_startled(map.grid, scan, (pivot, compose(pivot, motion))):
            compass, is_fresh = self.senses.compass, True
            before = compass.copy(), graph.poses(max(step - LOCAL, 0))
            watch.suspect(step, map.grid, pivot, axis_of(compass, pivot[2]), before)
        self._moves += is_fresh
        if is_fresh and (self._moves >= _MOVES or math.dist(self._searched[:2], pivot[:2]) > _AWAY):
            searched, self._searched, self._moves = self._moves, pivot, 0
        self._take_in(News(step, motion, scan, is_fresh, searched))
        if watch.suspects and (verdict := watch.judge(motion, scan, graph.sightings(step))):
            self._turn(*verdict, scan)
        elif searched:
            self._revise(step)
        return self._pose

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

    def _take_in(self, news: News) -> None:
        self.graph.make_room()
        self._pose, surprise = take_in(self.graph.state, self.senses, news)
        self._surprise = max(self._surprise, surprise)

    def _revise(self, step: int) -> None:
        """Solve the whole graph, if that is due."""
        waited = (step - self._solved) / (_SOLVING * min(step, _LONGEST))
        if waited * (_HURRY if self._surprise > _SURPRISE else 1) >= 1:
            for _ in range(1 + (self._surprise > _SHOCK)):
                self.graph.relax(max(step - _LONGEST, 1))
            self._solved, self._revised, self._surprise = step, True, 0.0
            self._pose = self.graph.pose(step)

    def _turn(self, suspect: Suspect, turn: float, scan: Scan) -> None:
        """Say that a step had this much `turn` by hand, and draw all conclusions since anew."""
        state, step, (compass, poses) = self.graph.state, suspect.step, suspect.before
        later = state.factors[state.steps[step]["factor"] : state.counts[1]]
        later["spread"][np.isin(later["kind"], (SQUARE, MATCH))] = math.inf
        later[0]["value"], suspect.turn = later[0]["value"] + turn - suspect.turn, turn
        later[0]["spread"] = (_AFTER_TURN if turn else _AFTER_NONE) / state.scales[TURN]
        pivot, *since = suspect.poses
        places = [compose((*pivot[:2], pivot[2] + turn), relative(pivot, at))[:2] for at in since]
        headings = poses[-1, 2] + later["value"][later["kind"] == TURN].cumsum()
        path = np.vstack((poses, np.column_stack((places, headings))))
        state.unknowns[self.graph.places(step - len(poses))] = path
        restore_compass(self.senses.compass, compass)
        self.senses.walls["sightings"] = 0
        for each in range(step, step + len(since)):
            self._take_in(News(each, pivot, scan, True, 0))
        self._revised, self._redrawn = True, 0
