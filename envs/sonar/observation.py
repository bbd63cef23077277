"""The spaces, and the observation as it is drawn from belief."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..common.kernels import hot_kernel, prefetch, scratch
from .belief.cells import Grid, evidence_of, saturated, saturation, shade
from .belief.robot import BeliefState
from .geometry import (
    CELL,
    PIXEL,
    POSE_UNIT,
    STRIDE,
    VIEW,
    Pose,
    as_observed,
    pose_of,
    relative,
)
from .mapping import MapSettings

Observation = dict[str, NDArray[Any]]

_PIXELS = VIEW**2
_FURTHEST = 1000.0  # units; spaces must be bounded

OBSERVATION = [
    ("collision", "f4", (1,)),
    ("goal", "f4", (3,)),
    ("pose", "f4", (4,)),
]
"""The fields of a record that `observe` fills. The others are the scan, and `draw_view`'s `map`."""
PICTURE = (2, VIEW, VIEW)


def action_space() -> spaces.Space[Any]:
    """Turn by -π to π, then drive 0 to 1 m."""
    return spaces.Box(-1, 1, (2,), np.float32)


def observation_space(sensor: MapSettings = MapSettings(), *, goal: bool = False) -> Any:  # noqa: B008
    """The same in every world and for every body, by default with a sonar."""
    edge = np.array([_FURTHEST, _FURTHEST, 1, 1], np.float32)
    parts: dict[str, spaces.Space[Any]] = {
        sensor.key: spaces.Box(0, 1, (sensor.rays,), np.float32),
        "measured": spaces.Box(0, 1, (sensor.rays,), np.float32),
        "map": spaces.Box(0, 255, PICTURE, np.uint8),
        "pose": spaces.Box(-edge, edge),
        "collision": spaces.Box(0, 1, (1,), np.float32),
    }
    if goal:
        parts["goal"] = spaces.Box(np.array([0, -1, -1], np.float32), edge[1:])
    return spaces.Dict(parts)


def checked_action(action: Any) -> NDArray[np.float32]:
    """`action` as two finite numbers."""
    try:
        values = np.asarray(action, np.float32)
        if values.shape == (2,) and math.isfinite(values.item(0) + values.item(1)):
            return values
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"An action is two finite numbers from -1 to 1, (turn, drive), not {action!r}."
    )


@hot_kernel
def to_move(action: NDArray[np.float32]) -> tuple[float, float]:
    """The turn in radians and the distance in metres. An action out of range is clipped."""
    turn, drive = (
        min(max(np.float64(action[0]), -1.0), 1.0),
        min(max(np.float64(action[1]), -1.0), 1.0),
    )
    return float(math.pi * turn), float(STRIDE * (drive + 1) / 2)


def to_action(turn: float, distance: float) -> NDArray[np.float32]:
    """The inverse of `to_move`."""
    turn, drive = math.remainder(turn, math.tau) / math.pi, 2 * distance / STRIDE - 1
    return np.array([turn, min(max(drive, -1), 1)], np.float32)


def observed_pose(observation: Observation) -> Pose:
    """The estimated pose in metres and radians."""
    x, y, cos, sin = observation["pose"].tolist()
    return x * POSE_UNIT, y * POSE_UNIT, math.atan2(sin, cos)


@hot_kernel
def observe(belief: BeliefState, collided: bool, record: Any) -> None:
    """Fill a record that has the fields of `OBSERVATION`, all but `goal`."""
    for index, value in enumerate(as_observed(pose_of(belief.pose))):
        record["pose"][index] = min(max(value, -_FURTHEST), _FURTHEST)
    record["collision"][0] = collided


@hot_kernel
def observe_goal(pose: Pose, goal: Pose, record: Any) -> None:
    """Fill the record's `goal`, from the estimated pose. A lost robot's is NaN, and shows as 0."""
    ahead, left, _ = (0.0, 0.0, 0.0) if math.isnan(goal[0]) else relative(pose, goal)
    distance = math.sqrt(ahead**2 + left**2)
    record["goal"][0] = min(distance / POSE_UNIT, _FURTHEST)
    record["goal"][1], record["goal"][2] = (
        (ahead / distance, left / distance) if distance else (1.0, 0.0)
    )


@hot_kernel
def draw_view(grid: Grid, pose: Pose, picture: NDArray[np.uint8]) -> None:
    """M and saturated confidence around the robot, heading up. Off the grid, its edge repeats."""
    ledger, (height, width) = grid.ledger[0], grid.cells.shape
    # Positions are whole multiples of 2⁻¹⁶ cells from the robot's own, so they add exactly.
    pitch = 2**16 * PIXEL / CELL
    cos, sin = round(pitch * math.cos(pose[2])), round(pitch * math.sin(pose[2]))
    x, y = round(2**16 * (pose[0] / CELL + 0.5)), round(2**16 * (pose[1] / CELL + 0.5))
    row, column = np.int32(ledger["row"] + (y >> 16)), np.int32(ledger["column"] + (x >> 16))
    corner_x = (x & 0xFFFF) + (VIEW - 1) * (cos - sin) // 2
    corner_y = (y & 0xFFFF) + (VIEW - 1) * (sin + cos) // 2
    cells, words = scratch(_PIXELS, np.uint32), scratch(_PIXELS, np.int32)
    for down in range(VIEW):
        for across in range(VIEW):
            at_x = np.int32(corner_x - down * cos + across * sin)
            at_y = np.int32(corner_y - down * sin - across * cos)
            at_column = _clamp(np.int32(column + (at_x >> 16)), np.int32(width - 1))
            at_row = _clamp(np.int32(row + (at_y >> 16)), np.int32(height - 1))
            cells[down * VIEW + across] = at_row * width + at_column
    stored, pixels, factor = grid.cells.flat, picture.flat, saturation(grid)
    for block in range(0, _PIXELS, 32):
        # This also keeps the compiler from gathering, which is slower than one cell at a time.
        prefetch(np.int64(picture.ctypes.data) + 2 * block)
        for pixel in range(block, block + 32):
            words[pixel] = stored[cells[pixel]]
    for pixel in range(_PIXELS):
        pixels[pixel] = shade(words[pixel])
        pixels[_PIXELS + pixel] = saturated(evidence_of(words[pixel]), factor)


@hot_kernel
def _clamp(index: np.int32, last: np.int32) -> np.int32:
    return min(max(index, np.int32(0)), last)
