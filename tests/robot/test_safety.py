"""Programs that end badly, in real processes, against an emulator on the wall clock."""

import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from scoutgym.robot import errors
from scoutgym.robot.arduino import emulator as arduino
from scoutgym.robot.emulation.line import Faults, Line
from scoutgym.robot.emulation.ports import SocketPort, TerminalPort
from scoutgym.robot.emulation.server import Server
from scoutgym.robot.pioneer import emulator as pioneer

PROGRAM = """
import sys, threading, time
from scoutgym.robot.arduino.driver import Arduino
from scoutgym.robot.pioneer.driver import Pioneer

def wander():
    robot.start()
    while True:
        robot.drive(2)

robot = {"pioneer": Pioneer, "arduino": Arduino}[sys.argv[1]](sys.argv[2])
if sys.argv[3] == "main":
    wander()
threading.Thread(target=wander, daemon=sys.argv[3] == "daemon").start()
sys.stdin.read()
"""
HALL = (-1, -1, 500, 1)
DRIVERS = ["pioneer", "arduino"]


def serve_until(server, condition):
    deadline = time.monotonic() + 60
    for _ in server.serve(speed=2):
        if condition():
            return
        assert time.monotonic() < deadline


@pytest.mark.parametrize(
    ("driver", "port", "thread", "ending"),
    [
        ("pioneer", TerminalPort, "main", [signal.SIGTERM]),
        ("arduino", SocketPort, "main", [signal.SIGINT] * 3),
        ("pioneer", SocketPort, "worker", [signal.SIGINT]),
        ("arduino", TerminalPort, "worker", [signal.SIGHUP]),
        ("arduino", TerminalPort, "daemon", []),
    ],
)
def test_the_program_itself_stops_the_robot(emulator, monkeypatch, driver, port, thread, ending):
    for firmware, watchdog in ((pioneer, "WATCHDOG"), (arduino, "AUTO_STOP")):
        monkeypatch.setattr(firmware, watchdog, 32)
    device = emulator(driver, walls=HALL)
    with closing(Server(Line(device), port())) as server:
        # A shell starts background jobs with SIGINT ignored, and nohup does so with SIGHUP.
        heed = "from signal import *; signal(SIGINT, default_int_handler); signal(SIGHUP, SIG_DFL)"
        command = [sys.executable, "-c", heed + PROGRAM, driver, server.port.name, thread]
        program = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            serve_until(server, lambda: device.world.pose[0] > 0.05)
            for number in ending:
                program.send_signal(number)
            if not ending:
                program.stdin.close()
            serve_until(server, lambda: program.poll() is not None and not device.moving)
        finally:
            program.kill()
            program.communicate() if ending else program.wait()
    assert program.returncode == (-ending[0] if ending else 0)
    assert device.world.pose[0] < 1.99, "neither a watchdog nor the end of the move stopped it"


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_an_exception_in_mid_move_stops_it_and_it_can_go_on(emulator, connect, driver, error):
    device = emulator(driver, walls=HALL)
    robot = connect(device)
    read = robot.link.read

    def failing(timeout=0.0):
        if device.world.pose[0] > 0.2:
            robot.link.read = read
            raise error
        return read(timeout)

    robot.link.read = failing
    with pytest.raises(error):
        robot.drive(2)
    robot.link.sleep(0.3)
    assert not device.moving
    robot.drive(0.2)
    assert robot.pose.x == pytest.approx(device.world.pose[0], abs=0.005)
    assert 0.4 < robot.pose.x < 0.5


def test_the_programs_own_handler_still_runs_and_comes_back(emulator, connect):
    calls = []
    before = signal.signal(signal.SIGTERM, handler := lambda *_: calls.append("graceful"))
    try:
        robot = connect(emulator("pioneer"))
        signal.raise_signal(signal.SIGTERM)
        assert calls == ["graceful"]
        with pytest.raises(errors.StoppedError, match="signal"):
            robot.drive(0.1)
        robot.start()
        assert not robot.drive(0.1)
        robot.close()
        assert signal.getsignal(signal.SIGTERM) is handler
    finally:
        signal.signal(signal.SIGTERM, before)


@pytest.mark.parametrize("driver", DRIVERS)
def test_it_can_be_opened_off_the_main_thread_and_starts_no_thread(emulator, connect, driver):
    threads, robots = threading.active_count(), []
    worker = threading.Thread(target=lambda: robots.append(connect(emulator(driver))))
    worker.start()
    worker.join()
    assert not robots[0].drive(0.1)
    assert threading.active_count() == threads
    robots[0].close()
    with pytest.raises(errors.StoppedError, match="closed"):
        robots[0].ping()


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize(
    ("fault", "error", "seconds"),
    [
        ("mute", errors.NoReplyError, 2.2),
        ("deaf", errors.NoReplyError, 3.1),
        ("restart", errors.RestartError, 1.1),
        ("unplug", errors.UnpluggedError, 3.1),
    ],
)
def test_a_line_that_dies_in_mid_move(emulator, connect, driver, fault, error, seconds):
    """A Pioneer's watchdog takes two seconds, and braking from 0.3 m/s a third."""
    device = emulator(driver, walls=HALL)
    robot = connect(device)
    robot.link.line.faults = Faults(**{fault: device.now + 2})
    at_rest, roll = device.now + 2 + seconds, device._roll

    def checked(elapsed):
        assert device.now < at_rest or not device.moving
        roll(elapsed)

    device._roll = checked
    with pytest.raises(error):
        for _ in range(4):
            robot.drive(2)
    robot.link.sleep(5)
    assert not device.moving
