"""How the map is stored: 32 bits a cell. All else reads it through these functions.

    bits 20-31  M less a half, signed, so that a cell of zeros is unknown
    bits  8-19  the cumulative confidence plus 1, as a float with 8 bits of mantissa
    bits  0-7   `best`

Each scan rounds by another offset, so that small changes add up rightly instead of being lost.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, prefetch
from ..geometry import CELL, Floats
from ..worlds.fans import Box

SATURATION = 3.0
"""The cumulative confidence at which a cell counts as fully known."""
BEST = 0xFF
JOURNAL = 32  # scans: a step of the largest team
LEDGER = np.dtype(
    [
        *((name, "i8") for name in ("row", "column", "scans", "revision")),
        ("decay_scale", "f8"),
        *((name, "i4") for name in ("down", "up", "left", "right")),
        ("journal", "f8", (JOURNAL, 2)),
    ]
)
"""The cell that holds the start; how many scans were added, and how often the map was redrawn; the
factor on stored confidences, by which new scans outweigh old; the cells from the start beyond which
nothing is known; and where the last scans were."""

Words = NDArray[np.int32]

_LEVELS = np.float32(2**12 - 2)
_ONE_BITS, _CONFIDENCE, _LEAST_CONFIDENCE = 0x3F800000, 0xFFF00, 0x100
_HALF, _ONE = np.float32(0.5), np.float32(1)


class Grid(NamedTuple):
    """A map's cells, indexed [row, column] with y up."""

    cells: Words
    ledger: NDArray[Any]


@hot_kernel
def cell_of(grid: Grid, x: float, y: float) -> tuple[int, int]:
    """The row and column under a point."""
    ledger = grid.ledger[0]
    return ledger["row"] + math.floor(y / CELL + 0.5), ledger["column"] + math.floor(x / CELL + 0.5)


@hot_kernel
def is_on(grid: Grid, row: int, column: int) -> bool:
    """Whether the map has grown as far as that cell."""
    return 0 <= row < grid.cells.shape[0] and 0 <= column < grid.cells.shape[1]


@hot_kernel
def known_box(grid: Grid) -> Box:
    """Rows and columns outside which every cell is unknown."""
    ledger, (height, width) = grid.ledger[0], grid.cells.shape
    bottom, left = max(ledger["row"] - ledger["down"], 0), max(ledger["column"] - ledger["left"], 0)
    top = min(ledger["row"] + ledger["up"] + 1, height)
    right = min(ledger["column"] + ledger["right"] + 1, width)
    return Box(bottom, left, top - bottom, right - left)


@hot_kernel
def include(grid: Grid, cell: tuple[int, int], box: Box) -> None:
    """Widen `known_box` to hold `box`, which counts from `cell`."""
    ledger = grid.ledger[0]
    bottom, left = cell[0] - ledger["row"] + box.bottom, cell[1] - ledger["column"] + box.left
    ledger["down"], ledger["left"] = max(ledger["down"], -bottom), max(ledger["left"], -left)
    ledger["up"] = max(ledger["up"], bottom + box.height - 1)
    ledger["right"] = max(ledger["right"], left + box.width - 1)


@hot_kernel
def model_of(word: np.int32) -> np.float32:
    """M: 0 where the robot can stand, 1 where it would collide, 0.5 where nothing is known."""
    return _HALF + np.float32(np.int32(word >> 20)) * (_ONE / _LEVELS)


@hot_kernel
def evidence_of(word: np.int32) -> np.float32:
    """The cumulative confidence as it is stored: times `decay_scale`."""
    return np.int32(((word & _CONFIDENCE) << 7) + _ONE_BITS).view(np.float32) - _ONE


@hot_kernel
def confidence_of(grid: Grid, word: np.int32) -> np.float32:
    """The cumulative confidence."""
    return evidence_of(word) * np.float32(1 / grid.ledger[0]["decay_scale"])


@hot_kernel
def is_known(word: np.int32) -> bool:
    """Whether any scan has reached the cell."""
    return bool(word & _CONFIDENCE)


@hot_kernel
def best_of(word: np.int32) -> np.int32:
    """The highest saturated confidence, to 255, that the cell has had while believed free."""
    return np.int32(word & BEST)


@hot_kernel
def saturation(grid: Grid) -> np.float32:
    """The factor that `saturated` takes."""
    return np.float32(255 / (SATURATION * grid.ledger[0]["decay_scale"]))


@hot_kernel
def saturated(evidence: np.float32, factor: np.float32) -> np.int32:
    """Saturated confidence, where 255 is full."""
    return min(np.int32(evidence * factor), np.int32(255))


@hot_kernel
def shade(word: np.int32) -> np.int32:
    """M from 0 to 255."""
    return np.int32(model_of(word) * np.float32(255.99))


@hot_kernel
def rounding(grid: Grid) -> np.float32:
    """This scan's offset for `pack`. The golden ratio spreads them evenly between 0 and 1."""
    return np.float32(0.01 + 0.98 * ((0.5 + 0.6180339887 * grid.ledger[0]["scans"]) % 1))


@hot_kernel
def pack(model: np.float32, evidence: np.float32, best: np.int32, offset: np.float32) -> np.int32:
    """The word for a cell."""
    level = np.int32(np.floor((model - _HALF) * _LEVELS + offset))
    bits = np.float32(evidence + _ONE).view(np.int32) + np.int32(offset * 2**15)
    stored = min(np.int32(np.int32(bits - _ONE_BITS) >> 7), np.int32(_CONFIDENCE))
    return np.int32(level << 20 | stored & _CONFIDENCE | best)


@hot_kernel
def gather(cells: Words, places: NDArray[np.uint32], words: Words, count: int) -> None:
    """Read the `cells` at the first `count` of the flat `places`, a multiple of 16."""
    for block in range(0, count, 16):
        prefetch(0)  # stops the compiler from using vectors, which are slower at this
        for at in range(16):
            words[np.uintp(block + at)] = cells[places[np.uintp(block + at)]]


@hot_kernel
def scatter(cells: Words, places: NDArray[np.uint32], words: Words, count: int) -> None:
    """The inverse of `gather`."""
    for block in range(0, count, 16):
        prefetch(0)
        for at in range(16):
            cells[places[np.uintp(block + at)]] = words[np.uintp(block + at)]


@hot_kernel
def rescale(grid: Grid) -> None:
    """Bring `decay_scale` back to 1. What was known stays so, however faintly."""
    words = grid.cells.flat
    for at in range(grid.cells.size):
        word = pack(model_of(words[at]), confidence_of(grid, words[at]), best_of(words[at]), _HALF)
        words[at] = word | _LEAST_CONFIDENCE * (is_known(words[at]) & (not is_known(word)))
    grid.ledger[0]["decay_scale"] = 1.0


@hot_kernel
def unpack(grid: Grid, words: Words, model: Floats, confidence: Floats) -> None:
    """M and the cumulative confidence of a row of `words` from `grid`."""
    for at in range(len(words)):
        model[at], confidence[at] = model_of(words[at]), confidence_of(grid, words[at])
