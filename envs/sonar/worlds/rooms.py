"""Dividing a floor plan into rooms and corridors.

Take the distance to the nearest wall as a height. A room is then a hill, and a door is a low, sharp
pass. Lengths are in metres, and areas in square metres.
"""

import math
from typing import Any

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import ConvexHull

from ..geometry import CELL, Floats
from .masks import Mask, disc, grow
from .outdoors import find_outdoors
from .plan import FREE, SOFT, WALL, FloorPlan

ndimage: Any = scipy.ndimage  # its functions' result types turn on their arguments

Labels = NDArray[np.int32]

_POCKET, _SLIT = 4.0, 0.7  # enclosed floor that is smaller or narrower is inside a wall or a box
_POST = 0.8  # no free-standing wall is shorter
_THICK, _OBLONG, _TABLE = 0.5, 2.5, 6.0  # a table's least width, most length over width, and area
_SMOOTHING = 0.1
_SMALLEST, _NARROWEST, _WIDEST_DOOR = 2.5, 0.9, 2.4
_LEVEL, _LOW = 0.93, 0.5  # a pass's height over the lower of its two peaks, and over the higher
_NEAR, _SHARP = 0.7, 0.65  # so near a door, the floor has widened by this share of what it could
_RAGGED_SHARP = 0.9  # the same in a sonar map, whose ragged corridors have many small passes
_BOXY, _NOTCH = 0.8, 0.35  # a room's share of its rectangle; a notch's share in the convex hull
_SIDE, _RAGGED_SIDE = 0.45, 0.08  # the share of a rectangle's side that floor must reach
_MARGIN, _BEYOND = 0.25, 2.0  # how far a room goes on past a sonar map's floor, and its open edges
_UNSEEN = 8.0, 1.8  # the most and least width of an unmapped space between rooms that is one too
_GLIMPSE = 0.1  # the share of it past a room's open edge, at which it is the rest of that room


def find_rooms(plan: FloorPlan) -> Labels:
    """A number from 1 up for each room and corridor, in the shape of `plan.cells`. 0 is no room.

    Furniture takes its room's number. A plan with the 4-inch cells of our own saved maps is taken
    to be one, and its rooms also take the margin that the sonar has left unknown around them.
    An unknown space between them, of a room's width, is one that the robot never entered.
    """
    side, rooms = plan.resolution, np.zeros(plan.cells.shape, np.int32)
    floor = (plan.cells == FREE) | (plan.cells == SOFT)
    if (outdoors := find_outdoors(floor, floor, side)) is not None:
        floor &= ~outdoors
    for box in ndimage.find_objects(floor.view(np.uint8)):
        box = _widened(box, side)
        inside = _without_pockets(np.pad(floor[box], 1), side)
        inside |= _furniture(inside, side)
        height = (ndimage.distance_transform_edt(inside) * side).astype(np.float32)
        hills = _hills(ndimage.gaussian_filter(height, _SMOOTHING / side), inside)
        rooms[box] = _join(hills, height, side)[1:-1, 1:-1]
        if side == CELL:
            _take_margins(rooms[box], plan.cells[box] == WALL, side)
        else:
            _take_notches(rooms[box], side)
    return rooms


def _widened(box: tuple[slice, ...], side: float) -> tuple[slice, ...]:
    """With a metre more on each side."""
    by = math.ceil(1 / side)
    return tuple(slice(max(span.start - by, 0), span.stop + by) for span in box)


def _without_pockets(floor: Mask, side: float) -> Mask:
    parts, count = ndimage.label(floor)
    roomy = ndimage.minimum_filter(floor, max(round(_SLIT / side), 1))
    cells, roomy_cells = (np.bincount(parts[mask], minlength=count + 1) for mask in (floor, roomy))
    return ((cells * side**2 > _POCKET) & (roomy_cells > cells / 10))[parts]


