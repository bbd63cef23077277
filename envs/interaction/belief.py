"""What a robot has learnt from its visits, and the observation that follows. It holds no truth."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.checks import check_number
from ..common.kernels import hot_kernel, merged_kernel, scratch
from .fremen import (
    PERIODS,
    Spectra,
    accumulate,
    forecast,
    forget,
    make_spectra,
    predict,
    select_waves,
)
from .observation import (
    CLOCK,
    ENTROPY,
    FEATURES,
    FORECAST,
    HERE,
    LEADS,
    OUTCOME,
    SINCE_INTERACTION,
    SINCE_VISIT,
    TRIP,
    entropies,
    scaled,
    write_clock,
)
from .rules import WEEK, TravelRules
from .sites import MAX_NODES

VISIT = np.dtype([("outcome", "i4"), ("minute", "i4"), ("interaction_minute", "i4")])
"""A node's last visit, and its last one that met someone."""
ROBOT = np.dtype([("node", "i8"), ("minute", "i8")])
"""Where a robot is, and the minutes since the start."""

_CANDIDATES, _LEADS = len(PERIODS), len(LEADS)
_FORECASTS = _LEADS * MAX_NODES


class InteractionBeliefState(NamedTuple):
    """`InteractionBelief` in the kernels. A robot's signals in `spectra` are its nodes."""

    robots: NDArray[Any]
    visits: NDArray[Any]
    spectra: Spectra


class InteractionBelief:
    """A FreMEn model of each node, and its last visit. Minutes count from the episode's start.

    Args:
        nodes: how many the site has.
        order: the waves in each model.
        robots: how many robots keep a belief each. The methods' `robot` says which is meant.
    """

    def __init__(self, nodes: int, order: int = 2, robots: int = 1) -> None:
        check_number("nodes", nodes, 1, MAX_NODES, whole=True)
        check_number("order", order, 0, whole=True)
        self.nodes, self.order = nodes, order
        self.robots, self.visits = np.zeros(robots, ROBOT), np.zeros((robots, nodes), VISIT)
        self.spectra = make_spectra(robots * nodes, order)
        # numba types a plain tuple several times faster than a named one.
        self.fields = self.robots, self.visits, tuple(self.spectra)
        self.visits[:] = 0, -WEEK, -WEEK

    def forget(self, robot: int = 0) -> None:
        """Return to knowing nothing: every forecast is 0.5."""
        self.visits[robot] = 0, -WEEK, -WEEK
        forget(self.spectra, slice(robot * self.nodes, (robot + 1) * self.nodes))

    def learn(self, node: int, minute: int, met: bool | int, robot: int = 0) -> None:
        """Take in a visit. Visits may come in any order."""
        self._check(node, minute, robot, met)
        _learn(self.fields, int(robot), np.array([[minute, node, met]], np.int64))

    def learn_all(self, visits: ArrayLike, robot: int = 0) -> None:
        """Take in many visits at once: a row of (minute, node, met) for each."""
        visits = np.ascontiguousarray(visits, np.int64).reshape(-1, 3)
        if len(visits):
            for minute, node, met in (visits.min(axis=0), visits.max(axis=0)):
                self._check(node, minute, robot, met)
            _learn(self.fields, int(robot), visits)

    def adopt(self, other: "InteractionBelief", robot: int = 0) -> None:
        """Know what the only robot of `other` knows, and nothing else."""
        own, theirs = self.spectra, other.spectra
        signals = slice(robot * self.nodes, (robot + 1) * self.nodes)
        self.visits[robot] = other.visits[0]
        own.tallies[signals], own.sums[signals] = theirs.tallies, theirs.sums
        own.means[signals], own.frequencies[:, signals] = theirs.means, theirs.frequencies
        own.amplitudes[:, signals], own.phases[:, signals] = theirs.amplitudes, theirs.phases

    def forecast(self, minutes: ArrayLike, robot: int = 0) -> NDArray[np.float64]:
        """[node, minute]: the chance of meeting someone."""
        self._check(0, 0, robot)
        signals = range(robot * self.nodes, (robot + 1) * self.nodes)
        return forecast(self.spectra, signals, 60.0 * np.ravel(minutes))

    def observation(
        self, rules: TravelRules, node: int, minute: int, robot: int = 0
    ) -> NDArray[np.float32]:
        """What the env would show to the robot, which is now at `node` in `minute`."""
        self._check(node, minute, robot)
        self.robots[robot] = node, minute
        return self.observations(rules)[robot]

    def observations(self, rules: TravelRules) -> NDArray[np.float32]:
        """[robot, feature]: the same for every robot, where it last was."""
        if len(rules.trips) != self.nodes:
            raise ValueError(f"The rules have {len(rules.trips)} nodes, not {self.nodes}.")
        observations = np.empty((len(self.robots), CLOCK + self.nodes * FEATURES), np.float32)
        _observe_all(self.fields, tuple(rules), observations)
        return observations

    def _check(self, node: int, minute: int, robot: int, met: int = 0) -> None:
        if met not in (0, 1):
            raise ValueError(f"met must be True or False, not {met!r}.")
        if not (0 <= node < self.nodes and abs(minute) < 2**30 and 0 <= robot < len(self.robots)):
            raise ValueError(
                f"Nodes run from 0 to {self.nodes - 1}, robots from 0 to {len(self.robots) - 1}, "
                f"and minutes from the start: not node {node}, robot {robot} and minute {minute}."
            )


