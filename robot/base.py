"""The interface between the env and any real robot."""

import math
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from . import safety
from .body import Body, check_measure
from .errors import RobotError, StoppedError
from .link import Link

LONGEST_DRIVE = 2.0
"""Metres. A robot that loses its host mid-move goes no farther than it was sent."""


class Pose(NamedTuple):
    """Metres and radians, in the frame of the robot's own odometry."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0

    def seen_from(self, origin: "Pose") -> "Pose":
        """This pose in the frame of a robot at `origin`."""
        cos, sin = math.cos(origin.heading), math.sin(origin.heading)
        x, y = self.x - origin.x, self.y - origin.y
        return Pose(cos * x + sin * y, cos * y - sin * x, wrap(self.heading - origin.heading))


def wrap(angle: float) -> float:
    """The same direction, from -π to π."""
    return math.remainder(angle, math.tau)


class Robot(ABC):
    """A robot on a serial line that turns, drives and pings, and is at rest between calls.

    A driver implements `_connect`, `_turn`, `_drive`, `_ping` and `_halt`. This class stops the
    robot when any of them raises, on a signal, on `close()` and at exit.

    Attributes:
        body: its size, speeds and sonar layout.
        model: what it says it is.
        battery: volts, or None if it cannot tell.
        pose: where its odometry puts it.
        clear: during a drive, the metres known to be free ahead of where it began, or None.
        reflex: whether a driver that can listen as it drives may stop short of an echo.
    """

    Settings: ClassVar[type[Any] | None] = None
    """The dataclass that a settings file fills, if the driver has settings."""

    button: ClassVar[int] = 0
    """The digital input that is read unless another is named."""

    body: Body
    model: str = "robot"
    battery: float | None = None
    pose: Pose = Pose()
    clear: float | None = None
    reflex: bool = True

    def __init__(self, port: str | Link, settings: Any = None) -> None:
        """Connect, without moving. `port` is a device, a pyserial URL or an open `Link`."""
        self.settings = settings
        self.interrupted = False
        self.thread = threading.current_thread()
        self.link = port if isinstance(port, Link) else Link(os.fspath(port))
        self._owner = os.getpid()
        safety.protect(self)
        try:
            self._connect()
        except BaseException:
            self.close()
            raise

    def start(self) -> None:
        """Power the motors. Call it before the first move, and to go on after a signal."""
        self.interrupted = False
        with self._stopping_on_error():
            self._start()

    def turn(self, angle: float) -> bool:
        """Turn on the spot by up to π radians, counter-clockwise. True if it hit something."""
        check_measure("A turn", angle, -math.pi, math.pi, "radians")
        with self._stopping_on_error():
            return bool(self._turn(angle))

    def drive(self, distance: float, clear: float | None = None) -> bool:
        """Drive forward by `distance` metres, or less: see `pose`. True if it hit something.

        `clear` is how many metres ahead are known to be free. It drives no farther.
        """
        check_measure("A drive", distance, 0, LONGEST_DRIVE, "metres")
        if clear is not None:
            check_measure("clear", clear, 0, math.inf, "metres")
            distance = min(distance, clear)
        self.clear = clear
        with self._stopping_on_error():
            return bool(self._drive(distance))

    def ping(self) -> NDArray[np.float64]:
        """Fresh metres from each of `body.sonar.mounts`: inf is no echo, NaN no measurement."""
        with self._stopping_on_error():
            return self._ping()

    def read_input(self, number: int | None = None) -> bool:
        """Whether a digital input is high. It is, unless a button connects it to ground."""
        with self._stopping_on_error():
            return bool(self._read_input(self.button if number is None else number))

    def stop(self) -> None:
        """Tell the robot to stop at once. It waits for no reply, and a dead line is no error."""
        if not self.closed:
            with suppress(RobotError):
                self._halt()

    def close(self) -> None:
        """Stop the robot and release the port. It is safe to call twice."""
        if self.closed:
            return
        self.stop()
        with suppress(RobotError):
            self._disconnect()
        # Only now is it closed: if Ctrl-C came before, the exit handler tries again.
        self._owner = None
        self.link.close()
        safety.release(self)

    @property
    def closed(self) -> bool:
        """Whether the port is released. To a forked worker, its parent's robot is closed."""
        return getattr(self, "_owner", None) != os.getpid()

    def check_running(self) -> None:
        """Raise if a signal or another thread has stopped the robot. Call it in every wait."""
        if self.closed:
            raise StoppedError("The robot is closed. Connect again.")
        if self.interrupted:
            raise StoppedError("A signal stopped the robot. To go on, reset the env.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        self.thread = threading.current_thread()
        self.check_running()
        try:
            yield
        except BaseException:
            self.stop()
            raise

    @abstractmethod
    def _connect(self) -> None:
        """Greet the robot on `self.link`, and set `body`, `model` and `pose`."""

    def _start(self) -> None:  # noqa: B027
        """Power the motors, if they need it."""

    @abstractmethod
    def _turn(self, angle: float) -> bool:
        """Turn, come to rest, and update `pose`."""

    @abstractmethod
    def _drive(self, distance: float) -> bool:
        """Drive, come to rest, and update `pose`."""

    @abstractmethod
    def _ping(self) -> NDArray[np.float64]:
        """Fire every transducer."""

    def _read_input(self, number: int) -> bool:
        """Read a digital input, if the robot has any."""
        raise ValueError(
            f'{type(self).__name__} has no digital inputs. Make the signal "key" or a function.'
        )

    @abstractmethod
    def _halt(self) -> None:
        """Write whatever stops the robot, and read nothing: this can run in mid-exchange."""

    def _disconnect(self) -> None:  # noqa: B027
        """Write whatever ends the session."""
