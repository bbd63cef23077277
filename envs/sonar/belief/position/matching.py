"""Section 4's match between the local model of the latest scan and the global one."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel
from ...geometry import BEAM_SPACING, BEAMS, CELL, GROWTH, RANGE, Pose
from ..cells import Grid, confidence_of, model_of
from ..local import nearest_readings
from ..networks import (
    HIDDEN,
    C,
    Networks,
    R,
    Readings,
    activity,
    confidence,
    interpretation,
    network,
    shared_input,
)
from ..scans import Scan

SAMPLES = 240
SAMPLE = np.dtype(
    [(name, "f8") for name in ("ahead", "left", "local", "confidence", "x", "y", "model", "weight")]
)
"""A point from the robot, with R and -ln C there; its place on the map, M, and both confidences."""
Samples = NDArray[Any]

_BAND = 0.35  # metres either side of the edge of an obstacle, where most points lie
_OPEN_SHARE = 0.3  # of the points lie between the robot and that edge
_GOLDEN, _PLASTIC = 0.6180339887, 0.7548776662  # strides that spread points evenly
# C reads 0 where R is no better than a guess, as on every edge, but only edges tell the position.
# This is -ln of a guess's error, which makes the weight the paper's own -ln c.
_GUESS = 1.0
_KNOWN = 1.0  # the cumulative confidence at which the map has its full weight


@hot_kernel
def _evaluate(
    networks: Networks, which: int, readings: Readings, distance: float, bearing: float
) -> tuple[np.float32, float, float]:
    """A network's output sum, and its derivatives by metres and by radians."""
    net, shared = network(networks, which), shared_input(networks, which, readings)
    total, by_distance, by_bearing = net.bias, 0.0, 0.0
    for unit in range(HIDDEN):
        level = activity(net, shared, unit, np.float32(distance / RANGE), np.float32(bearing))
        slope = net.output[unit] * np.float32(level > 0)
        total += net.output[unit] * level
        by_distance += slope * net.distance[unit]
        by_bearing += slope * net.bearing[unit]
    return total, float(by_distance) / RANGE, float(by_bearing) / BEAM_SPACING


@hot_kernel
def draw_samples(samples: Samples, networks: Networks, scan: Scan, number: int) -> None:
    """Spread points round the robot, anew for each scan's `number`, and interpret them."""
    _, measured, reach = scan
    for index in range(SAMPLES):
        sample, beam = samples[index], index // (SAMPLES // BEAMS)
        bearing = (index + 0.5) * BEAMS / SAMPLES
        readings = nearest_readings(scan, beam)
        edge = float(min(readings[1], readings[2])) * RANGE - GROWTH
        draw = (index + number) * _GOLDEN
        draw, kind = draw - int(draw), index * _PLASTIC - int(index * _PLASTIC)
        distance = edge * draw if kind < _OPEN_SHARE else edge + _BAND * (2 * draw - 1)
        sample["confidence"] = 0.0
        if measured[beam] * measured[(beam + 1) % BEAMS] * (CELL < distance < reach):
            sample["ahead"] = distance * math.cos(bearing * BEAM_SPACING)
            sample["left"] = distance * math.sin(bearing * BEAM_SPACING)
            local = _evaluate(networks, R, readings, distance, bearing - beam)[0]
            trust = _evaluate(networks, C, readings, distance, bearing - beam)[0]
            sample["local"] = interpretation(local)
            sample["confidence"] = confidence(trust) + _GUESS


@hot_kernel
def pin(samples: Samples, grid: Grid, pose: Pose) -> None:
    """Pin the points to the map as seen from `pose`."""
    ledger, cells, (height, width) = grid.ledger[0], grid.cells, grid.cells.shape
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for index in range(SAMPLES):
        sample = samples[index]
        sample["x"] = pose[0] + cos * sample["ahead"] - sin * sample["left"]
        sample["y"] = pose[1] + sin * sample["ahead"] + cos * sample["left"]
        up, right = sample["y"] / CELL + ledger["row"], sample["x"] / CELL + ledger["column"]
        sample["weight"] = 0.0
        if (up >= 0) & (up < height - 1) & (right >= 0) & (right < width - 1):
            row, column, one = np.uintp(up), np.uintp(right), np.uintp(1)
            known = min(
                confidence_of(grid, cells[np.uintp(up + 0.5), np.uintp(right + 0.5)]) / _KNOWN, 1.0
            )
            up, right = up - row, right - column
            below = (
                model_of(cells[row, column]) * (1 - right)
                + model_of(cells[row, column + one]) * right
            )
            above = (
                model_of(cells[row + one, column]) * (1 - right)
                + model_of(cells[row + one, column + one]) * right
            )
            sample["model"] = below + (above - below) * up
            sample["weight"] = sample["confidence"] * known


@hot_kernel
def match_error(
    samples: Samples, networks: Networks, scan: Scan, pose: Pose, products: NDArray[np.float64]
) -> None:
    """Section 4: E = Σ weight · (R(s, x - pose) - M(x))² at the pinned points, and its derivatives.

    `products`, 4 × 4, sums weight · v vᵀ, where v is R's gradient by the pose and then R - M. So
    its corner is E, the rest of its last row half of E's gradient, and the remainder half of the
    Gauss-Newton Hessian.
    """
    measured = scan.measured
    products.fill(0.0)
    for index in range(SAMPLES):
        sample = samples[index]
        if sample["weight"] == 0:
            continue
        x, y = sample["x"] - pose[0], sample["y"] - pose[1]
        distance, bearing = math.sqrt(x * x + y * y), (math.atan2(y, x) - pose[2]) / BEAM_SPACING
        beam = math.floor(bearing)
        readings = nearest_readings(scan, beam)
        output, outward, around = _evaluate(networks, R, readings, distance, bearing - beam)
        slope = 0.5 / math.sqrt(1.0 + output**2) ** 3
        outward, sideways = slope * outward / distance, slope * around / distance**2
        terms = (
            sideways * y - outward * x,
            -sideways * x - outward * y,
            -slope * around,
            interpretation(output) - sample["model"],
        )
        weight = sample["weight"] * measured[beam % BEAMS] * measured[(beam + 1) % BEAMS]
        for row in range(4):
            for column in range(4):
                products[row, column] += weight * terms[row] * terms[column]
