"""A given floor plan, made ready for a robot to localise and to plan in."""

import math
import weakref
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel
from ...geometry import CELL, GROWTH, Floats, Pose, compose, relative
from ...mapping import MapView, SonarMap
from ...worlds import members_of
from ...worlds.fans import Box
from ...worlds.loaders import PlanFile
from ...worlds.masks import disc, grow
from ...worlds.plan import FREE, SOFT, UNKNOWN, WALL, FloorPlan
from ...worlds.terrain import new_terrain
from ..cells import SATURATION, include, pack, saturated
from .echoes import expected_echoes

_BORDER = 0.5  # metres around the floor
_KEPT = 8  # maps that stay ready for later episodes
_SHADES = ((0.08, 0.3), (0.0, 0.5), (-0.05, 1.0))  # M, by the metres between the body and a wall
_SURE_FLOOR, _SURE_WALL = 6.0, 40.0  # confidence; sonar sees through walls, and narrows doors
_FAINT = 0.3  # that of the rim of what the map knows, so that explorers go and look
_CHANGED = 0.35  # a difference of M from which the sonar overrules the map


class Given(NamedTuple):
    """What a robot is told before an episode."""

    map: "PriorMap"
    start: Pose | None
    """In the plan's frame."""
    is_sure: bool = True
    """If not, the start is only the likeliest place to search."""


