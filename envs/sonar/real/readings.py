"""An env that is fed what a robot sensed, live or from a recording. It knows no truth."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ....robot.body import Body
from ...common.checks import check_number
from ..base import Info, SonarEnv
from ..belief.log import Reading
from ..belief.robot import Belief, Pay, step_seconds
from ..belief.scans import Pings, scan_of
from ..geometry import Pose
from ..observation import OBSERVATION, PICTURE, Observation, draw_view, observe
from ..settings import BeliefSettings, Drift

_RECORD = np.dtype(OBSERVATION, align=True)


@dataclass(frozen=True, kw_only=True)
class RealSettings(BeliefSettings):
    """A real robot's keywords. Position control and the reflex are on.

    Attributes:
        max_steps: after which the episode is truncated.
    """

    odometry: str | Mapping[str, float] | Drift = "drift"
    position_control: bool | str = True
    reflex: bool = True
    max_steps: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("max_steps", self.max_steps, 1, whole=True)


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
    """

    def __init__(self, body: Body, settings: RealSettings, render_mode: str | None = None) -> None:
        super().__init__(Belief(body, settings), render_mode)
        self.settings = settings
        self.telemetry: Telemetry | None = None
        self.steps, self._distance = 0, 0.0

    def begin(self, telemetry: Telemetry) -> tuple[Observation, Info]:
        """Forget the map, and take the scan that starts an episode."""
        self.belief.reset()
        self.steps, self._distance = 0, 0.0
        self._take(telemetry, 0.0)
        return self._outcome(telemetry, Pay(0.0, 0.0, 0.0))

    def absorb(self, telemetry: Telemetry) -> tuple[Observation, float, bool, bool, Info]:
        """Take a step. Nothing tells a real robot that it has seen it all."""
        driven, turn = math.hypot(*telemetry.motion[:2]), float(telemetry.motion[2])
        self.steps, self._distance = self.steps + 1, self._distance + driven
        # The body's own figures give the time, as in simulation, so that returns can be compared.
        pay = self._take(telemetry, sum(step_seconds(self.belief.knowledge.body, turn, driven)))
        observation, info = self._outcome(telemetry, pay)
        return observation, sum(pay), False, self.steps >= self.settings.max_steps, info

    def save_map(self, path: str | os.PathLike[str]) -> None:
        """Write the map as a ROS map, in the frame of the robot's start."""
        self.map.save(path, track=self.belief_view.track, radius=self.body.radius)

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
        if telemetry.battery is not None:
            info["battery"] = telemetry.battery
        if self.render_mode == "human":
            self.render()
        keys = self.observation_space.spaces  # pyright: ignore
        return {key: picture if key == "map" else record[key][0].copy() for key in keys}, info
