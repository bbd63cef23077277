"""The robot's map: section 2's model M and cumulative confidence, on a grid that grows."""

import math
import mmap
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.checks import check_choice, check_number
from .belief.cells import BEST, JOURNAL, LEDGER, Grid, Words, known_box, unpack
from .belief.fusion import LEEWAY, MapState, add_scan, is_cramped
from .belief.lidar import LidarLayout, lidar_model
from .belief.local import InverseModel
from .belief.local.stencil import WINDOW, stencil
from .belief.networks import load_networks
from .belief.redrawing import Redrawing
from .belief.scans import Scan, new_scan
from .geometry import BEAMS, CELL, GROWTH, RANGE, Floats, Pose, compose
from .worlds import save_ros_map
from .worlds.fans import LANES, RIM
from .worlds.plan import FloorPlan

MAPPERS = ("networks", "log-odds")
_FIRST_SPARE = 32  # cells around the start, beyond the margin


@dataclass(frozen=True)
class MapSettings:
    """How scans become a map.

    Attributes:
        mapper: "networks" for the paper's R and C, or "log-odds" for a classic occupancy grid.
        networks: a file of weights from `scoutgym train --networks`, in place of the shipped ones.
        half_life: scans after which confidence has decayed to half. None for no decay.
        reach: metres that a reading of 1 stands for.
        lidar: where the rays point, if the scans are a lidar's. Those are mapped by log-odds.
    """

    mapper: str = "networks"
    networks: str | os.PathLike[str] | None = None
    half_life: float | None = None
    reach: float = RANGE
    lidar: LidarLayout | None = None

    def __post_init__(self) -> None:
        check_choice("mapper", self.mapper, MAPPERS)
        if not isinstance(self.networks, str | os.PathLike | None):
            raise ValueError(f"networks must be the path of a file, not {self.networks!r:.80}.")
        if self.half_life is not None:
            check_number("half_life", self.half_life, 1)

    @property
    def key(self) -> str:
        """The name of the ranges in an observation."""
        return "ranges" if self.lidar else "sonar"

    @property
    def rays(self) -> int:
        """How many of them it has."""
        return self.lidar.rays if self.lidar else BEAMS

    @property
    def span(self) -> int:
        """The cells to each side of the robot's that a scan can change."""
        return math.ceil(self.reach / CELL) + RIM if self.lidar else WINDOW // 2

    def new_scan(self) -> Scan:
        """Room for a scan."""
        return new_scan(self.reach, self.lidar.bearings if self.lidar else BEAMS)

    def scan_of(self, ranges: ArrayLike, measured: ArrayLike) -> Scan:
        """The scan behind an observation's ranges and `measured`."""
        if not np.shape(ranges) == np.shape(measured) == (self.rays,):
            raise ValueError(f"A scan is {self.rays} each of `{self.key}` and `measured`.")
        scan, order = self.new_scan(), self.lidar.order if self.lidar else slice(None)
        scan.ranges[order], scan.measured[order] = ranges, measured
        return scan


class Version(NamedTuple):
    """How far a map has got: how often it was emptied or redrawn, and its number of scans."""

    revision: int = -1
    scans: int = 0


