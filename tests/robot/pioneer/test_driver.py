import math
from dataclasses import replace

import numpy as np
import pytest

from scoutgym.robot import errors
from scoutgym.robot.emulation.line import Faults
from scoutgym.robot.pioneer import emulator as firmware
from scoutgym.robot.pioneer.models import MODELS, PioneerSettings
from scoutgym.robot.pioneer.protocol import (
    Command,
    FrameReader,
    decode_command,
    decode_sip,
    encode_command,
    encode_sip,
    frame,
)


def intercept(device, lose=()):
    """Note each command that reaches `device`, and lose those in `lose`."""
    commands, reader, receive = [], FrameReader(), device.receive

    def spy(data):
        for payload in reader.feed(data):
            commands.append(decode_command(payload)[0])
            if payload[0] not in lose:
                receive(frame(payload))

    device.receive = spy
    return commands


def alter_status(device, **changes):
    status = device._status
    device._status = lambda: replace(status(), **changes)


@pytest.mark.parametrize("model", MODELS)
def test_each_model_moves_and_hears_in_metres(emulator, connect, model):
    device = emulator("pioneer", PioneerSettings(model=model))
    robot = connect(device)
    assert robot.model.startswith(model)
    assert not robot.turn(2.5) | robot.drive(0.6)
    assert device.world.pose == pytest.approx((-0.48, 0.36, 2.5), abs=0.015)
    assert robot.pose == pytest.approx(device.world.pose, abs=0.002)
    assert robot.ping() == pytest.approx(device.world.ping(), abs=0.002)
    assert not device.moving


def test_odometry_goes_on_past_the_wrap(emulator, connect):
    device = emulator("pioneer", PioneerSettings(model="p3dx"), walls=(-1, -1, 30, 1))
    robot = connect(device, PioneerSettings(speed=1))
    for _ in range(9):
        robot.drive(2)
    assert robot.pose.x == pytest.approx(device.world.pose[0], abs=0.001)
    assert robot.pose.x > 32768 * 0.000485


def test_a_robot_without_its_rear_array_turns_to_fill_the_gap(emulator, connect):
    robot = connect(emulator("pioneer", discs=range(8)))
    assert len(robot.ping()) == len(robot.body.sonar.mounts) == 8
    assert np.degrees(robot.body.scan_turns) == pytest.approx([0, 100, 200])


def test_a_disc_that_falls_silent_is_not_measured(emulator, connect):
    device = emulator("pioneer")
    robot = connect(device)
    device.receive(encode_command(Command.POLLING, bytes(range(2, 17))))
    assert np.isnan(robot.ping()).tolist() == [True] + [False] * 15


@pytest.mark.parametrize("bumpers", [True, False])
def test_a_bumper_or_a_stall_is_a_collision_that_it_can_leave(emulator, connect, bumpers):
    device = emulator("pioneer", PioneerSettings(bumpers=bumpers), walls=(-2, -2, 0.8, 2))
    device.world.reach = 0  # Glass.
    robot = connect(device)
    assert robot.drive(1)
    assert not device.moving
    assert robot.drive(0.3)
    assert not robot.turn(3) | robot.drive(0.3)
    assert robot.pose.x == pytest.approx(0.24, abs=0.02)


def test_an_echo_just_ahead_ends_a_drive(emulator, connect):
    device = emulator("pioneer", walls=(-2, -2, 1.0, 2))
    assert not connect(device).drive(1)
    assert 0.55 < device.world.pose[0] < 0.74


def test_a_lost_move_is_not_sent_again_and_three_are_an_error(emulator, connect):
    device = emulator("pioneer")
    robot = connect(device)
    commands = intercept(device, lose=[Command.MOVE])
    assert not robot.drive(0.5)
    assert commands.count(Command.MOVE) == 1
    assert robot.pose.x == 0
    robot.drive(0.5)
    with pytest.raises(errors.MotionError, match="ignored"):
        robot.drive(0.5)


def test_a_move_held_up_on_the_way_is_over_before_the_call_returns(emulator, connect):
    device = emulator("pioneer")
    robot = connect(device)
    robot.link.line._to_device.append((device.now + 6, b""))
    robot.drive(1)
    pose = device.world.pose
    assert device.now > 6
    robot.link.sleep(10)
    assert device.world.pose == pose


def test_a_stall_report_that_lingers_is_not_another_collision(emulator, connect):
    device = emulator("pioneer")
    robot = connect(device)
    status, until = device._status, device.now + 1
    device._status = lambda: replace(status(), left_stalled=device.now < until)
    assert not robot.turn(1)


def test_a_lost_speed_cap_ends_the_drive_with_an_error(emulator, connect):
    device = emulator("pioneer")
    robot = connect(device)
    intercept(device, lose=[Command.SETV])
    with pytest.raises(errors.MotionError, match="too fast"):
        robot.drive(2)
    robot.link.sleep(2)
    assert device.world.pose[0] < 0.5


def test_after_a_pause_it_says_stop_before_anything_else(emulator, connect):
    """As when a program is suspended in mid-move: the watchdog has bitten, and would let go."""
    device = emulator("pioneer")
    robot = connect(device)
    commands, listen, paused = intercept(device), robot.session.listen, []

    def suspended():
        if device.world.pose[0] > 0.1 and not paused:
            robot.link.sleep(20)
            paused.extend((device.world.pose, len(commands)))
        return listen()

    robot.session.listen = suspended
    robot.drive(2)
    assert commands[paused[1]] == Command.STOP
    assert device.world.pose == paused[0]


