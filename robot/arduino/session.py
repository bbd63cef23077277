"""A conversation with ROSArduinoBridge, on a line with no checksums and no sequence numbers."""

from collections.abc import Callable
from typing import TypeVar

from ..errors import BaudRateError, NoReplyError, UnknownModelError
from ..link import Link
from .protocol import OK, LineReader, decode_integers, encode_request

REPLY_WAIT = 0.4
"""Seconds to wait for a quick reply, which takes five milliseconds."""
PING_WAIT = 1.5
"""Seconds to wait for a ping, which blocks the board for up to one."""
BOOT_WAIT = 2.0
"""Seconds to leave a bootloader in peace."""
TRIES = 5

STOP = encode_request("m", 0, 0)
BARE_STOP = encode_request("m")
"""Missing arguments count as 0, and with no digits a flipped bit cannot make this one drive."""
HALT = b"\r" + STOP + BARE_STOP
"""The CR ends any half-sent request, which the board then runs: the stop follows at once."""

Reply = TypeVar("Reply")


class Session:
    """One request at a time, each safe to repeat.

    Attributes:
        stops: how often the wheels were stopped to get back in step.
        fell_silent: set when that met with silence at first, as it does while a board boots.
    """

    def __init__(self, link: Link) -> None:
        self.link = link
        self.stops = 0
        self.fell_silent = False
        self._reader = LineReader()
        self._in_step = False
        self._heard = b""

    def open(self, baud: int) -> None:
        """Wait for the board, which most likely restarted when the port opened."""
        self.link.baud = baud
        if not self._regain_step(patience=7.0):
            raise self._silence(connecting=True)

    def halt(self) -> None:
        """Stop the wheels, whatever exchange is under way."""
        self._in_step = False
        self.link.write(HALT)

    def command(self, request: bytes) -> None:
        """Send a request that the board acknowledges."""
        self.ask(request, lambda line: line == OK or None)

    def integers(self, request: bytes, count: int) -> tuple[int, ...]:
        """Send a request that the board answers with `count` integers."""
        return self.ask(request, lambda line: decode_integers(line, count))

    def ask(
        self, request: bytes, decode: Callable[[bytes], Reply | None], wait: float = REPLY_WAIT
    ) -> Reply:
        """The decoded reply. After a late or senseless one, stop the wheels and ask again."""
        for _ in range(TRIES):
            if (reply := self.attempt(request, decode, wait)) is not None:
                return reply
        raise NoReplyError(
            f"The board on {self.link.port} gave no sensible reply to {request.decode().strip()!r} "
            f"in {TRIES} tries (last heard: {self._heard[-40:]!r}). The line may be noisy."
        )

    def attempt(
        self, request: bytes, decode: Callable[[bytes], Reply | None], wait: float = REPLY_WAIT
    ) -> Reply | None:
        """The decoded reply, or None, and then the wheels are stopped."""
        # Bytes that nobody asked for would shift every later reply.
        if not self._in_step or self._reader.pending or self.link.read():
            self._recover()
        self._in_step = False
        self.link.write(request)
        lines = self._lines(wait)
        reply = decode(lines[0]) if len(lines) == 1 else None
        if reply is None:
            self._recover()
        self._in_step = True
        return reply

    def _recover(self) -> None:
        self.stops += 1
        if not self._regain_step(patience=5.0):
            raise self._silence(connecting=False)

    def _regain_step(self, patience: float) -> bool:
        """Stop the wheels, say hello, and read until its answer is the last thing on the line."""
        deadline = self.link.now() + patience
        self._heard = b""
        for attempt in range(100):
            self._reader = LineReader()
            self.link.write(HALT + encode_request("b"))
            greeted = False
            while lines := self._lines(0.05 if greeted else REPLY_WAIT):
                rate = decode_integers(lines[-1], 1)
                greeted = rate is not None and rate[0] >= 9600
                if self.link.now() > deadline:
                    break
            if greeted:
                self._in_step = True
                return True
            if self.link.now() > deadline:
                break
            if attempt == 0 and not self._heard:
                self.fell_silent = True
                self._lines(BOOT_WAIT)
        return False

    def _lines(self, patience: float) -> list[bytes]:
        for data in self.link.read_for(patience):
            self._heard = (self._heard + data)[-200:]
            if lines := self._reader.feed(data):
                return lines
        return []

    def _silence(self, connecting: bool) -> OSError:
        port = self.link.port
        if not connecting:
            return NoReplyError(
                f"The board on {port} has stopped answering: its cable is unplugged, or it has "
                "lost power. It was told to stop; failing that, it stops by itself after 2 s."
            )
        if not self._heard:
            return NoReplyError(
                f"Nothing answers on {port} at {self.link.baud} baud. Check that the board runs "
                "ROSArduinoBridge, and that `baud` is the rate compiled into it."
            )
        if self._heard.isascii() and b"\r\n" in self._heard:
            return UnknownModelError(
                f"The board on {port} does not speak ROSArduinoBridge: it said "
                f"{self._heard[-40:]!r}. Andino's rewrite, for one, has no sonar command."
            )
        return BaudRateError(
            f"{port} sends garbage at {self.link.baud} baud. Set `baud` to the rate compiled into "
            "the firmware (57600 as published), and check that this port is the board's."
        )
