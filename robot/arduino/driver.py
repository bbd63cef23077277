"""The driver of a ROSArduinoBridge robot.

The firmware only holds wheel speeds, so the position loop and the odometry are here. Speeds follow
from the distance left, never from the time, which keeps them right when an emulator runs fast.
"""

import math
import re

import numpy as np
from numpy.typing import NDArray

from ..base import Pose, Robot, wrap
from ..errors import MotionError, NoReplyError, RestartError, UnknownModelError
from .protocol import CONTROL_PERIOD, INVALID, OK, SLOWEST, decode_integers, encode_request
from .session import BARE_STOP, PING_WAIT, STOP, Session
from .settings import REFERENCE, SERVO_RATE, SERVO_SETTLING, ArduinoSettings

APPROACH = 0.6
"""Seconds. A wheel runs no faster than would bring it to its goal in this time."""
CREEP = 0.02
"""Metres per second for the last of a move."""
STILL = 0.04
"""Seconds without a tick after which the wheels are at rest."""
ECHO_DECAY = 0.02
"""Seconds between pings, so that a sonar does not hear the last one's echo."""
JUMP = 0.02
"""Metres of change in an encoder's total beyond which it is read again."""
CONFIRMATIONS = 3
"""How often a jump must be read again. Once is too few: totals that lose a digit look alike."""
ASTRAY = 0.08
"""Metres that one wheel may run ahead of the other."""
BACKWARDS = 0.03
"""Metres that a wheel may run the wrong way."""
COASTING = 0.1
"""Metres that a wheel may roll on, and be counted, after a restart."""
TURN_TOLERANCE = math.radians(2.5)
LONGEST_PING = 1_000_000 // 58
"""Centimetres: the firmware waits a second at most."""

_ENCODERS = encode_request("e")
_EMULATOR_PORT = r"/dev/(pts/|ttys)\d+|socket://(127\.0\.0\.1|localhost):\d+"

Ticks = tuple[int, ...]