def _furniture(floor: Mask, side: float) -> Mask:
    """What stands free, and is too short or too stout to be a wall."""
    pieces, count = ndimage.label(~floor, np.ones((3, 3)))
    pieces[pieces == pieces[0, 0]] = 0
    rows, columns = np.nonzero(pieces)
    piece = pieces[rows, columns]
    cells = np.bincount(piece, minlength=count + 1).clip(1)

    def mean(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(piece, values, count + 1) / cells

    x, y = columns - mean(columns)[piece], rows - mean(rows)[piece]
    # The sides of the rectangle that has the same second moments.
    spread, stretch = mean(x * x + y * y), np.hypot(mean(x * x - y * y), mean(2 * x * y))
    length, width = (side * np.sqrt(6 * (spread + way * stretch) + 1) for way in (1, -1))
    area = cells * side**2
    is_table = (width > _THICK) & (length < _OBLONG * width) & (area > 0.7 * length * width)
    return ((length < _POST) | is_table & (area < _TABLE))[pieces] & (pieces > 0)


def _hills(height: Floats, floor: Mask) -> Labels:
    """A watershed: each cell of the floor is numbered by the peak that it climbs to."""
    heights, cells = np.where(floor, height, -1).ravel(), np.flatnonzero(floor)
    uphill = cells.copy()
    # A tie goes to the later cell, so that a level ridge is one hill.
    for step in (1, floor.shape[1], -1, -floor.shape[1]):
        higher = (np.greater_equal if step > 0 else np.greater)(
            heights[cells + step], heights[uphill]
        )
        uphill[higher] = cells[higher] + step
    hills = np.zeros(floor.size, np.int32)
    hills[cells] = np.arange(len(cells))
    uphill = hills[uphill]
    while not np.array_equal(further := uphill[uphill], uphill):
        uphill = further
    hills[cells] = np.cumsum(uphill == np.arange(len(cells)))[uphill]
    return hills.reshape(floor.shape)


def _passes(hills: Labels, height: Floats) -> list[list[int]]:
    """For each two hills that touch, their numbers and the highest cell between. Highest first."""
    flat, heights, found = hills.ravel(), height.ravel(), []
    for step in (1, hills.shape[1]):
        here, there = flat[:-step], flat[step:]
        at = np.flatnonzero((here != there) & (here > 0) & (there > 0))
        pairs = np.sort(np.c_[here[at], there[at]])
        found.append(np.c_[pairs, at + step * (heights[at + step] > heights[at])])
    passes = np.vstack(found)
    passes = passes[np.argsort(-heights[passes[:, 2]], kind="stable")]
    _, highest = np.unique(passes[:, 0] << 32 | passes[:, 1], return_index=True)
    return passes[np.sort(highest)].tolist()


def _join(hills: Labels, height: Floats, side: float) -> Labels:
    """Join the hills that no door divides, then give what is too small for a room to another."""
    area, passes = np.bincount(hills.ravel()) * side**2, _passes(hills, height)
    peak = np.zeros(len(area), np.float32)
    np.maximum.at(peak, hills.ravel(), height.ravel())
    rooms = DisjointSet(range(len(area)))
    for last_round in (False, True):
        for first, second, cell in passes:
            if (one := rooms[first]) == (other := rooms[second]):
                continue
            (low, high), level = sorted((peak[one], peak[other])), height.flat[cell]
            is_small = min(area[one], area[other]) < _SMALLEST
            if last_round:
                joins = is_small or 2 * low < _NARROWEST
            elif level > _LOW * high:
                joins = level > _LEVEL * low or not _is_sharp(height, cell, side)
            else:
                joins = level > _LEVEL * low and is_small
            if joins or 2 * level > _WIDEST_DOOR:
                rooms.merge(one, other)
                area[rooms[one]], peak[rooms[one]] = area[one] + area[other], high
    _, numbers = np.unique([rooms[hill] for hill in range(len(area))], return_inverse=True)
    return numbers.astype(np.int32)[hills]


def _is_sharp(height: Floats, cell: int, side: float) -> bool:
    """Whether the floor opens out as it does past a door's posts, and not as along a corridor."""
    (row, column), near = divmod(cell, height.shape[1]), math.ceil(_NEAR / side)
    rows, columns = np.ogrid[-near : near + 1, -near : near + 1]
    around = height.take((row + rows) * height.shape[1] + column + columns, mode="clip")
    rise = around[rows**2 + columns**2 <= near**2].max() - (level := height[row, column])
    sharp = _RAGGED_SHARP if side == CELL else _SHARP
    return bool(rise > sharp * (math.hypot(level, near * side) - level))


def _rectangle(room: Mask, side: float, reached: float, margin: float, boxy: float) -> Mask:
    """The rectangle along a room's walls, or nothing if the room fills less than `boxy` of it."""
    if room.mean() < boxy / 6 or 1 in room.shape:  # a winding corridor's vast box would take long
        return np.zeros_like(room)
    up, right = np.gradient(ndimage.gaussian_filter(room.astype(np.float32), 0.15 / side))
    turn = np.angle(((right + 1j * up) ** 4).sum()) / 4
    rows, columns = np.indices(room.shape)
    turned, rectangle = (columns + 1j * rows) * np.exp(-1j * turn), np.ones_like(room)
    for along in (turned.real, turned.imag):
        line = np.rint(along - along.min()).astype(int)
        cells = np.bincount(line[room])
        first, last = np.flatnonzero(cells > reached * cells.max())[[0, -1]]
        rectangle &= (line >= first - margin / side) & (line <= last + margin / side)
    return rectangle & (room[rectangle].mean() > boxy)


def _take_notches(rooms: Labels, side: float) -> None:
    """Give each room the furniture along its walls, but not what lies beyond a curved wall."""
    for number, box in enumerate(ndimage.find_objects(rooms), 1):
        view = rooms[_widened(box, side)]
        rectangle = _rectangle(view == number, side, _SIDE, 0, _BOXY)
        room, rest = rectangle & (view == number), rectangle & (view == 0)
        if not rest.any():
            continue
        rim = np.argwhere(room & ~ndimage.binary_erosion(room))
        corners = rim[:, None] + [(-0.1, -0.1), (-0.1, 0.1), (0.1, 0)]  # a line has no hull
        sides = ConvexHull(corners.reshape(-1, 2)).equations
        in_hull = (np.argwhere(rest) @ sides[:, :2].T + sides[:, 2] < 0).all(axis=1)
        notch = ndimage.label(rest)[0][rest] - 1
        view[rest] = number * (np.bincount(notch, in_hull) > _NOTCH * np.bincount(notch))[notch]


def _take_margins(rooms: Labels, walls: Mask, side: float) -> None:
    """Give each room of a sonar map what is nearest to it, out to where its walls must be."""
    gap, cell = ndimage.distance_transform_edt(rooms == 0, return_indices=True)
    nearest, taken = rooms[tuple(cell)], gap * side < _MARGIN
    beyond = gap < np.minimum(ndimage.distance_transform_edt(~walls), _BEYOND / side)
    for number, box in enumerate(ndimage.find_objects(rooms), 1):
        box = _widened(box, side)
        rectangle = _rectangle(rooms[box] == number, side, _RAGGED_SIDE, _MARGIN, 0.55)
        taken[box] |= rectangle & (nearest[box] == number)
    rooms[taken | beyond] = nearest[taken | beyond]
    _add_unseen(rooms, taken, side)


def _add_unseen(rooms: Labels, mapped: Mask, side: float) -> None:
    """Number each space that is closed in by mapped rooms, and is wide enough to be another."""
    wide, narrow = (disc(width / 2 / side, touching=False) for width in _UNSEEN)
    rim = len(wide)
    outside = grow(~grow(np.pad(mapped, rim), wide), wide)[rim:-rim, rim:-rim]
    spaces, _ = ndimage.label(grow(~grow(mapped | outside, narrow), narrow))
    for number, box in enumerate(ndimage.find_objects(spaces), 1):
        space = spaces[box] == number
        glimpsed = np.bincount(rooms[box][space], minlength=2)[1:]
        is_new = glimpsed.max() < _GLIMPSE * space.sum()
        rooms[box][space] = 1 + (rooms.max() if is_new else glimpsed.argmax())
