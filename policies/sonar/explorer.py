"""What the planning explorers share: a pilot, and ways out of fruitless goals."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import check_number
from ...envs.sonar.geometry import CELL
from ...envs.sonar.mapping import MapView
from ...envs.sonar.observation import Observation
from ...envs.sonar.planner import NEVER
from ...envs.sonar.planner.pilot import BUDGET, Caution, Facts, Pilot
from ...envs.sonar.utility import METRE, Utility
from ..base import Policy

_PATIENCE = 6  # steps that bring neither news nor the goal nearer, before it is given up
_NEWS, _NEARER = 0.25, 0.1 * METRE  # square metres of confidence; cost
_FORSAKEN = 5  # cells around such a goal that are given up with it


class Explorer(Policy):
    """Drives up a utility field, and gives up on a goal that it keeps failing to get nearer to.

    `budget` is the number of cells through which one decision may propagate utility.
    """

    Field: Callable[[MapView, float], Utility] = Utility
    caution = Caution()

    def __init__(
        self, env: gym.Env[Any, Any], seed: int | None = None, *, budget: int = BUDGET
    ) -> None:
        super().__init__(env, seed)
        check_number("budget", budget, 1, 2**60, whole=True)
        self.facts, self.budget = Facts.of(env), int(budget)
        self.reset()

    def reset(self) -> None:
        """Start with an empty map."""
        self.pilot = Pilot(self.facts, self.Field, self.budget, self.caution)
        self._closest, self._fruitless = math.inf, 0

    def act(self, observation: Observation) -> NDArray[np.float32]:
        """Update the map and the plan, and take the best move."""
        self.pilot.see(observation)
        if self.pilot.plan() and self._change_goals():
            self.pilot.plan()
        return self.pilot.steer()

    def _change_goals(self) -> bool:
        pilot, utility = self.pilot, self.pilot.utility
        remaining = int(utility.planner.value[pilot.cell])
        if remaining == NEVER:  # every goal is given up, but a door may have opened since
            utility.forgive()
            return True
        if pilot.map.gain > _NEWS:
            self._closest, self._fruitless = math.inf, 0
        elif remaining < self._closest - _NEARER:
            self._closest = remaining
        else:
            self._fruitless += 1
        if self._fruitless < _PATIENCE or not (goal := pilot.goal()):
            return False
        rows, columns = (slice(max(index - _FORSAKEN, 0), index + _FORSAKEN + 1) for index in goal)
        utility.hazards.given_up[rows, columns] = 1
        left, bottom = pilot.map.origin
        utility.update(left + goal[1] * CELL, bottom + goal[0] * CELL)
        self._closest, self._fruitless = math.inf, _PATIENCE // 2
        return True
