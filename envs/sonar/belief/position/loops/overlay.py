"""Laying new sightings over old ones, at each turn and shift within a search.

Two sightings of one surface, whether flat, round or a corner, lie level along their mean bearing.
That treats both alike, so unlike a match against a map it has no bias from the sonar's cone.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .....common.kernels import hot_kernel, scratch
from ....geometry import Pose
from ..solvers import Vector

POINT = np.dtype([*((name, "f8") for name in ("x", "y", "cos", "sin", "worth")), ("number", "i8")])
"""A sighting's place and direction; the nats that a perfect fit is worth; and which one it is."""
Points = NDArray[Any]

_THICK, _LONG, _ALIKE = 0.16, 0.48, 0.8  # metres across and along a surface, and radians, of a pair
_WORTH, _SHARED = 3.3, 0.42  # nats; and the power of their number by which like ones count less
_CELL, _NOTCH = 0.1, math.radians(2)
_FEWEST_CELLS, _MOST_CELLS, _MOST_NOTCHES = 7, 55, 12  # that are searched, either way
_LANES, _AREA, _PAIRS = 16, 128 * 128, 2048
_ZERO, _ONE = np.float32(0), np.float32(1)


class Pair(NamedTuple):
    """The shift that puts a new point on an old one, their mean direction, and their likeness."""

    x: float
    y: float
    cos: float
    sin: float
    likeness: float
    """1 if they face the same way, and negative if they cannot be one surface."""


@hot_kernel
def pair_of(new: Any, old: Any, cos: float, sin: float) -> Pair:
    """After the new point was turned about the origin by an angle with that cosine and sine."""
    across, up = cos * new["cos"] - sin * new["sin"], sin * new["cos"] + cos * new["sin"]
    alike = across * old["cos"] + up * old["sin"]
    scale = 1 / math.sqrt(2 + 2 * alike + 1e-9)
    return Pair(
        old["x"] - cos * new["x"] + sin * new["y"],
        old["y"] - sin * new["x"] - cos * new["y"],
        (across + old["cos"]) * scale,
        (up + old["sin"]) * scale,
        1 - (1 - alike) * (2 / _ALIKE**2),
    )


@hot_kernel
def fit_of(pair: Pair, x: float, y: float) -> float:
    """How well a pair fits after a shift: 1 at best, and negative for not at all."""
    x, y = pair.x - x, pair.y - y
    across, along = (x * pair.cos + y * pair.sin) / _THICK, (y * pair.cos - x * pair.sin) / _LONG
    return pair.likeness - across**2 - along**2


@hot_kernel
def overlay(new: Points, old: Points, metres: float, radians: float, moments: Vector) -> Pose:
    """The likeliest shift and turn of new points that may be so many `metres` and `radians` out.

    Its covariance is left in the first three rows and columns of `moments`, a flat 4 × 4. Every
    placing is weighed, so a corridor fixes only its width, and look-alike rooms fix nothing.
    """
    cells = min(max(int(3 * metres / _CELL), _FEWEST_CELLS), _MOST_CELLS)
    notches = min(int(2.5 * radians / _NOTCH + 0.5), _MOST_NOTCHES)
    pairs, fits = scratch(_PAIRS, np.int32), scratch(_AREA, np.float32)
    pairs = pairs[: _candidates(new, old, cells * _CELL, notches * _NOTCH, pairs)]
    _discount(new)
    top = 0.0
    for entry in range(16):
        moments[entry] = 0.0
    for index in range(-notches, notches + 1):
        turn = index * _NOTCH
        best = max(_add_fits(new, old, pairs, turn, cells, fits), top)
        for entry in range(16):
            moments[entry] *= math.exp(top - best)
        top, prior = best, (1 + (turn / radians) ** 2 / 5) ** -3
        _add_moments(fits, cells, (top, metres, turn, prior), moments)
    mean = moments[3] / moments[15], moments[7] / moments[15], moments[11] / moments[15]
    for row in range(3):
        for column in range(3):
            entry = 4 * row + column
            moments[entry] = moments[entry] / moments[15] - mean[row] * mean[column]
    return mean


