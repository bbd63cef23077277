"""The protocol against the maker's library, its simulator, and a physical robot."""

import math

import pytest

from scoutgym.robot.pioneer.protocol import (
    Command,
    FrameReader,
    decode_command,
    decode_identity,
    decode_sip,
    encode_command,
    odometry_step,
)

AMRISIM = ["amrisim_p3dx-sh_session", "amrisim_p3dx-sh_moves", "amrisim_p3dx-sh_wrap_4x_time"]


def test_a_checksum_that_overflows():
    assert encode_command(Command.MOVE, -250).hex() == "fafb06081bfa00021b"


def test_a_magnitude_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="32,767"):
        encode_command(Command.MOVE, 40_000)


@pytest.mark.parametrize(
    ("old", "new", "step"), [(0, -11, -11), (0, 32757, -11), (32760, 5, 13), (32760, -32763, 13)]
)
def test_odometry_wraps_at_either_width(old, new, step):
    assert odometry_step(old, new) == step


def test_the_encoder_reproduces_the_makers_bytes(data):
    rows = data("serial/aria_encoded_commands.tsv").read_text().splitlines()
    assert len(rows) == 27
    for label, expected in (row.split("\t") for row in rows):
        name, *words = label.replace("ESTOP", "E_STOP").split()
        number = Command[name.split("/")[0]]
        if number == Command.VEL2:
            left, right = (int(word[1:]) for word in words)
            argument = left * 256 + right % 256
        elif number == Command.POLLING:
            argument = bytes(map(int, words[0].split(",")))
        else:
            argument = int(words[0]) if words else None
        assert encode_command(number, argument) == bytes.fromhex(expected), label
        (payload,) = FrameReader().feed(bytes.fromhex(expected))
        assert decode_command(payload) == (number, argument)


@pytest.mark.parametrize("name", [*AMRISIM, "real_peoplebot_frames"])
def test_the_decoder_agrees_with_the_makers_library(recording, name):
    last = None
    ranges = {}
    for row in recording(name):
        if row.get("dir") == "tx":
            continue
        (payload,) = FrameReader().feed(bytes.fromhex(row["hex"]))
        aria, sip = row["aria"], decode_sip(payload)
        assert payload[0] == aria["id"]
        assert (sip is not None) == (aria["id"] == 0x32)
        if sip is None:
            continue
        if last:
            before, aria_before = last
            assert odometry_step(before.x, sip.x) == aria["x"] - aria_before["x"]
            assert odometry_step(before.y, sip.y) == aria["y"] - aria_before["y"]
        last = sip, aria
        assert (sip.x - aria["x"]) % 32768 == (sip.y - aria["y"]) % 32768 == 0
        assert abs(math.remainder(sip.heading * 360 / 4096 - aria["th"], 360)) < 0.5
        assert (sip.left_speed, sip.right_speed) == (aria["lvel"], aria["rvel"])
        assert (sip.left_stalled, sip.right_stalled) == (aria["left_stall"], aria["right_stall"])
        assert (sip.battery / 10, sip.flags) == (aria["volts"], aria["flags"])
        assert sip.motors_on == aria["motors"]
        ranges |= dict(sip.sonar)
        assert all(aria["sonar"][disc] == ranges[disc] for disc in ranges if disc < 16)
    assert last


@pytest.mark.parametrize("size", [1, 7, 255])
def test_a_physical_robots_stream_that_starts_and_ends_inside_a_frame(data, recording, size):
    stream = bytes.fromhex(data("serial/real_peoplebot_stream.hex").read_text())
    reader = FrameReader()
    payloads = [p for at in range(0, 255, size) for p in reader.feed(stream[at : at + size])]
    frames = [bytes.fromhex(row["hex"]) for row in recording("real_peoplebot_frames")]
    assert payloads == [whole[3:-2] for whole in frames]
    sip = decode_sip(payloads[1])
    assert (sip.x, sip.heading, sip.battery) == (-11, 3, 126)
    assert [disc for disc, _ in sip.sonar] == [6, 14, 22, 7, 15, 23]


def test_the_simulators_identity(recording):
    (payload,) = FrameReader().feed(bytes.fromhex(recording(AMRISIM[0])[5]["hex"]))
    assert decode_identity(payload) == ("AMRISim", "Pioneer", "p3dx-sh")
