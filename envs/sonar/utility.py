"""Section 3's exploration utility on a sonar map: the costs that the planner works with."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.kernels import hot_kernel
from .belief.cells import Grid, best_of, is_known, model_of
from .belief.redrawing import MapLayers
from .belief.scans import Scan
from .geometry import CELL, GROWTH, Pose
from .mapping import MapView
from .planner import NEVER, STRAIGHT, Costs, Planner, Values
from .planner.hazards import UNSEEN, Hazards, new_hazards

OPEN_FLOOR = 8
"""L on floor that is surely free."""
METRE = OPEN_FLOOR * STRAIGHT / CELL
"""The cost of a metre of such floor."""

# How many times dearer than open floor a cell is.
_NEAR_WALL = 0.04  # the share of a wall's which is left once a near scan speaks for the cell
_UNKNOWN = 2.0
_TIGHT, _ROOMY = 2.7, 0.3  # at contact, falling to nothing at this many metres from the body
_GRAZE, _GRAZING = 29.0, 0.04  # likewise, and rising on without end into the obstacle
_BUMP = 30.0  # for each collision
_DEAREST = 60_000

_ENTERABLE = 0.35  # the M below which a cell may be a goal
_EXPLORED = 64  # the saturated confidence, of 255, from which it is none
_PER_CONFIDENCE = 0.06 * METRE
_LAST_RESORT, _CORNER = int(35 * METRE), int(100 * METRE)
_WALL, _HEARD = 0.6, 35  # a level of M; centimetres from which a corner has been heard well enough
_RING = np.array([(np.sin(turn), np.cos(turn)) for turn in np.arange(16) * np.pi / 8])
_NEAR, _FAR = 4, 13  # cells from a corner's floor to its walls, and to behind them
_BESIDE, _BEYOND = (np.rint(_RING * cells).astype(int) for cells in (_NEAR, _FAR))


class Prices(NamedTuple):
    """How many times dearer than open floor a cell is.

    Attributes:
        wall: where M is 1.
        tight: the factor on what a near echo adds.
        risk, odds: in proportion to M and to its odds, where M is a true chance of collision.
    """

    wall: float = 600.0
    tight: float = 1.0
    risk: float = 0.0
    odds: float = 0.0


class Surroundings(NamedTuple):
    """What costs are made of: a map, the hazards on it, and the body's radius."""

    grid: Grid
    hazards: Hazards
    radius: float


