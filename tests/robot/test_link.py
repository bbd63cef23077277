import errno
import os
import socket
import threading
from types import SimpleNamespace

import pytest
import serial
from serial.rfc2217 import PortManager

from scoutgym.robot import errors
from scoutgym.robot.emulation.ports import SocketPort, TerminalPort
from scoutgym.robot.link import Link


def test_a_missing_port(tmp_path):
    with pytest.raises(errors.PortNotFoundError, match="Serial ports on this computer"):
        Link(str(tmp_path / "ttyUSB0"))


def test_a_socket_that_nothing_serves():
    port = SocketPort()
    port.close()
    with pytest.raises(errors.PortNotFoundError, match="Start the emulator"):
        Link(port.name)


def test_no_permission(monkeypatch, tmp_path):
    def refuse(path, *_):  # A file's mode would not stop root.
        raise PermissionError(errno.EACCES, "Permission denied", path)

    with monkeypatch.context() as patch, pytest.raises(errors.PortPermissionError, match="dialout"):
        patch.setattr(os, "open", refuse)
        Link(str(tmp_path / "ttyUSB0"))


def test_two_programs_cannot_share_a_robot():
    port = TerminalPort()
    first = Link(port.name)
    with pytest.raises(errors.PortBusyError, match="in use"):
        Link(port.name)
    first.close()
    Link(port.name).close()
    port.close()


@pytest.mark.parametrize("kind", [TerminalPort, SocketPort])
def test_an_unplugged_port(kind):
    port = kind()
    link = Link(port.name)
    port.receive()
    port.send(b"hello")
    assert link.read(30) == b"hello"
    assert link.read(0.01) == b""
    port.close()
    with pytest.raises(errors.UnpluggedError, match="unplugged"):
        link.read(30)
    with pytest.raises(errors.UnpluggedError):
        link.baud = 38400
        link.read(30)
    link.close()


def test_a_url_without_a_descriptor():
    link = Link("loop://")
    link.write(b"echo")
    assert link.read(30) == b"echo"
    assert link.read(0.01) == b""


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pyserial's own threads
def test_a_read_over_rfc2217_takes_all_that_has_come():
    def serve():
        with listener.accept()[0] as host:
            manager = PortManager(
                serial.serial_for_url("loop://"), SimpleNamespace(write=host.send)
            )
            while data := host.recv(1024):
                host.send(b"".join(manager.filter(data)))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        link = Link(f"rfc2217://127.0.0.1:{listener.getsockname()[1]}")
        link.write(b"x" * 100)
        deadline = link.now() + 30
        while link._serial.in_waiting < 100 and link.now() < deadline:
            link.sleep(0.01)
        assert link.read() == b"x" * 100
        link.close()
