"""A batch of teams as a batch of single robots, to train one policy that all robots share."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..envs.common.checks import check_choice
from ..envs.team.env import TeamExploreVectorEnv
from .sonar import refuse_same_step


class RobotsAsEnvs(VectorEnv):
    """A vector env with an env for each robot of each team, team by team.

    The vector wrappers for single robots go on top of it, and so does `SB3VecEnv`.

    Args:
        teams: `TeamExplore-v0` from `gym.make_vec`.
        reward: "share" pays each robot its own share, and "team" the whole team's reward.
    """

    task = "team"

    def __init__(self, teams: VectorEnv, reward: str = "share") -> None:
        if not isinstance(teams, TeamExploreVectorEnv):
            raise TypeError(
                'RobotsAsEnvs takes gym.make_vec("scoutgym/TeamExplore-v0", …) with no wrapper.'
            )
        check_choice("reward", reward, ("share", "team"))
        refuse_same_step(teams)
        members = [member for env in teams.envs for member in env.get_wrapper_attr("members")]
        self.teams, self.reward, self.metadata = teams, reward, teams.metadata
        self.num_envs, self.robots = len(members), len(members) // teams.num_envs
        self.body, self.map_settings = teams.body, teams.map_settings
        self.belief_views = [member.belief_view for member in members]
        self.single_observation_space = members[0].observation_space
        self.single_action_space = members[0].action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Reset every team, or those with a robot in `options["reset_mask"]`.

        Of a list of seeds, a team takes its first robot's.
        """
        if options and "reset_mask" in options:
            mask = np.reshape(options["reset_mask"], (-1, self.robots)).any(axis=1)
            options = options | {"reset_mask": mask}
        seed = seed[:: self.robots] if np.ndim(seed) else seed
        observations, infos = self.teams.reset(seed=seed, options=options)
        return self._flat(observations), self._flat(infos)

    def step(self, actions: Any) -> Any:
        """Step every team."""
        if np.shape(actions) != (self.num_envs, 2):
            raise ValueError(f"Give a row (turn, drive) for each of the {self.num_envs} robots.")
        observations, *outcome, infos = self.teams.step(np.reshape(actions, (-1, self.robots, 2)))
        rewards, terminated, truncated = (np.repeat(each, self.robots) for each in outcome)
        infos = self._flat(infos)
        if self.reward == "share":
            rewards = infos["reward_share"].copy()
        return self._flat(observations), rewards, terminated, truncated, infos

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute or a setting of each robot's team."""
        return tuple(value for value in self.teams.get_attr(name) for _ in range(self.robots))

    def set_attr(self, name: str, values: Any) -> None:
        """Change a setting. Of a list with one for each robot, a team takes its first robot's."""
        is_list = isinstance(values, list | tuple) and len(values) == self.num_envs
        self.teams.set_attr(name, values[:: self.robots] if is_list else values)

    def close_extras(self, **keywords: Any) -> None:
        """Close the teams."""
        self.teams.close()

    def _flat(self, parts: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        return {
            key: part.reshape(-1, *part.shape[2:]) if part.ndim > 1 else part.repeat(self.robots)
            for key, part in parts.items()
        }
