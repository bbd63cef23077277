"""The best route over a horizon, by dynamic programming.

With the gains frozen, what is left to earn depends only on the node and the minute. So this finds
the route of section 4's depth-first search. It takes the goals nearest first, and stops where none
that is farther could be better.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs.common.kernels import hot_kernel, merged_kernel
from ...envs.interaction.rules import TravelRules
from ...envs.interaction.sites import MAX_NODES

_NEVER = 2**40


class RouteSearch(NamedTuple):
    """What the kernels work on. They take it as a plain tuple, which numba types faster.

    Attributes:
        trips, steps, staying: as in `TravelRules`.
        may_wait: whether a route may wait where staying is no visit.
        gains: [minute, node] what arriving then earns. A route ends where this does.
        values: [minute, node] the most that can be earned by leaving then, and 0 past its end.
        scores: [goal] what `score_moves` found.
        neighbours: past this many of a node's goals, only the site's best is considered.
        nearest: [node, rank] the goals that are visits, by their trips.
        farther: [node, rank] the next rank whose trip is longer.
        totals: [minute, node] the most that can be earned from arriving then on.
        leaders, bounds: [minute] the node of the highest total, and the highest from then on.
    """

    trips: NDArray[np.int64]
    steps: NDArray[np.int64]
    staying: bool
    may_wait: bool
    gains: NDArray[np.float64]
    values: NDArray[np.float64]
    scores: NDArray[np.float64]
    neighbours: int
    nearest: NDArray[np.int16]
    farther: NDArray[np.int16]
    totals: NDArray[np.float64]
    leaders: NDArray[np.int64]
    bounds: NDArray[np.float64]


def make_search(
    rules: TravelRules, minutes: int, may_wait: bool, neighbours: int = MAX_NODES
) -> RouteSearch:
    """A search over arrivals in that many minutes, with no gains yet."""
    trips = np.where(rules.visits, rules.trips, _NEVER)
    nearest = trips.argsort(axis=1)[:, : len(trips) - (not rules.staying)]
    farther = [row.searchsorted(row, "right") for row in np.take_along_axis(trips, nearest, 1)]
    gains, values, totals = np.zeros((3, minutes, len(trips)))
    return RouteSearch(
        *(rules.trips, rules.steps, rules.staying, may_wait, gains, values, np.zeros(len(trips))),
        *(neighbours, nearest.astype(np.int16, order="C"), np.array(farther, np.int16), totals),
        *(np.zeros(minutes, np.int64), np.zeros(minutes + 1)),
    )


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
def fill_values(fields: Any, first: int, end: int, fresh: bool) -> None:
    """V(i, t) = max(0, max over j of U(j, arrival) + V(j, departure)), for t from `first` to `end`.

    Later gains and values are taken as they are. Unless those are `fresh`, so are their totals.
    """
    search = RouteSearch(*fields)
    gains, values, totals, bounds = search.gains, search.values, search.totals, search.bounds
    dwell = search.steps[0, 0] - search.trips[0, 0]
    bounds[len(gains)] = 0.0
    for minute in range((len(gains) if fresh else end) - 1, first - 1, -1):
        # Arriving leads to leaving after the dwell, and leaving to arriving after the trip.
        if dwell:
            _add_up(search, minute, dwell)
        for node in range(len(search.scores) if minute < end else 0):
            trips, goals, waited = (
                search.trips[node],
                search.nearest[node],
                minute + search.steps[node, node],
            )
            waits = search.may_wait and not search.staying and waited < len(values)
            value, rank = values[waited, node] if waits else 0.0, 0
            while rank < len(goals):
                trip, farther = trips[goals[rank]], search.farther[node, rank]
                if minute + trip >= len(gains) or bounds[minute + trip] <= value:
                    break
                arrivals, leader = totals[minute + trip], search.leaders[minute + trip]
                if trips[leader] == trip and (leader != node or search.staying):
                    value = max(value, arrivals[leader])
                elif rank < search.neighbours:
                    for goal in goals[rank:farther]:
                        value = max(value, arrivals[goal])
                rank = farther
            values[minute, node] = value
        if not dwell:
            _add_up(search, minute, dwell)


@merged_kernel
def _add_up(search: RouteSearch, minute: int, dwell: int) -> None:
    totals, leader = search.totals[minute], 0
    for node in range(len(totals)):
        later = search.values[minute + dwell, node] if minute + dwell < len(search.values) else 0.0
        totals[node] = search.gains[minute, node] + later
        leader = node if totals[node] > totals[leader] else leader
    search.leaders[minute] = leader
    search.bounds[minute] = max(totals[leader], search.bounds[minute + 1])


class RoutePlanner:
    """Scores the first moves of the routes that arrive for the last time within `minutes`."""

    def __init__(self, rules: TravelRules, minutes: int, neighbours: int = MAX_NODES) -> None:
        search = make_search(rules, minutes + 1, False, neighbours)
        self.gains = search.gains
        """[minutes from now, node]: fill this in, then call `first_moves`."""
        self._rules, self._scores, self._search = rules, search.scores, tuple(search)
        self._one_move = minutes == 1 and rules.is_myopic

    def first_moves(
        self, node: int, closed: Sequence[int] = (), changed: slice = slice(0, None)
    ) -> NDArray[np.float64]:
        """Each goal's best total. If no trip fits the horizon, the nearest goals score 1.

        The robot leaves in the first of the `changed` minutes. Past those, the last plan holds.
        """
        first, end, _ = changed.indices(len(self.gains))
        scores = self._scores
        if closed:
            self.gains[first:end, closed] = 0
        if not self._one_move:
            fill_values(self._search, first, end, False)
        score_moves(self._search, first, node)
        if closed:
            scores[closed] = -1
        if scores[scores.argmax()] < 0:
            trips = np.where(self._rules.visits[node], self._rules.trips[node], np.inf)
            trips[list(closed)] = np.inf
            scores[trips == trips.min()] = 1
        return scores
