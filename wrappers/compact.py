"""The sonar observation as one vector: the map summarised by bearing and range.

A few numbers come first: `collision`, and `goal` when navigating. Then each of the 24 bearings has
a row, counter-clockwise from straight ahead. All lie in [-1, 1].
"""

import math
from functools import cache
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np

from ..envs.common.checks import check_flag
from ..envs.common.kernels import flat, hot_kernel, scratch, specialised
from ..envs.sonar.belief.cells import SATURATION, Grid, evidence_of, gather, known_box, model_of
from ..envs.sonar.geometry import BEAM_SPACING, BEAMS, CELL, POSE_UNIT, RANGE, STRIDE, Floats, Pose
from ..envs.sonar.mapping import MapView, SonarMap
from ..envs.sonar.observation import Observation, observed_pose
from ..envs.sonar.planner import Values
from ..envs.sonar.utility import Utility
from .maps import relative_utility
from .sonar import Lens, LensWrapper, VectorLensWrapper, ring_of

RANGES = (0.1, 0.5, 1.05, 2.0, 3.2, 5.5, 10.0, 20.0)
"""The edges of the bands, in metres."""
BANDS = len(RANGES) - 1

SONAR, CLEAR, RUN, PROMISE, MODEL = range(5)
"""A row starts with the reading; how much of a full move the scan shows to be clear; how far the
map shows the way to be open; and how much that is unknown lies in sight that way."""
CONFIDENCE, FRONTIER, FEATURES = MODEL + BANDS, MODEL + 2 * BANDS, MODEL + 3 * BANDS
"""Then, for each band: the mean of M; the logarithm of the mean cumulative confidence, which also
tells where the robot has lingered; and the floor that seems free but is not yet well known.
The utility of each band, and when navigating the bearing's nearness to the goal's, may follow."""

_SAMPLES = (2, 4, 6, 8, 12, 24, 32)  # in each band of each bearing
_FIRST = np.cumsum((0, *_SAMPLES))
_MIDDLES = np.array([(near + far) / 2 for near, far in pairwise(RANGES)])
_READ = ("pose", "sonar", "ranges", "measured", "collision", "goal")
_SIGHT = 5  # bands along which the line of sight is followed
_MOST_CONFIDENCE = 1000.0
_SINES, _COSINES = (f(np.arange(2 * BEAMS) * BEAM_SPACING / 2) for f in (np.sin, np.cos))
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


def _pattern() -> tuple[Floats, Floats, Floats]:
    """Each sample's range, and [sample, bearing]: where it lies ahead and left, in cells."""
    ranges = np.concatenate(
        [
            near + (far - near) * (np.arange(count) + 0.5) / count
            for (near, far), count in zip(pairwise(RANGES), _SAMPLES, strict=True)
        ]
    )
    # Within a move they lie on the bearing. Further out the golden ratio spreads them evenly.
    aside = (np.arange(len(ranges)) * 0.618034 % 1 - 0.5) * (ranges > RANGES[2])
    angles = (np.arange(BEAMS) + aside[:, None]) * BEAM_SPACING
    ahead, left = (ranges[:, None] / CELL * f(angles) for f in (np.cos, np.sin))
    return (
        ranges.astype(np.float32),
        ahead.astype(np.float32).ravel(),
        left.astype(np.float32).ravel(),
    )


_RANGE, _AHEAD, _LEFT = _pattern()
_POINTS, _SUMS = len(_AHEAD), 3 * BEAMS
_PIECE = 8 * BEAMS  # points that are read at once; it divides them all
_PACE = np.gradient(_RANGE).astype(np.float32)


def compact_shape(*, goal: bool, utility: bool) -> tuple[int, int]:
    """How many numbers come first, and how many each bearing has."""
    return 1 + 3 * goal, FEATURES + BANDS * utility + goal


