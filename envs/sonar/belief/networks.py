"""Section 2's two networks: R interprets a scan, and C says how far to trust R.

Each has one hidden layer of eight rectified units and six inputs: the four readings nearest the
query point, its distance, all over the sonar's range, and its bearing between the middle two
readings, from 0 to 1. Neither output needs an exponential or a logarithm at run time.
"""

import json
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.files import atomic
from ...common.kernels import hot_kernel, scratch
from ..geometry import Floats

INPUTS, HIDDEN = 6, 8
R, C = 0, 1
DISTANCE, BEARING, BIAS, OUTPUT, OUTPUT_BIAS = 4, 5, 6, 7, 8
"""Rows of a network's weights, after the four readings' rows."""

Networks = NDArray[np.float32]
"""[network, row, hidden unit]. The output's bias is the first number of its row."""

SHIPPED = Path(__file__).with_name("networks.json")
_FORMAT = 1
_SHAPE = (2, OUTPUT_BIAS + 1, HIDDEN)
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


def load_networks(path: str | os.PathLike[str] | None = None) -> Networks:
    """The weights that `scoutgym train` wrote to `path`, or the shipped ones."""
    return _shipped() if path is None else _read(Path(path).expanduser())


@cache
def _shipped() -> Networks:
    return _read(SHIPPED)


def _read(path: Path) -> Networks:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > _FORMAT:
            raise ValueError("a newer scoutgym wrote it; upgrade to read it")
        weights = np.array([stored["R"], stored["C"]], np.float32)
        if weights.shape != _SHAPE or not np.isfinite(weights).all():
            raise ValueError(f"each needs {_SHAPE[1]} rows of {HIDDEN} finite numbers")
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} does not hold networks R and C ({error}). "
            "Make them with: scoutgym train --networks"
        ) from error
    return weights


def save_networks(weights: Networks, path: str | os.PathLike[str]) -> None:
    """Write weights as JSON."""
    rounded = weights.astype(float).round(6).tolist()
    with atomic(path) as scratch:
        scratch.write_text(json.dumps({"format": _FORMAT, "R": rounded[R], "C": rounded[C]}) + "\n")


Readings = tuple[np.float32, np.float32, np.float32, np.float32]
Units = tuple[np.float32, ...]


class Network(NamedTuple):
    """R or C, less what the readings feed. Plain numbers let loops over points vectorise."""

    distance: Units
    bearing: Units
    output: Units
    bias: np.float32


@hot_kernel
def network(networks: Networks, which: int) -> Network:
    """R or C."""
    rows = networks[which]
    return Network(
        _units(rows[DISTANCE]), _units(rows[BEARING]), _units(rows[OUTPUT]), rows[OUTPUT_BIAS, 0]
    )


@hot_kernel
def shared_input(networks: Networks, which: int, readings: Readings) -> Units:
    """What each hidden unit gets from its bias and four readings: the same for a whole sector."""
    total = scratch(HIDDEN, np.float32)
    for unit in range(HIDDEN):
        total[unit] = networks[which, BIAS, unit]
    for index in range(4):
        for unit in range(HIDDEN):
            total[unit] += networks[which, index, unit] * readings[index]
    return _units(total)


@hot_kernel
def _units(row: Floats) -> Units:
    return row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]


@hot_kernel
def activity(
    net: Network, shared: Units, unit: int, distance: np.float32, bearing: np.float32
) -> np.float32:
    """A hidden unit's output at one point."""
    total = shared[unit] + net.distance[unit] * distance + net.bearing[unit] * bearing
    return total if total > _ZERO else _ZERO


@hot_kernel
def output(net: Network, shared: Units, distance: np.float32, bearing: np.float32) -> np.float32:
    """The output unit's sum at one point."""
    total = net.bias
    for unit in range(HIDDEN):
        total += net.output[unit] * activity(net, shared, unit, distance, bearing)
    return total


@hot_kernel
def interpretation(total: np.float32) -> np.float32:
    """R's last step: from 0, the robot can stand there, to 1, it would collide."""
    return _HALF + _HALF * total / np.sqrt(_ONE + total * total)


@hot_kernel
def confidence(total: np.float32) -> np.float32:
    """C's last step: -ln c, where c is R's expected error as a share of a blind guess's."""
    return total if total > _ZERO else _ZERO
