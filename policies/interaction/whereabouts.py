"""A hidden Markov model of where a person is, learnt from one robot's hits and misses.

Each place (the rooms, then away) has a few hidden states that differ in how long they last. So the
model knows that a stay which has lasted will last, and where a short one tends to lead. Its
transitions depend on the hour, and expectation maximisation refits them as the record grows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs.common.kernels import hot_kernel, merged_kernel
from ...envs.interaction.rules import DAY, WEEK

LIFETIMES = (1.5, 8.0, 80.0)
"""The mean minutes in each of a place's states, before anything is learnt."""
PRIOR_WEIGHT = 25.0
"""How many transitions those first guesses count for."""
HOURLY_WEIGHT = 50.0
"""How many transitions the whole day's habits count for in one hour's."""
CURIOSITY = 0.05
"""The share of the belief in "away" that is lent to a room. It grows while the room goes unseen.
Without it, a room in which the robot never looks is learnt as being away, and is never looked in.
"""
FIRST_FIT = 120
GROWTH = 1.12
"""Refit after those minutes, whenever the record has grown by this factor, and at least weekly."""
RECALL_GROWTH = 1.4
"""A record that comes all at once is fitted on ever more of its end, in steps of this factor."""
HALF_LIFE = 8 * WEEK
MEMORY = 16 * WEEK
SETTLING = DAY // 2
"""Minutes without a look after which the belief no longer depends on the last one."""
MAX_STATES = 130
"""Larger sites get fewer states for each place, and then fewer periods than 24 a day."""
MAX_EXACT, FAINT = 256, 0.01
"""Past this many states, one with less than this share of the belief is taken to lead where all do
on average. So a minute takes time in proportion to the states, and not to their square.
"""

NO_LOOK = -1
Floats = NDArray[np.float64]
LOOK = np.dtype([("node", "i8"), ("met", "i8")])


class _Filter(NamedTuple):
    """`Whereabouts` in the kernels, which take it as a plain tuple.

    Attributes:
        transitions: [period of the day, from, to] the chances over one minute.
        period_at: [minute % DAY] its period.
        depth: the states of each place.
        belief: [state] the chances now.
        looks: [minute % MEMORY] a LOOK.
        looked: [node] the minute of its last look.
        scratch: room for two beliefs.
        faint, entering: FAINT or 0, and [state] where moves lead on average.
    """

    transitions: Floats
    period_at: NDArray[np.int64]
    depth: int
    belief: Floats
    looks: NDArray[Any]
    looked: NDArray[np.int64]
    scratch: Floats
    faint: float
    entering: Floats


