"""Driving up a utility field, from observations alone."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...robot.body import Body
from ..kernels import hot_kernel
from .belief import blind_stride
from .geometry import BEAMS, CELL, STRIDE, Pose, wrap
from .hazards import Hazards, clearance_at, echo_points, note_bump, note_scan
from .interpret import Floats
from .mapping import Grid, MapSettings, SonarMap, cell_of
from .observation import Observation, observed_pose, to_action
from .planner import NEVER, STRAIGHT, Costs, Values
from .ring import scan_duration
from .utility import METRE, Utility

BUDGET = 500_000
"""Cells through which one decision may propagate utility."""
_RETREAT = 0.2  # metres
_HEADINGS = 72
_PACE = CELL / 2  # metres between the points at which a move is weighed


class Style(NamedTuple):
    trust: float = 0.68
    verified: float = 74.0
    gamble: float = 1.7
    wary: float = 70.0
    gamble2: float = 0.8
    gamble3: float = 0.07
    thin: float = 12.0
    nearer: float = 14.0
    sure: float = 40.0
    slack: float = 25.0
    ageing: float = 2.0
    patience: float = 6.0
    forsake: float = 5.0
    enough: float = 0.25
    gap: float = 0.03
    turn: float = 1.25


STYLE = Style()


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
    ) -> None:
        self.body, self.budget = body, budget
        self.map = SonarMap(settings)
        self.utility = utility(self.map, body.radius)
        self.pose: Pose = (0.0, 0.0, 0.0)
        self.gain = 0.0
        self._echoes, self._count = np.zeros((2, 2 * BEAMS), np.float32), 0
        self._asked = 0.0
        self._stalls = 0
        self._way_back = math.pi
        self._retreat: float | None = None
        self._scan = scan_duration(body)

    def see(self, observation: Observation) -> None:
        """Take in an observation: phases 1 and 2 of planning."""
        before, self.pose = self.pose, observed_pose(observation)
        sonar, measured = observation["sonar"], observation["measured"]
        self._sonar, self._measured = sonar, measured
        collided, utility = bool(observation["collision"][0]), self.utility
        self.gain = self.map.update(self.pose, sonar, measured, collided)
        utility.follow_growth()
        self._count = echo_points(self.pose, sonar, measured, self.map.mapper.reach, self._echoes)
        note_scan(
            utility.hazards,
            utility.grid,
            self.pose,
            measured,
            self._echoes,
            self._count,
            (STYLE.nearer, STYLE.sure, STYLE.slack, STYLE.ageing),
        )
        stalled = self._asked > 0 and math.dist(before[:2], self.pose[:2]) < 0.3 * min(
            self._asked, 0.15
        )
        self._stalls = self._stalls + 1 if stalled else 0
        moved = self.pose[0] - before[0], self.pose[1] - before[1]
        if math.hypot(*moved) > 0.02 and self._asked > 0:
            self._way_back = self.pose[2] + math.pi
        if collided and self._asked > 0:  # only the way that it came is sure to lead off
            self._retreat = self._way_back
        if collided or self._stalls > 1:
            note_bump(utility.hazards, utility.grid, self.pose)
        utility.scanned(self.pose[0], self.pose[1])

    def plan(self) -> bool:
        """Phase 3, within the budget. Says whether a plan has reached the robot."""
        cell, planner = self.map.cell(self.pose[0], self.pose[1]), self.utility.planner
        planner.propagate(self.budget, until=cell)
        return bool(planner.value[cell] < NEVER)

    def goal(self) -> tuple[int, int] | None:
        """The cell at which the plan ends."""
        path = self.utility.planner.path(*self.map.cell(self.pose[0], self.pose[1]))
        return (int(path[-1, 0]), int(path[-1, 1])) if len(path) else None

    def steer(self) -> NDArray[np.float32]:
        """The move that gains the most utility for its time and risk."""
        utility, body = self.utility, self.body
        if self._retreat is not None:
            angle, self._retreat, self._asked = self._retreat - self.pose[2], None, 0.0
            return to_action(angle, _RETREAT)
        scan, turn = self._scan * body.speed, body.speed / body.turn_rate
        angle, distance, free = _best_move(
            utility.grid,
            utility.hazards,
            utility.planner.step,
            utility.planner.value,
            self.pose,
            self._echoes,
            self._count,
            (float(body.radius), scan, turn),
            STYLE,
        )
        self._asked = distance
        if not free:  # the plan leads where the sonar shows no way: face it, and count a stall
            self._asked, distance = STRIDE, 0.0
        if not self._measured[round(angle / math.tau * BEAMS) % BEAMS]:
            self._asked = distance = min(distance, blind_stride(body))
        return to_action(angle, distance)


@hot_kernel
def _best_move(
    grid: Grid,
    hazards: Hazards,
    step: Costs,
    value: Values,
    pose: Pose,
    echoes: Floats,
    count: int,
    body: tuple[float, float, float],
    s: Style,
) -> tuple[float, float, bool]:
    """Section 3's search for the next action. `body` is the radius, and the metres that could be
    driven in the time of a scan, and of a radian's turn."""
    radius, scan, turning = body
    x, y, heading = pose
    here = cell_of(grid, x, y)
    least = min(radius + s.gap, clearance_at(x, y, echoes, count) - 1e-3)
    best, best_turn, best_distance = 0.0, 0.0, 0.0
    wish, wished_turn = 0.0, 0.0
    for index in range(_HEADINGS):
        turn = wrap(index * math.tau / _HEADINGS)
        cos, sin = math.cos(heading + turn), math.sin(heading + turn)
        spent, is_open = METRE * (scan + s.turn * turning * abs(turn)), True
        paces = math.ceil(STRIDE / _PACE)
        for pace in range(1, paces + 1):
            distance = pace * STRIDE / paces
            at_x, at_y = x + distance * cos, y + distance * sin
            cell = cell_of(grid, at_x, at_y)
            spent += step[cell] * STRAIGHT * STRIDE / paces / CELL
            if distance > s.trust and hazards.seen_from[cell] > s.verified:
                doubt = (
                    s.gamble * (hazards.clearance[cell] < s.wary)
                    + s.gamble2 * (grid.evidence[cell] < s.thin)
                    + s.gamble3
                )
                spent += doubt * METRE * STRIDE / paces
            worth = (value[here] - value[cell]) / spent
            is_open = is_open and clearance_at(at_x, at_y, echoes, count) >= least
            if not is_open and distance > 0.3:
                break
            if is_open and worth > best:
                best, best_turn, best_distance = worth, turn, distance
            if worth > wish:
                wish, wished_turn = worth, turn
    return (best_turn, best_distance, True) if best > 0 else (wished_turn, 0.0, False)