@hot_kernel
def _candidates(new: Points, old: Points, shift: float, turn: float, pairs: NDArray[Any]) -> int:
    """List, in the order of the new points, the pairs that some placing could fit. Counts them."""
    count, widest = 0, math.cos(_ALIKE + turn)
    for ours in range(len(new)):
        point = new[ours]
        reach = shift + _LONG / 2 + turn * math.hypot(point["x"], point["y"])
        for theirs in range(len(old)):
            other = old[theirs]
            is_near = max(abs(point["x"] - other["x"]), abs(point["y"] - other["y"])) < reach
            is_alike = point["cos"] * other["cos"] + point["sin"] * other["sin"] > widest
            pairs[count] = ours << 16 | theirs
            count += is_near & is_alike & (count < _PAIRS - 1)
    return count


@hot_kernel
def _discount(points: Points) -> None:
    """Sightings of one wall err together, and would fit any other wall together."""
    for point in points:
        alike = 0.0
        for other in points:
            pair = pair_of(point, other, 1.0, 0.0)
            alike += max(pair.likeness - ((pair.x * pair.cos + pair.y * pair.sin) / _THICK) ** 2, 0)
        point["worth"] = _WORTH * alike**-_SHARED


@hot_kernel
def _add_fits(
    new: Points, old: Points, pairs: NDArray[Any], turn: float, cells: int, fits: NDArray[Any]
) -> float:
    """For each shift after a turn, total the new points' best fits. Returns the highest total."""
    held, holder = scratch(_AREA, np.float32), scratch(_AREA, np.int32)
    side, cos, sin = 2 * cells + 1, math.cos(turn), math.sin(turn)
    thick, long = _THICK / _CELL, _LONG / _CELL
    for at in range(side * (side + _LANES)):
        fits[at], holder[at] = 0, -1
    for both in pairs:
        ours = np.int32(both >> 16)
        pair, worth = (
            pair_of(new[ours], old[both & 0xFFFF], cos, sin),
            np.float32(new[ours]["worth"]),
        )
        x, y, likeness = pair.x / _CELL + cells, pair.y / _CELL + cells, np.float32(pair.likeness)
        if likeness <= 0 or not -long < x < side + long:
            continue
        height = math.sqrt(likeness * ((thick * pair.sin) ** 2 + (long * pair.cos) ** 2))
        left = min(max(int(x - _LANES / 2 + 1), 0), side)
        out = np.float32(pair.cos / thick), np.float32(pair.sin / thick)
        aside = np.float32(-pair.sin / long), np.float32(pair.cos / long)
        for row in range(max(math.ceil(y - height), 0), min(math.floor(y + height) + 1, side)):
            start, up = np.uintp(row * (side + _LANES) + left), np.float32(row - y)
            for lane in range(_LANES):
                at, right = start + np.uintp(lane), np.float32(left - x) + np.float32(lane)
                across, along = out[0] * right + out[1] * up, aside[0] * right + aside[1] * up
                before = held[at] if holder[at] == ours else _ZERO
                fit = max(likeness - across * across - along * along, before)
                fits[at] += worth * (fit - before)
                held[at], holder[at] = fit, ours
    best = np.int32(0)
    for at in range(side * (side + _LANES)):  # as integers, which order alike and vectorise
        best = max(best, np.float32(fits[at]).view(np.int32))
    return float(np.int32(best).view(np.float32))


@hot_kernel
def _add_moments(
    fits: NDArray[Any], cells: int, plane: tuple[float, float, float, float], moments: Vector
) -> None:
    """Weigh each shift at one turn by its fit, and by a prior with heavy tails."""
    (top, metres, turn, prior), side = plane, 2 * cells + 1
    tails, first = np.float32((_CELL / metres) ** 2 / 4), np.float32(-cells)
    for row in range(side):
        mass = lean = spread = _ZERO
        line, up = fits[row * (side + _LANES) :], first + np.float32(row)
        for column in range(-(-side // _LANES) * _LANES):
            right = first + np.float32(column)
            odds = max(
                _ONE + (line[column] - np.float32(top)) * np.float32(1 / 32), np.float32(0.3)
            )
            for _ in range(5):  # near enough the exponential
                odds *= odds
            far = _ONE + tails * (right * right + up * up)
            odds = odds / (far * far * far) if column < side else _ZERO
            mass, lean, spread = mass + odds, lean + odds * right, spread + odds * right * right
        rest = (up * _CELL, turn, 1.0)
        moments[0] += prior * spread * _CELL**2
        for one in range(3):
            moments[one + 1] += prior * lean * _CELL * rest[one]
            moments[4 * one + 4] = moments[one + 1]
            for other in range(3):
                moments[4 * one + other + 5] += prior * mass * rest[one] * rest[other]
