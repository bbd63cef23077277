import math
from dataclasses import replace

import numpy as np
import pytest

from scoutgym.robot import errors
from scoutgym.robot.arduino import emulator as firmware
from scoutgym.robot.arduino.driver import Arduino
from scoutgym.robot.arduino.settings import REFERENCE, Sonar
from scoutgym.robot.emulation.line import Faults

SMALL_ROOM = (-1.5, -1.0, 2.0, 2.0)
SWEPT = replace(REFERENCE, sonars=(Sonar(8, 0.1, servo=0),))


def rewrite(device, change):
    """Pass each reply through `change(letter, reply)`."""
    run = device._run
    device._run = lambda letter, arguments: change(letter, run(letter, arguments))


@pytest.mark.parametrize(
    ("ticks", "friction", "lag", "latency"),
    [
        (1320, 15, 0.04, 0.008),
        (330, 15, 0.04, 0.016),
        (1320, 70, 0.2, 0.03),
        (1320, 110, 0.1, 0.016),
        (1320, 200, 0.04, 0.016),
        (330, 110, 0.1, 0.016),
        (3436, 0, 0.01, 0.004),
    ],
)
def test_it_moves_as_told_on_other_motors(
    emulator, connect, monkeypatch, ticks, friction, lag, latency
):
    monkeypatch.setattr(firmware, "FRICTION", friction)
    monkeypatch.setattr(firmware, "MOTOR_LAG", lag)
    settings = replace(REFERENCE, ticks_per_turn=ticks)
    device = emulator("arduino", settings, walls=SMALL_ROOM)
    robot = connect(device, settings, latency=latency)
    for angle, distance in ((0.26, 0.5), (-1.0, 0.05)):
        x, y, heading = device.world.pose
        assert not robot.turn(angle) | robot.drive(distance)
        assert device.world.pose[2] - heading == pytest.approx(angle, abs=0.06)
        assert math.dist(device.world.pose[:2], (x, y)) == pytest.approx(distance, abs=0.03)
    assert robot.pose == pytest.approx(device.world.pose, abs=0.01)
    assert robot.ping() == pytest.approx(device.world.ping(), abs=0.01)


def test_no_pulse_is_no_measurement_and_a_long_one_no_echo(emulator, connect):
    robot = connect(emulator("arduino", walls=(-9, -1, 4, 9)))
    far, nothing, wall = robot.ping()
    assert (far, math.isnan(nothing), wall) == (math.inf, True, pytest.approx(1.05, abs=0.01))


def test_a_sonar_that_ends_its_own_pulse_reports_no_echo(emulator, connect):
    settings = replace(REFERENCE, reports_no_echo=True)
    robot = connect(emulator("arduino", settings, walls=(-9, -9, 9, 9)), settings)
    assert robot.ping().tolist() == [math.inf] * 3


def test_a_servo_is_given_time_to_arrive(emulator, connect):
    device = emulator("arduino", SWEPT, walls=SMALL_ROOM)
    robot = connect(device, SWEPT)
    assert np.degrees(robot.body.scan_turns) == pytest.approx([0, 165])
    for _ in range(2):
        assert robot.ping() == pytest.approx(device.world.ping(), abs=0.01)


@pytest.mark.parametrize("bumpers", [(), (11,)])
def test_a_stall_or_a_bumper_is_a_collision_that_it_can_leave(emulator, connect, bumpers):
    settings = replace(REFERENCE, bumpers=bumpers)
    device = emulator("arduino", settings, walls=(-2, -2, 0.4, 2))
    robot = connect(device, settings)
    assert robot.drive(0.6)
    assert not device.moving
    assert not robot.turn(3.1)
    assert not robot.drive(0.1)
    assert robot.pose.x == pytest.approx(0.15, abs=0.01)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("move", "amount", "after"), [("drive", 1, 0), ("drive", 1, 1), ("turn", 0.26, 0)]
)
def test_a_dead_encoder_is_named_in_the_move_that_shows_it(
    emulator, connect, side, move, amount, after
):
    device = emulator("arduino")
    robot = connect(device)
    robot.link.line.faults = Faults(**{f"{side}_encoder_off": device.now + after})
    with pytest.raises(errors.SensorError, match=f"{side} wheel's encoder"):
        getattr(robot, move)(amount)
    robot.link.sleep(0.5)
    assert not device.moving
    assert math.hypot(*device.world.pose[:2]) < 0.4


def test_dead_motors_are_named_after_one_collision(emulator, connect):
    robot = connect(emulator("arduino"), faults=Faults(motors_off=0))
    assert robot.drive(0.5)
    with pytest.raises(errors.SensorError, match="motors' battery"):
        robot.turn(1)


def test_a_wall_or_one_blocked_wheel_is_no_dead_encoder(emulator, connect):
    device = emulator("arduino", walls=(-2, -2, 0.3, 2))
    robot = connect(device)
    assert all(robot.drive(0.5) for _ in range(3))
    robot.turn(3)
    roll, left = device._roll, device._wheels[0]

    def against_a_kerb(seconds):
        left.power = min(left.power, 0)
        roll(seconds)

    device._roll = against_a_kerb
    assert robot.drive(0.5)
    assert robot.pose[:2] == pytest.approx(device.world.pose[:2], abs=0.01)


