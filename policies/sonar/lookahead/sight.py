"""A small network that tells from one scan how far the robot could see, ray by ray.

A beam is 30° wide, and from afar it echoes from the posts of any door. But the ranges are exact
to millimetres, and a flat wall gives them in a pattern that a door breaks.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....envs.sonar.belief.scans import Scan, pooled
from ....envs.sonar.geometry import RANGE, Floats
from ...threads import one_blas_thread

SPLIT = 4
"""Rays between two neighbouring beams' axes."""
OFFSETS = np.array(
    [-2, -1, -0.5, -0.2, -0.08, -0.02, 0.03, 0.08, 0.15, 0.25, 0.4, 0.7, 1.2, 2.2], np.float32
)
"""Metres beyond the echo, to which a ray may or may not get."""
SPANS = ((-3, -2, -1, 0, 1, 2, 3, 4), (-1, 0, 1), (-2, 0, 2))
"""The neighbours that each layer takes in."""
_STEPS = np.array([0.015, 0.06, 0.25, 1.0], np.float32)
_SURE = 6.0  # log-odds
INPUTS = 4 + len(_STEPS)


class Sight(NamedTuple):
    """Lines of sight at even bearings, the first of them just left of straight ahead."""

    echoes: Floats
    """Metres to the echo along each."""
    odds: Floats
    """[ray, offset]: the log-odds that it gets so far beyond."""
    reach: float


@one_blas_thread()
def sight_of(weights: dict[str, Floats], scan: Scan) -> Sight:
    """What the network makes of a scan."""
    metres = scan.ranges[None] * np.float32(scan.reach)
    odds = guess_sight(weights, describe_scans(metres, scan.reach))
    return Sight(echoes_of(metres)[0], odds[0], scan.reach)


def exact_sight(scan: Scan) -> Sight:
    """A lidar's, which needs no guessing."""
    metres = (
        pooled(scan, len(scan.ranges), 3 * math.tau / len(scan.ranges), scan.reach).ranges
        * scan.reach
    )
    odds = np.clip(-OFFSETS * 100, -_SURE, _SURE) + _SURE * (metres >= scan.reach)[:, None]
    return Sight(metres, odds.astype(np.float32), scan.reach)


def echoes_of(metres: Floats) -> Floats:
    """[scan, ray]: the longer of the readings on either side."""
    return np.maximum(metres, np.roll(metres, -1, 1)).repeat(SPLIT, 1)


def describe_scans(metres: Floats, reach: Any) -> Floats:
    """[scan, beam, input] for ranges that are 0 where nothing was measured."""
    logs = np.log(np.maximum(metres, 0.1))
    rises = np.tanh((np.roll(logs, -1, 1) - logs)[..., None] / _STEPS)
    levels = np.stack((logs, metres * (2 / RANGE) - 1, metres >= reach - 1e-4, metres == 0), -1)
    return np.concatenate((levels, rises), -1, dtype=np.float32)


def guess_sight(weights: dict[str, Any], inputs: Any, join: Any = np.concatenate) -> Any:
    """[scan, ray, offset]: the log-odds that a ray gets so far. With torch's `join` it learns."""
    hidden, (count, beams, _) = inputs, inputs.shape
    for layer, span in enumerate(SPANS):
        ring = join((hidden[:, span[0] :], hidden, hidden[:, : span[-1]]), 1)
        around = join([ring[:, apart - span[0] :][:, :beams] for apart in span], 2)
        new = around.reshape(count * beams, -1) @ weights[f"sight{layer}"]
        new = (new + weights[f"sight{layer}.bias"]).clip(0).reshape(count, beams, -1)
        hidden = hidden + new if layer else new
    odds = hidden @ weights["sight"] + weights["sight.bias"]
    return odds.reshape(count, beams * SPLIT, len(OFFSETS))
