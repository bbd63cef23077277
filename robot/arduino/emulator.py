"""An Uno that runs ROSArduinoBridge, with its quirks, and two small motors."""

import math
from dataclasses import dataclass

from ..emulation.device import Device, PlacedBody
from .protocol import (
    AUTO_STOP,
    CONTROL_PERIOD,
    FULL_POWER,
    INVALID,
    OK,
    RequestReader,
    to_integer,
    wrapped,
)
from .settings import BUTTON, REFERENCE, SERVO_ANGLES, ArduinoSettings

NO_PULSE = 0.69
"""Seconds for which a ping without an echo blocks the board."""
TOP_SPEED = 0.5
"""Metres per second at full power."""
FRICTION = 15
"""The power, out of 255, that a good motor needs to start. Three quarters keeps it turning."""
MOTOR_LAG = 0.04
"""Seconds: the time constant of a motor's speed."""
HORN_RATE = 400.0
"""Degrees per second that a servo really turns."""
_BUFFER = 63


@dataclass
class _Wheel:
    """A motor, its encoder, and the firmware's speed controller. Distances are in ticks."""

    count: float = 0.0
    speed: float = 0.0
    power: int = 0
    target: int = 0
    output: int = 0
    last_count: int = 0
    last_speed: int = 0
    integral: int = 0

    def forget(self) -> None:
        self.target = self.output = self.last_speed = self.integral = 0
        self.last_count = int(self.count)

    def control(self, proportional: int, derivative: int, integral: int, divisor: int) -> None:
        speed = int(self.count) - self.last_count
        error = self.target - speed
        change = proportional * error - derivative * (speed - self.last_speed) + self.integral
        output = self.output + (int(change / divisor) if divisor else 0)
        if abs(output) < FULL_POWER:
            self.integral += integral * error
        self.power = self.output = min(max(output, -FULL_POWER), FULL_POWER)
        self.last_count, self.last_speed = int(self.count), speed


@dataclass
class _Servo:
    """In degrees: where it was sent, what the firmware signals by now, and where the horn is."""

    target: float = 93
    signal: float = 93
    horn: float = 93

    def turn(self, seconds: float) -> None:
        self.signal += min(max(self.target - self.signal, -1000 * seconds), 1000 * seconds)
        self.horn += min(max(self.signal - self.horn, -HORN_RATE * seconds), HORN_RATE * seconds)