def test_a_robot_left_open_by_a_crash_does_not_drive_off(emulator, connect):
    device = emulator("pioneer")
    for command in ((0,), (1,), (2,), (1,), (Command.ENABLE, 1), (Command.VEL, 300)):
        device.receive(encode_command(*command))
    device.advance(10)
    pose = device.world.pose
    robot = connect(device)
    robot.link.sleep(1)
    assert device.world.pose == pose
    robot.drive(0.2)
    assert robot.pose.x == pytest.approx(0.2, abs=0.01)


def test_closing_switches_the_motors_off_and_connecting_leaves_them_so(emulator, connect):
    device = emulator("pioneer")
    commands = intercept(device)
    robot = connect(device, start=False)
    assert Command.ENABLE not in commands
    robot.close()
    assert commands[-3:] == [Command.E_STOP, Command.ENABLE, Command.CLOSE]


def test_the_baud_rate_is_found_or_named(emulator, connect):
    assert connect(emulator("pioneer"), baud=57600).link.baud == 57600
    with pytest.raises(errors.BaudRateError, match="talks at 38400 baud, not 9600"):
        connect(emulator("pioneer"), PioneerSettings(baud=9600), baud=38400)


def test_an_unknown_model_needs_settings(emulator, connect):
    def powerbot(subtype="PowerBot-SH"):
        device = emulator("pioneer")
        device.subtype = subtype
        return device

    with pytest.raises(errors.UnknownModelError, match=r"powerbot-sh.*distance_unit"):
        connect(powerbot())
    assert connect(powerbot("p3dx-sh-lms500")).body.radius == 0.26
    assert connect(powerbot(), PioneerSettings(model="p3dx-sh", radius=0.5)).body.radius == 0.5


def test_inverted_bumpers_are_named(emulator, connect):
    for settings in (None, PioneerSettings(bumpers=False)):
        device = emulator("pioneer")
        alter_status(device, front_bumpers=31)
        if settings:
            assert not connect(device, settings).drive(0.2)
        else:
            with pytest.raises(errors.SensorError, match="InvertBump"):
                connect(device)


def test_disabled_motors_are_named_and_stay_off(emulator, connect):
    with pytest.raises(errors.MotorsDisabledError, match="stop button"):
        connect(emulator("pioneer"), faults=Faults(motors_off=0))
    device = emulator("pioneer")
    robot = connect(device, faults=Faults(motors_off=3))
    commands = intercept(device)
    with pytest.raises(errors.MotorsDisabledError):
        robot.drive(2)
    assert Command.ENABLE not in commands


@pytest.mark.parametrize("second", [0, 3])
def test_the_stop_button_is_named_though_the_motors_stay_on(emulator, connect, second):
    with pytest.raises(errors.MotorsDisabledError, match="stop button is pressed"):
        connect(emulator("pioneer"), faults=Faults(stop_button=second)).drive(2)


class LikeAmrisim(firmware.PioneerEmulator):
    """The differences of the maker's simulator, as its recordings show them."""

    def _obey(self, number, value):
        super()._obey(number, value)
        self._motors |= number == Command.OPEN

    def _shake_hands(self, number):
        assert number == self._sync, "AMRISim can be built to hang up on a SYNC out of order"
        super()._shake_hands(number)

    def _tick(self):
        self._heard_at = self.now
        for channel, gain, cap in ((self._drive, 1.5, 300), (self._turn, 1.0, 50)):
            if channel.goal is not None:
                left = abs(channel.goal - channel.position)
                channel.setpoint = min(gain * left, cap) * (left > 0.5)
        super()._tick()

    def _status(self):
        ranges = np.minimum(self.world.ping() * 1000, 5000).astype(int).tolist()
        heading = round(int(math.remainder(self._turn.position, 360)) * 4096 / 360)
        return replace(super()._status(), heading=heading, sonar=tuple(enumerate(ranges)))

    def _say(self, message, after=0.0):
        if decode_sip(message[3:-2]):
            message = frame(b"\x32" + message[4:-2])
        super()._say(message, 0.15)


def test_moves_that_creep_in_whole_degrees_and_late_status(emulator, connect):
    device = LikeAmrisim(emulator("pioneer").world)
    robot = connect(device)
    for angle, distance in ((math.pi / 2, 1), (-0.05, 0.03), (-0.35, 0.5), (math.pi, 0.2)):
        x, y, heading = device.world.pose
        assert not robot.turn(angle) | robot.drive(distance)
        assert abs(math.remainder(device.world.pose[2] - heading - angle, math.tau)) < 0.06
        assert math.dist(device.world.pose[:2], (x, y)) == pytest.approx(distance, abs=0.01)
        assert not device.moving


def test_a_physical_robots_packets_are_sorted_out(emulator, connect, recording):
    """Its I/O packets lie between the SIPs, and it has a third array that the body lacks."""
    rows = [bytes.fromhex(row["hex"]) for row in recording("real_peoplebot_frames")]
    device = emulator("pioneer", PioneerSettings(model="peoplebot-sh"))
    say = device._say
    device._say = lambda message: say(b"".join(rows) if decode_sip(message[3:-2]) else message)
    robot = connect(device)
    assert robot.battery == 12.6
    assert robot.ping().tolist() == [1.011, 1.377, 0.215, 0.549, 0.863, 1.197, 1.438, 1.034]
    assert encode_sip(decode_sip(rows[1][3:-2]))[:38] == rows[1][3:41]
