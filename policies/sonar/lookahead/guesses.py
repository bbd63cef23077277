"""What the U-Net has predicted so far, as layers over the map."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.common.kernels import hot_kernel
from ....envs.sonar.belief.cells import Grid, cell_of, is_known, is_on, model_of, pack
from ....envs.sonar.geometry import Floats, Pose
from .traces import BLOCK, Traces, was_in_sight

_POSSIBLE = 0.05  # the chance of floor from which a plan may cross a cell
_CLEAR, _DISPUTED = 0.35, 0.7  # an M that shows floor; the most that the network may say against it
_PACES = 12  # in a move


class Guesses(NamedTuple):
    """Layers over the map."""

    cells: NDArray[np.int32]
    """A map whose M is the chance that the body cannot stand on a cell. It is known where a scan
    has reached, or where there may be floor."""
    gain: Floats
    """The square metres of unseen floor that a scan from there would show."""
    aside: Floats
    """The chance that it lies in a dead end."""
    driven: NDArray[np.uint8]
    """1 on the robot's own track, which is passable whatever the network says."""


class Layers(NamedTuple):
    """All that `lookahead` keeps beside the map and the hazards."""

    traces: Traces
    guesses: Guesses


def new_guesses(shape: tuple[int, ...]) -> Guesses:
    """None yet."""
    return Guesses(*(np.zeros(shape, kind) for kind in ("i4", "f4", "f4", "u1")))


@hot_kernel
def note_track(grid: Grid, guesses: Guesses, start: Pose, end: Pose) -> None:
    """Record a move."""
    across, up = (end[0] - start[0]) / _PACES, (end[1] - start[1]) / _PACES
    for pace in range(_PACES + 1):
        guesses.driven[cell_of(grid, start[0] + pace * across, start[1] + pace * up)] = 1


@hot_kernel
def note_guesses(
    grid: Grid, layers: Layers, new: tuple[Floats, Floats, Floats], bottom: int, left: int
) -> None:
    """Take a square's chances of being blocked, by cell, and its `gain` and `aside`, by block."""
    (traces, guesses), (blocked, gain, aside) = layers, new
    for row in range(len(blocked)):
        for column in range(len(blocked)):
            cell, chance = (bottom + row, left + column), blocked[row, column]
            if is_on(grid, cell[0], cell[1]):
                if model_of(grid.cells[cell]) < _CLEAR and was_in_sight(traces[cell]):
                    chance = min(chance, np.float32(_DISPUTED))
                counts = np.float32(is_known(grid.cells[cell]) or chance < 1 - _POSSIBLE)
                guesses.cells[cell] = pack(chance, counts, np.int32(0), np.float32(0.5))
                block = row // BLOCK, column // BLOCK
                guesses.gain[cell], guesses.aside[cell] = gain[block], aside[block]
