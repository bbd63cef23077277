"""The routes that pictures show: a policy's own, or else the planner's."""

from typing import Any

import numpy as np

from ..belief.robot import BeliefView
from ..geometry import CELL, Pose
from ..settings import ARRIVAL_RADIUS
from ..utility import GoalUtility, Utility


def routes_of(policy: Any) -> list[Any]:
    """The route of each robot that `policy` drives and has one for. A team's has `routes`."""
    routes = policy.routes() if hasattr(policy, "routes") else [policy and policy.route()]
    return [route for route in routes if route is not None and len(route)]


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
