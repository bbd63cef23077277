"""Driving up a utility field, from observations alone."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....robot.body import Body
from ...common.kernels import hot_kernel
from ..belief.cells import Grid, cell_of, confidence_of
from ..belief.reflex import blind_stride
from ..belief.robot import BeliefView
from ..belief.scans import Scan, pooled, scan_duration
from ..geometry import CELL, STRIDE, Pose, wrap
from ..mapping import MapSettings, MapView
from ..observation import Observation, to_action
from ..utility import METRE, OPEN_FLOOR, GoalUtility, Utility
from . import NEVER, STRAIGHT, Costs, Values
from .following import FollowedMap
from .hazards import Echoes, Hazards, clearance_at, near_echoes, note_bump, note_scan

BUDGET = 500_000
"""Cells through which one decision may propagate utility."""
_RETREAT = 0.2  # metres, after a collision
_HEADINGS, _PACES = 72, 20  # the moves that are weighed
_BEARINGS = 120  # the most in a scan that is driven by
_GAP = 0.03  # metres kept between the body and an echo
_SQUEEZES, _SHORT = (_GAP, _GAP / 2, 0.0), 8  # the same in a narrow door, and the paces there
_BLOCKED, _THROUGH = 0.5, 0.7  # shares of a move's worth: to try a squeeze, and to take it
_TURNING = 1.25  # a turn costs more than its time, which keeps the robot to its goal
_SAFE_STRIDE = 0.65  # metres within which even soft furniture has echoed
_VERIFIED = 74  # centimetres; a cell seen from nearer holds no surprise
_BESIDE, _THIN = 70, 12.0  # centimetres from an echo; cumulative confidence


class Caution(NamedTuple):
    """The metres that a metre adds to a move's cost, where soft furniture may still be silent."""

    beside_obstacles: float = 1.7
    on_thin_evidence: float = 0.8
    anywhere: float = 0.07


class Facts(NamedTuple):
    """All that a policy may know of an env."""

    body: Body
    map_settings: MapSettings
    belief: BeliefView | None
    """None for a batch, whose robots each have their own."""

    @classmethod
    def of(cls, env: Any) -> "Facts":
        """Those of `env`, or of the env inside its wrappers."""
        inner = env.unwrapped
        return cls(inner.body, inner.map_settings, getattr(inner, "belief_view", None))


class _Driving(NamedTuple):
    """A body's radius; the metres that it could drive in the time of a scan, and of a radian's
    turn; and its driver's caution."""

    radius: float
    scan: float
    turning: float
    caution: Caution


class _Plan(NamedTuple):
    grid: Grid
    hazards: Hazards
    step: Costs
    value: Values


class _Move(NamedTuple):
    """A turn, a distance, and its worth as a share of the best that ignores the echoes."""

    turn: float
    distance: float
    share: float


