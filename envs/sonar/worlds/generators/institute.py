"""Institutes: wings of offices around a hall, with the oddities of real buildings.

Each wing is laid out square, and then turned and perhaps bent as it is drawn on a finer grid.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..plan import FREE, WALL, Cells, FloorPlan
from . import furniture
from .builder import RESOLUTION, Builder
from .office import lay_out_offices

_FINE = 2  # cells of the plan to a cell of a wing, each way
_SMALLEST_WING, _WINGS_SHARE = 160.0, 0.8  # square metres; the hall has some of the rest
_PASSAGE = 9  # cells to each side of the way from the hall to a wing
_OUTSIDE = 255


class _Wing(NamedTuple):
    """Offices, and where they stand. Places are complex, in their cells from the hall's middle."""

    cells: Cells
    inset: float
    """How far away its hallway starts."""
    turn: complex
    bend: float
    """Radians a cell."""

    @property
    def mouth(self) -> float:
        return float(np.flatnonzero(self.cells[:, 0] == FREE).mean() + 0.5)

    def outline(self) -> Any:
        depth, length = self.cells.shape
        places = np.linspace(0, length, 32) + 1j * (np.c_[[0, depth]] - self.mouth)
        if bend := self.bend:
            places = ((1 - bend * places.imag) * np.exp(1j * bend * places.real) - 1) / (1j * bend)
        return (places.ravel() + self.inset) * self.turn

    def draw(self, plan: Cells, places: Any) -> None:
        places = places / np.complex64(self.turn) - self.inset
        along, across, (depth, length) = places.real, places.imag, self.cells.shape
        is_passage = (along > -self.inset) & (along < 1) & (abs(across) < _PASSAGE)
        plan[(plan == _OUTSIDE) & is_passage] = FREE
        if bend := self.bend:
            from_centre = 1 + 1j * bend * places
            along, across = np.angle(from_centre) / bend, (1 - abs(from_centre)) / bend
        across = across + self.mouth
        inside = (along >= 0) & (along < length) & (across >= 0) & (across < depth)
        plan[inside] = self.cells[across[inside].astype(int), along[inside].astype(int)]


def institute(rng: np.random.Generator, area: float = 600.0) -> FloorPlan:
    """A floor of about `area` m², walls and furniture included."""
    builder = Builder(rng)
    builder.wall = builder.pick((1, 1, 2, 2, 3, 4))
    builder.doors = builder.pick(((7, 8), (7, 10), (8, 10), (8, 14)))
    builder.furnishing = builder.pick((furniture.OFFICE, furniture.LEGS, furniture.NONE))
    count = builder.between(1, min(int(_WINGS_SHARE * area / _SMALLEST_WING), 3))
    blocks = [_offices(builder, _WINGS_SHARE * area / count) for _ in range(count)]
    # Wings start far enough from the middle that their corners do not meet, and bend apart.
    apart = math.tau / 3 if count == 3 else math.tau * (0.27 + 0.23 * builder.random())
    inset = max(0.75 * max(map(len, blocks)) * (count > 1) / math.tan(apart / 2), 30.0)
    wings = []
    for index, block in enumerate(blocks):
        bend = builder.pick((0, 0, 0.4, 0.7)) * (count < 3) / max(block.shape[1], 2 * len(block))
        turn = complex(math.cos(index * apart), math.sin(index * apart))
        wings.append(_Wing(block, inset, turn, bend if index else -bend))

    rim = np.concatenate([*(wing.outline() for wing in wings), np.array([-1 - 1j, 1 + 1j]) * inset])
    x, y = (
        (np.arange(_FINE * int(part.min() - 2), _FINE * int(part.max() + 2)) + 0.5) / _FINE
        for part in (rim.real, rim.imag)
    )
    places = (x + 1j * y[:, None]).astype(np.complex64)
    cells = np.full(places.shape, _OUTSIDE, np.uint8)
    for wing in wings:
        wing.draw(cells, places)
    from_middle = abs(places) if builder.random() < 0.5 else np.maximum(abs(x), abs(y)[:, None])
    hall = min(inset * (0.6 + 0.4 * builder.random()), 0.22 * math.sqrt(area) / RESOLUTION)
    cells[(cells == _OUTSIDE) & (from_middle < hall)] = FREE
    cells[cells == _OUTSIDE] = WALL
    return FloorPlan(cells, RESOLUTION / _FINE, name="institute")


def _offices(builder: Builder, area: float) -> Cells:
    """A block whose main hallway is open at the left."""
    depth = max(builder.between(90, 130), round(math.sqrt(area / 5) / RESOLUTION))
    cells, wall = (
        np.full((depth, round(area / RESOLUTION**2 / depth)), WALL, np.uint8),
        builder.wall,
    )
    lay_out_offices(builder, cells)[wall:-wall, :wall] = FREE
    cells &= 3
    return cells
