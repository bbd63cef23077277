"""What each scan leaves on the map for the U-Net, and the U-Net's inputs."""

import math

import numpy as np
from numpy.typing import NDArray

from ....envs.common.kernels import hot_kernel
from ....envs.sonar.belief.cells import Grid, cell_of, confidence_of, is_on, model_of
from ....envs.sonar.geometry import CELL, GROWTH, RANGE, Floats, Pose
from ....envs.sonar.planner.hazards import UNSEEN
from ....envs.sonar.utility import Surroundings
from .sight import OFFSETS, Sight

BLOCK = 2
"""Cells to the side of one of the inputs."""
KNOWN, MODEL, NEARNESS, IN_SIGHT, HAZARD, RADIUS = range(6)
"""How well the map knows a block, and its M; how near the robot has come, and how near with no
believed wall between; how tight it is there; and the body's size."""
BEST_CHANCE, BEST_ODDS, SEEN, OFTEN_SEEN, STRUCK, BEST_STRUCK = range(6, 12)
"""From the guessed lines of sight: the best chance that one passed, also as log-odds; the chance
that any did, and that several did; and that they ended there, in sum and at best."""
GLIMPSED, AJAR, SHUT, BEST_SHUT, FEATURES = range(12, 17)
"""Behind the echoes: the chance that a ray got there anyway; and the evidence for a door and
against one, in sum and at best."""

Traces = NDArray[np.uint8]
"""[row, column, feature], from 0 to 255. Features that the map has are left at 0."""

_SPAN = int(RANGE / CELL)
_SPOKES = np.exp(1j * math.tau * (np.arange(160) + 0.5) / 160)[:, None] * np.arange(_SPAN + 1)
_UP, _RIGHT = np.rint(_SPOKES.imag).astype(np.int8), np.rint(_SPOKES.real).astype(np.int8)
_FADING = 5  # of 255, for each cell of distance
_HALF_CELL = 0.06  # metres; a little over, so that neighbours share a wall between them
_EVEN = -2.0  # the log-odds of a ray's passing an echo that speak neither for a door nor against


@hot_kernel
def glance(traces: Traces, grid: Grid, row: int, column: int) -> int:
    """Record that a scan was taken from a cell. Returns the total rise of `NEARNESS`."""
    news = 0
    for spoke in range(len(_UP)):
        clear = True
        for pace in range(_SPAN + 1):
            cell = (
                np.uintp(row + int(_UP[spoke, pace])),
                np.uintp(column + int(_RIGHT[spoke, pace])),
            )
            trace, nearness = traces[cell], 255 - _FADING * pace
            news += max(nearness - int(trace[NEARNESS]), 0)
            trace[NEARNESS] = max(trace[NEARNESS], nearness)
            trace[IN_SIGHT] = max(trace[IN_SIGHT], nearness * clear)
            clear &= model_of(grid.cells[cell]) < 0.7
    return news


@hot_kernel
def metres_from_scan(trace: Traces) -> float:
    """How far a cell is from the nearest scan with no believed wall between."""
    return (255 - trace[IN_SIGHT]) * (CELL / _FADING)


@hot_kernel
def was_in_sight(trace: Traces) -> bool:
    """Whether some scan has probably had a line of sight to a cell."""
    return bool(trace[BEST_CHANCE] > 160)


@hot_kernel
def note_sight(traces: Traces, grid: Grid, pose: Pose, sight: Sight) -> None:
    """Record how likely each cell is to have been in sight from `pose`."""
    (row, column), (echoes, odds, reach) = cell_of(grid, pose[0], pose[1]), sight
    left, bottom = math.floor(pose[0] / CELL + 0.5), math.floor(pose[1] / CELL + 0.5)
    span, rays, heading = int(reach / CELL), len(echoes), pose[2] - 2 * math.tau
    for up in range(-span, span + 1):
        for right in range(-span, span + 1):
            x, y = (left + right) * CELL - pose[0], (bottom + up) * CELL - pose[1]
            distance = math.sqrt(x * x + y * y)
            if distance > reach or not is_on(grid, row + up, column + right):
                continue
            ray = int((math.atan2(y, x) - heading) * (rays / math.tau)) % rays
            behind = distance - echoes[ray]
            if behind < OFFSETS[-1]:
                before = _odds_at(odds[ray], behind - _HALF_CELL)
                after = _odds_at(odds[ray], behind + min(_HALF_CELL, reach - distance))
                _note_cell(traces[row + up, column + right], before, after, behind)


@hot_kernel
def _odds_at(odds: Floats, offset: float) -> float:
    index = 1
    for each in OFFSETS[1:-1]:
        index += offset > each
    short = (OFFSETS[index] - offset) / (OFFSETS[index] - OFFSETS[index - 1])
    return odds[index] + min(max(short, 0.0), 1.0) * (odds[index - 1] - odds[index])


@hot_kernel
def _note_cell(trace: Traces, before: float, after: float, behind: float) -> None:
    """Take in the log-odds that a ray got to a cell's near side, and to its far side."""
    reached, passed = 1 / (1 + math.exp(-before)), 1 / (1 + math.exp(-after))
    _keep_best(trace, BEST_CHANCE, passed)
    _keep_best(trace, BEST_ODDS, (after + 7) / 10)
    _add(trace, SEEN, passed)
    _add(trace, OFTEN_SEEN, passed / 4)
    _add(trace, STRUCK, 0.6 * (reached - passed))
    _keep_best(trace, BEST_STRUCK, reached - passed)
    _add(trace, GLIMPSED, passed * (behind > 0.25))
    if 0.05 < behind < 0.8:
        _add(trace, AJAR, 0.15 * (after - _EVEN))
        _add(trace, SHUT, 0.08 * (_EVEN - after))
        _keep_best(trace, BEST_SHUT, -after / 8)


@hot_kernel
def _keep_best(trace: Traces, feature: int, level: float) -> None:
    trace[feature] = max(trace[feature], int(255 * min(level, 1.0)))


@hot_kernel
def _add(trace: Traces, feature: int, share: float) -> None:
    """Close that share of the gap to 255."""
    trace[feature] += int((255 - trace[feature]) * min(max(share, 0.0), 1.0) + 0.5)


@hot_kernel
def describe(
    around: Surroundings, traces: Traces, bottom: int, left: int, features: Floats
) -> None:
    """Add the network's inputs for a window to `features`: [row, column, feature] by block."""
    grid, hazards, radius = around
    (height, width), side, share = grid.cells.shape, BLOCK * len(features), np.float32(1 / BLOCK**2)
    size = np.float32(min(max(5 * (radius - GROWTH), -1.0), 1.0))
    for row in range(max(bottom, 0), min(bottom + side, height)):
        for column in range(max(left, 0), min(left + side, width)):
            cell = np.uintp(row), np.uintp(column)
            if not (grid.cells[cell] or traces[cell][NEARNESS]):
                continue
            block = features[np.uintp(row - bottom) // BLOCK, np.uintp(column - left) // BLOCK]
            for feature in range(FEATURES):
                block[feature] += share / np.float32(255) * np.float32(traces[cell][feature])
            confidence = confidence_of(grid, grid.cells[cell])
            known = share * confidence / (confidence + np.float32(1))
            block[KNOWN] += known
            block[MODEL] += known * (2 * model_of(grid.cells[cell]) - 1)
            block[RADIUS] += share * size
            if hazards.bumps[cell]:
                block[HAZARD] += share
            elif hazards.seen_from[cell] != UNSEEN:
                block[HAZARD] += share * max(1 - hazards.clearance[cell] / 20, -1.0)
