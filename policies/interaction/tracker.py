"""A policy that beats the paper's, and learns from its own hits and misses alone."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import check_choice, check_number
from ...envs.interaction.rules import DAY
from .base import LearningPolicy, Situation, best
from .outages import Outages
from .rhythms import Rhythms
from .routes import RoutePlanner
from .whereabouts import Whereabouts

OUTLOOK = 600
"""Minutes past the horizon for which rhythms are planned too, so that a long trip can pay."""
RENEWAL = 120
"""Minutes for which that part of the plan is kept."""
NEIGHBOURS = 32
"""After its first move, a route goes to one of this many nearest nodes, or to the best of all."""


class Tracker(LearningPolicy):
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
        self._horizon, self._choices = minutes, self.rules.visits
        self._far = self._kind == "rhythms" and not self.rules.is_myopic
        self.planner = RoutePlanner(self.rules, minutes + OUTLOOK * self._far, NEIGHBOURS)
        self.reset()

    def recall(self, visits: NDArray[np.int64]) -> None:
        """Forget all but these visits."""
        if self._kind == "whereabouts":
            self.model = Whereabouts(self.nodes, self.rules.week_start % DAY)
        else:
            self.model = Rhythms(self.nodes, self._horizon)
        self._outages, self._planned = Outages(self.nodes), -(2**62)
        if len(visits):
            self.model.recall(visits)

    def learn(self, minute: int, node: int, met: int) -> None:
        """Take in a visit."""
        self._outages.note(minute, node, met)
        if met >= 0:
            self.model.observe(minute, node, met)

    def decide(self, now: Situation, closed: Sequence[int] = ()) -> int:
        """The next node."""
        closed = closed or self._outages.closed(now.minute, self._choices[now.node])
        gains, first = self.planner.gains, now.minute - self._planned
        changed = slice(first, first + self._horizon + 1)
        if not (self._far and 0 <= first < RENEWAL):
            self._planned, changed = now.minute, slice(None)
            if isinstance(self.model, Rhythms) and self._far:
                gains[:] = self.model.expected(now.minute, len(gains), hopeful=True)
        self.model.forecast(now.minute, gains[changed][: self._horizon + 1])
        return best(self.planner.first_moves(now.node, closed, changed), self.rng.random())

    def forecast(self, minute: int, minutes: int) -> NDArray[np.float64]:
        """[minute from `minute` on, node]: the chance of meeting someone."""
        return self.model.expected(minute, minutes)

    def chances(self, minute: int) -> NDArray[np.float64]:
        """The same for one minute, as the scorecard asks for it."""
        return self.forecast(minute, 1)[0]
