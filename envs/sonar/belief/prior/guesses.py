"""Where the robot may be: a sum of Gaussians, each of which follows one explanation of the scans.

A scan is weighed at fixed samples of each, which then takes their mean and covariance. Unlike a
particle filter this is deterministic, and does not lose one of several look-alike rooms by chance.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel, scratch
from ...geometry import BEAM_SPACING, BEAMS, Pose, compose, pose_of, set_pose, wrap
from .echoes import EchoMap, Heard, odds

GUESS = np.dtype(
    [("pose", "f8", (3,)), ("covariance", "f8", (3, 3)), ("score", "f8"), ("fit", "f8")]
)
"""A pose on the map's grid; the logarithm of its weight; and that of the last scan's odds."""
Guesses = NDArray[Any]
Noise = tuple[float, float, float, float]
"""The figures of a `Drift`."""

_TRUST = 0.33  # neighbouring readings err together, so three count as one
_SLACK, _SEED_SLACK = 0.22, 0.4  # metres
_LEAST_SLIP, _LEAST_TURN = 0.015, math.radians(0.5)  # a step, even with perfect odometry
_SEED_PLACES, _SEED_SPACING = 45_000, 0.3  # metres
_CELL, _SECTORS = 0.3, 24  # within which guesses are one
_SAME = 0.75, math.radians(25)  # guesses that are nearer than both agree
_SAMPLES = 1_200_000  # that one scan is weighed at, at most
_FEWEST, _MOST = 32, 256  # for each guess
MOST_GUESSES = _SAMPLES // _FEWEST


def guesses_at(poses: Any, metres: float, radians: float) -> Guesses:
    """One at each pose, with those standard deviations."""
    guesses = np.zeros(len(poses), GUESS)
    guesses["pose"], guesses["covariance"] = poses, np.diag([metres, metres, radians]) ** 2
    return guesses


def seeds(echoes: EchoMap, scan: Heard) -> Guesses:
    """Guesses all over the map, wherever one scan fits best. `update` has yet to weigh it."""
    sparse = math.sqrt(len(echoes.ranges) / _SEED_PLACES)
    stride = max(round(_SEED_SPACING / echoes.pitch), math.ceil(sparse))
    rows, columns = np.nonzero(echoes.places[::stride, ::stride] >= 0)
    points = (np.column_stack((columns, rows)) * stride + 0.5) * echoes.pitch
    fits = np.empty((len(points), BEAMS), np.float32)
    _try_everywhere(echoes, scan, points, fits)
    count = min(MOST_GUESSES // 2, fits.size // 4)
    chosen, turns = np.divmod(np.argpartition(-fits.ravel(), count)[:count], BEAMS)
    poses = np.column_stack((points[chosen], turns * BEAM_SPACING))
    return guesses_at(poses, 0.4 * stride * echoes.pitch, 0.4 * BEAM_SPACING)


def update(guesses: Guesses, motion: Pose, noise: Noise, echoes: EchoMap, scan: Heard) -> None:
    """Move each guess by odometry, and weigh a scan."""
    few = len(guesses) * _MOST * 4 < _SAMPLES
    _update(guesses, motion, noise, echoes, scan, _samples(_MOST if few else _FEWEST))


def pruned(guesses: Guesses, margin: float, shift: float) -> Guesses:
    """The best first, without doubles or those that trail by `margin`. `shift` varies the cells."""
    scores = guesses["score"]
    order = np.flatnonzero(scores > scores.max() - margin)
    order = order[np.argsort(-scores[order], kind="stable")]
    cells = np.floor(guesses["pose"][order] * (1 / _CELL, 1 / _CELL, _SECTORS / math.tau) + shift)
    cells[:, 2] %= _SECTORS
    _, firsts = np.unique(cells @ (2.0**28, 2.0**8, 1.0), return_index=True)
    kept = guesses[order[np.sort(firsts)[:MOST_GUESSES]]]
    kept["score"] -= kept["score"][0]
    return kept


def agree(poses: Any, pose: Pose) -> Any:
    """Whether one pose, or each in rows of x, y and heading, is much the same as `pose`."""
    is_near = (poses[0] - pose[0]) ** 2 + (poses[1] - pose[1]) ** 2 < _SAME[0] ** 2
    return is_near & (abs((poses[2] - pose[2] + math.pi) % math.tau - math.pi) < _SAME[1])


@cache
def _samples(count: int) -> NDArray[np.float64]:
    """Of the standard normal distribution, with its very mean and covariance."""
    half = np.random.default_rng(0).normal(size=(count // 2, 3))
    samples = np.concatenate((half, -half))
    return samples @ np.linalg.inv(np.linalg.cholesky(samples.T @ samples / count)).T


@hot_kernel
def _try_everywhere(
    echoes: EchoMap, scan: Heard, points: NDArray[Any], fits: NDArray[np.float32]
) -> None:
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        for turn in range(BEAMS):
            fits[index, turn] = odds(echoes, scan, x, y, turn * BEAM_SPACING, _SEED_SLACK)


@hot_kernel
def _update(
    guesses: Guesses,
    motion: Pose,
    noise: Noise,
    echoes: EchoMap,
    scan: Heard,
    samples: NDArray[np.float64],
) -> None:
    for index in range(len(guesses)):
        guess = guesses[index]
        _predict(guess["pose"][:], guess["covariance"][:], motion, noise)
        guess["fit"] = _correct(guess["pose"][:], guess["covariance"][:], echoes, scan, samples)


@hot_kernel
def _predict(pose: NDArray[Any], covariance: NDArray[Any], motion: Pose, noise: Noise) -> None:
    """The robot turns and then drives, so the turn's error also moves it sideways."""
    before, (per_metre, per_turn, per_step, veer) = pose_of(pose), noise
    set_pose(pose, compose(before, motion))
    across, up = pose[0] - before[0], pose[1] - before[1]
    squared = across**2 + up**2
    covariance[2, 2] += (per_turn * motion[2]) ** 2 + per_step**2 + _LEAST_TURN**2
    covariance[2, 2] += veer**2 * squared
    for other in range(3):
        covariance[0, other] -= up * covariance[2, other]
        covariance[1, other] += across * covariance[2, other]
    for other in range(3):
        covariance[other, 0] -= up * covariance[other, 2]
        covariance[other, 1] += across * covariance[other, 2]
    for axis in range(2):
        covariance[axis, axis] += per_metre**2 * squared + _LEAST_SLIP**2


