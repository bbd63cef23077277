"""A Kalman filter for the pose: how far odometry can be off, and so how far a scan may move it."""

import math

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel
from ...geometry import Pose, compose

X, Y, HEADING, VEER, AXIS = range(5)
"""The state: the pose, the odometry's steady bias in radians a metre, and the walls' direction."""
STATES = 5
MEAN, _SCRATCH = STATES, STATES + 1

Estimate = NDArray[np.float64]
"""The covariance, then a row for the `MEAN`, then one to work in."""
Direction = tuple[float, float, float, float, float]
"""A coefficient for each state."""
Noise = tuple[float, float, float, float]
"""The fields of a `Drift`."""


def new_estimate(noise: Noise) -> Estimate:
    """A robot at the origin, which knows the size of its veer but not the sign."""
    estimate = np.zeros((STATES + 2, STATES))
    estimate[VEER, VEER] = noise[3] ** 2
    return estimate


@hot_kernel
def mean_pose(estimate: Estimate) -> Pose:
    """The likeliest pose."""
    return estimate[MEAN, X], estimate[MEAN, Y], estimate[MEAN, HEADING]


@hot_kernel
def copy(source: Estimate, target: Estimate) -> None:
    """Overwrite one estimate with another."""
    for row in range(len(source)):
        for column in range(STATES):
            target[row, column] = source[row, column]


@hot_kernel
def predict(estimate: Estimate, motion: Pose, noise: Noise) -> None:
    """Move by odometry. The heading slips first, so its error swings the whole move aside."""
    per_metre, per_turn, per_step, _ = noise
    length, (x, y, heading) = math.hypot(motion[0], motion[1]), mean_pose(estimate)
    mean = estimate[MEAN]
    mean[X], mean[Y], mean[HEADING] = compose((x, y, heading + mean[VEER] * length), motion)
    across, up = mean[X] - x, mean[Y] - y
    for state, cause, factor in ((HEADING, VEER, length), (X, HEADING, -up), (Y, HEADING, across)):
        for other in range(STATES):
            estimate[state, other] += factor * estimate[cause, other]
        for other in range(STATES):
            estimate[other, state] += factor * estimate[other, cause]
    widen(estimate, (-up, across, 1.0, 0.0, 0.0), (per_turn * motion[2]) ** 2 + per_step**2)
    widen(estimate, (across, up, 0.0, 0.0, 0.0), per_metre**2)


@hot_kernel
def widen(estimate: Estimate, direction: Direction, variance: float) -> None:
    """Add uncertainty along one direction."""
    for row in range(STATES):
        for column in range(STATES):
            estimate[row, column] += variance * direction[row] * direction[column]


@hot_kernel
def measure(estimate: Estimate, direction: Direction, surprise: float, variance: float) -> None:
    """Learn that `direction` · state is `surprise` more than expected, to within `variance`."""
    link = estimate[_SCRATCH]
    for row in range(STATES):
        link[row] = 0.0
        for column in range(STATES):
            link[row] += estimate[row, column] * direction[column]
        variance += link[row] * direction[row]
    for row in range(STATES):
        estimate[MEAN, row] += link[row] * surprise / variance
        for column in range(STATES):
            estimate[row, column] -= link[row] * link[column] / variance
