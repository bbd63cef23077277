"""Section 2's model M and cumulative confidence, on a grid that grows as the robot travels."""

import math
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.checks import check_choice, check_number
from ..common.kernels import hot_kernel, scratch
from .belief.local import PHASES, WINDOW, Floats, Local, Stencil, interpret, stencil
from .belief.networks import Weights, load_networks
from .geometry import CELL, GROWTH, RANGE, STRIDE, Pose, compose
from .truth.terrain import disc, grow
from .worlds.plan import FREE, UNKNOWN, WALL, FloorPlan

SATURATION = 3.0
"""The cumulative confidence at which a cell counts as fully known."""
MARGIN = WINDOW // 2 + math.ceil(STRIDE / CELL) + 8
"""Cells kept on every side of the robot: a scan's radius, a move, and a correction of the pose."""
_LOCAL = WINDOW**2
_SPARE = 32  # cells added beyond the margin, so that the grid grows seldom
_TOUCH = np.float32(12)  # the weight of having stood on a cell, or having bumped into it
_CERTAIN = np.float32(0.99)  # the classic mapper's clamp, without which it could never unlearn
_PRIOR = np.float32(1e-6)
_RESCALE = 1e12
_ONE = np.float32(1)

MAPPERS = ("networks", "log-odds")
LEDGER = np.dtype(
    [("row", "i8"), ("column", "i8"), ("x", "f8"), ("y", "f8"), ("boost", "f8"), ("scans", "i8")]
)
"""The cell that holds the start; the last position; and the factor on stored confidences."""


@dataclass(frozen=True)
class MapSettings:
    """How scans become a map.

    Attributes:
        mapper: "networks" for the paper's R and C, or "log-odds" for a classic occupancy grid.
        networks: a file of weights from `scoutgym train --networks`, in place of the shipped ones.
        half_life: scans after which confidence has decayed to half. None for no decay.
        reach: metres that a reading of 1 stands for.
    """

    mapper: str = "networks"
    networks: str | os.PathLike[str] | None = None
    half_life: float | None = None
    reach: float = RANGE

    def __post_init__(self) -> None:
        check_choice("mapper", self.mapper, MAPPERS)
        if self.half_life is not None:
            check_number("half_life", self.half_life, 1)


class Mapper(NamedTuple):
    """`MapSettings` as the kernels read them."""

    stencil: Stencil
    weights: Weights
    classic: bool
    ageing: float
    """New scans outweigh old ones by this factor a scan: a decay that touches no old cell."""
    reach: float


class Grid(NamedTuple):
    """The map's arrays, indexed [row, column] with y up."""

    model: Floats
    """M: 0 where the robot can stand, 1 where it would collide, 0.5 where nothing is known."""
    evidence: Floats
    """Cumulative confidence, times the ledger's boost."""
    best: NDArray[np.uint8]
    """The highest saturated confidence, to 255, that each cell has had while believed free."""
    ledger: NDArray[Any]


