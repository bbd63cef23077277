"""An emulated controller: bytes in, bytes out, and a clock that is moved from outside."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


class PlacedBody(Protocol):
    """The body in its building, which an emulator is handed."""

    @property
    def pose(self) -> Sequence[float]:
        """The true x, y and heading."""
        ...

    def move(self, turn: float, distance: float) -> float:
        """Turn, then drive until contact. Returns the metres that the wheels have rolled."""
        ...

    def ping(self) -> NDArray[np.floating]:
        """Metres from each of the body's sonar mounts, or inf for no echo."""
        ...


class Device(ABC):
    """A robot's controller and wheels.

    Attributes:
        now: seconds on its own clock.
        period: seconds between runs of its control loop.
        failed: the names in `Faults` of the parts that have failed by now.
        friction: the power, out of 255, that a hobby motor needs to start. 0 is a good motor's.
        has_visitor: says whether someone is with a robot at some pose, and presses its button.
    """

    period: float
    boot_time: float

    def __init__(self, world: PlacedBody) -> None:
        self.world = world
        self.now = 0.0
        self.failed: set[str] = set()
        self.friction = 0.0
        self.has_visitor: Callable[[Sequence[float]], bool] | None = None
        self._next_tick = self.period
        self._awake_at = 0.0
        self._outbox: deque[tuple[float, bytes]] = deque()
        self._power_up()

    @property
    def next_event(self) -> float:
        """When it may next have something to say, unprompted."""
        return min(self._next_tick, self._outbox[0][0] if self._outbox else math.inf)

    def advance(self, until: float) -> list[bytes]:
        """Run up to the time `until`. Returns the messages that it sends meanwhile."""
        while self.now < until:
            stop = min(self._next_tick, until)
            self._roll(stop - self.now)
            self.now = stop
            if stop == self._next_tick:
                self._next_tick += self.period
                if self.now >= self._awake_at:
                    self._tick()
        messages = []
        while self._outbox and self._outbox[0][0] <= self.now:
            messages.append(self._outbox.popleft()[1])
        return messages

    def receive(self, data: bytes) -> None:
        """Take bytes from the host. While it boots, they are lost."""
        if self.now >= self._awake_at:
            self._read(data)

    def restart(self) -> None:
        """Lose power for a moment."""
        self._outbox.clear()
        self._awake_at = self.now + self.boot_time
        self._power_up()

    @property
    @abstractmethod
    def moving(self) -> bool:
        """Whether a wheel turns, or is being driven."""

    @abstractmethod
    def _power_up(self) -> None:
        """Take the state that a restart leaves."""

    @abstractmethod
    def _read(self, data: bytes) -> None:
        """Act on bytes from the host."""

    @abstractmethod
    def _roll(self, seconds: float) -> None:
        """Move the body at the wheels' present speeds."""

    @abstractmethod
    def _tick(self) -> None:
        """Run the control loop once."""

    def _is_pressed(self) -> bool:
        return bool(self.has_visitor and not self.moving and self.has_visitor(self.world.pose))

    def _echoes(self) -> NDArray[np.floating]:
        ranges = self.world.ping()
        return np.full_like(ranges, math.inf) if "sonar_off" in self.failed else ranges

    def _say(self, message: bytes, after: float = 0.0) -> None:
        self._outbox.append((self.now + after, message))
