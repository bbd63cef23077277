"""The spots that a tour may stop at, the moves between them, and the floor that each one shows."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.common.kernels import hot_kernel
from ....envs.sonar.episodes.simulation import Simulation
from ....envs.sonar.geometry import STRIDE
from ....envs.sonar.truth.coverage import UNSEEN, Coverage, look
from ....envs.sonar.truth.motion import fits, free_run
from ....envs.sonar.worlds.rays import RAYS, aim, cast, new_rays
from ....envs.sonar.worlds.terrain import Terrain

PITCH = 0.316
"""Metres between spots: three along and one across is a move of just under a metre."""
THINNING = 3
"""A tour is planned on every third of coverage's samples, each way."""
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


def new_lattice(simulation: Simulation) -> Lattice:
    """The lattice over the floor that the robot can reach."""
    from scipy.spatial import KDTree

    building, coverage = simulation.building, simulation.episode.coverage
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

    numbers = np.full(coverage.samples.shape, -1, np.int32)
    thinned = numbers[::THINNING, ::THINNING]
    unseen = coverage.samples[::THINNING, ::THINNING] == UNSEEN
    thinned[unseen] = np.arange(count := np.count_nonzero(unseen))
    reach = simulation.belief.map.settings.reach
    most = math.ceil(math.pi * (reach / (THINNING * coverage.sight.pitch) + 1) ** 2)
    shows, blank = np.full((len(points), most), -1, np.int32), coverage.samples.copy()
    _survey(terrain, coverage._replace(samples=blank), reach, points, numbers, shows)
    return Lattice(points, moves, shows, int(count))


def seen_along(simulation: Simulation, points: Points) -> int:
    """Exactly how many of coverage's unseen samples the scans from `points` would show."""
    coverage, reach = simulation.episode.coverage, simulation.belief.map.settings.reach
    copy = coverage._replace(samples=coverage.samples.copy())
    return sum(_scan(simulation.building.terrain, copy, reach, x, y) for x, y in points.tolist())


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
def _scan(terrain: Terrain, coverage: Coverage, reach: float, x: float, y: float) -> int:
    rays = new_rays()
    aim(rays, 0, x, y, 0, RAYS)
    cast(terrain, rays, RAYS, reach)
    return look(coverage, x, y, rays.depth, False)


@hot_kernel
def _survey(
    terrain: Terrain,
    coverage: Coverage,
    reach: float,
    points: Points,
    numbers: Indices,
    shows: Indices,
) -> None:
    """Scan from each spot, note the numbered samples that this marks, and unmark them."""
    samples, span = coverage.samples, coverage.margin + 1
    for spot in range(len(points)):
        x, y, count = points[spot, 0], points[spot, 1], 0
        _scan(terrain, coverage, reach, x, y)
        row, column = int(y / coverage.sight.pitch), int(x / coverage.sight.pitch)
        for up in range(max(row - span, 0), min(row + span + 2, samples.shape[0])):
            for right in range(max(column - span, 0), min(column + span + 2, samples.shape[1])):
                if numbers[up, right] >= 0 and samples[up, right] != UNSEEN:
                    shows[spot, count], samples[up, right] = numbers[up, right], UNSEEN
                    count += 1
