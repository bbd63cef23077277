"""Any number of robots on one site, each in an episode of its own. A single env is a batch of one.

The truth (`bits`) reaches a robot's belief (`visits`, `spectra`) only through `_visit`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..kernels import hot_kernel
from .fremen import Spectra, accumulate, forecast, forget, make_spectra, predict, select_waves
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
from .presence import MONDAY, WEEK, Presence, is_present
from .scenario import Rules, Scenario
from .utilities import Utility, entropy, reward

ROBOT = np.dtype(
    [("node", "i8"), ("minute", "i8"), ("interactions", "i8"), ("reward", "f8"), ("sees_all", "i8")]
)
"""`sees_all` is the SuperOraculum's privilege (section 5): each visit samples every node."""
VISIT = np.dtype([("outcome", "i4"), ("minute", "i4"), ("interaction_minute", "i4")])
"""A node's last visit, and its last one that met someone."""

SKIP, OBSERVE = -1, -2
"""In place of an action: leave this robot alone, or only write its observation."""


class Batch:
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
        self.observations = np.zeros((size, *self.observation_space.shape), np.float32)
        self.masks = 1 - np.eye(nodes, dtype=np.int8) * np.int8(not rules.staying)
        """[node, action]: 1 where the action is a visit."""
        scratch = np.zeros((size, len(self.spectra.frequencies)))
        # numba types a plain tuple several times faster than a named one.
        self._arguments = (
            *(tuple(rules), tuple(scenario.reward), tuple(self.spectra)),
            *(self.bits, self.robots, self.visits, self.observations, scratch),
        )

    def reset(self, index: int, rng: np.random.Generator) -> None:
        """Start a new episode for one robot."""
        if self.scenario.log is None:
            self.bits[index] = self.scenario.people(rng).bits
        self.robots[index] = self.scenario.site.start, 0, 0, 0.0, False
        self.visits[index] = 0, -WEEK, -WEEK
        forget(self.spectra, slice(index * self.nodes, (index + 1) * self.nodes))
        self.step(index, np.array([OBSERVE]))

    def step(self, first: int, actions: NDArray[np.int64]) -> None:
        """Move the robots from `first` on, one for each action, and write their observations."""
        _step(first, actions, *self._arguments)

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
    return len(scenario.site.names) * (truth + 3600 + 24 * min(scenario.settings.order, 100))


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
    scratch: NDArray[np.float64],
) -> None:
    rules, utility = Rules(*rule_fields), Utility(*utility_fields)
    spectra = Spectra(*spectra_fields)
    for index in range(first, first + len(actions)):
        robot, goal = robots[index], actions[index - first]
        if goal == SKIP:
            continue
        signals = index * visits.shape[1]
        robot.reward = 0.0
        if goal != OBSERVE:
            arrival = robot.minute + rules.trips[robot.node, goal]
            is_visit = (rules.staying or goal != robot.node) and arrival < rules.minutes
            robot.minute += rules.steps[robot.node, goal]
            robot.node = goal
            if is_visit:
                expected = predict(spectra, signals + goal, 60.0 * arrival)
                truth = bits[index % len(bits)]
                met = _visit(robot, visits[index], spectra, signals, truth, arrival, scratch[first])
                robot.reward = reward(utility, expected, met)
        _observe(observations[index], robot, visits[index], spectra, signals, rules)


@hot_kernel
def _visit(
    robot: Any,
    visits: NDArray[Any],
    spectra: Spectra,
    signals: int,
    truth: NDArray[np.uint8],
    minute: int,
    scratch: NDArray[np.float64],
) -> int:
    """Look for someone at the robot's node, and learn from the outcome (section 3)."""
    met = is_present(truth, robot.node, minute)
    robot.interactions += met
    visit = visits[robot.node]
    visit.outcome, visit.minute = 2 * met - 1, minute
    if met:
        visit.interaction_minute = minute
    first, last = (0, len(visits)) if robot.sees_all else (robot.node, robot.node + 1)
    for node in range(first, last):
        accumulate(spectra, signals + node, 60.0 * minute, is_present(truth, node, minute))
        select_waves(spectra, signals + node, scratch)
    return met


@hot_kernel
def _observe(
    observation: NDArray[np.float32],
    robot: Any,
    visits: NDArray[Any],
    spectra: Spectra,
    signals: int,
    rules: Rules,
) -> None:
    write_clock(observation, (rules.week_start + robot.minute) % WEEK)
    for node in range(len(visits)):
        row, visit = observation[CLOCK + node * FEATURES :], visits[node]
        trip = rules.trips[robot.node, node]
        row[HERE] = node == robot.node
        row[TRIP] = scaled(trip)
        row[OUTCOME] = visit.outcome
        row[SINCE_VISIT] = scaled(robot.minute - visit.minute)
        row[SINCE_INTERACTION] = scaled(robot.minute - visit.interaction_minute)
        for lead in range(len(LEADS)):
            minute = robot.minute + trip + LEADS[lead]
            row[FORECAST + lead] = predict(spectra, signals + node, 60.0 * minute)
        row[ENTROPY] = entropy(np.float64(row[FORECAST]))
