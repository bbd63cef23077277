"""People who walk about. They echo, the robot can bump into them, and they never bump into it."""

import math

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from ..geometry import run_to_disc
from ..worlds.masks import Mask
from ..worlds.terrain import Terrain
from .building import Building
from .motion import free_run
from .noise import Stream, uniform

People = NDArray[np.float64]
"""A row a person: x, y and heading on the grid."""

PERSON_RADIUS = 0.18
_SPEED = 0.5  # metres per second, pauses included
_PERSONAL_SPACE = 0.3  # metres that they keep from the robot


def place_people(
    building: Building,
    region: Mask,
    count: int,
    robot: tuple[float, float],
    rng: np.random.Generator,
) -> People:
    """`count` people anywhere in `region`, clear of the robot."""
    people: list[tuple[float, float, float]] = []
    clearance = building.radius + PERSON_RADIUS + _PERSONAL_SPACE
    for _ in range(100 * count):
        spot = building.random_spot(region, rng)
        if math.dist(spot, robot) > clearance:
            people.append((*spot, rng.uniform(-math.pi, math.pi)))
        if len(people) == count:
            break
    if len(people) < count:
        raise ValueError(f"{building.plan.name} has no room for people beside the robot.")
    return np.array(people, float).reshape(count, 3)


@hot_kernel
def walk(
    terrain: Terrain,
    people: People,
    seconds: float,
    robot: tuple[float, float, float],
    stream: Stream,
) -> None:
    """Each goes straight on, and picks a new direction where a wall or the robot stops them.

    `robot` is its x, y and radius.
    """
    radius = min(PERSON_RADIUS, robot[2])  # they start where the robot fits
    for person in people:
        x, y, heading = person[0], person[1], person[2]
        cos, sin, wish = math.cos(heading), math.sin(heading), _SPEED * seconds
        shy = robot[2] + PERSON_RADIUS + _PERSONAL_SPACE
        run = min(wish, run_to_disc(robot[0] - x, robot[1] - y, cos, sin, shy))
        run = free_run(terrain, x, y, cos, sin, radius, run)
        person[0], person[1] = x + run * cos, y + run * sin
        if run < wish:
            person[2] = math.tau * uniform(stream)
