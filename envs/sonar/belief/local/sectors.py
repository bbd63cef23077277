"""What the networks make of a scan before any cell is asked about, for all its sectors at once.

Each array has rows of `ROW` numbers, one for each sector, so that the loops over them vectorise.
"""

import numpy as np

from ....common.kernels import hot_kernel, scratch
from ...geometry import CELL, RANGE, Floats
from ..networks import BIAS, DISTANCE, HIDDEN, C, Networks, Units, network, output
from ..warming import Footprint, warm

ROW = 32
UNITS = HIDDEN * ROW
FURTHEST = np.float32(1 + CELL / RANGE)
"""No cell in range is further, over the sonar's range."""
_HALVINGS = 7
_ZERO = np.float32(0)


@hot_kernel
def feed(weights: Floats, readings: Floats, fed: Floats) -> None:
    """What each hidden unit gets from its bias and each sector's four readings."""
    for unit in range(HIDDEN):
        bias = weights[BIAS, unit]
        gains = weights[0, unit], weights[1, unit], weights[2, unit], weights[3, unit]
        for sector in range(len(readings) // 4):
            total = bias
            for index in range(4):
                total += gains[index] * readings[index * ROW + sector]
            fed[unit * ROW + sector] = total


@hot_kernel
def units_of(fed: Floats, sector: int) -> Units:
    """One sector's share of that."""
    return (
        fed[sector],
        fed[sector + ROW],
        fed[sector + 2 * ROW],
        fed[sector + 3 * ROW],
        fed[sector + 4 * ROW],
        fed[sector + 5 * ROW],
        fed[sector + 6 * ROW],
        fed[sector + 7 * ROW],
    )


@hot_kernel
def find_reach(networks: Networks, to_c: Floats, reach: Floats, area: Footprint) -> None:
    """For each sector, a distance beyond which C has no confidence, whatever its weights.

    With each unit at the bearing that suits it best, C is a line over distance that bends where a
    unit wakes. Past the last bend that lies above zero it crosses zero once, which halving finds.
    """
    c, best = network(networks, C), scratch(UNITS, np.float32)
    for unit in range(HIDDEN):
        lift = c.bearing[unit] if c.bearing[unit] * c.output[unit] > 0 else _ZERO
        for sector in range(len(reach)):
            best[unit * ROW + sector] = to_c[unit * ROW + sector] + lift
    for sector in range(ROW):
        is_sure = output(c, units_of(best, sector), FURTHEST, _ZERO) > _ZERO
        reach[sector] = FURTHEST if is_sure else _ZERO
    stride = np.float32(2**HIDDEN)
    for attempt in range(HIDDEN + _HALVINGS):
        warm(area, 1 + attempt)
        unit = attempt % HIDDEN
        per_input = np.float32(-1) / networks[C, DISTANCE, unit]
        for sector in range(ROW):
            bend, so_far = best[unit * ROW + sector] * per_input, reach[sector]
            probe = bend if attempt < HIDDEN else so_far + stride
            is_sure = output(c, units_of(best, sector), probe, _ZERO) > _ZERO
            reach[sector] = probe if is_sure & (so_far < probe) & (probe < FURTHEST) else so_far
        stride *= np.float32(0.5)
    for sector in range(ROW):
        reach[sector] += stride + stride
