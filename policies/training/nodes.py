"""Trained agents in the interaction envs."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym

from ...envs.interaction.observation import read
from ..interaction.base import InteractionPolicy

if TYPE_CHECKING:
    from .agent import Agent


class NodePolicy(InteractionPolicy):
    """Scores each node with the agent's network, on a site of any size."""

    def __init__(
        self, env: gym.Env[Any, Any], seed: int | None, agent: "Agent", deterministic: bool
    ) -> None:
        super().__init__(env, seed)
        self.agent, self.deterministic, self._masks = agent, deterministic, self.rules.visits
        self.memory = agent.new_memory(1)

    def reset(self) -> None:
        """Forget the last episode."""
        super().reset()
        self.memory[...] = 0

    def act(self, observation: Any) -> int:
        """The next node."""
        observation = self.checked(observation)
        masks = self._masks[read(observation)[0]]
        return int(
            self.agent.choose(observation[None], masks, self.rng, self.deterministic, self.memory)[
                0
            ]
        )
