import errno
import os

import pytest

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
