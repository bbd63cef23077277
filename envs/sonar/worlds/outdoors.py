"""Telling a drawn building from the margin around it."""

import numpy as np

from .masks import Mask

_SMALLEST, _AMPLE = 9.0, 20.0
"""Square metres. Less enclosed floor is a box, and more can be a building on any size of page."""


def has_margin(free: Mask) -> bool:
    """Whether most of a picture's border is `free`."""
    return bool(np.concatenate((free[0], free[-1], free[:, 0], free[:, -1])).mean() > 0.5)


def find_outdoors(free: Mask, floor: Mask, resolution: float, inset: int = 1) -> Mask | None:
    """The `floor` that reaches the picture's border, if it surrounds a building.

    Args:
        free: the picture's free cells.
        floor: those that count. Where a body fits, gaps too narrow for it do not open a wall.
        resolution: metres per cell.
        inset: how many rows from the border `floor` may begin, and still reach it.
    """
    if not has_margin(free):
        return None
    from scipy import ndimage

    regions, _ = ndimage.label(floor)  # type: ignore
    edges = (regions[:inset], regions[-inset:], regions[:, :inset], regions[:, -inset:])
    outdoors = floor & np.isin(regions, np.unique(np.concatenate(edges, axis=None)))
    least = np.clip(free.size / 20, _SMALLEST / resolution**2, _AMPLE / resolution**2)
    if np.count_nonzero(enclosed := floor & ~outdoors) < least:
        return None
    # Rooms that share walls are one building, even if every door between them is shut.
    buildings, _ = ndimage.label(~outdoors)  # type: ignore
    areas = np.bincount(buildings[enclosed])
    walls = ~free & (buildings == areas.argmax())
    # Neither a shed among other things, nor a closet in a house whose front door is open.
    others, footprint = _extent(~free) - _extent(walls), _between(walls, 0) & _between(walls, 1)
    return outdoors if areas.max() >= max(least, others / 10, footprint.sum() / 3) else None


def _between(walls: Mask, axis: int) -> Mask:
    """The cells that have a wall on both sides, along an axis."""
    passed = np.cumsum(walls, axis, np.uint16)
    return (passed > 0) & (passed < passed.max(axis, keepdims=True))


def _extent(mask: Mask) -> int:
    """The cells in the smallest rectangle around `mask`."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    return int((np.ptp(rows) + 1) * (np.ptp(columns) + 1)) if rows.size else 0