class MapView:
    """A map in the frame of the robot's start, to be read. It knows nothing of the building's size.

    M is a map of obstacles grown by 0.2 m: it says where the robot's centre cannot go.
    """

    redrawing: Redrawing | None = None
    """How its scans moved at the last revision, unless that emptied it."""

    def __init__(self, settings: MapSettings, grid: Grid) -> None:
        self.settings, self._grid = settings, grid

    @cached_property
    def grid(self) -> Grid:
        """The cells, for kernels. It is replaced whenever the map grows or is emptied."""
        return read_only(self._grid)

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return self._grid.cells.shape

    @property
    def model(self) -> Floats:
        """M for every cell."""
        return self.unpacked(self._grid.cells)[0]

    @property
    def confidence(self) -> Floats:
        """The cumulative confidence of every cell."""
        return self.unpacked(self._grid.cells)[1]

    @property
    def known_area(self) -> float:
        """The sum of all gains, in square metres."""
        return int((self._grid.cells & BEST).sum()) * CELL**2 / 255

    @property
    def origin(self) -> tuple[float, float]:
        """The position of the grid's lower-left corner."""
        row, column = self.cell(0.0, 0.0)
        return -(column + 0.5) * CELL, -(row + 0.5) * CELL

    @property
    def version(self) -> Version:
        """What to hand `scans_since` later."""
        *_, scans, revision = self._grid.ledger.item()[:4]
        return Version(revision, scans)

    def scans_since(self, version: Version) -> list[list[float]] | None:
        """The x and y of each later scan, or None if any part of the map may have changed."""
        now, journal = self.version, self._grid.ledger["journal"][0]
        if now.revision != version.revision or now.scans - version.scans > JOURNAL:
            return None
        return [journal[scan % JOURNAL].tolist() for scan in range(version.scans, now.scans)]

    def cell(self, x: float, y: float) -> tuple[int, int]:
        """The row and column under a point."""
        row, column = self._grid.ledger.item()[:2]
        return row + math.floor(y / CELL + 0.5), column + math.floor(x / CELL + 0.5)

    def query(self, x: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
        """M and the cumulative confidence at any points, interpolated between cells."""
        (left, bottom), (x, y) = self.origin, np.broadcast_arrays(x, y)
        # Beyond the grid its rim repeats, which no scan ever reaches.
        where = np.array([y - bottom, x - left]).reshape(2, -1) / CELL - 0.5
        where = np.nan_to_num(where).clip(0, np.subtract(self.shape, 1.001)[:, None])
        (rows, columns), (up, right) = where.astype(int), where % 1
        corners = self._grid.cells[rows + np.c_[[0, 0, 1, 1]], columns + np.c_[[0, 1, 0, 1]]]
        layers = self.unpacked(corners).astype(float)
        below, above = (layers[:, 0::2] + (layers[:, 1::2] - layers[:, 0::2]) * right).swapaxes(
            0, 1
        )
        model, confidence = below + (above - below) * up
        return model.reshape(x.shape), confidence.reshape(x.shape)

    def floor_plan(
        self, frame: Pose = (0.0, 0.0, 0.0), track: ArrayLike = (), radius: float = GROWTH
    ) -> FloorPlan:
        """The map with its obstacles shrunk back to size. `frame` is the start's pose in it.

        Give the poses along which a body of `radius` drove, so that the doors it took stay open.
        """
        from .belief.floor import floor_cells  # scipy is slow to import

        places = (np.reshape(track, (-1, 3))[:, :2] - self.origin) / CELL
        cells = floor_cells(self.unpacked(self._grid.cells), places[:, ::-1], radius)
        return FloorPlan(cells, CELL, compose(frame, (*self.origin, 0.0)), "sonar map")

    def save(
        self,
        path: str | os.PathLike[str],
        frame: Pose = (0.0, 0.0, 0.0),
        track: ArrayLike = (),
        radius: float = GROWTH,
    ) -> None:
        """Write `floor_plan` as a ROS map: a YAML file at `path`, and its image beside it."""
        save_ros_map(self.floor_plan(frame, track, radius), path)

    def unpacked(self, words: NDArray[np.int32]) -> Floats:
        """M and the cumulative confidence of any of the grid's cells."""
        layers = np.empty((2, words.size), np.float32)
        unpack(self.grid, words.ravel(), layers[0], layers[1])
        return layers.reshape(2, *words.shape)

    def _show(self, grid: Grid) -> None:
        self._grid = grid
        vars(self).pop("grid", None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "grid"}


class SonarMap(MapView):
    """A map that takes scans.

    Attributes:
        view: the same map for others to read, now and later.
    """

    spare = 16
    """Cells added beyond the margin, and more on a large grid, so that it grows seldom."""
    is_sealed = False
    """Set it, before a reset, if all that writes cells calls `include`. Reading is then quicker."""
    is_cold = False
    """Set it, before a reset, for one of a large batch: see `MapState`."""

    def __init__(self, settings: MapSettings | None = None) -> None:
        settings = settings or MapSettings()
        super().__init__(settings, Grid(np.zeros((0, 0), np.int32), np.zeros(1, LEDGER)))
        self.view = MapView(settings, self._grid)
        if settings.lidar:
            self._inverse = lidar_model(settings.lidar.bearings)
        else:
            networks, classic = load_networks(settings.networks), settings.mapper == "log-odds"
            self._inverse = InverseModel(stencil(), networks, classic)
        self._margin = settings.span + LEEWAY + LANES * bool(settings.lidar)
        self._ageing = 2 ** (1 / settings.half_life) if settings.half_life else 1.0
        self.reset()

    @property
    def state(self) -> MapState:
        """The map for kernels that write it, good until it grows or is emptied."""
        return MapState(self._grid, self._inverse, self._ageing, self.is_cold, self._margin)

    def reset(self) -> None:
        """Forget everything."""
        centre, ledger = self._margin + _FIRST_SPARE, self._grid.ledger
        known = [0 if self.is_sealed else 2**30] * 4
        ledger[0] = centre, centre, 0, self.version.revision + 1, 1.0, *known, 0.0
        self._show(Grid(self._blank(2 * centre + 1, 2 * centre + 1), ledger))
        self._last: Pose = (0.0, 0.0, 0.0)
        self.redrawing = self.view.redrawing = None

    def update(
        self, pose: Pose, sonar: ArrayLike, measured: ArrayLike, collided: bool = False
    ) -> float:
        """Add one robot's next scan, as the env observes it. Returns the gain in m²."""
        x, y, heading = map(float, pose)
        scan = self.settings.scan_of(sonar, measured)
        if not math.isfinite(x + y + heading):
            raise ValueError(f"A scan's pose is three finite numbers, not {pose!r}.")
        self.make_room(x, y)
        came_from, self._last = self._last, (x, y, heading)
        return add_scan(self.state, came_from, self._last, scan, bool(collided))

    def make_room(self, x: float, y: float) -> bool:
        """Grow the grid until a whole move and scan from (x, y) fit. Says whether it grew."""
        if not is_cramped(self._grid, self._margin, x, y):
            return False
        padding, (old, ledger) = [], self._grid
        for index, side in zip(self.cell(x, y), old.shape, strict=True):
            spare = self.spare * max(side, 256) // 256
            short = (self._margin - index, index + 1 + self._margin - side)
            padding.append([missing + spare if missing > 0 else 0 for missing in short])
        (below, above), (left, right), (height, width) = *padding, old.shape
        cells = self._blank(below + height + above, left + width + right)
        first, _, rows, _ = known_box(self._grid)
        cells[below + first :, left : left + width][:rows] = old[first : first + rows]
        ledger["row"] += below
        ledger["column"] += left
        self._show(Grid(cells, ledger))
        return True

    def _blank(self, rows: int, columns: int) -> Words:
        """A large batch maps its own pages: blank ones cost nothing, and old ones leave no hole."""
        if not self.is_cold:
            return np.zeros((rows, columns), np.int32)
        pages = mmap.mmap(-1, 4 * rows * columns, access=mmap.ACCESS_COPY)
        return np.frombuffer(pages, np.int32).reshape(rows, columns)

    def _show(self, grid: Grid) -> None:
        super()._show(grid)
        self.view._show(grid)


def read_only(grid: Grid) -> Grid:
    """The same cells, as all kernels that only read a map take them."""
    views = Grid(grid.cells.view(), grid.ledger.view())
    views.cells.flags.writeable = views.ledger.flags.writeable = False
    return views
