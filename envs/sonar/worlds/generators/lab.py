"""A lab like the one in the paper's figure 4: one cluttered room, and a door to a hallway."""

import numpy as np

from ..plan import FloorPlan
from . import furniture
from .builder import Builder


def lab(rng: np.random.Generator, area: float = 90.0, *, bare: bool = False) -> FloorPlan:
    """A lab and its hallway, `area` m² together."""
    builder = Builder(rng, bare)
    cells = builder.shell(area, longest=1.5)
    hallway, room = builder.split(cells, builder.between(15, 22))
    # The hallway runs on past the room.
    room = room[:, builder.between(0, room.shape[1] // 4) :]
    builder.hollow(hallway)
    floor = builder.hollow(room)
    builder.door(room)
    builder.furnish(floor, furniture.LAB_BENCHES, clutter=1.5)  # big things first
    builder.furnish(floor, furniture.LAB_CLUTTER, clutter=3)
    builder.furnish_hallway(hallway)
    return builder.finish(cells, "lab")
