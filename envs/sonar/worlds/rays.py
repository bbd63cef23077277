"""Exact rays through the terrain. Sonar and line of sight both read them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import flat, hot_kernel, inline_kernel, merged_kernel, scratch
from .terrain import NORMALS, Terrain, clearance

RAYS = 2 * NORMALS
"""Directions in a full turn. They are fixed on the grid, half a spacing off its axes."""
RAY_SPACING = math.tau / RAYS
BUNDLE = 3 * RAYS
"""The most rays that are cast at once."""

_BEARINGS = (np.arange(2 * RAYS) % RAYS + 0.5) * RAY_SPACING  # twice round, so no cone wraps
_COS, _SIN = np.cos(_BEARINGS), np.sin(_BEARINGS)
_TOGETHER = 5  # leaps, after which four rays in five have ended

Doubles = NDArray[np.float64]


class Rays(NamedTuple):
    """A bundle of rays: where each starts, its direction, and where it ends."""

    x: Doubles
    y: Doubles
    direction: NDArray[np.int32]
    cos: Doubles
    sin: Doubles
    depth: Doubles
    """Metres to the first solid cell; at least the limit if there is none within it."""
    cell: NDArray[np.uint32]
    """The flat index of the cell where it ended."""
    code: NDArray[np.int32]
    """The terrain there."""


class _Flight(NamedTuple):
    """Rays on their way, in cells."""

    x: Doubles
    y: Doubles
    per_x: Doubles
    per_y: Doubles
    """The depth that it takes to cross a column, and a row."""
    to_column: Doubles
    to_row: Doubles
    """The depths at which it crosses the middle of its present one."""


@inline_kernel
def new_rays() -> Rays:
    """Room for a bundle, good until the calling kernel returns."""
    return Rays(
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.int32),
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.uint32),
        scratch(BUNDLE, np.int32),
    )


@hot_kernel
def aim(rays: Rays, at: int, x: float, y: float, first: int, count: int) -> None:
    """From place `at` in the bundle, put `count` rays counter-clockwise from direction `first`."""
    for index in range(count):
        ray, direction = np.uintp(at + index), np.uintp((first & (RAYS - 1)) + index)
        rays.x[ray], rays.y[ray], rays.direction[ray] = x, y, direction
        rays.cos[ray], rays.sin[ray] = _COS[direction], _SIN[direction]


@hot_kernel
def aim_exactly(rays: Rays, ray: int, bearing: float) -> None:
    """Turn a ray from its direction on the grid to `bearing`."""
    bearing += 1e-7  # a leap divides by the cosine and the sine
    rays.cos[ray], rays.sin[ray] = math.cos(bearing), math.sin(bearing)


@hot_kernel
def cast(terrain: Terrain, rays: Rays, count: int, limit: float) -> None:
    """Follow the first `count` rays for `limit` metres.

    All leap together at first, which the compiler vectorises. The few that are left then leap in
    turn and without a branch, which keeps the processor busy while it waits for memory.
    """
    codes, width, side = flat(terrain.codes), float(terrain.codes.shape[1]), terrain.resolution
    depth, cell, code, limit, flight = rays.depth, rays.cell, rays.code, limit / side, _new_flight()
    for ray in range(count):
        flight.x[ray], flight.y[ray] = rays.x[ray] * (1 / side), rays.y[ray] * (1 / side)
        flight.per_x[ray], flight.per_y[ray] = 1 / rays.cos[ray], 1 / rays.sin[ray]
    for ray in range(count):
        _land(rays, flight, ray, 0.0, width)
    for leaps in range(_TOGETHER + 1):
        for ray in range(count):
            code[ray] = codes[cell[ray]]
        for ray in range(count if leaps < _TOGETHER else 0):
            is_flying = (clearance(code[ray]) > 0) & (depth[ray] < limit)
            further = _leap(rays, flight, ray)
            _land(rays, flight, ray, further if is_flying else depth[ray], width)

    flying, still = scratch(BUNDLE, np.uint32), np.uintp(0)
    for ray in range(count):
        flying[still] = ray
        still += np.uintp((clearance(code[ray]) > 0) & (depth[ray] < limit))
    while still:
        leaping, still = still, np.uintp(0)
        for index in range(leaping):
            flying[still] = ray = flying[index]
            further = _leap(rays, flight, ray)
            code[ray] = codes[_land(rays, flight, ray, further, width)]
            still += np.uintp((clearance(code[ray]) > 0) & (further < limit))
    for ray in range(count):
        depth[ray] *= side


@hot_kernel
def sight_lines(terrain: Terrain, x: float, y: float, limit: float, depth: Doubles) -> None:
    """Fill `depth` for a full fan from one point."""
    rays = new_rays()
    aim(rays, 0, x, y, 0, RAYS)
    cast(terrain, rays, RAYS, limit)
    for ray in range(RAYS):
        depth[ray] = rays.depth[ray]


@inline_kernel
def _new_flight() -> _Flight:
    return _Flight(
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.float64),
        scratch(BUNDLE, np.float64),
    )


@merged_kernel
def _leap(rays: Rays, flight: _Flight, ray: int) -> float:
    """A ray's depth in cells, once it has crossed the whole free square around its cell."""
    half_side = clearance(rays.code[ray]) - 0.5
    to_side = flight.to_column[ray] + half_side * abs(flight.per_x[ray])
    to_top = flight.to_row[ray] + half_side * abs(flight.per_y[ray])
    return (to_side if to_side < to_top else to_top) + 1e-6


@merged_kernel
def _land(rays: Rays, flight: _Flight, ray: int, depth: float, width: float) -> np.uint32:
    """Put a ray at a depth. Returns its cell."""
    x, y = flight.x[ray], flight.y[ray]
    column, row = np.floor(x + depth * rays.cos[ray]), np.floor(y + depth * rays.sin[ray])
    flight.to_column[ray] = (column + 0.5 - x) * flight.per_x[ray]
    flight.to_row[ray] = (row + 0.5 - y) * flight.per_y[ray]
    rays.depth[ray], rays.cell[ray] = depth, np.int32(row * width + column)
    return rays.cell[ray]
