"""The observation's layout: a clock, then one block of features for each node.

`observation[CLOCK:].reshape(nodes, FEATURES)` gives a row for each node. All lie in [−1, 1].
"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ..common.kernels import hot_kernel
from .fremen import cosine
from .truth.presence import DAY, WEEK

CLOCK = 4
"""The cosine and sine of the time of day, then those of the time of week, from Monday."""
HERE, TRIP, OUTCOME, SINCE_VISIT, SINCE_INTERACTION, ENTROPY, FORECAST = range(7)
LEADS = (0, 15, 60, 180)
"""Minutes after arrival for which the features from FORECAST on predict."""
FEATURES = FORECAST + len(LEADS)

_SCALED = (np.log1p(np.arange(WEEK + 1)) / np.log1p(WEEK)).astype(np.float32)


def observation_space(nodes: int) -> spaces.Space[Any]:
    """The space for a site of that many nodes."""
    return spaces.Box(-1.0, 1.0, (CLOCK + nodes * FEATURES,), np.float32)


@hot_kernel
def scaled(minutes: int) -> float:
    """A duration as a feature: log(1 + minutes), scaled to reach 1 at a week."""
    return _SCALED[min(minutes, WEEK)]


@hot_kernel
def write_clock(observation: NDArray[np.float32], minute_of_week: int) -> None:
    """Fill in the first CLOCK features."""
    day, week = minute_of_week / DAY, minute_of_week / WEEK
    observation[0], observation[1] = cosine(day), cosine(day - 0.25)
    observation[2], observation[3] = cosine(week), cosine(week - 0.25)


@hot_kernel
def read(observation: NDArray[np.float32]) -> tuple[int, int, int, int]:
    """The robot's node, the minute of the week, the node's last outcome and its age in minutes."""
    row = CLOCK
    while observation[row + HERE] < 0.5 and row + FEATURES < len(observation):
        row += FEATURES
    turns = math.atan2(observation[3], observation[2]) / math.tau
    since_visit = math.expm1(observation[row + SINCE_VISIT] * math.log1p(WEEK))
    node, outcome = (row - CLOCK) // FEATURES, int(observation[row + OUTCOME])
    return node, round(turns * WEEK) % WEEK, outcome, round(since_visit)
