"""Coverage: the share of the reachable floor that has been in sight within the sensor's range."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, scratch
from ..geometry import RANGE, Pose
from ..worlds.fans import fill, new_fan
from ..worlds.masks import Mask
from ..worlds.rays import RAY_SPACING, RAYS, Doubles
from .lidar import Lidar

_PITCH = 0.1  # metres; a finer plan is sampled at about this spacing
_PHASES = 4  # positions of the robot across a cell for which a stencil is kept
_BLOCK = 32  # cells of a wedge that are weighed at once
_MOST_IN_SIGHT = 8192  # on the finest lattice, of 0.067 m
SEEN, UNSEEN, _ELSEWHERE = 0, 1, 2


class Sight(NamedTuple):
    """The cells in sonar range, by their wedge between two rays and then by distance."""

    distance: NDArray[np.float32]
    """[phase, cell, wedge], in metres. Each wedge is filled up with infinity."""
    offset: NDArray[np.int16]
    """[phase, wedge, cell]: 256 × rows + columns."""
    pitch: float


class Coverage(NamedTuple):
    """What has been in sight, on a lattice."""

    samples: NDArray[np.uint8]
    sight: Sight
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
def _stencil(pitch: float, reach: float) -> Sight:
    span = math.ceil(reach / pitch) + 1
    rows, columns = np.mgrid[-span : span + 1, -span : span + 1].reshape(2, -1)
    longest = _BLOCK + span + math.ceil(RAY_SPACING * span**2)
    distances = np.full((_PHASES**2, RAYS, longest), np.inf, np.float32)
    offsets = np.zeros(distances.shape, np.int16)
    for phase in range(_PHASES**2):
        up, right = ((part + 0.5) / _PHASES - 0.5 for part in divmod(phase, _PHASES))
        distance = np.hypot(rows - up, columns - right) * pitch
        wedge = np.floor(np.arctan2(rows - up, columns - right) / RAY_SPACING - 0.5).astype(int)
        order = np.lexsort((distance, wedge % RAYS))
        order = order[distance[order] <= reach]
        wedge = wedge[order] % RAYS
        place = np.arange(len(order)) - np.searchsorted(wedge, wedge)
        distances[phase, wedge, place] = distance[order]
        offsets[phase, wedge, place] = 256 * rows[order] + columns[order]
    used = np.isfinite(distances).sum(axis=2).max()
    blocks = _BLOCK * math.ceil(used / _BLOCK)
    return Sight(distances[:, :, :used].swapaxes(1, 2).copy(), offsets[:, :, :blocks].copy(), pitch)


@hot_kernel
def look(coverage: Coverage, x: float, y: float, depth: Doubles, peek: bool) -> int:
    """Count the unseen floor that a full fan from (x, y) shows, and mark it unless `peek`.

    A cell counts only if it is nearer than both rays beside it, so errors never flatter.
    """
    sight, width = coverage.sight, coverage.samples.shape[1]
    across, up = x / sight.pitch + coverage.shift, y / sight.pitch + coverage.shift
    row, column = int(up), int(across)
    phase = int((up - row) * _PHASES) * _PHASES + int((across - column) * _PHASES)
    clear, visible = scratch(RAYS, np.float32), scratch(RAYS, np.int32)
    for wedge in range(RAYS):
        clear[wedge], visible[wedge] = min(depth[wedge], depth[(wedge + 1) & (RAYS - 1)]), 0
    for place in range(sight.distance.shape[1]):
        for wedge in range(RAYS):
            visible[wedge] += sight.distance[phase, place, wedge] < clear[wedge]
    # Whole wedges are listed, and what is out of sight is overwritten: no branch is misguessed.
    centre = np.int32((row - coverage.margin) * width + column - coverage.margin)
    cells, count = scratch(_MOST_IN_SIGHT, np.uint32), np.uintp(0)
    for wedge in range(RAYS):
        for place in range(sight.offset.shape[2]):
            offset = np.int32(sight.offset[phase, wedge, place])
            rows = np.int32(np.int32(offset + 128) >> 8)
            cells[count + np.uintp(place)] = centre + offset + np.int32(rows * (width - 256))
        count += np.uintp(visible[wedge])
    samples, fresh = coverage.samples.flat, 0
    for index in range(count):
        if samples[cells[index]] != SEEN:
            fresh += int(samples[cells[index]] == UNSEEN)
            if not peek:
                samples[cells[index]] = SEEN
    return fresh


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
