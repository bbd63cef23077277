import math
import struct

import pytest

from scoutgym.robot.pioneer.models import PioneerSettings
from scoutgym.robot.pioneer.protocol import (
    Command,
    FrameReader,
    decode_identity,
    decode_sip,
    encode_command,
)


def tell(device, *commands, wait=0.1):
    """Send commands, and return the SIPs of the next `wait` seconds."""
    for command in commands:
        device.receive(encode_command(*command if isinstance(command, tuple) else [command]))
    payloads = FrameReader().feed(b"".join(device.advance(device.now + wait)))
    return [sip for sip in map(decode_sip, payloads) if sip]


def keep_alive(device, seconds):
    return [sip for _ in range(seconds) for sip in tell(device, Command.PULSE, wait=1)]


@pytest.fixture
def robot(emulator):
    device = emulator("pioneer")
    tell(device, 0, 1, 2, Command.OPEN, (Command.ENABLE, 1))
    return device


def test_it_is_silent_until_opened_and_its_motors_start_off(emulator):
    device = emulator("pioneer")
    assert not tell(device, (Command.VEL, 200), 0, 1, 2, wait=1)
    sips = tell(device, Command.OPEN, (Command.VEL, 200), wait=10)
    assert len(sips) == pytest.approx(100, abs=1)
    assert not any(sip.motors_on or sip.speed for sip in sips)


def test_the_watchdog_bites_and_any_command_brings_the_old_speed_back(robot):
    speeds = [sip.speed for sip in tell(robot, (Command.VEL, 200), wait=4)]
    assert speeds[15] == 200
    assert speeds[27:] == [0] * len(speeds[27:])
    assert tell(robot, Command.PULSE, wait=1)[-1].speed == 200
    tell(robot, wait=4)
    assert not any(sip.speed for sip in tell(robot, Command.STOP, wait=1))


def test_a_sip_holds_only_the_new_readings(robot):
    sips = tell(robot, wait=0.8)
    assert {len(sip.sonar) for sip in sips} == {4, 6}
    assert {disc for sip in sips[:4] for disc, _ in sip.sonar} == set(range(16))
    assert dict(reading for sip in sips for reading in sip.sonar)[0] == 5000
    polled = tell(robot, (Command.POLLING, bytes([1, 4])), wait=0.5)
    assert {disc for sip in polled[1:] for disc, _ in sip.sonar} == {0, 3}


def test_odometry_wraps_below_zero(robot):
    tell(robot, (Command.MOVE, -250))
    assert keep_alive(robot, 3)[-1].x == 32768 - 250


def test_a_wall_stalls_it_until_it_is_stopped(robot):
    tell(robot, (Command.VEL, 600))
    last = keep_alive(robot, 7)[-1]
    assert last.left_stalled and last.right_stalled and last.front_bumpers and not last.speed
    assert not tell(robot, Command.STOP)[-1].left_stalled


def test_vel2_drives_each_wheel(robot):
    last = tell(robot, (Command.VEL2, 5 * 256 + -5 % 256), wait=1)[-1]
    assert (last.left_speed, last.right_speed) == (100, -100)


def test_it_answers_the_makers_client(emulator, recording):
    """ARIA connects, drives 500 mm and turns to 90°. The robot that it recorded was AMRISim."""
    rows = recording("aria_client_amigo-sh_raw")
    device = emulator("pioneer", PioneerSettings(model="amigo-sh"))
    sent = b""
    for row in rows:
        sent += b"".join(device.advance(row["t"]))
        if row["dir"] == "tx":
            device.receive(bytes.fromhex(row["hex"]))
    ours = FrameReader().feed(sent)
    theirs = FrameReader().feed(b"".join(bytes.fromhex(r["hex"]) for r in rows if r["dir"] == "rx"))
    assert ours[:2] == theirs[:2]
    assert decode_identity(ours[2])[1:] == decode_identity(theirs[2])[1:]
    assert len(ours) == pytest.approx(len(theirs), abs=3)

    def period_and_watchdog(payloads):
        (config,) = (payload for payload in payloads if payload[0] == 0x20)
        numbers = config.split(b"\0", 3)[3][11:].split(b"\0", 1)[1]
        return struct.unpack_from("<B11xh", numbers)

    assert period_and_watchdog(ours) == period_and_watchdog(theirs) == (100, 2000)
    mine, recorded = ([sip for sip in map(decode_sip, each) if sip][-1] for each in (ours, theirs))
    assert mine.x == pytest.approx(recorded.x, abs=10)
    assert device.world.pose == pytest.approx((0.5, 0, math.pi / 2), abs=0.005)
    assert not device.advance(device.now + 1)  # ARIA has closed the session.