class ArduinoEmulator(Device):
    """The robot of `settings` in `world`, whose body must be `settings.body()`.

    The firmware is the joshnewans fork, with servos if a sonar rides on one. With `wheels=False`
    and `servos=True` it is the original, as published.
    """

    period = CONTROL_PERIOD
    boot_time = 1.6

    def __init__(
        self,
        world: PlacedBody,
        settings: ArduinoSettings | None = None,
        wheels: bool = True,
        servos: bool = False,
    ) -> None:
        self.settings = settings or REFERENCE
        servos |= any(sonar.servo is not None for sonar in self.settings.sonars)
        self._letters = "abcdpwx" + "emoru" * wheels + "st" * servos
        self._mounts = {beam: index for index, beam in enumerate(self.settings.beams())}
        self._per_metre = self.settings.ticks_per_metre
        self._wheels = _Wheel(), _Wheel()
        self._touching = False
        super().__init__(world)

    @property
    def moving(self) -> bool:
        return any(wheel.speed or wheel.power for wheel in self._wheels) or self._controlling

    @property
    def next_event(self) -> float:
        return min(super().next_event, self._busy_until if self._unread else math.inf)

    def advance(self, until: float) -> list[bytes]:
        messages = super().advance(until)
        if self._unread:
            self._read(b"")
        return messages

    def _power_up(self) -> None:
        left, right = self._wheels
        self._wheels = _Wheel(speed=left.speed), _Wheel(speed=right.speed)
        self._servos = _Servo(), _Servo()
        self._parser = RequestReader()
        self._unread = b""
        self._gains = (20, 12, 0, 50)
        self._levels: dict[int, int] = {}
        self._controlling = False
        self._driven_at = self._busy_until = self.now

    def _read(self, data: bytes) -> None:
        data = self._unread + data
        for index, byte in enumerate(data):
            if self.now < self._busy_until:
                self._unread = data[index : index + _BUFFER]
                return
            if request := self._parser.feed(byte):
                reply = self._run(*request) + b"\r\n"
                self._say(reply, max(self._busy_until - self.now, 0) + 0.002)
        self._unread = b""

    def _run(self, letter: str, arguments: list[bytes]) -> bytes:
        first, second = map(to_integer, arguments)
        left, right = self._wheels
        match letter if letter in self._letters else "":
            case "":
                return INVALID
            case "a":
                return b"0"
            case "b":
                return b"%d" % self.settings.baud
            case "d":
                pressed = self._touching and first in self.settings.bumpers
                if first == BUTTON and first not in self.settings.bumpers:
                    pressed = self._is_pressed()
                return b"%d" % (self._levels.get(first % 256, 0) and not pressed)
            case "e":
                return b"%d %d" % (wrapped(int(left.count), 32), wrapped(int(right.count), 32))
            case "p":
                return b"%d" % self._ping(first)
            case "t":
                return b"%d" % self._servos[first % 2].signal
            case "m":
                self._driven_at, self._controlling = self.now, bool(first or second)
                if not self._controlling:
                    self._power(0, 0)
                left.target, right.target = first, second
            case "o":
                self._driven_at, self._controlling = self.now, False
                self._power(first, second)
            case "r":
                for wheel in self._wheels:
                    wheel.count = 0.0
                    wheel.forget()
            case "s":
                self._servos[first % 2].target = min(max(second, 0), 180)
            case "u":
                self._gains = (*map(to_integer, arguments[0].split(b":")), 0, 0, 0)[:4]
            case "w" if second in (0, 1):
                self._levels[first % 256] = second
        return OK

    def _power(self, *powers: int) -> None:
        for wheel, power in zip(self._wheels, powers, strict=True):
            wheel.forget()
            wheel.power = min(max(power, -FULL_POWER), FULL_POWER)

    def _ping(self, pin: int) -> int:
        reach = math.inf
        for sonar in self.settings.sonars:
            if sonar.pin == pin:
                horn = 90 if sonar.servo is None else self._servos[sonar.servo].horn
                angle = min(SERVO_ANGLES, key=lambda stop: abs(stop - horn))
                reach = float(self._echoes()[self._mounts[sonar, angle]])
                if self.settings.reports_no_echo:
                    reach = min(reach, self.settings.max_range + 0.2)
        echoed = math.isfinite(reach)
        self._busy_until = self.now + (reach * 0.0058 if echoed else NO_PULSE)
        return max(int(reach * 100), 2) if echoed else 0

    def _tick(self) -> None:
        if self.now < self._busy_until:  # A ping holds up the speed control, and the auto-stop.
            return
        if self.now - self._driven_at > AUTO_STOP - self.period:
            self._controlling = False
            for wheel in self._wheels:
                wheel.power = 0
                if wheel.last_speed:
                    wheel.forget()
        if self._controlling:
            for wheel in self._wheels:
                wheel.control(*self._gains)

    def _roll(self, seconds: float) -> None:
        if "s" in self._letters:
            for servo in self._servos:
                servo.turn(seconds)
        if not self.moving:
            return
        powered = "motors_off" not in self.failed
        for wheel in self._wheels:
            friction = (self.friction or FRICTION) * (0.75 if wheel.speed else 1)
            thrust = max(abs(wheel.power) - friction, 0) / (FULL_POWER - friction)
            steady = math.copysign(thrust * TOP_SPEED, wheel.power) * powered
            wheel.speed = steady + (wheel.speed - steady) * math.exp(-seconds / MOTOR_LAG)
            if not steady and abs(wheel.speed) < 0.002:
                wheel.speed = 0.0
        left, right = self._wheels
        forward = (left.speed + right.speed) / 2 * seconds
        spin = (right.speed - left.speed) / 2 * seconds
        driven = self.world.move(2 * spin / self.settings.track, forward)
        blocked = abs(driven) < abs(forward) - 1e-6
        if abs(forward) > 1e-6:
            self._touching = blocked and forward > 0
        # The tyres grip, so a blocked robot's wheels stand still.
        if blocked:
            left.speed, right.speed = -spin / seconds, spin / seconds
        left.count += (driven - spin) * self._per_metre * ("left_encoder_off" not in self.failed)
        right.count += (driven + spin) * self._per_metre * ("right_encoder_off" not in self.failed)
