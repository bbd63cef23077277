"""Stepping any number of simulations in one call."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import (
    LINE,
    address_in,
    hot_kernel,
    merged_kernel,
    new_table,
    prefetch,
    specialised,
)
from ...common.threads import Queue, claim, new_queue
from ..belief.scans import Scan
from ..geometry import Floats, pose_of
from ..mapping import MapSettings
from ..observation import OBSERVATION, PICTURE, draw_view
from ..tasks.base import Task
from ..truth.building import prepare
from ..worlds.sets import Generated
from .conditions import Conditions
from .simulation import Simulation
from .step import REPORT, Episode, advance

SKIP, DRAW, STEP = 0, 1, 2
"""What `work` does with an env: nothing, only draw its `map` observation, or step it too."""
Pictures = NDArray[np.uint8]
_CACHED = 12  # envs whose surroundings stay in the cache from one step to the next
_NEAR = 26  # cells that a move and a scan usually reach


class _InView(NamedTuple):
    """The rays of a lidar that has a blind sector, among the bearings of its scans."""

    bearings: Floats
    order: NDArray[np.int64]

    def copy(self) -> Floats:
        return self.bearings.take(self.order, -1)


class Batch:
    """Simulations that one compiled call steps. A single env is a batch of one, so both run the
    same machine code, and agree to the last bit.

    Attributes:
        conditions: those with which every simulation begins.
        reports: a `REPORT` for each.
        robots: the same, unless they are teams. Set `action`, step, and read the rest.
        scans: each one's ranges, and which of them were measured.
        pictures: each one's `map` observation. It can be replaced by a fresh array at any time.
        infos: each task's `info`.
    """

    Simulation: ClassVar[Any] = Simulation

    def __init__(self, kind: type[Task], keywords: dict[str, Any], size: int) -> None:
        self.kind, self.size = kind, size
        self.conditions = Conditions(kind.Settings, keywords)
        if not isinstance(first := self.conditions.plans.members[0], Generated):
            prepare(first, self.conditions.settings.robot.radius)  # it may have no room for a robot

    def allocate(self) -> None:
        """Make the simulations, once their memory is known to suffice."""
        self.simulations = [self.Simulation(self.kind, self.conditions) for _ in range(self.size)]
        for simulation in self.simulations:
            simulation.belief.map.is_cold = self.size > _CACHED
        self.map_settings: MapSettings = self.simulations[0].belief.map.settings
        self._held: list[list[Episode]] = [[]] * self.size
        self.reports = np.zeros(self.size, REPORT)
        self._allocate_robots(len(self.map_settings.new_scan().ranges))
        self.infos: dict[str, NDArray[Any]] = {}
        self._episodes: Any = None
        self._no_queue, self._no_orders = new_queue(0, 0), np.zeros(0, np.uint8)

    def _allocate_robots(self, bearings: int) -> None:
        self.robots, self.scans = self.reports, np.zeros((self.size, 2, bearings), np.float32)
        self.pictures = np.zeros((self.size, *PICTURE), np.uint8)
        self._sensed: Any = self.scans

    def _kernel(self) -> Any:
        return _run

    def observed(self, envs: int | slice) -> dict[str, Any]:
        """For each part of the observation of those envs, something to `copy` after each step."""
        parts: dict[str, Any] = {name: self.robots[name][envs] for name, *_ in OBSERVATION}
        lidar, scans = self.map_settings.lidar, self.scans[envs]
        for key, part in (self.map_settings.key, scans[..., 0, :]), ("measured", scans[..., 1, :]):
            parts[key] = (
                _InView(part, lidar.order) if lidar and lidar.rays < part.shape[-1] else part
            )
        return parts | {"map": self.pictures[envs]}

    def noted(self, envs: int | slice) -> dict[str, NDArray[Any]]:
        """The same for the arrays in `info`."""
        return {"true_pose": self.robots["true_pose"][envs]}

    def reset(self, index: int, rng: np.random.Generator, options: dict[str, Any]) -> None:
        """Start a new episode in one simulation, and take its first scan."""
        self.simulations[index].reset(rng, options)
        self.reports[index] = self.robots[index] = 0
        self.refresh(index)
        self.step(index)

    def step(self, index: int) -> None:
        """Step one simulation."""
        if self._run(
            self._episodes,
            self.reports,
            self._sensed,
            self.pictures,
            self._no_orders,
            self._no_queue,
            index,
        ):
            self.attend(index)

    def work(self, orders: NDArray[np.uint8], queue: Queue) -> None:
        """Carry out the orders for the simulations that this thread claims. Then `attend`."""
        self._run(self._episodes, self.reports, self._sensed, self.pictures, orders, queue, -1)

    def attend(self, index: int) -> None:
        """Do what a report asks of Python."""
        if self.reports[index]["needs_locating"]:
            if self._locate(index):
                self.refresh(index)
            self.step(index)
        else:
            self.simulations[index].attend(self.reports[index])
            self.refresh(index)

    def _locate(self, index: int) -> bool:
        report, (ranges, measured) = self.reports[index], self.scans[index]
        scan = Scan(ranges, measured, self.map_settings.reach)
        return self.simulations[index].locate(0, report, scan, report["collision"][0] > 0)

    def refresh(self, index: int) -> None:
        """Hand the kernel a simulation's episodes again, after they were outdated."""
        simulation = self.simulations[index]
        episodes = simulation.episodes
        if self._episodes is None:
            self._episodes = new_table(episodes[0], self.size * len(episodes))
            arguments = self.reports, self._sensed, self.pictures, self._no_orders, self._no_queue
            self._run = specialised(self._kernel(), self._episodes, *arguments, 0)
            self._put = specialised(_put, self._episodes, 0, episodes[0])
        self._held[index] = episodes
        for place, episode in enumerate(episodes, index * len(episodes)):
            self._put(self._episodes, place, episode)
        for name, value in simulation.info().items():
            if name not in self.infos:
                self.infos[name] = np.full(self.size, value)
            elif not np.can_cast(np.asarray(value).dtype, self.infos[name].dtype):
                self.infos[name] = self.infos[name].astype(type(value))
            self.infos[name][index] = value
        if "lost" in self.infos:  # this episode may have no prior map
            self.infos["lost"][index] = simulation.lost

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_episodes": None, "_run": None, "_put": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for index, simulation in enumerate(self.simulations):
            if hasattr(simulation, "rules"):
                self.refresh(index)


