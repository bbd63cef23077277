"""A policy that beats the paper's, and learns from its own hits and misses alone."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import check_choice, check_number
from ...envs.interaction.rules import DAY
from .base import InteractionPolicy, best
from .rhythms import Rhythms
from .routes import RoutePlanner
from .whereabouts import Whereabouts


class Tracker(InteractionPolicy):
    """Starts on the best route through its own forecasts, and plans again at every node.

    Args:
        model: "whereabouts" filters where a person is, and is the default at home. "rhythms"
            learns when each node is busy, and is the default on the care site.
        minutes: the horizon. By default 50, or 1 where any node can be visited next minute.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        seed: int | None = None,
        model: str | None = None,
        minutes: int | None = None,
    ) -> None:
        super().__init__(env, seed)
        unwrapped: Any = env.unwrapped
        self._kind = model or ("whereabouts" if unwrapped.task == "home" else "rhythms")
        check_choice("model", self._kind, ("whereabouts", "rhythms"))
        if minutes is None:
            minutes = 1 if self.rules.is_myopic else 50
        check_number("minutes", minutes, 1, DAY, whole=True)
        self._horizon = minutes
        self.planner = RoutePlanner(self.rules, minutes)
        self.reset()

    def reset(self) -> None:
        """Forget all that was learnt."""
        super().reset()
        if self._kind == "whereabouts":
            self.model = Whereabouts(self.nodes, self.rules.week_start % DAY)
        else:
            self.model = Rhythms(self.nodes, self._horizon)

    def chances(self, minute: int) -> NDArray[np.float64]:
        """For each node, the hopeful chance of someone at a coming minute, as it plans with it."""
        chances = np.empty((1, self.nodes))
        self.model.forecast(minute, chances)
        return chances[0]

    def act(self, observation: Any) -> int:
        """The next node."""
        now = self.follow(observation)
        self.model.observe(now.arrival, now.node, now.met)
        self.model.forecast(now.minute, self.planner.gains)
        return best(self.planner.first_moves(now.node), self.rng.random())
