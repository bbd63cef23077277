"""What the sonar envs share, simulated or real: spaces, belief and the viewer."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...robot.body import Body
from ..common.checks import check_choice
from .belief.robot import Belief, BeliefView
from .geometry import Pose, compose
from .mapping import MapSettings, SonarMap
from .observation import Observation, action_space, observation_space

if TYPE_CHECKING:
    from .viewer.window import Snapshot, SonarViewer

Info = dict[str, Any]


class SonarEnv(gym.Env[Observation, NDArray[np.float32]]):
    """A round robot with sonars. Policies may read `body`, `map_settings` and `belief_view`.

    Attributes:
        belief: the robot's map and estimated pose.
        task: "navigate" if the robot observes a goal, else "explore": whose baselines fit.
    """

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 10}  # noqa: RUF012
    task: str = "explore"

    def __init__(self, belief: Belief, render_mode: str | None) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self.belief, self.belief_view = belief, BeliefView(belief)
        self.action_space = action_space()
        self.observation_space = observation_space(
            belief.map.settings, goal=self.task == "navigate"
        )
        self.viewer: SonarViewer | None = None

    @property
    def body(self) -> Body:
        """The robot's size, speeds and sonar layout."""
        return self.belief.body

    @property
    def map_settings(self) -> MapSettings:
        """What a policy needs to keep a `SonarMap` like the env's."""
        return self.belief.map.settings

    @property
    def map(self) -> SonarMap:
        """The robot's map, in the frame of its start."""
        return self.belief.map

    @property
    def trajectory(self) -> NDArray[np.float64]:
        """The present estimate of the pose at the start and after each step, in that frame."""
        return self.belief_view.trajectory

    @property
    def map_pose(self) -> Pose | None:
        """The estimated pose in the prior map. None without one, and while the robot is lost."""
        return self.belief.frame and compose(self.belief.frame, self.belief.pose)

    def render(self) -> Any:
        """Draw the world, the model, the confidence and the utility."""
        if self.render_mode is None:
            return None
        if not self.map.version.scans:
            raise gym.error.ResetNeeded("Call reset() before render().")
        if self.viewer is None:
            from .viewer.window import SonarViewer  # pygame is slow to import

            fps = self.metadata["render_fps"]
            team = [BeliefView(each) for each in (self.belief, *self.belief.mates)]
            self.viewer = SonarViewer(team, self._snapshot(), self.render_mode, fps)
        return self.viewer.render(self._snapshot())

    def close(self) -> None:
        """Close the window."""
        if self.viewer is not None:
            self.viewer.close()
            self.viewer = None

    def _snapshot(self) -> "Snapshot | None":
        """The truth, if there is any to draw."""
        return None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"viewer": None}