@hot_kernel
def _run(
    episodes: list[Episode],
    reports: NDArray[Any],
    scans: Floats,
    pictures: Pictures,
    orders: NDArray[np.uint8],
    queue: Queue,
    only: int,
) -> bool:
    """Step `only` that env, or else follow `orders`. Says whether the last wants attention."""
    first, last = (only, only + 1) if only >= 0 else claim(queue, 0, 1)
    wanted = False
    while first < last:
        for index in range(first, last):
            order = STEP if only >= 0 else orders[index]
            if order == SKIP:
                continue
            # While this env is stepped, the next ones are on their way from memory.
            warms = len(reports) > _CACHED and index + 1 < last and orders[index + 1] == STEP
            if warms:
                (terrain, _), _, robot, _, _ = episodes[index + 1]
                _warm_around(terrain.codes, terrain.resolution, robot.pose)
                _warm(np.int64(reports[index + 1 :].ctypes.data), reports.itemsize)
                _warm(np.int64(scans[index + 1].ctypes.data), scans.strides[0])
            if warms and index + 2 < last:
                _warm_records(episodes[index + 2])
                start = address_in(episodes, index + 3)
                _warm(start, address_in(episodes, index + 4) - start)
            episode, report = episodes[index], reports[index]
            if order == STEP:
                advance(episode, report, scans[index])
            if warms:
                _, coverage, robot, _, _ = episodes[index + 1]
                _warm_around(coverage.samples, coverage.sight.pitch, robot.pose)
            if not report["needs_locating"]:
                draw_view(episode.belief.map.grid, pose_of(episode.belief.pose), pictures[index])
            wanted = report["needs_locating"] or report["needs_room"] or report["at_milestone"]
        first, last = (0, 0) if only >= 0 else claim(queue, last - first, 1)
    return wanted


@hot_kernel
def _warm(address: Any, size: int) -> None:
    for line in range(address & -LINE, address + size, LINE):
        prefetch(line)


@hot_kernel
def _warm_around(cells: NDArray[np.uint8], side: float, pose: NDArray[np.float64]) -> None:
    row, column = int(pose[1] / side), int(pose[0] / side)
    for up in range(max(row - _NEAR, 0), min(row + _NEAR, len(cells))):
        _warm(np.int64(cells.ctypes.data) + up * cells.shape[1] + column - _NEAR, 2 * _NEAR)


@merged_kernel
def _warm_records(episode: Episode) -> None:
    robot, belief = episode.robot, episode.belief
    for address in (
        robot.pose.ctypes.data,
        robot.noise.ctypes.data,
        belief.pose.ctypes.data,
        belief.reckoned.ctypes.data,
        belief.scan.ranges.ctypes.data,
        belief.scan.measured.ctypes.data,
        belief.tally.ctypes.data,
        belief.map.grid.ledger.ctypes.data,
    ):
        prefetch(np.int64(address))


@hot_kernel
def _put(episodes: list[Episode], index: int, episode: Episode) -> None:
    episodes[index] = episode
