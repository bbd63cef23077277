"""Agents in the sonar envs: their wrappers in training, and the same steps as a policy."""

from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from ...envs.sonar.geometry import BEAMS
from ...envs.sonar.mapping import MapView
from ...envs.sonar.observation import Observation
from ...envs.sonar.planner.following import FollowedMap
from ...envs.sonar.planner.pilot import Facts, Pilot
from ...wrappers.compact import CompactLens, VectorCompactObservation, compact_shape
from ...wrappers.discrete import DISTANCES, Moves, VectorDiscreteActions
from ...wrappers.sonar import Lens, VectorLensWrapper, ring_of
from ...wrappers.viewpoints import FEATURES, HEAD, VectorViewpointActions, ViewpointDriver
from ..base import Policy
from ..sonar.lookahead import lens
from ..sonar.lookahead.choices import ForesightDriver, VectorForesightActions
from ..sonar.lookahead.foresight import Foresight
from .network import Layout

if TYPE_CHECKING:
    from .agent import Agent
    from .recipes import Recipe


def layout_of(recipe: "Recipe") -> Layout:
    """How the wrapped observation divides into items."""
    if recipe.actions == "waypoint":
        return Layout(HEAD, FEATURES)
    if recipe.foresight:
        return Layout(lens.HEAD, lens.FEATURES, len(lens.DISTANCES), BEAMS)
    if recipe.network == "cnn":
        return Layout(1 + 3 * (recipe.task == "navigate"), 2, len(DISTANCES), BEAMS, has_map=True)
    head, features = compact_shape(goal=recipe.task == "navigate", utility=recipe.utility)
    return Layout(head, features, len(DISTANCES), BEAMS)


class _FlatLens(Lens):
    """For the CNN, as one vector: the collision, any goal, each bearing's reading, and the map."""

    def __init__(self, space: gym.spaces.Dict, map: MapView, radius: float) -> None:
        super().__init__(space, map, radius)
        others = (space[key] for key in ("collision", "goal", "map") if key in space.spaces)
        size = 2 * BEAMS + sum(gym.spaces.flatdim(part) for part in others)
        self.space = gym.spaces.Box(-np.inf, np.inf, (size,), np.float32)

    def __call__(self, observation: Observation) -> Any:
        scan = np.column_stack(ring_of(observation, self.map.settings))
        head = observation["collision"], observation.get("goal", ())
        pixels = observation["map"] * np.float32(2 / 255) - 1
        return np.concatenate((*head, scan, pixels), axis=None, dtype=np.float32)


class _VectorFlat(VectorLensWrapper):
    Lens: Any = _FlatLens


def wrap(envs: VectorEnv, recipe: "Recipe", foresight: Foresight | None) -> VectorEnv:
    """`envs` with the recipe's observations and actions."""
    if recipe.foresight and recipe.actions == "waypoint":
        return VectorForesightActions(envs, foresight=foresight)
    if recipe.foresight:
        envs = lens.VectorForesightObservation(envs, foresight=foresight)
        return VectorDiscreteActions(envs, distances=lens.DISTANCES)
    if recipe.actions == "waypoint":
        return VectorViewpointActions(envs)
    if recipe.network == "cnn":
        return VectorDiscreteActions(_VectorFlat(envs))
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
        kind: Any = (
            _FlatLens if recipe.network == "cnn" else partial(CompactLens, utility=recipe.utility)
        )
        kind = partial(lens.ForesightLens, foresight=agent.foresight) if agent.foresight else kind
        self.lens = kind(env.unwrapped.observation_space, self.map, facts.body.radius)
        self.memory = agent.new_memory(1)
        distances = lens.DISTANCES if recipe.foresight else DISTANCES
        self.moves = Moves(distances=distances) if recipe.actions == "discrete" else None

    def reset(self) -> None:
        """Start with an empty map."""
        self.map.reset()
        self.memory[...] = 0

    def act(self, observation: Observation) -> Any:
        """The next move."""
        self.map.see(observation)
        seen = self.lens(observation)[None]
        (action,) = self.agent.choose(seen, None, self.rng, self.deterministic, self.memory)
        return self.moves(action) if self.moves else action


class WaypointPolicy(Policy):
    """Lets the agent's network choose among viewpoints, and the DP planner drive there."""

    def __init__(
        self, env: gym.Env[Any, Any], seed: int | None, agent: "Agent", deterministic: bool
    ) -> None:
        super().__init__(env, seed)
        self.agent, self.deterministic = agent, deterministic
        given = env.unwrapped.observation_space, Facts.of(env)
        self.driver = (
            ForesightDriver(*given, agent.foresight) if agent.foresight else ViewpointDriver(*given)
        )

    @property
    def pilot(self) -> Pilot:
        """That of the driver."""
        return self.driver.pilot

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
