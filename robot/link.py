"""A serial line and its clock: all that a driver knows of the outside."""

import errno
import select
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial

from .errors import (
    PortBusyError,
    PortNotFoundError,
    PortPermissionError,
    RobotError,
    UnpluggedError,
)

CHUNK = 4096
"""The most bytes that one `read` returns."""


class Link:
    """An open port, named by a device or any pyserial URL. No call waits without a deadline.

    Drivers take the time from `now` and `sleep` alone, so a subclass can supply another clock.
    """

    def __init__(self, port: str, baud: int = 9600) -> None:
        self.port = port
        # pyserial's RFC 2217 client refuses a write timeout, and has one of its own.
        patience = None if port.lower().startswith("rfc2217:") else 1.0
        try:
            self._serial = serial.serial_for_url(
                port, baud, timeout=0, write_timeout=patience, exclusive=True
            )
        except OSError as error:
            raise _explain(port, error) from error

    def now(self) -> float:
        """Seconds, on a clock that never goes back."""
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        """Wait. A negative time is no wait."""
        time.sleep(max(seconds, 0.0))

    def read(self, timeout: float = 0.0) -> bytes:
        """The bytes that have come, waiting up to `timeout` seconds for the first."""
        deadline = self.now() + timeout
        with self._plugged_in():
            while True:
                # The time is read first, so a program that was paused still gets a last look.
                left = deadline - self.now()
                data = b""
                # pyserial's RFC 2217 client gives one byte a call, however many have come.
                while len(data) < CHUNK and (more := self._serial.read(CHUNK - len(data))):
                    data += more
                if data or left <= 0:
                    return data
                self._wait(left)

    def read_for(self, seconds: float) -> Iterator[bytes]:
        """The bytes that come within `seconds`, as they come."""
        deadline, left = self.now() + seconds, seconds
        while left > 0:
            left = deadline - self.now()
            yield self.read(left)

    def write(self, data: bytes) -> None:
        """Send `data`."""
        with self._plugged_in():
            self._serial.write(data)

    @property
    def baud(self) -> int:
        """The line's rate. Sockets ignore it."""
        return self._serial.baudrate

    @baud.setter
    def baud(self, baud: int) -> None:
        with self._plugged_in():
            self._serial.baudrate = baud

    def close(self) -> None:
        """Release the port."""
        with suppress(OSError):
            self._serial.close()

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        # A copy is only the port's name. A copied descriptor would close the line when collected.
        return str, (str(self.port),)

    def _wait(self, seconds: float) -> None:
        """Return once bytes may have come, and within `seconds`."""
        try:
            select.select([self._serial], [], [], seconds)
        except (OSError, ValueError):  # Windows ports and some URLs have no descriptor.
            time.sleep(min(seconds, 0.001))

    @contextmanager
    def _plugged_in(self) -> Iterator[None]:
        try:
            yield
        except RobotError:
            raise
        except OSError as error:
            raise UnpluggedError(
                f"The connection to {self.port} was lost ({error}): the cable was unplugged, or "
                "the other end went away. The robot's own watchdog stops it. Plug it in and "
                "connect again."
            ) from error


def _explain(port: str, error: OSError) -> RobotError:
    """Why `port` did not open. pyserial wraps the system's error, or on Windows only its text."""
    code = error.errno or getattr(error.__context__, "errno", None)
    if code in (errno.EACCES, errno.EPERM):
        return PortPermissionError(
            f"No permission to open {port}. On Linux, join the group that owns it "
            "(sudo usermod -aG dialout $USER), then log in again."
        )
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return PortBusyError(f"{port} is in use. Close the program or the env that has it open.")
    if "://" in port:
        return PortNotFoundError(
            f"Nothing answers at {port} ({error.__context__ or error}). Start the emulator or "
            "the server first, and check the address: socket://127.0.0.1:8101, for example."
        )
    from serial.tools.list_ports import comports

    found = ", ".join(sorted(each.device for each in comports())) or "none"
    return PortNotFoundError(
        f"{port} does not exist, or is not a serial port. Plug the robot in, or start "
        f"`scoutgym emulate`. Serial ports on this computer: {found}."
    )
