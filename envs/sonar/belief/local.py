"""The local model: what one scan says of every map cell in range.

Cells are sorted by bearing once. Those between two beams then lie side by side and share their
four readings, so each such sector is one flat loop, which the compiler vectorises.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, scratch
from ..geometry import BEAM_SPACING, BEAMS, CELL, GROWTH, RANGE
from .networks import (
    HIDDEN,
    OUTPUT_BIAS,
    C,
    R,
    Readings,
    Weights,
    confidence,
    hidden_unit,
    interpretation,
    vote,
)

Floats = NDArray[np.float32]

WINDOW = 64
"""The side of the local model in cells. The robot's cell is number WINDOW // 2."""
PHASES = 3
"""Positions across a cell to which the robot is rounded: 1.7 cm at worst."""
SECTOR = 152
"""Cells that each sector's loop covers: no fewer than the fullest holds."""
_TICKS = 64  # entries to a sector in the index of bearings

# The classic inverse sensor model: the chance of an obstacle before, and at, an echo, less a half.
_EMPTY, _OCCUPIED = np.float32(-0.3), np.float32(0.22)
_FADE = np.float32(0.9)  # the share of that which is lost at full range, as the cone widens
_THICKNESS = np.float32(0.1 / RANGE)
_GROWTH = np.float32(GROWTH / RANGE)
_EVIDENCE = np.float32(3.5)  # confidence that a reading earns, on the scale of C's


class Stencil(NamedTuple):
    """The cells in range of each phase, by bearing, once round and two sectors more."""

    bearing: Floats
    """In sectors."""
    distance: Floats
    """Over the sonar's range."""
    slot: NDArray[np.uint16]
    """The flat index in the window."""
    first: NDArray[np.uint16]
    """For each tick of bearing, the first cell at or after it."""


class Local(NamedTuple):
    """A local model, as flat windows."""

    blocked: Floats
    """The paper's r: 1 where the robot would collide."""
    weight: Floats
    """The paper's -ln c."""