class Pilot:
    """Keeps a plan over the robot's map, and chooses moves that climb the plan's utility.

    Attributes:
        pose: the estimated pose at the last observation.
    """

    def __init__(
        self,
        facts: Facts,
        utility: Callable[[MapView, float], Utility] = Utility,
        budget: int = BUDGET,
        caution: Caution = Caution(),  # noqa: B008
    ) -> None:
        self.body = body = facts.body
        self.budget = budget
        self.map = FollowedMap(facts.map_settings, facts.belief)
        self.utility = utility(self.map, body.radius)
        self.pose, self._scan = self.map.pose, self.map.scan
        self._echoes = near_echoes(self.pose, self._scan)
        overheads = scan_duration(body) * body.speed, _TURNING * body.speed / body.turn_rate
        caution = Caution(0.0, 0.0, 0.0) if facts.map_settings.lidar else caution
        self._driving = _Driving(float(body.radius), *overheads, caution)
        self._wanted, self._stalls = 0.0, 0
        self._way_back, self._must_retreat = math.pi, False

    @property
    def cell(self) -> tuple[int, int]:
        """The map's cell under the robot."""
        return self.map.cell(self.pose[0], self.pose[1])

    def see(self, observation: Observation) -> None:
        """Take in an observation: phases 1 and 2 of planning."""
        map, collided = self.map, bool(observation["collision"][0])
        map.see(observation)
        # From afar a narrow door sounds shut. If a prior map knows better, the plan goes by that.
        self.feel(map.pose, map.scan, map.sharp_scan(), collided)
        self.utility.note(map.last_scans)
        self.utility.follow()

    def feel(self, pose: Pose, scan: Scan, lasting: Scan | None, collided: bool) -> None:
        """Note what is close by. The hazards take the `lasting` scan instead, if there is one."""
        before, utility, self.pose, self._scan = self.pose, self.utility, pose, _for_driving(scan)
        utility.follow_growth()
        self._echoes = near_echoes(pose, self._scan)
        noted = _for_driving(lasting) if lasting else self._scan
        echoes = near_echoes(pose, noted) if lasting else self._echoes
        note_scan(utility.hazards, utility.grid, pose, noted.measured, echoes)

        moved = math.dist(before[:2], pose[:2])
        self._stalls = self._stalls + 1 if moved < 0.3 * min(self._wanted, 0.15) else 0
        if self._wanted and moved > 0.02:
            self._way_back = pose[2] + math.pi
        self._must_retreat = collided and self._wanted > 0
        if collided or self._stalls > 1:
            note_bump(utility.hazards, utility.grid, pose)

    def replace_utility(self, utility: Callable[[MapView, float], Utility]) -> None:
        """Plan for something else from now on. The hazards are kept."""
        old, self.utility = self.utility, utility(self.map, self.body.radius)
        old.follow_growth()
        for new, kept in zip(self.utility.hazards, old.hazards, strict=True):
            new[...] = kept
        self.utility.rebuild()

    def aim(self, x: float, y: float, tolerance: float) -> None:
        """Head for a point, if the utility is a `GoalUtility`."""
        assert isinstance(self.utility, GoalUtility)
        self.map.make_room(x, y)
        self.utility.aim(x, y, tolerance)

    def plan(self) -> bool:
        """Phase 3, within the budget. Says whether the utility at the robot is final."""
        return self.utility.planner.propagate(self.budget, until=self.cell)

    def goal(self) -> tuple[int, int] | None:
        """The cell at which the plan ends, if one has reached the robot."""
        path = self.utility.planner.path(*self.cell)
        return (int(path[-1, 0]), int(path[-1, 1])) if len(path) else None

    def steer(self, value: Values | None = None, *, is_mapped: bool = False) -> NDArray[np.float32]:
        """The move that gains the most utility for its time and risk: the plan's, or -`value`.

        A way that `is_mapped` is known to be free, however little the robot's own map shows.
        """
        utility, self._wanted = self.utility, 0.0
        value = utility.planner.value if value is None else value
        if self._must_retreat:  # only the way that it came is sure to lead off what it hit
            return to_action(self._way_back - self.pose[2], _RETREAT)
        if value[self.cell] == NEVER:
            return to_action(0, 0)
        plan = _Plan(utility.grid, utility.hazards, utility.planner.step, value)
        driving = self._driving
        if is_mapped:
            plan = plan._replace(step=np.full_like(plan.step, OPEN_FLOOR))
            driving = driving._replace(caution=driving.caution._replace(on_thin_evidence=0.0))
        turn, distance, _ = self._choose_move(plan, driving)
        # Where the plan leads and the sonar shows no way, it only turns, which counts as a stall.
        self._wanted = distance or STRIDE
        measured = self._scan.measured
        if not measured[round(turn / math.tau * len(measured)) % len(measured)]:
            self._wanted = distance = min(distance, blind_stride(self.body))
        return to_action(turn, distance)

    def _choose_move(self, plan: _Plan, driving: _Driving) -> _Move:
        """Where the plan leads into a gap that sounds too narrow, it edges in more closely."""
        move = _best_move(plan, self.pose, self._echoes, driving, _GAP, _PACES)
        if move.share < _BLOCKED:
            echoes = near_echoes(self.pose, self._scan, likely=True)
            for gap in _SQUEEZES:
                squeeze = _best_move(plan, self.pose, echoes, driving, gap, _SHORT)
                if squeeze.share > _THROUGH:
                    return squeeze
        return move

    def hold_back(self) -> None:
        """Hear that the last move was cut short on purpose, so that it counts as no stall."""
        self._wanted = min(self._wanted, 1e-9)


def _for_driving(scan: Scan) -> Scan:
    """A lidar's scan, thinned to save time. That also bridges the rays that dropped out."""
    if len(scan.ranges) <= _BEARINGS:
        return scan
    return pooled(scan, _BEARINGS, math.tau / _BEARINGS, scan.reach)


@hot_kernel
def _best_move(
    plan: _Plan, pose: Pose, echoes: Echoes, driving: _Driving, gap: float, most: int
) -> _Move:
    """Section 3's search for the next action: of `most` paces, and `gap` metres off the echoes."""
    (grid, hazards, step, value), (radius, scan, turning, caution) = plan, driving
    x, y, heading = pose
    here, pace = value[cell_of(grid, x, y)], STRIDE / _PACES
    least = min(radius + gap, clearance_at(x, y, echoes) - 1e-3)
    best, best_turn, best_distance, wish, wished_turn = 0.0, 0.0, 0.0, 0.0, 0.0
    for index in range(_HEADINGS):
        turn = wrap(index * math.tau / _HEADINGS)
        cos, sin = math.cos(heading + turn), math.sin(heading + turn)
        spent, is_open = METRE * (scan + turning * abs(turn)), True
        for paces in range(1, most + 1):
            distance = paces * pace
            at_x, at_y = x + distance * cos, y + distance * sin
            cell = cell_of(grid, at_x, at_y)
            spent += float(step[cell]) * STRAIGHT * pace / CELL
            if distance > _SAFE_STRIDE and hazards.seen_from[cell] > _VERIFIED:
                doubt = caution.beside_obstacles * (hazards.clearance[cell] < _BESIDE)
                doubt += caution.on_thin_evidence * (confidence_of(grid, grid.cells[cell]) < _THIN)
                spent += (doubt + caution.anywhere) * METRE * pace
            worth = (here - value[cell]) / spent
            is_open = is_open and clearance_at(at_x, at_y, echoes) >= least
            if not is_open and distance > 0.3:
                break
            if is_open and worth > best:
                best, best_turn, best_distance = worth, turn, distance
            if worth > wish:
                wish, wished_turn = worth, turn
    if best > 0:
        return _Move(best_turn, best_distance, best / wish)
    return _Move(wished_turn, 0.0, 0.0)
