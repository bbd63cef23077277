"""The tools that the generators share: rooms, doors and furniture, carved out of solid cells.

A block is a numpy view of a rectangle of the building, the walls around it included. Turning the
view puts any side at the bottom, so each tool is written for one side only. Lengths are in cells.
"""

import random
from collections.abc import Sequence
from math import sqrt, trunc
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
        doors: the widths of the narrowest and the widest.
        furnishing: what an office holds.
        bare: whether to give the plan without furniture and with its doors shut, so that each
            room, and the hallways together, are one connected floor.
    """

    def __init__(self, rng: np.random.Generator, bare: bool = False) -> None:
        self.bare = bare
        self._rooms: list[Cells] = []
        self._hallways: list[Cells] = []
        self.random = random.Random(rng.random()).random
        self.slanted = self.random() < 0.3
        # A slanted wall one cell thick would hold together at its corners only.
        self.wall = 2 if self.slanted or self.random() < 0.3 else 1
        self.doors: tuple[int, int] = 8 + self.wall, 11  # slanting takes a little off
        self.furnishing = furniture.OFFICE

    def between(self, low: int, high: int) -> int:
        """A whole number from `low` to `high`, both included."""
        return low + trunc(self.random() * (high - low + 1))

    def pick(self, choices: Sequence[Choice]) -> Choice:
        """One of `choices`."""
        return choices[int(self.random() * len(choices))]

    def shell(self, area: float, longest: float) -> Cells:
        """A solid block of `area` m², up to `longest` times as wide as it is deep."""
        cells = area / RESOLUTION**2
        depth = round(sqrt(cells / (1 + self.random() * (longest - 1))))
        return np.full((depth, round(cells / depth)), WALL, np.uint8)

    def split(self, block: Cells, depth: int) -> tuple[Cells, Cells]:
        """The bottom `depth` rows of floor and the rest, as blocks that share a wall."""
        return block[: depth + 2 * self.wall], block[depth + self.wall :]

    def hollow(self, block: Cells) -> Cells:
        """Clear the floor inside `block`, and return it."""
        self._rooms.append(block)
        floor = block[self.wall : -self.wall, self.wall : -self.wall]
        floor.fill(FREE)
        return floor

    def door_width(self) -> int:
        """That of the next door."""
        return self.between(*self.doors)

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
        if not along_walls:
            return
        rows, columns = floor.shape
        views = floor, floor[::-1], floor.T, floor.T[::-1]
        # These loops are most of a generator's time, so they draw and place without a call.
        draw = self.random
        for _ in range(int(clutter * (rows - 22) * (columns - 22) / 700) if rows > 22 else 0):
            view = views[2 * (draw() < 0.5)]
            piece = standing_free[trunc(draw() * len(standing_free))]
            (depth, width), (height, length) = piece.shape, view.shape
            if depth + 2 * GAP <= height and width + 2 * GAP <= length:
                row = trunc(draw() * (height - depth - 2 * GAP + 1))
                left = trunc(draw() * (length - width - 2 * GAP + 1))
                around = view[row : row + depth + 2 * GAP, left : left + width + 2 * GAP]
                if not np.count_nonzero(around):
                    around[GAP:-GAP, GAP:-GAP] = piece
        for _ in range(int(clutter * (rows + columns) / 16)):
            view = views[trunc(draw() * 4)]
            piece = along_walls[trunc(draw() * len(along_walls))]
            (depth, width), (height, length) = piece.shape, view.shape
            if depth + GAP <= height and (spare := length - width) >= 0:
                # Drawing from beyond both ends pushes many pieces into the corners.
                left = trunc(draw() * (spare + 13)) - 6
                left = 0 if left < 0 else spare if left > spare else left
                around = view[: depth + GAP, left - GAP if left > GAP else 0 : left + width + GAP]
                if not np.count_nonzero(around):
                    view[:depth, left : left + width] = piece

    def furnish_hallway(self, block: Cells) -> None:
        """Put a few things along the long walls of a hallway, clear of doors and junctions."""
        self._hallways.append(block)
        for _ in range(block.shape[1] // 50):
            view = turned(block, int(self.random() * 2))[self.wall - 1 : -self.wall]
            piece = self.pick(furniture.HALLWAY)
            depth, width = piece.shape
            left = self.between(GAP + 2, view.shape[1] - width - GAP - 2)
            backing = view[0, left - 3 : left + width + 3]
            around = view[1 : depth + 12, max(left - 11, 0) : left + width + 11]
            has_room = len(view) - depth > 11 and not np.count_nonzero(around)
            if has_room and np.count_nonzero(backing) == backing.size:
                view[1 : depth + 1, left : left + width] = piece

    def finish(self, cells: Cells, name: str) -> FloorPlan:
        """The plan, slanted if it is to be, and turned any way round."""
        cells &= 3
        if self.bare:
            for block in self._rooms.copy():  # in order, since a home lays some out twice
                block.fill(WALL)
                self.hollow(block)
            for block in self._hallways:
                self.hollow(block)
        if self.slanted:
            cells = self._slant(cells.T)
        return FloorPlan(turned(cells, self.between(0, 3)), RESOLUTION, name=name)

    def _slant(self, cells: Cells) -> Cells:
        """Shear stretches of rows sideways by 11° to 24°, to and fro, into angled wings."""
        rows, columns = cells.shape
        slope = 0.2 + 0.25 * self.random()
        stretch = min(self.between(rows // 3, 2 * rows // 3), 200)
        ramp = np.interp(np.arange(rows) / stretch % 4, range(5), (0, 1, 1, 0, 0))
        shifts = (ramp * stretch * slope).astype(int)
        sheared = np.full((rows, columns + shifts.max()), WALL, np.uint8)
        windows = sliding_window_view(sheared, columns, axis=1, writeable=True)
        windows[np.arange(rows), shifts] = cells
        return sheared
