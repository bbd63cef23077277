"""The plan that pictures show where no policy gives its own."""

import numpy as np

from ..belief.robot import BeliefView
from ..geometry import CELL, Pose
from ..settings import ARRIVAL_RADIUS
from ..utility import GoalUtility, Utility


def shown_utility(belief: BeliefView, goal: Pose | None, last: Utility | None = None) -> Utility:
    """The converged utility of exploring, or of a goal in the start's frame. It reuses the `last`.

    For a goal beyond the map, it leads to the nearest point of the map's rim.
    """
    utility = last or (GoalUtility if goal else Utility)(belief.map, belief.body.radius)
    if goal and isinstance(utility, GoalUtility):
        low = np.add(belief.map.origin, 2 * CELL)
        high = low + (np.array(belief.map.shape[::-1]) - 4) * CELL
        x, y = np.clip(goal[:2], low, high).tolist()
        if utility.goal != (x, y):
            utility.goal, utility.tolerance = (x, y), ARRIVAL_RADIUS
            utility.rebuild()
    utility.converged()
    return utility