class CompactLens(Lens):
    """Makes the vector."""

    def __init__(self, space: Any, map: MapView, radius: float, utility: bool = True) -> None:
        super().__init__(space, map, radius)
        check_flag("utility", utility)
        self._keys = [key for key in _READ if key in space.spaces]
        self._head, self._features = compact_shape(goal="goal" in self._keys, utility=bool(utility))
        self._size = self._head + BEAMS * self._features
        self.space = gym.spaces.Box(-1, 1, (self._size,), np.float32)
        self._utility = Utility(map, radius) if utility else None

    def __call__(self, observation: Observation) -> Floats:
        batch = {key: np.asarray(observation[key], np.float32)[None] for key in self._keys}
        return self.of_batch([self], batch)[0]

    @classmethod
    def of_batch(cls, lenses: list[Any], observations: Observation) -> Floats:
        """A row for each env, with as little as possible done in Python for each."""
        first, count = lenses[0], len(lenses)
        vectors = np.empty((count, first._size), np.float32)
        parts = observations["pose"], *ring_of(observations, first.map.settings)
        sensed = np.ascontiguousarray(np.hstack(parts), np.float32)
        shape = float(min(first.map.settings.reach, RANGE)), first.radius, first._head
        summarise = _summariser()
        for index, lens in enumerate(lenses):
            summarise(lens.map.grid, sensed, vectors, shape, index)
        vectors[:, :1] = observations["collision"]
        rows = vectors[:, first._head :].reshape(count, BEAMS, -1)
        for index, lens in enumerate(lenses if first._utility else ()):
            pose = observed_pose({"pose": sensed[index, :4]})
            _add_utility(
                lens.map.grid, lens._utility.converged(), pose, vectors[index, first._head :]
            )
        if "goal" in first._keys:
            distance, cos, sin = np.split(observations["goal"].astype(float), 3, axis=1)
            vectors[:, 1:4] = np.hstack((np.tanh(distance * POSE_UNIT / RANGES[-2]), cos, sin))
            rows[:, :, -1] = (cos * _COSINES[::2] + sin * _SINES[::2]).clip(-1, 1)
        return vectors


@cache
def _summariser() -> Any:
    rows = np.zeros((1, 1), np.float32)
    return specialised(_summarise, SonarMap().grid, rows, rows, (0.0, 0.0, 0), 0)


