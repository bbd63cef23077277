import math

import numpy as np
import pytest

from scoutgym.envs.team.traffic import LEG, stop_at_contact

RADIUS = 0.2


def legs_of(*rows):
    """From rows of x, y, heading, the moment of setting out, and the distance."""
    return np.array(
        [(x, y, math.cos(a), math.sin(a), at, at + far) for x, y, a, at, far in rows], LEG
    )


def driven(legs):
    stop_at_contact(legs, RADIUS)
    return legs["end"] - legs["start"]


@pytest.mark.parametrize(
    ("rows", "distances"),
    [
        ([(0, 0, 0, 0, 1), (1, 0, math.pi, 0, 1)], (0.3, 0.3)),  # head on
        ([(0, 0, 0, 0, 1), (1, 0, math.pi, 0.2, 1)], (0.4, 0.2)),  # one turned first
        ([(0, 0, 0, 0, 1), (0.45, 0, 0, 0, 1)], (1, 1)),  # in file
        ([(0, 0, 0, 0, 1), (0.5, 0, 0, 0.5, 1)], (0.1, 1)),  # the one ahead is late to leave
        ([(0, 0, 0, 0, 1), (0.5, 0.41, math.pi, 0, 1)], (1, 1)),  # passing
        ([(0, 0, math.pi, 0, 1), (0.4, 0, 0, 0, 1)], (1, 1)),  # parting
    ],
)
def test_two_robots(rows, distances):
    assert driven(legs_of(*rows)) == pytest.approx(distances, abs=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_a_crowd_agrees_with_small_steps_in_any_order(seed):
    rng = np.random.default_rng(seed)
    places = np.indices((4, 3)).reshape(2, -1).T * 0.7 + rng.uniform(0, 0.25, (12, 2))
    legs = legs_of(*np.c_[places, rng.uniform(0, [math.tau, 1, 1], (12, 3))])

    at, way = places @ (1, 1j), legs["cos"] + 1j * legs["sin"]
    expected, stopped, pace = np.zeros(12), np.zeros(12, bool), 1e-3
    for now in np.arange(0, 2, pace):
        moving = (legs["start"] <= now) & (now < legs["end"]) & ~stopped
        between, speed = at - at[:, None], way * moving
        closing = ((speed[:, None] - speed) * between.conj()).real > 0
        pushing = (speed[:, None] * between.conj()).real > 0
        stopped |= ((np.abs(between) < 2 * RADIUS) & closing & pushing).any(axis=1)
        at, expected = at + pace * speed * ~stopped, expected + pace * (moving & ~stopped)

    order = rng.permutation(12)
    shuffled, found = driven(legs[order]), driven(legs)
    assert stopped.any()
    assert found == pytest.approx(expected, abs=0.02)
    assert shuffled == pytest.approx(found[order], abs=1e-9)
