"""The Pioneer's frames, commands and status packets (SIPs). No input or output happens here."""

import struct
from dataclasses import dataclass
from enum import IntEnum

HEADER = b"\xfa\xfb"
LONGEST_FRAME = 258
BAUD_RATES = (9600, 38400, 19200, 115200, 57600)
"""The rates that a robot's flash may hold, the likeliest first."""
HEADING_UNITS = 4096
"""A SIP's heading units in a full turn."""
NO_ECHO = 5000
"""Millimetres at and beyond which a range means that nothing echoed."""
CONFIGURATION = 0x20
"""The type of the packet that answers CONFIG."""

_POSITIVE, _NEGATIVE, _STRING = 0x3B, 0x1B, 0x2B
_STOPPED, _MOVING = 0x32, 0x33
_SIP = struct.Struct("<BhhhhhBBBhHBB")
_READING = struct.Struct("<BH")


class Command(IntEnum):
    """Command numbers. Before a session opens, the first three are the steps of the handshake."""

    PULSE = 0
    OPEN = 1
    CLOSE = 2
    POLLING = 3
    ENABLE = 4
    SETA = 5
    SETV = 6
    SETO = 7
    MOVE = 8
    ROTATE = 9
    SETRV = 10
    VEL = 11
    HEAD = 12
    DHEAD = 13
    CONFIG = 18
    RVEL = 21
    DCHEAD = 22
    SETRA = 23
    SONAR = 28
    STOP = 29
    VEL2 = 32
    HOSTBAUD = 50
    E_STOP = 55
    SYNC0 = 0
    SYNC1 = 1
    SYNC2 = 2


def checksum(payload: bytes) -> bytes:
    """The sum of the big-endian words, with a byte left over XORed in."""
    pairs = len(payload) // 2
    total = sum(struct.unpack_from(f">{pairs}H", payload)) & 0xFFFF
    return (total ^ payload[-1] if len(payload) % 2 else total).to_bytes(2, "big")


def frame(payload: bytes) -> bytes:
    """The payload as it goes on the wire."""
    return HEADER + bytes([len(payload) + 2]) + payload + checksum(payload)


def encode_command(number: int, argument: int | bytes | None = None) -> bytes:
    """The frame of a command. An integer goes as a sign and a magnitude."""
    if argument is None:
        return frame(bytes([number]))
    if isinstance(argument, bytes):
        return frame(bytes([number, _STRING, len(argument)]) + argument)
    if abs(argument) > 32767:
        raise ValueError(f"A command's argument must be within ±32,767, not {argument}.")
    sign = _NEGATIVE if argument < 0 else _POSITIVE
    return frame(struct.pack("<BBH", number, sign, abs(argument)))


def decode_command(payload: bytes) -> tuple[int, int | bytes | None]:
    """The number and the argument of a command. A malformed argument is None."""
    number, kind, rest = payload[0], payload[1:2], payload[2:]
    if kind == bytes([_STRING]) and rest:
        return number, rest[1 : 1 + rest[0]]
    if kind in (bytes([_POSITIVE]), bytes([_NEGATIVE])) and len(rest) >= 2:
        magnitude = int.from_bytes(rest[:2], "little")
        return number, -magnitude if kind[0] == _NEGATIVE else magnitude
    return number, None


