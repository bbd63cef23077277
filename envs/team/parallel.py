"""The team for PettingZoo. This module needs the extra `teams`."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from pettingzoo import ParallelEnv
from PIL import Image

from ..common.checks import unknown
from ..sonar.base import Info
from ..sonar.observation import Observation
from ..sonar.truth.coverage import SEEN, UNSEEN
from .env import TeamExploreEnv, robot_action

OVERVIEW = 32
"""The side, in pixels, of the pictures of the floor in the state."""


class ParallelTeamEnv(ParallelEnv[str, Observation, NDArray[np.float32]]):
    """`TeamExploreEnv` with an agent for each robot. Each is paid the team's reward.

    Attributes:
        team: the Gymnasium env inside.
    """

    metadata = TeamExploreEnv.metadata | {"name": "team_explore_v0", "is_parallelizable": True}

    def __init__(self, **keywords: Any) -> None:
        self.team = team = TeamExploreEnv(**keywords)
        self.render_mode, self.agents = team.render_mode, []
        members = {f"robot_{index}": member for index, member in enumerate(team.members)}
        self.possible_agents = [*members]
        self.observation_spaces = {name: each.observation_space for name, each in members.items()}
        self.action_spaces = {name: each.action_space for name, each in members.items()}
        size = 4 * team.robots + 4 + 2 * OVERVIEW**2
        self.state_space = gym.spaces.Box(-1, 1, (size,), np.float32)

    def observation_space(self, agent: str) -> gym.Space[Any]:
        """That of a single robot, and `teammates`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        """That of a single robot."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Info]]:
        """Start an episode. The options are the team's."""
        # PettingZoo's own test passes one that is called "options".
        options = {name: value for name, value in (options or {}).items() if name != "options"}
        observation, info = self.team.reset(seed=seed, options=options)
        self.agents, self._steps = self.possible_agents.copy(), 0
        return self._by_agent(observation), self._by_agent(info)

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        """Move all robots at once. The episode ends for all together."""
        if not self.agents:
            raise gym.error.ResetNeeded("Call reset() before step(), and after an episode's end.")
        if not isinstance(actions, Mapping):
            raise TypeError(f"Give a dict with an action for each agent, not {actions!r:.80}.")
        for name in actions.keys() - self.agents:
            raise ValueError(unknown("agent", name, self.agents))
        if missing := [name for name in self.agents if name not in actions]:
            raise ValueError(
                f"The action for {', '.join(missing)} is missing. A robot that should wait takes "
                "(0, -1)."
            )
        moves = np.array([robot_action(name, actions[name]) for name in self.agents])
        observation, *outcome, info = self.team.step(moves)
        rewards, terminated, truncated = (dict.fromkeys(self.agents, each) for each in outcome)
        self.agents, self._steps = [] if any(outcome[1:]) else self.agents, self._steps + 1
        return self._by_agent(observation), rewards, terminated, truncated, self._by_agent(info)

    def state(self) -> NDArray[np.float32]:
        """The truth as one vector, for a central critic.

        Each robot's x, y, cosine and sine come first, then the coverage, the share of the steps
        used, and the building's width and height. Last come two pictures of the building, row by
        row from the bottom: the share of each pixel that is floor seen, and floor not yet seen.
        Positions are shares of the width and the height, and those are in units of a kilometre.
        """
        if not hasattr(self, "_steps"):
            raise gym.error.ResetNeeded("Call reset() before state().")
        simulation = self.team.simulation
        building, coverage = simulation.building, simulation.coverage
        size = np.multiply(building.terrain.codes.shape[::-1], building.resolution)
        poses = np.array([robot.pose for robot in simulation.robots])
        robots = np.column_stack((poses[:, :2] / size, np.cos(poses[:, 2]), np.sin(poses[:, 2])))
        unseen = coverage.samples == UNSEEN
        seen = (coverage.samples == SEEN) & self._floor()
        pictures = (
            Image.fromarray(part.astype(np.float32)).resize([OVERVIEW] * 2, Image.Resampling.BOX)
            for part in (seen, unseen)
        )
        progress = np.count_nonzero(seen) / coverage.total, self._steps / simulation.rules.max_steps
        parts = robots, progress, size / 1000, *map(np.asarray, pictures)
        return np.concatenate(parts, axis=None, dtype=np.float32).clip(-1, 1)

    def render(self) -> Any:
        """Draw the team."""
        return self.team.render()

    def close(self) -> None:
        """Close the window."""
        self.team.close()

    def _floor(self) -> NDArray[np.bool_]:
        """The samples of coverage that count."""
        simulation = self.team.simulation
        if getattr(self, "_counted", (None,))[0] is not simulation.coverage:
            self._counted = simulation.coverage, simulation.blank_coverage().samples == UNSEEN
        return self._counted[1]

    def _by_agent(self, parts: dict[str, Any]) -> dict[str, Any]:
        """Each agent's row of the arrays, and the team's scalars."""
        size = len(self.possible_agents)
        columns = [
            each if isinstance(each, np.ndarray) else [each] * size for each in parts.values()
        ]
        rows = (dict(zip(parts, row, strict=True)) for row in zip(*columns, strict=True))
        return dict(zip(self.possible_agents, rows, strict=True))
