"""Section 2's model M and cumulative confidence: adding a scan to the map."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, scratch
from ..geometry import CELL, STRIDE, Pose, compose
from .cells import (
    JOURNAL,
    Grid,
    best_of,
    cell_of,
    evidence_of,
    model_of,
    pack,
    rescale,
    rounding,
    saturated,
    saturation,
)
from .local import WINDOW, InverseModel, interpret, opinion_of
from .scans import Scan
from .warming import footprint

MARGIN = WINDOW // 2 + math.ceil(STRIDE / CELL) + 8
"""Cells kept on every side of the robot: a scan's radius, a move, and a correction of the pose."""
_LOCAL = WINDOW**2
_TOUCH = np.float32(12)  # the weight of having stood on a cell, or having bumped into it
_CERTAIN = np.float32(0.99)  # the classic mapper's clamp, without which it could never unlearn
_TINY = np.float32(1e-6)
_LARGEST_SCALE = 16.0
_HALF, _ONE = np.float32(0.5), np.float32(1)


class MapState(NamedTuple):
    """A `SonarMap` as the kernels write it."""

    grid: Grid
    inverse: InverseModel
    ageing: float
    """New scans outweigh old ones by this factor a scan: a decay that touches no old cell."""
    is_cold: bool = False
    """Whether it is one of so many that it leaves the cache between steps."""


@hot_kernel
def is_cramped(grid: Grid, x: float, y: float) -> bool:
    """Whether the grid must grow before the robot moves on from (x, y)."""
    (row, column), (height, width) = cell_of(grid, x, y), grid.cells.shape
    return min(min(row, height - 1 - row), min(column, width - 1 - column)) < MARGIN


@hot_kernel
def add_scan(map: MapState, came_from: Pose, pose: Pose, scan: Scan, collided: bool) -> float:
    """Add a scan, the track that led to it, and a collision. Returns the gain in m².

    The scan's window must be on the grid.
    """
    grid, ledger = map.grid, map.grid.ledger[0]
    ledger["decay_scale"] *= map.ageing  # section 5
    if ledger["decay_scale"] > _LARGEST_SCALE:
        rescale(grid)
    local = scratch(_LOCAL, np.int32)
    interpret(map.inverse, pose, scan, local, footprint(grid, pose, map.is_cold))
    row, column = cell_of(grid, pose[0], pose[1])
    gain = _fuse(grid, local, row - WINDOW // 2, column - WINDOW // 2, map.inverse.classic)
    _mark_track(grid, came_from, pose)
    if collided:
        _mark_collision(grid, pose)
    entry = ledger["journal"][ledger["scans"] % JOURNAL]
    entry[0], entry[1] = pose[0], pose[1]
    ledger["scans"] += 1
    return gain * (CELL**2 / 255)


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


@hot_kernel
def _fuse(grid: Grid, local: NDArray[np.int32], bottom: int, left: int, classic: bool) -> int:
    """Merge the local model into the map, and total the rise of `best`."""
    scale, factor = np.float32(grid.ledger[0]["decay_scale"]), saturation(grid)
    offset, gain = rounding(grid), np.int32(0)
    for row in range(1, WINDOW):
        opinions, words = local[row * WINDOW :], grid.cells[bottom + row, left:]
        for at in range(WINDOW):
            (blocked, weight), word = opinion_of(opinions[at]), words[at]
            model, evidence, best = model_of(word), evidence_of(word), best_of(word)
            if classic:
                model = _bayes(model, blocked)
            else:
                model = _weighted_mean(model, evidence, blocked, scale * weight)
            evidence += scale * weight
            known = saturated(evidence, factor) if model < _HALF else np.int32(0)
            record = max(known, best) if weight else best
            words[at] = pack(model, evidence, record, offset) if weight else word
            gain = np.int32(gain + record - best)
    return int(gain)


@hot_kernel
def _touch(grid: Grid, x: float, y: float, blocked: np.float32) -> None:
    """Record what the body has felt at a point. It outweighs all that the sonar has said."""
    cell, touch = cell_of(grid, x, y), _TOUCH * np.float32(grid.ledger[0]["decay_scale"])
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
