"""Coverage: the share of the reachable floor that has been in line of sight within sonar range."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from .rays import RAY_SPACING, RAYS
from .terrain import Mask

_PITCH = 0.1  # metres; a finer plan is sampled at about this spacing
_PHASES = 4  # positions of the robot across a cell for which a stencil is kept


class Sight(NamedTuple):
    """The cells in range, by the wedge between two rays that they lie in and then by distance."""

    distance: NDArray[np.float32]
    """[phase, wedge, cell], in metres. Each wedge ends with infinity."""
    offset: NDArray[np.int8]
    """[phase, wedge, cell, row or column]."""
    pitch: float
    reach: float


class Coverage(NamedTuple):
    """The floor that is still to be seen, on a lattice with a margin of one sonar range."""

    unseen: NDArray[np.uint8]
    sight: Sight
    shift: float
    """Add this to a position over the pitch to get its place on the lattice."""
    total: int


def new_coverage(floor: Mask, resolution: float, reach: float) -> Coverage:
    """Nothing of `floor` seen yet."""
    stride = max(1, round(_PITCH / resolution))
    samples = floor[stride // 2 :: stride, stride // 2 :: stride]
    margin = math.ceil(reach / (stride * resolution)) + 2
    unseen = np.zeros((samples.shape[0] + 2 * margin, samples.shape[1] + 2 * margin), np.uint8)
    unseen[margin:-margin, margin:-margin] = samples
    shift = margin + 0.5 - (stride // 2 + 0.5) / stride
    total = max(int(np.count_nonzero(samples)), 1)
    return Coverage(unseen, sight_stencil(stride * resolution, reach), shift, total)


def was_seen(coverage: Coverage, floor: Mask, resolution: float) -> Mask:
    """The cells of `floor` whose nearest sample has been seen."""
    rows, columns = (
        ((np.arange(side) + 0.5) * resolution / coverage.sight.pitch + coverage.shift).astype(int)
        for side in floor.shape
    )
    fresh = new_coverage(floor, resolution, coverage.sight.reach)
    return floor & (fresh.unseen > coverage.unseen)[np.ix_(rows, columns)]


@lru_cache(maxsize=8)
def sight_stencil(pitch: float, reach: float) -> Sight:
    """The stencil for cells `pitch` metres wide, out to `reach`."""
    span = math.ceil(reach / pitch) + 1
    rows, columns = np.mgrid[-span : span + 1, -span : span + 1].reshape(2, -1)
    longest = span + math.ceil(RAY_SPACING * span**2)
    distances = np.full((_PHASES**2, RAYS, longest), np.inf, np.float32)
    offsets = np.zeros((*distances.shape, 2), np.int8)
    for phase in range(_PHASES**2):
        up, right = ((part + 0.5) / _PHASES - 0.5 for part in divmod(phase, _PHASES))
        distance = np.hypot(rows - up, columns - right) * pitch
        wedge = np.floor(np.arctan2(rows - up, columns - right) / RAY_SPACING - 0.5).astype(int)
        order = np.lexsort((distance, wedge % RAYS))
        order = order[distance[order] <= reach]
        wedge = wedge[order] % RAYS
        place = np.arange(len(order)) - np.searchsorted(wedge, wedge)
        distances[phase, wedge, place] = distance[order]
        offsets[phase, wedge, place] = np.column_stack((rows[order], columns[order]))
    used = int(np.isfinite(distances).sum(axis=2).max()) + 1
    return Sight(distances[:, :, :used].copy(), offsets[:, :, :used].copy(), pitch, reach)


@hot_kernel
def look(coverage: Coverage, x: float, y: float, depth: NDArray[np.float64], peek: bool) -> int:
    """Count the unseen cells that a full fan from (x, y) shows, and mark them unless `peek`.

    A cell counts only if it is nearer than both rays beside it, so errors never flatter.
    """
    unseen, sight = coverage.unseen, coverage.sight
    across, up = x / sight.pitch + coverage.shift, y / sight.pitch + coverage.shift
    row, column = int(up), int(across)
    phase = int((up - row) * _PHASES) * _PHASES + int((across - column) * _PHASES)
    fresh = 0
    for wedge in range(RAYS):
        clear = np.float32(min(depth[wedge], depth[(wedge + 1) & (RAYS - 1)]))
        distance, offset = sight.distance[phase, wedge], sight.offset[phase, wedge]
        place = np.uintp(0)
        while distance[place] < clear:
            cell = np.uintp(row + offset[place, 0]), np.uintp(column + offset[place, 1])
            fresh += unseen[cell]
            unseen[cell] &= peek
            place += np.uintp(1)
    return fresh
