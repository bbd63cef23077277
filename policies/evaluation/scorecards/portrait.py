"""The end of an episode in one picture: the robot's map, over the true walls, with its path."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from ....envs.sonar.episodes.simulation import Simulation
from ....envs.sonar.geometry import CELL, compose, relative
from ....envs.sonar.settings import ARRIVAL_RADIUS
from ....envs.sonar.viewer.colours import robot_colour
from ....envs.sonar.worlds import FREE

LEGEND = (
    "The robot's map is white where it believes that it can stand, grey where it knows nothing, "
    "and dark where it expects to collide. Over it lie the truth: the edge of the floor in blue, "
    "the path in red from a green start, collisions in yellow, and any goal as a green ring."
)
_SIDES = 520, 900  # pixels: the longer side of a small building, and of a large one
_SHADES = np.interp(np.arange(256), (0, 127, 255), (255, 200, 70)).astype(np.uint8)
_WALL, _START, _BUMP = (40, 115, 205), (30, 160, 60), (255, 200, 0)


def portrait(
    simulation: Simulation, poses: Iterable[Any], bumps: Iterable[int]
) -> NDArray[np.uint8]:
    """`poses` are the true ones in the world's frame, step by step and within that robot by robot.

    `bumps` index those of collisions.
    """
    building = simulation.building
    metres = np.multiply(building.cells.shape[::-1], building.resolution)
    scale = np.clip(metres.max() / CELL, *_SIDES) / metres.max()
    width, height = np.maximum(metres * scale, 1).round().astype(int).tolist()

    # PIL asks where the picture's origin, and its two axes, lie in the map's cells.
    sonar_map = simulation.belief.map
    corner = compose(simulation.start, (*sonar_map.origin, 0.0))
    x, y, turn = relative(corner, (0.0, 0.0, 0.0))
    cos, sin = np.cos(turn) / scale, np.sin(turn) / scale
    affine = np.divide((cos, -sin, x, sin, cos, y), CELL).tolist()
    shades = Image.fromarray(_SHADES[(sonar_map.model * 255).astype(np.uint8)])
    image = shades.transform((width, height), Image.Transform.AFFINE, affine, fillcolor=200)
    image = image.convert("RGB")
    free = Image.fromarray(building.cells == FREE).convert("L")
    free = free.resize(image.size, Image.Resampling.BOX)
    image.paste(_WALL, mask=ImageChops.subtract(free.filter(ImageFilter.MaxFilter(5)), free))

    pen = ImageDraw.Draw(image)
    places = (building.to_grid((x, y, heading)) for x, y, heading in poses)
    path = [(scale * x, scale * y) for x, y, _ in places]
    robots = len(simulation.robots)
    for robot in range(robots):
        pen.line(path[robot::robots], robot_colour(robot), width=2)
    for index in bumps:
        pen.circle(path[index], 2.5, _BUMP)
    for start in path[:robots]:
        pen.circle(start, 6 if robots == 1 else 4, _START, "white")
    for x, y in simulation.goals:
        pen.circle((scale * x, scale * y), max(ARRIVAL_RADIUS * scale, 7), outline=_START, width=3)
    return np.asarray(image)[::-1]
