"""What the planning explorers share: a pilot, and ways out of fruitless goals."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.checks import check_number
from ...envs.sonar.geometry import CELL
from ...envs.sonar.mapping import SonarMap
from ...envs.sonar.observation import Observation
from ...envs.sonar.pilot import BUDGET, Pilot
from ...envs.sonar.utility import Utility
from ...envs.sonar import pilot as _p
from ..base import Policy


class Explorer(Policy):
    """Drives up a utility field, and gives up on a goal that it keeps failing to get nearer to."""

    Field: Callable[[SonarMap, float], Utility] = Utility

    def __init__(
        self, env: gym.Env[Any, Any], seed: int | None = None, *, budget: int = BUDGET
    ) -> None:
        super().__init__(env, seed)
        check_number("budget", budget, 1, whole=True)
        facts: Any = env.unwrapped
        self.body, self.map_settings, self.budget = facts.body, facts.map_settings, int(budget)
        self.reset()

    def reset(self) -> None:
        """Start with an empty map."""
        self.pilot = Pilot(self.body, self.map_settings, self.Field, self.budget)
        self._closest, self._fruitless = np.inf, 0

    def act(self, observation: Observation) -> NDArray[np.float32]:
        """Update the map and the plan, and take the best move."""
        pilot = self.pilot
        pilot.see(observation)
        pilot.plan()
        self._watch_progress()
        return pilot.steer()

    def _watch_progress(self) -> None:
        pilot, utility = self.pilot, self.pilot.utility
        PATIENCE, GIVE_UP = round(_p.STYLE.patience), round(_p.STYLE.forsake)
        remaining = utility.planner.value[pilot.map.cell(*pilot.pose[:2])]
        if pilot.gain > _p.STYLE.enough:
            self._closest, self._fruitless = np.inf, 0
        elif remaining < self._closest - 40:
            self._closest = remaining
        else:
            self._fruitless += 1
        if self._fruitless >= PATIENCE and (goal := pilot.goal()):
            (row, column), (left, bottom) = goal, pilot.map.origin
            utility.hazards.given_up[
                max(row - GIVE_UP, 0) : row + GIVE_UP + 1,
                max(column - GIVE_UP, 0) : column + GIVE_UP + 1,
            ] = 1
            utility.update(left + column * CELL, bottom + row * CELL)
            pilot.plan()
            self._closest, self._fruitless = np.inf, PATIENCE // 2
