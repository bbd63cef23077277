"""Laying a new submap over an old one, at each turn and shift within a search."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel, scratch
from ...geometry import CELL, Floats
from .solvers import Vector
from .submaps import HALF, Submap

_LANES, _SHIFTS = 16, 48 * 48
_POINTS = HALF**2
_USUAL, _USUAL_WEIGHT = 0.2, 20.0  # the mismatch that is assumed where little overlaps
_SHARPNESS, _PERFECT = 0.12, 0.03  # fitted, so that a match's spread is its real error


class Overlay(NamedTuple):
    """[turn, up, right], where the middle of the last two is no shift."""

    mismatch: Floats
    """The weighted mean of the squared difference in M."""
    overlap: Floats
    """The sum of those weights."""


class Match(NamedTuple):
    """The likeliest x, y and turn of the new submap, with their covariance, and the best fit."""

    mean: Vector
    covariance: Vector
    mismatch: float
    overlap: float


def overlay(coarse: Submap, old: Submap, cells: int, turns: Vector) -> Overlay:
    """Shift a `coarse` submap by up to so many `cells` each way, after each of the `turns`."""
    side = 2 * cells + 1
    errors, weights = np.zeros((2, len(turns), side, -(-side // _LANES) * _LANES), np.float32)
    _compare(coarse, old, turns, Overlay(errors, weights))
    weights = weights[..., :side]
    mismatch = np.divide(errors[..., :side] + _USUAL * _USUAL_WEIGHT, weights + _USUAL_WEIGHT)
    return Overlay(mismatch, weights)


@hot_kernel
def _compare(coarse: Submap, old: Submap, turns: Vector, sums: Overlay) -> None:
    x, y = scratch(_POINTS, np.float32), scratch(_POINTS, np.float32)
    points = Submap(scratch(_POINTS, np.float32), scratch(_POINTS, np.float32))
    count, (_, side, lanes) = 0, sums.overlap.shape
    # Points stay so far from the edge that every shift of them is on the old submap.
    reach = (HALF - side // 2 - 3) ** 2
    for row in range(HALF):
        for column in range(HALF):
            model, weight = coarse.model[row, column], coarse.weight[row, column]
            is_open = model < 0.05  # that fits nearly anywhere, so one point stands for nine
            if weight > 0.1 and (not is_open or row % 3 == column % 3 == 1):
                x[count], y[count] = 2 * column - HALF, 2 * row - HALF
                points.model[count], points.weight[count] = model, weight * (1 + 8 * is_open)
                count += x[count] ** 2 + y[count] ** 2 < reach
    middle, models, trusts = HALF - side // 2 + 0.5, old.model.flat, old.weight.flat
    under = Submap(scratch(_SHIFTS, np.float32), scratch(_SHIFTS, np.float32))
    for turn in range(len(turns)):
        cos, sin = math.cos(turns[turn]), math.sin(turns[turn])
        errors, weights = sums.mismatch[turn].flat, sums.overlap[turn].flat
        for at in range(count):
            left, bottom = middle + cos * x[at] - sin * y[at], middle + sin * x[at] + cos * y[at]
            # All that the point can be shifted onto is copied out, to make one long loop of it.
            for block in range(0, lanes, _LANES):
                for up in range(side):
                    source = np.uintp((int(bottom) + up) * 2 * HALF + int(left) + block)
                    target = np.uintp(up * lanes + block)
                    for lane in range(_LANES):
                        under.model[target + np.uintp(lane)] = models[source + np.uintp(lane)]
                    for lane in range(_LANES):
                        under.weight[target + np.uintp(lane)] = trusts[source + np.uintp(lane)]
            model, weight = points.model[at], points.weight[at]
            for shift in range(side * lanes):
                both, apart = weight * under.weight[shift], model - under.model[shift]
                errors[shift] += both * apart * apart
                weights[shift] += both


def best_match(found: Overlay, turns: Vector) -> Match:
    """Weigh every placing by its fit. A corridor thus fixes only its width, and look-alike rooms,
    which fit in two places, fix nothing."""
    mismatch, overlap = found
    best = np.unravel_index(mismatch.argmin(), mismatch.shape)
    least, weight = float(mismatch[best]), float(overlap[best])
    moments = np.zeros((4, 4))
    _add_moments(mismatch, turns, least, _SHARPNESS * weight / max(least, _PERFECT), moments)
    moments /= moments[3, 3]
    mean = moments[3, :3]
    return Match(mean, moments[:3, :3] - mean * mean[:, None], least, weight)


@hot_kernel
def _add_moments(
    mismatch: Floats, turns: Vector, least: float, sharpness: float, moments: NDArray[np.float64]
) -> None:
    middle = mismatch.shape[1] // 2
    for turn, up, right in np.ndindex(mismatch.shape):
        worse = (mismatch[turn, up, right] - least) * sharpness
        if worse < 10:
            place = (right - middle) * CELL, (up - middle) * CELL, turns[turn], 1.0
            for row in range(4):
                for column in range(4):
                    moments[row, column] += math.exp(-worse) * place[row] * place[column]
