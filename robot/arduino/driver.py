"""The driver of a ROSArduinoBridge robot.

The firmware only holds wheel speeds, so the position loop and the odometry are here. Speeds follow
from the distance left, never from the time, which keeps them right when an emulator runs fast.
"""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..base import Pose, Robot, wrap
from ..errors import MotionError, SensorError, UnknownModelError
from .encoders import READ_TOTALS, STILL, Encoders, Ticks, farthest
from .protocol import (
    AUTO_STOP,
    CONTROL_PERIOD,
    FULL_POWER,
    INVALID,
    OK,
    SLOWEST,
    decode_integers,
    encode_request,
    ticks_between,
)
from .session import BARE_STOP, PING_WAIT, STOP, Session
from .settings import BUTTON, FREE_PINS, REFERENCE, SERVO_RATE, SERVO_SETTLING, ArduinoSettings

APPROACH = 0.6
"""Seconds. A wheel runs no faster than would bring it to its goal in this time."""
CREEP = 0.02
"""Metres per second for the last of a move."""
RUN_ON = AUTO_STOP + 0.2
"""Seconds for which a robot that loses its host keeps its speed."""
MARGIN = 0.06
"""Metres past the clear distance that it may then reach: the reflex leaves more."""
ECHO_DECAY = 0.02
"""Seconds between pings, so that a sonar does not hear the last one's echo."""
ASTRAY = 0.08
"""Metres that one wheel may run ahead of the other."""
LEFT_BEHIND = 0.015
"""Metres that one wheel may run while the other counts nothing, before that one is tested."""
BACKWARDS = 0.03
"""Metres that a wheel may run the wrong way."""
TURN_TOLERANCE = math.radians(2.5)
LONGEST_PING = 1_000_000 // 58
"""Centimetres: the firmware waits a second at most."""

_EMULATOR_PORT = r"/dev/(pts/|ttys)\d+|socket://(127\.0\.0\.1|localhost):\d+"


