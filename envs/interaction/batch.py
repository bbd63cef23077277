"""Any number of robots on one site, each in an episode of its own. A single env is a batch of one.

The truth reaches a robot's belief only through `_move`.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.kernels import hot_kernel
from ..common.threads import Queue, claim
from .belief import InteractionBelief, InteractionBeliefState, learn, observe, sample, unpack
from .fremen import prefetch_sums
from .observation import CLOCK, FEATURES, FORECAST
from .rules import TravelRules
from .scenario import Scenario
from .sites import MAX_NODES
from .truth.presence import Presence, is_set
from .utilities import VisitUtility, reward

if TYPE_CHECKING:
    from .viewer import SiteSnapshot

EPISODE = np.dtype([("interactions", "i8"), ("reward", "f8"), ("sees_all", "i8")])
"""`sees_all` is the SuperOraculum's privilege (section 5): each visit samples every node."""

_CHUNK = 16
"""Robots whose forecasts and observations fit the first-level cache together."""
_AHEAD = 4
"""A large batch's sums lie in main memory, so they are fetched this many robots early."""


class _State(NamedTuple):
    """`InteractionBatch` in the kernels."""

    rules: TravelRules
    utility: VisitUtility
    belief: InteractionBeliefState
    bits: NDArray[np.uint8]
    gaps: NDArray[np.uint8]
    episodes: NDArray[Any]
    observations: NDArray[np.float32]


class InteractionBatch:
    """The state of `size` episodes, as arrays whose first axis is the episode."""

    def __init__(self, scenario: Scenario, size: int) -> None:
        self.scenario = scenario
        self.nodes = nodes = len(scenario.site.names)
        rules, log = scenario.rules, scenario.log
        shape = (size, nodes, -(-rules.minutes // 8))
        self.bits = log.bits[None] if log else np.zeros(shape, np.uint8)
        self.gaps = log.gaps if log else None
        self.belief = InteractionBelief(nodes, scenario.settings.order, size)
        self.episodes = np.zeros(size, EPISODE)
        self.observations = np.zeros((size, CLOCK + nodes * FEATURES), np.float32)
        self.masks = rules.visits.astype(np.int8)
        """[node, action]: 1 where the action is a visit."""
        gaps = np.zeros((0, 0), np.uint8) if self.gaps is None else self.gaps
        self._fields = (
            *(tuple(rules), tuple(scenario.reward), self.belief.fields),
            *(self.bits, gaps, self.episodes, self.observations),
        )

    def reset(self, index: int, rng: np.random.Generator) -> None:
        """Start a new episode for one robot."""
        rules, start = self.scenario.rules, self.scenario.site.start
        if self.scenario.log is None:
            self.bits[index] = self.scenario.people(rng).bits
        self.episodes[index] = 0, 0.0, False
        self.belief.forget(index)
        self.observations[index] = self.belief.observation(rules, start, 0, index)

    def step(self, goal: int) -> tuple[int, int, int, float]:
        """Move the first robot. Returns its node, minute, interactions and reward."""
        return _step_first(self._fields, goal)

    def step_queue(self, goals: NDArray[np.int64], active: NDArray[Any], queue: Queue) -> None:
        """Move the `active` robots that this thread claims."""
        _step_queue(self._fields, goals, active, queue)

    def presence(self, index: int) -> Presence:
        """The truth of one episode."""
        bits, scenario = self.bits[index % len(self.bits)], self.scenario
        return Presence(bits, scenario.rules.minutes, scenario.start, self.gaps)

    def snapshot(self, index: int) -> "SiteSnapshot":
        """One episode as it stands, for the viewer."""
        from .viewer import SiteSnapshot  # pygame is slow to import

        return SiteSnapshot(
            *self.belief.robots.item(index),
            interactions=int(self.episodes["interactions"][index]),
            forecast=lambda minutes: self.belief.forecast(minutes, index),
            presence=self.presence(index),
            source=self.scenario.source,
        )


def bytes_per_robot(scenario: Scenario) -> int:
    """About how much memory each episode of a batch takes."""
    truth = 0 if scenario.log else scenario.rules.minutes // 8
    return len(scenario.site.names) * (truth + 1800 + 24 * min(scenario.settings.order, 100))


@hot_kernel
def _unpack(fields: Any) -> _State:
    rules, utility = TravelRules(*fields[0]), VisitUtility(*fields[1])
    return _State(rules, utility, unpack(fields[2]), *fields[3:])


@hot_kernel
def _step_first(fields: Any, goal: int) -> tuple[int, int, int, float]:
    state, first = _unpack(fields), int(np.int64(0))  # for a literal, numba would compile again
    _move(state, first, goal)
    observe(state.belief, state.rules, first, state.observations)
    robot, episode = state.belief.robots[0], state.episodes[0]
    return robot["node"], robot["minute"], episode["interactions"], episode["reward"]


@hot_kernel
def _step_queue(fields: Any, goals: NDArray[np.int64], active: NDArray[Any], queue: Queue) -> None:
    state = _unpack(fields)
    nodes = len(state.rules.trips)
    chunk = min(_CHUNK, MAX_NODES // nodes)
    first, last = claim(queue, 0, _CHUNK)
    while first < last:
        moved = first  # the first of those that still need an observation
        for index in range(first, last):
            if index + _AHEAD < last:
                prefetch_sums(
                    state.belief.spectra, (index + _AHEAD) * nodes + goals[index + _AHEAD]
                )
            if active[index]:
                _move(state, index, goals[index])
            if not active[index] or index + 1 in (moved + chunk, last):
                observations = state.observations[moved : index + active[index]]
                observe(state.belief, state.rules, moved, observations)
                moved = index + 1
        first, last = claim(queue, last - first, _CHUNK)


@hot_kernel
def _move(state: _State, index: int, goal: int) -> None:
    """Go to `goal` and look for someone (section 2). In a gap of the record, nothing is seen."""
    rules, robot, episode = state.rules, state.belief.robots[index], state.episodes[index]
    node, truth = robot["node"], state.bits[min(index, len(state.bits) - 1)]
    arrival = robot["minute"] + rules.trips[node, goal]
    robot["node"], episode["reward"] = goal, 0.0
    robot["minute"] += rules.steps[node, goal]
    if (goal == node and not rules.staying) or arrival >= rules.minutes:
        return
    if not (len(state.gaps) and is_set(state.gaps, goal, arrival)):
        met = is_set(truth, goal, arrival)
        learn(state.belief, index, goal, arrival, met)
        expected = state.observations[index, CLOCK + goal * FEATURES + FORECAST]
        episode["reward"] = reward(state.utility, expected, met)
        episode["interactions"] += met
    for other in range(len(truth) if episode["sees_all"] else 0):
        if other != goal and not (len(state.gaps) and is_set(state.gaps, other, arrival)):
            sample(state.belief, index, other, arrival, is_set(truth, other, arrival))
