"""`scoutgym/TeamExplore-v0`, single and as a native vector env."""

from collections.abc import Sized
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ..sonar.base import Info, SonarEnv
from ..sonar.belief.robot import Belief
from ..sonar.episodes.batch import Batch
from ..sonar.observation import (
    Observation,
    action_space,
    as_actions,
    checked_action,
    observation_space,
)
from ..sonar.simulated import SimulatedEnv
from ..sonar.vector import SonarVectorEnv
from .batch import TeamBatch
from .mates import FEATURES, FURTHEST
from .settings import TeamExplore


class Member(SonarEnv):
    """One robot of a team, as the env that a single robot's policy is made for. It cannot step."""

    def __init__(self, belief: Belief) -> None:
        super().__init__(belief, None)
        self.observation_space = robot_space(belief)


def robot_space(belief: Belief) -> Any:
    """What one robot of a team observes."""
    low, high = (np.full((max(len(belief.mates), 1), FEATURES), end, np.float32) for end in (-1, 1))
    low[:, 0], high[:, 0] = 0, FURTHEST
    alone = observation_space(belief.map.settings)
    return gym.spaces.Dict({**alone, "teammates": gym.spaces.Box(low, high)})


def checked_actions(actions: Any, robots: int) -> NDArray[np.float32]:
    """`actions` as a row of two finite numbers for each robot, or an error that names the robot."""
    if (moves := as_actions(actions, (robots,))) is not None:
        return moves
    rows = [*actions] if isinstance(actions, list | tuple) or np.ndim(actions) else []
    if len(rows) != robots or not any(isinstance(row, Sized) for row in rows):
        count = f"{len(rows)} rows" if rows and isinstance(rows[0], Sized) else f"{actions!r:.80}"
        raise ValueError(
            f"The action of a team of {robots} has a row (turn, drive) for each robot, so its "
            f"shape is ({robots}, 2). This one is {count}. A robot that should wait takes (0, -1)."
        )
    moves = [robot_action(f"robot {robot}", row) for robot, row in enumerate(rows)]
    return np.array(moves, np.float32)


def robot_action(robot: str, action: Any) -> tuple[float, float]:
    """One robot's action as two finite numbers, or an error that names the robot."""
    try:
        return checked_action(action)
    except ValueError as error:
        raise ValueError(f"The action for {robot} is wrong. {error}") from None


class TeamExploreEnv(SimulatedEnv):
    """Map an unknown building with several robots, on one shared map.

    Actions:
        A row for each robot: turn by -π to π, then drive 0 to 1 m. All move at once, and a step
        lasts as long as the slowest move.
    Observations:
        For each robot, along a leading axis: those of a single one, and `teammates`.
    Rewards:
        The team's: all gains and collisions, and the time once. `info` has each `reward_share`.
    Start:
        Side by side at a random pose, or `apart`. Poses are in the frame of robot 0's start.
    End:
        As for a single robot.
    Keywords:
        The fields of `TeamSettings`.
    """

    Task, BatchKind, task = TeamExplore, TeamBatch, "team"

    def _attach(self, batch: Batch, index: int, render_mode: str | None) -> None:
        super()._attach(batch, index, render_mode)
        self.robots = len(self.simulation.beliefs)
        self.action_space = batch_space(action_space(), self.robots)
        self.observation_space = batch_space(robot_space(self.belief), self.robots)
        self._make_views()

    @cached_property
    def members(self) -> list[Member]:
        """Each robot, with its own spaces and `belief_view`."""
        return [Member(belief) for belief in self.simulation.beliefs]

    @property
    def trajectory(self) -> NDArray[np.float64]:
        """The estimated poses at the start and after each step: (steps + 1) × robots × 3."""
        return np.stack([member.trajectory for member in self.members], axis=1)

    def step(self, action: NDArray[np.float32]) -> tuple[Observation, float, bool, bool, Info]:
        """Move every robot at once, and scan."""
        if not self._started:
            raise gym.error.ResetNeeded("Call reset() before step().")
        self._batch.robots["action"][0] = checked_actions(action, self.robots)
        self._batch.step(0)
        return self._outcome()


class TeamExploreVectorEnv(SonarVectorEnv):
    """Many of `TeamExploreEnv`. Observations and actions lead with the axes [env, robot]."""

    Task, Single = TeamExplore, TeamExploreEnv
    envs_per_thread = 2

    def _checked(self, actions: Any) -> NDArray[np.float32]:
        shape: Any = self.batch.robots.shape
        if (moves := as_actions(actions, shape)) is not None:
            return moves
        if not isinstance(actions, list | tuple | np.ndarray) or len(actions) != self.num_envs:
            raise ValueError(f"Give actions for each env and robot, in the shape {(*shape, 2)}.")
        for index, action in enumerate(actions):
            try:
                checked_actions(action, shape[1])
            except ValueError as error:
                raise ValueError(f"In env {index}: {error}") from None
        return np.array([*actions], np.float32)
