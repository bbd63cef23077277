"""Furniture, as small grids of 0.1 m cells. Row 0 is the back, which goes against a wall."""

import numpy as np

from ..plan import FREE, SOFT, WALL, Cells


def box(depth: int, width: int, material: int = WALL) -> Cells:
    """A plain block."""
    return np.full((depth, width), material, np.uint8)


def disc(diameter: int, material: int = WALL) -> Cells:
    """A round piece."""
    rows, columns = np.indices((diameter, diameter)) - (diameter - 1) / 2
    return np.where(np.hypot(rows, columns) <= diameter / 2, material, FREE).astype(np.uint8)


def desk(width: int) -> Cells:
    """A desk with its chair."""
    piece = box(11, width, FREE)
    piece[:7] = WALL
    piece[7:, width // 2 - 2 : width // 2 + 3] = SOFT
    return piece


def table(seats_a_side: int) -> Cells:
    """A table with chairs pushed in along both sides."""
    piece = box(15, 8 * seats_a_side + 2, FREE)
    piece[:, (np.arange(piece.shape[1]) - 3) % 8 < 4] = SOFT
    piece[3:-3] = WALL
    return piece


def legs(depth: int, width: int) -> Cells:
    """A table or a chair as a low sensor finds it."""
    piece = box(depth, width, FREE)
    piece[:: depth - 1, :: width - 1] = WALL
    return piece


CHAIR, ARMCHAIR, SOFA = box(5, 5, SOFT), box(8, 8, SOFT), box(8, 19, SOFT)
CABINET, SHELF, COUNTER = box(5, 8), box(4, 16), box(6, 24)
BIN, PLANT, PILLAR = disc(4), disc(5, SOFT), box(4, 4)
PALLET, SACKS = box(10, 12), box(10, 12, SOFT)

# What a kind of room holds: the pieces along its walls, and those that stand free.
Furnishing = tuple[tuple[Cells, ...], tuple[Cells, ...]]
OFFICE: Furnishing = (
    (desk(12), desk(14), desk(17), CABINET, SHELF, CHAIR, BIN, SOFA),
    (table(1), table(2), table(3), disc(9), PILLAR, CHAIR),
)
LEGS: Furnishing = (
    (legs(8, 16), legs(8, 12), legs(5, 5), CABINET, SHELF, BIN),
    (legs(9, 18), legs(12, 12), legs(5, 5), legs(5, 5), PILLAR),
)
NONE: Furnishing = ((), ())
LAB_BENCHES: Furnishing = ((desk(14), desk(18), COUNTER, SHELF), (table(2), box(8, 16)))
LAB_CLUTTER: Furnishing = ((CABINET, CHAIR, BIN), (box(5, 6), CHAIR, CHAIR, BIN))
LIVING_ROOM: Furnishing = ((SOFA, SOFA, ARMCHAIR, SHELF, PLANT), (table(2), box(6, 10), disc(8)))
KITCHEN: Furnishing = ((COUNTER, COUNTER, box(7, 7), BIN), (table(1), disc(9)))
BEDROOM: Furnishing = (
    (box(20, 15, SOFT), box(9, 20, SOFT), box(6, 14), desk(11), CHAIR),
    (CHAIR,),
)
BATHROOM: Furnishing = ((box(7, 16), box(6, 4), box(4, 6)), (BIN,))
LOADING_BAY: Furnishing = ((PALLET, SACKS, SHELF), (PALLET, PALLET, SACKS, disc(6), PILLAR))
HALLWAY = (CABINET, SHELF, PLANT, BIN, box(5, 15, SOFT), box(2, 5))
