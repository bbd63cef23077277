"""Robots that drive at the same time, and run into each other. No robot has the right of way."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.kernels import hot_kernel
from ..sonar.geometry import run_to_disc

LEG = np.dtype([(name, "f8") for name in ("x", "y", "cos", "sin", "start", "end")])
"""A straight drive, from a place in a direction. All robots have the same speed, so the moments at
which it starts and ends are given in metres."""


@hot_kernel
def stop_at_contact(legs: NDArray[Any], radius: float) -> None:
    """End each leg where its robot runs into another. One that is only run into drives on."""
    while True:
        soonest, first, second = math.inf, 0, 0
        for one in range(len(legs)):
            for other in range(one):
                moment = _contact(legs[one], legs[other], 2 * radius)
                if moment < soonest:
                    soonest, first, second = moment, one, other
        if soonest == math.inf:
            return
        x, y = _between(legs[first], legs[second], soonest)
        push, counter = _toward(legs[first], soonest, x, y), _toward(legs[second], soonest, -x, -y)
        if push > 0 or push >= counter:
            legs[first]["end"] = soonest
        if counter > 0 or counter > push:
            legs[second]["end"] = soonest


@hot_kernel
def _contact(one: Any, other: Any, gap: float) -> float:
    """The moment at which two robots, closing in, come within `gap` metres. Infinite for never."""
    longest = one["end"] - one["start"] + other["end"] - other["start"] + gap
    if (one["x"] - other["x"]) ** 2 + (one["y"] - other["y"]) ** 2 > longest**2:
        return math.inf
    now, last = 0.0, max(one["end"], other["end"])
    while now < last:
        until = last
        for change in (one["start"], one["end"], other["start"], other["end"]):
            until = change if (now < change) & (change < until) else until
        ours, theirs = _is_driving(one, now), _is_driving(other, now)
        across = ours * one["cos"] - theirs * other["cos"]
        up = ours * one["sin"] - theirs * other["sin"]
        speed = math.sqrt(across**2 + up**2)
        if speed > 1e-9:
            x, y = _between(one, other, now)
            moment = now + run_to_disc(x, y, across / speed, up / speed, gap) / speed
            if moment < until - 1e-9:
                return moment
        now = until
    return math.inf


@hot_kernel
def _between(one: Any, other: Any, moment: float) -> tuple[float, float]:
    """The way from one robot to the other."""
    ours = max(min(moment, one["end"]) - one["start"], 0.0)
    theirs = max(min(moment, other["end"]) - other["start"], 0.0)
    x = other["x"] + theirs * other["cos"] - one["x"] - ours * one["cos"]
    return x, other["y"] + theirs * other["sin"] - one["y"] - ours * one["sin"]


@hot_kernel
def _toward(leg: Any, moment: float, x: float, y: float) -> float:
    """How far a robot's drive points that way. It is least for one that stands still."""
    return x * leg["cos"] + y * leg["sin"] if _is_driving(leg, moment) else -math.inf


@hot_kernel
def _is_driving(leg: Any, moment: float) -> bool:
    return (leg["start"] <= moment) & (moment < leg["end"])
