"""The spots that a tour may stop at, the moves between them, and the floor that each one shows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.common.kernels import hot_kernel
from ....envs.sonar.belief.lidar import LidarLayout
from ....envs.sonar.episodes.simulation import Simulation
from ....envs.sonar.geometry import RANGE, STRIDE
from ....envs.sonar.truth.coverage import UNSEEN, Coverage
from ....envs.sonar.truth.lidar import lidar_of
from ....envs.sonar.truth.motion import fits, free_run
from ....envs.sonar.truth.people import NOBODY
from ....envs.sonar.truth.sensing import Sensor, survey
from ....envs.sonar.truth.sonar import Scene
from ....envs.sonar.worlds.terrain import Terrain

PITCH = 0.316
"""Metres between spots: three along and one across is a move of just under a metre."""
_THINNING = 3  # with a sonar, a tour is planned on every third of coverage's samples, each way
_MOST_MOVES = 49
_MARGIN = 0.002  # metres kept from the walls, since actions are rounded

Indices = NDArray[np.int32]
Points = NDArray[np.float64]


class Lattice(NamedTuple):
    """Spot 0 is where the robot stands. The rows of `moves` and `shows` end at their first -1."""

    points: Points
    """[spot]: x and y on the building's grid."""
    moves: Indices
    """[spot]: those that one straight move reaches."""
    shows: Indices
    """[spot]: the thinned samples of unseen floor that are in sight from it."""
    samples: int


class _Eye(NamedTuple):
    sensor: Sensor
    scene: Scene
    reach: float
    thinning: int


def thinning(simulation: Simulation) -> int:
    """The samples of coverage, each way, that one of the lattice's stands for."""
    return max(round(_THINNING * (simulation.belief.map.settings.reach / RANGE) ** 0.7), _THINNING)


def _eye(simulation: Simulation) -> _Eye:
    scene, reach = Scene(simulation.building.terrain, NOBODY), simulation.belief.map.settings.reach
    sensor, layout = simulation.robots[0].sensor, simulation.belief.map.settings.lidar
    if layout:  # a spot has no heading, so what a blind sector misses is left to the next plan
        sensor = lidar_of(LidarLayout(layout.bearings), 0.0, 0.0)
    return _Eye(sensor, scene, reach, thinning(simulation))


def new_lattice(simulation: Simulation) -> Lattice:
    """The lattice over the floor that the robot can reach."""
    from scipy.spatial import KDTree

    building, coverage = simulation.building, simulation.coverage
    terrain, radius = building.terrain, building.radius + _MARGIN
    # Each square has its centre as a spot, or in a tight place its cell with the most room.
    cells = np.argwhere(simulation.region)
    cells = cells[np.argsort(terrain.codes[tuple(cells.T)], kind="stable")[::-1]]
    points = (cells[:, ::-1] + 0.5) * building.resolution
    squares, first = np.unique(np.floor(points / PITCH) @ (1, 1j), return_index=True)
    points = points[first]
    for index, centre in enumerate(((squares + (0.5 + 0.5j)) * PITCH).tolist()):
        if fits(terrain, centre.real, centre.imag, radius + 0.1):
            points[index] = centre.real, centre.imag
    points = np.vstack((simulation.pose[:2], points))

    _, near = KDTree(points).query(points, _MOST_MOVES, distance_upper_bound=STRIDE)
    moves = np.full((len(points), _MOST_MOVES), -1, np.int32)
    _link(terrain, points, np.array(near, np.int32), building.radius, moves)

    numbers, eye = np.full(coverage.samples.shape, -1, np.int32), _eye(simulation)
    thinned = numbers[:: eye.thinning, :: eye.thinning]
    unseen = coverage.samples[:: eye.thinning, :: eye.thinning] == UNSEEN
    thinned[unseen] = np.arange(count := np.count_nonzero(unseen))
    most = math.ceil(math.pi * (eye.reach / (eye.thinning * coverage.sight.pitch) + 1) ** 2)
    shows, blank = np.full((len(points), most), -1, np.int32), coverage.samples.copy()
    _survey(eye, coverage._replace(samples=blank), points, numbers, shows)
    return Lattice(points, moves, shows, int(count))


def seen_along(simulation: Simulation, points: Points) -> int:
    """How many of coverage's unseen samples the scans from `points` would show."""
    (sensor, scene, reach, _), coverage = _eye(simulation), simulation.coverage
    copy = coverage._replace(samples=coverage.samples.copy())
    return sum(survey(sensor, scene, copy, (x, y, 0.0), reach) for x, y in points.tolist())


@hot_kernel
def _link(terrain: Terrain, points: Points, near: Indices, radius: float, moves: Indices) -> None:
    """A move has to be clear both ways, so that a tour can be reversed."""
    for spot in range(len(points)):
        count = 0
        for other in near[spot]:
            if other < len(points):
                first, second = points[min(spot, other)], points[max(spot, other)]
                x, y = second[0] - first[0], second[1] - first[1]
                span, wide = math.hypot(x, y), radius + _MARGIN * (min(spot, other) > 0)
                if span > 0.01 and span == free_run(
                    terrain, first[0], first[1], x / span, y / span, wide, span
                ):
                    moves[spot, count] = other
                    count += 1


@hot_kernel
def _survey(
    eye: _Eye, coverage: Coverage, points: Points, numbers: Indices, shows: Indices
) -> None:
    """Scan from each spot, note the numbered samples that this marks, and unmark them."""
    samples, span, step = coverage.samples, coverage.margin + 1, eye.thinning
    for spot in range(len(points)):
        x, y, count = points[spot, 0], points[spot, 1], 0
        survey(eye.sensor, eye.scene, coverage, (x, y, 0.0), eye.reach)
        row, column = int(y / coverage.sight.pitch), int(x / coverage.sight.pitch)
        bottom, left = max(row - span, 0) // step * step, max(column - span, 0) // step * step
        for up in range(bottom, min(row + span + 2, samples.shape[0]), step):
            for right in range(left, min(column + span + 2, samples.shape[1]), step):
                if numbers[up, right] >= 0 and samples[up, right] != UNSEEN:
                    shows[spot, count], samples[up, right] = numbers[up, right], UNSEEN
                    count += 1
