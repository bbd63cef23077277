"""What the firmware does not know about the robot that it drives: sizes and pins."""

import math
from dataclasses import dataclass

from ..body import Body, SonarLayout, check_measure, covering_turns
from .protocol import CONTROL_PERIOD, SLOWEST

FREE_PINS, BUTTON = (4, 7, 8, 11, 14, 15, 16, 17), 11
"""Those that the firmware's wheels leave, and the one that is read unless another is named."""
SERVO_ANGLES = tuple(range(0, 181, 15))
"""Degrees at which a servo stops for a ping. At 90 its sonars point along their bearings."""
SERVO_SETTLING = 0.15
"""Seconds that a hobby servo needs to start and to stop."""
SERVO_RATE = 250.0
"""Degrees per second that a slow one turns."""


def _check_pin(name: str, given: object) -> None:
    # Pins 0 and 1 are the serial line, and the firmware checks nothing.
    if type(given) is not int or not 2 <= given <= 69:
        raise ValueError(f"{name} must be a whole number from 2 to 69, not {given!r}.")


@dataclass(frozen=True)
class Sonar:
    """A range finder that triggers and listens on one pin.

    Attributes:
        pin: its Arduino pin.
        forward, left: metres from the midpoint between the wheels.
        bearing_degrees: where it points, counter-clockwise from straight ahead.
        servo: the index of the servo that carries it, if any.
    """

    pin: int
    forward: float = 0.0
    left: float = 0.0
    bearing_degrees: float = 0.0
    servo: int | None = None

    def __post_init__(self) -> None:
        _check_pin("A sonar's pin", self.pin)
        check_measure("A sonar's `forward`", self.forward, -1, 1, "metres")
        check_measure("A sonar's `left`", self.left, -1, 1, "metres")
        check_measure("bearing_degrees", self.bearing_degrees, -360, 360)
        if self.servo not in (None, 0, 1):
            raise ValueError(f"servo must be its index, 0 or 1, not a pin: {self.servo!r}.")


@dataclass(frozen=True)
class ArduinoSettings:
    """What an Arduino robot's settings file holds.

    Attributes:
        wheel_diameter: metres.
        track: metres between the wheels' middles.
        ticks_per_turn: encoder counts for a full turn of a wheel, four to a quadrature cycle.
        radius: metres that the robot sweeps, turning on the spot.
        sonars: at least one.
        bumpers: pins of switches that close to ground when the robot's front hits something.
        max_range: metres beyond which the sonars cannot be believed.
        reports_no_echo: whether they end their own pulse when nothing echoes, as a PING))) does.
        speed: the cap, in metres per second.
        turn_rate: the cap, in radians per second.
        baud: the rate compiled into the firmware.
    """

    wheel_diameter: float
    track: float
    ticks_per_turn: float
    radius: float
    sonars: tuple[Sonar, ...]
    bumpers: tuple[int, ...] = ()
    max_range: float = 3.2
    reports_no_echo: bool = False
    speed: float = 0.2
    turn_rate: float = math.radians(60)
    baud: int = 57600

    def __post_init__(self) -> None:
        check_measure("wheel_diameter", self.wheel_diameter, 0.02, 0.6, "metres")
        check_measure("track", self.track, 0.05, 1.5, "metres")
        check_measure("ticks_per_turn", self.ticks_per_turn, 1, 100_000)
        check_measure("radius", self.radius, self.track / 2, 1, "metres")
        check_measure("max_range", self.max_range, 0.5, 8, "metres")
        check_measure("speed", self.speed, 0.05, 1, "metres per second")
        check_measure("turn_rate", self.turn_rate, 0.1, 2.5, "radians per second")
        check_measure("baud", self.baud, 9600, 1_000_000)
        check_measure("The number of sonars", len(self.sonars), 1, 16)
        for pin in self.bumpers:
            _check_pin("A bumper's pin", pin)
        pins = [*(sonar.pin for sonar in self.sonars), *self.bumpers]
        if shared := sorted({pin for pin in pins if pins.count(pin) > 1}):
            raise ValueError(f"Pin {shared[0]} is given twice. Each sonar and bumper has its own.")
        if self.ticks_per_period(self.speed) < SLOWEST:
            least = math.ceil(self.ticks_per_turn * SLOWEST / self.ticks_per_period(self.speed))
            raise ValueError(
                f"With ticks_per_turn at {self.ticks_per_turn:g}, the firmware cannot hold "
                f"{self.speed:g} m/s: it needs {least} or more. Count every quadrature edge, "
                "and multiply by the gear ratio."
            )

    @property
    def ticks_per_metre(self) -> float:
        """Encoder counts for a metre of a wheel's travel."""
        return self.ticks_per_turn / (math.pi * self.wheel_diameter)

    def ticks_per_period(self, speed: float) -> float:
        """Metres per second in the firmware's unit of speed."""
        return speed * self.ticks_per_metre * CONTROL_PERIOD

    def beams(self) -> list[tuple[Sonar, int]]:
        """For each of the body's mounts, the sonar and its servo's angle (90 if it is fixed)."""
        return [
            (sonar, angle)
            for angle in SERVO_ANGLES
            for sonar in self.sonars
            if sonar.servo is not None or angle == 90
        ]

    def body(self) -> Body:
        """The robot that these settings describe."""
        mounts = tuple(
            (sonar.forward, sonar.left, math.radians((sonar.bearing_degrees + angle - 90) % 360))
            for sonar, angle in self.beams()
        )
        sonar = SonarLayout(mounts, self.max_range, reports_no_echo=self.reports_no_echo)
        swept = any(each.servo is not None for each in self.sonars)
        sweep = len(SERVO_ANGLES) * SERVO_SETTLING + 180 / SERVO_RATE if swept else 0.0
        # Hobby wheels stop a few degrees off, so the beams are planned closer than a Pioneer's.
        turns = covering_turns(sonar, math.radians(15))
        return Body(
            sonar, self.radius, self.speed, self.turn_rate, sweep + 0.2 * len(mounts), turns
        )


REFERENCE = ArduinoSettings(
    wheel_diameter=0.065,
    track=0.2,
    ticks_per_turn=1320,
    radius=0.15,
    sonars=(Sonar(8, 0.1), Sonar(7, -0.05, 0.087, 120), Sonar(4, -0.05, -0.087, -120)),
)
"""The robot that the emulator and the `arduino` preset stand for, unless given other settings."""
