"""Any number of robots on one site, each in an episode of its own. A single env is a batch of one.

The truth (`bits`) reaches a robot's belief (`visits`, `spectra`) only through `_visit`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.kernels import hot_kernel
from ..common.threads import Queue, claim
from .fremen import (
    Spectra,
    accumulate,
    forecast,
    forget,
    make_spectra,
    predict,
    prefetch,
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
    observation_space,
    scaled,
    write_clock,
)
from .scenario import Scenario, TravelRules
from .truth.presence import MONDAY, WEEK, Presence, is_present
from .utilities import VisitUtility, entropy, reward

ROBOT = np.dtype(
    [("node", "i8"), ("minute", "i8"), ("interactions", "i8"), ("reward", "f8"), ("sees_all", "i8")]
)
"""`sees_all` is the SuperOraculum's privilege (section 5): each visit samples every node."""
VISIT = np.dtype([("outcome", "i4"), ("minute", "i4"), ("interaction_minute", "i4")])
"""A node's last visit, and its last one that met someone."""

_CHUNK = 16
"""Robots whose sums and observations fit the first-level cache together."""

SKIP = -1
"""In place of an action: leave this robot as it is."""


class InteractionBatch:
    """The state of `size` episodes, as arrays whose first axis is the episode."""

    def __init__(self, scenario: Scenario, size: int) -> None:
        self.scenario = scenario
        self.nodes = nodes = len(scenario.site.names)
        self.observation_space = observation_space(nodes)
        rules, log, order = scenario.rules, scenario.log, scenario.settings.order
        shape = (size, nodes, -(-rules.minutes // 8))
        self.bits = log.bits[None] if log else np.zeros(shape, np.uint8)
        self.robots = np.zeros(size, ROBOT)
        self.visits = np.zeros((size, nodes), VISIT)
        self.spectra = make_spectra(size * nodes, order)
        self.observations = np.zeros((size, CLOCK + nodes * FEATURES), np.float32)
        self.masks = rules.visits.astype(np.int8)
        """[node, action]: 1 where the action is a visit."""
        ranking = np.zeros((size, len(self.spectra.frequencies)), np.int64)
        scratch = np.zeros((2, size * nodes))
        # numba types a plain tuple several times faster than a named one.
        self._arguments = (
            *(tuple(rules), tuple(scenario.reward), tuple(self.spectra)),
            *(self.bits, self.robots, self.visits, self.observations, ranking, scratch),
        )

    def reset(self, index: int, rng: np.random.Generator) -> None:
        """Start a new episode for one robot."""
        if self.scenario.log is None:
            self.bits[index] = self.scenario.people(rng).bits
        self.robots[index] = self.scenario.site.start, 0, 0, 0.0, False
        self.visits[index] = 0, -WEEK, -WEEK
        forget(self.spectra, slice(index * self.nodes, (index + 1) * self.nodes))
        self.step(index, np.array([SKIP]))

    def step(self, first: int, actions: NDArray[np.int64]) -> None:
        """Move the robots from `first` on, one for each action, and write their observations."""
        _step(first, actions, *self._arguments)

    def step_queue(self, actions: NDArray[np.int64], active: NDArray[Any], queue: Queue) -> None:
        """The same for the `active` robots that this thread claims."""
        _step_queue(queue, actions, active, self._arguments)

    def presence(self, index: int) -> Presence:
        """The truth of one episode."""
        log, minutes = self.scenario.log, self.scenario.rules.minutes
        return Presence(self.bits[index % len(self.bits)], minutes, log.start if log else MONDAY)

    def forecast(self, index: int, minutes: NDArray[Any]) -> NDArray[np.float64]:
        """[node, minute]: what one robot's FreMEn models predict."""
        signals = range(index * self.nodes, (index + 1) * self.nodes)
        return forecast(self.spectra, signals, 60.0 * minutes)


def bytes_per_robot(scenario: Scenario) -> int:
    """About how much memory each episode of a batch takes."""
    truth = 0 if scenario.log else scenario.rules.minutes // 8
    return len(scenario.site.names) * (truth + 1800 + 24 * min(scenario.settings.order, 100))


@hot_kernel
def _step_queue(
    queue: Queue, actions: NDArray[np.int64], active: NDArray[Any], arguments: Any
) -> None:
    first, last = claim(queue, 0, _CHUNK)
    while first < last:
        start = first
        for stop in range(first, last + 1):
            if stop == last or not active[stop]:
                if stop > start:
                    _step(start, actions[start:stop], *arguments)
                start = stop + 1
        first, last = claim(queue, last - first, _CHUNK)


@hot_kernel
def _step(
    first: int,
    actions: NDArray[np.int64],
    rule_fields: Any,
    utility_fields: Any,
    spectra_fields: Any,
    bits: NDArray[np.uint8],
    robots: NDArray[Any],
    visits: NDArray[Any],
    observations: NDArray[np.float32],
    ranking: NDArray[np.int64],
    scratch: NDArray[np.float64],
) -> None:
    rules, utility = TravelRules(*rule_fields), VisitUtility(*utility_fields)
    spectra = Spectra(*spectra_fields)
    last, nodes = first + len(actions), visits.shape[1]
    arrivals, forecasts = scratch[0][first * nodes :], scratch[1][first * nodes :]
    for start in range(first, last, _CHUNK):
        stop = min(start + _CHUNK, last)
        # A large batch's sums lie in main memory. Fetching many at once overlaps the waits.
        for index in range(start, stop):
            forecasts[0] += prefetch(spectra, index * nodes + max(actions[index - first], 0))
        for index in range(start, stop):
            robot, goal = robots[index], actions[index - first]
            robot.reward = 0.0
            if goal == SKIP:
                continue
            arrival = robot.minute + rules.trips[robot.node, goal]
            is_visit = (rules.staying or goal != robot.node) and arrival < rules.minutes
            robot.minute += rules.steps[robot.node, goal]
            robot.node = goal
            if is_visit:
                expected = observations[index, CLOCK + goal * FEATURES + FORECAST]
                truth, signals = bits[index % len(bits)], index * nodes
                met = _visit(robot, visits[index], spectra, signals, truth, arrival, ranking[first])
                robot.reward = reward(utility, expected, met)
        _observe(start, stop, rules, spectra, robots, visits, observations, arrivals, forecasts)


@hot_kernel
def _visit(
    robot: Any,
    visits: NDArray[Any],
    spectra: Spectra,
    signals: int,
    truth: NDArray[np.uint8],
    minute: int,
    ranking: NDArray[np.int64],
) -> int:
    """Look for someone at the robot's node, and learn from the outcome (section 3)."""
    met = is_present(truth, robot.node, minute)
    robot.interactions += met
    visit: Any = visits[robot.node]
    visit.outcome, visit.minute = 2 * met - 1, minute
    if met:
        visit.interaction_minute = minute
    first, last = (0, len(visits)) if robot.sees_all else (robot.node, robot.node + 1)
    for node in range(first, last):
        accumulate(spectra, signals + node, 60.0 * minute, is_present(truth, node, minute))
        select_waves(spectra, signals + node, ranking)
    return met


@hot_kernel
def _observe(
    start: int,
    stop: int,
    rules: TravelRules,
    spectra: Spectra,
    robots: NDArray[Any],
    visits: NDArray[Any],
    observations: NDArray[np.float32],
    arrivals: NDArray[np.float64],
    forecasts: NDArray[np.float64],
) -> None:
    """Write the observations. Forecasting many robots' nodes at once fills the vector registers."""
    nodes = visits.shape[1]
    for index in range(start, stop):
        robot = robots[index]
        write_clock(observations[index], (rules.week_start + robot.minute) % WEEK)
        for node in range(nodes):
            row, visit = observations[index][CLOCK + node * FEATURES :], visits[index, node]
            trip = rules.trips[robot.node, node]
            row[HERE] = node == robot.node
            row[TRIP] = scaled(trip)
            row[OUTCOME] = visit.outcome
            row[SINCE_VISIT] = scaled(robot.minute - visit.minute)
            row[SINCE_INTERACTION] = scaled(robot.minute - visit.interaction_minute)
            arrivals[(index - start) * nodes + node] = 60.0 * (robot.minute + trip)
    signals = (stop - start) * nodes
    for lead in range(len(LEADS)):
        predict(spectra, start * nodes, 60.0 * LEADS[lead], arrivals[:signals], forecasts)
        for index in range(start, stop):
            for node in range(nodes):
                row = observations[index][CLOCK + node * FEATURES :]
                row[FORECAST + lead] = forecasts[(index - start) * nodes + node]
                if lead == 0:
                    row[ENTROPY] = entropy(row[FORECAST])
