"""Offices: hallways that branch and loop, with rooms along them."""

from typing import NamedTuple

import numpy as np

from ..plan import FREE, Cells, FloorPlan
from .builder import Builder

_SHALLOWEST, _DEEPEST = 28, 58  # a room's depth, in cells
_NARROWEST, _WIDEST = 25, 52  # its frontage


class _Hallways(NamedTuple):
    """Which sides of a block have a hallway."""

    bottom: bool = False
    top: bool = False
    left: bool = False
    right: bool = False


def office(rng: np.random.Generator, area: float = 350.0, *, bare: bool = False) -> FloorPlan:
    """An office floor of `area` m², walls and furniture included: about 300 m² is free floor."""
    builder = Builder(rng, bare)
    cells = builder.shell(area, longest=2.0)
    lay_out_offices(builder, cells)
    return builder.finish(cells, "office")


def lay_out_offices(builder: Builder, block: Cells) -> Cells:
    """Fill a solid block. Returns its main hallway, which runs from left to right."""
    return _cut_hallway(builder, block, _Hallways())


def _divide(builder: Builder, block: Cells, hallways: _Hallways) -> None:
    """Fill a block with rooms. Its bottom has a hallway."""
    bottom, top, left, right = hallways
    depth, width = (side - 2 * builder.wall for side in block.shape)
    if (left or right) and depth > max(width, _DEEPEST):  # face the longer hallway
        if left:
            _divide(builder, block.T, _Hallways(left, right, bottom, top))
        else:
            _divide(builder, block.T[::-1], _Hallways(right, left, bottom, top))
    elif depth <= _DEEPEST:
        row_of_rooms(builder, block)
    elif top and depth <= 2 * _DEEPEST:
        spare = min(depth // 2 - _SHALLOWEST - 1, 8)
        front, back = builder.split(block, depth // 2 + builder.between(-spare, spare))
        row_of_rooms(builder, front)
        row_of_rooms(builder, back[::-1])
    elif depth <= 70 + 25 * builder.random() or width < 85:
        row_of_rooms(builder, block)
    elif (left or right) and depth > 0.6 * width and builder.random() < 0.7:
        _cut_hallway(builder, block, hallways)
    else:
        _cut_hallway(builder, block.T, _Hallways(left, right, bottom, top))


def _cut_hallway(builder: Builder, block: Cells, hallways: _Hallways) -> Cells:
    """Run a hallway from left to right, join it to those at its ends, and fill both sides."""
    wall = builder.wall
    depth = block.shape[0] - 2 * wall
    breadth = builder.between(14, 23)
    least = max(_SHALLOWEST, depth // 5)
    below, rest = builder.split(block, builder.between(least, depth - breadth - 2 * wall - least))
    hallway, above = builder.split(rest, breadth)
    hallway[wall:-wall, 0 if hallways.left else wall : None if hallways.right else -wall] = FREE
    _divide(builder, below[::-1], hallways._replace(bottom=True, top=hallways.bottom))
    _divide(builder, above, hallways._replace(bottom=True))
    builder.furnish_hallway(hallway)
    return hallway


def row_of_rooms(builder: Builder, block: Cells) -> None:
    """Fill a block with rooms side by side, each with a door in the bottom wall."""
    rest = block.T
    while True:
        frontage = builder.between(_NARROWEST, _WIDEST)
        if builder.random() < 0.15:  # a meeting room or an open-plan office
            frontage *= 2
        if rest.shape[0] - frontage - 3 * builder.wall < _NARROWEST:
            _suite(builder, rest.T)
            return
        room, rest = builder.split(rest, frontage)
        _suite(builder, room.T)


def _suite(builder: Builder, block: Cells, behind: Cells | None = None) -> None:
    """One room or, in a deep and narrow block, rooms that are reached through one another."""
    depth, width = block.shape
    back = None
    if depth > _DEEPEST + 6 and depth > 1.3 * width:
        block, back = builder.split(block, builder.between(_SHALLOWEST, min(depth - 32, _DEEPEST)))
    floor = builder.hollow(block)
    if width > 65 and behind is None:
        builder.door(block[:, : width // 2 - 5])
        builder.door(block[:, width // 2 + 5 :])
    else:
        builder.door(block, behind)
    if back is not None:
        _suite(builder, back, block)
    builder.furnish(floor, builder.furnishing)
