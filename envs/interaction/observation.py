"""The observation's layout: a clock, then one block of features for each node.

`observation[CLOCK:].reshape(nodes, FEATURES)` gives a row for each node. All lie in [−1, 1].
"""

import inspect
import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..common.kernels import hot_kernel
from .fremen import EPS, cosine
from .rules import DAY, WEEK
from .utilities import entropy

CLOCK = 4
"""The cosine and sine of the time of day, then those of the time of week, from Monday."""
HERE, TRIP, OUTCOME, SINCE_VISIT, SINCE_INTERACTION, ENTROPY, FORECAST = range(7)
LEADS = (0, 15, 60, 180)
"""Minutes after arrival for which the features from FORECAST on predict."""
FEATURES = FORECAST + len(LEADS)

_SCALED = (np.log1p(np.arange(WEEK + 1)) / np.log1p(WEEK)).astype(np.float32)
_WIDEST = (1 - 2 * EPS) ** 2
_ENTROPY = tuple(
    np.polynomial.Chebyshev.interpolate(
        lambda spread: inspect.unwrap(entropy)((1 + np.sqrt(spread)) / 2), 13, (0, _WIDEST)
    )
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
)
"""The entropy as a polynomial in (2p − 1)², to 1e-8 wherever a forecast may lie."""


def observation_space(nodes: int) -> spaces.Space[Any]:
    """The space for a site of that many nodes."""
    return spaces.Box(-1.0, 1.0, (CLOCK + nodes * FEATURES,), np.float32)


@hot_kernel
def scaled(minutes: int) -> float:
    """A duration as a feature: log(1 + minutes), scaled to reach 1 at a week."""
    return _SCALED[max(min(minutes, WEEK), 0)]


@hot_kernel
def entropies(forecasts: NDArray[np.float64], bits: NDArray[np.float64]) -> None:
    """The `entropy` of each forecast. Unlike a logarithm, a polynomial runs on vector registers."""
    for index in range(len(forecasts)):
        spread, total = (2 * forecasts[index] - 1) ** 2, 0.0
        for coefficient in _ENTROPY:
            total = total * spread + coefficient
        bits[index] = total


@hot_kernel
def write_clock(observation: NDArray[np.float32], minute_of_week: int) -> None:
    """Fill in the first CLOCK features."""
    day, week = minute_of_week / DAY, minute_of_week / WEEK
    observation[0], observation[1] = cosine(day), cosine(day - 0.25)
    observation[2], observation[3] = cosine(week), cosine(week - 0.25)


@hot_kernel
def read(observation: NDArray[np.float32], dwell: int = 0) -> tuple[int, int, int]:
    """The robot's node, the minute of the week, and whether it met anyone on arriving there.

    The last is −1 if it saw nothing then, `dwell` minutes ago.
    """
    row = CLOCK
    while observation[row + HERE] < 0.5 and row + FEATURES < len(observation):
        row += FEATURES
    turns = math.atan2(observation[3], observation[2]) / math.tau
    seen = observation[row + OUTCOME] != 0 and observation[row + SINCE_VISIT] < scaled(dwell + 1)
    met = int(observation[row + OUTCOME] > 0) if seen else -1
    return (row - CLOCK) // FEATURES, round(turns * WEEK) % WEEK, met