@cache
def stencil() -> Stencil:
    """The one stencil, which all maps share."""
    rows, columns = np.divmod(np.arange(WINDOW**2), WINDOW) - np.array([[WINDOW // 2]] * 2)
    slots = np.flatnonzero(np.hypot(rows, columns) * CELL <= RANGE)
    phases = []
    for phase in range(PHASES**2):
        up, right = ((part + 0.5) / PHASES - 0.5 for part in divmod(phase, PHASES))
        y, x = rows[slots] - up, columns[slots] - right
        bearing = np.arctan2(y, x) / BEAM_SPACING % BEAMS
        order = np.argsort(bearing, kind="stable")
        order = np.concatenate((order, order[: 2 * SECTOR]))
        bearing = bearing[order] + BEAMS * (np.arange(len(order)) >= len(slots))
        first = np.searchsorted(bearing, np.arange((BEAMS + 1) * _TICKS + 1) / _TICKS)
        phases.append((bearing, np.hypot(y, x)[order] * CELL / RANGE, slots[order], first))
    bearings, distances, *indices = zip(*phases, strict=True)
    floats = (np.array(part, np.float32) for part in (bearings, distances))
    return Stencil._make((*floats, *(np.array(part, np.uint16) for part in indices)))


@hot_kernel
def nearest_readings(sonar: Floats, measured: Floats, beam: int, reach: float) -> Readings:
    """The four readings around the sector from `beam` to the next, over the networks' range.

    An outer one that was not measured is replaced by its inner neighbour.
    """
    right, left = beam % BEAMS, (beam + 1) % BEAMS
    before, after = (beam - 1) % BEAMS, (beam + 2) % BEAMS
    scale = np.float32(reach / RANGE)
    return (
        _rescale(sonar[before if measured[before] else right], scale),
        _rescale(sonar[right], scale),
        _rescale(sonar[left], scale),
        _rescale(sonar[after if measured[after] else left], scale),
    )


@hot_kernel
def _rescale(reading: np.float32, scale: np.float32) -> np.float32:
    return reading * scale if reading < 1 else np.float32(1)


@hot_kernel
def interpret(
    cells: Stencil,
    phase: int,
    heading: float,
    sonar: Floats,
    measured: Floats,
    reach: float,
    weights: Weights,
    classic: bool,
    local: Local,
) -> None:
    """Fill `local` from one scan, with R and C or, if `classic`, an inverse sensor model."""
    turned = heading / BEAM_SPACING
    whole = math.floor(turned)
    offset = min(turned - whole, 1 - 1e-9)
    bearing, distance, slot = cells.bearing[phase], cells.distance[phase], cells.slot[phase]
    blocked, weight = scratch(SECTOR, np.float32), scratch(SECTOR, np.float32)
    for index in range(WINDOW**2):
        local.blocked[index] = local.weight[index] = 0
    start = _first_from(cells, phase, offset)
    for sector in range(BEAMS):
        edge, beam = np.float32(offset + sector), (sector - whole) % BEAMS
        stop = _first_from(cells, phase, offset + sector + 1)
        readings = nearest_readings(sonar, measured, beam, reach)
        trusted = reach / RANGE if measured[beam] * measured[(beam + 1) % BEAMS] else -1.0
        if classic:
            _sensor_model(readings, bearing[start:], distance[start:], edge, blocked, weight)
        else:
            _networks(weights, readings, bearing[start:], distance[start:], edge, blocked, weight)
        if trusted < 1:
            for index in range(stop - start):
                weight[index] *= np.float32(distance[start + index] <= trusted)
        for index in range(stop - start):
            local.blocked[slot[start + index]] = blocked[index]
            local.weight[slot[start + index]] = weight[index]
        start = stop


@hot_kernel
def _first_from(cells: Stencil, phase: int, bearing: float) -> np.uintp:
    index = np.uintp(cells.first[phase, int(bearing * _TICKS)])
    while cells.bearing[phase, index] < bearing:
        index += np.uintp(1)
    return index


@hot_kernel
def _networks(
    weights: Weights,
    readings: Readings,
    bearing: Floats,
    distance: Floats,
    edge: np.float32,
    blocked: Floats,
    weight: Floats,
) -> None:
    """Section 2: r = R(s, Δx) and -ln c = -ln C(s, Δx) for the cells of one sector."""
    for which in (R, C):
        network, output = weights[which], blocked if which == R else weight
        bias = network[OUTPUT_BIAS, 0]
        for index in range(SECTOR):
            output[index] = bias
        # Four units a pass: a loop over them inside the loop over cells would not vectorise.
        for unit in range(0, HIDDEN, 4):
            first = hidden_unit(network, unit, readings)
            second = hidden_unit(network, unit + 1, readings)
            third = hidden_unit(network, unit + 2, readings)
            fourth = hidden_unit(network, unit + 3, readings)
            for index in range(SECTOR):
                far, between = distance[index], bearing[index] - edge
                output[index] += (vote(first, far, between) + vote(second, far, between)) + (
                    vote(third, far, between) + vote(fourth, far, between)
                )
    for index in range(SECTOR):
        blocked[index], weight[index] = interpretation(blocked[index]), confidence(weight[index])


@hot_kernel
def _sensor_model(
    readings: Readings,
    bearing: Floats,
    distance: Floats,
    edge: np.float32,
    blocked: Floats,
    weight: Floats,
) -> None:
    """Elfes and Moravec: empty up to the nearest beam's echo, occupied at it, unknown beyond.

    The occupied band is grown by the robot's radius, so that both mappers mean the same by M.
    """
    for index in range(SECTOR):
        reading = readings[1] if bearing[index] - edge < 0.5 else readings[2]
        beyond = distance[index] - reading
        empty = beyond < -_GROWTH
        echo = (reading < 1) & (beyond < _THICKNESS + _GROWTH)
        strength = np.float32(empty | echo) * (np.float32(1) - _FADE * distance[index])
        blocked[index] = np.float32(0.5) + strength * (_EMPTY if empty else _OCCUPIED)
        weight[index] = _EVIDENCE * strength
