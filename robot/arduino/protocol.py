"""ROSArduinoBridge's requests and replies. No input or output happens here."""

import re

CONTROL_PERIOD = 0.033
"""Seconds between runs of the firmware's speed controller."""
AUTO_STOP = 2.0
"""Seconds after the last motor command at which the firmware cuts the power."""
FULL_POWER = 255
SLOWEST = 5
"""Ticks per period. The controller never corrects an error under 3, so 2 does not move at all."""
LONGEST_LINE = 64
LONGEST_ARGUMENT = 15

OK = b"OK"
INVALID = b"Invalid Command"


def encode_request(letter: str, *arguments: int) -> bytes:
    """A request, as it goes on the wire."""
    return " ".join([letter, *map(str, arguments)]).encode("ascii") + b"\r"


def decode_integers(line: bytes, count: int) -> tuple[int, ...] | None:
    """The `count` integers of a reply, or None unless it is just as the firmware prints them."""
    words = line.split(b" ")
    if len(words) == count and all(re.fullmatch(rb"0|-?[1-9]\d{0,9}", word) for word in words):
        return tuple(map(int, words))
    return None


def ticks_between(old: int, new: int) -> int:
    """The change in an encoder's total, which wraps at 32 bits, or in some forks at 16."""
    short = min(old, new) >= -(2**15) and max(old, new) < 2**16 and abs(new - old) > 3 * 2**14
    return wrapped(new - old, 16 if short else 32)


def wrapped(number: int, bits: int) -> int:
    """What a signed integer of so many bits holds of `number`."""
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


class LineReader:
    """Finds replies in a stream that may be cut anywhere. It holds at most a line's worth."""

    def __init__(self) -> None:
        self.pending = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The lines that `data` completes. One that lacks its CR keeps the LF, and fits nothing."""
        *lines, rest = (self.pending + data).split(b"\n")
        self.pending = rest[-LONGEST_LINE:]
        lines = [line[-LONGEST_LINE:] for line in lines]
        return [line[:-1] if line.endswith(b"\r") else line + b"\n" for line in lines]


class RequestReader:
    """The firmware's parser, quirks and all."""

    def __init__(self) -> None:
        self.letter = ""
        self.arguments: list[bytearray] = []

    def feed(self, byte: int) -> tuple[str, list[bytes]] | None:
        """If `byte` ends a request, its letter and its two arguments."""
        if byte == ord("\r"):
            request = self.letter, [*map(bytes, self.arguments), b"", b""][:2]
            self.letter, self.arguments = "", []
            return request
        if byte == ord(" "):
            if len(self.arguments) < 2:
                self.arguments.append(bytearray())
        elif not self.arguments:
            self.letter = chr(byte)
        elif len(self.arguments[-1]) < LONGEST_ARGUMENT:
            self.arguments[-1].append(byte)
        return None


def to_integer(argument: bytes) -> int:
    """An argument as the firmware reads it: its leading digits in 16 bits, or else 0."""
    digits = re.match(rb"\s*([+-]?\d+)", argument)
    return wrapped(int(digits[1]), 16) if digits else 0
