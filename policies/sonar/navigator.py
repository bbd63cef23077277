"""The paper's planner with a goal that the user gives."""

import numpy as np
from numpy.typing import NDArray

from ...envs.sonar.geometry import POSE_UNIT
from ...envs.sonar.observation import Observation
from ...envs.sonar.planner.guide import Guide
from ...envs.sonar.utility import GoalUtility
from .explorer import Explorer


class Navigator(Explorer):
    """Head for the goal by the anytime planner, taking unseen floor to be passable.

    A robot that is lost in its prior map has no goal, and searches until it has found itself.
    """

    Field = GoalUtility

    def reset(self) -> None:
        """Start with an empty map."""
        super().reset()
        self._guide = Guide(self.pilot)

    def act(self, observation: Observation) -> NDArray[np.float32]:
        """Update the map and the plan, and take the best move."""
        distance, cos, sin = observation["goal"].tolist()
        way = POSE_UNIT * distance * cos, POSE_UNIT * distance * sin
        return self._guide.move(observation, way if distance else None, self.rng)
