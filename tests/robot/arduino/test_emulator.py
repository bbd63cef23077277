import math
import re
from dataclasses import replace

import pytest

from scoutgym.robot.arduino import emulator as firmware
from scoutgym.robot.arduino.protocol import decode_integers, encode_request
from scoutgym.robot.arduino.settings import REFERENCE, Sonar

BENCH = replace(REFERENCE, sonars=(Sonar(8),))


def ask(device, request, wait=0.01):
    device.receive(request)
    return b"".join(device.advance(device.now + wait))


@pytest.mark.parametrize(
    ("build", "options"),
    [("josh", {}), ("hb", {"wheels": False, "servos": True}), ("josh_servo", {"servos": True})],
)
def test_it_answers_as_the_published_firmware_did(emulator, recording, build, options):
    device = emulator("arduino", BENCH, **options)
    device.world.ping = lambda: [0.995]
    rows = [row for row in recording("arduino_bridge_simavr") if row["build"] == build]
    for row in rows:
        assert not device.advance(row["t"])
        sent, expected = row["sent"].encode(), row["reply"].encode()
        early = ask(device, sent, row["ms"] / 1000 * 0.9)
        reply = early + ask(device, b"", max(row["ms"] / 1000 * 0.1, 0.009))
        if row["ms"] > 100:
            assert not early, "a ping with no echo blocks"
        if sent == b"e\r" and re.match(rb"-?[1-9]", expected):
            # The motors differ, but the speed controller's pace does not.
            totals, recorded = (decode_integers(line[:-2], 2) for line in (reply, expected))
            if build == "josh" and max(recorded) > 100:
                assert totals == pytest.approx(recorded, rel=0.25), row
        elif sent == b"t 0\r" and expected[:1].isdigit():
            assert int(reply) == pytest.approx(int(expected), abs=6), row
        else:
            assert reply == expected, row


def test_the_encoder_writes_the_recorded_requests():
    assert encode_request("m", 20, -10) == b"m 20 -10\r"
    assert encode_request("b") == b"b\r"


def test_only_motor_commands_hold_off_the_auto_stop(emulator):
    device = emulator("arduino")
    ask(device, b"m 30 30\r", 1.5)
    ask(device, b"e\r", 0.4)
    assert device.moving
    ask(device, b"e\r", 0.4)
    assert not device.moving
    ask(device, b"b\r", 0.5)
    assert not device.moving


def test_a_ping_holds_up_the_auto_stop(emulator):
    device = emulator("arduino")
    ask(device, b"m 30 30\r", 1.9)
    assert ask(device, b"p 11\re\r", 0.6) == b""
    assert device.moving
    assert ask(device, b"", 0.2).startswith(b"0\r\n")


def test_a_half_sent_request_waits_and_a_small_speed_is_never_reached(emulator):
    device = emulator("arduino")
    assert ask(device, b"m 2 2", 60) == b""
    assert ask(device, b"\r", 1.5) == b"OK\r\n"
    assert ask(device, b"e\r") == b"0 0\r\n"


def test_a_restart_deafens_it_and_zeroes_the_totals(emulator):
    device = emulator("arduino")
    ask(device, b"o 200 -200\r", 1)
    assert abs(device.world.pose[2]) > math.pi / 2
    device.restart()
    assert ask(device, b"b\r", firmware.ArduinoEmulator.boot_time + 0.1) == b""
    assert not device.moving
    assert 0 < int(ask(device, b"e\r").split()[0]) < 100  # What it coasted.
