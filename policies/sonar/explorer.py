"""What the planning explorers share: a pilot, and patience with their goals."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import check_number
from ...envs.sonar.mapping import MapView
from ...envs.sonar.observation import Observation
from ...envs.sonar.planner import NEVER
from ...envs.sonar.planner.pilot import BUDGET, Caution, Facts, Pilot
from ...envs.sonar.utility import METRE, Utility
from ..base import Policy
from .patience import Patience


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
        self._patience = Patience()

    def act(self, observation: Observation) -> NDArray[np.float32]:
        """Update the map and the plan, and take the best move."""
        self.pilot.see(observation)
        if self.pilot.plan() and self._change_goals():
            self.pilot.plan()
        return self.pilot.steer()

    def _change_goals(self) -> bool:
        utility, cell, gain = self.pilot.utility, self.pilot.cell, self.pilot.map.gain
        path = utility.planner.path(*cell)
        stop = int(utility.planner.stop[*path[-1]]) if len(path) else NEVER
        metres = (int(utility.planner.value[cell]) - stop) / METRE
        return utility.reconsider(stop, gain) or self._patience.review(utility, path, metres, gain)
