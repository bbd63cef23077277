import runpy
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from scoutgym.robot.arduino.protocol import LineReader, decode_integers
from scoutgym.robot.pioneer.protocol import FrameReader, Sip, decode_sip, encode_sip, frame

check = runpy.run_path(str(Path(__file__).with_name("fuzz_parsers.py")))["check"]

TOKENS = [
    b"\xfa\xfb",
    b"\xfa",
    b"\xff",
    b"\x32",
    b"\x3b",
    b"\r",
    b"\n",
    b" ",
    b"m",
    b"p",
    b"u",
    b"9",
]
noise = st.lists(st.sampled_from(TOKENS) | st.binary(max_size=9), max_size=60).map(b"".join)
word = st.integers(-32768, 32767)
sips = st.builds(
    Sip,
    **dict.fromkeys(("x", "y", "heading", "left_speed", "right_speed"), word),
    battery=st.integers(0, 255),
    left_stalled=st.booleans(),
    right_stalled=st.booleans(),
    front_bumpers=st.integers(0, 127),
    rear_bumpers=st.integers(0, 127),
    flags=st.integers(0, 65535),
    sonar=st.lists(st.tuples(st.integers(0, 31), st.integers(0, 65535)), max_size=32).map(tuple),
)


def feed_in_pieces(reader, stream, size):
    return [
        item for at in range(0, len(stream), size) for item in reader.feed(stream[at : at + size])
    ]


@given(noise)
def test_no_input_crashes_or_fills_a_parser(data):
    check(data)


@given(st.lists(st.tuples(noise, sips), max_size=5), st.integers(1, 300))
def test_every_frame_is_found_amid_noise_however_it_is_cut(parts, size):
    stream = b"".join(junk + frame(encode_sip(sip)) for junk, sip in parts)
    found = map(decode_sip, feed_in_pieces(FrameReader(), stream, size))
    assert [sip for sip in found if sip] == [sip for _, sip in parts]


@given(sips, st.integers(0, 10_000))
def test_a_flipped_bit_loses_that_frame_alone(sip, bit):
    damaged = bytearray(good := frame(encode_sip(sip)))
    damaged[bit // 8 % len(good)] ^= 1 << bit % 8
    assert FrameReader().feed(bytes(damaged) + good) == [encode_sip(sip)]


@given(st.lists(st.tuples(*[st.integers(-(2**31), 2**31 - 1)] * 2)), st.integers(1, 30))
def test_replies_are_read_however_they_are_cut(totals, size):
    stream = b"".join(b"%d %d\r\n" % pair for pair in totals)
    lines = feed_in_pieces(LineReader(), stream, size)
    assert [decode_integers(line, 2) for line in lines] == totals


def test_a_reply_that_the_firmware_would_not_print_is_refused():
    for damaged in (b"012 3\r\n", b"1  3\r\n", b"1_0 3\r\n", b"+1 3\r\n", b"1 3\n", b"13\r\n"):
        (line,) = LineReader().feed(damaged)
        assert decode_integers(line, 2) is None


def test_endless_headers_and_endless_lines_fill_no_buffer():
    frames, lines = FrameReader(), LineReader()
    for _ in range(20):
        assert not frames.feed(b"\xfa\xfb\xff" * 300)
        assert not lines.feed(b"7" * 900)
    assert len(frames.pending) <= 258
    assert len(lines.pending) <= 64
