"""Serving an emulated robot on a port: by the wall clock, or in lockstep with one driver."""

import select
import time
from collections.abc import Iterator
from typing import TextIO

from ..link import Link
from .device import Device
from .line import Line
from .ports import SocketPort, TerminalPort

LONGEST_LEAP = 0.1
"""Seconds of the robot's time that a server makes up at once, after it was kept waiting."""


class Server:
    """Carries bytes between a `line` and a `port`, which it closes if the line is unplugged."""

    def __init__(self, line: Line, port: SocketPort | TerminalPort) -> None:
        self.line = line
        self.port = port
        self.closed = False

    def advance(self, until: float) -> bool:
        """Run the robot up to the time `until`. True if the host has something new to see."""
        data = self.line.advance(until)
        if self.closed:
            return False
        if self.line.unplugged:
            self.close()
        elif data:
            self.port.send(data)
        return bool(data) or self.closed

    def listen(self) -> None:
        """Pass on what the host has sent."""
        if not self.closed and (data := self.port.receive()):
            self.line.write(data)

    def serve(self, speed: float = 1.0) -> Iterator[None]:
        """Run `speed` times faster than the wall clock, for as long as the caller iterates."""
        device = self.line.device
        last = time.monotonic()
        while True:
            pause = max(self.line.next_event - device.now, 0) / speed
            if self.closed:
                time.sleep(pause)
            else:
                select.select([self.port], [], [], pause)
            before, last = last, time.monotonic()
            # On a busy computer the clock slips, or the host would be blamed for our silence.
            self.advance(device.now + min((last - before) * speed, LONGEST_LEAP))
            self.listen()
            yield

    def close(self) -> None:
        """Take the port away."""
        if not self.closed:
            self.closed = True
            self.port.close()


class Trace:
    """The truth as CSV: a row ten times a second while the robot moves, and one when it stops."""

    def __init__(self, file: TextIO) -> None:
        self.file = file
        self._moving, self._due = True, 0.0
        file.write("time,x,y,heading,moving\n")

    def note(self, device: Device) -> None:
        """Write a row, if one is due."""
        if device.moving != self._moving or (device.moving and device.now >= self._due):
            self._moving, self._due = device.moving, device.now + 0.1
            figures = (f"{value:.4f}" for value in (device.now, *device.world.pose))
            self.file.write(f"{','.join(figures)},{self._moving:d}\n")


class LockstepLink(Link):
    """A link, through pyserial and a pseudo-terminal, to a robot whose clock is the driver's too.

    Time passes only while the driver waits, and then at once. So a run is repeatable, as fast as
    the computer allows, and unmoved by its load: this is how to test a driver.

    Attributes:
        latency: seconds that each write takes, as through a USB adapter.
    """

    def __init__(self, line: Line, latency: float = 0.008, baud: int | None = None) -> None:
        self.line = line
        self.latency = latency
        self.server = Server(line, TerminalPort(baud))
        super().__init__(self.server.port.name)

    def now(self) -> float:
        return self.line.device.now

    def sleep(self, seconds: float) -> None:
        if seconds > 0:
            self.server.advance(self.now() + seconds)

    def write(self, data: bytes) -> None:
        super().write(data)
        self.sleep(self.latency)
        self.server.listen()
        self.server.advance(self.now())

    def close(self) -> None:
        super().close()
        self.server.close()

    def _wait(self, seconds: float) -> None:
        deadline = self.now() + max(seconds, 1e-6)
        while not self.server.advance(min(self.line.next_event, deadline)):
            if self.now() >= deadline:
                return
