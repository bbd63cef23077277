"""An env that is fed what a robot sensed, live or from a recording. It knows no truth."""

import logging
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....robot.body import Body
from ...common.checks import check_number, checked_numbers
from ..base import Info, SonarEnv
from ..belief.log import Reading
from ..belief.prior.map import Given, PriorMap, one_plan
from ..belief.robot import Belief, Pay, step_seconds
from ..belief.scans import Pings, scan_of
from ..geometry import NOWHERE, RANGE, Pose, relative
from ..observation import OBSERVATION, PICTURE, Observation, draw_view, observe, observe_goal
from ..settings import ARRIVAL_PAY, ARRIVAL_RADIUS, BeliefSettings, Drift
from ..worlds import SOFT, WALL, FloorPlan, save_ros_map

LONGEST_SEARCH = 80
"""Steps for which a lost robot looks for itself."""
_ARRIVED = 0.8 * ARRIVAL_RADIUS  # by its own estimate, which may be out by the rest
_FARTHEST_GOAL = 200.0  # metres, without a map
_RECORD = np.dtype(OBSERVATION, align=True)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RealSettings(BeliefSettings):
    """A real robot's keywords. Position control and the reflex are on.

    Attributes:
        max_steps: after which the episode is truncated.
        start: x, y and heading in the `prior_map`. Without it, the robot finds itself.
        goal: x and y in that map, or else from the start. The episode ends there.
    """

    odometry: str | Mapping[str, float] | Drift = "drift"
    position_control: bool | str = True
    reflex: bool = True
    max_steps: int = 1000
    start: Any = None
    goal: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("max_steps", self.max_steps, 1, whole=True)
        for name, parts in (("start", "x, y, heading"), ("goal", "x, y")):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_numbers(name, given, parts))
        if self.prior_map is None and self.start:
            raise ValueError("A start is a pose in a map. Give that map too, or leave it out.")
        if self.prior_map is None and self.goal and math.hypot(*self.goal) > _FARTHEST_GOAL:
            raise ValueError(f"Without a map, a goal must be within {_FARTHEST_GOAL:g} m.")

    @property
    def pays_for_confidence(self) -> bool:
        """Not on the way to a goal, as in `SonarNavigate-v0`."""
        return self.goal is None

    def given(self, body: Body) -> Given | None:
        """The prior map and the start, checked against each other and against the goal."""
        if self.prior_map is None:
            return None
        plan = one_plan(self.prior_map)
        plan = plan if isinstance(plan, FloorPlan) else plan.load()
        cells = np.where(plan.cells == SOFT, WALL, plan.cells)  # as a recording keeps it
        prior = PriorMap(replace(plan, cells=cells), body.radius)
        for name, place in (("start", self.start), ("goal", self.goal)):
            if place and not prior.has_floor(*place[:2]):
                raise ValueError(
                    f"The {name} {place[:2]} is not on the floor of {plan.name}. Give metres in "
                    "the map's own frame, in which its `origin` is the picture's lower-left corner."
                )
        return Given(prior, self.start)


@dataclass(frozen=True, eq=False)
class Telemetry:
    """All that a real robot reported of one step, as it is recorded.

    Attributes:
        motion: metres forward and left, and radians turned, since the last, by odometry.
        pings: the scan, in the robot's frame at the end of the step.
        collided: whether a wheel stalled or a bumper closed.
        battery: volts, if the robot can tell.
    """

    motion: Pose
    pings: Pings
    collided: bool = False
    battery: float | None = None


class ReadingsEnv(SonarEnv):
    """Turns a robot's telemetry into the observations and rewards of `SonarExplore-v0`.

    Attributes:
        telemetry: the latest.
        steps: how many have followed the first scan.
        given: what the robot is told at the next reset.
    """

    def __init__(self, body: Body, settings: RealSettings, render_mode: str | None = None) -> None:
        self.task, self.given = "navigate" if settings.goal else "explore", settings.given(body)
        super().__init__(Belief(body, settings), render_mode)
        self.settings = settings
        if body.sonar.max_range > RANGE:  # a real ring cannot be refused, as a simulated one is
            notice = (
                "The sonars reach %g m. An echo past %g m maps only the free space up to there."
            )
            logger.warning(notice, body.sonar.max_range, RANGE)
        self.telemetry: Telemetry | None = None
        self.steps, self._distance = 0, 0.0

    def begin(self, telemetry: Telemetry) -> tuple[Observation, Info]:
        """Forget the map, and take the scan that starts an episode."""
        self.belief.reset(self.given)
        self.steps, self._distance, self._searched = 0, 0.0, 0
        self._take(telemetry, 0.0)
        return self._outcome(telemetry, Pay(0.0, 0.0, 0.0))

    def absorb(self, telemetry: Telemetry) -> tuple[Observation, float, bool, bool, Info]:
        """Take a step. Nothing tells a real robot that it has seen it all."""
        driven, turn = math.hypot(*telemetry.motion[:2]), float(telemetry.motion[2])
        self.steps, self._distance = self.steps + 1, self._distance + driven
        # The body's own figures give the time, as in simulation, so that returns can be compared.
        pay = self._take(telemetry, sum(step_seconds(self.belief.knowledge.body, turn, driven)))
        observation, info = self._outcome(telemetry, pay)
        self._searched = self._searched + 1 if self.belief.lost else 0
        over = self.steps >= self.settings.max_steps or self._searched >= LONGEST_SEARCH
        arrived = info.get("is_success", False)
        return observation, sum(pay) + ARRIVAL_PAY * arrived, arrived, over and not arrived, info

    def save_map(self, path: str | os.PathLike[str]) -> None:
        """Write the map as a ROS map, in the frame of the prior map or else of the start."""
        save_ros_map(self.belief.floor_plan(), path)

    def _take(self, telemetry: Telemetry, seconds: float) -> Pay:
        forward, left, turn = map(float, telemetry.motion)
        scan = scan_of(telemetry.pings, self.body.sonar.cone, self.map_settings.reach)
        reading = Reading((forward, left, turn), scan, bool(telemetry.collided), seconds)
        return self.belief.update(reading)

    def _outcome(self, telemetry: Telemetry, pay: Pay) -> tuple[Observation, Info]:
        self.telemetry, knowledge = telemetry, self.belief.knowledge
        record, picture = np.zeros(1, _RECORD), np.empty(PICTURE, np.uint8)
        observe(knowledge, bool(telemetry.collided), record[0])
        draw_view(knowledge.map.grid, self.belief.pose, picture)
        info = {name: knowledge.tally[name].item() for name in ("time", "collisions")}
        info |= {f"reward_{name}": part + 0.0 for name, part in pay._asdict().items()}
        info["distance"] = self._distance
        if self.belief.prior:
            info["lost"] = self.belief.lost
        if self.settings.goal:
            frame = NOWHERE if self.belief.lost else self.belief.frame or (0.0, 0.0, 0.0)
            goal = relative(frame, (*self.settings.goal, 0.0))
            observe_goal(self.belief.pose, goal, record[0])
            info["is_success"] = math.dist(goal[:2], self.belief.pose[:2]) <= _ARRIVED
        if telemetry.battery is not None:
            info["battery"] = telemetry.battery
        if self.render_mode == "human":
            self.render()
        parts = {name: record[name][0] for name, *_ in OBSERVATION}
        parts |= {
            "map": picture,
            "sonar": knowledge.scan.ranges,
            "measured": knowledge.scan.measured,
        }
        keys = self.observation_space.spaces  # pyright: ignore
        return {key: parts[key].copy() for key in keys}, info
