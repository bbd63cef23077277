"""A Pioneer's controller, as strict as the manuals say that it is."""

import math
import struct
from dataclasses import dataclass

from ..base import wrap
from ..emulation.device import Device, PlacedBody
from .models import PioneerSettings
from .protocol import (
    CONFIGURATION,
    NO_ECHO,
    Command,
    FrameReader,
    Sip,
    decode_command,
    encode_sip,
    frame,
)

WATCHDOG = 2.0
"""Seconds without a command after which the robot brakes."""
STALL_TIME = 0.5
"""Seconds of pushing after which it reports a stall."""
_TICKS_PER_FIRING, _TICKS_PER_SIP = 2, 5
_ARRAY = 8
_SYNCED = 3
_NEAREST_ECHO = 100


@dataclass
class _Channel:
    """Translation in millimetres, or rotation in degrees. Its speed follows a trapezoid."""

    cap: float
    acceleration: float
    deceleration: float
    position: float = 0.0
    speed: float = 0.0
    setpoint: float = 0.0
    goal: float | None = None

    def hold(self, speed: float) -> None:
        self.setpoint, self.goal = min(max(speed, -self.cap), self.cap), None

    def go_to(self, goal: float) -> None:
        self.setpoint, self.goal = self.cap, goal

    def set_ramp(self, rate: int) -> None:
        if rate > 0:
            self.acceleration = rate
        elif rate < 0:
            self.deceleration = -rate

    def wanted(self, period: float) -> float:
        if self.goal is None:
            return self.setpoint
        left = self.goal - self.position
        step = self.deceleration * period
        braking = math.sqrt(step**2 + 2 * self.deceleration * abs(left)) - step
        return math.copysign(min(self.setpoint, braking), left) if abs(left) > 0.05 else 0.0

    def ramp(self, wanted: float, period: float) -> None:
        rate = self.acceleration if abs(wanted) > abs(self.speed) else self.deceleration
        self.speed += min(max(wanted - self.speed, -rate * period), rate * period)