class Arduino(Robot):
    """Two wheels with encoders, and sonars. `settings` is an `ArduinoSettings`.

    Only an emulator's port may go without settings: it gets the `REFERENCE` robot's.
    """

    Settings = ArduinoSettings
    settings: ArduinoSettings
    model = "ROSArduinoBridge"
    button = BUTTON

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
        self._require(READ_TOTALS, "wheels: build it with USE_BASE, as the joshnewans fork is")
        self._servos = sorted({s.servo for s in self.settings.sonars if s.servo is not None})
        self._servo_angle: int | None = None
        for servo in self._servos:
            self._require(encode_request("t", servo), "servos: build it with USE_SERVOS")
        for pin in self.settings.bumpers:
            self._pull_up(pin)
        self._inputs: set[int] = set()
        self._was_blocked = False
        self._coasting = SLOWEST / self.settings.ticks_per_metre  # learnt from each move
        self._encoders = Encoders(self.session, self.settings.ticks_per_metre)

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
        clear = distance if self.clear is None else self.clear
        if self.clear is not None:  # Coarse encoders allow no speed slow enough to go all the way.
            distance = min(distance, clear + MARGIN - self._run_on(SLOWEST))
        return distance >= 0.01 and self._roll((1, 1), distance, self.body.speed, clear)

    def _run_on(self, speed: float) -> float:
        """Metres that it rolls without a host. The controller lets `speed` be 2 ticks too high."""
        return (speed + 2) * RUN_ON / self.settings.ticks_per_period(1)

    def _roll(
        self, directions: Ticks, distance: float, speed: float, clear: float = math.inf
    ) -> bool:
        """Roll each wheel `distance` metres its own way, then stop. True if one was blocked."""
        per_period = self.settings.ticks_per_period
        slowest = max(per_period(CREEP), SLOWEST)
        goal = distance - min(self._coasting, 0.75 * distance)
        left, right = wheels = self._set_off(directions)
        already_pressed = self._pressed()
        deadline = self.link.now() + 3 * distance / speed + 30
        collided = False
        while (done := (left.travel + right.travel) / 2) < goal and not collided:
            safe = per_period((clear + MARGIN - done - self._run_on(0)) / RUN_ON)
            cruise = max(min(per_period(min((distance - done) / APPROACH, speed)), safe), slowest)
            trim = per_period((left.travel - right.travel) / APPROACH)
            trim = min(max(trim, -cruise / 2), cruise / 2)
            left.speed, right.speed = (max(round(cruise + t), SLOWEST) for t in (-trim, trim))
            self._spin(wheels)
            if min(left.travel, right.travel) < -BACKWARDS:
                raise MotionError(
                    "A wheel's count runs the wrong way. With the wheels off the ground, check "
                    "that no motor's or encoder's wires are reversed, or swapped left for right."
                )
            if self.link.now() > deadline:
                raise MotionError(
                    "The robot did not finish its move in time, and was stopped. The line may "
                    "be noisy, or the battery low."
                )
            collided = (
                left.stalled
                or right.stalled
                or abs(left.travel - right.travel) > ASTRAY
                or bool(self._pressed() - already_pressed)
            )
        stopped_at = self._encoders.ticks
        self._come_to_rest()
        if not collided:
            coasted = sum(map(abs, map(ticks_between, stopped_at, self._encoders.ticks))) / 2
            self._coasting += (coasted / self.settings.ticks_per_metre - self._coasting) / 2
        # A wheel that stood while the other ran, or stands move after move, may not be blocked.
        for side, wheel in enumerate(wheels):
            stuck = wheel.stalled and not wheel.mark and self._was_blocked
            if stuck or wheels[1 - side].travel - wheel.other_at_mark > LEFT_BEHIND:
                self._check_counts(side, -wheel.direction)
        self._was_blocked = collided
        return collided

    def _check_counts(self, side: int, direction: int) -> None:
        """Back one wheel off for a moment. One that was only blocked then counts."""
        wheels = self._set_off((0, direction) if side else (direction, 0))
        wheel = wheels[side]
        wheel.speed = max(round(self.settings.ticks_per_period(self.body.speed)), SLOWEST)
        deadline = self.link.now() + 15
        while not (wheel.mark or wheel.stalled or self.link.now() > deadline):
            self._spin(wheels)
        self._come_to_rest()
        if wheel.stalled:
            raise SensorError(
                f"The {('left', 'right')[side]} wheel's encoder counts nothing, whichever way the "
                "wheel is driven. Check the encoder's wires. If the wheel does not turn either, "
                "check its motor and the motors' battery."
            )

    def _set_off(self, directions: Ticks) -> list["_Progress"]:
        # This resets the controller, which takes all ticks since the last stop for speed.
        self.session.command(BARE_STOP)
        self._encoders.directions = directions
        return [_Progress(direction) for direction in directions]

    def _spin(self, wheels: list["_Progress"]) -> None:
        """Send the wheels' speeds, and see how far they have come."""
        began, stops = self.link.now(), self.session.stops
        # Sent afresh each time round, so that a damaged one holds for milliseconds only.
        request = encode_request("m", *(wheel.speed * wheel.direction for wheel in wheels))
        self.session.attempt(request, lambda line: line == OK or None)
        self.link.sleep(0.001)
        for wheel, metres in zip(wheels, self._read_encoders(), strict=True):
            wheel.travel += metres * wheel.direction
        # One round counts for little, or a host that was paused would find a stall on waking.
        seconds = min(self.link.now() - began, 0.1)
        least = max(0.002, 2 / self.settings.ticks_per_metre)
        for wheel, other in zip(wheels, wheels[::-1], strict=True):
            if wheel.travel - wheel.mark >= least:
                wheel.mark, wheel.other_at_mark = wheel.travel, other.travel
            elif self.session.stops == stops:
                wheel.strain(seconds)
                continue
            wheel.power = wheel.at_full_power = 0.0

    def _come_to_rest(self) -> None:
        self.session.command(STOP)
        self.session.command(BARE_STOP)
        deadline = self.link.now() + 5
        while self.link.now() < deadline:
            before = self._encoders.ticks
            self.link.sleep(STILL)
            self._read_encoders()
            if farthest(before, self._encoders.ticks) <= 1:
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

    def _pull_up(self, pin: int) -> None:
        self.session.command(encode_request("c", pin, 0))
        self.session.command(encode_request("w", pin, 1))

    def _read_input(self, number: int) -> bool:
        if number not in self._inputs:
            taken = {sonar.pin for sonar in self.settings.sonars} | {*self.settings.bumpers}
            if number not in (free := sorted({*FREE_PINS} - taken)):
                raise ValueError(f"Pin {number} is not free for a button. Choose from {free}.")
            self._pull_up(number)
            self._inputs.add(number)
        request, levels = encode_request("d", number), {b"0": False, b"1": True}
        return sum(self.session.ask(request, levels.get) for _ in range(3)) > 1  # despite noise

    def _halt(self) -> None:
        if hasattr(self, "_encoders"):  # Before that, the baud rate may be wrong: send no garbage.
            for _ in range(2):
                self.session.halt()

    def _read_encoders(self) -> tuple[float, float]:
        """Add the wheels' travel to the pose, and return it in metres."""
        self.check_running()
        left, right = self._encoders.read()
        turn = (right - left) / self.settings.track
        chord = (left + right) * math.sin(turn / 2) / turn if turn else left
        x, y, heading = self.pose
        course = heading + turn / 2
        self.pose = Pose(
            x + chord * math.cos(course), y + chord * math.sin(course), wrap(heading + turn)
        )
        return left, right


def _echo(line: bytes) -> int | None:
    """The centimetres in a ping's reply. A stray answer to `b` is out of range."""
    reply = decode_integers(line, 1)
    return reply[0] if reply and 0 <= reply[0] <= LONGEST_PING else None


@dataclass
class _Progress:
    """How a wheel fares during one move. It has stalled only if it stands at full power.

    Attributes:
        direction: 1 forward, -1 back.
        speed: what it is told, in ticks per period.
        travel: metres that it has rolled in its direction.
        mark, other_at_mark: its travel and the other wheel's, when it was last seen to turn.
        power, at_full_power: the least power that it has reached since, and seconds at the top.
    """

    direction: int
    speed: int = 0
    travel: float = 0.0
    mark: float = 0.0
    other_at_mark: float = 0.0
    power: float = 0.0
    at_full_power: float = 0.0

    @property
    def stalled(self) -> bool:
        return self.at_full_power > 0.25

    def strain(self, seconds: float) -> None:
        # The published gains add 0.4 × speed, rounded down, to a standing wheel's power a period.
        self.power += 2 * self.speed // 5 * seconds / CONTROL_PERIOD
        self.at_full_power += seconds * (self.power >= FULL_POWER)
