"""Driving up a utility field, from observations alone."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....robot.body import Body
from ...common.kernels import hot_kernel
from ..belief.local import Floats
from ..belief.ring import scan_duration
from ..belief.robot import blind_stride
from ..geometry import BEAM_SPACING, BEAMS, CELL, STRIDE, Pose, wrap
from ..mapping import Grid, MapSettings, SonarMap, cell_of
from ..observation import Observation, observed_pose, to_action
from ..utility import METRE, Utility
from . import NEVER, STRAIGHT, Costs, Values
from .hazards import Hazards, clearance_at, echo_points, note_bump, note_scan

BUDGET = 500_000
"""Cells through which one decision may propagate utility."""
_RETREAT = 0.2  # metres, after a collision
_HEADINGS, _PACES = 72, 20  # the moves that are weighed
_GAP = 0.03  # metres kept between the body and an echo
_TURNING = 1.25  # a turn costs more than its time, which keeps the robot to its goal
_SAFE_STRIDE = 0.65  # metres within which even soft furniture has echoed
_VERIFIED = 74  # centimetres; a cell seen from nearer holds no surprise
_BESIDE, _THIN = 70, 12.0  # centimetres from an echo; cumulative confidence


class Caution(NamedTuple):
    """The metres that a metre adds to a move's cost, where soft furniture may still be silent."""

    beside_obstacles: float = 1.7
    on_thin_evidence: float = 0.8
    anywhere: float = 0.07


class Pilot:
    """Keeps a map and a plan of its own, and chooses moves that climb the plan's utility.

    Attributes:
        pose: the estimated pose at the last observation.
        gain: the square metres of confidence that it brought.
    """

    def __init__(
        self,
        body: Body,
        settings: MapSettings,
        utility: Callable[[SonarMap, float], Utility] = Utility,
        budget: int = BUDGET,
        caution: Caution = Caution(),  # noqa: B008
    ) -> None:
        self.body, self.budget, self.caution = body, budget, caution
        self.map = SonarMap(settings)
        self.utility = utility(self.map, body.radius)
        self.pose: Pose = (0.0, 0.0, 0.0)
        self.gain = 0.0
        self._measured = np.zeros(BEAMS, np.float32)
        self._echoes, self._count = np.zeros((2, 2 * BEAMS), np.float32), 0
        self._overheads = (scan_duration(body) * body.speed, _TURNING * body.speed / body.turn_rate)
        self._wanted, self._stalls = 0.0, 0
        self._way_back, self._must_retreat = math.pi, False

    @property
    def cell(self) -> tuple[int, int]:
        """The map's cell under the robot."""
        return self.map.cell(self.pose[0], self.pose[1])

    def see(self, observation: Observation) -> None:
        """Take in an observation: phases 1 and 2 of planning."""
        before, pose, utility = self.pose, observed_pose(observation), self.utility
        sonar, measured = (np.array(observation[key], np.float32) for key in ("sonar", "measured"))
        collided = bool(observation["collision"][0])
        self.pose, self._measured = pose, measured
        self.gain = self.map.update(pose, sonar, measured, collided)
        utility.follow_growth()
        self._count = echo_points(pose, sonar, measured, self.map.mapper.reach, self._echoes)
        note_scan(utility.hazards, utility.grid, pose, measured, self._echoes, self._count)

        moved = math.dist(before[:2], pose[:2])
        self._stalls = self._stalls + 1 if moved < 0.3 * min(self._wanted, 0.15) else 0
        if self._wanted and moved > 0.02:
            self._way_back = pose[2] + math.pi
        self._must_retreat = collided and self._wanted > 0
        if collided or self._stalls > 1:
            note_bump(utility.hazards, utility.grid, pose)
        utility.scanned(pose[0], pose[1])

    def plan(self) -> bool:
        """Phase 3, within the budget. Says whether the utility at the robot is final."""
        return self.utility.planner.propagate(self.budget, until=self.cell)

    def goal(self) -> tuple[int, int] | None:
        """The cell at which the plan ends, if one has reached the robot."""
        path = self.utility.planner.path(*self.cell)
        return (int(path[-1, 0]), int(path[-1, 1])) if len(path) else None

    def steer(self) -> NDArray[np.float32]:
        """The move that gains the most utility for its time and risk."""
        utility, self._wanted = self.utility, 0.0
        if self._must_retreat:  # only the way that it came is sure to lead off what it hit
            return to_action(self._way_back - self.pose[2], _RETREAT)
        if utility.planner.value[self.cell] == NEVER:
            return to_action(0, 0)
        turn, distance = _best_move(
            utility.grid,
            utility.hazards,
            (utility.planner.step, utility.planner.value),
            self.pose,
            (self._echoes, self._count),
            (float(self.body.radius), *self._overheads),
            self.caution,
        )
        # Where the plan leads and the sonar shows no way, it only turns, which counts as a stall.
        self._wanted = distance or STRIDE
        if not self._measured[round(turn / BEAM_SPACING) % BEAMS]:
            self._wanted = distance = min(distance, blind_stride(self.body))
        return to_action(turn, distance)


@hot_kernel
def _best_move(
    grid: Grid,
    hazards: Hazards,
    plan: tuple[Costs, Values],
    pose: Pose,
    near: tuple[Floats, int],
    body: tuple[float, float, float],
    caution: Caution,
) -> tuple[float, float]:
    """Section 3's search for the next action: a turn and a distance.

    `near` is the `echo_points`. `body` is the radius, and the metres that could be driven in the
    time of a scan and of a radian's turn.
    """
    (step, value), (echoes, count), (radius, scan, turning) = plan, near, body
    x, y, heading = pose
    here, pace = value[cell_of(grid, x, y)], STRIDE / _PACES
    least = min(radius + _GAP, clearance_at(x, y, echoes, count) - 1e-3)
    best, best_turn, best_distance, wish, wished_turn = 0.0, 0.0, 0.0, 0.0, 0.0
    for index in range(_HEADINGS):
        turn = wrap(index * math.tau / _HEADINGS)
        cos, sin = math.cos(heading + turn), math.sin(heading + turn)
        spent, is_open = METRE * (scan + turning * abs(turn)), True
        for paces in range(1, _PACES + 1):
            distance = paces * pace
            at_x, at_y = x + distance * cos, y + distance * sin
            cell = cell_of(grid, at_x, at_y)
            spent += step[cell] * STRAIGHT * pace / CELL
            if distance > _SAFE_STRIDE and hazards.seen_from[cell] > _VERIFIED:
                doubt = caution.beside_obstacles * (hazards.clearance[cell] < _BESIDE)
                doubt += caution.on_thin_evidence * (grid.evidence[cell] < _THIN)
                spent += (doubt + caution.anywhere) * METRE * pace
            worth = (here - value[cell]) / spent
            is_open = is_open and clearance_at(at_x, at_y, echoes, count) >= least
            if not is_open and distance > 0.3:
                break
            if is_open and worth > best:
                best, best_turn, best_distance = worth, turn, distance
            if worth > wish:
                wish, wished_turn = worth, turn
    return (best_turn, best_distance) if best > 0 else (wished_turn, 0.0)
