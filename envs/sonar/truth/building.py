"""A floor plan as a body of one radius meets it: where it fits, and which floor it can reach."""

import math
import weakref
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from ...common.checks import checked_numbers
from ..geometry import Pose, compose, relative
from ..worlds.loaders import PlanFile
from ..worlds.masks import Mask, connected, disc, grow, largest_region
from ..worlds.outdoors import find_outdoors
from ..worlds.plan import FREE, MAX_CELLS, WALL, Cells, FloorPlan
from ..worlds.terrain import new_terrain

KEPT_BYTES = 400 * 2**20
"""The most that `prepare` holds for later episodes."""
_COARSEST = 0.1  # metres; a coarser plan is subdivided, so that a body fits wherever it should
_BORDER = 4  # solid cells around the grid, so that kernels need no bounds checks

Window = tuple[slice, slice]


class Building:
    """A floor plan, cropped to its free cells. Poses "on the grid" are from its lower-left corner.

    Attributes:
        plan: a copy, which edits to the original do not reach.
        origin: the pose of that corner in the world.
    """

    def __init__(self, plan: FloorPlan, radius: float, like: "Building | None" = None) -> None:
        """`like` is an earlier state of the same building, whose grid this one keeps."""
        self.plan, self.radius = replace(plan), radius
        self._window = _floor_window(plan) if like is None else _same_window(plan, like)
        self.cells, self.resolution, self.origin = _crop(plan, self._window)
        self.terrain = new_terrain(self.cells, self.resolution)
        if not self.main_region.any():
            raise ValueError(_no_room(plan, radius))

    @cached_property
    def cells(self) -> Cells:
        """The cropped plan."""
        return _crop(self.plan, self._window)[0]

    @cached_property
    def standable(self) -> Mask:
        """The cells on whose centre the body fits."""
        return ~grow(self.cells != FREE, disc(self.radius / self.resolution, touching=True))

    @cached_property
    def main_region(self) -> Mask:
        """The largest connected set of those that is not outdoors, where episodes start."""
        picture, standable = np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER], self.standable
        free, inset = self.cells[picture] == FREE, math.ceil(self.radius / self.resolution) + 1
        outdoors = find_outdoors(free, standable[picture], self.resolution, inset)
        if outdoors is not None:
            standable = standable & ~np.pad(outdoors, _BORDER)
        return largest_region(standable)

    @cached_property
    def _main_floor(self) -> Mask:
        return self._floor_of(self.main_region)

    @cached_property
    def blanks(self) -> dict[float, Any]:
        """Room to keep the main floor's coverage with nothing seen, by the sensor's reach."""
        return {}

    def slim(self) -> None:
        """Free the masks, which a step does not read. They are made again on demand."""
        for name in ("cells", "standable", "main_region", "_main_floor", "blanks"):
            vars(self).pop(name, None)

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
        return grow(region, disc(self.radius / self.resolution, touching=False))

    def random_spot(self, region: Mask, rng: np.random.Generator) -> tuple[float, float]:
        """The centre of a cell drawn uniformly from `region`."""
        for _ in range(64):  # guessing spares a pass over a large building
            index = int(rng.integers(region.size))
            if region.flat[index]:
                break
        else:
            index = int(rng.choice(np.flatnonzero(region)))
        row, column = divmod(index, region.shape[1])
        return (column + 0.5) * self.resolution, (row + 0.5) * self.resolution

    def cell(self, x: float, y: float) -> tuple[int, int]:
        """The row and column under a point on the grid."""
        return math.floor(y / self.resolution), math.floor(x / self.resolution)

    def to_world(self, pose: Pose) -> Pose:
        """A pose on the grid in the floor plan's own frame."""
        return compose(self.origin, pose)

    def to_grid(self, pose: Pose) -> Pose:
        """The inverse of `to_world`."""
        return relative(self.origin, pose)

    def place(self, name: str, given: Any, parts: str) -> Pose:
        """A user's point or pose in the world, which must have the named `parts`, on the grid."""
        x, y, heading = [*checked_numbers(name, given, parts), 0.0][:3]
        return self.to_grid((x, y, heading))


_kept: dict[tuple[int, float], tuple[Building, weakref.ref[Any]]] = {}
"""By the id of a plan that is still in use, and the radius. The oldest come first."""


def prepare(plan: FloorPlan | PlanFile, radius: float) -> Building:
    """The building for a plan as it is now. Envs on the same map share one."""
    building, _ = _kept.get(key := (id(plan), radius), (None, None))
    if building and (isinstance(plan, PlanFile) or np.array_equal(building.plan.cells, plan.cells)):
        return building
    building = Building(plan.load() if isinstance(plan, PlanFile) else plan, radius)
    _kept[key] = building, weakref.ref(plan, lambda _: _kept.pop(key, None))
    size = 0
    for other, (each, _) in reversed(_kept.copy().items()):
        size += each.plan.cells.size + 6 * each.terrain.codes.size
        if size > KEPT_BYTES and other != key:
            _kept.pop(other, None)
    return building


def _no_room(plan: FloorPlan, radius: float) -> str:
    height, width = (side * plan.resolution for side in plan.cells.shape)
    return (
        f"{plan.name} ({width:.3g} × {height:.3g} m) has no room for a robot of radius {radius} m. "
        "Check the map's resolution and which of its cells are free, or use a smaller body."
    )


def _floor_window(plan: FloorPlan) -> Window:
    """The rows and columns that hold floor, and one more on each side."""
    free = plan.cells == FREE
    rows, columns = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
    if not len(rows):
        raise ValueError(f"{plan.name} has no free cell, so there is no room for a robot.")
    return np.s_[max(rows[0] - 1, 0) : rows[-1] + 2, max(columns[0] - 1, 0) : columns[-1] + 2]


def _same_window(plan: FloorPlan, like: Building) -> Window:
    old, window = like.plan, like._window
    frames = [(each.cells.shape, each.resolution, each.origin) for each in (old, plan)]
    if frames[0] != frames[1] or (plan.cells[window] == FREE).sum() < (plan.cells == FREE).sum():
        raise ValueError(
            "The changed plan must keep the old one's size, frame and resolution, "
            "and have no floor beyond the old one's outline."
        )
    return window


def _crop(plan: FloorPlan, window: Window) -> tuple[Cells, float, Pose]:
    cells, bottom, left = plan.cells[window], int(window[0].start), int(window[1].start)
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
