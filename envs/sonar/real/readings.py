"""An env that is fed what a robot sensed, live or from a recording. It knows no truth."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....robot.body import Body
from ...common.checks import check_number
from ..base import SonarEnv
from ..belief.ring import Pings, scan_duration
from ..belief.robot import Belief
from ..geometry import Pose
from ..observation import OBSERVATION, Observation, observe
from ..settings import PAY_PER_SQUARE_METRE, BeliefSettings

Info = dict[str, Any]
_RECORD = np.dtype(OBSERVATION, align=True)


@dataclass(frozen=True, kw_only=True)
class RealSettings(BeliefSettings):
    """A real robot's keywords. Position control and the reflex are on.

    Attributes:
        max_steps: after which the episode is truncated.
    """

    position_control: bool = True
    reflex: bool = True
    max_steps: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("max_steps", self.max_steps, 1, whole=True)


@dataclass(frozen=True, eq=False)
class Reading:
    """All that a robot sensed in one step.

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
    """Turns readings into the observations and rewards of `SonarExplore-v0`.

    Attributes:
        reading: the latest.
        steps: how many have followed the first.
    """

    def __init__(self, body: Body, settings: RealSettings, render_mode: str | None = None) -> None:
        super().__init__(Belief(body, settings), render_mode)
        self.settings = settings
        self.reading: Reading | None = None
        self.steps = 0
        self._totals: Info = {}

    def begin(self, reading: Reading) -> tuple[Observation, Info]:
        """Forget the map, and take the scan that starts an episode."""
        self.belief.reset()
        self.steps, self._totals = 0, {"distance": 0.0, "time": 0.0, "collisions": 0}
        self.belief.update(reading.motion, reading.pings, reading.collided)
        return self._outcome(reading, 0.0, 0.0)

    def absorb(self, reading: Reading) -> tuple[Observation, float, bool, bool, Info]:
        """Take a step's reading. Nothing tells a real robot that it has seen it all."""
        body, (forward, left, turn) = self.body, reading.motion
        driven = math.hypot(forward, left)
        # The body's own figures give the time, as in simulation, so that returns can be compared.
        seconds = abs(turn) / body.turn_rate + driven / body.speed + scan_duration(body)
        self.steps += 1
        self._totals["distance"] += driven
        self._totals["time"] += seconds
        self._totals["collisions"] += reading.collided
        gain = self.belief.update(reading.motion, reading.pings, reading.collided)
        observation, info = self._outcome(reading, gain, seconds)
        reward = info["reward_gain"] + info["reward_time"] + info["reward_collision"]
        return observation, reward, False, self.steps >= self.settings.max_steps, info

    def save_map(self, path: str | os.PathLike[str]) -> None:
        """Write the map as a ROS map, in the frame of the robot's start."""
        self.map.save(path)

    def _outcome(self, reading: Reading, gain: float, seconds: float) -> tuple[Observation, Info]:
        self.reading = reading
        record = np.zeros(1, _RECORD)
        observe(self.belief.knowledge, reading.collided, (0.0, 0.0, 0.0), record[0])
        info = self._totals | {
            "reward_gain": PAY_PER_SQUARE_METRE * gain,
            "reward_time": 0.0 - self.settings.time_cost * seconds,
            "reward_collision": 0.0 - self.settings.collision_cost * reading.collided,
        }
        if reading.battery is not None:
            info["battery"] = reading.battery
        if self.render_mode:
            self._show(restart=self.steps == 0)
        return {key: record[key][0].copy() for key in self.observation_space}, info  # type: ignore