class Utility:
    """A plan over a map that follows the map's changes, toward wherever confidence is low.

    Subclasses choose other goals by overriding `stop_costs`.
    """

    crosses_unknown = False
    """Whether plans may lead through cells that no scan has reached, or only up to them."""
    searches_corners = False
    """Whether they are goals too. A narrow door that is flush with one sounds like wall."""
    prices = Prices()

    def __init__(self, map: MapView, radius: float = GROWTH) -> None:
        self.map, self.radius = map, float(radius)
        self.grid, self._start, self._version = map.grid, map.cell(0.0, 0.0), map.version
        self._revision, self.layers = map.version.revision, self.new_layers(map.shape)
        self.rebuild()

    @property
    def influence(self) -> int:
        """Cells around a scan whose costs it can change."""
        return self.map.settings.span + 4

    def follow(self) -> None:
        """Keep up with the map: phases 1 and 2 for each new scan, or else a fresh plan."""
        now, places = self.map.version, self.map.scans_since(self._version)
        if places is None:
            self.rebuild()
            places = self.map.scans_since(now._replace(scans=max(now.scans - 1, 0)))
        self._version = now
        self.follow_growth()
        for x, y in places or ():
            self.scanned(x, y)

    def converged(self) -> Values:
        """-U for every cell of the map as it is now."""
        self.follow()
        self.planner.propagate()
        return self.planner.value

    def route(self, x: float, y: float) -> NDArray[np.float64]:
        """The points that the plan leads along from (x, y). There are none if it has no way."""
        cells = self.planner.path(*self.map.cell(x, y))[:, ::-1]
        return np.add(self.map.origin, (cells + 0.5) * CELL)

    def follow_growth(self) -> None:
        """Keep up with a map that has grown, or was emptied or redrawn."""
        if self.map.grid is not self.grid or self.map.version.revision != self._revision:
            self.rebuild()

    def rebuild(self) -> None:
        """Start the plan afresh from the whole map."""
        start, revision = self.map.cell(0.0, 0.0), self.map.version.revision
        if self.map.grid is not self.grid or revision != self._revision:
            old, self.grid = MapLayers(self.layers, self._start), self.map.grid
            self.layers = self.new_layers(self.map.shape)
            if revision == self._revision:
                below, left = start[0] - old.start[0], start[1] - old.start[1]
                for new, kept in zip(self.layers, old.arrays, strict=True):
                    new[below : below + kept.shape[0], left : left + kept.shape[1]] = kept
            elif revision == self._revision + 1 and self.map.redrawing:
                self.map.redrawing.carry(old, MapLayers(self.layers, start))
            self._start, self._revision = start, revision
        self.hazards = Hazards(*self.layers[: len(Hazards._fields)])
        self.surroundings = Surroundings(self.grid, self.hazards, self.radius)
        self.replan()

    def replan(self) -> None:
        """The same with the layers as they are."""
        self.planner = Planner(*self.costs(0, 0, *self.map.shape))

    @property
    def ground(self) -> Grid:
        """The map that L(x) is read from."""
        return self.grid

    def new_layers(self, shape: tuple[int, ...]) -> list[NDArray[Any]]:
        """Blank arrays that are to grow with the map: the hazards, then any of a subclass's."""
        return list(new_hazards(shape))

    def forgive(self) -> None:
        """Try again the goals that were given up, and the places where the robot bumped."""
        self.hazards.given_up[...] = self.hazards.bumps[...] = 0
        self.rebuild()

    def reconsider(self, stop: int, gain: float) -> bool:
        """Hear c(x) at a step's goal, and its gain of confidence. Says whether that changed the
        kind of goals."""
        return False

    def note(self, scans: Callable[[], list[tuple[Pose, Scan]]]) -> None:
        """Take in the last scans' own readings, of which the map keeps only an average."""

    def scanned(self, x: float, y: float) -> None:
        """Follow a scan at (x, y) that the map and the hazards have taken in."""
        self.update(x, y)

    def update(self, x: float, y: float) -> None:
        """Phases 1 and 2 for the cells around (x, y)."""
        self.follow_growth()
        (row, column), (height, width) = self.map.cell(x, y), self.map.shape
        bottom, left = max(row - self.influence, 0), max(column - self.influence, 0)
        size = (
            min(row + self.influence, height) - bottom,
            min(column + self.influence, width) - left,
        )
        self.planner.update(bottom, left, *self.costs(bottom, left, *size))

    def costs(self, bottom: int, left: int, height: int, width: int) -> tuple[Costs, Values]:
        """L(x) and c(x) for a window of the map."""
        step, stop = np.empty((height, width), np.uint16), np.empty((height, width), np.int32)
        ground = self.ground
        _step_costs(self.surroundings._replace(grid=ground), self.prices, bottom, left, step)
        self.stop_costs(bottom, left, stop)
        if self.searches_corners:
            _corner_costs(self.surroundings, bottom, left, stop)
        if not self.crosses_unknown:
            _close_unknown(ground, self.hazards, bottom, left, step)
        return step, stop

    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        """Fill `stop` with c(x) for a window of the map."""
        _confidence_costs(self.surroundings, bottom, left, stop)


@hot_kernel
def _tightness(gap: float) -> float:
    """How much dearer a spot is for leaving only `gap` metres between the body and an echo."""
    return _TIGHT * max(1 - gap / _ROOMY, 0.0) ** 2 + _GRAZE * max(1 - gap / _GRAZING, 0.0) ** 2


@hot_kernel
def _step_costs(around: Surroundings, prices: Prices, bottom: int, left: int, step: Costs) -> None:
    """L(x): it rises steeply with M but stays finite, since a blurred doorway looks half shut."""
    grid, hazards, radius = around
    for row in range(step.shape[0]):
        for column in range(step.shape[1]):
            cell = np.uintp(bottom + row), np.uintp(left + column)
            model = model_of(grid.cells[cell])
            dearer = (
                prices.wall * max(model - 0.05, 0.0) ** 5
                if is_known(grid.cells[cell])
                else _UNKNOWN
            )
            if hazards.seen_from[cell] != UNSEEN:
                say = min(max(3 - hazards.seen_from[cell] / 50, 0.0), 1.0)  # it fades beyond 1 m
                dearer *= 1 - say * (1 - _NEAR_WALL)
                dearer += say * prices.tight * _tightness(hazards.clearance[cell] / 100 - radius)
            dearer += model * (prices.risk + prices.odds / (1.0003 - model))
            dearer += _BUMP * hazards.bumps[cell]
            step[row, column] = min(OPEN_FLOOR * (1 + dearer), _DEAREST)


