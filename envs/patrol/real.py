"""`scoutgym/RealPatrol-v0`."""

import sys
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...robot.errors import LostError
from ..common.checks import check_choice, check_keywords, check_number
from ..interaction.loaders.times import find_zone
from ..interaction.rules import DAY
from ..interaction.settings import InteractionSettings
from ..interaction.truth.presence import Presence
from ..sonar.real import RealRobotEnv
from ..sonar.real.drivers import driver_class
from ..sonar.real.readings import RealSettings
from .base import PatrolEnv, mapped_site, take_interaction_keywords
from .hours import Hours
from .trips import Courier

SHORTEST_LOOK = 5.0
"""Seconds for which the robot waits for someone, if the dwell is 0."""
_POLL = 0.05  # seconds
_LOW_READINGS = 3  # in a row, since a battery sags for a moment as the motors start
_TRIES_FOR_HOME = 3


class RealPatrolEnv(PatrolEnv):
    """`Patrol-v0` on a robot with a serial driver. No physical robot has been tried.

    Actions, observations and rewards:
        Those of `Patrol-v0`, on the wall clock. The robot meets someone if `signal` is given at
        any moment of its dwell.
    Start:
        Where the robot stands. Without a `pose`, its first trip begins with finding itself.
    End:
        When the `hours` or the `days` are over, or the battery is low, it drives back to the start
        node. That step is truncated, and its info says why in `ended`, and has `is_home`. A
        `RobotError` stops the robot where it is, and so does staying lost.
    Info:
        That of `Patrol-v0`; `clock`, the time of arrival; `met`, which is None unless the step was
        a visit; and `battery`, if the robot reports it.
    Keywords:
        `site`, which names its map; `pose`, the robot's x, y and heading in it; `signal`, the
        number of a digital input, "key" for Enter, or a function that says whether someone is
        there; `active`, "low" for a button to ground or "high" for a motion sensor; `hours`;
        `low_battery`, in volts; `clock`, a function that gives the local time, or else
        `timezone`; `task`; and those of `RealRobot-v0` and `InteractionSettings`.

    Attributes:
        on_visit: is told the node, `clock` and `met` of each visit or failed trip at once, since
            the way home may come before the step returns.
    """

    sonar: Any

    def __init__(
        self,
        render_mode: str | None = None,
        task: str = "care-site",
        *,
        pose: Any = None,
        signal: int | str | Callable[[], Any] | None = None,
        active: str = "low",
        hours: str | None = None,
        low_battery: float = 11.5,
        clock: Callable[[], datetime] | None = None,
        **keywords: Any,
    ) -> None:
        check_choice("active", active, ("low", "high"))
        check_number("low_battery", low_battery, 0, 100)
        if not (signal is None or signal == "key" or callable(signal) or type(signal) is int):
            raise ValueError(f'signal is an input\'s number, "key" or a function, not {signal!r}.')
        driver = driver_class(keywords.get("driver", "pioneer"))
        takers = RealPatrolEnv, RealRobotEnv, RealSettings, InteractionSettings
        check_keywords(keywords, *takers, driver.Settings or RealSettings)
        own = take_interaction_keywords(keywords)
        if own.get("site") is None or "presence" in own:
            raise ValueError("Give the `site` that `scoutgym site` wrote, and no `presence`.")
        self.hours, self.low_battery = Hours.parse(hours), low_battery
        self.clock = clock or partial(datetime.now, find_zone(own.get("timezone")))
        self._signal, self._active, self._origin = signal, active, np.datetime64(self._now(), "m")
        site, days = mapped_site(own["site"], own.pop("tag", None)), own.get("days") or 366
        # The truth is written as it comes to light.
        unseen = Presence.nobody(len(site.names), round(days * DAY), self._origin)
        super().__init__(task, render_mode, own | {"site": site, "presence": unseen})
        self.batch.gaps = np.full_like(unseen.bits, 255)
        given = {"prior_map": site.map, "start": pose, "max_steps": 2**40}
        self.sonar = RealRobotEnv(**given | keywords)
        self.plan = self.sonar.given.map.plan
        self._news: dict[str, Any] = {}
        self.on_visit: Callable[[int, datetime, bool | None], None] | None = None

    def _begin(self) -> None:
        observation, _ = self.sonar.reset()
        self.sonar.given = self.sonar.given._replace(start=None)  # by the next reset it has moved
        self._is_signalled()  # an input that the robot lacks is refused before it moves
        self._courier = Courier(self.sonar, observation, self.np_random)
        self.trips = self.failed_trips = self._low_readings = 0
        self.belief.robots["minute"], self._news = self._minute(), {}
        self.batch.gaps[...], self.batch.bits[...] = 255, 0  # pyright: ignore

    def step(self, action: Any) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        """Go to a node and wait there. The robot is at rest when this returns, or raises."""
        self._news = {"clock": self.clock(), "met": None}
        observation, reward, _, _, info = super().step(action)
        if (battery := self.sonar.robot.battery) is not None:
            info["battery"] = battery
        if reason := self._reason_to_end():
            info |= {"ended": reason, "is_home": self.go_home()}
        return observation, reward, False, bool(reason), info

    def go_home(self) -> bool:
        """Drive to the start node. Says whether the robot got there."""
        return any(self._travel(self.site.start, lambda: True) for _ in range(_TRIES_FOR_HOME))

    def _move(self, goal: int, observation: NDArray[np.float32]) -> tuple[int, int, int, float]:
        counts = self.trips, self.failed_trips
        outcome = super()._move(goal, observation)
        if self._news["met"] is None and self._reason_to_end():  # it was called off, not blocked
            self.trips, self.failed_trips = counts
        elif self.on_visit and (self._news["met"] is not None or self.failed_trips > counts[1]):
            self.on_visit(goal, self._news["clock"], self._news["met"])
        return outcome

    def _visit(self, goal: int) -> tuple[int, bool]:
        is_there = self._travel(goal, lambda: not self._reason_to_end())
        self._news["clock"], minute = self.clock(), self._minute()
        if is_there:
            self._news["met"] = met = self._dwell()
            if minute < self.rules.minutes:
                self.batch.reveal(goal, minute, met)
        return minute, is_there

    def _wait(self) -> int:
        self._dwell()
        return self._minute()

    def _travel(self, node: int, may_go_on: Callable[[], bool]) -> bool:
        def each_step() -> bool:
            battery = self.sonar.robot.battery
            is_low = battery is not None and battery < self.low_battery
            if self._low_readings < _LOW_READINGS:
                self._low_readings = self._low_readings + 1 if is_low else 0
            if self.render_mode == "human":
                self.render()
            return may_go_on()

        is_there = self._courier.travel(self.stop(node), each_step)
        if self.sonar.belief.lost and may_go_on():
            raise LostError(
                "The robot is lost, and has stopped: what it hears fits no one place in the site's "
                "map. Check that the map is of this floor, and give the robot's pose."
            )
        return is_there

    def _dwell(self) -> bool:
        """Stand still, and say whether anyone came."""
        link, met = self.sonar.robot.link, False
        end = self._now() + timedelta(seconds=max(60 * self.rules.dwell, SHORTEST_LOOK))
        if self._signal == "key":
            _enter_key().clear()
        longest = timedelta(minutes=self.rules.dwell + 1)  # beyond this, the clock was set back
        while not self._reason_to_end() and timedelta(0) < end - self._now() < longest:
            met = self._is_signalled() or met
            link.sleep(_POLL)
        return met or self._is_signalled()

    def _is_signalled(self) -> bool:
        signal, robot = self._signal, self.sonar.robot
        robot.check_running()
        if isinstance(signal, str):
            return _enter_key().is_set()
        if callable(signal):
            return bool(signal())
        with self.sonar.disconnecting_on_error():
            return robot.read_input(signal) == (self._active == "high")

    def _reason_to_end(self) -> str | None:
        if self._low_readings >= _LOW_READINGS:
            return "the battery is low"
        is_over = self._minute() >= self.rules.last_minute or not self.hours.hold(self._now())
        return "the hours are over" if is_over else None

    def _now(self) -> datetime:
        return self.clock().replace(tzinfo=None)

    def _minute(self) -> int:
        """The env's clock, which stands still while the local one is set back."""
        return max(int((np.datetime64(self._now(), "m") - self._origin).astype(int)), self.minute)

    def _info(self, node: int, minute: int, interactions: int) -> dict[str, Any]:
        return super()._info(node, minute, interactions) | self._news


@cache
def _enter_key() -> threading.Event:
    """Set by each line of the standard input."""
    pressed = threading.Event()

    def listen() -> None:
        for _ in sys.stdin:
            pressed.set()

    threading.Thread(target=listen, daemon=True).start()
    return pressed
