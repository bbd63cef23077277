"""Coverage: the share of the reachable floor that has been in sight within the sensor's range."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import LINE, copy_line, flat, hot_kernel, merged_kernel, scratch
from ..geometry import RANGE, Pose
from ..worlds.fans import fill, new_fan
from ..worlds.masks import Mask
from ..worlds.rays import RAY_SPACING, RAYS, Doubles
from .lidar import Lidar

_PITCH = 0.1  # metres; a finer plan is sampled at about this spacing
_PHASES = 4  # positions of the robot across a cell for which a stencil is kept
_BLOCK = LINE // 2  # cells of a wedge that are listed at once
_GROUP = 8  # cells that are tested at once, since most have been seen
_MOST_IN_SIGHT = 8192  # on the finest lattice, of 0.067 m
SEEN, UNSEEN, _ELSEWHERE = 0, 1, 2
_HALF, _TWICE = _PHASES // 2, 2 * RAYS
_COS = np.array([1, 0, -1, 0])  # of quarter turns
_TURNS = np.array([[0, 1], [3, 2]])  # that take a cell's lower left quarter to each of the four


class Wedges(NamedTuple):
    """The cells in sonar range, by their wedge between two rays and then by distance.

    Only the phases of a cell's lower left quarter are kept: the others are the same, turned.
    """

    distance: NDArray[np.float32]
    """[phase, cell, wedge], in metres. Each wedge is filled up with infinity."""
    offset: NDArray[np.int16]
    """[phase, block, wedge, cell]: 256 × rows + columns."""
    pitch: float


class Coverage(NamedTuple):
    """What has been in sight, on a lattice."""

    samples: NDArray[np.uint8]
    sight: Wedges
    shift: float
    """A position over the pitch, plus this and less `margin`, is its place on the lattice."""
    margin: int
    total: int
    """The samples of the reachable floor."""


def new_coverage(
    floor: Mask, resolution: float, reach: float, earlier: Coverage | None = None
) -> Coverage:
    """Nothing of `floor` seen yet, but for what was seen in an `earlier` state of the building."""
    stride = max(1, round(_PITCH / resolution))
    counted = floor[stride // 2 :: stride, stride // 2 :: stride]
    samples = np.full((counted.shape[0] + 2, counted.shape[1] + 2), _ELSEWHERE, np.uint8)
    samples[1:-1, 1:-1] -= counted
    if earlier is not None:
        samples[earlier.samples == SEEN] = SEEN
    # Starts lie exactly between two phases, so the size of the shift decides how they round.
    margin = math.ceil(reach / (stride * resolution)) + 1
    shift, total = margin + 1.5 - (stride // 2 + 0.5) / stride, int(np.count_nonzero(counted))
    sight = _stencil(stride * resolution, min(reach, RANGE))
    return Coverage(samples, sight, shift, margin, max(total, 1))


def count_seen(coverage: Coverage) -> int:
    """The samples of the reachable floor that have been in sight."""
    return coverage.total - int(np.count_nonzero(coverage.samples == UNSEEN))


def was_seen(coverage: Coverage, floor: Mask, resolution: float) -> Mask:
    """The cells of `floor` whose nearest sample is on it, and has been seen."""
    stride = round(coverage.sight.pitch / resolution)
    seen = np.pad(floor[stride // 2 :: stride, stride // 2 :: stride], 1)
    seen &= coverage.samples == SEEN
    shift = coverage.shift - coverage.margin
    rows, columns = (((np.arange(side) + 0.5) / stride + shift).astype(int) for side in floor.shape)
    return floor & seen[np.ix_(rows, columns)]


@lru_cache(maxsize=8)
def _stencil(pitch: float, reach: float) -> Wedges:
    span = math.ceil(reach / pitch) + 1
    rows, columns = np.mgrid[-span : span + 1, -span : span + 1].reshape(2, -1)
    longest = _BLOCK + span + math.ceil(RAY_SPACING * span**2)
    distances = np.full((_HALF**2, RAYS, longest), np.inf, np.float32)
    offsets = np.zeros(distances.shape, np.int16)
    for phase in range(_HALF**2):
        up, right = ((part + 0.5) / _PHASES - 0.5 for part in divmod(phase, _HALF))
        distance = np.hypot(rows - up, columns - right) * pitch
        wedge = np.floor(np.arctan2(rows - up, columns - right) / RAY_SPACING - 0.5).astype(int)
        order = np.lexsort((distance, wedge % RAYS))
        order = order[distance[order] <= reach]
        wedge = wedge[order] % RAYS
        place = np.arange(len(order)) - np.searchsorted(wedge, wedge)
        distances[phase, wedge, place] = distance[order]
        offsets[phase, wedge, place] = 256 * rows[order] + columns[order]
    used = np.isfinite(distances).sum(axis=2).max()
    blocks = np.stack([offsets[:, :, at : at + _BLOCK] for at in range(0, used, _BLOCK)], axis=1)
    return Wedges(distances[:, :, :used].swapaxes(1, 2).copy(), blocks, pitch)


@hot_kernel
def look(coverage: Coverage, x: float, y: float, depth: Doubles, peek: bool) -> int:
    """Count the unseen floor that a full fan from (x, y) shows, and mark it unless `peek`.

    A cell counts only if it is nearer than both rays beside it, so errors never flatter.
    """
    cells, samples, fresh = scratch(_MOST_IN_SIGHT, np.uint32), flat(coverage.samples), 0
    count = _list_in_sight(coverage, x, y, depth, cells)
    for index in range(_GROUP):
        cells[count + index] = 0
    for first in range(0, count, _GROUP):
        states = SEEN
        for index in range(_GROUP):
            states |= samples[cells[np.uintp(first + index)]]
        if states != SEEN:
            for cell in cells[first : min(first + _GROUP, count)]:
                fresh += int(samples[cell] == UNSEEN)
                if not peek:
                    samples[cell] = SEEN
    return fresh


@merged_kernel
def _list_in_sight(
    coverage: Coverage, x: float, y: float, depth: Doubles, cells: NDArray[np.uint32]
) -> int:
    """Fill `cells` with flat indices of samples, and count them."""
    sight, width = coverage.sight, coverage.samples.shape[1]
    across, up = x / sight.pitch + coverage.shift, y / sight.pitch + coverage.shift
    row, column = int(up), int(across)
    above, right = int((up - row) * _PHASES), int((across - column) * _PHASES)
    turns = _TURNS[above // _HALF, right // _HALF]
    for _ in range(turns):
        above, right = _PHASES - 1 - right, above
    distance, listed = sight.distance[above * _HALF + right], sight.offset[above * _HALF + right]

    twice, visible = scratch(_TWICE, np.float32), scratch(RAYS, np.int32)
    for wedge in range(RAYS - 1):
        twice[wedge] = twice[RAYS + wedge] = min(depth[wedge], depth[wedge + 1])
    twice[RAYS - 1], clear = min(depth[RAYS - 1], depth[0]), twice[turns * (RAYS // 4) :]
    for wedge in range(RAYS):
        visible[wedge] = 0
    for place in range(len(distance)):
        for wedge in range(RAYS):
            visible[wedge] = place + 1 if distance[place, wedge] < clear[wedge] else visible[wedge]
    # Whole blocks are listed, and what is out of sight is overwritten: no branch is misguessed.
    offsets, count = scratch(_MOST_IN_SIGHT, np.int16), np.uintp(0)
    for wedge in range(RAYS):
        copy_line(offsets, count, listed[0, wedge])
        for block in range(1, (visible[wedge] + _BLOCK - 1) // _BLOCK):
            copy_line(offsets, count + np.uintp(block * _BLOCK), listed[block, wedge])
        count += np.uintp(visible[wedge])

    cos, sin = _COS[turns], _COS[turns - 1]
    steps = scratch(2, np.int32)  # of an offset, and what each of its rows adds
    steps[0], steps[1] = cos + sin * width, cos * width - sin - 256 * (cos + sin * width)
    centre = np.int32((row - coverage.margin) * width + column - coverage.margin)
    for index in range(count):
        offset = np.int32(offsets[index])
        rows = np.int32(np.int32(offset + 128) >> 8)
        cells[index] = centre + np.int32(offset * steps[0]) + np.int32(rows * steps[1])
    return int(count)


@hot_kernel
def sweep(coverage: Coverage, lidar: Lidar, pose: Pose, depth: Doubles) -> int:
    """Like `look`, and by the same rule, for a lidar's own rays."""
    fan, rays, pitch = new_fan(), len(lidar.cos), coverage.sight.pitch
    shift = coverage.shift - coverage.margin - 0.5
    x, y = pose[0] / pitch + shift, pose[1] / pitch + shift
    cos, sin = math.cos(pose[2]) / pitch, math.sin(pose[2]) / pitch
    last = before = min(depth[0], depth[rays - 1]) * lidar.is_round  # or else the blind sector
    for ray in range(rays):
        after = min(depth[ray], depth[ray + 1]) if ray + 1 < rays else last
        across = cos * lidar.cos[ray] - sin * lidar.sin[ray]
        up = sin * lidar.cos[ray] + cos * lidar.sin[ray]
        fan.x[2 * ray], fan.y[2 * ray] = x + before * across, y + before * up
        fan.x[2 * ray + 1], fan.y[2 * ray + 1] = x + after * across, y + after * up
        before = after
    box, cells, fresh = fill(fan, 2 * rays), fan.words.view(np.uint8), np.int32(0)
    (height, width), first = coverage.samples.shape, max(box.left, 0)
    for row in range(max(box.bottom, 0), min(box.bottom + box.height, height)):
        in_sight = cells[(row - box.bottom) * box.width + first - box.left :]
        samples = coverage.samples[row, first:]
        for at in range(min(box.left + box.width, width) - first):
            fresh = np.int32(fresh + (in_sight[at] & (samples[at] == UNSEEN)))
            samples[at] = SEEN if in_sight[at] else samples[at]
    return int(fresh)