@hot_kernel
def _close_unknown(grid: Grid, hazards: Hazards, bottom: int, left: int, step: Costs) -> None:
    height, width = grid.cells.shape
    for row in range(bottom, bottom + step.shape[0]):
        here = grid.cells[row]
        below, above = grid.cells[max(row - 1, 0)], grid.cells[min(row + 1, height - 1)]
        for column in range(max(left, 1), min(left + step.shape[1], width - 1)):
            beside = here[column - 1] | here[column + 1] | below[column] | above[column]
            # Else a gap that was given up would still lead along the wall to the next goal.
            if not is_known(here[column] | (0 if hazards.given_up[row, column] else beside)):
                step[row - bottom, column - left] = 0


@hot_kernel
def is_enterable(around: Surroundings, cell: tuple[int, int]) -> bool:
    """Whether a cell may be a goal: believed free, not known to be tight, and not given up."""
    grid, hazards, radius = around
    tight = hazards.seen_from[cell] != UNSEEN and hazards.clearance[cell] < 100 * radius + 5
    return bool(model_of(grid.cells[cell]) < _ENTERABLE and not (tight or hazards.given_up[cell]))


@hot_kernel
def is_untried(around: Surroundings, cell: tuple[int, int]) -> bool:
    """Whether no scan has reached a cell, and it was not given up."""
    return not (is_known(around.grid.cells[cell]) or around.hazards.given_up[cell])


@hot_kernel
def last_resort(around: Surroundings, cell: tuple[int, int]) -> int:
    """The cost of stopping on a cell that no scan has reached, wherever it is.

    When nothing better is left, this sends the robot to try the likeliest gaps in the walls.
    """
    return _LAST_RESORT if is_untried(around, cell) else NEVER


@hot_kernel
def _confidence_costs(around: Surroundings, bottom: int, left: int, stop: Values) -> None:
    """c(x) is the cumulative confidence, on cells that the robot believes it can enter."""
    for row in range(stop.shape[0]):
        for column in range(stop.shape[1]):
            cell = bottom + row, left + column
            best = best_of(around.grid.cells[cell])
            if best < _EXPLORED and is_enterable(around, cell):
                stop[row, column] = best * _PER_CONFIDENCE
            else:
                stop[row, column] = last_resort(around, cell)


@hot_kernel
def _corner_costs(around: Surroundings, bottom: int, left: int, stop: Values) -> None:
    """Lower c(x) on floor that has wall on most sides, and something unknown behind that."""
    cells, hazards = around.grid.cells, around.hazards
    for row in range(max(bottom, _FAR), min(bottom + stop.shape[0], cells.shape[0] - _FAR)):
        for column in range(max(left, _FAR), min(left + stop.shape[1], cells.shape[1] - _FAR)):
            if hazards.seen_from[row, column] > _HEARD and is_enterable(around, (row, column)):
                walls, unknown = 0, 0
                for way in range(len(_RING)):
                    near, far = _BESIDE[way], _BEYOND[way]
                    walls += model_of(cells[row + int(near[0]), column + int(near[1])]) > _WALL
                    unknown += not is_known(cells[row + int(far[0]), column + int(far[1])])
                if unknown and 2 * walls > len(_RING):
                    stop[row - bottom, column - left] = min(
                        stop[row - bottom, column - left], _CORNER
                    )


class GoalUtility(Utility):
    """A plan toward one point. Floor that has not been seen is assumed to be passable."""

    crosses_unknown = True

    def __init__(self, map: MapView, radius: float = GROWTH) -> None:
        self.goal, self.tolerance = (0.0, 0.0), 0.0
        super().__init__(map, radius)

    def aim(self, x: float, y: float, tolerance: float) -> None:
        """Head for anywhere within `tolerance` metres of (x, y), which must be on the map."""
        old, self.goal, self.tolerance = self.goal, (x, y), tolerance
        self.update(*old)
        self.update(x, y)

    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        """Nothing at the goal, and infinite elsewhere."""
        row, column = self.map.cell(*self.goal)
        _disc_costs(row - bottom, column - left, self.tolerance / CELL, stop)


@hot_kernel
def _disc_costs(row: int, column: int, radius: float, stop: Values) -> None:
    for up in range(stop.shape[0]):
        for right in range(stop.shape[1]):
            stop[up, right] = 0 if (up - row) ** 2 + (right - column) ** 2 <= radius**2 else NEVER
