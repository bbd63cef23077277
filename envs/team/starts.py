"""Where a team starts."""

import math
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..sonar.geometry import Pose
from ..sonar.truth.body import find_start
from ..sonar.truth.building import Building
from ..sonar.worlds.masks import Mask, connected
from .settings import TeamSettings

_ROOMY, _TIGHT = 0.4, 0.01  # metres between two bodies
_FIRST_LOOK = 1.5  # metres around the first robot
_CANDIDATES = 1024

Points = NDArray[np.complex128]


def find_starts(
    building: Building, settings: TeamSettings, rng: np.random.Generator, given: Any
) -> tuple[list[Pose], Mask]:
    """A pose on the grid for each robot, and the region that they stand in.

    `given` is a pose in the world for each, or only the first's, or None.
    """
    if isinstance(given, list | tuple | np.ndarray) and len(given) and np.ndim(given[0]):
        return _checked(building, settings.robots, rng, given)
    first, region = find_start(building, rng, given)
    if settings.robots == 1:
        return [first], region
    choose = _apart if settings.apart else _together
    spots = choose(building, region, first, settings.robots, rng)
    if len(spots) < settings.robots:  # wall to wall, which packs them best
        everywhere = _centres(building, np.flatnonzero(region), region.shape)
        spots = _spaced(first, everywhere, settings.robots, 2 * building.radius + _TIGHT)
    if len(spots) < settings.robots:
        raise ValueError(
            f"{building.plan.name} has room for about {len(spots)} robots of radius "
            f"{building.radius} m, not {settings.robots}. Use fewer robots, or a larger floor."
        )
    return [
        first,
        *((at.real, at.imag, rng.uniform(-math.pi, math.pi)) for at in spots[1:]),
    ], region


def _checked(
    building: Building, robots: int, rng: np.random.Generator, given: Any
) -> tuple[list[Pose], Mask]:
    if len(given) != robots:
        raise ValueError(
            f"start has {len(given)} poses for {robots} robots. Give (x, y, heading) for each, "
            "or just one pose for the team to gather around."
        )
    poses, regions = [], []
    for robot, pose in enumerate(given):
        try:
            start, region = find_start(building, rng, pose)
        except ValueError as error:
            raise ValueError(f"Robot {robot}: {error}") from None
        poses.append(start)
        regions.append(region)
        if region is not regions[0] and not (region & regions[0]).any():
            raise ValueError(f"No way leads from robot 0's start to robot {robot}'s. Move one.")
    for one, other in combinations(range(robots), 2):
        if (gap := math.dist(poses[one][:2], poses[other][:2])) < 2 * building.radius - 1e-9:
            raise ValueError(
                f"The starts of robots {one} and {other} overlap: they are {gap:.2f} m apart. "
                f"Put them at least {2 * building.radius:g} m apart."
            )
    return poses, regions[0]


def _together(
    building: Building, region: Mask, first: Pose, count: int, rng: np.random.Generator
) -> list[complex]:
    """The nearest spots to which a short way leads, so that no wall divides the team."""
    cell, span = building.foothold(*first[:2]), _FIRST_LOOK / building.resolution
    assert cell is not None
    while True:
        bottom, left = (max(index - int(span), 0) for index in cell)
        window = np.pad(region[bottom : cell[0] + int(span), left : cell[1] + int(span)], 1)
        near = np.flatnonzero(connected(window, cell[0] - bottom + 1, cell[1] - left + 1))
        points = _centres(building, near, window.shape)
        points += complex(left - 1, bottom - 1) * building.resolution
        order = np.abs(points - complex(*first[:2])) + rng.uniform(0, _ROOMY / 2, len(points))
        spots = _spaced(first, points[order.argsort()], count, 2 * building.radius + _ROOMY)
        if len(spots) == count or span > max(region.shape):
            return spots
        span *= 1.5


def _apart(
    building: Building, region: Mask, first: Pose, count: int, rng: np.random.Generator
) -> list[complex]:
    """Random spots, each with about half of its share of the floor to itself."""
    cells = np.flatnonzero(region)
    gap = building.resolution * math.sqrt(len(cells) / count) / 2
    points = _centres(building, rng.choice(cells, _CANDIDATES), region.shape)
    return _spaced(first, points, count, max(gap, 2 * building.radius + _ROOMY))


def _centres(building: Building, cells: NDArray[np.intp], shape: tuple[int, ...]) -> Points:
    rows, columns = np.divmod(cells, shape[1])
    return (columns + 1j * rows + (0.5 + 0.5j)) * building.resolution


def _spaced(first: Pose, points: Points, count: int, gap: float) -> list[complex]:
    """The first robot's spot, then each of `points` that is `gap` metres from all before it."""
    spots = [complex(*first[:2])]
    while len(spots) < count and len(points := points[np.abs(points - spots[-1]) >= gap]):
        spots.append(complex(points[0]))
    return spots
