"""The cable between a host and an emulated device, and the faults that it can have."""

import math
import random
from collections import deque
from dataclasses import dataclass, fields

from ..body import check_measure
from .device import Device

_CHANCES = ("flip", "drop", "insert", "split", "delay")
_PARTS = ("motors_off", "stop_button", "sonar_off", "left_encoder_off", "right_encoder_off")
_PARTS += ("low_battery",)


@dataclass(frozen=True)
class Faults:
    """What goes wrong. Times are seconds on the emulator's clock, from its start.

    Attributes:
        flip, drop, insert: each byte's chance, in either direction, of having a bit flipped, of
            being lost, and of being followed by a random one.
        split: each message's chance of arriving in two pieces.
        delay: each message's chance of being held up, with all that follow it.
        longest_delay: seconds. A delay is drawn evenly up to this.
        restart: when the controller restarts.
        unplug: when the port vanishes.
        deaf: when the robot stops hearing the host.
        mute: when the host stops hearing the robot.
        motors_off: when the motors lose their power.
        stop_button: when a Pioneer's is pressed. It still reports that its motors are on.
        sonar_off: from when no sonar hears an echo.
        left_encoder_off, right_encoder_off: when that encoder of an Arduino robot stops counting.
        low_battery: from when a Pioneer reports 11.2 V.
        friction: the power, out of 255, that an Arduino robot's motors need to start.
    """

    flip: float = 0.0
    drop: float = 0.0
    insert: float = 0.0
    split: float = 0.0
    delay: float = 0.0
    longest_delay: float = 1.0
    restart: float = math.inf
    unplug: float = math.inf
    deaf: float = math.inf
    mute: float = math.inf
    motors_off: float = math.inf
    stop_button: float = math.inf
    sonar_off: float = math.inf
    left_encoder_off: float = math.inf
    right_encoder_off: float = math.inf
    low_battery: float = math.inf
    friction: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            high = 1 if field.name in _CHANCES else 254 if field.name == "friction" else math.inf
            unit = "seconds" if high == math.inf else ""
            check_measure(field.name, getattr(self, field.name), 0, high, unit)


class Line:
    """A `device` as the host sees it through a cable with `faults`, which can be replaced."""

    def __init__(self, device: Device, faults: Faults | None = None, seed: int = 0) -> None:
        self.device = device
        self.faults = faults or Faults()
        self._random = random.Random(seed)
        self._to_device: deque[tuple[float, bytes]] = deque()
        self._to_host: deque[tuple[float, bytes]] = deque()
        self._restarted_at = -1.0

    @property
    def unplugged(self) -> bool:
        """Whether the port has vanished."""
        return self.device.now >= self.faults.unplug

    @property
    def next_event(self) -> float:
        """When bytes may next reach either end."""
        due = (queue[0][0] for queue in (self._to_device, self._to_host) if queue)
        return min((self.device.next_event, *due))

    def write(self, data: bytes) -> None:
        """Take bytes from the host."""
        if self.device.now < self.faults.deaf:
            self._carry(data, self._to_device)

    def advance(self, until: float) -> bytes:
        """Run up to the time `until`. Returns the bytes that reach the host meanwhile."""
        device, faults = self.device, self.faults
        arrived, device.friction = b"", faults.friction
        while True:
            for message in device.advance(min(self.next_event, until)):
                if device.now < faults.mute:
                    self._carry(message, self._to_host)
            if self._restarted_at < faults.restart <= device.now:
                self._restarted_at = faults.restart
                device.restart()
            device.failed = {part for part in _PARTS if device.now >= getattr(faults, part)}
            while self._to_device and self._to_device[0][0] <= device.now:
                device.receive(self._to_device.popleft()[1])
            while self._to_host and self._to_host[0][0] <= device.now:
                arrived += self._to_host.popleft()[1]
            if device.now >= until:
                return arrived

    def _carry(self, data: bytes, queue: deque[tuple[float, bytes]]) -> None:
        faults, chance = self.faults, self._random.random
        if faults.flip or faults.drop or faults.insert:
            data = b"".join(map(self._damage, data))
        due = self.device.now
        if chance() < faults.delay:
            due += chance() * faults.longest_delay
        due = max(due, queue[-1][0]) if queue else due
        if chance() < faults.split:
            cut = self._random.randint(0, len(data))
            queue.append((due, data[:cut]))
            data, due = data[cut:], due + 0.02 * chance()
        queue.append((due, data))

    def _damage(self, byte: int) -> bytes:
        faults, chance = self.faults, self._random.random
        if chance() < faults.flip:
            byte ^= 1 << self._random.randrange(8)
        kept = b"" if chance() < faults.drop else bytes([byte])
        return kept + self._random.randbytes(1) if chance() < faults.insert else kept
