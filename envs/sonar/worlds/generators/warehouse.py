"""Warehouses: long aisles between racks, a loading bay with pallets, and a few offices."""

import numpy as np

from ..plan import SOFT, WALL, Cells, FloorPlan
from . import furniture
from .builder import Builder
from .office import row_of_rooms


def warehouse(rng: np.random.Generator, area: float = 600.0, *, bare: bool = False) -> FloorPlan:
    """A warehouse of `area` m²."""
    builder = Builder(rng, bare)
    cells = builder.shell(area, longest=1.8)
    offices, hall = builder.split(cells.T, builder.between(28, 40))
    floor = builder.hollow(hall)
    row_of_rooms(builder, offices[::-1])
    bay = len(floor) // 4
    builder.furnish(floor[-bay:], furniture.LOADING_BAY, clutter=1.5)
    storage = floor[:-bay]
    _racks(builder, storage.T if builder.random() < 0.5 else storage)
    return builder.finish(cells, "warehouse")


def _racks(builder: Builder, floor: Cells) -> None:
    """Rows of racks, with an aisle all around them and cross aisles at intervals."""
    aisle, depth = builder.between(13, 24), builder.between(8, 14)
    rows, columns = floor.shape
    row_count = max((rows - aisle) // (depth + aisle), 1)
    run_count = max((columns - aisle) // builder.between(60, 140), 1)
    pitch, run = (rows - aisle) // row_count, (columns - aisle) // run_count
    for bottom in range(aisle, aisle + row_count * pitch, pitch):
        for left in range(aisle, aisle + run_count * run, run):
            rack = floor[bottom : bottom + depth, left : left + run - aisle]
            rack.fill(WALL)
            for slot in range(1, rack.shape[1] - 12, 13):
                if builder.random() < 0.25:  # sacks and bales
                    rack[:, slot : slot + 12] = SOFT
            if builder.random() < 0.3 and rack.shape[1] > 12:  # a load left in the aisle
                spot = left + builder.between(0, rack.shape[1] - 12)
                floor[bottom - min(aisle - 10, 10) : bottom, spot : spot + 12] = WALL
