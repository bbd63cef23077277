"""Following walls from scan to scan, each with a Kalman filter.

As the robot drives along a wall, the change in its distance tells its bearing, however ragged the
wall and however blunt the sonar.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....common.kernels import hot_kernel
from ....geometry import Pose, wrap

_WALL = np.dtype(
    [
        *(
            (name, "f8")
            for name in ("bearing", "distance", "askew", "shared", "apart", "length", "seen")
        ),
        *((name, "i8") for name in ("step", "sightings")),
    ]
)
"""As the robot sees it, with the covariance of those two; the metres and the `sightings` since its
bearing was last used; and at which bearing and step it was last `seen`."""
Walls = NDArray[Any]

_BLUR, _ROUGH = math.radians(6) ** 2, 0.02**2  # the variances of a sighting
_SLIP = 0.03  # of each metre
_GATE, _GAP = 5.0, 2  # the squared misfit, and the steps, up to which a sighting continues a wall
_FOLLOWED = 16  # walls at once
_LONG, _FEWEST = 3.0, 3  # the metres and sightings from which a wall's bearing is worth using


def new_walls() -> Walls:
    """Room for those in sight."""
    return np.zeros(_FOLLOWED, _WALL)


@hot_kernel
def pass_walls(walls: Walls, motion: Pose, variance: float) -> None:
    """Follow a move of the robot, whose turn has that `variance`."""
    for wall in walls:
        if not wall["sightings"]:
            continue
        cos, sin = math.cos(wall["bearing"]), math.sin(wall["bearing"])
        nearer, along = motion[0] * cos + motion[1] * sin, motion[1] * cos - motion[0] * sin
        wall["bearing"], wall["distance"] = wall["bearing"] - motion[2], wall["distance"] - nearer
        wall["askew"] += variance
        wall["apart"] += (
            along * (along * wall["askew"] - 2 * wall["shared"]) + (_SLIP * nearer) ** 2
        )
        wall["shared"] -= along * wall["askew"]
        wall["length"], wall["seen"] = wall["length"] + along, wall["seen"] - motion[2]


@hot_kernel
def wall_of(walls: Walls, sighting: Any) -> Any:
    """The wall that a sighting continues, or else a new one, which was `seen` at NaN."""
    step, best, least, oldest = sighting["step"], -1, _GATE, walls[0]
    for index, wall in enumerate(walls):
        oldest = wall if wall["step"] < oldest["step"] else oldest
        wall["sightings"] *= step - wall["step"] <= _GAP
        if wall["sightings"] and wall["step"] < step:
            turn, gap, by_turn, by_gap, _ = _misfit(wall, sighting)
            misfit = turn * by_turn + gap * by_gap
            best, least = (index, misfit) if misfit < least else (best, least)
    wall = oldest if best < 0 else walls[best]
    if best < 0:
        wall["bearing"], wall["distance"] = sighting["bearing"], sighting["distance"]
        wall["askew"], wall["shared"], wall["apart"] = _BLUR, 0.0, _ROUGH
        wall["length"], wall["seen"], wall["sightings"] = 0.0, math.nan, 0
    else:
        turn, _, by_turn, by_gap, scale = _misfit(wall, sighting)
        wall["bearing"] += turn - _BLUR * by_turn
        wall["distance"] = sighting["distance"] - _ROUGH * by_gap
        wall["askew"], wall["shared"], wall["apart"] = (
            _BLUR - _BLUR**2 * (wall["apart"] + _ROUGH) * scale,
            _BLUR * _ROUGH * wall["shared"] * scale,
            _ROUGH - _ROUGH**2 * (wall["askew"] + _BLUR) * scale,
        )
    wall["step"], wall["sightings"] = step, wall["sightings"] + 1
    return wall


@hot_kernel
def take_bearing(wall: Any) -> bool:
    """Whether a wall has become long enough to use its bearing. If so, that is measured anew."""
    is_long = wall["sightings"] >= _FEWEST and abs(wall["length"]) > _LONG
    if is_long:
        wall["length"], wall["sightings"], wall["askew"], wall["shared"] = 0.0, 1, _BLUR, 0.0
    return is_long


@hot_kernel
def _misfit(wall: Any, sighting: Any) -> tuple[float, float, float, float, float]:
    """In bearing and in distance; the same over their covariance; and over its determinant."""
    turn, gap = wrap(sighting["bearing"] - wall["bearing"]), sighting["distance"] - wall["distance"]
    askew, shared, apart = wall["askew"] + _BLUR, wall["shared"], wall["apart"] + _ROUGH
    scale = 1 / (askew * apart - shared**2)
    return (
        turn,
        gap,
        (turn * apart - gap * shared) * scale,
        (gap * askew - turn * shared) * scale,
        scale,
    )
