"""The spaces, and the observation as it is drawn from belief."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..common.kernels import LINE, flat, hot_kernel, prefetch, scratch
from .belief.cells import Grid, evidence_of, gather, known_box, saturated, saturation, shade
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
_BAND = 4 * VIEW  # pixels that are drawn at once, so that the work stays in the cache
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


def checked_action(action: Any) -> tuple[float, float]:
    """`action` as two finite numbers."""
    try:
        turn, drive = np.asarray(action, np.float32).tolist()
        if math.isfinite(turn + drive):
            return turn, drive
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"An action is two finite numbers from -1 to 1, (turn, drive), not {action!r}."
    )


def as_actions(actions: Any, shape: tuple[int, ...]) -> NDArray[np.float32] | None:
    """An array of that `shape` with two finite numbers at each place, or None if it is not one."""
    with suppress(TypeError, ValueError):
        moves = np.asarray(actions, np.float32)
        if moves.shape == (*shape, 2) and np.isfinite(moves).all():
            return moves
    return None


@hot_kernel
def to_move(action: NDArray[np.float32] | tuple[float, float]) -> tuple[float, float]:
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
    """M and saturated confidence around the robot, heading up."""
    ledger, known, width = grid.ledger[0], known_box(grid), np.int32(grid.cells.shape[1])
    # Positions are whole multiples of 2⁻¹⁶ cells from the robot's own, so they add exactly.
    pitch = 2**16 * PIXEL / CELL
    cos, sin = round(pitch * math.cos(pose[2])), round(pitch * math.sin(pose[2]))
    x, y = round(2**16 * (pose[0] / CELL + 0.5)), round(2**16 * (pose[1] / CELL + 0.5))
    row = np.int32(ledger["row"] + (y >> 16) - known.bottom)
    column = np.int32(ledger["column"] + (x >> 16) - known.left)
    rows, columns = np.uint32(known.height), np.uint32(known.width)
    first = np.int32(known.bottom * width + known.left)
    corner_x = (x & 0xFFFF) + (VIEW - 1) * (cos - sin) // 2
    corner_y = (y & 0xFFFF) + (VIEW - 1) * (sin + cos) // 2
    cells, words = scratch(_BAND, np.uint32), scratch(_BAND, np.int32)
    top_x, top_y = scratch(_BAND, np.int32), scratch(_BAND, np.int32)
    for down in range(_BAND // VIEW):
        for across in range(picture.shape[2]):
            top_x[down * VIEW + across] = corner_x + across * sin - down * cos
            top_y[down * VIEW + across] = corner_y - across * cos - down * sin
    stored, pixels, factor = flat(grid.cells), flat(picture), saturation(grid)
    for band in range(_PIXELS // _BAND):
        down = band * (_BAND // VIEW)
        for line in range(0, _BAND, LINE):
            prefetch(np.int64(picture.ctypes.data) + band * _BAND + line)
            prefetch(np.int64(picture.ctypes.data) + band * _BAND + line + _PIXELS)
        for at in range(_BAND):
            at_x, at_y = np.int32(top_x[at] - down * cos), np.int32(top_y[at] - down * sin)
            at_row, at_column = np.int32(row + (at_y >> 16)), np.int32(column + (at_x >> 16))
            is_inside = (np.uint32(at_row) < rows) & (np.uint32(at_column) < columns)
            cell = np.int32(first + np.int32(at_row * width) + at_column)
            cells[at] = cell if is_inside else np.int32(0)  # which is unknown
        gather(stored, cells, words, _BAND)
        for at in range(_BAND):
            pixels[band * _BAND + at] = shade(words[at])
            pixels[_PIXELS + band * _BAND + at] = saturated(evidence_of(words[at]), factor)
