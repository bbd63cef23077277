"""The paper's planner with a goal that the user gives."""

import math

import numpy as np
from numpy.typing import NDArray

from ...envs.sonar.geometry import POSE_UNIT, compose
from ...envs.sonar.observation import Observation
from ...envs.sonar.settings import ARRIVAL_RADIUS
from ...envs.sonar.utility import GoalUtility, Utility
from .explorer import Explorer

_TOLERANCE = 0.7 * ARRIVAL_RADIUS
_WIDEST_SEARCH = 2.0  # metres


class Navigator(Explorer):
    """Head for the goal by the anytime planner, taking unseen floor to be passable.

    A robot that is lost in its prior map has no goal, and explores until it has found itself.
    """

    Field = GoalUtility

    def reset(self) -> None:
        """Start with an empty map."""
        super().reset()
        self._goal, self._misses = (math.inf, math.inf), 0

    def act(self, observation: Observation) -> NDArray[np.float32]:
        """Update the map and the plan, and take the best move."""
        pilot, (distance, cos, sin) = self.pilot, observation["goal"].tolist()
        if isinstance(pilot.utility, GoalUtility) != bool(distance):
            pilot.utility = (GoalUtility if distance else Utility)(pilot.map, pilot.body.radius)
            self._goal = math.inf, math.inf
        if not distance:
            return super().act(observation)
        pilot.see(observation)
        ahead, left = POSE_UNIT * distance * cos, POSE_UNIT * distance * sin
        goal = compose(pilot.pose, (ahead, left, 0.0))[:2]
        if math.dist(goal, self._goal) > 0.05:
            self._goal, self._misses = goal, 0
            pilot.aim(*goal, _TOLERANCE)
        pilot.plan()
        if pilot.goal() == pilot.cell:
            # It believes that it is there, yet the episode goes on: the pose has drifted.
            self._misses += 1
            spread = min(0.4 * math.sqrt(self._misses), _WIDEST_SEARCH)
            x, y = (goal + self.rng.normal(0, spread, 2)).tolist()
            pilot.aim(x, y, _TOLERANCE)
            pilot.plan()
        return pilot.steer()
