"""The robot's end of a pseudo-terminal, or of a socket on this computer. No call blocks."""

import os
import socket
from contextlib import suppress

from ..link import CHUNK


class TerminalPort:
    """A pseudo-terminal. Given `baud`, a host at another rate exchanges only garbage."""

    def __init__(self, baud: int | None = None) -> None:
        import termios
        import tty

        if baud and not hasattr(termios, f"B{baud}"):
            raise ValueError(f"baud must be a standard rate, such as 9600 or 57600, not {baud}.")
        self._rate = getattr(termios, f"B{baud}") if baud else None
        # Holding the host's end open too lets hosts come and go.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.name = os.ttyname(self._far)

    def fileno(self) -> int:
        return self._near

    def receive(self) -> bytes:
        try:
            data = os.read(self._near, CHUNK)
        except BlockingIOError:
            return b""
        return self._garbled(data)

    def send(self, data: bytes) -> None:
        with suppress(BlockingIOError):  # As on a real line, what nobody reads is lost.
            os.write(self._near, self._garbled(data))

    def close(self) -> None:
        os.close(self._near)
        os.close(self._far)

    def _garbled(self, data: bytes) -> bytes:
        import termios

        if self._rate is None or termios.tcgetattr(self._far)[5] == self._rate:
            return data
        return bytes(0x80 | byte >> 2 for byte in data)


class SocketPort:
    """A TCP port on 127.0.0.1, for one host at a time. With `number` 0, any that is free."""

    def __init__(self, number: int = 0) -> None:
        if not 0 <= number <= 65535:
            raise ValueError(f"A TCP port is a number from 0 to 65535, not {number}.")
        self._listener = socket.create_server(("127.0.0.1", number))
        self._listener.setblocking(False)
        self._host: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def fileno(self) -> int:
        return (self._host or self._listener).fileno()

    def receive(self) -> bytes:
        try:
            if self._host is None:
                self._host, _ = self._listener.accept()
                self._host.setblocking(False)
                self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            if data := self._host.recv(CHUNK):
                return data
        except BlockingIOError:
            return b""
        except ConnectionError:
            pass
        self._hang_up()
        return b""

    def send(self, data: bytes) -> None:
        if self._host:
            with suppress(BlockingIOError, ConnectionError):
                self._host.send(data)

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _hang_up(self) -> None:
        if self._host:
            self._host.close()
        self._host = None
