"""A floor plan prepared for simulation: how rays cross it, how it echoes, where a body fits."""

import math
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, kernel
from ..geometry import Pose, compose, relative
from ..worlds.outdoors import find_outdoors
from ..worlds.plan import FREE, MAX_CELLS, SOFT, WALL, FloorPlan

Cells = NDArray[np.uint8]
Mask = NDArray[np.bool_]

NORMALS = 64
"""A surface's normal is kept as one of this many directions in half a turn."""
CORNER, ABSORBS = 64, 128
"""Flags in `Terrain.surface`, above the normal."""

_COARSEST = 0.1  # metres; a coarser plan is subdivided, so that a body fits wherever it should
_BORDER = 4  # solid cells around the grid, so that kernels need no bounds checks
_STRAIGHT = 0.72  # below this coherence of its gradients, a surface is a corner or an edge


class Terrain(NamedTuple):
    """What the kernels read. Positions are in metres from the grid's lower-left corner."""

    open_cells: Cells
    """Chessboard distance to the nearest solid cell, which has 0."""
    surface: Cells
    """For a solid cell that borders on a free one, its normal and flags."""
    resolution: float


class Building:
    """A floor plan, cropped to its free cells, as a body of one radius meets it.

    Attributes:
        cells: the cropped plan.
        origin: the pose in the world of the cropped grid's lower-left corner.
        standable: cells on whose centre the body fits.
        main_region: the largest connected set of those that is not outdoors, where episodes start.
    """

    def __init__(self, plan: FloorPlan, radius: float) -> None:
        self.plan, self.radius = plan, radius
        self.cells, resolution, self.origin = _crop(plan)
        open_cells = _chessboard_distance(self.cells)
        self.terrain = Terrain(open_cells, _surfaces(self.cells, open_cells), resolution)
        self.standable = ~grow(self.cells != FREE, disc(radius / resolution, touching=True))
        self.main_region = _largest_region(self._indoors())
        if not self.main_region.any():
            raise ValueError(_no_room(plan, radius))
        self._main_floor = self._floor_of(self.main_region)

    def _indoors(self) -> Mask:
        picture, resolution = np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER], self.terrain.resolution
        free, inset = self.cells[picture] == FREE, math.ceil(self.radius / resolution) + 1
        outdoors = find_outdoors(free, self.standable[picture], resolution, inset)
        return self.standable if outdoors is None else self.standable & ~np.pad(outdoors, _BORDER)

    def foothold(self, x: float, y: float) -> tuple[int, int] | None:
        """The standable cell under a point on the grid, or else one beside it."""
        (row, column), (height, width) = self.cell(x, y), self.cells.shape
        for up, right in product((0, -1, 1), repeat=2):
            cell = row + up, column + right
            if 0 <= cell[0] < height and 0 <= cell[1] < width and self.standable[cell]:
                return cell
        return None

    def region(self, x: float, y: float) -> Mask | None:
        """The standable cells that connect to a point on the grid, or None if there are none."""
        if (cell := self.foothold(x, y)) is None:
            return None
        return self.main_region if self.main_region[cell] else connected(self.standable, *cell)

    def floor(self, region: Mask) -> Mask:
        """The reachable floor: free cells that the body passes over as it moves in `region`."""
        return self._main_floor if region is self.main_region else self._floor_of(region)

    def _floor_of(self, region: Mask) -> Mask:
        return grow(region, disc(self.radius / self.terrain.resolution, touching=False))

    def random_spot(self, region: Mask, rng: np.random.Generator) -> tuple[float, float]:
        """The centre of a cell drawn uniformly from `region`."""
        for _ in range(64):  # guessing spares a pass over a large building
            index = int(rng.integers(region.size))
            if region.flat[index]:
                break
        else:
            index = int(rng.choice(np.flatnonzero(region)))
        row, column = divmod(index, region.shape[1])
        return (column + 0.5) * self.terrain.resolution, (row + 0.5) * self.terrain.resolution

    def cell(self, x: float, y: float) -> tuple[int, int]:
        """The row and column under a point on the grid."""
        return math.floor(y / self.terrain.resolution), math.floor(x / self.terrain.resolution)

    def to_world(self, pose: Pose) -> Pose:
        """A pose on the grid in the floor plan's own frame."""
        return compose(self.origin, pose)

    def to_grid(self, pose: Pose) -> Pose:
        """The inverse of `to_world`."""
        return relative(self.origin, pose)