@hot_kernel
def unpack(fields: Any) -> InteractionBeliefState:
    """The record of `InteractionBelief.fields`."""
    return InteractionBeliefState(fields[0], fields[1], Spectra(*fields[2]))


@merged_kernel
def learn(belief: InteractionBeliefState, robot: int, node: int, minute: int, met: int) -> None:
    """Update a node's FreMEn model (section 3)."""
    signal = robot * belief.visits.shape[1] + node
    accumulate(belief.spectra, signal, 60.0 * minute, met)
    select_waves(belief.spectra, signal, scratch(_CANDIDATES, np.int64))


@hot_kernel
def remember(visit: Any, minute: int, met: int) -> None:
    """Bring a node's VISIT up to date."""
    if minute >= visit["minute"]:
        visit["outcome"], visit["minute"] = 2 * met - 1, minute
    if met:
        visit["interaction_minute"] = max(visit["interaction_minute"], minute)


@hot_kernel
def chunk(nodes: int) -> int:
    """How many robots' forecasts and observations fit the first-level cache together."""
    return min(16, MAX_NODES // nodes)


@merged_kernel
def observe(
    belief: InteractionBeliefState, rules: TravelRules, first: int, observations: NDArray[Any]
) -> None:
    """Write the observations of the robots from `first` on, which may be `chunk` many.

    Forecasting the nodes of many robots at once fills the vector registers.
    """
    nodes = belief.visits.shape[1]
    signals = len(observations) * nodes
    arrivals = scratch(MAX_NODES, np.float64)[:signals]
    forecasts, doubts = scratch(_FORECASTS, np.float64), scratch(MAX_NODES, np.float64)
    for index in range(len(observations)):
        robot, times = belief.robots[first + index], arrivals[index * nodes :]
        trips, minute = rules.trips[robot["node"]], robot["minute"]
        for node in range(nodes):
            times[node] = 60.0 * (minute + trips[node])
    for lead in range(_LEADS):
        ahead = forecasts[lead * MAX_NODES :]
        predict(belief.spectra, first * nodes, 60.0 * LEADS[lead], arrivals, ahead)
    entropies(forecasts[:signals], doubts)
    for index in range(len(observations)):
        robot, visits = belief.robots[first + index], belief.visits[first + index]
        here, minute, observation = robot["node"], robot["minute"], observations[index]
        write_clock(observation, (rules.week_start + minute) % WEEK)
        trips, own, doubt = rules.trips[here], forecasts[index * nodes :], doubts[index * nodes :]
        for node in range(nodes):
            row, visit = observation[CLOCK + node * FEATURES :], visits[node]
            row[HERE] = node == here
            row[TRIP] = scaled(trips[node])
            row[OUTCOME] = visit["outcome"]
            row[SINCE_VISIT] = scaled(minute - visit["minute"])
            row[SINCE_INTERACTION] = scaled(minute - visit["interaction_minute"])
            row[ENTROPY] = doubt[node]
            for lead in range(_LEADS):
                row[FORECAST + lead] = own[lead * MAX_NODES + node]


@hot_kernel
def _learn(fields: Any, robot: int, visits: NDArray[np.int64]) -> None:
    belief = unpack(fields)
    for visit in visits:
        learn(belief, robot, visit[1], visit[0], visit[2])
        remember(belief.visits[robot, visit[1]], visit[0], visit[2])


@hot_kernel
def _observe_all(fields: Any, rules: Any, observations: NDArray[np.float32]) -> None:
    belief, size = unpack(fields), chunk(len(rules[0]))
    for first in range(0, len(observations), size):
        observe(belief, TravelRules(*rules), first, observations[first : first + size])
