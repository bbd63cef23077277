"""Taking a robot to a point or, while it is lost in its prior map, to where it can find itself."""

import math

import numpy as np
from numpy.typing import NDArray

from ..geometry import CELL, STRIDE, Pose, compose
from ..observation import Observation
from ..settings import ARRIVAL_RADIUS
from ..utility import METRE, GoalUtility, Utility
from . import NEVER, Values
from .pilot import Pilot
from .search import Search

Point = tuple[float, float]

_TOLERANCE = 0.7 * ARRIVAL_RADIUS
_WIDEST_SEARCH = 2.0  # metres
_FIRST_LOOK = 1  # steps of plain exploring, while the guesses are too many to follow
_ROUND, _RESPITE = 50, 8  # likewise, lest a guess that is wrong leads it nowhere for good
_OFF_ROUTE = 1.5  # times the cost of a metre on a route of the prior map
_STALLED, _DETOUR = 0.05, 4  # after a move of so few metres, so many steps go by its own map


class Guide:
    """Gives a pilot its aims. Floor that has not been seen is taken to be passable."""

    def __init__(self, pilot: Pilot) -> None:
        self.pilot, self._search = pilot, pilot.map.belief and Search(pilot.map.belief)
        self._goal, self._misses, self._searched = (math.inf, math.inf), 0, 0
        self._detour = 0

    def move(
        self, observation: Observation, way: Point | None, rng: np.random.Generator
    ) -> NDArray[np.float32]:
        """The action toward a point that many metres ahead and to the left. None is being lost."""
        pilot, self._searched = self.pilot, 0 if way else self._searched + 1
        route, before = [] if way else self._clue(), pilot.pose
        way = route[-1][:2] if route else way
        if isinstance(pilot.utility, GoalUtility) != bool(way):
            pilot.replace_utility(GoalUtility if way else Utility)
            self._goal = math.inf, math.inf
        pilot.see(observation)
        is_held_up = math.dist(before[:2], pilot.pose[:2]) < _STALLED
        self._detour = _DETOUR if is_held_up else self._detour - 1
        if route and self._detour <= 0:  # on the robot's own map, the route's doors look shut
            is_mapped = bool(pilot.map.belief and pilot.map.belief.trusts_prior)
            return pilot.steer(_toward(pilot, route), is_mapped=is_mapped)
        if way and math.dist(goal := compose(pilot.pose, (*way, 0.0))[:2], self._goal) > 0.05:
            self._goal, self._misses = goal, 0
            pilot.aim(*goal, _TOLERANCE)
        if pilot.plan() and not way and pilot.utility.planner.value[pilot.cell] == NEVER:
            pilot.utility.forgive()
        if way and pilot.goal() == pilot.cell:
            # It believes that it is there, yet it is sent on: the pose has drifted.
            self._misses += 1
            spread = min(0.4 * math.sqrt(self._misses), _WIDEST_SEARCH)
            x, y = (self._goal + rng.normal(0, spread, 2)).tolist()
            pilot.aim(x, y, _TOLERANCE)
            pilot.plan()
        return pilot.steer()

    def _clue(self) -> list[Pose]:
        is_due = _FIRST_LOOK < self._searched % _ROUND < _ROUND - _RESPITE
        return self._search.way_ahead() if self._search and is_due else []


def _toward(pilot: Pilot, route: list[Pose]) -> Values:
    """For the cells within a move, the cost of joining a route and following it to its end."""
    points = np.array([complex(*compose(pilot.pose, point)[:2]) for point in route])
    left = np.abs(np.diff(points, append=points[-1]))[::-1].cumsum()[::-1]
    (row, column), span = pilot.cell, round(STRIDE / CELL) + 1
    up, right = np.mgrid[-span : span + 1, -span : span + 1]
    x, y = (round(metres / CELL) for metres in pilot.pose[:2])
    places = (x + right + 1j * (y + up)) * CELL
    value = np.full(pilot.utility.planner.value.shape, NEVER, np.int32)
    costs = _OFF_ROUTE * np.abs(places[..., None] - points) + left
    value[row + up, column + right] = METRE * costs.min(axis=-1)
    return value