class FrameReader:
    """Finds frames in a stream that may be cut anywhere, and damaged.

    It never holds more than one frame's worth of bytes.
    """

    def __init__(self) -> None:
        self.pending = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The payloads of the frames that `data` completes."""
        stream = self.pending + data
        payloads = []
        unfinished = None
        start = stream.find(HEADER)
        done = 0
        while start >= 0:
            count = stream[start + 2] if start + 2 < len(stream) else 255
            end = start + 3 + count
            resume = start + 1
            if end > len(stream):
                # A false header can claim 255 bytes, which at six a command would deafen the
                # line for a long time. So look on, and give it up if a good frame lies behind.
                unfinished = start if unfinished is None else unfinished
            elif count >= 3:
                payload = stream[start + 3 : end - 2]
                if checksum(payload) == stream[end - 2 : end]:
                    payloads.append(payload)
                    unfinished = None
                    resume = done = end
            start = stream.find(HEADER, resume)
        if unfinished is not None:
            self.pending = stream[unfinished:]
        else:
            self.pending = HEADER[:1] if stream[done:].endswith(HEADER[:1]) else b""
        return payloads


@dataclass(frozen=True)
class Sip:
    """A status packet, in the robot's own units.

    Attributes:
        x, y: odometry, of which only 15 bits can be relied on: see `odometry_step`.
        heading: in `HEADING_UNITS`, of either sign.
        left_speed, right_speed: the wheels'.
        battery: tenths of a volt.
        left_stalled, right_stalled: whether a wheel is powered and does not turn.
        front_bumpers, rear_bumpers: a bit for each pressed segment.
        flags: bit 0, motors on; bits 1 to 4, sonar arrays on; bit 5, stop button.
        sonar: each disc that has fired since the last packet, and its range.
        inputs: a bit for each digital input that is high, if the firmware tells.
    """

    x: int = 0
    y: int = 0
    heading: int = 0
    left_speed: int = 0
    right_speed: int = 0
    battery: int = 0
    left_stalled: bool = False
    right_stalled: bool = False
    front_bumpers: int = 0
    rear_bumpers: int = 0
    flags: int = 0
    sonar: tuple[tuple[int, int], ...] = ()
    inputs: int | None = 0xFF

    @property
    def motors_on(self) -> bool:
        """Whether the motors have power."""
        return bool(self.flags & 1)

    @property
    def stop_pressed(self) -> bool:
        """Whether the stop button is down. The motors may be on even so."""
        return bool(self.flags & 1 << 5)

    @property
    def stalled(self) -> bool:
        """Whether either wheel is."""
        return self.left_stalled or self.right_stalled

    @property
    def speed(self) -> int:
        """That of the faster wheel. The packet's type also tells of motion, but not in AMRISim."""
        return max(abs(self.left_speed), abs(self.right_speed))


def decode_sip(payload: bytes) -> Sip | None:
    """The status in a payload, or None if it is another kind of packet, or too short."""
    if len(payload) < _SIP.size or payload[0] not in (_STOPPED, _MOVING):
        return None
    _, x, y, heading, left, right, battery, rear, front, _, flags, _, count = _SIP.unpack_from(
        payload
    )
    readings = payload[_SIP.size : _SIP.size + count * _READING.size]
    if len(readings) < count * _READING.size:
        return None
    stalls = bool(rear & 1), bool(front & 1)
    sonar = tuple(_READING.iter_unpack(readings))
    tail = payload[_SIP.size + len(readings) :]  # it ends wherever the firmware likes
    contacts, inputs = (*stalls, front >> 1, rear >> 1), tail[3] if len(tail) > 3 else None
    return Sip(x, y, heading, left, right, battery, *contacts, flags, sonar, inputs)


def encode_sip(sip: Sip) -> bytes:
    """The payload of a status packet, with the tail that the AmigoSH manual describes."""
    head = _SIP.pack(
        _MOVING if sip.speed else _STOPPED,
        *((value + 32768) % 65536 - 32768 for value in (sip.x, sip.y, sip.heading)),
        sip.left_speed,
        sip.right_speed,
        sip.battery,
        sip.rear_bumpers << 1 | sip.left_stalled,
        sip.front_bumpers << 1 | sip.right_stalled,
        0,
        sip.flags,
        0,
        len(sip.sonar),
    )
    readings = b"".join(_READING.pack(*reading) for reading in sip.sonar)
    tail = b"" if sip.inputs is None else struct.pack("<3xBxHx", sip.inputs, sip.battery)
    return head + readings + tail


def odometry_step(old: int, new: int) -> int:
    """The change in a SIP's x or y, whether the firmware wraps them at 15 bits or at 16."""
    return (new - old + 16384) % 32768 - 16384


def decode_identity(payload: bytes) -> tuple[str, str, str] | None:
    """The name, class and subtype in the reply to SYNC2, or None if this is not one."""
    strings = payload[1:].decode("ascii", "replace").split("\0")
    if payload[:1] != bytes([Command.SYNC2]) or len(strings) < 3:
        return None
    return strings[0], strings[1], strings[2].lower()