class PriorMap:
    """It is never altered, so robots share one. "On the grid" is from `origin`.

    Attributes:
        cells: the plan's, cropped to its floor.
        echoes: what a sonar should hear at each place.
    """

    def __init__(self, plan: FloorPlan, radius: float) -> None:
        self.plan, self.radius, side = replace(plan), radius, plan.resolution
        rows, columns = (np.flatnonzero((plan.cells == FREE).any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            raise ValueError(f"The prior map {plan.name} has no free cell.")
        border = math.ceil(_BORDER / side) + 2
        padded = np.pad(plan.cells, border, constant_values=UNKNOWN)
        self.cells = cells = padded[
            rows[0] : rows[-1] + 2 * border + 1, columns[0] : columns[-1] + 2 * border + 1
        ].copy()
        corner = [float(first - border) * side for first in (columns[0], rows[0])]
        self.origin = compose(plan.origin, (corner[0], corner[1], 0.0))
        # Where the map ends, there may or may not be an echo, just as from soft furniture.
        self.terrain = new_terrain(np.where(cells == UNKNOWN, np.uint8(SOFT), cells), side)
        self.echoes = expected_echoes(self.terrain, cells)
        self._words = self._grown(max(radius, GROWTH))

    def _grown(self, radius: float) -> NDArray[np.int32]:
        """What stands for each cell in the robot's own map."""
        cells, side = self.cells, self.plan.resolution
        model, confidence = (np.zeros(cells.shape, np.float32) for _ in range(2))
        for gap, shade in _SHADES:
            model[grow(cells != FREE, disc((radius + gap) / side, touching=True))] = shade
        wide, narrow = (disc(metres / side, touching=True) for metres in (radius + 0.2, radius))
        confidence[cells == FREE] = _SURE_FLOOR
        confidence[grow(cells == FREE, narrow) & grow(cells == UNKNOWN, wide)] = _FAINT
        walls = (cells == WALL) | (cells == SOFT)
        confidence[grow(walls, wide) & (cells == FREE) | grow(walls, narrow)] = _SURE_WALL
        _pack(model, confidence, words := np.empty(cells.shape, np.int32))
        return words

    def has_floor(self, x: float, y: float) -> bool:
        """Whether a point in the plan's frame lies on a free cell."""
        right, up, _ = relative(self.origin, (x, y, 0.0))
        row, column = (math.floor(part / self.plan.resolution) for part in (up, right))
        height, width = self.cells.shape
        return 0 <= row < height and 0 <= column < width and self.cells[row, column] == FREE

    def corners(self, start: Pose) -> NDArray[np.float64]:
        """The x and y of the grid's corners, from a `start` in the plan's frame."""
        height, width = (side * self.plan.resolution for side in self.cells.shape)
        corners = (compose(self.origin, (x, y, 0.0)) for x in (0.0, width) for y in (0.0, height))
        return np.array([relative(start, corner)[:2] for corner in corners])

    def draw(self, map: SonarMap, start: Pose) -> None:
        """Put the plan on an empty map that has room for its `corners`."""
        under = self._under(compose(start, (*map.origin, 0.0)), map.shape)
        self._words.take(under, out=map.state.grid.cells, mode="clip")
        include(map.state.grid, (0, 0), Box(0, 0, *map.shape))

    def amended(self, drawn: FloorPlan, map: MapView) -> FloorPlan:
        """A robot's floor plan, with this one's cells wherever its M has not come to differ."""
        under = self._under(drawn.origin, drawn.cells.shape)
        cells, before = self.cells.take(under), map.unpacked(self._words.take(under))[0]
        stands = (cells != UNKNOWN) & (np.abs(map.model - before) < _CHANGED)
        # The nearest cell alone would leave gaps in a wall that is thinner than the robot's cells.
        thin = grow(self.cells == WALL, disc(CELL / 2 / self.plan.resolution, touching=False))
        cells[thin.ravel()[under]] = WALL
        return replace(drawn, cells=np.where(stands, cells, drawn.cells))

    def _under(self, corner: Pose, shape: tuple[int, ...]) -> NDArray[np.int32]:
        """The flat index of the cell under each of a robot's, whose grid has that `corner`."""
        under = np.empty(shape, np.int32)
        _look_up(relative(self.origin, corner), self.plan.resolution, self.cells.shape, under)
        return under

    def __deepcopy__(self, memo: Any) -> "PriorMap":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return PriorMap, (self.plan, self.radius)


def one_plan(source: Any, resolution: float | None = None) -> FloorPlan | PlanFile:
    """What the keyword `prior_map` names."""
    first, *others = members_of(source, resolution)
    if others or not isinstance(first, FloorPlan | PlanFile):
        raise ValueError(
            f"prior_map must be one plan, and {source} stands for many. "
            'In simulation, "world" gives the robot the plan of each episode.'
        )
    return first


_kept: dict[tuple[int, float], tuple[PriorMap, weakref.ref[Any]]] = {}


def prior_map(plan: FloorPlan | PlanFile, radius: float) -> PriorMap:
    """The one for a plan as it is now, and a body of that radius."""
    prior, _ = _kept.pop(key := (id(plan), radius), (None, None))
    if not prior or not (
        isinstance(plan, PlanFile) or np.array_equal(prior.plan.cells, plan.cells)
    ):
        prior = PriorMap(plan.load() if isinstance(plan, PlanFile) else plan, radius)
    _kept[key] = prior, weakref.ref(plan, lambda _: _kept.pop(key, None))
    for oldest in [*_kept][:-_KEPT]:
        _kept.pop(oldest, None)
    return prior


@hot_kernel
def _look_up(corner: Pose, side: float, shape: tuple[int, ...], under: NDArray[np.int32]) -> None:
    cos, sin = math.cos(corner[2]) * CELL / side, math.sin(corner[2]) * CELL / side
    for up in range(under.shape[0]):
        for right in range(under.shape[1]):
            column = corner[0] / side + (right + 0.5) * cos - (up + 0.5) * sin
            row = corner[1] / side + (right + 0.5) * sin + (up + 0.5) * cos
            is_on = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
            under[up, right] = int(row) * shape[1] + int(column) if is_on else 0


@hot_kernel
def _pack(model: Floats, confidence: Floats, words: NDArray[np.int32]) -> None:
    for row in range(model.shape[0]):
        for column in range(model.shape[1]):
            blocked, evidence = model[row, column], confidence[row, column]
            best = saturated(evidence, np.float32(255 / SATURATION))
            words[row, column] = pack(blocked, evidence, best, np.float32(0.5)) if evidence else 0