class PioneerEmulator(Device):
    """A robot in `world`, whose body must have the discs of `settings.model`, or the first eight.

    With `settings.bumpers`, contact presses a bumper. It stalls the wheels in any case.
    """

    period = 0.02
    boot_time = 1.0

    def __init__(self, world: PlacedBody, settings: PioneerSettings | None = None) -> None:
        self.settings = settings or PioneerSettings()
        self.subtype = self.settings.model or "p3dx-sh"
        self.facts = self.settings.model_of(self.subtype)
        self._arrays = math.ceil(len(world.ping()) / _ARRAY)
        super().__init__(world)

    @property
    def moving(self) -> bool:
        return bool(self._drive.speed or self._turn.speed)

    def _power_up(self) -> None:
        self._reader = FrameReader()
        self._x = self._y = 0.0
        self._drive, self._turn = _Channel(0, 0, 0), _Channel(0, 0, 0)
        self._ticks = 0
        self._contact = 0
        self._pushing = 0.0
        self._end_session()

    def _end_session(self) -> None:
        self._sync = 0
        self._open = self._motors = self._sonar = False
        self._heard_at = self.now
        self._readings: list[tuple[int, int]] = []
        self._order = list(range(_ARRAY * self._arrays))
        # The flash values, too fast for a driver that forgets its caps.
        self._drive = _Channel(750, 300, 300, self._drive.position, self._drive.speed)
        self._turn = _Channel(100, 100, 100, self._turn.position, self._turn.speed)

    def _read(self, data: bytes) -> None:
        for payload in self._reader.feed(data):
            number, argument = decode_command(payload)
            self._heard_at = self.now
            if self._sync < _SYNCED:
                self._shake_hands(number)
            elif isinstance(argument, bytes):
                if number == Command.POLLING:
                    self._order = [disc - 1 for disc in argument]
            else:
                self._obey(number, argument)

    def _shake_hands(self, number: int) -> None:
        if number not in (Command.SYNC0, self._sync):
            self._sync = 0
            return
        names = f"scoutgym\0Pioneer\0{self.subtype}\0" if number == Command.SYNC2 else ""
        self._say(frame(bytes([number]) + names.encode()))
        self._sync = number + 1

    def _obey(self, number: int, value: int | None) -> None:
        drive, turn = self._drive, self._turn
        match number, value:
            case Command.OPEN, _:
                self._open = self._sonar = True
            case Command.CLOSE, _:
                self._end_session()
            case Command.CONFIG, _:
                self._say(frame(self._configuration()))
            case Command.STOP | Command.E_STOP, _:
                self._pushing = 0.0
                for channel in (drive, turn):
                    channel.hold(0)
                    channel.speed *= number == Command.STOP
            case Command.SETO, _:
                self._x = self._y = turn.position = 0.0
                turn.goal = turn.goal and 0.0
            case _, int():
                self._set(number, value)

    def _set(self, number: int, value: int) -> None:
        drive, turn = self._drive, self._turn
        match number:
            case Command.ENABLE:
                self._motors = bool(value)
            case Command.SONAR:
                self._sonar = bool(value & 1)
            case Command.SETV:
                drive.cap = abs(value)
            case Command.SETRV:
                turn.cap = abs(value)
            case Command.SETA:
                drive.set_ramp(value)
            case Command.SETRA:
                turn.set_ramp(value)
            case Command.VEL:
                drive.hold(value)
            case Command.RVEL | Command.ROTATE:
                turn.hold(value)
            case Command.MOVE:
                drive.go_to(drive.position + value)
            case Command.HEAD:
                turn.go_to(turn.position + math.remainder(value - turn.position, 360))
            case Command.DHEAD:
                turn.go_to(turn.position + value)
            case Command.DCHEAD:
                turn.go_to((turn.position if turn.goal is None else turn.goal) + value)
            case Command.VEL2:
                right, left = struct.unpack("bb", (value % 65536).to_bytes(2, "little"))
                drive.hold(10 * (left + right))
                turn.hold(math.degrees(0.02 * (right - left) / self.facts.track))

    def _tick(self) -> None:
        self._motors &= "motors_off" not in self.failed
        # The watchdog leaves the setpoints alone, so any command sets the robot going again.
        allowed = self._motors and self.now - self._heard_at < WATCHDOG
        allowed &= "stop_button" not in self.failed
        wanted = self._drive.wanted(self.period) * allowed
        self._drive.ramp(wanted, self.period)
        self._turn.ramp(self._turn.wanted(self.period) * allowed, self.period)
        self._pushing = self._pushing + self.period if wanted * self._contact > 0 else 0.0
        self._ticks += 1
        if self._sonar and self._ticks % _TICKS_PER_FIRING == 0:
            self._fire(self._ticks // _TICKS_PER_FIRING)
        if self._open and self._ticks % _TICKS_PER_SIP == 0:
            self._say(frame(encode_sip(self._status())))
            self._readings = []

    def _roll(self, seconds: float) -> None:
        if not self.moving:
            return
        turn, distance = self._turn.speed * seconds, self._drive.speed * seconds / 1000
        driven = self.world.move(math.radians(turn), distance) * 1000
        self._turn.position += turn
        self._drive.position += driven
        self._x += driven * math.cos(math.radians(self._turn.position))
        self._y += driven * math.sin(math.radians(self._turn.position))
        self._contact = 0
        if abs(driven) < abs(distance) * 1000 - 1e-3:
            self._contact, self._drive.speed = (1 if distance > 0 else -1), 0.0

    def _fire(self, firing: int) -> None:
        """Each array fires its next disc."""
        ranges = self._echoes()
        for array in range(self._arrays):
            if discs := [disc for disc in self._order if disc // _ARRAY == array]:
                disc = discs[firing % len(discs)]
                millimetres = min(max(1000 * float(ranges[disc]), _NEAREST_ECHO), NO_ECHO)
                self._readings.append((disc, math.ceil(millimetres / self.facts.range_unit)))

    def _status(self) -> Sip:
        facts = self.facts
        spin = math.radians(self._turn.speed) * facts.track * 500
        speed = self._drive.speed * (self._drive.speed * self._contact <= 0)
        stalled = self._pushing >= STALL_TIME
        middle_segment = 0b100 * self.settings.bumpers
        arrays = (2**self._arrays - 1) * self._sonar
        return Sip(
            # Of the two ways that firmware wraps, 15 bits is the harder on a driver.
            x=round(self._x / facts.distance_unit) % 32768,
            y=round(self._y / facts.distance_unit) % 32768,
            heading=round(
                math.degrees(wrap(math.radians(self._turn.position))) / facts.heading_unit
            ),
            left_speed=_units(speed - spin, facts.speed_unit),
            right_speed=_units(speed + spin, facts.speed_unit),
            battery=112 if "low_battery" in self.failed else 126,
            left_stalled=stalled,
            right_stalled=stalled,
            front_bumpers=middle_segment * (self._contact > 0),
            rear_bumpers=middle_segment * (self._contact < 0),
            flags=self._motors | arrays << 1 | ("stop_button" in self.failed) << 5,
            sonar=tuple(self._readings),
            inputs=0xFF - self._is_pressed(),
        )

    def _configuration(self) -> bytes:
        """The reply to CONFIG, as far as every firmware sends it."""
        drive, turn = self._drive, self._turn
        rotation = (turn.cap, drive.cap, turn.acceleration, turn.deceleration, 0, 0, 0)
        translation = (drive.acceleration, drive.deceleration, 0, 0, 0)
        settings = [min(int(value), 32767) for value in (200, 100, 0, 0, *rotation, *translation)]
        segments = 5 * self.settings.bumpers
        return b"".join(
            (
                bytes([CONFIGURATION]),
                f"Pioneer\0{self.subtype}\0EMULATED\0".encode(),
                struct.pack("<x5h", 360, 1500, 300, 2000, 1000),
                b"scoutgym\0",
                struct.pack("<3B2hB", 100, 0, 0, 0, 1, self._arrays > 1),
                struct.pack("<3hx", 115, 0, round(WATCHDOG * 1000)),
                struct.pack("<16h6B", *settings, segments, segments, 0, 40, 0, 0),
            )
        )


def _units(speed: float, unit: float) -> int:
    return min(max(round(speed / unit), -32767), 32767)
