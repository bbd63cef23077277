"""From any robot's sonars to the envs' 24 bearings about its centre."""

import math

import numpy as np
from numpy.typing import NDArray

from ....robot.body import Body
from ...common.kernels import hot_kernel
from ..geometry import BEAM_SPACING, BEAMS, RANGE, compose, wrap

Pings = NDArray[np.float64]
"""A row a reading: x, y and bearing of its transducer in the robot's frame, and its range.
The range is infinite for no echo, and NaN for no measurement."""


def scan_pings(body: Body) -> Pings:
    """The rows of one scan, every mount at each of the body's scan turns, not yet measured."""
    return np.array(
        [
            (*compose((0.0, 0.0, float(turn)), (float(x), float(y), float(bearing))), math.nan)
            for turn in body.scan_turns
            for x, y, bearing in body.sonar.mounts
        ]
    )


def scan_reach(body: Body) -> float:
    """Metres from the centre that a reading of 1 stands for: 3.2, unless the sonars fall short."""
    outward = min(x * math.cos(angle) + y * math.sin(angle) for x, y, angle in body.sonar.mounts)
    return min(RANGE, body.sonar.max_range + outward)


def scan_duration(body: Body) -> float:
    """Seconds for one scan, with the turns that it takes."""
    turns = np.diff([0.0, *body.scan_turns])
    turned = np.abs(turns).sum() + abs(wrap(float(body.scan_turns[-1])))
    return float(body.scan_time * len(body.scan_turns) + turned / body.turn_rate)


@hot_kernel
def to_bearings(
    pings: Pings,
    cone: float,
    reach: float,
    sonar: NDArray[np.float32],
    measured: NDArray[np.float32],
) -> None:
    """Fill `sonar` with ranges from the centre over `reach`, and `measured` with 1 or 0.

    A bearing takes the nearest echo that falls to it, or failing that the nearest whose cone
    covers it. One with neither reads 0, so that it is never taken for free space.
    """
    for beam in range(BEAMS):
        sonar[beam], measured[beam] = 0, 0
    for spread in (BEAM_SPACING, max(cone, BEAM_SPACING)):
        settled = 0
        for beam in range(BEAMS):
            settled |= int(measured[beam]) << beam
        for x, y, bearing, distance in pings:
            if math.isnan(distance):
                continue
            along = min(distance, 2 * reach)
            x, y = x + along * math.cos(bearing), y + along * math.sin(bearing)
            reading, place = min(math.hypot(x, y) / reach, 1.0), math.atan2(y, x) / BEAM_SPACING
            half = spread / BEAM_SPACING / 2
            for covered in range(math.ceil(place - half), math.floor(place + half) + 1):
                beam = covered % BEAMS
                if not settled >> beam & 1 and (not measured[beam] or reading < sonar[beam]):
                    sonar[beam], measured[beam] = reading, 1