@pytest.mark.parametrize("ticks", [330, 1320])
@pytest.mark.parametrize("lost_after", [0.3, 0.8, 1.5, 2.2])
def test_without_its_host_it_stops_within_the_clear_distance(emulator, connect, ticks, lost_after):
    settings = replace(REFERENCE, ticks_per_turn=ticks, speed=0.4)
    device = emulator("arduino", settings)
    robot = connect(device, settings)
    robot.link.line.faults = Faults(unplug=device.now + lost_after)
    with pytest.raises(errors.UnpluggedError):
        robot.drive(1, clear=0.6)
    device.advance(device.now + 4)
    assert 0.3 < device.world.pose[0] < 0.6 + 0.06


@pytest.mark.parametrize(("bits", "lowest"), [(32, -(2**31)), (16, -(2**15)), (16, 0)])
def test_odometry_goes_on_past_the_wrap(emulator, connect, bits, lowest):
    def near_the_top(letter, reply):
        if letter != "e":
            return reply
        return b"%d %d" % tuple((int(total) - 700) % 2**bits + lowest for total in reply.split())

    device = emulator("arduino")
    rewrite(device, near_the_top)
    robot = connect(device)
    assert not robot.drive(0.2) | robot.turn(-2)
    assert robot.pose == pytest.approx(device.world.pose, abs=0.002)


def test_a_misread_total_is_left_out(emulator, connect):
    device = emulator("arduino")
    robot = connect(device)
    count = iter(range(10**6))

    def misread(letter, reply):
        if letter == "e" and next(count) % 7 < 2:
            return b"%d %s" % (int(reply.split()[0]) + 65536, reply.split()[1])
        return reply

    rewrite(device, misread)
    assert not robot.drive(0.4)
    assert robot.pose == pytest.approx(device.world.pose, abs=0.002)


def test_a_late_reply_does_not_shift_the_rest(emulator, connect):
    device = emulator("arduino", walls=SMALL_ROOM)
    robot = connect(device)
    say, delays = device._say, iter([0, 2.0])
    device._say = lambda message, after: say(message, after + next(delays, 0))
    assert robot.ping() == pytest.approx(device.world.ping(), abs=0.01)


def test_reversed_wires_are_named(emulator, connect):
    device = emulator("arduino")
    robot = connect(device)
    rewrite(
        device, lambda letter, reply: b"-" + reply if reply[0] > 48 and letter == "e" else reply
    )
    with pytest.raises(errors.MotionError, match="wrong way"):
        robot.drive(1)
    assert device.world.pose[0] < 0.15


def test_it_waits_for_the_bootloader(emulator, connect):
    device = emulator("arduino")
    device.restart()
    assert connect(device).pose == (0, 0, 0)


def test_a_half_sent_command_of_a_crashed_program_moves_nothing(emulator, connect):
    device = emulator("arduino")
    device.receive(b"o 255 255")
    connect(device).link.sleep(1)
    assert device.world.pose[0] < 0.002


def test_a_restart_between_moves_is_noticed(emulator, connect):
    device = emulator("arduino")
    robot = connect(device)
    robot.drive(0.2)
    device.restart()
    robot.link.sleep(30)
    with pytest.raises(errors.RestartError):
        robot.ping()


def test_a_restart_as_it_first_sets_off_is_noticed(emulator, connect):
    device = emulator("arduino")
    robot = connect(device)
    robot.link.line.faults = Faults(restart=device.now + 0.2)
    with pytest.raises(errors.RestartError):
        robot.turn(1)


def test_the_wrong_firmware_or_baud_rate_is_named(emulator, connect):
    with pytest.raises(errors.UnknownModelError, match="USE_BASE"):
        connect(emulator("arduino", wheels=False, servos=True))
    with pytest.raises(errors.UnknownModelError, match="USE_SERVOS"):
        connect(emulator("arduino"), SWEPT)
    andino = emulator("arduino")
    rewrite(andino, lambda letter, reply: b"Unknown command." if letter == "b" else reply)
    with pytest.raises(errors.UnknownModelError, match="Unknown command"):
        connect(andino)
    with pytest.raises(errors.NoReplyError, match="57600 baud"):
        connect(emulator("arduino"), baud=115200)
    chatty = emulator("arduino")
    chatty._read = lambda data: chatty._say(b"Invalid Command\r\n")
    with pytest.raises(errors.BaudRateError, match="garbage at 57600"):
        connect(chatty, baud=115200)


def test_only_an_emulator_may_go_without_settings():
    with pytest.raises(ValueError, match="wheel_diameter"):
        Arduino("loop://")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"wheel_diameter": 65}, "wheel_diameter .* metres"),
        ({"ticks_per_turn": 20}, "gear ratio"),
        ({"sonars": ()}, "number of sonars"),
        ({"bumpers": (8,)}, "Pin 8 is given twice"),
        ({"bumpers": (1,)}, "from 2 to 69"),
        ({"speed": math.nan}, "speed"),
    ],
)
def test_impossible_settings_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        replace(REFERENCE, **change)
