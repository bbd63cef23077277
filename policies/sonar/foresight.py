"""A small convolutional network that guesses what the sonar has not shown.

From the map around the robot it predicts where the body can stand, and how much floor that has
not yet been in sight a scan from there would show. It knows a doorway from a dent in a wall, and
a room from the silence behind a sofa. It runs in numpy; `foresight_training` makes its weights.
"""

import math
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from ...envs.common.kernels import hot_kernel
from ...envs.sonar.belief.cells import Grid, confidence_of, model_of
from ...envs.sonar.geometry import CELL, RANGE, Floats
from ...envs.sonar.planner.hazards import UNSEEN, Hazards
from ..threads import one_blas_thread

PATCH, BLOCK = 4, 2
"""Cells to the side of one of the network's pixels, and of one of its inputs and gains."""
BLOCKS = (PATCH // BLOCK) ** 2
FEATURES = 5
WIDTH, DILATIONS = 32, (1, 2, 4, 1)
RIM = sum(DILATIONS)
"""Patches of context on each side of the outputs."""
OUTPUTS = PATCH**2 + BLOCKS

SHIPPED = Path(__file__).with_name("foresight.safetensors")
FORMAT = "1"
_RADIUS = int(RANGE / CELL)
_SPOKES = np.exp(1j * math.tau * (np.arange(160) + 0.5) / 160)[:, None] * np.arange(_RADIUS + 1)
_UP, _RIGHT = np.rint(_SPOKES.imag).astype(np.int8), np.rint(_SPOKES.real).astype(np.int8)

Foresight = dict[str, Floats]


class Glances(NamedTuple):
    """Where the robot has been, as layers over a map's grid, from 0 to 255."""

    nearness: NDArray[np.uint8]
    """How near it has come, walls or not."""
    in_sight: NDArray[np.uint8]
    """How near it has come with no believed wall between."""


def load_foresight(path: str | os.PathLike[str] | None = None) -> Foresight:
    """The weights that `scoutgym train --foresight` wrote to `path`, or the shipped ones."""
    return _shipped() if path is None else _read(Path(path))


@cache
def _shipped() -> Foresight:
    return _read(SHIPPED)


def _read(path: Path) -> Foresight:
    try:
        with safe_open(path, "numpy") as stored:
            if (stored.metadata() or {}).get("foresight") == FORMAT:
                return {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
    except SafetensorError:
        pass
    raise ValueError(
        f"{path} holds no foresight weights that this version of scoutgym reads. "
        "Upgrade it, or make them with: scoutgym train --foresight"
    )


@one_blas_thread()
def predict(weights: Foresight, features: Floats) -> Floats:
    """The network's outputs for a square of patches, less its rim."""
    side = len(features)
    hidden = np.maximum(features.reshape(side**2, -1) @ weights["in"] + weights["in.bias"], 0)
    # The square is kept flat, so a tap is a slice; what wraps round falls in the rim.
    for layer, dilation in enumerate(DILATIONS):
        skip = dilation * (side + 1)
        length = len(hidden) - 2 * skip
        total = np.tile(weights[f"{layer}.bias"], (length, 1))
        for (up, right), tap in zip(np.ndindex(3, 3), weights[f"{layer}"], strict=True):
            total += hidden[dilation * (up * side + right) :][:length] @ tap
        hidden = np.maximum(total, 0, out=total) + hidden[skip:-skip]
    inner = np.arange(side - 2 * RIM)
    return hidden[inner[:, None] * side + inner] @ weights["out"] + weights["out.bias"]


def to_cells(patches: Floats) -> Floats:
    """[row, column, part of a patch] as a plain grid of the parts."""
    side, parts = len(patches), math.isqrt(patches.shape[2])
    return patches.reshape(side, side, parts, parts).swapaxes(1, 2).reshape(side * parts, -1)


def to_patches(cells: Floats, parts: int) -> Floats:
    """A square [row, column, ...] as [row, column, all that a patch holds]."""
    side = len(cells) // parts
    return cells.reshape(side, parts, side, parts, -1).swapaxes(1, 2).reshape(side, side, -1)


@hot_kernel
def glance(glances: Glances, grid: Grid, row: int, column: int) -> None:
    """Record a scan from a cell."""
    for spoke in range(len(_UP)):
        clear = True
        for pace in range(_RADIUS + 1):
            cell = (
                np.uintp(row + int(_UP[spoke, pace])),
                np.uintp(column + int(_RIGHT[spoke, pace])),
            )
            nearness = 255 - 5 * pace
            glances.nearness[cell] = max(glances.nearness[cell], nearness)
            glances.in_sight[cell] = max(glances.in_sight[cell], nearness * clear)
            clear &= model_of(grid.cells[cell]) < 0.7


@hot_kernel
def describe(
    grid: Grid, hazards: Hazards, glances: Glances, bottom: int, left: int, features: Floats
) -> None:
    """Add the network's inputs for a window to `features`: [row, column, feature] by block."""
    height, width = grid.cells.shape
    side, share = BLOCK * len(features), np.float32(1 / BLOCK**2)
    for row in range(max(bottom, 0), min(bottom + side, height)):
        for column in range(max(left, 0), min(left + side, width)):
            cell = np.uintp(row), np.uintp(column)
            block = features[np.uintp(row - bottom) // BLOCK, np.uintp(column - left) // BLOCK]
            confidence = confidence_of(grid, grid.cells[cell])
            known = share * confidence / (confidence + np.float32(1))
            block[0] += known
            block[1] += known * (2 * model_of(grid.cells[cell]) - 1)
            block[2] += share / 255 * glances.nearness[cell]
            block[3] += share / 255 * glances.in_sight[cell]
            if hazards.bumps[cell]:
                block[4] += share
            elif hazards.seen_from[cell] != UNSEEN:
                block[4] += share * max(1 - hazards.clearance[cell] / 20, -1.0)
