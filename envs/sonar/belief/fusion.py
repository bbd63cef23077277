"""Section 2's model M and cumulative confidence: adding a scan to the map."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...common.kernels import by_kind, flat, hot_kernel, inline_kernel, scratch
from ..geometry import CELL, STRIDE, Pose, compose
from ..worlds.fans import LANES, Box, Fan, new_fan
from .cells import (
    JOURNAL,
    Grid,
    Words,
    best_of,
    cell_of,
    evidence_of,
    gather,
    include,
    model_of,
    pack,
    rescale,
    rounding,
    saturated,
    saturation,
    scatter,
)
from .lidar import LidarModel, interpret_lidar, opinion_at
from .local import CHUNK, InverseModel, Local, interpret, new_local, opinion_of
from .local.stencil import WINDOW, box_of
from .scans import Scan
from .warming import PARTS, footprint, warm

LEEWAY = math.ceil(STRIDE / CELL) + 8
"""Cells kept on every side of a scan: for a move, and a correction of the pose."""
_TOUCH = np.float32(12)  # the weight of having stood on a cell, or having bumped into it
_CERTAIN = np.float32(0.99)  # the classic mapper's clamp, without which it could never unlearn
_TINY = np.float32(1e-6)
_LARGEST_SCALE = 16.0
_HALF, _ONE = np.float32(0.5), np.float32(1)

Opinion = tuple[np.float32, np.float32]
"""The chance of a collision, and the confidence in that."""
Scales = tuple[np.float32, np.float32, np.float32]
"""A scan's `decay_scale`, `saturation` and `rounding`."""


class MapState(NamedTuple):
    """A `SonarMap` as the kernels write it."""

    grid: Grid
    inverse: Any
    """An `InverseModel` for a sonar, or a `LidarModel`."""
    ageing: float
    """New scans outweigh old ones by this factor a scan: a decay that touches no old cell."""
    is_cold: bool = False
    """Whether it is one of so many that it leaves the cache between steps."""
    margin: int = WINDOW // 2 + LEEWAY
    """Cells kept on every side of the robot."""


@hot_kernel
def is_cramped(grid: Grid, margin: int, x: float, y: float) -> bool:
    """Whether the grid must grow before the robot moves on from (x, y)."""
    (row, column), (height, width) = cell_of(grid, x, y), grid.cells.shape
    return min(min(row, height - 1 - row), min(column, width - 1 - column)) < margin


@hot_kernel
def add_scan(map: MapState, came_from: Pose, pose: Pose, scan: Scan, collided: bool) -> float:
    """Add a scan, the track that led to it, and a collision. Returns the gain in m².

    The scan's window must be on the grid.
    """
    grid, ledger = map.grid, map.grid.ledger[0]
    ledger["decay_scale"] *= map.ageing  # section 5
    if ledger["decay_scale"] > _LARGEST_SCALE:
        rescale(grid)
    gain = _take_in(map.inverse, map, pose, scan)
    _mark_track(grid, came_from, pose)
    if collided:
        _mark_collision(grid, pose)
    entry = ledger["journal"][ledger["scans"] % JOURNAL]
    entry[0], entry[1] = pose[0], pose[1]
    ledger["scans"] += 1
    return gain * (CELL**2 / 255)