@hot_kernel
def _summarise(
    grid: Grid, sensed: Floats, vectors: Floats, shape: tuple[float, float, int], index: int
) -> None:
    """Fill one env's rows. `sensed` holds its `pose`, `sonar` and `measured`."""
    (reach, radius, head), pose, scan = shape, sensed[index], sensed[index, 4:]
    rows = vectors[index, head:].reshape(BEAMS, (vectors.shape[1] - head) // BEAMS)
    model, confidence = scratch(_POINTS, np.float32), scratch(_POINTS, np.float32)
    _sample(grid, pose, model, confidence)
    _sum_bands(model, confidence, rows)
    _look_along(model, confidence, rows)
    for beam in range(BEAMS):
        guess = min(rows[beam, RUN] * RANGES[_SIGHT] / reach, 1.0)
        rows[beam, SONAR] = scan[beam] if scan[BEAMS + beam] else guess
    _clear_runs(reach, radius, rows)


@hot_kernel
def _sample(grid: Grid, pose: Floats, model: Floats, confidence: Floats) -> None:
    """Each sample's M and confidence."""
    ledger, known, cos, sin = grid.ledger[0], known_box(grid), pose[2], pose[3]
    x = np.float32(ledger["column"] + pose[0] * POSE_UNIT / CELL + 0.5)
    y = np.float32(ledger["row"] + pose[1] * POSE_UNIT / CELL + 0.5)
    west, east = np.float32(known.left), np.float32(known.left + known.width)
    south, north = np.float32(known.bottom), np.float32(known.bottom + known.height)
    stored, scale = flat(grid.cells), np.float32(1 / ledger["decay_scale"])
    places, words = scratch(_PIECE, np.uint32), scratch(_PIECE, np.int32)
    for piece in range(_POINTS // _PIECE):
        for index in range(_PIECE):
            ahead, left = _AHEAD[piece * _PIECE + index], _LEFT[piece * _PIECE + index]
            column, row = x + cos * ahead - sin * left, y + sin * ahead + cos * left
            is_inside = (west <= column) & (column < east) & (south <= row) & (row < north)
            column, row = (column, row) if is_inside else (_ZERO, _ZERO)  # which is unknown
            places[index] = np.int32(row) * np.int32(grid.cells.shape[1]) + np.int32(column)
        gather(stored, places, words, _PIECE)
        for index in range(_PIECE):
            at, word = piece * _PIECE + index, words[index]
            model[at], confidence[at] = model_of(word), evidence_of(word) * scale


@hot_kernel
def _unknown(confidence: np.float32) -> np.float32:
    return max(_ONE - confidence * np.float32(1 / SATURATION), _ZERO)


@hot_kernel
def _sum_bands(model: Floats, confidence: Floats, rows: Floats) -> None:
    sums = scratch(_SUMS, np.float32)
    for band in range(BANDS):
        for at in range(3 * BEAMS):
            sums[at] = 0
        for sample in range(_FIRST[band], _FIRST[band + 1]):
            blocked, known = model[sample * BEAMS :], confidence[sample * BEAMS :]
            for beam in range(BEAMS):
                free = max(_ONE - np.float32(2) * blocked[beam], _ZERO)
                sums[beam] += blocked[beam]
                sums[BEAMS + beam] += known[beam]
                sums[2 * BEAMS + beam] += free * _unknown(known[beam])
        share = np.float32(1 / (_FIRST[band + 1] - _FIRST[band]))
        for beam in range(BEAMS):
            lingered = math.log(_ONE + share * sums[BEAMS + beam]) / math.log(_MOST_CONFIDENCE)
            rows[beam, MODEL + band] = min(share * sums[beam], _ONE)
            rows[beam, CONFIDENCE + band] = min(lingered, 1.0)
            rows[beam, FRONTIER + band] = min(math.sqrt(share * sums[2 * BEAMS + beam]), _ONE)


@hot_kernel
def _look_along(model: Floats, confidence: Floats, rows: Floats) -> None:
    """Follow each bearing as light would: what is surely blocked hides what lies behind it."""
    sums = scratch(_SUMS, np.float32)
    for beam in range(BEAMS):
        sums[beam], sums[BEAMS + beam], sums[2 * BEAMS + beam] = 1, 0, 0
    for sample in range(_FIRST[_SIGHT]):
        blocked, known = model[sample * BEAMS :], confidence[sample * BEAMS :]
        pace = _PACE[sample] * np.float32(1 / RANGES[_SIGHT])
        for beam in range(BEAMS):
            wall = min(max(np.float32(3) * (blocked[beam] - _HALF), _ZERO), _ONE)
            sums[beam] *= _ONE - wall * min(np.float32(2) * known[beam], _ONE)
            sums[BEAMS + beam] += pace * sums[beam]
            sums[2 * BEAMS + beam] += pace * sums[beam] * _unknown(known[beam])
    for beam in range(BEAMS):
        rows[beam, RUN] = min(sums[BEAMS + beam], _ONE)
        rows[beam, PROMISE] = min(sums[2 * BEAMS + beam], _ONE)


@hot_kernel
def _clear_runs(reach: float, radius: float, rows: Floats) -> None:
    """Cones overlap, so between two beams nothing is nearer than the longer reading."""
    for beam in range(BEAMS):
        rows[beam, CLEAR] = 1
    for right in range(BEAMS):
        distance = reach * max(rows[right, SONAR], rows[(right + 1) % BEAMS, SONAR])
        for apart in range(BEAMS // 4):
            along, aside = distance * _COSINES[2 * apart + 1], distance * _SINES[2 * apart + 1]
            if aside >= radius or distance > STRIDE + radius:
                break
            run = max(along - math.sqrt(radius**2 - aside**2), 0.0) / STRIDE
            for beam in ((right + BEAMS - apart) % BEAMS, (right + 1 + apart) % BEAMS):
                rows[beam, CLEAR] = min(rows[beam, CLEAR], run)


@hot_kernel
def _add_utility(grid: Grid, costs: Values, pose: Pose, flat: Floats) -> None:
    rows = flat.reshape(BEAMS, len(flat) // BEAMS)
    for beam in range(BEAMS):
        for band in range(BANDS):
            ahead, left = _MIDDLES[band] * _COSINES[2 * beam], _MIDDLES[band] * _SINES[2 * beam]
            rows[beam, FEATURES + band] = relative_utility(grid, costs, pose, ahead, left)


class CompactObservation(LensWrapper):
    """Replaces the observation with one vector for an MLP: see this module.

    With `utility=False` no planner runs, which is many times faster.
    """

    Lens: Any = CompactLens


class VectorCompactObservation(VectorLensWrapper):
    """`CompactObservation` for the native vector env."""

    Lens: Any = CompactLens
