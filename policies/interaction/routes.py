"""The best route over a horizon, by dynamic programming.

With the gains frozen, what is left to earn depends only on the node and the minute. So this finds
the route of section 4's depth-first search, in time proportional to minutes × nodes².

`gains` is [minute, node]: what arriving then earns. A route ends where `gains` does. `values` is
[minute, node]: the most that can be earned by leaving then, and 0 past its end.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs.common.kernels import hot_kernel
from ...envs.interaction.scenario import TravelRules


@hot_kernel
def score_moves(
    rule_fields: Any,
    gains: NDArray[np.float64],
    values: NDArray[np.float64],
    minute: int,
    node: int,
    may_wait: bool,
    scores: NDArray[np.float64],
) -> None:
    """For each goal, the most that a route which starts with it can earn; −1 if there is none."""
    rules = TravelRules(*rule_fields)
    trips, steps = rules.trips[node], rules.steps[node]
    for goal in range(len(scores)):
        arrival, departure = minute + trips[goal], minute + steps[goal]
        later = values[departure, goal] if departure < len(values) else 0.0
        if goal == node and not rules.staying:
            scores[goal] = later if may_wait else -1.0
        else:
            scores[goal] = gains[arrival, goal] + later if arrival < len(gains) else -1.0


@hot_kernel
def fill_values(
    rule_fields: Any,
    gains: NDArray[np.float64],
    values: NDArray[np.float64],
    minutes: int,
    may_wait: bool,
    scores: NDArray[np.float64],
) -> None:
    """V(i, t) = max(0, max over j of U(j, arrival) + V(j, departure)), for t below `minutes`."""
    for minute in range(minutes - 1, -1, -1):
        for node in range(len(scores)):
            score_moves(rule_fields, gains, values, minute, node, may_wait, scores)
            value = 0.0
            for score in scores:
                value = max(value, score)
            values[minute, node] = value


class RoutePlanner:
    """Scores the first moves of the routes that arrive for the last time within `minutes`."""

    def __init__(self, rules: TravelRules, minutes: int) -> None:
        self.gains = np.zeros((minutes + 1, len(rules.trips)))
        """[minutes from now, node]: fill this in, then call `first_moves`."""
        self._rules, self._fields = rules, tuple(rules)
        self._values = np.zeros_like(self.gains)
        self._one_move = minutes == 1 and rules.is_myopic
        self._scores = np.zeros(len(rules.trips))

    def first_moves(self, node: int) -> NDArray[np.float64]:
        """Each goal's best total. If no trip fits the horizon, the nearest goals score 1."""
        fields, gains, values, scores = self._fields, self.gains, self._values, self._scores
        if not self._one_move:
            fill_values(fields, gains, values, len(values), False, scores)
        score_moves(fields, gains, values, 0, node, False, scores)
        if scores[scores.argmax()] < 0:
            trips = np.where(self._rules.visits[node], self._rules.trips[node], np.inf)
            scores[trips == trips.min()] = 1
        return scores
