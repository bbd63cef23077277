"""Simulated people: residents modelled on Aruba's, and visitors who follow waves."""

from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ..rules import DAY, WEEK
from .presence import AWAY, Presence, during

BEDROOM, LOUNGE, KITCHEN, BATH, DEN, STUDY, HALL, SPARE_BATH = range(8)
"""The roles that rooms play. Each resident deals them out to the nodes anew."""

# How often a role is the goal of an errand: a short absence from the room of the main activity.
_ERRANDS = np.array([0.15, 0.26, 0.24, 0.085, 0.10, 0.035, 0.11, 0.02])
# Main activities: role, weight, and their peak's hours after waking and width in hours.
_ACTIVITIES = np.array(
    [
        (BEDROOM, 0.9, 0.0, 1.5),
        (BEDROOM, 0.05, 8.0, 8.0),
        (BATH, 0.5, 1.5, 1.3),
        (KITCHEN, 0.15, 1.0, 1.0),
        (KITCHEN, 0.12, 5.0, 1.5),
        (KITCHEN, 0.25, 9.0, 1.5),
        (LOUNGE, 0.7, 6.0, 6.0),
        (LOUNGE, 1.8, 14.0, 3.0),
        (DEN, 0.15, 8.0, 7.0),
        (STUDY, 0.11, 8.0, 3.5),
    ]
)


def simulate_residents(rng: np.random.Generator, nodes: int, minutes: int, count: int) -> Presence:
    """`count` residents, each with habits and rooms of their own."""
    presence = Presence.nobody(nodes, minutes)
    for _ in range(count):
        presence.add_person(resident(rng, nodes, minutes))
    return presence


def resident(rng: np.random.Generator, nodes: int, minutes: int) -> NDArray[np.int64]:
    """One resident's node, or AWAY, for each minute from midnight on a Monday."""
    days = minutes // DAY + 1
    waking, bedtime = _sleeping_hours(rng, days)
    asleep = during(np.r_[0, bedtime], np.r_[waking, days * DAY], minutes)
    roles = np.where(asleep, BEDROOM, _activities(rng, waking, minutes))
    roles = _with_errands(rng, roles, asleep)
    rooms = np.resize(rng.permutation(nodes), len(_ERRANDS))
    return np.where(_outings(rng, waking, minutes) & ~asleep, AWAY, rooms[roles])


