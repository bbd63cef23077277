"""Walls as a compass: in most buildings, most of them lie along one axis or square to it.

The paper does without this. Matching alone lets the map and the pose turn together, a little with
each new room.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel
from ...geometry import BEAM_SPACING, BEAMS, Floats, wrap
from .kalman import AXIS, HEADING, MEAN, STATES, Estimate, measure

_FLANK = 5  # beams to either side of a wall's nearest point that may still hear it
_INCIDENCES = math.radians(8), math.radians(55)  # below, jitter rules; above, echoes are lost
_SLACK = math.radians(2)
_HEARD = 0.45  # of the cone's width to either side: its very edge returns too little
_FEWEST, _EVEN, _MOST = 1.5, 2.5, 6.0  # votes: to count, to be right half the time, and to be sure
_SPREADS, _LEARNING = (math.radians(1), math.radians(8)), 0.06
_SHARED = 0.05  # of a vote's variance does not average out within a scan
_BANKRUPT, _ESTABLISHED, _RICHEST = -4.0, 5.0, 60.0

_STANDING = np.dtype([("spread", "f8"), ("credit", "f8")])
"""A vote's error in radians, as learnt so far; and the log-odds that the axis is the building's."""


class Compass(NamedTuple):
    """What is known of the votes, and room for one scan's."""

    standing: NDArray[Any]
    votes: NDArray[np.float64]
    half_cone: float


def new_compass(cone: float) -> Compass:
    """A compass that has no axis yet."""
    standing = np.array([(math.radians(1.3), 2 * _BANKRUPT)], _STANDING)
    return Compass(standing, np.zeros(BEAMS * _FLANK), _HEARD * float(cone))


@hot_kernel
def off_square(angle: float) -> float:
    """How far an angle is from the nearest multiple of a right angle."""
    return wrap(4 * angle) / 4


@hot_kernel
def wall_bearing(compass: Compass, sonar: Floats, measured: Floats) -> tuple[float, float]:
    """The bearing, up to right angles, that most walls in a scan have, and the votes for it.

    The least reading d off a flat wall is its distance. A beam beside it hears the wall at its
    cone's edge, at a range r and so an incidence of arccos(d / r): one vote for the wall's normal.
    """
    votes, count = compass.votes, 0
    for beam in range(BEAMS):
        least, after = sonar[beam], (beam + 1) % BEAMS
        slope = measured[beam - 1] * (least > sonar[beam - 1])
        if slope + measured[after] * (least >= sonar[after]) or not measured[beam]:
            continue
        for side in (-1, 1):
            for step in range(1, _FLANK + 1):
                other = (beam + side * step) % BEAMS
                if not measured[other]:
                    continue
                if not least <= sonar[other] < 1:
                    break
                incidence = math.acos(least / sonar[other])
                aside = step * BEAM_SPACING - compass.half_cone - incidence
                usable = (incidence > _INCIDENCES[0]) & (incidence < _INCIDENCES[1])
                if usable & (abs(aside) < compass.half_cone + _SLACK):
                    votes[count] = beam * BEAM_SPACING + side * aside
                    count += 1
    bearing, most, window = 0.0, 0.0, 3 * compass.standing[0]["spread"]
    for candidate in range(count):
        support = shift = 0.0
        for index in range(count):
            gap = off_square(votes[index] - votes[candidate])
            share = max(1 - (gap / window) ** 2, 0.0)
            support, shift = support + share, shift + share * gap
        if support > most:
            bearing, most = votes[candidate] + shift / support, support
    return bearing, most if most >= _FEWEST else 0.0


@hot_kernel
def disagreement(
    compass: Compass, estimate: Estimate, bearing: float, support: float
) -> tuple[float, float, float]:
    """The turn that would square the walls with the axis, its variance, and the votes' own."""
    noise = compass.standing[0]["spread"] ** 2 * (1 / max(support, 1.0) + _SHARED)
    doubt = estimate[HEADING, HEADING] + estimate[AXIS, AXIS] - 2 * estimate[HEADING, AXIS]
    turn = off_square(estimate[MEAN, AXIS] - estimate[MEAN, HEADING] - bearing)
    return turn, doubt + noise, noise


@hot_kernel
def authority(compass: Compass, support: float) -> float:
    """From 0 to 1, how much a scan's walls count in saying that the robot was turned."""
    sureness = min(max(support - _FEWEST, 0.0) / (_MOST - _FEWEST), 1.0)
    return sureness * min(max(compass.standing[0]["credit"] / _ESTABLISHED, 0.0), 1.0)


@hot_kernel
def follow_walls(compass: Compass, estimate: Estimate, bearing: float, support: float) -> None:
    """Correct the heading, as far as these walls are likely to be on the axis.

    An axis that keeps being contradicted, as in a wing at another angle, gives way to a new one.
    """
    standing, direction = compass.standing[0], (0.0, 0.0, 1.0, 0.0, -1.0)
    turn, variance, noise = disagreement(compass, estimate, bearing, support)
    if standing["credit"] >= _BANKRUPT:
        stray = 1 / (1 + math.exp(min(support, _MOST) - _EVEN))
        density = math.exp(-(turn**2) / (2 * variance)) / math.sqrt(math.tau * variance)
        likelihood = (1 - stray) * density * math.pi / 2 + stray
        chance = 1 - stray / likelihood
        spread = standing["spread"] * math.sqrt(1 + _LEARNING * chance * (turn**2 / variance - 1))
        standing["spread"] = min(max(spread, _SPREADS[0]), _SPREADS[1])
        standing["credit"] = min(standing["credit"] + math.log(likelihood), _RICHEST)
        if chance > 0.05:
            measure(estimate, direction, turn, noise + variance * (1 / chance - 1))
    if standing["credit"] < _BANKRUPT:
        for state in range(STATES):
            estimate[AXIS, state] = estimate[state, AXIS] = 0.0
        estimate[AXIS, AXIS], standing["credit"] = 1.0, 0.0
        estimate[MEAN, AXIS] = estimate[MEAN, HEADING] + bearing
        measure(estimate, direction, 0.0, noise)
