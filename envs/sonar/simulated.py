"""The simulated sonar env that exploring and navigating share."""

import os
from typing import Any, ClassVar, cast

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from ..common.checks import check_keywords, check_number
from .base import SonarEnv
from .episodes.simulation import Batch, Settings
from .episodes.step import REWARD_PARTS, TOTALS
from .geometry import Pose, compose, pose_of, wrap
from .observation import Observation, checked_action
from .worlds import FloorPlan

Info = dict[str, Any]
INFO: tuple[str, ...] = (*TOTALS, *REWARD_PARTS, "collisions")
_SCALARS: tuple[str, ...] = ("reward", "terminated", "truncated", *INFO)


class SimulatedEnv(SonarEnv):
    """A sonar env with a world behind it.

    Attributes:
        simulation: the truth. It is for scoring and drawing, not for policies.
        true_trail: like `trail`, the true poses, on the building's grid.
    """

    Settings: ClassVar[type[Settings]]

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        check_keywords(keywords, self.Settings, SimulatedEnv)
        self.settings = self.Settings(**keywords)
        self._batch = Batch(self.settings, 1)
        (self.simulation,) = self._batch.simulations
        super().__init__(self.simulation.belief, render_mode)
        self.true_trail: list[Pose] = []
        self._started = False
        self._make_views()

    def _make_views(self) -> None:
        reports, keys = self._batch.reports, cast(gym.spaces.Dict, self.observation_space)
        self._action, self._true_pose = reports["action"][0], reports["true_pose"][0]
        self._parts = [(key, reports[key][0]) for key in keys]
        self._scalars: Any = reports[list(_SCALARS)]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Start an episode, in a new building if the world is a generator.

        Options: `start`, a pose (x, y, heading) in the world's frame; `keep_world`, to stay in the
        last building; and when navigating `goal`, a point (x, y).
        """
        super().reset(seed=seed)
        self._batch.reset(0, self.np_random, options)
        self._started = True
        if self.render_mode:
            self._show(restart=True)
        observation, *_, info = self._outcome()
        return observation, info

    def step(self, action: NDArray[np.float32]) -> tuple[Observation, float, bool, bool, Info]:
        """Turn, drive and scan."""
        if not self._started:
            raise ResetNeeded("Call reset() before step().")
        self._action[...] = checked_action(action)
        self._batch.advance(0)
        if self.render_mode:
            self._show()
        return self._outcome()

    def _outcome(self) -> tuple[Observation, float, bool, bool, Info]:
        reward, terminated, truncated, *figures = self._scalars.item()
        info: Info = dict(zip(INFO, figures))  # noqa: B905
        info["true_pose"] = self._true_pose.copy()
        return {key: part.copy() for key, part in self._parts}, reward, terminated, truncated, info

    def _show(self, *, restart: bool = False) -> None:
        if restart:
            self.true_trail = []
        self.true_trail.append(pose_of(self.simulation.episode.world.pose))
        super()._show(restart=restart)

    @property
    def plan(self) -> FloorPlan:
        """This episode's floor plan."""
        return self.simulation.building.plan

    def change_plan(self, plan: FloorPlan) -> None:
        """Change the building in mid-episode, as when a door opens. The robot is not told."""
        self.simulation.change_plan(plan)
        self._batch.refresh(0)

    def turn_by_hand(self, angle: float) -> None:
        """Turn the robot by `angle` radians without its odometry noticing, as in figure 5."""
        check_number("angle", angle)
        pose = self.simulation.episode.world.pose
        pose[2] = wrap(pose[2] + angle)

    def save_map(self, path: str | os.PathLike[str]) -> None:
        """Write the robot's map as a ROS map, placed in the world's frame."""
        rules = self.simulation.episode.rules
        self.map.save(path, compose(rules.origin, rules.start))

    def map_accuracy(self) -> float:
        """M's balanced accuracy over the seen floor and its walls."""
        from .episodes.accuracy import balanced_accuracy

        return balanced_accuracy(self.simulation)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_views()  # copied views no longer look into the reports