@lru_cache(maxsize=4)
def prepare(plan: FloorPlan, radius: float) -> Building:
    """The building for a plan. Envs on the same map share one."""
    return Building(plan, radius)


def _no_room(plan: FloorPlan, radius: float) -> str:
    height, width = (side * plan.resolution for side in plan.cells.shape)
    return (
        f"{plan.name} ({width:.3g} × {height:.3g} m) has no room for a robot of radius {radius} m. "
        "Check the map's resolution and which of its cells are free, or use a smaller body."
    )


def _crop(plan: FloorPlan) -> tuple[Cells, float, Pose]:
    free = plan.cells == FREE
    rows, columns = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
    if not len(rows):
        raise ValueError(f"{plan.name} has no free cell, so there is no room for a robot.")
    bottom, left = max(int(rows[0]) - 1, 0), max(int(columns[0]) - 1, 0)
    cells = plan.cells[bottom : rows[-1] + 2, left : columns[-1] + 2]
    parts = math.ceil(plan.resolution / _COARSEST - 0.05)
    if parts > 1:
        if cells.size * parts**2 > MAX_CELLS:
            raise ValueError(
                f"{plan.name} would need over {MAX_CELLS:,} cells of {_COARSEST} m. "
                f"Check its resolution of {plan.resolution} m a cell, or crop it."
            )
        cells = cells.repeat(parts, axis=0).repeat(parts, axis=1)
    resolution = float(plan.resolution / max(parts, 1))
    padded = np.full((cells.shape[0] + 2 * _BORDER, cells.shape[1] + 2 * _BORDER), WALL, np.uint8)
    padded[_BORDER:-_BORDER, _BORDER:-_BORDER] = cells
    corner = [edge * plan.resolution - _BORDER * resolution for edge in (left, bottom)]
    x, y, yaw = (float(value) for value in plan.origin)
    return padded, resolution, compose((x, y, yaw), (corner[0], corner[1], 0.0))


@lru_cache
def disc(radius: float, *, touching: bool) -> tuple[int, ...]:
    """A disc about a cell's centre, as its half-width in cells on rows 0, ±1, ±2, …

    It holds the cells that it overlaps if `touching`, else those whose centres it covers.
    """
    gaps = np.arange(math.ceil(radius) + 2, dtype=float)
    if touching:
        gaps = np.maximum(gaps - 0.5, 0)
    inside = np.hypot(gaps[:, None], gaps) < radius + (-1e-9 if touching else 1e-9)
    return tuple(int(count) - 1 for count in inside.sum(axis=1) if count)


