"""The sonar observation as one vector: the map summarised by bearing and range.

A few numbers come first: `collision`, and `goal` when navigating. Then each of the 24 bearings has
a row, counter-clockwise from straight ahead. All lie in [-1, 1].
"""

import math
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..envs.common.checks import check_flag
from ..envs.common.kernels import hot_kernel, kernel
from ..envs.sonar.belief.cells import SATURATION, Grid, evidence_of, model_of
from ..envs.sonar.geometry import BEAM_SPACING, BEAMS, CELL, POSE_UNIT, STRIDE, Floats, Pose
from ..envs.sonar.mapping import MapView
from ..envs.sonar.observation import Observation, observed_pose
from ..envs.sonar.planner import Values
from ..envs.sonar.utility import Utility
from .maps import relative_utility
from .sonar import Lens, LensWrapper, VectorLensWrapper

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
_PACE = np.gradient(_RANGE).astype(np.float32)


def compact_shape(*, goal: bool, utility: bool) -> tuple[int, int]:
    """How many numbers come first, and how many each bearing has."""
    return 1 + 3 * goal, FEATURES + BANDS * utility + goal


class CompactLens(Lens):
    """Makes the vector."""

    def __init__(self, space: Any, map: MapView, radius: float, utility: bool = True) -> None:
        super().__init__(space, map, radius)
        check_flag("utility", utility)
        self._goal = "goal" in space.spaces
        self._head, self._features = compact_shape(goal=self._goal, utility=bool(utility))
        self._size = self._head + BEAMS * self._features
        self.space = gym.spaces.Box(-1, 1, (self._size,), np.float32)
        self._utility = Utility(map, radius) if utility else None

    def __call__(self, observation: Observation) -> Floats:
        vector, grid = np.empty(self._size, np.float32), self.map.grid
        rows, pose = vector[self._head :].reshape(BEAMS, -1), observed_pose(observation)
        vector[0] = observation["collision"][0]
        scan = observation["sonar"], observation["measured"], self.map.settings.reach, self.radius
        _summarise(*grid, pose, *scan, rows)
        if self._utility:
            _add_utility(grid, self._utility.converged(), pose, rows)
        if self._goal:
            distance, cos, sin = observation["goal"].tolist()
            vector[1:4] = math.tanh(distance * POSE_UNIT / RANGES[-2]), cos, sin
            rows[:, -1] = (cos * _COSINES[::2] + sin * _SINES[::2]).clip(-1, 1)
        return vector


@kernel
def _summarise(
    cells: NDArray[np.int32],
    ledger: NDArray[Any],
    pose: Pose,
    sonar: Floats,
    measured: Floats,
    reach: float,
    radius: float,
    rows: Floats,
) -> None:
    """It takes the grid's fields, since numba types them faster than a named tuple."""
    scratch = np.empty((3, len(_AHEAD)), np.float32)
    _sample(Grid(cells, ledger), pose, scratch)
    _sum_bands(scratch[1], scratch[2], scratch[0], rows)
    _look_along(scratch[1], scratch[2], scratch[0], rows)
    for beam in range(BEAMS):
        guess = min(rows[beam, RUN] * RANGES[_SIGHT] / reach, 1.0)
        rows[beam, SONAR] = sonar[beam] if measured[beam] else guess
    _clear_runs(reach, radius, rows)


@hot_kernel
def _sample(grid: Grid, pose: Pose, scratch: Floats) -> None:
    """Put each sample's M in `scratch[1]` and its confidence in `scratch[2]`.

    Off the grid its rim repeats, which no scan ever reaches.
    """
    ledger, (height, width) = grid.ledger[0], grid.cells.shape
    cos, sin = np.float32(math.cos(pose[2])), np.float32(math.sin(pose[2]))
    x = np.float32(ledger["column"] + pose[0] / CELL + 0.5)
    y = np.float32(ledger["row"] + pose[1] / CELL + 0.5)
    cells, right, top = scratch[0].view(np.uint32), np.float32(width - 1), np.float32(height - 1)
    for at in range(len(_AHEAD)):
        column = np.int32(min(max(x + cos * _AHEAD[at] - sin * _LEFT[at], _ZERO), right))
        row = np.int32(min(max(y + sin * _AHEAD[at] + cos * _LEFT[at], _ZERO), top))
        cells[at] = row * np.int32(width) + column
    stored, scale = grid.cells.flat, np.float32(1 / ledger["decay_scale"])
    for at in range(len(_AHEAD)):
        scratch[1, at], scratch[2, at] = (
            model_of(stored[cells[at]]),
            evidence_of(stored[cells[at]]) * scale,
        )


@hot_kernel
def _unknown(confidence: np.float32) -> np.float32:
    return max(_ONE - confidence * np.float32(1 / SATURATION), _ZERO)


@hot_kernel
def _sum_bands(model: Floats, confidence: Floats, sums: Floats, rows: Floats) -> None:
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
def _look_along(model: Floats, confidence: Floats, sums: Floats, rows: Floats) -> None:
    """Follow each bearing as light would: what is surely blocked hides what lies behind it."""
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
def _add_utility(grid: Grid, costs: Values, pose: Pose, rows: Floats) -> None:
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