class Arduino(Robot):
    """Two wheels with encoders, and sonars. `settings` is an `ArduinoSettings`.

    Only an emulator's port may go without settings: it gets the `REFERENCE` robot's.
    """

    Settings = ArduinoSettings
    settings: ArduinoSettings
    model = "ROSArduinoBridge"

    def _connect(self) -> None:
        self.session = Session(self.link)
        if self.settings is None and not re.fullmatch(_EMULATOR_PORT, self.link.port):
            raise ValueError(
                "The firmware does not know its robot's size, and a guess could send it many "
                "times too far. Give `settings`: a YAML file with wheel_diameter, track, "
                "ticks_per_turn, radius and sonars (see docs/real-robot.md)."
            )
        self.settings = self.settings or REFERENCE
        self.body = self.settings.body()
        self.session.open(self.settings.baud)
        self._require(_ENCODERS, "wheels: build it with USE_BASE, as the joshnewans fork is")
        self._servos = sorted({s.servo for s in self.settings.sonars if s.servo is not None})
        self._servo_angle: int | None = None
        for servo in self._servos:
            self._require(encode_request("t", servo), "servos: build it with USE_SERVOS")
        for pin in self.settings.bumpers:
            self.session.command(encode_request("c", pin, 0))
            self.session.command(encode_request("w", pin, 1))  # The pull-up.
        self._directions: Ticks = (0, 0)
        self._ticks = self._ticks_at_rest()

    def _require(self, request: bytes, feature: str) -> None:
        # Noise on the line can make one good request invalid, but hardly three.
        if all(self.session.ask(request, bytes) == INVALID for _ in range(3)):
            raise UnknownModelError(f"The firmware on {self.link.port} has no {feature}.")

    def _turn(self, angle: float) -> bool:
        self._read_encoders()
        goal = self.pose.heading + angle
        half_track = self.settings.track / 2
        # Wheels coast, and a busy host stops them late, so look again once they are at rest.
        for _ in range(3):
            if abs(angle) < TURN_TOLERANCE:
                break
            side = 1 if angle > 0 else -1
            if self._roll((-side, side), abs(angle) * half_track, self.body.turn_rate * half_track):
                return True
            angle = wrap(goal - self.pose.heading)
        return False

    def _drive(self, distance: float) -> bool:
        self._read_encoders()
        if self._pressed():
            return True
        return distance >= 0.01 and self._roll((1, 1), distance, self.body.speed)

    def _roll(self, directions: Ticks, distance: float, speed: float) -> bool:
        """Roll each wheel `distance` metres its own way, then stop. True if one was blocked."""
        per_metre = self.settings.ticks_per_metre
        goal, astray = distance * per_metre, ASTRAY * per_metre
        slowest = max(self.settings.ticks_per_period(CREEP), SLOWEST)
        fastest = max(self.settings.ticks_per_period(speed), slowest)
        # Stop one control period early: that is how late the board and the wheels react.
        early = min(slowest, goal / 2)
        # This also resets the controller, which takes all ticks since the last stop for speed.
        self.session.command(BARE_STOP)
        self._directions = directions
        start, already_pressed = self._ticks, self._pressed()
        deadline = self.link.now() + 3 * distance / speed + 15
        stall = _StallWatch(self.link.now(), 0.002 * per_metre)
        collided = False
        done = [0, 0]
        while sum(done) / 2 < goal - early and not collided:
            ahead = (done[0] - done[1]) / 2
            cruise = min(max((goal - sum(done) / 2) * CONTROL_PERIOD / APPROACH, slowest), fastest)
            trim = min(max(ahead * 2 * CONTROL_PERIOD / APPROACH, -cruise / 2), cruise / 2)
            speeds = [max(round(cruise + side * trim), SLOWEST - 1) for side in (-1, 1)]
            # Sent afresh each time round, so that a damaged one holds for milliseconds only.
            request = encode_request("m", speeds[0] * directions[0], speeds[1] * directions[1])
            stops = self.session.stops
            self.session.attempt(request, lambda line: line == OK or None)
            self.link.sleep(0.001)
            self._read_encoders()
            done = [(self._ticks[wheel] - start[wheel]) * directions[wheel] for wheel in (0, 1)]
            if min(done) < -BACKWARDS * per_metre:
                raise MotionError(
                    "A wheel's count runs the wrong way. With the wheels off the ground, check "
                    "that no motor's or encoder's wires are reversed, or swapped left for right."
                )
            if self.link.now() > deadline:
                raise MotionError(
                    "The robot did not finish its move in time, and was stopped. The line may "
                    "be noisy, or the battery low."
                )
            if self.session.stops != stops:
                stall.restart(self.link.now())
            collided = (
                stall.stalled(self.link.now(), done, min(speeds))
                or abs(done[0] - done[1]) > astray
                or bool(self._pressed() - already_pressed)
            )
        self._come_to_rest()
        return collided

    def _come_to_rest(self) -> None:
        self.session.command(STOP)
        self.session.command(BARE_STOP)
        deadline = self.link.now() + 5
        while self.link.now() < deadline:
            before = self._ticks
            self.link.sleep(STILL)
            self._read_encoders()
            if max(abs(now - then) for now, then in zip(self._ticks, before, strict=True)) <= 1:
                return
            self.session.command(BARE_STOP)
        raise MotionError("The robot's wheels still turn after it was told to stop. Cut its power.")

    def _ping(self) -> NDArray[np.float64]:
        self._read_encoders()  # Notices a restart, and a robot that was pushed.
        beams = list(enumerate(self.settings.beams()))
        if self._servo_angle == 180:
            beams.reverse()
        ranges = np.full(len(beams), math.nan)
        for index, (sonar, angle) in beams:
            self.check_running()
            if sonar.servo is not None:
                self._aim(angle)
            self.link.sleep(ECHO_DECAY)
            centimetres = self.session.ask(encode_request("p", sonar.pin), _echo, PING_WAIT)
            # 0 is no pulse, from empty space or from a loose wire alike.
            if centimetres:
                reach = (centimetres + 0.5) / 100
                ranges[index] = reach if reach <= self.settings.max_range else math.inf
        return ranges

    def _aim(self, angle: int) -> None:
        if angle == self._servo_angle:
            return
        travel = 180 if self._servo_angle is None else abs(angle - self._servo_angle)
        self._servo_angle = None
        for servo in self._servos:
            self.session.command(encode_request("s", servo, angle))
        self.link.sleep(SERVO_SETTLING + travel / SERVO_RATE)  # The board cannot tell.
        self._servo_angle = angle

    def _pressed(self) -> set[int]:
        return {
            pin
            for pin in self.settings.bumpers
            if self.session.ask(encode_request("d", pin), {b"0": True, b"1": False}.get)
        }

    def _halt(self) -> None:
        if hasattr(self, "_ticks"):  # Before that, the baud rate may be wrong: send no garbage.
            for _ in range(2):
                self.session.halt()

    def _ticks_at_rest(self) -> Ticks:
        ticks = None
        for _ in range(50):
            before, ticks = ticks, self.session.integers(_ENCODERS, 2)
            if ticks == before:
                return ticks
            self.link.sleep(STILL)
        raise MotionError("The encoders count though the motors are off. Check their wires.")

    def _read_encoders(self) -> None:
        """Add the wheels' travel to the pose."""
        self.check_running()
        per_metre = self.settings.ticks_per_metre

        def near(one: Ticks, other: Ticks) -> bool:
            return max(abs(one[0] - other[0]), abs(one[1] - other[1])) <= JUMP * per_metre

        # The firmware can misread a total, and the line can damage it: believe no jump at once.
        ticks, confirmations = self._ticks, 0
        for _ in range(40):
            before, ticks = ticks, self.session.integers(_ENCODERS, 2)
            confirmations = confirmations + 1 if near(ticks, before) else 0
            if confirmations == CONFIRMATIONS or near(ticks, self._ticks):
                break
        else:
            raise NoReplyError("The encoders' totals jump about. Check their wires, and the cable.")
        if near(ticks, self._ticks):
            # While the totals are still small, only the bootloader's silence tells of a restart.
            restarted = self.session.fell_silent and near(ticks, (0, 0)) and any(self._directions)
        else:
            restarted = self._fell_to_zero(ticks)
        self.session.fell_silent = False
        if restarted:
            raise RestartError(
                "The board seems to have restarted, which stops the robot and loses its odometry. "
                "Motors that share the board's power supply often cause this. Connect again."
            )
        left, right = (
            (now - then) / per_metre for now, then in zip(ticks, self._ticks, strict=True)
        )
        turn = (right - left) / self.settings.track
        chord = (left + right) * math.sin(turn / 2) / turn if turn else left
        x, y, heading = self.pose
        course = heading + turn / 2
        self.pose = Pose(
            x + chord * math.cos(course), y + chord * math.sin(course), wrap(heading + turn)
        )
        self._ticks = ticks

    def _fell_to_zero(self, ticks: Ticks) -> bool:
        """Whether a restart explains a jump to `ticks` better than the wheels' own travel does."""
        moves = zip(ticks, self._ticks, self._directions, strict=True)
        as_driven = all((now - then) * direction > 0 for now, then, direction in moves)
        leeway = 2 if as_driven else COASTING * self.settings.ticks_per_metre
        return max(map(abs, ticks)) <= min(leeway, max(map(abs, self._ticks)) / 2)