def _sleeping_hours(
    rng: np.random.Generator, days: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The minutes of getting up and of going to bed on each day. Weekends start later."""
    day = np.arange(days)
    usual = rng.normal(7.3, 0.7) + rng.uniform(0, 1) * (day % 7 >= 5)
    waking = usual + rng.normal(0, 0.8, days)
    bedtime = usual + rng.normal(15.9, 0.5) + rng.normal(0, 0.9, days)
    return (day * DAY + 60 * waking).astype(int), (day * DAY + 60 * bedtime).astype(int)


def _activities(
    rng: np.random.Generator, waking: NDArray[np.int64], minutes: int
) -> NDArray[np.int64]:
    """The role of the main activity's room, for each minute."""
    starts, lengths = _cut(_durations(rng, 22, 0.9, minutes // 12 + 10), minutes)
    hours_up = (starts - waking[np.maximum(np.searchsorted(waking, starts) - 1, 0)]) / 60
    role, weight, peak, width = _ACTIVITIES.T
    weight = weight * rng.lognormal(0, 0.35, len(weight))
    peak = peak + rng.normal(0, 0.7, len(peak))
    appeal = weight * np.exp(-0.5 * ((hours_up[:, None] - peak) / width) ** 2)
    return np.repeat(role.astype(int)[_draw(rng, appeal)], lengths)


def _with_errands(
    rng: np.random.Generator, roles: NDArray[np.int64], asleep: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """Break up the main activities with runs of short stays in other rooms."""
    count = len(roles) // 2 + 10
    # Most errands end back in the main room; some lead on to another.
    returned = rng.random(count) < rng.uniform(0.7, 0.86)
    errand = ~returned | (np.cumsum(returned) % 2 == 0)
    durations = np.where(errand, _durations(rng, 0.5, 1.2, count), _durations(rng, 2.0, 1.8, count))
    starts, lengths = _cut(durations, len(roles))
    errand = errand[: len(starts)] & (~asleep[starts] | (rng.random(len(starts)) < 0.02))
    habit = _ERRANDS * rng.lognormal(0, 0.5, (len(_ERRANDS), len(_ERRANDS)))
    habit[BEDROOM, BATH] *= 4
    goals = _draw(rng, habit[roles[starts]])
    return np.where(np.repeat(errand, lengths), np.repeat(goals, lengths), roles)


def _outings(
    rng: np.random.Generator, waking: NDArray[np.int64], minutes: int
) -> NDArray[np.bool_]:
    """Whether the resident is out: on weekly appointments, on a whim, or just for a moment."""
    weekday = np.arange(len(waking)) % 7
    shape = (len(waking), 6)
    usual_hour = rng.normal(rng.normal(3.2, 0.7), 1.3, 7)[weekday]
    hours_up = np.c_[
        rng.normal(usual_hour, 0.4), rng.normal(6, 3.3, len(waking)), rng.uniform(0, 15, shape)
    ]
    lengths = np.c_[
        rng.lognormal(np.log(160), 0.35, 7)[weekday] * rng.lognormal(0, 0.2, len(waking)),
        _durations(rng, 105, 0.6, len(waking)),
        _durations(rng, 1.5, 1.3, shape),
    ]
    chance = np.c_[rng.uniform(0.35, 1, 7)[weekday], np.full(len(waking), 0.7), np.full(shape, 0.5)]
    goes = rng.random(chance.shape) < chance * rng.uniform(0.75, 1.2)
    starts = (waking[:, None] + 60 * hours_up)[goes].astype(int)
    return during(starts, starts + lengths[goes].astype(int), minutes)


def _durations(
    rng: np.random.Generator, median: float, spread: float, shape: int | tuple[int, int]
) -> NDArray[np.int64]:
    """Log-normal durations, rounded up to whole minutes."""
    return np.ceil(rng.lognormal(np.log(median), spread, shape)).astype(int)


def _cut(durations: NDArray[np.int64], minutes: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The starts and lengths of back-to-back stays that fill `minutes` exactly."""
    starts = np.cumsum(durations) - durations
    starts = starts[starts < minutes]
    return starts, np.diff(starts, append=minutes)


def _draw(rng: np.random.Generator, weights: NDArray[np.float64]) -> NDArray[np.int64]:
    """A column for each row, in proportion to the row's weights."""
    totals = np.array(list(accumulate(weights.T)))  # faster than cumsum along so short an axis
    return (totals < totals[-1] * rng.random(len(weights))).sum(axis=0)


def simulate_visitors(
    rng: np.random.Generator, nodes: int, minutes: int, stochastic: bool
) -> Presence:
    """Visitors who follow a curve at each node: a mean, a daily wave and one other.

    Someone is there while the curve exceeds 0.5, as in section 6, or if `stochastic`, with the
    curve's probability.
    """
    presence = Presence.nobody(nodes, minutes)
    means = rng.uniform(0.1, 0.45, nodes)
    periods = np.c_[np.full(nodes, DAY), rng.choice([DAY // 3, DAY // 2, WEEK], nodes)]
    amplitudes = rng.uniform(0.1, 0.35, (nodes, 2))
    phases = rng.uniform(0, 2 * np.pi, (nodes, 2))
    for node, bits in enumerate(presence.bits):
        week = np.full(WEEK, means[node], np.float32)
        for period, size, phase in zip(periods[node], amplitudes[node], phases[node], strict=True):
            angles = (np.arange(float(period)) * (2 * np.pi / period) + phase).astype(np.float32)
            week.reshape(-1, period)[:] += float(size) * np.cos(angles)
        if stochastic:
            bits[:] = np.packbits(rng.random(minutes, np.float32) < np.resize(week, minutes))
        else:
            bits[:] = (
                np.packbits(week > 0.5)[None].repeat(minutes // WEEK + 1, 0).ravel()[: len(bits)]
            )
    return presence
