"""What odometry says in the pose graph, and learning how far it can be trusted."""

import math
from typing import NamedTuple

from ....common.kernels import hot_kernel
from ...geometry import Pose, compose
from .graph import (
    ALONG,
    ASIDE,
    GIVEN,
    MATCH,
    TURN,
    TURN_GAIN,
    VEER,
    Factor,
    GraphState,
    add_factor,
    add_unknown,
)

_CERTAIN = 1e-7  # the least spread, in metres or radians
_ASIDE = 0.1  # of the error along a drive: a wheel hardly slips sideways

_FIRST_GUESS = 4.5  # degrees of freedom that each kind's stated spread is worth
_MEMORY = 0.99  # for each lesson
# The least and the most scale, and a factor: walls are accepted for agreeing with odometry.
_LIMITS = (ALONG, 0.03, 10.0, 1.1), (TURN, 0.03, 10.0, 1.1), (MATCH, 0.6, 2.0, 1.0)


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
def add_step(graph: GraphState, motion: Pose, noise: Noise) -> None:
    """Add the pose that odometry leads to.

    The heading slips first, so its error swings the whole move aside.
    """
    (forward, left, turn), unknowns = motion, graph.unknowns
    step, since = graph.steps[graph.counts[2]], int(graph.steps[graph.counts[2] - 1]["place"])
    length, course = math.hypot(forward, left), math.atan2(left, forward) - turn
    heading = unknowns[since + 2] + unknowns[VEER] * length + unknowns[TURN_GAIN] * turn
    x, y, _ = compose((unknowns[since], unknowns[since + 1], heading), motion)
    step["sighting"] = graph.counts[3]
    step["factor"], graph.counts[2] = graph.counts[1], graph.counts[2] + 1
    step["place"] = to = add_unknown(graph, x)
    add_unknown(graph, y)
    frame, cos, sin = add_unknown(graph, heading + turn), math.cos(course), math.sin(course)

    askew = math.hypot(noise.turn * turn, noise.heading) * (length + abs(turn) > 0) + _CERTAIN
    aside = _ASIDE * noise.distance * (length + abs(turn) / 4) + _CERTAIN
    add_factor(graph, Factor(TURN, frame, since + 2, turn, askew, 0, length, turn))
    add_factor(
        graph, Factor(ALONG, to, since, length, noise.distance * length + aside, frame, cos, sin)
    )
    add_factor(graph, Factor(ASIDE, to, since, 0.0, aside, frame, -sin, cos))


@hot_kernel
def turn_variance(graph: GraphState, step: int) -> float:
    """That which the heading has gained in a step."""
    spread = graph.factors[graph.steps[step]["factor"]]["spread"] if step else 0.0
    return (spread * graph.scales[TURN]) ** 2


@hot_kernel
def learn_noise(graph: GraphState) -> None:
    """Scale each kind of factor by its errors so far. Good odometry is thereby left alone."""
    lessons, scales = graph.lessons, graph.scales
    for kind, least, most, flattery in _LIMITS:
        squares = lessons[0, kind] * flattery**2 + _FIRST_GUESS
        variance = squares / (lessons[1, kind] + _FIRST_GUESS)
        scales[kind] = min(max(math.sqrt(variance), least), most)
        lessons[0, kind], lessons[1, kind] = _MEMORY * lessons[0, kind], _MEMORY * lessons[1, kind]
    scales[ASIDE] = scales[ALONG]
