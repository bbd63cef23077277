"""Agents in the sonar envs: their wrappers in training, and the same steps as a policy."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from ...envs.sonar.geometry import BEAMS
from ...envs.sonar.observation import Observation
from ...envs.sonar.planner.following import FollowedMap
from ...envs.sonar.planner.pilot import Facts
from ...wrappers.compact import CompactLens, VectorCompactObservation, compact_shape
from ...wrappers.discrete import DISTANCES, Moves, VectorDiscreteActions
from ...wrappers.viewpoints import FEATURES, HEAD, VectorViewpointActions, ViewpointDriver
from ..base import Policy
from .network import Layout

if TYPE_CHECKING:
    from .agent import Agent
    from .recipes import Recipe


def layout_of(recipe: "Recipe") -> Layout:
    """How the wrapped observation divides into items."""
    if recipe.actions == "waypoint":
        return Layout(HEAD, FEATURES)
    head, features = compact_shape(goal=recipe.task == "navigate", utility=recipe.utility)
    return Layout(head, features, len(DISTANCES), BEAMS)


def wrap(envs: VectorEnv, recipe: "Recipe") -> VectorEnv:
    """`envs` with the recipe's observations and actions."""
    if recipe.actions == "waypoint":
        return VectorViewpointActions(envs)
    envs = VectorCompactObservation(envs, utility=recipe.utility)
    return VectorDiscreteActions(envs) if recipe.actions == "discrete" else envs


class MovePolicy(Policy):
    """Lets the agent's network choose each move from a summary of the map."""

    def __init__(
        self, env: gym.Env[Any, Any], seed: int | None, agent: "Agent", deterministic: bool
    ) -> None:
        super().__init__(env, seed)
        facts, recipe = Facts.of(env), agent.recipe
        self.agent, self.deterministic = agent, deterministic
        self.map = FollowedMap(facts.map_settings, facts.belief)
        self.lens = CompactLens(
            env.unwrapped.observation_space, self.map, facts.body.radius, recipe.utility
        )
        self.moves = Moves() if recipe.actions == "discrete" else None

    def reset(self) -> None:
        """Start with an empty map."""
        self.map.reset()

    def act(self, observation: Observation) -> Any:
        """The next move."""
        self.map.see(observation)
        seen = self.lens(observation)[None]
        (action,) = self.agent.choose(seen, None, self.rng, self.deterministic)
        return self.moves(action) if self.moves else action


class WaypointPolicy(Policy):
    """Lets the agent's network choose among viewpoints, and the DP planner drive there."""

    def __init__(
        self, env: gym.Env[Any, Any], seed: int | None, agent: "Agent", deterministic: bool
    ) -> None:
        super().__init__(env, seed)
        self.agent, self.deterministic = agent, deterministic
        self.driver = ViewpointDriver(env.unwrapped.observation_space, Facts.of(env))

    def reset(self) -> None:
        """Start with an empty map."""
        self.driver.reset()

    def act(self, observation: Observation) -> Any:
        """The next move toward the waypoint."""
        driver = self.driver
        if driver.see(observation):
            seen = driver.observe(observation)[None]
            (choice,) = self.agent.choose(seen, driver.offered, self.rng, self.deterministic)
            driver.aim(driver.locate(choice))
        return driver.move()
