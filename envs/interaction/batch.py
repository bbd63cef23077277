"""Any number of robots on one site, each in an episode of its own. A single env is a batch of one.

The truth reaches a robot's belief only through `_move`.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.kernels import hot_kernel, merged_kernel, prefetch, scratch
from ..common.threads import Queue, claim
from .belief import (
    InteractionBelief,
    InteractionBeliefState,
    chunk,
    learn,
    observe,
    remember,
    unpack,
)
from .fremen import predict, prefetch_sums
from .rules import TravelRules
from .scenario import Scenario
from .truth.presence import Presence, is_set
from .utilities import INTERACTION, VisitUtility, reward

if TYPE_CHECKING:
    from .viewer import SiteSnapshot

EPISODE = np.dtype([("interactions", "i8"), ("reward", "f8"), ("sees_all", "i8")])
"""`sees_all` is the SuperOraculum's privilege (section 5): each visit samples every node."""

STAND = -1
"""In place of a goal: only observe."""
_LEAST = 16
"""The fewest robots that a thread claims."""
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


class InteractionBatch:
    """The state of `size` episodes, as arrays whose first axis is the episode."""

    def __init__(self, scenario: Scenario, size: int) -> None:
        self.scenario, self.scenarios = scenario, [scenario] * size
        self.nodes = nodes = len(scenario.site.names)
        rules, log = scenario.rules, scenario.log
        shape = (size, nodes, -(-rules.minutes // 8))
        self.bits = log.bits[None] if log else np.zeros(shape, np.uint8)
        # Visitors are drawn anew, but their gaps stay the same.
        known = log or (scenario.visitors and scenario.people(np.random.default_rng(0)))
        self.gaps = known.gaps if known else None
        self.belief = InteractionBelief(nodes, scenario.settings.order, size)
        self._first_belief = InteractionBelief(nodes, scenario.settings.order)
        self._first_belief.learn_all(scenario.history)
        self.episodes = np.zeros(size, EPISODE)
        self.masks = rules.visits.astype(np.int8)
        """[node, action]: 1 where the action is a visit."""
        gaps = np.zeros((0, 0), np.uint8) if self.gaps is None else self.gaps
        facts = tuple(rules), tuple(scenario.reward)
        self._fields = *facts, self.belief.fields, self.bits, gaps, self.episodes

    def reset(self, index: int, rng: np.random.Generator) -> None:
        """Start a new episode for one robot."""
        if self.scenario.log is None:
            self.bits[index] = self.scenarios[index].people(rng).bits
        self.episodes[index] = 0, 0.0, False
        self.belief.adopt(self._first_belief, index)
        self.belief.robots[index] = self.scenario.site.start, 0

    def step(self, goal: int, observation: NDArray[np.float32]) -> tuple[int, int, int, float]:
        """Move the only robot, and observe. Returns its node, minute, interactions and reward."""
        return _step_one(self._fields, goal, observation)

    def arrive(
        self, goal: int, minute: int, looks: bool, observation: NDArray[np.float32]
    ) -> tuple[int, int, int, float]:
        """Like `step`, for a trip that ended in `minute`. Only a robot that `looks` dwells."""
        self.belief.robots[0] = goal, minute + looks * self.scenario.rules.dwell
        self.episodes["reward"] = 0.0
        if looks and minute < self.scenario.rules.minutes:
            _look_one(self._fields, goal, minute)
        return self.step(STAND, observation)

    def reveal(self, node: int, minute: int, met: bool) -> None:
        """Write into the only episode's truth what a real robot has found."""
        bit, at = 128 >> (minute & 7), (node, minute >> 3)
        self.bits[0][at] = self.bits[0][at] & (255 - bit) | bit * met
        if self.gaps is not None:
            self.gaps[at] &= 255 - bit

    def step_queue(self, goals: Any, active: Any, observations: Any, queue: Queue) -> None:
        """Move the `active` robots that this thread claims, and observe."""
        _step_queue(self._fields, goals, active, observations, queue)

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
def _step_one(fields: Any, goal: int, observation: Any) -> tuple[int, int, int, float]:
    state, first = _unpack(fields), int(np.int64(0))  # for a literal, numba would compile again
    if goal != STAND:
        _move(state, first, goal)
    observe(state.belief, state.rules, first, observation[None])
    robot, episode = state.belief.robots[0], state.episodes[0]
    return robot["node"], robot["minute"], episode["interactions"], episode["reward"]


@hot_kernel
def _look_one(fields: Any, goal: int, arrival: int) -> None:
    _look(_unpack(fields), int(np.int64(0)), goal, arrival)


@hot_kernel
def _step_queue(fields: Any, goals: Any, active: Any, observations: Any, queue: Queue) -> None:
    state = _unpack(fields)
    size = chunk(len(state.rules.trips))
    first, last = claim(queue, 0, _LEAST)
    while first < last:
        moved = first  # the first of those that still need an observation
        for index in range(first, last):
            if index + _AHEAD < last:
                _prefetch(state, index + _AHEAD, goals[index + _AHEAD])
            if active[index]:
                _move(state, index, goals[index])
            if not active[index] or index + 1 in (moved + size, last):
                observe(
                    state.belief, state.rules, moved, observations[moved : index + active[index]]
                )
                moved = index + 1
        first, last = claim(queue, last - first, _LEAST)


@merged_kernel
def _prefetch(state: _State, index: int, goal: int) -> None:
    truth = state.bits[min(index, len(state.bits) - 1), goal]
    prefetch(truth.ctypes.data + state.belief.robots[index]["minute"] // 8)
    prefetch_sums(state.belief.spectra, index * len(state.rules.trips) + goal)


@merged_kernel
def _move(state: _State, index: int, goal: int) -> None:
    """Go to `goal` and look for someone (section 2)."""
    rules, robot, episode = state.rules, state.belief.robots[index], state.episodes[index]
    node = robot["node"]
    arrival = robot["minute"] + rules.trips[node, goal]
    robot["node"], episode["reward"] = goal, 0.0
    robot["minute"] += rules.steps[node, goal]
    if (goal != node or rules.staying) and arrival < rules.minutes:
        _look(state, index, goal, arrival)


@merged_kernel
def _look(state: _State, index: int, goal: int, arrival: int) -> None:
    """In a gap of the record, nothing is seen."""
    episode, truth = state.episodes[index], state.bits[min(index, len(state.bits) - 1)]
    if not (len(state.gaps) and is_set(state.gaps, goal, arrival)):
        met = is_set(truth, goal, arrival)
        time, expected = scratch(1, np.float64), scratch(1, np.float64)
        time[0] = expected[0] = 60.0 * arrival
        if state.utility.kind != INTERACTION:
            predict(state.belief.spectra, index * len(truth) + goal, 0.0, time, expected)
        episode["reward"] = reward(state.utility, np.float32(expected[0]), met)  # as it was shown
        remember(state.belief.visits[index, goal], arrival, met)
        episode["interactions"] += met
    first, last = (0, len(truth)) if episode["sees_all"] else (goal, goal + 1)
    for seen in range(first, last):
        if not (len(state.gaps) and is_set(state.gaps, seen, arrival)):
            learn(state.belief, index, seen, arrival, is_set(truth, seen, arrival))
