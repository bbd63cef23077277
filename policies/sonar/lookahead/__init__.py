"""An explorer that predicts the unseen layout, and chooses viewpoints by what they should show."""

import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ....envs.sonar.belief.cells import Grid
from ....envs.sonar.belief.scans import Scan
from ....envs.sonar.geometry import GROWTH, STRIDE, Floats, Pose
from ....envs.sonar.mapping import MapView, read_only
from ....envs.sonar.planner import Costs, Values
from ....envs.sonar.planner.pilot import BUDGET, Caution
from ....envs.sonar.utility import (
    METRE,
    Prices,
    Utility,
)
from ..explorer import Explorer
from .appetite import let_off, view_costs
from .foresight import COARSEST, PATCH, Foresight, load_foresight, predict
from .guesses import Layers, new_guesses, note_guesses, note_track
from .sight import exact_sight, sight_of
from .traces import (
    BLOCK,
    FEATURES,
    describe,
    glance,
    note_sight,
)

_SCRAP, _PATIENCE = 0.1, 30  # square metres of gain; steps that are spent on less
_MUCH = 3.0  # square metres of confidence
_LEAN, _LATELY = (0.6, 0.9), 15  # the same in a step, as lean times begin and end; steps
_NEWS, _STALE = 6000, 1500
"""The rise of nearness after which it predicts anew, and what any scan counts for. So it saves
most predictions while it drives along an old track."""


class Viewpoints(Utility):
    """A plan over the predicted floor, toward the spots with the most to show."""

    def __init__(self, map: MapView, radius: float, foresight: Foresight) -> None:
        self.foresight = foresight
        self._prices = foresight.prices if math.isclose(radius, GROWTH) else foresight.wary
        self.is_humble, self._scraps, self._is_lean, self._yield = False, 0, False, _MUCH
        # The side of the square that is predicted. It holds all that a scan can change, and with
        # its rim it is a whole number of the coarsest pixels.
        self._patches = 6 + COARSEST // PATCH * math.ceil(2 * map.settings.span / COARSEST)
        self._news, self._poses = 0, []
        super().__init__(map, radius)

    @property
    def influence(self) -> int:
        """Cells around a scan whose costs the prediction that follows it can change."""
        return (self._patches * PATCH + COARSEST) // 2 + 2

    def new_layers(self, shape: tuple[int, ...]) -> list[NDArray[Any]]:
        """The hazards, the traces and the guesses."""
        self.traces = np.zeros((*shape, FEATURES), np.uint8)
        self.guesses = new_guesses(shape)
        return [*super().new_layers(shape), self.traces.view(f"V{FEATURES}")[..., 0], *self.guesses]

    @property
    def ground(self) -> Grid:
        """The predicted map."""
        predicted = read_only(self.grid._replace(cells=self.guesses.cells))
        return self.grid if self.is_humble else predicted

    def reconsider(self, stop: int, gain: float) -> bool:
        """The network can be wrong in two ways. It can take ragged walls for doors: so while scans
        bring little, small views lose their appeal. And it can be sure of a wall that has a door:
        so once it offers only scraps, `dp`'s goals take over, until a scan brings much news."""
        before = self.is_humble, self._is_lean
        self._yield += (gain - self._yield) / _LATELY
        self._is_lean = self._yield < _LEAN[self._is_lean]
        scrap = np.interp(_SCRAP, self.appetite.gains, self.appetite.detours, math.inf)
        self._scraps = 0 if self.is_humble else self._scraps + int(stop > METRE * scrap)
        self.is_humble = gain <= _MUCH if self.is_humble else self._scraps >= _PATIENCE
        if has_changed := (self.is_humble, self._is_lean) != before:
            self.rebuild()
        return has_changed

    def rebuild(self) -> None:
        """Start afresh, with an appetite that suits the building as far as it is known."""
        appetite = self.foresight.appetite.choosy() if self._is_lean else self.foresight.appetite
        self.appetite = appetite.within(self.map.known_area)
        self.prices = Prices() if self.is_humble else self._prices
        super().rebuild()

    def features(self, bottom: int, left: int, patches: int) -> Floats:
        """The network's inputs for a square of patches."""
        features = np.zeros((patches * PATCH // BLOCK,) * 2 + (FEATURES,), np.float32)
        describe(self.surroundings, self.traces, bottom, left, features)
        return features

    def note(self, scans: Callable[[], list[tuple[Pose, Scan]]]) -> None:
        """Keep their lines of sight, and each robot's track."""
        weights, last = self.foresight.weights, scans()
        for before, (pose, _) in zip(self._poses, last, strict=False):
            if math.dist(before[:2], pose[:2]) < 1.2 * STRIDE:  # or else the pose has leapt
                note_track(self.grid, self.guesses, before, pose)
        self._poses = [pose for pose, _ in last]
        for pose, scan in last if "sight" in weights else ():
            sight = exact_sight(scan) if self.map.settings.lidar else sight_of(weights, scan)
            note_sight(self.traces, self.grid, pose, sight)

    def scanned(self, x: float, y: float) -> None:
        """Predict the floor around a new scan."""
        cell = self.map.cell(x, y)
        self._news += glance(self.traces, self.grid, *cell) + _STALE
        if not self.foresight.can_forecast:
            return
        if self._news > _NEWS:
            # The coarsest pixels keep their places, or else predictions would flicker.
            bottom, left = (
                zero + round((index - zero) / COARSEST) * COARSEST - self._patches // 2 * PATCH
                for index, zero in zip(cell, self.map.cell(0.0, 0.0), strict=True)
            )
            self._guess(bottom, left)
            self._news = 0
        self.update(x, y)

    def _guess(self, bottom: int, left: int) -> None:
        rim = sum(self.foresight.dilations)
        features = self.features(bottom - rim * PATCH, left - rim * PATCH, self._patches + 2 * rim)
        odds, gain, aside, _ = predict(self.foresight, features, rim)
        blocked, aside = (1 / (1 + np.exp(np.minimum(each, 30))) for each in (odds, -aside))
        new = blocked, np.exp(np.minimum(gain, 4)), aside
        note_guesses(self.grid, Layers(self.traces, self.guesses), new, bottom, left)

    def costs(self, bottom: int, left: int, height: int, width: int) -> tuple[Costs, Values]:
        """Ways with a view cost less, and the way that it came is never shut."""
        step, stop = super().costs(bottom, left, height, width)
        if not self.is_humble:
            let_off(self.hazards, self.guesses, self.appetite.relish, bottom, left, step)
        return step, stop

    def stop_costs(self, bottom: int, left: int, stop: Values) -> None:
        """Stopping costs less, the more there is to see."""
        if self.is_humble:
            super().stop_costs(bottom, left, stop)
        else:
            layers = Layers(self.traces, self.guesses)
            view_costs(self.surroundings, layers, self.appetite, bottom, left, stop)


class Lookahead(Explorer):
    """Go where a learnt model of buildings expects the most unseen floor to come into view.

    `foresight` is a file from `scoutgym train --foresight`, in place of the shipped network.
    """

    caution = Caution(0.5, 0.0, 0.0)  # the predicted map already prices in soft furniture

    def __init__(
        self,
        env: gym.Env[Any, Any],
        seed: int | None = None,
        *,
        budget: int = BUDGET,
        foresight: str | os.PathLike[str] | Foresight | None = None,
    ) -> None:
        network = foresight if isinstance(foresight, Foresight) else load_foresight(foresight)
        self.Field = partial(Viewpoints, foresight=network)
        super().__init__(env, seed, budget=budget)
