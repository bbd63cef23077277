"""What the sonar envs share, simulated or real: spaces, belief and the viewer."""

from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...robot.body import Body
from ..common.checks import check_choice
from .belief.robot import Belief
from .geometry import Pose
from .mapping import MapSettings, SonarMap
from .observation import Observation, action_space, observation_space

if TYPE_CHECKING:
    from .viewer.window import SonarViewer


class SonarEnv(gym.Env[Observation, NDArray[np.float32]]):
    """A round robot with sonars. Policies may read `body` and `map_settings`, and nothing else.

    Attributes:
        belief: the robot's map and estimated pose.
        trail: the estimated pose at each step, kept only if there is a render mode.
    """

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 10}  # noqa: RUF012
    task: ClassVar[str] = "explore"

    def __init__(self, belief: Belief, render_mode: str | None) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode, self.belief = render_mode, belief
        self.action_space = action_space()
        self.observation_space = observation_space(goal=self.task == "navigate")
        self.trail: list[Pose] = []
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

    def render(self) -> Any:
        """Draw the world, the model, the confidence and the utility."""
        if self.render_mode is None:
            return None
        if self.viewer is None:
            from .viewer.window import SonarViewer

            self.viewer = SonarViewer(self)
        return self.viewer.render()

    def close(self) -> None:
        """Close the window."""
        if self.viewer is not None:
            self.viewer.close()
            self.viewer = None

    def _show(self, *, restart: bool = False) -> None:
        """Extend the trail, and in a window draw the step. Call it if there is a render mode."""
        if restart:
            self.trail = []
        self.trail.append(self.belief.pose)
        if self.render_mode == "human":
            self.render()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"viewer": None}