def grow(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """`mask` dilated by a `disc`. Shifted ORs are many times faster than scipy's dilation."""
    widened, grown, width = mask.copy(), np.zeros_like(mask), 0
    for rise in reversed(range(len(shape))):
        while width < shape[rise]:
            width += 1
            widened[:, width:] |= mask[:, :-width]
            widened[:, :-width] |= mask[:, width:]
        grown[rise:] |= widened[: -rise or None]
        grown[: -rise or None] |= widened[rise:]
    return grown


def _chessboard_distance(cells: Cells) -> Cells:
    distance = (cells == FREE) * np.uint8(254)
    _chamfer(distance)
    _chamfer(distance[::-1, ::-1])
    return distance


@kernel
def _chamfer(distance: Cells) -> None:
    for row in range(1, distance.shape[0] - 1):
        below, here, left = distance[row - 1], distance[row], 0
        for column in range(1, len(here) - 1):
            nearest = min(min(below[column - 1], below[column]), below[column + 1]) + 1
            left = min(min(here[column], nearest), left + 1)
            here[column] = left


def _surfaces(cells: Cells, open_cells: Cells) -> Cells:
    """Normals from the structure tensor of the smoothed plan.

    A slanted wall's cells are a staircase, and a thin wall's two gradients cancel; the tensor's
    main axis suffers from neither.
    """
    solid = open_cells == 0
    rim = np.flatnonzero(solid & grow(~solid, (1, 1)))
    steps = solid.view(np.int8)
    across, along = steps[:, 2:] - steps[:, :-2], steps[2:] - steps[:-2]
    slopes = np.zeros((2, *cells.shape), np.int8)
    slopes[0, 1:-1, 1:-1] = 3 * (across[:-2] + across[2:]) + 10 * across[1:-1]
    slopes[1, 1:-1, 1:-1] = 3 * (along[:, :-2] + along[:, 2:]) + 10 * along[:, 1:-1]
    tensor = np.empty((3, len(rim)), np.float32)
    _structure_tensor(slopes.reshape(2, -1), cells.shape[1], rim, tensor)
    cosine, sine, energy = tensor
    normal = np.rint(np.arctan2(sine, cosine) * (NORMALS / math.tau)).astype(np.int8) % NORMALS
    corner = cosine**2 + sine**2 <= (_STRAIGHT * energy) ** 2
    surface = np.zeros_like(cells)
    surface.reshape(-1)[rim] = normal + CORNER * corner + ABSORBS * (cells.reshape(-1)[rim] == SOFT)
    return surface


@hot_kernel
def _structure_tensor(
    slopes: NDArray[np.int8], width: int, rim: NDArray[np.intp], tensor: NDArray[np.float32]
) -> None:
    for index, cell in enumerate(rim):
        xx = yy = xy = 0
        for up in range(-1, 2):
            for right in range(-1, 2):
                neighbour = np.uintp(cell + up * width + right)
                x, y = slopes[0, neighbour], slopes[1, neighbour]
                xx, yy, xy = xx + x * x, yy + y * y, xy + x * y
        tensor[0, index], tensor[1, index], tensor[2, index] = xx - yy, 2 * xy, xx + yy


def connected(mask: Mask, row: int, column: int) -> Mask:
    """The cells of `mask` that connect to one of them through their sides."""
    rest = mask.copy()
    _drain(rest.reshape(-1), mask.shape[1], row * mask.shape[1] + column, _stack_for(mask))
    return mask & ~rest


def _largest_region(mask: Mask) -> Mask:
    seed = _seed_of_largest(mask.flatten(), mask.shape[1], _stack_for(mask))
    return connected(mask, *divmod(seed, mask.shape[1]))


def _stack_for(mask: Mask) -> NDArray[np.int32]:
    return np.empty(2 * mask.size, np.int32)


@hot_kernel
def _seed_of_largest(rest: Mask, width: int, stack: NDArray[np.int32]) -> int:
    seed = largest = 0
    for cell in range(len(rest)):
        if rest[cell]:
            size = _drain(rest, width, cell, stack)
            if size > largest:
                seed, largest = cell, size
    return seed


@hot_kernel
def _drain(rest: Mask, width: int, seed: int, stack: NDArray[np.int32]) -> int:
    """Clear the region around `seed`, a run of a row at a time, and count its cells."""
    stack[0], top, size = seed, 1, 0
    while top:
        top -= 1
        first = last = np.int64(stack[top])
        if not rest[first]:
            continue
        while rest[first - 1]:
            first -= 1
        while rest[last]:
            last += 1
        size += last - first
        for cell in range(first, last):
            rest[cell] = False
            for neighbour in (cell - width, cell + width):
                if rest[neighbour] and (cell == first or not rest[neighbour - 1]):
                    stack[top] = neighbour
                    top += 1
    return size  # type: ignore
