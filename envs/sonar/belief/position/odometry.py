"""What odometry says in the pose graph, and learning how far it and the walls can be trusted."""

import math
from typing import NamedTuple

import numpy as np

from ....common.kernels import hot_kernel
from ...geometry import Pose, compose
from .graph import (
    ALONG,
    ASIDE,
    DISTANCE,
    GIVEN,
    KINDS,
    SQUARE,
    TURN,
    TURN_GAIN,
    VEER,
    Factor,
    GraphState,
    add_factor,
    add_unknown,
)
from .solvers import Vector

_CERTAIN = 1e-7  # the least spread, in metres or radians
_ASIDE = 0.1  # of the error along a drive: a wheel hardly slips sideways

_FIRST_GUESS = 1.5  # degrees of freedom that each kind's stated spread is worth
_MEMORY = 0.99  # for each lesson
_LIMITS = {ALONG: (0.03, 10), TURN: (0.03, 10), DISTANCE: (1.6, 3), SQUARE: (1.3, 5)}
_AT_FIRST = {SQUARE: 3.0}  # walls have to show that they are square
# Walls are accepted for agreeing with odometry, which flatters it.
_FLATTERY = {ALONG: 1.8, TURN: 1.1}


class Noise(NamedTuple):
    """The fields of a `Drift`."""

    distance: float
    turn: float
    heading: float
    veer: float


def expect_steady_errors(graph: GraphState, noise: Noise) -> None:
    """Say how large the veer and the turns' gain are likely to be."""
    add_factor(graph, Factor(GIVEN, VEER, 0, 0.0, noise.veer + _CERTAIN))
    add_factor(graph, Factor(GIVEN, TURN_GAIN, 0, 0.0, noise.turn / 4 + _CERTAIN))


@hot_kernel
def add_step(graph: GraphState, motion: Pose, noise: Noise) -> float:
    """Add the pose that odometry leads to. Returns the variance that its heading has gained.

    The heading slips first, so its error swings the whole move aside.
    """
    (forward, left, turn), unknowns = motion, graph.unknowns
    step, since = graph.steps[graph.counts[2]], int(graph.steps[graph.counts[2] - 1]["place"])
    length, course = math.hypot(forward, left), math.atan2(left, forward) - turn
    heading = unknowns[since + 2] + unknowns[VEER] * length + unknowns[TURN_GAIN] * turn
    x, y, _ = compose((unknowns[since], unknowns[since + 1], heading), motion)
    step["factor"], graph.counts[2] = graph.counts[1], graph.counts[2] + 1
    step["place"] = to = add_unknown(graph, x)
    add_unknown(graph, y)
    frame, cos, sin = add_unknown(graph, heading + turn), math.cos(course), math.sin(course)

    askew = math.hypot(noise.turn * turn, noise.heading) * (length + abs(turn) > 0) + _CERTAIN
    aside = _ASIDE * noise.distance * (length + abs(turn) / 4) + _CERTAIN
    add_factor(graph, Factor(TURN, frame, since + 2, turn, askew, 0, length, turn, 0))
    add_factor(
        graph, Factor(ALONG, to, since, length, noise.distance * length + aside, frame, cos, sin, 0)
    )
    add_factor(graph, Factor(ASIDE, to, since, 0.0, aside, frame, -sin, cos, 0))
    return (askew * graph.scales[TURN]) ** 2


class Trust:
    """Learns each kind of factor's noise from its errors. Good odometry is thereby left alone."""

    def __init__(self, scales: Vector) -> None:
        self._scales, self._sums = scales, np.zeros((2, len(KINDS)))
        self.learn(self._sums.copy())

    def learn(self, evidence: Vector) -> None:
        """Take in what `Graph.relax` found."""
        evidence[0] *= self._scales**2
        self._sums = _MEMORY * self._sums + evidence
        squares, freedom = self._sums.tolist()
        for kind, (least, most) in _LIMITS.items():
            seen = squares[kind] * _FLATTERY.get(kind, 1) ** 2
            seen += _FIRST_GUESS * _AT_FIRST.get(kind, 1) ** 2
            self._scales[kind] = min(
                max(math.sqrt(seen / (freedom[kind] + _FIRST_GUESS)), least), most
            )
        self._scales[ASIDE] = self._scales[ALONG]