@hot_kernel
def _correct(
    pose: NDArray[Any],
    covariance: NDArray[Any],
    echoes: EchoMap,
    scan: Heard,
    samples: NDArray[Any],
) -> float:
    """Take the moments of the weighed samples. Returns the logarithm of their mean weight."""
    xx = math.sqrt(covariance[0, 0])  # the Cholesky factor
    yx, hx = covariance[1, 0] / xx, covariance[2, 0] / xx
    yy = math.sqrt(max(covariance[1, 1] - yx**2, 1e-8))
    hy = (covariance[2, 1] - hx * yx) / yy
    hh = math.sqrt(max(covariance[2, 2] - hx**2 - hy**2, 1e-8))
    slack = min(_SLACK + 0.5 * max(xx, yy), 2 * _SEED_SLACK)
    offset, mean, square = scratch(3, np.float64), scratch(3, np.float64), scratch(9, np.float64)
    for entry in range(9):
        mean[entry % 3] = square[entry] = 0.0
    total = uneven = 0.0
    for index in range(len(samples)):
        first, second, third = pose_of(samples[index])
        set_pose(
            offset, (xx * first, yx * first + yy * second, hx * first + hy * second + hh * third)
        )
        x, y, heading = pose[0] + offset[0], pose[1] + offset[1], pose[2] + offset[2]
        weight = np.float32(odds(echoes, scan, x, y, heading, slack)) ** np.float32(_TRUST)
        total, uneven = total + weight, uneven + weight**2
        for row in range(3):
            mean[row] += weight * offset[row]
            for column in range(3):
                square[3 * row + column] += weight * offset[row] * offset[column]
    # If few samples carry the weight, their spread says little, and more of the old one stays.
    kept = uneven / total**2 - 1 / len(samples)
    for row in range(3):
        pose[row] += mean[row] / total
        for column in range(3):
            spread = square[3 * row + column] / total - mean[row] * mean[column] / total**2
            covariance[row, column] = kept * covariance[row, column] + (1 - kept) * spread
    pose[2] = wrap(pose[2])
    return math.log(total / len(samples))
