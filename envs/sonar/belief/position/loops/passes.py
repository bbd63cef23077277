"""Choosing an older pass through the robot's place, and how far to search for the match."""

import math
from typing import Any, NamedTuple

from .....common.kernels import hot_kernel
from ..graph import GraphState
from ..walls.accounts import share_askew

_NEAR, _FURTHER = 3.0, 6.0  # metres between two passes; their square grows by so many variances
_SLIP, _SWING = 0.028, 1.2  # of each metre, and times the heading's variance
_WINGS = 0.04  # more of that, times the share of walls that lie off the main axis
_UNKNOWN = 0.01  # the heading's variance without a compass
_LEAST_SHIFT, _LEAST_TURN, _OTHER_AXIS = 0.05, math.radians(2), math.radians(6)
_WANDER = math.radians(1.5)  # of the heading in a step, at most
_OLDER = 0.15  # the metres that a pass is worth for being e times as old


class Pass(NamedTuple):
    """A step long before, or -1, with the standard deviations of a pose as seen from there."""

    step: int
    metres: float
    radians: float


@hot_kernel
def note_doubt(step: Any, metres: float, compass: Any) -> None:
    """Fill in a step's row, from its length and the likeliest account of the walls."""
    account, step["doubt"], swing = compass["accounts"][0], _UNKNOWN, _SWING * _UNKNOWN
    if compass["steers"]:
        here, main, covariance = account["here"], account["main"], account["covariance"]
        step["axis"], step["doubt"] = account["began"][here], min(covariance[here, here], _UNKNOWN)
        swing = _SWING * min(covariance[main, main], _UNKNOWN) + _WINGS * share_askew(account)
    step["slip"] = metres**2 * (_SLIP**2 + swing)


@hot_kernel
def reckon_doubts(graph: GraphState) -> None:
    """Set each step's `apart`: by the way that was driven, or by shortcuts through matches."""
    steps, apart = graph.steps[: graph.counts[2]], 0.0
    for step in steps:
        step["apart"] = math.inf
    for old in range(len(steps) - 1, -1, -1):
        step, link = steps[old], steps[steps[old]["link"]]
        step["apart"] = apart = min(step["apart"], apart)
        if step["slack"]:
            link["apart"] = min(link["apart"], apart + step["slack"])
        apart += step["slip"]
    for step in steps:
        step["apart"] = apart = min(step["apart"], apart + step["slip"])


@hot_kernel
def find_pass(graph: GraphState, step: int, before: int, daring: float) -> Pass:
    """The pass near a step. The more `daring`, the more it favours one that closes a long loop."""
    unknowns, steps, best, least = graph.unknowns, graph.steps, -1, math.inf
    here = steps[step]["place"]
    for old in range(before):
        there, apart = steps[old]["place"], steps[old]["apart"]
        x, y = unknowns[there] - unknowns[here], unknowns[there + 1] - unknowns[here + 1]
        if x * x + y * y < _NEAR**2 + _FURTHER * apart:
            worth = daring * math.log(apart + 0.01) + _OLDER * math.log(step - old)
            cost = math.sqrt(x * x + y * y) - worth
            best, least = (old, cost) if cost < least else (best, least)
    now, then = steps[step], steps[max(best, 0)]
    turn = 3 * (now["doubt"] + then["doubt"]) + _LEAST_TURN**2  # the filter is too sure
    turn = min(turn + _OTHER_AXIS**2 * (now["axis"] != then["axis"]), _WANDER**2 * (step - best))
    return Pass(best, math.sqrt(then["apart"] + _LEAST_SHIFT**2), math.sqrt(turn))
