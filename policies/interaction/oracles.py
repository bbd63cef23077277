"""The upper bounds (sections 4 and 5). They read the truth, and never use the stay rule."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import check_flag
from ...envs.interaction.rules import TravelRules
from ...envs.interaction.truth.presence import Presence
from ...envs.interaction.truth.visitors import Visitors
from .base import InteractionPolicy
from .routes import fill_values, make_search, score_moves

BLOCK_CELLS = 2_000_000
"""The minutes × nodes that are planned at once."""


class Oracle(InteractionPolicy):
    """The Oraculum: the most interactions that any agent could have had in this episode.

    It bounds agents that ignore the mask too, so it waits where nothing else does as well.

    Args:
        rates: know only the chances with which visitors are drawn, and not the draws. It then has
            the most interactions that any agent could expect.
    """

    oracle = True

    def __init__(
        self, env: gym.Env[Any, Any], seed: int | None = None, rates: bool = False
    ) -> None:
        super().__init__(env, seed)
        check_flag("rates", rates)
        self._env: Any = env.unwrapped
        self._visitors = self._env.batch.scenario.visitors if rates else None
        if rates and not self._visitors:
            raise ValueError("rates needs visitors who are drawn from counts or from a visit log.")
        self._plan: _Hindsight | None = None

    def reset(self) -> None:
        """Drop the last episode's plan."""
        self._plan = None

    def act(self, observation: Any) -> int:
        """The next node."""
        minute = self._env.minute
        if self._plan is None or minute == 0:
            self._begin()
        assert self._plan is not None
        return self._plan.move(self._env.node, min(minute, self.rules.last_minute - 1))

    def _begin(self) -> None:
        self._plan = _Hindsight(self.rules, self._visitors or self._env.presence)


class SuperOracle(Oracle):
    """The SuperOraculum: it moves like `Oracle`, but each visit teaches FreMEn about every node."""

    def _begin(self) -> None:
        super()._begin()
        self._env.reveal_all_nodes()


class _Hindsight:
    """The best moves of a whole episode.

    A year's values on a large site would fill the memory. So they are worked out backwards in
    blocks, of which only the first rows are kept, and again for the block that the robot is in.
    """

    def __init__(self, rules: TravelRules, presence: Presence | Visitors) -> None:
        self.rules, self.presence = rules, presence
        nodes = len(rules.trips)
        self.reach = int(rules.steps.max())
        self.myopic = rules.is_myopic
        self.length = max(BLOCK_CELLS // nodes, 10 * self.reach)
        self._whole = make_search(rules, min(self.length + self.reach, rules.minutes), True)
        self.scores = self._whole.scores
        self.heads: dict[int, NDArray[np.float64]] = {}
        for block in reversed(range(1 if self.myopic else (rules.minutes - 2) // self.length + 1)):
            self._solve(block)

    def _solve(self, block: int) -> None:
        start, rules = block * self.length, self.rules
        minutes = np.arange(start, min(start + self.length + self.reach, rules.minutes))
        gains = self.presence.at(minutes).T.astype(float, order="C")
        values = np.zeros_like(gains[: rules.last_minute - start])
        self.block, self.search = block, tuple(self._whole._replace(gains=gains, values=values))
        if not self.myopic:
            values[self.length :] = self.heads.get(block + 1, 0)
            fill_values(self.search, 0, min(self.length, len(values)), True)
            self.heads[block] = values[: self.reach].copy()

    def move(self, node: int, minute: int) -> int:
        block, minute = divmod(minute, self.length)
        if block != self.block:
            self._solve(block)
        score_moves(self.search, minute, node)
        if not self.rules.staying:
            self.scores.clip(0, None, self.scores)  # a trip past the end is as good as any
            self.scores[node] -= 1e-6  # only to break ties
        return int(self.scores.argmax())
