"""An explorer that predicts the unseen layout, and chooses viewpoints by what they should show."""

import os
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.kernels import hot_kernel
from ...envs.sonar.hazards import Hazards
from ...envs.sonar.interpret import Floats
from ...envs.sonar.mapping import Grid, SonarMap
from ...envs.sonar.pilot import BUDGET
from ...envs.sonar.planner import Values
from ...envs.sonar.utility import METRE, Tuning, Utility, last_resort
from .explorer import Explorer
from .foresight import (
    BLOCK,
    FEATURES,
    PATCH,
    RIM,
    Glances,
    Weights,
    describe,
    glance,
    load_foresight,
    predict,
    to_cells,
    to_patches,
)

_PATCHES = 22  # the side of the square that is predicted anew after each scan


class Viewpoints(Utility):
    """A plan over the predicted floor, toward the spots with the most to show."""

    influence = (_PATCHES // 2 + 1) * PATCH + 2

    def __init__(self, map: SonarMap, radius: float, weights: Weights) -> None:
        self.weights = weights
        super().__init__(map, radius)

    def new_layers(self, shape: tuple[int, ...]) -> list[NDArray[Any]]:
        """After the hazards: the glances; the predicted M, its extent, and the expected gain."""
        glances = [np.zeros(shape, np.uint8) for _ in Glances._fields]
        guesses = [np.full(shape, 0.5, np.float32), *np.zeros((2, *shape), np.float32)]
        return [*super().new_layers(shape), *glances, *guesses]

    @property
    def ground(self) -> Grid:
        """The predicted map."""
        return self.grid._replace(model=self.layers[-3], evidence=self.layers[-2])

    def features(self, bottom: int, left: int, patches: int) -> Floats:
        """The network's inputs by block, rim included, for a square of patches."""
        side = (patches + 2 * RIM) * PATCH // BLOCK
        features, rim = np.zeros((side, side, FEATURES), np.float32), RIM * PATCH
        glances = Glances(*self.layers[-5:-3])
        describe(self.grid, self.hazards, glances, bottom - rim, left - rim, features)
        return features

    def scanned(self, x: float, y: float) -> None:
        """Predict the floor around a new scan."""
        (row, column), start = self.map.cell(x, y), self.map.cell(0.0, 0.0)
        glance(Glances(*self.layers[-5:-3]), self.grid, row, column)
        # Patches keep their places as the robot moves, so that predictions do not flicker.
        bottom, left = (
            zero + (round((index - zero) / PATCH) - _PATCHES // 2) * PATCH
            for index, zero in zip((row, column), start, strict=True)
        )
        if self.weights:
            features = to_patches(self.features(bottom, left, _PATCHES), PATCH // BLOCK)
            outputs = predict(self.weights, features)
            blocked = 1 / (1 + np.exp(np.minimum(to_cells(outputs[..., : PATCH**2]), 30)))
            gain = np.exp(np.minimum(to_cells(outputs[..., PATCH**2 :]), 4))
            window = np.s_[bottom : bottom + len(blocked), left : left + len(blocked)]
            model, extent, gains = (layer[window] for layer in self.layers[-3:])
            model[...] = blocked
            extent[...] = (self.grid.evidence[window] > 0) | (blocked < 1 - self.tuning.possible)
            gains[...] = gain.repeat(BLOCK, axis=0).repeat(BLOCK, axis=1)
        self.update(x, y)

    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        """Stopping costs less, the more there is to see."""
        model, gain = self.layers[-3], self.layers[-1]
        _view_costs(self.grid, self.hazards, model, gain, self.tuning, bottom, left, stop)


class Lookahead(Explorer):
    """Go where a learnt model of buildings expects the most unseen floor to come into view."""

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
def _view_costs(
    grid: Grid,
    hazards: Hazards,
    model: Floats,
    gain: Floats,
    t: Tuning,
    bottom: int,
    left: int,
    stop: Values,
) -> None:
    for row in range(bottom, bottom + stop.shape[0]):
        for column in range(left, left + stop.shape[1]):
            cell = row, column
            cost, chance = last_resort(grid, hazards, t, cell), 1 - model[cell]
            if chance > t.likely and not hazards.given_up[cell] and hazards.seen_from[cell] > 30:
                worth = chance * gain[cell]
                if worth > t.least:
                    cost = int(METRE * t.lure * max(1 - (worth - t.least) / t.rich, 0.0))
                elif worth > t.fade:
                    cost = int(METRE * (t.lure + t.scraps * (1 - worth / t.least) ** t.curve))
            stop[row - bottom, column - left] = cost
