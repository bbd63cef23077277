"""The driver of a Pioneer.

The firmware makes each move itself (HEAD, MOVE), so a robot that loses its host goes no farther
than it was sent, even with no watchdog. Waits are counted in SIPs, the robot's own clock, which
keeps them right when an emulator runs fast.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base import Pose, Robot, wrap
from ..errors import MotionError, MotorsDisabledError, NoReplyError, SensorError
from .models import PioneerSettings
from .protocol import NO_ECHO, Command, Sip, odometry_step
from .session import Session

FEED_EVERY = 3
"""SIPs between commands that feed the watchdog."""
START_SIPS = 6
"""SIPs within which a move has begun: it takes two or three."""
IDLE_SIPS = 30
"""SIPs at rest, short of the goal, after which no stall report will come."""
RING_SIPS = 25
"""SIPs within which every disc fires, even at the slowest setting."""
MAX_IGNORED = 3
"""Moves in a row that the robot may ignore. One is a damaged frame; these are a fault."""
CREEP = 10
"""Millimetres per second below which a wheel has all but stopped."""
REACTION = 0.8
"""Seconds from an obstacle at which its echo ends a drive: a disc fires three times a second."""
_ALL_PRESSED = 0b11111


class _Move(NamedTuple):
    """A turn or a drive. `remaining` is in degrees or centimetres, and `duration` in seconds."""

    begin: Callable[[], None]
    feed: Callable[[], None]
    remaining: Callable[[], float]
    duration: float
    must_stop: Callable[[Sip], bool] = lambda _: False


class Pioneer(Robot):
    """A Pioneer 2 or 3, PeopleBot or AmigoBot. `settings` is a `PioneerSettings`, or None."""

    Settings = PioneerSettings
    settings: PioneerSettings

    def _connect(self) -> None:
        self.settings = self.settings or PioneerSettings()
        self.session = Session(self.link)
        self.session.open(self.settings.baud)
        self._facts = self.settings.model_of(self.session.subtype)
        self.model = f"{self.session.subtype} ({self.session.name})"
        self._ignored = 0
        self._status = self.session.listen()[-1]
        self._note(self._status)
        self.session.send(Command.CONFIG, 1)  # To learn whether this firmware answers it.
        # The rear array is an accessory: the body has the discs that speak up.
        ranges = self._gather(list(range(len(self._facts.discs))))
        self._discs = np.flatnonzero(~np.isnan(ranges)).tolist()
        if not self._discs:
            raise SensorError("The robot reports no sonar readings. Check its sonar's cables.")
        self.body = self.settings.body_of(self._facts, self._discs)

    def _start(self) -> None:
        self._catch_up()
        pressed = (self._status.front_bumpers, self._status.rear_bumpers)
        if self.settings.bumpers and any(end & _ALL_PRESSED == _ALL_PRESSED for end in pressed):
            raise SensorError(
                "Every segment of a bumper reads as pressed, so its signals are inverted. Set "
                "InvertBump in the robot's flash or, if it has no bumpers, `bumpers: false`."
            )
        for tick in range(IDLE_SIPS):
            if tick % FEED_EVERY == 0:
                self.session.send(Command.STOP)
                self.session.send(Command.ENABLE, 1)
            if self._listen()[-1].motors_on:
                break
        self._check_motors()

    def _turn(self, angle: float) -> bool:
        self._catch_up()
        goal = round(math.degrees(self.pose.heading + angle)) % 360

        def remaining() -> float:
            return abs(wrap(math.radians(goal) - self.pose.heading)) / math.radians(1)

        def head() -> None:
            self.session.send(Command.HEAD, goal)  # Absolute, and so safe to repeat.

        if remaining() < 1:
            return False
        self.session.send(Command.SETRV, round(math.degrees(self.body.turn_rate)))
        return self._move(_Move(head, head, remaining, abs(angle) / self.body.turn_rate))

    def _drive(self, distance: float) -> bool:
        self._catch_up()
        if self.settings.bumpers and self._status.front_bumpers:
            return True
        origin = self.pose

        def remaining() -> float:
            return (distance - self.pose.seen_from(origin).x) / 0.01

        if remaining() < 1:
            return False

        def must_stop(sip: Sip) -> bool:
            if self._speed(sip) > 1300 * self.body.speed + 50 or remaining() < -10:
                raise MotionError(
                    f"The robot went too fast or too far ({self._speed(sip) / 1000:.2f} m/s, with "
                    f"a cap of {self.body.speed:g}), and was stopped. Check the cable, which may "
                    "lose commands, and the `model` and units in the settings."
                )
            return self._in_the_way(sip, remaining() / 100)

        # No command is acknowledged, so the cap goes with every move, and is checked.
        self.session.send(Command.SETV, round(self.body.speed * 1000))
        begin = partial(self.session.send, Command.MOVE, round(distance * 1000))
        feed = partial(self.session.send, Command.PULSE)
        return self._move(_Move(begin, feed, remaining, distance / self.body.speed, must_stop))

    def _move(self, move: _Move) -> bool:
        """Watch a move to its end, then stop."""
        begin, feed, remaining, duration, must_stop = move
        for _ in range(IDLE_SIPS):  # After a stall the firmware rests the motors, and says so.
            if self._status.stalled:
                self.session.send(Command.STOP)
                self._listen()
        self._check_motors()
        before, whole = self._status, remaining()
        deadline = self.link.now() + 2 * duration + 15  # AMRISim creeps for the last five seconds.
        self.session.lapsed = collided = arrived = False
        begin()
        idle = 0
        for tick in count(1):
            sips = self._listen()
            self._check_motors()
            collided = any(self._hit(sip, before) for sip in sips)
            if collided or any(map(must_stop, sips)):
                self._halt()
                break
            idle = 0 if self._speed(self._status) > CREEP / 2 else idle + 1
            arrived = remaining() <= 1 and self._speed(self._status) <= CREEP
            near_enough = remaining() <= 4 and idle >= START_SIPS
            if arrived or near_enough or idle >= IDLE_SIPS or self.session.lapsed:
                break
            if self.link.now() > deadline:
                raise MotionError("The robot did not finish its move in time, and was stopped.")
            if tick % FEED_EVERY == 0:
                feed()
        if not arrived:
            self._confirm_stop()
        collided |= self._come_to_rest(before)
        if collided or remaining() < whole - 1:
            self._ignored = 0
        elif idle >= IDLE_SIPS:
            self._ignored += 1
        if self._ignored >= MAX_IGNORED:
            self._ignored = 0
            raise MotionError(
                f"The robot reports its status but has ignored {MAX_IGNORED} moves in a row. "
                "Check the cable, and the battery."
            )
        return collided

    def _confirm_stop(self) -> None:
        """Wait until the robot has heard all that was sent: a move may be held up on the way."""
        receipts = self.session.receipts
        if not receipts:
            return
        for tick in range(4 * IDLE_SIPS):
            if tick % FEED_EVERY == 0:
                self.session.send(Command.STOP)
            if tick % RING_SIPS == 0:
                self.session.send(Command.CONFIG, 1)
            self._listen()
            if self.session.receipts > receipts:
                return
        raise NoReplyError(
            "The robot reports its status but hears no commands, so its watchdog stops it. "
            "Check the cable: it carries data one way only."
        )

    def _come_to_rest(self, before: Sip) -> bool:
        """Leave no setpoint for the robot to resume. True if it hit something while braking."""
        collided = False
        still = 0
        for tick in range(3 * IDLE_SIPS):
            if tick < 2 or tick % FEED_EVERY == 0:
                self.session.send(Command.STOP)
            collided |= any(self._hit(sip, before) for sip in self._listen())
            still = 0 if self._status.speed else still + 1
            if still >= 2:
                return collided
        raise MotionError(
            "The robot's wheels still turn after it was told to stop. Press its stop button."
        )

    def _ping(self) -> NDArray[np.float64]:
        return self._gather(self._discs)

    def _gather(self, discs: list[int]) -> NDArray[np.float64]:
        """A fresh range from each of `discs`. A SIP holds only those fired since the last."""
        self._catch_up()
        self._listen()  # This one may hold readings from before the call.
        heard: dict[int, float] = {}
        for tick in range(RING_SIPS):
            if not heard and tick % START_SIPS == 2:
                self.session.send(Command.SONAR, 1)  # The flash may have them off.
            elif tick % FEED_EVERY == 0:
                self.session.send(Command.STOP)
            for sip in self._listen():
                heard |= self._ranges(sip)
            if heard.keys() >= set(discs):
                break
        return np.array([heard.get(disc, math.nan) for disc in discs])

    def _read_input(self, number: int) -> bool:
        self._catch_up()
        if self._status.inputs is None or not 0 <= number < 8:
            raise ValueError(
                f"This robot reports no digital input {number}. A Pioneer has 0 to 7, unless its "
                'firmware is very old. Give another, "key" or a function as the signal.'
            )
        return bool(self._status.inputs >> number & 1)

    def _halt(self) -> None:
        if hasattr(self, "session"):
            for command in (Command.STOP, Command.STOP, Command.E_STOP):
                self.session.send(command)

    def _disconnect(self) -> None:
        if hasattr(self, "session"):
            self.session.send(Command.ENABLE, 0)
            self.link.sleep(0.1)
            self.session.send(Command.CLOSE, 1)

    def _catch_up(self) -> None:
        for sip in self.session.backlog():
            self._note(sip)
        self._listen()  # A full buffer keeps the oldest packets, not the newest.

    def _listen(self) -> list[Sip]:
        sips = self.session.listen()
        self.check_running()
        for sip in sips:
            self._note(sip)
        return sips

    def _note(self, sip: Sip) -> None:
        unit = self._facts.distance_unit / 1000
        self.pose = Pose(
            self.pose.x + odometry_step(self._status.x, sip.x) * unit,
            self.pose.y + odometry_step(self._status.y, sip.y) * unit,
            wrap(math.radians(sip.heading * self._facts.heading_unit)),
        )
        self.battery = sip.battery / 10
        self._status = sip

    def _check_motors(self) -> None:
        if self._status.stop_pressed or not self._status.motors_on:
            cause = "stop button is pressed" if self._status.stop_pressed else "motors are disabled"
            raise MotorsDisabledError(
                f"The robot's {cause}. Release its red stop button, press its MOTORS button, and "
                "reset the env."
            )

    def _hit(self, sip: Sip, before: Sip) -> bool:
        """A stall, or a bumper newly pressed: the robot may turn away from one that already was."""
        pressed = (
            sip.front_bumpers & ~before.front_bumpers or sip.rear_bumpers & ~before.rear_bumpers
        )
        return sip.stalled or bool(self.settings.bumpers and pressed)

    def _ranges(self, sip: Sip) -> dict[int, float]:
        millimetres = {disc: units * self._facts.range_unit for disc, units in sip.sonar}
        return {disc: mm / 1000 if mm < NO_ECHO else math.inf for disc, mm in millimetres.items()}

    def _speed(self, sip: Sip) -> float:
        return sip.speed * self._facts.speed_unit

    def _in_the_way(self, sip: Sip, remaining: float) -> bool:
        """Whether something has stepped into the `remaining` metres since they were planned."""
        for disc, reach in self._ranges(sip).items():
            if disc < len(self._facts.discs):
                forward, _, bearing = self._facts.discs[disc]
                gap = forward / 1000 + reach - self.body.radius
                if abs(bearing) <= 15 and gap < min(remaining, REACTION * self.body.speed):
                    return self.reflex
        return False
