"""`scoutgym/RealRobot-v0`."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from ....robot.base import Pose, Robot, wrap
from ....robot.errors import RobotError
from ....robot.health import Health
from ....robot.link import Link
from ...common.checks import check_keywords
from ..base import Info
from ..belief.reflex import BLIND_STRIDE, clear_run
from ..belief.scans import Pings, scan_of
from ..geometry import BEAM_SPACING, compose
from ..observation import Observation, checked_action, to_move
from .drivers import driver_class, robot_settings
from .readings import ReadingsEnv, RealSettings, Telemetry

OFF_COURSE = math.radians(10)
"""A turn that ends farther than this from its goal is followed by no drive."""

Volley = tuple[Pose, NDArray[np.float64]]
"""Where the robot stood, by odometry, and the range from each of its transducers there."""


class RealRobotEnv(ReadingsEnv):
    """Map a real building with a robot on a serial line. No physical robot has been tried.

    Actions, observations and rewards:
        Those of `SonarExplore-v0`, without the payout for finishing. A step turns, looks ahead,
        drives as far as the sonar allows, and scans, turning on the spot to fill the ring's gaps.
    Start:
        Where the robot stands, with an empty map or a `prior_map`. `reset` does not even turn it,
        so the first scan has gaps.
    End:
        Terminated at a `goal`, which also makes it `SonarNavigate-v0`. Truncated after `max_steps`,
        or when the robot stays lost in its prior map. A `RobotError` stops the robot and closes
        the port; `reset` connects again.
    Keywords:
        `port`, a device or any pyserial URL; `driver`, "pioneer", "arduino", or your own `Robot`
        class; `settings`, the robot's settings file, whose entries can also be keywords; and the
        fields of `RealSettings`.
    """

    def __init__(
        self,
        port: str | Link | None = None,
        driver: str | type[Robot] = "pioneer",
        settings: Any = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        self._driver = driver_class(driver)
        check_keywords(keywords, RealRobotEnv, RealSettings, self._driver.Settings or RealSettings)
        names = keywords.keys() & {field.name for field in fields(RealSettings)}
        own = RealSettings(**{name: keywords.pop(name) for name in names})
        self._robot_settings = robot_settings(driver, settings, **keywords)
        if not port or not isinstance(port, str | os.PathLike | Link):
            raise ValueError(
                "Give the robot's `port`, such as /dev/ttyUSB0 or COM3. Without a robot, "
                "`scoutgym emulate` prints one."
            )
        self._port = port.port if isinstance(port, Link) else port
        self._robot: Robot | None = self._driver(port, self._robot_settings)
        self._scan: list[Volley] = []
        self._scanned_at = Pose()
        try:
            super().__init__(self._robot.body, own, render_mode)
        except BaseException:
            self._robot.close()
            raise

    @property
    def robot(self) -> Robot:
        """The driver."""
        if self._robot is None:
            raise ResetNeeded("The robot is not connected. Call reset() to connect again.")
        return self._robot

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Power the motors and start a new map where the robot stands."""
        super().reset(seed=seed)
        if options:
            raise ValueError(f"A real robot starts where it stands: it takes no {list(options)}.")
        with self.disconnecting_on_error():
            if self._robot is None:
                self._robot = self._driver(self._port, self._robot_settings)
            if self.robot.body != self.body:
                raise RobotError(f"Another robot is on {self._port} now. Make a new env.")
            self.robot.reflex = self.settings.reflex
            self.robot.start()
            self._scan = [self._volley()]
        self._scanned_at = self.robot.pose
        self._health = Health(self.body.sonar, self._ranges())
        return self.begin(self._telemetry(collided=False))

    def step(self, action: NDArray[np.float32]) -> tuple[Observation, float, bool, bool, Info]:
        """Turn, drive and scan. The robot is at rest when this returns, and when it raises."""
        turn, distance = to_move(checked_action(action))
        if not self._scan:
            raise ResetNeeded("Call reset() before step().")
        with self.disconnecting_on_error():
            collided = self._move(wrap(turn), distance)
            if collided:  # Turning for a full scan would grind it against what it has hit.
                self._scan = [self._volley()]
            else:
                collided = self._look_around()
            telemetry = self._telemetry(collided)
            self._health.check(self._ranges(), math.hypot(*telemetry.motion[:2]), collided)
        return self.absorb(telemetry)

    def close(self) -> None:
        """Stop the robot, release its port and close the window."""
        self._disconnect()
        super().close()

    def _move(self, turn: float, distance: float) -> bool:
        robot = self.robot
        goal = self._scanned_at.heading + turn
        if self._turn_to(goal):
            return True
        if distance < 0.01 or abs(wrap(goal - robot.pose.heading)) > OFF_COURSE:
            return False
        return robot.drive(distance, self._clear_run() if self.settings.reflex else None)

    def _clear_run(self) -> float:
        """Metres ahead that are clear in the last scan, and in a fresh look: people move."""
        reach, fresh = self.map_settings.reach, self._volley()
        scan = scan_of(self._pings([*self._scan, fresh]), self.body.sonar.cone, reach)
        blind = BLIND_STRIDE if self._heard_silence_ahead(fresh) else 0.0
        return clear_run(scan, float(self.body.radius), 0.0, blind)

    def _heard_silence_ahead(self, fresh: Volley) -> bool:
        """Whether a forward sonar that worked in the last scan has just had no pulse."""
        if self.body.sonar.reports_no_echo:
            return False
        forward = [abs(wrap(bearing)) < BEAM_SPACING for _, _, bearing in self.body.sonar.mounts]
        worked = ~np.isnan(self._ranges()).all(axis=0)
        return bool(np.any(worked & np.array(forward) & np.isnan(fresh[1])))

    def _look_around(self) -> bool:
        """Fire at each of the body's scan turns, and turn back. True if it hit something."""
        heading, scan = self.robot.pose.heading, []
        collided = False
        for turn in self.body.scan_turns:
            collided = self._turn_to(heading + turn)
            scan.append(self._volley())
            if collided:
                break
        self._scan = scan
        return collided or self._turn_to(heading)

    def _ranges(self) -> NDArray[np.float64]:
        return np.array([ranges for _, ranges in self._scan])

    def _turn_to(self, heading: float) -> bool:
        angle = wrap(heading - self.robot.pose.heading)
        return angle != 0 and self.robot.turn(angle)

    def _volley(self) -> Volley:
        ranges = self.robot.ping()
        return self.robot.pose, ranges

    def _pings(self, volleys: list[Volley]) -> Pings:
        """The volleys in the robot's present frame."""
        return np.array(
            [
                (*compose(tuple(pose.seen_from(self.robot.pose)), mount), distance)  # type: ignore
                for pose, ranges in volleys
                for mount, distance in zip(self.body.sonar.mounts, ranges, strict=True)
            ]
        )

    def _telemetry(self, collided: bool) -> Telemetry:
        robot = self.robot
        forward, left, turn = robot.pose.seen_from(self._scanned_at)
        self._scanned_at = robot.pose
        return Telemetry((forward, left, turn), self._pings(self._scan), collided, robot.battery)

    @contextmanager
    def disconnecting_on_error(self) -> Iterator[None]:
        """Around any use of `robot`: an error closes the port, and `reset` connects again."""
        try:
            yield
        except RobotError:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        if self._robot is not None:
            self._robot.close()
        self._robot, self._scan = None, []

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_robot": None, "_scan": []}
