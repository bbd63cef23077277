"""Homes: rooms of many sizes that open into one another, some by way of a hall."""

from itertools import pairwise

import numpy as np

from ..plan import WALL, Cells, FloorPlan
from . import furniture
from .builder import Builder

_SMALLEST = 21  # a room's side, in cells


def home(rng: np.random.Generator, area: float = 120.0, *, bare: bool = False) -> FloorPlan:
    """One floor of a home, of `area` m²."""
    builder = Builder(rng, bare)
    wing_share = builder.pick((1.0, 0.75, 0.6))
    cells = builder.shell(area / (0.6 + 0.4 * wing_share), longest=1.7)
    main, wing = builder.split(cells.T, int(0.6 * cells.shape[1]))
    wing = wing[:, : int(wing_share * wing.shape[1])]  # a short wing makes an L
    rooms = sorted(_connect(builder, main, wing), key=lambda floor: -floor.size)
    for rank, floor in enumerate(rooms):
        if min(floor.shape) < _SMALLEST:  # a hall
            continue
        if rank < 2:
            kind = (furniture.LIVING_ROOM, furniture.KITCHEN)[rank]
        else:
            kind = furniture.BATHROOM if floor.size < 800 else furniture.BEDROOM
        builder.furnish(floor, kind, clutter=2)
    return builder.finish(cells, "home")


def _divide(builder: Builder, block: Cells) -> list[Cells]:
    """Cut a block into rooms that are all connected. Returns their floors."""
    if block.shape[1] > block.shape[0]:
        block = block.T
    length = block.shape[0] - 3 * builder.wall
    is_hall = block.shape[1] < _SMALLEST
    if is_hall or length < 2 * _SMALLEST or block.size < builder.between(1400, 3200):
        return [builder.hollow(block)]
    least = max(_SMALLEST, length // 4)
    if length > 80 and 45 < block.shape[1] < 120 and builder.random() < 0.5:
        first, rest = builder.split(block, builder.between(least + 5, length - least - 22))
        hall, second = builder.split(rest, builder.between(12, 15))
        return _connect(builder, first, hall, second)
    return _connect(builder, *builder.split(block, builder.between(least, length - least)))


def _connect(builder: Builder, *blocks: Cells) -> list[Cells]:
    """Divide a stack of blocks and join each to the next, afresh if a door finds no place."""
    while True:
        rooms = [floor for block in blocks for floor in _divide(builder, block)]
        if all(_join(builder, below, above) for below, above in pairwise(blocks)):
            return rooms
        for block in blocks:
            block.fill(WALL)


def _join(builder: Builder, below: Cells, above: Cells) -> bool:
    """Open doors between two divided blocks, where no wall meets the one they share."""
    wall, joined = builder.wall, False
    for _ in range(1 + above.shape[1] // 70):
        width = builder.door_width()
        blocked = (below[-wall - 1, : above.shape[1]] | above[wall]) != 0
        blocked_so_far = np.cumsum(blocked)
        (lefts,) = np.nonzero(blocked_so_far[width + 2 :] == blocked_so_far[: -width - 2])
        if lefts.size:
            left = int(lefts[builder.between(0, lefts.size - 1)]) + 2
            builder.opening(above, left, width)
            builder.opening(below[::-1], left, width)
            joined = True
    return joined
