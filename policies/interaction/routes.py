"""The best route over a horizon, by dynamic programming.

With the gains frozen, what is left to earn depends only on the node and the minute. So this finds
the route of section 4's depth-first search, in time proportional to minutes × nodes².
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs.common.kernels import hot_kernel
from ...envs.interaction.rules import TravelRules


class RouteSearch(NamedTuple):
    """What the kernels work on. They take it as a plain tuple, which numba types faster.

    Attributes:
        trips, steps, staying: as in `TravelRules`.
        may_wait: whether a route may wait where staying is no visit.
        gains: [minute, node] what arriving then earns. A route ends where this does.
        values: [minute, node] the most that can be earned by leaving then, and 0 past its end.
        scores: [goal] what `score_moves` found.
    """

    trips: NDArray[np.int64]
    steps: NDArray[np.int64]
    staying: bool
    may_wait: bool
    gains: NDArray[np.float64]
    values: NDArray[np.float64]
    scores: NDArray[np.float64]


@hot_kernel
def score_moves(fields: Any, minute: int, node: int) -> None:
    """For each goal, the most that a route which starts with it can earn; −1 if there is none."""
    search = RouteSearch(*fields)
    trips, steps = search.trips[node], search.steps[node]
    gains, values, scores = search.gains, search.values, search.scores
    for goal in range(len(scores)):
        arrival, departure = minute + trips[goal], minute + steps[goal]
        later = values[departure, goal] if departure < len(values) else 0.0
        if goal == node and not search.staying:
            scores[goal] = later if search.may_wait else -1.0
        else:
            scores[goal] = gains[arrival, goal] + later if arrival < len(gains) else -1.0


@hot_kernel
def fill_values(fields: Any, minutes: int) -> None:
    """V(i, t) = max(0, max over j of U(j, arrival) + V(j, departure)), for t below `minutes`."""
    search = RouteSearch(*fields)
    for minute in range(minutes - 1, -1, -1):
        for node in range(len(search.scores)):
            score_moves(fields, minute, node)
            value = 0.0
            for score in search.scores:
                value = max(value, score)
            search.values[minute, node] = value


class RoutePlanner:
    """Scores the first moves of the routes that arrive for the last time within `minutes`."""

    def __init__(self, rules: TravelRules, minutes: int) -> None:
        self.gains = np.zeros((minutes + 1, len(rules.trips)))
        """[minutes from now, node]: fill this in, then call `first_moves`."""
        self._rules, self._scores = rules, np.zeros(len(rules.trips))
        arrays = self.gains, np.zeros_like(self.gains), self._scores
        self._search = tuple(RouteSearch(rules.trips, rules.steps, rules.staying, False, *arrays))
        self._one_move = minutes == 1 and rules.is_myopic

    def first_moves(self, node: int) -> NDArray[np.float64]:
        """Each goal's best total. If no trip fits the horizon, the nearest goals score 1."""
        if not self._one_move:
            fill_values(self._search, len(self.gains))
        score_moves(self._search, 0, node)
        scores = self._scores
        if scores[scores.argmax()] < 0:
            trips = np.where(self._rules.visits[node], self._rules.trips[node], np.inf)
            scores[trips == trips.min()] = 1
        return scores