def _echo(line: bytes) -> int | None:
    """The centimetres in a ping's reply. A stray answer to `b` is out of range."""
    reply = decode_integers(line, 1)
    return reply[0] if reply and 0 <= reply[0] <= LONGEST_PING else None


class _StallWatch:
    """Tells a blocked wheel from one whose motor is still winding up."""

    def __init__(self, now: float, least: float) -> None:
        self.least = max(least, 2)
        self.marks = [0, 0]
        self.restart(now)

    def restart(self, now: float) -> None:
        self.since = [now, now]
        self.polls = [0, 0]

    def stalled(self, now: float, done: list[int], speed: int) -> bool:
        """Whether a wheel that is told to run at `speed` has stood still for too long."""
        # The published gains add 0.4 × speed to a standing wheel's power each period.
        patience = min(max(150 / (0.4 * speed) * CONTROL_PERIOD, 0.7), 3.0)
        for wheel in (0, 1):
            self.polls[wheel] += 1
            if done[wheel] - self.marks[wheel] >= self.least:
                self.marks[wheel], self.since[wheel], self.polls[wheel] = done[wheel], now, 0
            # Polls count too, or a host that was paused would find a stall on waking.
            elif now - self.since[wheel] > patience and self.polls[wheel] > 10:
                return True
        return False
