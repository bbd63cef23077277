"""People who walk about. They echo, the robot can bump into them, and they never bump into it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from ..geometry import Pose, run_to_disc
from ..worlds.masks import Mask
from ..worlds.terrain import Terrain
from .building import Building
from .motion import free_run
from .noise import Stream, uniform

Discs = NDArray[np.float64]
"""A row for each person or robot: x, y and heading on the grid, and the radius."""
NOBODY: Discs = np.zeros((0, 4))

PERSON_RADIUS = 0.18
_SPEED = 0.5  # metres per second, pauses included
_PERSONAL_SPACE = 0.3  # metres that they keep from the robot


def place_people(
    building: Building,
    region: Mask,
    count: int,
    robots: list[Pose],
    rng: np.random.Generator,
) -> Discs:
    """`count` people anywhere in `region`, clear of the robots."""
    people: list[tuple[float, ...]] = []
    clearance = building.radius + PERSON_RADIUS + _PERSONAL_SPACE
    for _ in range(100 * count):
        spot = building.random_spot(region, rng)
        if all(math.dist(spot, robot[:2]) > clearance for robot in robots):
            people.append((*spot, rng.uniform(-math.pi, math.pi), PERSON_RADIUS))
        if len(people) == count:
            break
    if len(people) < count:
        raise ValueError(f"{building.plan.name} has no room for people beside the robot.")
    return np.array(people, float).reshape(count, 4)


@hot_kernel
def walk(
    terrain: Terrain, people: Discs, seconds: float, robots: Any, radius: float, stream: Stream
) -> None:
    """Each goes straight on, and picks a new direction where a wall or a robot stops them.

    `robots` are the poses of bodies of that `radius`.
    """
    shy = radius + PERSON_RADIUS + _PERSONAL_SPACE
    width = min(PERSON_RADIUS, radius)  # they start where a robot fits
    for person in people:
        x, y, heading = person[0], person[1], person[2]
        cos, sin = math.cos(heading), math.sin(heading)
        run = wish = _SPEED * seconds
        for robot in robots:
            run = min(run, run_to_disc(robot[0] - x, robot[1] - y, cos, sin, shy))
        run = free_run(terrain, x, y, cos, sin, width, run)
        person[0], person[1] = x + run * cos, y + run * sin
        if run < wish:
            person[2] = math.tau * uniform(stream)
