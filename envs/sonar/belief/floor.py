"""From the robot's map of grown obstacles to a floor plan that can be navigated on.

M only says where the robot's centre can be, so the floor is wider. But a thin wall, or one that
loses echoes, leaves just a narrow crest in M, and to widen the floor everywhere would erase it.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..geometry import CELL, STRIDE, Floats
from ..worlds.masks import Mask, disc, grow
from ..worlds.plan import FREE, UNKNOWN, WALL, Cells

_CLEAR, _SUSPECT, _FIRM = 0.12, 0.2, 0.6  # levels of M
_SURE = 3.5  # cumulative confidence
_CREST = 0.06  # the least rise of M over the floor on both sides
_STEEP = 0.12  # M's rise a cell on a wall's flank, where a bump is no crest
_ACROSS = ((0, 1, 4), (1, 0, 4), (1, 1, 3), (1, -1, 3))  # ways over a crest, and cells to its foot
_LONGEST_MOVE = 2 * STRIDE / CELL
_disc = partial(disc, touching=False)


def floor_cells(layers: Floats, track: NDArray[np.float64], radius: float) -> Cells:
    """What each cell holds, from M, the confidence, and the row and column of each step."""
    model, confidence = layers
    clear = (model < _CLEAR) & (confidence > _SURE)
    by_a_wall = clear & grow(model > _FIRM, _disc(2.9))
    # Less than the 2 cells by which M is grown, since a narrow beam puts its edge nearer the wall.
    free = (grow(clear, _disc(1)) | grow(by_a_wall, _disc(1.5))) & ~_crests(model)
    # Sonar narrows every door, but the body has fitted through those that it took.
    driven = _driven(model.shape, track)
    free |= grow(driven, disc(radius / CELL, touching=True))
    if driven.any():  # floor that only a chink leads to was heard through a wall
        parts, _ = ndimage.label(driven | ~grow(~free, _disc(2)))  # type: ignore
        free &= grow(np.isin(parts, np.unique(parts[driven])), _disc(3.7))
    walls = (confidence > 0) & grow(free, _disc(2.3)) & (model > _SUSPECT)
    return np.select([free, walls], [FREE, WALL], UNKNOWN).astype(np.uint8)


def _crests(model: Floats) -> Mask:
    """The cells at which M peaks, in any direction. Beyond its scans a map is flat, so it wraps."""
    smooth, crests = ndimage.uniform_filter(model, 3), np.zeros(model.shape, bool)
    for up, right, foot in _ACROSS:
        near, far = (
            np.max([np.roll(smooth, (by * up, by * right), (0, 1)) for by in (steps, -steps)], 0)
            for steps in (1, foot)
        )
        crests |= (smooth >= near) & (smooth > far + _CREST)
    return crests & (np.linalg.norm(np.gradient(smooth), axis=0) < _STEEP)


def _driven(shape: tuple[int, ...], track: NDArray[np.float64]) -> Mask:
    """The cells under the track, connected through their sides. A leap of the pose is no move."""
    before = np.concatenate((track[:1], track[:-1]))
    before = np.where(np.hypot(*(track - before).T)[:, None] < _LONGEST_MOVE, before, track)
    rows, columns = np.linspace(before, track, 32).astype(int).T
    driven = np.zeros(shape, bool)
    driven[rows, columns] = driven[rows[:, 1:], columns[:, :-1]] = True
    return driven
