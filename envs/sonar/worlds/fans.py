"""The cells inside a fan of rays. A lidar's map and its coverage are both drawn this way.

The work grows with the floor that is in sight, which indoors is a small part of that in range.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, inline_kernel, scratch
from ..geometry import Floats

MOST_BEARINGS, LONGEST = 4096, 30.0
"""The finest fan, and the longest ray in metres."""
RIM, LANES = 4, 16
"""Empty cells around a fan; and the cells of which its width is a multiple."""
_ENDS = 2 * MOST_BEARINGS
_WORDS = (2 * math.ceil(LONGEST / 0.066) + 2 * RIM + LANES) ** 2 // 8  # on the finest lattice


class Fan(NamedTuple):
    """Where each ray ends, in cells, whose centres lie at whole numbers; and a byte for each cell,
    eight to a word."""

    x: Floats
    y: Floats
    words: NDArray[np.uint64]


class Box(NamedTuple):
    """The cells that a fan's bytes stand for, row by row."""

    bottom: int
    left: int
    height: int
    width: int


@inline_kernel
def new_fan() -> Fan:
    """Room for a fan, good until the calling kernel returns."""
    x, y = scratch(_ENDS, np.float32), scratch(_ENDS, np.float32)
    return Fan(x, y, scratch(_WORDS, np.uint64))


@hot_kernel
def fill(fan: Fan, count: int) -> Box:
    """Set the bytes inside the polygon of the first `count` ends to 1, and the others to 0.

    The ends are moved, to count from the box's corner.
    """
    x, y, words = fan
    left = bottom = np.int32(2**30)
    right = top = np.int32(-(2**30))
    for end in range(count):
        column, row = np.int32(np.floor(x[end])), np.int32(np.floor(y[end]))
        left, right, bottom, top = (
            min(left, column),
            max(right, column),
            min(bottom, row),
            max(top, row),
        )
    width = int(right - left + 2 * RIM + LANES) & -LANES
    box = Box(int(bottom - RIM), int(left - RIM), int(top - bottom + 2 * RIM + 1), width)
    for end in range(count):
        x[end], y[end] = x[end] - np.float32(box.left), y[end] - np.float32(box.bottom)
    for word in range(box.height * width // 8):
        words[word] = 0

    # Each edge flips the first cell above it in every column, and each row then flips the next.
    cells, from_x, from_y = words.view(np.uint8), x[count - 1], y[count - 1]
    for end in range(count):
        slope = (y[end] - from_y) / (x[end] - from_x)
        one, other = np.int64(from_x), np.int64(x[end])
        for crossed in range(min(one, other) + 1, max(one, other) + 1):
            above = np.int64(from_y + slope * (np.float32(crossed) - from_x)) + 1
            cells[np.uintp(above * width + crossed)] ^= np.uint8(1)
        from_x, from_y = x[end], y[end]
    for word in range((box.height - 1) * width // 8):
        words[np.uintp(word + width // 8)] ^= words[word]
    return box
