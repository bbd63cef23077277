"""An explorer that predicts the unseen layout, and chooses viewpoints by what they should show."""

import os
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.kernels import hot_kernel
from ...envs.sonar.belief.cells import Grid, is_known, model_of, pack
from ...envs.sonar.geometry import Floats
from ...envs.sonar.mapping import MapView, read_only
from ...envs.sonar.planner import Values
from ...envs.sonar.planner.pilot import BUDGET, Caution
from ...envs.sonar.utility import METRE, Surroundings, Utility, last_resort
from .explorer import Explorer
from .foresight import (
    BLOCK,
    FEATURES,
    PATCH,
    RIM,
    Foresight,
    Glances,
    describe,
    glance,
    load_foresight,
    predict,
    to_cells,
    to_patches,
)

_PATCHES = 22  # the side of the square that is predicted anew after each scan
_POSSIBLE, _LIKELY = 0.15, 0.5  # the chances of floor from which a plan may cross, and end on it
_VISITED = 235  # `Glances.in_sight` within 0.4 m of a scan


class Appetite(NamedTuple):
    """What a viewpoint is worth, by the square metres that it is expected to show.

    Attributes:
        least: a viewpoint that shows less waits until the end.
        plenty: one that shows this much more is as good as any.
        detour: the metres further that such a one may be than one that shows `least`.
        min_gain: one that shows less is no goal.
        wait: the metres further that one that shows `least` may be than one that shows nothing.
    """

    least: float = 2.0
    plenty: float = 4.0
    detour: float = 2.5
    min_gain: float = 0.15
    wait: float = 14.0


class Guesses(NamedTuple):
    """The network's outputs, as layers over the map."""

    cells: NDArray[np.int32]
    """A map whose M is the chance that the body cannot stand on a cell. It is known where a scan
    has reached, or where there may be floor."""
    gain: Floats
    """The square metres of unseen floor that a scan from there would show."""


class Viewpoints(Utility):
    """A plan over the predicted floor, toward the spots with the most to show."""

    risk = 8.0
    appetite = Appetite()

    def __init__(self, map: MapView, radius: float, weights: Foresight) -> None:
        self.weights = weights
        super().__init__(map, radius)

    @property
    def influence(self) -> int:
        """Cells around a scan whose costs it, or the prediction that follows it, can change."""
        return max((_PATCHES // 2 + 1) * PATCH + 2, super().influence)

    def new_layers(self, shape: tuple[int, ...]) -> list[NDArray[Any]]:
        """The hazards, the glances and the guesses."""
        self.glances = Glances(*np.zeros((2, *shape), np.uint8))
        self.guesses = Guesses(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
        return [*super().new_layers(shape), *self.glances, *self.guesses]

    @property
    def ground(self) -> Grid:
        """The predicted map."""
        return read_only(self.grid._replace(cells=self.guesses.cells))

    def features(self, bottom: int, left: int, patches: int) -> Floats:
        """The network's inputs by block, rim included, for a square of patches."""
        side = (patches + 2 * RIM) * PATCH // BLOCK
        features, rim = np.zeros((side, side, FEATURES), np.float32), RIM * PATCH
        describe(self.grid, self.hazards, self.glances, bottom - rim, left - rim, features)
        return features

    def scanned(self, x: float, y: float) -> None:
        """Predict the floor around a new scan."""
        cell = self.map.cell(x, y)
        glance(self.glances, self.grid, *cell)
        if self.weights:  # training starts without any
            # Patches keep their places as the robot moves, so that predictions do not flicker.
            bottom, left = (
                zero + (round((index - zero) / PATCH) - _PATCHES // 2) * PATCH
                for index, zero in zip(cell, self.map.cell(0.0, 0.0), strict=True)
            )
            self._guess(bottom, left)
        self.update(x, y)

    def _guess(self, bottom: int, left: int) -> None:
        features = to_patches(self.features(bottom, left, _PATCHES), PATCH // BLOCK)
        odds, gain = map(to_cells, np.split(predict(self.weights, features), [PATCH**2], axis=2))
        blocked, gain = 1 / (1 + np.exp(np.minimum(odds, 30))), np.exp(np.minimum(gain, 4))
        _note_guesses(self.grid, self.guesses, blocked, gain, bottom, left)

    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        """Stopping costs less, the more there is to see."""
        _view_costs(
            self.surroundings, (self.glances, self.guesses), self.appetite, bottom, left, stop
        )


class Lookahead(Explorer):
    """Go where a learnt model of buildings expects the most unseen floor to come into view.

    `foresight` is a file from `scoutgym train --foresight`, in place of the shipped weights.
    """

    caution = Caution(0.5, 0.0, 0.0)  # the predicted map already prices in soft furniture

    def __init__(
        self,
        env: gym.Env[Any, Any],
        seed: int | None = None,
        *,
        budget: int = BUDGET,
        foresight: str | os.PathLike[str] | None = None,
    ) -> None:
        self.Field = partial(Viewpoints, weights=load_foresight(foresight))
        super().__init__(env, seed, budget=budget)


@hot_kernel
def _note_guesses(
    grid: Grid, guesses: Guesses, blocked: NDArray[Any], gain: NDArray[Any], bottom: int, left: int
) -> None:
    for row in range(len(blocked)):
        for column in range(len(blocked)):
            cell, chance = (bottom + row, left + column), blocked[row, column]
            counts = np.float32(is_known(grid.cells[cell]) or chance < 1 - _POSSIBLE)
            guesses.cells[cell] = pack(chance, counts, np.int32(0), np.float32(0.5))
            guesses.gain[cell] = gain[row // BLOCK, column // BLOCK]


@hot_kernel
def _view_costs(
    around: Surroundings,
    layers: tuple[Glances, Guesses],
    appetite: Appetite,
    bottom: int,
    left: int,
    stop: Values,
) -> None:
    (glances, guesses), (least, plenty, detour, min_gain, wait) = layers, appetite
    for row in range(bottom, bottom + stop.shape[0]):
        for column in range(left, left + stop.shape[1]):
            cell = row, column
            cost, chance = last_resort(around, cell), 1 - model_of(guesses.cells[cell])
            if (
                chance > _LIKELY
                and glances.in_sight[cell] < _VISITED
                and not around.hazards.given_up[cell]
            ):
                worth = chance * guesses.gain[cell]
                if worth > least:
                    cost = int(METRE * detour * max(1 - (worth - least) / plenty, 0.0))
                elif worth > min_gain:
                    cost = int(METRE * (detour + wait * (1 - worth / least)))
            stop[row - bottom, column - left] = cost
