"""The tools that the generators share: rooms, doors and furniture, carved out of solid cells.

A block is a numpy view of a rectangle of the building, the walls around it included. Turning the
view puts any side at the bottom, so each tool is written for one side only. Lengths are in cells.
"""

import math
import random
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ..plan import FREE, WALL, Cells, FloorPlan
from . import furniture

Choice = TypeVar("Choice")

RESOLUTION = 0.1
GAP = 7
"""The way left open between any two pieces of furniture, and between a piece and a door."""
_DOORMAT = 4  # floor that furniture keeps away from; `& 3` turns it into FREE


def turned(block: Cells, side: int) -> Cells:
    """A view of `block` whose row 0 is its bottom (0), top (1), left (2) or right (3) side."""
    view = block.T if side & 2 else block
    return view[::-1] if side & 1 else view


class Builder:
    """Builds one floor plan.

    Attributes:
        random: draws a number in [0, 1), many times faster than numpy does.
        slanted: whether part of the building will stand at an angle to the rest.
        wall: the thickness of every wall.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self.random = random.Random(rng.random()).random
        self.slanted = self.random() < 0.3
        # A slanted wall one cell thick would hold together at its corners only.
        self.wall = 2 if self.slanted or self.random() < 0.3 else 1

    def between(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return low + int(self.random() * (high - low + 1))

    def pick(self, choices: Sequence[Choice]) -> Choice:
        """One of `choices`."""
        return choices[int(self.random() * len(choices))]

    def shell(self, area: float, longest: float) -> Cells:
        """A solid block of `area` m², up to `longest` times as wide as it is deep."""
        cells = area / RESOLUTION**2
        depth = round(math.sqrt(cells / (1 + self.random() * (longest - 1))))
        return np.full((depth, round(cells / depth)), WALL, np.uint8)

    def split(self, block: Cells, depth: int) -> tuple[Cells, Cells]:
        """The bottom `depth` rows of floor and the rest, as blocks that share a wall."""
        return block[: depth + 2 * self.wall], block[depth + self.wall :]

    def hollow(self, block: Cells) -> Cells:
        """Clear the floor inside `block`, and return it."""
        floor = block[self.wall : -self.wall, self.wall : -self.wall]
        floor.fill(FREE)
        return floor

    def door_width(self) -> int:
        """0.9 to 1.1 m. Slanting takes a little off, so thick walls get the wider doors."""
        return self.between(8 + self.wall, 11)

    def door(self, block: Cells, behind: Cells | None = None) -> None:
        """Open a door in the bottom wall of a hollow block, and in the top of the room `behind`."""
        wall, width = self.wall, self.door_width()
        left = self.between(wall + 1, block.shape[1] - wall - width - 1)
        self.opening(block, left, width)
        if behind is not None:
            self.opening(behind[::-1], left, width)

    def opening(self, block: Cells, left: int, width: int) -> None:
        """Open the bottom wall of a hollow block, and keep furniture away from the gap."""
        block[: self.wall, left : left + width] = FREE
        block[self.wall, left : left + width] = _DOORMAT

    def furnish(self, floor: Cells, kind: furniture.Furnishing, clutter: float = 1.0) -> None:
        """Try pieces at random places, and keep those that leave a way around them."""
        along_walls, standing_free = kind
        rows, columns = floor.shape
        for _ in range(int(clutter * (rows - 22) * (columns - 22) / 700) if rows > 22 else 0):
            view = floor.T if self.random() < 0.5 else floor
            piece = self.pick(standing_free)
            spare_rows = view.shape[0] - piece.shape[0] - GAP
            spare_columns = view.shape[1] - piece.shape[1] - GAP
            if spare_rows >= GAP and spare_columns >= GAP:
                _place(view, piece, self.between(GAP, spare_rows), self.between(GAP, spare_columns))
        for _ in range(int(clutter * (rows + columns) / 16)):
            view = turned(floor, int(self.random() * 4))
            piece = self.pick(along_walls)
            spare_columns = view.shape[1] - piece.shape[1]
            if view.shape[0] - piece.shape[0] >= GAP and spare_columns >= 0:
                # Drawing from beyond both ends pushes many pieces into the corners.
                _place(
                    view, piece, 0, min(max(self.between(-6, spare_columns + 6), 0), spare_columns)
                )

    def furnish_hallway(self, block: Cells) -> None:
        """Put a few things along the long walls of a hallway, clear of doors and junctions."""
        for _ in range(block.shape[1] // 50):
            view = turned(block, int(self.random() * 2))[self.wall - 1 : -self.wall]
            piece = self.pick(furniture.HALLWAY)
            depth, width = piece.shape
            left = self.between(GAP + 2, view.shape[1] - width - GAP - 2)
            backing = view[0, left - 3 : left + width + 3]
            if view.shape[0] - depth > 11 and np.count_nonzero(backing) == backing.size:
                _place(view[1:], piece, 0, left, gap=11)

    def finish(self, cells: Cells, name: str) -> FloorPlan:
        """The plan, slanted if it is to be, and turned any way round."""
        cells &= 3
        if self.slanted:
            cells = self._slant(cells.T)
        return FloorPlan(turned(cells, self.between(0, 3)), RESOLUTION, name=name)

    def _slant(self, cells: Cells) -> Cells:
        """Shear stretches of rows sideways by 11° to 24°, to and fro, into angled wings."""
        rows, columns = cells.shape
        slope = 0.2 + 0.25 * self.random()
        stretch = min(self.between(rows // 3, 2 * rows // 3), 200)
        ramp = np.interp(np.arange(rows) / stretch % 4, range(5), (0, 1, 1, 0, 0))
        shifts = (ramp * stretch * slope).astype(int).tolist()
        sheared = np.full((rows, columns + max(shifts)), WALL, np.uint8)
        for row, shift in enumerate(shifts):
            sheared[row, shift : shift + columns] = cells[row]
        return sheared


def _place(floor: Cells, piece: Cells, row: int, column: int, gap: int = GAP) -> None:
    top, right = row + piece.shape[0], column + piece.shape[1]
    around = floor[max(row - gap, 0) : top + gap, max(column - gap, 0) : right + gap]
    if not np.count_nonzero(around):
        floor[row:top, column:right] = piece
