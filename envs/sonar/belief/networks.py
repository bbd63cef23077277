"""Section 2's two networks: R interprets a scan, and C says how far to trust R.

Each has one hidden layer of eight rectified units and six inputs: the four readings nearest the
query point, its distance, all over the sonar's range, and its bearing between the middle two
readings, from 0 to 1. Neither output needs an exponential or a logarithm at run time.
"""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...common.files import atomic
from ...common.kernels import hot_kernel

INPUTS, HIDDEN = 6, 8
R, C = 0, 1
DISTANCE, BEARING, BIAS, OUTPUT, OUTPUT_BIAS = 4, 5, 6, 7, 8
"""Rows of a network's weights, after the four readings' rows."""

Weights = NDArray[np.float32]
"""[network, row, hidden unit]. The output's bias is the first number of its row."""

SHIPPED = Path(__file__).with_name("networks.json")
_FORMAT = 1
_SHAPE = (2, OUTPUT_BIAS + 1, HIDDEN)
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


def load_networks(path: str | os.PathLike[str] | None = None) -> Weights:
    """The weights that `scoutgym train` wrote to `path`, or the shipped ones."""
    return _shipped() if path is None else _read(Path(path))


@cache
def _shipped() -> Weights:
    return _read(SHIPPED)


def _read(path: Path) -> Weights:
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


def save_networks(weights: Weights, path: str | os.PathLike[str]) -> None:
    """Write weights as JSON."""
    rounded = weights.astype(float).round(6).tolist()
    with atomic(path) as scratch:
        scratch.write_text(json.dumps({"format": _FORMAT, "R": rounded[R], "C": rounded[C]}) + "\n")


Readings = tuple[np.float32, np.float32, np.float32, np.float32]
Unit = tuple[np.float32, np.float32, np.float32, np.float32]


@hot_kernel
def hidden_unit(network: Weights, unit: int, readings: Readings) -> Unit:
    """A unit as all points between two beams meet it: the input that they share, and its weights
    for distance, for bearing and to the output. Plain numbers stay in registers."""
    shared = network[BIAS, unit]
    for index in range(4):
        shared += network[index, unit] * readings[index]
    return shared, network[DISTANCE, unit], network[BEARING, unit], network[OUTPUT, unit]


@hot_kernel
def vote(unit: Unit, distance: np.float32, bearing: np.float32) -> np.float32:
    """What a hidden unit adds to the output's sum at one point."""
    total = unit[0] + unit[1] * distance + unit[2] * bearing
    return unit[3] * (total if total > _ZERO else _ZERO)


@hot_kernel
def interpretation(output: np.float32) -> np.float32:
    """R's last step: from 0, the robot can stand there, to 1, it would collide."""
    return _HALF + _HALF * output / np.sqrt(_ONE + output * output)


@hot_kernel
def confidence(output: np.float32) -> np.float32:
    """C's last step: -ln c, where c is R's expected error as a share of a blind guess's."""
    return output if output > _ZERO else _ZERO