class Whereabouts:
    """The belief about one person on a site of `nodes` rooms."""

    def __init__(self, nodes: int, minute_of_day: int) -> None:
        places = nodes + 1
        self.depth = depth = int(np.clip(MAX_STATES // places, 1, len(LIFETIMES)))
        states = places * depth
        periods = int(np.clip(24 * (2 * MAX_STATES) ** 2 // states**2, 1, 24))
        period_at = (np.arange(DAY) + minute_of_day) % DAY * periods // DAY
        self.prior = _first_guess(places, depth)
        self.transitions = np.tile(self.prior, (periods, 1, 1))
        self.belief = np.full(states, 1 / states)
        self.minute = self._first = 0
        self._refit_at: float = FIRST_FIT
        self._looks, self._looked = np.full(MEMORY, NO_LOOK, LOOK), np.zeros(nodes, np.int64)
        arrays = self.belief, self._looks, self._looked, np.zeros((2, states))
        self._entering = self.belief.copy()
        arrays += FAINT * (states > MAX_EXACT), self._entering
        self._fields = tuple(_Filter(self.transitions, period_at, depth, *arrays))

    def recall(self, visits: NDArray[np.int64]) -> None:
        """Learn from rows of (minute, node, met) at once, in place of a first `observe`."""
        self._first, self.minute = int(visits[0, 0]) - 1, int(visits[-1, 0])
        self._looked[:] = self._first
        np.maximum.at(self._looked, visits[:, 1], visits[:, 0])
        minutes, nodes, met = visits[visits[:, 0] > self.minute - MEMORY].T
        slots, away = minutes % MEMORY, len(self._looked)
        # A minute holds one look. A hit says most, and a miss in every room says "away".
        self._looks["node"][slots], self._looks["met"][slots] = nodes, 0
        missed = np.bincount(np.unique(slots * away + nodes) // away, minlength=MEMORY)
        self._looks[missed == away] = away, 1
        self._looks["node"][slots[met > 0]], self._looks["met"][slots[met > 0]] = nodes[met > 0], 1
        span = min(self.minute - self._first, MEMORY)
        steps = int(np.log(max(span / FIRST_FIT, 1)) / np.log(RECALL_GROWTH))
        for step in range(steps, -1, -1) if span >= FIRST_FIT else ():
            self._refit(round(span / RECALL_GROWTH**step))
        self.belief[:] = self._expect(DAY)[1]

    def observe(self, minute: int, node: int, met: int) -> None:
        """Move on to `minute`, in which the robot looked at `node`."""
        _filter(self._fields, self.minute, minute, node, met)
        self.minute = minute
        if minute - self._first >= self._refit_at:
            self._refit(MEMORY)

    def forecast(self, minute: int, probabilities: Floats) -> None:
        """Fill [minutes after `minute`, node] with a hopeful chance of finding the person."""
        _forecast(self._fields, self.minute, minute, CURIOSITY, probabilities)

    def expected(self, minute: int, minutes: int) -> Floats:
        """[minutes after `minute`, node]: the plain chance."""
        probabilities = np.zeros((minutes, len(self._looked)))
        _forecast(self._fields, self.minute, minute, 0.0, probabilities)
        return probabilities

    def _refit(self, span: int) -> None:
        age = self.minute - self._first
        self._refit_at = min(age * GROWTH, age + WEEK)
        for _ in range(3 if len(self.belief) <= 64 else 1):
            self.transitions[:] = self._maximise(self._expect(span)[0])

    def _expect(self, span: int = MEMORY) -> tuple[Floats, Floats]:
        """The expected number of each transition in each period of the last `span` minutes, with
        old days fading, and the belief at their end."""
        counts, states = np.zeros_like(self.transitions), len(self.belief)
        beliefs = np.full((DAY + 1, states), 1 / states)
        for first in range(max(self.minute - span, self._first), self.minute, DAY):
            day = beliefs[: min(DAY, self.minute - first) + 1]
            weight = 0.5 ** ((self.minute - first) / HALF_LIFE)
            _count(self._fields, first, weight, day, counts)
            beliefs[0] = day[-1]
        return counts, beliefs[0]

    def _maximise(self, counts: Floats) -> Floats:
        """Each period's transitions, drawn towards its neighbours' and the whole day's."""
        usual = _normalised(counts.sum(axis=0) + PRIOR_WEIGHT * self.prior)
        counts = counts + 0.5 * (np.roll(counts, 1, axis=0) + np.roll(counts, -1, axis=0))
        # A room that draws more arrivals than usual at some hour does so from everywhere.
        place = np.arange(len(usual)) // self.depth
        moves = place[:, None] != place
        seen, expected = (
            each.reshape(len(counts), -1, self.depth).sum(axis=2)
            for each in ((counts * moves).sum(axis=1), counts.sum(axis=2) @ (usual * moves))
        )
        self._entering[:] = _normalised((usual * moves).sum(axis=0))
        appeal = ((seen + 3) / (expected + 3))[:, None, place]
        return _normalised(counts + HOURLY_WEIGHT * _normalised(usual * np.where(moves, appeal, 1)))


def _first_guess(places: int, depth: int) -> Floats:
    """A stay ends at its state's rate, and leads anywhere."""
    lifetimes = {1: LIFETIMES[1:2], 2: LIFETIMES[::2]}.get(depth, LIFETIMES)
    leaving = np.tile(1 / np.array(lifetimes), places)
    entering = np.sqrt(leaving) / np.sqrt(leaving).sum()
    return np.diag(1 - leaving) + leaving[:, None] * entering


def _normalised(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)


@merged_kernel
def _advance(model: _Filter, minute: int, before: Floats, after: Floats) -> None:
    """The belief a minute later. After a hit most states are ruled out, and cost nothing."""
    transition, leaving = model.transitions[model.period_at[minute % DAY]], 0.0
    for state in range(len(after)):
        after[state] = 0.0
    for source in range(len(before)):
        chance, row = before[source], transition[source]
        if chance > model.faint:
            for state in range(len(after)):
                after[state] += chance * row[state]
        elif chance > 0:
            after[source] += chance * row[source]
            leaving += chance * (1 - row[source])
    for state in range(len(after) if leaving else 0):
        after[state] += leaving * model.entering[state]


@hot_kernel
def _weigh(belief: Floats, depth: int, node: int, met: int) -> None:
    """Bayes' rule for one look."""
    total = 0.0
    for state in range(len(belief)):
        there = node * depth <= state < (node + 1) * depth
        belief[state] *= node == NO_LOOK or there == (met == 1)
        total += belief[state]
    for state in range(len(belief)):
        belief[state] /= total


@hot_kernel
def _filter(fields: Any, last: int, minute: int, node: int, met: int) -> None:
    _, _, depth, belief, looks, looked, scratch, _, _ = model = _Filter(*fields)
    for step in range(max(last + 1, minute - MEMORY), minute):
        looks[step % MEMORY]["node"] = NO_LOOK
    # The person may have moved even between two looks in one minute.
    for step in range(min(max(last + 1, minute - SETTLING), minute), minute + 1):
        _advance(model, step, belief, scratch[0])
        for state in range(len(belief)):
            belief[state] = scratch[0, state]
    looks[minute % MEMORY]["node"], looks[minute % MEMORY]["met"] = node, met
    looked[node] = minute
    _weigh(belief, depth, node, met)


@hot_kernel
def _forecast(fields: Any, last: int, minute: int, curiosity: float, probabilities: Floats) -> None:
    _, _, depth, belief, _, looked, scratch, _, _ = model = _Filter(*fields)
    away, last = 0.0, max(last, minute - SETTLING)
    for state in range(len(belief)):
        scratch[last % 2, state] = belief[state]
        away += belief[state] * (state >= len(belief) - depth)
    for step in range(last, minute + len(probabilities)):
        if step > last:
            _advance(model, step, scratch[1 - step % 2], scratch[step % 2])
        if step >= minute:
            for node in range(probabilities.shape[1]):
                chance = curiosity * away * np.sqrt((minute - looked[node]) / len(looked))
                for state in range(node * depth, (node + 1) * depth):
                    chance += scratch[step % 2, state]
                probabilities[step - minute, node] = chance


@hot_kernel
def _count(fields: Any, first: int, weight: float, beliefs: Floats, counts: Floats) -> None:
    """Forward and backward from `beliefs[0]` at minute `first`, adding to `counts`."""
    transitions, period_at, depth, _, looks, _, scratch, faint, entering = model = _Filter(*fields)
    for step in range(1, len(beliefs)):
        minute = first + step
        _advance(model, minute, beliefs[step - 1], beliefs[step])
        _weigh(beliefs[step], depth, looks[minute % MEMORY]["node"], looks[minute % MEMORY]["met"])
    # `future` is in proportion to the chance of all looks from this minute on, in each state.
    future, earlier = scratch[0], scratch[1]
    for state in range(len(future)):
        future[state] = beliefs[-1, state] > 0
    for step in range(len(beliefs) - 1, 0, -1):
        period, before, total = period_at[(first + step) % DAY], beliefs[step - 1], 0.0
        elsewhere = 0.0
        for state in range(len(future) if faint else 0):
            elsewhere += entering[state] * future[state]
        for source in range(len(before)):
            chance, row = 0.0, transitions[period, source]
            if before[source] > faint:
                for state in range(len(future)):
                    chance += row[state] * future[state]
            elif before[source] > 0:
                chance = row[source] * future[source] + (1 - row[source]) * elsewhere
            earlier[source] = chance
            total += before[source] * chance
        for source in range(len(before)):
            if before[source] > faint:
                row, tally = transitions[period, source], counts[period, source]
                share = weight * before[source] / total
                for state in range(len(future)):
                    tally[state] += share * row[state] * future[state]
        for state in range(len(future)):
            future[state] = earlier[state] / total