class SonarMap:
    """A map in the frame of the robot's start. It knows nothing of the building's size.

    M is a map of obstacles grown by 0.2 m: it says where the robot's centre cannot go.
    """

    def __init__(self, settings: MapSettings | None = None) -> None:
        self.settings = settings = settings or MapSettings()
        ageing = 2 ** (1 / settings.half_life) if settings.half_life else 1.0
        weights, classic = load_networks(settings.networks), settings.mapper == "log-odds"
        self.mapper = Mapper(stencil(), weights, classic, ageing, settings.reach)
        self.reset()

    def reset(self) -> None:
        """Forget everything."""
        centre = MARGIN + _SPARE
        ledger = np.array([(centre, centre, 0, 0, 1, 0)], LEDGER)
        self.grid = _blank_grid(2 * centre + 1, 2 * centre + 1, ledger)

    def update(
        self, pose: Pose, sonar: ArrayLike, measured: ArrayLike, collided: bool = False
    ) -> float:
        """Add a scan, as the env observes it. Returns the square metres of confidence gained."""
        x, y, heading = map(float, pose)
        self.make_room(x, y)
        readings, flags = np.asarray(sonar, np.float32), np.asarray(measured, np.float32)
        return update_map(self.grid, self.mapper, (x, y, heading), readings, flags, bool(collided))

    def make_room(self, x: float, y: float) -> bool:
        """Grow the grid until a whole move and scan from (x, y) fit. Says whether it grew."""
        old = self.grid
        if not is_cramped(old, x, y):
            return False
        padding = []
        for index, side in zip(self.cell(x, y), old.model.shape, strict=True):
            spare = max(_SPARE, side // 8)
            short = (MARGIN - index, index + 1 + MARGIN - side)
            padding.append([missing + spare if missing > 0 else 0 for missing in short])
        (below, above), (left, right), (height, width) = *padding, old.model.shape
        self.grid = _blank_grid(below + height + above, left + width + right, old.ledger)
        for new, kept in zip(self.grid[:3], old[:3], strict=True):
            new[below : below + height, left : left + width] = kept
        old.ledger["row"] += below
        old.ledger["column"] += left
        return True

    @property
    def model(self) -> Floats:
        """M for every cell."""
        return self.grid.model

    @property
    def confidence(self) -> Floats:
        """The cumulative confidence of every cell."""
        return self.grid.evidence / np.float32(self.grid.ledger["boost"][0])

    @property
    def origin(self) -> tuple[float, float]:
        """The position of the grid's lower-left corner."""
        row, column = self.cell(0.0, 0.0)
        return -(column + 0.5) * CELL, -(row + 0.5) * CELL

    def cell(self, x: float, y: float) -> tuple[int, int]:
        """The row and column under a point."""
        row, column = self.grid.ledger.item()[:2]
        return row + math.floor(y / CELL + 0.5), column + math.floor(x / CELL + 0.5)

    def query(self, x: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """M and the cumulative confidence at any points, interpolated between cells."""
        from scipy.ndimage import map_coordinates

        (left, bottom), (x, y) = self.origin, np.broadcast_arrays(x, y)
        where = [(y.ravel() - bottom) / CELL - 0.5, (x.ravel() - left) / CELL - 0.5]
        model = map_coordinates(self.grid.model, where, order=1, cval=0.5)
        evidence = map_coordinates(self.grid.evidence, where, order=1, cval=0.0)
        return model.reshape(x.shape), evidence.reshape(x.shape) / self.grid.ledger["boost"][0]

    def floor_plan(self, frame: Pose = (0.0, 0.0, 0.0)) -> FloorPlan:
        """The map with its obstacles shrunk back to size. `frame` is the start's pose in it."""
        known = self.grid.evidence > 0
        enterable = (self.grid.best > 127) & (self.model < 0.5)
        free = grow(enterable, disc(GROWTH / CELL, touching=True))
        walls = known & (self.model > 0.5) & grow(free, disc(2, touching=False))
        cells = np.where(free, FREE, np.where(walls, WALL, UNKNOWN)).astype(np.uint8)
        return FloorPlan(cells, CELL, compose(frame, (*self.origin, 0.0)), "sonar map")

    def save(self, path: str | os.PathLike[str], frame: Pose = (0.0, 0.0, 0.0)) -> None:
        """Write `floor_plan` as a ROS map: a YAML file at `path`, and its image beside it."""
        from .worlds import save_ros_map

        save_ros_map(self.floor_plan(frame), path)


def _blank_grid(height: int, width: int, ledger: NDArray[Any]) -> Grid:
    shape = (height, width)
    model, evidence = np.full(shape, 0.5, np.float32), np.zeros(shape, np.float32)
    return Grid(model, evidence, np.zeros(shape, np.uint8), ledger)


@hot_kernel
def cell_of(grid: Grid, x: float, y: float) -> tuple[int, int]:
    """The row and column under a point."""
    ledger = grid.ledger[0]
    return ledger["row"] + math.floor(y / CELL + 0.5), ledger["column"] + math.floor(x / CELL + 0.5)


@hot_kernel
def is_cramped(grid: Grid, x: float, y: float) -> bool:
    """Whether the grid must grow before the robot moves on from (x, y)."""
    return _cells_to_edge(grid, x, y) < MARGIN


@hot_kernel
def _cells_to_edge(grid: Grid, x: float, y: float) -> int:
    (row, column), (height, width) = cell_of(grid, x, y), grid.model.shape
    return min(min(row, height - 1 - row), min(column, width - 1 - column))


@hot_kernel
def saturation(grid: Grid) -> np.float32:
    """The factor that takes stored evidence to saturated confidence, where 255 is full."""
    return np.float32(255 / (SATURATION * grid.ledger[0]["boost"]))


@hot_kernel
def update_map(
    grid: Grid, mapper: Mapper, pose: Pose, sonar: Floats, measured: Floats, collided: bool
) -> float:
    """Add one scan, the track that led to it, and a collision. Returns the gain in m²."""
    (x, y, heading), ledger = pose, grid.ledger[0]
    if _cells_to_edge(grid, x, y) < WINDOW // 2:
        raise IndexError("The robot is off its map: make room before an update.")
    _age(grid, mapper.ageing)
    up, right = y / CELL + 0.5, x / CELL + 0.5
    phase = min(int((up - math.floor(up)) * PHASES), PHASES - 1) * PHASES
    phase += min(int((right - math.floor(right)) * PHASES), PHASES - 1)
    local = Local(scratch(_LOCAL, np.float32), scratch(_LOCAL, np.float32))
    classic = mapper.classic
    interpret(
        mapper.stencil,
        phase,
        heading,
        sonar,
        measured,
        mapper.reach,
        mapper.weights,
        classic,
        local,
    )
    row, column = cell_of(grid, x, y)
    gain = _fuse(grid, local, row - WINDOW // 2, column - WINDOW // 2, classic)
    _mark_track(grid, ledger["x"], ledger["y"], x, y)
    if collided:
        _mark_collision(grid, pose)
    ledger["x"], ledger["y"] = x, y
    ledger["scans"] += 1
    return gain * (CELL**2 / 255)


@hot_kernel
def _age(grid: Grid, ageing: float) -> None:
    """Section 5's decay of confidence."""
    ledger = grid.ledger[0]
    ledger["boost"] *= ageing
    if ledger["boost"] > _RESCALE:
        for row in grid.evidence:
            for column in range(len(row)):
                faded = row[column] / ledger["boost"]
                row[column] = max(faded, _PRIOR) if faded else 0
        ledger["boost"] = 1.0


@hot_kernel
def _weighted_mean(
    model: np.float32, evidence: np.float32, blocked: np.float32, weight: np.float32
) -> np.float32:
    """Section 2's M = Σ -ln c · r / Σ -ln c, with one more term."""
    return model + (blocked - model) * weight / (evidence + weight + _PRIOR)


@hot_kernel
def _bayes(model: np.float32, blocked: np.float32) -> np.float32:
    """The log-odds update, written as a product of odds."""
    joint = model * blocked
    posterior = joint / (joint + (_ONE - model) * (_ONE - blocked))
    return min(max(posterior, _ONE - _CERTAIN), _CERTAIN)


@hot_kernel
def _fuse(grid: Grid, local: Local, bottom: int, left: int, classic: bool) -> int:
    """Merge the local model into the map, and total the rise of `best`."""
    boost, scale, gain = np.float32(grid.ledger[0]["boost"]), saturation(grid), np.int32(0)
    for row in range(1, WINDOW):
        model, evidence = grid.model[bottom + row, left:], grid.evidence[bottom + row, left:]
        best = grid.best[bottom + row, left:]
        blocked, weight = local.blocked[row * WINDOW :], local.weight[row * WINDOW :]
        if classic:
            for at in range(WINDOW):
                model[at] = _bayes(model[at], blocked[at]) if weight[at] else model[at]
        else:
            for at in range(WINDOW):
                model[at] = _weighted_mean(model[at], evidence[at], blocked[at], boost * weight[at])
        for at in range(WINDOW):
            evidence[at] += boost * weight[at]
            saturated = np.int32(min(evidence[at] * scale, np.float32(255)))
            known = saturated if model[at] < np.float32(0.5) else np.int32(0)
            rise = np.int32(max(np.int32(known - best[at]), np.int32(0)))
            best[at] += rise
            gain = np.int32(gain + rise)
    return int(gain)


@hot_kernel
def _touch(grid: Grid, x: float, y: float, blocked: float) -> None:
    """Record what the body has felt at a point. It outweighs all that the sonar has said."""
    cell = cell_of(grid, x, y)
    weight = max(_TOUCH * np.float32(grid.ledger[0]["boost"]), 4 * grid.evidence[cell])
    share = weight / (grid.evidence[cell] + weight)
    grid.model[cell] += (blocked - grid.model[cell]) * share
    grid.evidence[cell] += _TOUCH * grid.ledger[0]["boost"]


@hot_kernel
def _mark_track(grid: Grid, from_x: float, from_y: float, x: float, y: float) -> None:
    length = math.hypot(x - from_x, y - from_y)
    steps = math.ceil(length / CELL) if length < 2 * STRIDE else 0
    for step in range(steps):
        back = step / steps
        _touch(grid, x + (from_x - x) * back, y + (from_y - y) * back, 0.0)


@hot_kernel
def _mark_collision(grid: Grid, pose: Pose) -> None:
    for ahead in (1.2 * CELL, 2.2 * CELL):
        for aside in (-0.7 * CELL, 0.0, 0.7 * CELL):
            x, y, _ = compose(pose, (ahead, aside, 0.0))
            _touch(grid, x, y, 1.0)
