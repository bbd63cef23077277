"""Submaps: what a few scans in a row say, which odometry places well enough among themselves."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel, scratch
from ...geometry import CELL, Floats, Pose, pose_of, relative
from ..cells import LEDGER, Grid, evidence_of, model_of
from ..fusion import MapState, add_scan
from ..local import WINDOW, InverseModel
from ..log import Log, scan_in
from .base import Poses
from .compass import Direction
from .graph import SQUARE

HALF = 80
"""Cells from the middle of a submap to its edge."""
_SIDE = 2 * HALF
_SPAN = (HALF - WINDOW // 2 - 2) * CELL  # scans from further off are left out
_SURE = np.float32(2)  # the cumulative confidence at which a cell has half its weight
_TWO = np.float32(2)


class Submap(NamedTuple):
    """M, and a weight from 0 to 1, around a pose and in its frame."""

    model: Floats
    weight: Floats


def draw_submap(log: Log, inverse: InverseModel, first: int, poses: Poses, frame: Pose) -> Submap:
    """The scans from number `first`, as taken at `poses`, around `frame`."""
    ledger = np.array([(HALF, HALF, 0, 0, 1.0, 0.0)], LEDGER)
    map = MapState(Grid(np.zeros((_SIDE, _SIDE), np.int32), ledger), inverse, 1.0)
    submap = Submap(*np.empty((2, _SIDE, _SIDE), np.float32))
    _draw(map, log.rows[first:], log.reach, poses, frame, submap)
    return submap


@hot_kernel
def _draw(
    map: MapState, rows: NDArray[Any], reach: float, poses: Poses, frame: Pose, submap: Submap
) -> None:
    for index in range(len(poses)):
        pose = relative(frame, pose_of(poses[index]))
        if max(abs(pose[0]), abs(pose[1])) < _SPAN:
            add_scan(map, pose, pose, scan_in(rows[index], reach), False)
    words, model, weight = map.grid.cells.flat, submap.model.flat, submap.weight.flat
    for at in range(_SIDE**2):
        evidence = evidence_of(words[at])
        model[at], weight[at] = model_of(words[at]), evidence / (evidence + _SURE)


def coarsen(submap: Submap) -> Submap:
    """The same, smoothed, in every second row and column."""
    coarse = Submap(*np.zeros((2, HALF, HALF), np.float32))
    _coarsen(submap, coarse)
    return coarse


@hot_kernel
def _coarsen(fine: Submap, coarse: Submap) -> None:
    sums, weights = scratch(_SIDE, np.float32), scratch(_SIDE, np.float32)
    model, weight = fine
    for row in range(1, HALF):
        under, middle, over = np.uintp(2 * row - 1), np.uintp(2 * row), np.uintp(2 * row + 1)
        for at in range(_SIDE):
            below, here, above = weight[under, at], _TWO * weight[middle, at], weight[over, at]
            sums[at] = below * model[under, at] + here * model[middle, at] + above * model[over, at]
            weights[at] = below + here + above
        for at in range(1, HALF):
            total = weights[2 * at - 1] + _TWO * weights[2 * at] + weights[2 * at + 1]
            mean = sums[2 * at - 1] + _TWO * sums[2 * at] + sums[2 * at + 1]
            coarse.model[row, at] = mean / (total + np.float32(1e-6))
            coarse.weight[row, at] = total * np.float32(1 / 16)


def direction_of(coarse: Submap, least_edge: float = 8.0) -> Direction | None:
    """That of a submap's walls, or None if it shows next to no wall."""
    x, y, edge = _sum_edges(coarse)
    if edge < least_edge:
        return None
    coherence = math.hypot(x, y) / edge
    degrees = min(math.hypot(0.35 / (coherence**2 + 1e-6), 1), 30)  # fitted on real plans
    return Direction(SQUARE, math.atan2(y, x) / 4, math.radians(degrees))


@hot_kernel
def _sum_edges(coarse: Submap) -> tuple[float, float, float]:
    """Each gradient of M at four times its angle, so that square walls add up; and their total."""
    (model, weight), side, middle = coarse, np.float32(3 / 16), np.float32(10 / 16)
    x = y = edge = np.float32(0)
    for row in range(HALF - 2):
        low, mid, top = model[row], model[row + 1], model[row + 2]
        for at in range(HALF - 2):
            rising, falling = top[at + 2] - low[at], low[at + 2] - top[at]
            across = side * (rising + falling) + middle * (mid[at + 2] - mid[at])
            up = side * (rising - falling) + middle * (top[at + 1] - low[at + 1])
            trust = min(weight[row + 1, at], weight[row + 1, at + 2])
            trust = min(trust, weight[row, at + 1], weight[row + 2, at + 1])
            steepness = across * across + up * up + np.float32(1e-9)
            cos, sin = across * across - up * up, _TWO * across * up
            x += trust * (cos * cos - sin * sin) / steepness
            y += trust * _TWO * cos * sin / steepness
            edge += trust * steepness
    return float(x), float(y), float(edge)