def _take_in_sonar(inverse: InverseModel, map: MapState, pose: Pose, scan: Scan) -> int:
    grid, width, local = map.grid, map.grid.cells.shape[1], new_local()
    area, (row, column) = footprint(grid, pose, map.is_cold), cell_of(grid, pose[0], pose[1])
    count = interpret(inverse, pose, scan, width, local, area)
    include(grid, (row, column), box_of(local.reach))
    corner = flat(grid.cells)[(row - WINDOW // 2) * width + column - WINDOW // 2 :]
    return _fuse(corner, local, count, inverse.classic, _scales(grid))


def _take_in_lidar(inverse: LidarModel, map: MapState, pose: Pose, scan: Scan) -> int:
    fan = new_fan()
    area = footprint(map.grid, pose, map.is_cold)
    for part in range(PARTS * map.is_cold):
        warm(area, part)
    box, centre = interpret_lidar(inverse, pose, scan, fan), cell_of(map.grid, pose[0], pose[1])
    include(map.grid, centre, box)
    return _fuse_fan(map.grid, fan, box, centre)


_take_in = by_kind({InverseModel: _take_in_sonar, LidarModel: _take_in_lidar})


@hot_kernel
def _weighted_mean(
    model: np.float32, evidence: np.float32, blocked: np.float32, weight: np.float32
) -> np.float32:
    """Section 2's M = Σ -ln c · r / Σ -ln c, with one more term."""
    return model + (blocked - model) * weight / (evidence + weight + _TINY)


@hot_kernel
def _bayes(model: np.float32, blocked: np.float32) -> np.float32:
    """The log-odds update, written as a product of odds."""
    joint = model * blocked
    posterior = joint / (joint + (_ONE - model) * (_ONE - blocked))
    return min(max(posterior, _ONE - _CERTAIN), _CERTAIN)


@inline_kernel
def _merged(word: np.int32, opinion: Opinion, classic: bool, scales: Scales) -> np.int32:
    """A cell after a scan has spoken of it."""
    (blocked, weight), (scale, factor, offset) = opinion, scales
    model, evidence, best = model_of(word), evidence_of(word), best_of(word)
    if classic:
        model = _bayes(model, blocked)
    else:
        model = _weighted_mean(model, evidence, blocked, scale * weight)
    evidence += scale * weight
    known = saturated(evidence, factor) if model < _HALF else np.int32(0)
    return np.int32(pack(model, evidence, max(known, best), offset) if weight else word)


@inline_kernel
def _scales(grid: Grid) -> Scales:
    return np.float32(grid.ledger[0]["decay_scale"]), saturation(grid), rounding(grid)


@hot_kernel
def _fuse(cells: Words, local: Local, count: int, classic: bool, scales: Scales) -> int:
    """Merge a sonar's local model into the map, and total the rise of `best`."""
    words, gain = scratch(CHUNK, np.int32), np.int32(0)
    for first in range(0, count, CHUNK):
        places = local.place[first:]
        gather(cells, places, words, CHUNK)
        for at in range(CHUNK):
            old, opinion = words[at], opinion_of(local, np.uintp(first + at), classic)
            words[at] = new = _merged(old, opinion, classic, scales)
            gain = np.int32(gain + best_of(new) - best_of(old))
        scatter(cells, places, words, CHUNK)
    return int(gain)


@hot_kernel
def _fuse_fan(grid: Grid, fan: Fan, box: Box, centre: tuple[int, int]) -> int:
    """The same for a lidar's, in just those stretches of each row that it speaks of."""
    scales, gain, cells = _scales(grid), np.int32(0), fan.words.view(np.uint8)
    for row in range(1, box.height - 1):
        said = fan.words[row * box.width // 8 :]
        first, last = 0, box.width // 8
        while first < last and not said[first]:
            first += 1
        while first < last and not said[last - 1]:
            last -= 1
        first &= -(LANES // 8)  # so that whole vectors end within the row
        start = np.uintp(row * box.width + 8 * first)
        words = grid.cells[centre[0] + box.bottom + row, centre[1] + box.left + 8 * first :]
        for at in range((8 * (last - first) + LANES - 1) & -LANES):
            old, opinion = words[at], opinion_at(cells, start + np.uintp(at), np.uintp(box.width))
            words[at] = new = _merged(old, opinion, True, scales)
            gain = np.int32(gain + best_of(new) - best_of(old))
    return int(gain)


@hot_kernel
def _touch(grid: Grid, x: float, y: float, blocked: np.float32) -> None:
    """Record what the body has felt at a point. It outweighs all that the sonar has said."""
    cell, touch = cell_of(grid, x, y), _TOUCH * np.float32(grid.ledger[0]["decay_scale"])
    include(grid, cell, Box(0, 0, 1, 1))
    word = grid.cells[cell]
    evidence = evidence_of(word)
    model = _weighted_mean(model_of(word), evidence, blocked, max(touch, np.float32(4) * evidence))
    grid.cells[cell] = pack(model, evidence + touch, best_of(word), _HALF)


@hot_kernel
def _mark_track(grid: Grid, came_from: Pose, pose: Pose) -> None:
    across, up = came_from[0] - pose[0], came_from[1] - pose[1]
    length = math.sqrt(across**2 + up**2)
    steps = math.ceil(length / CELL) if length < 2 * STRIDE else 0
    for step in range(steps):
        _touch(grid, pose[0] + across * step / steps, pose[1] + up * step / steps, np.float32(0))


@hot_kernel
def _mark_collision(grid: Grid, pose: Pose) -> None:
    for ahead in (1.2 * CELL, 2.2 * CELL):
        for aside in (-0.7 * CELL, 0.0, 0.7 * CELL):
            x, y, _ = compose(pose, (ahead, aside, 0.0))
            _touch(grid, x, y, _ONE)
