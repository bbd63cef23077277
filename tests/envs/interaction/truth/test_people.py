import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.envs.interaction.rules import DAY, WEEK
from scoutgym.envs.interaction.truth.people import resident, simulate_residents, simulate_visitors
from scoutgym.envs.interaction.truth.presence import aruba, during
from scoutgym.scripts.reproduce.kulich.residents import habits


def test_residents_resemble_the_real_one(data):
    data("aruba/location.min")
    rng = np.random.default_rng(0)
    simulated = [habits(simulate_residents(rng, 9, 8 * WEEK, 1)) for _ in range(12)]
    for name, real in habits(aruba()).items():
        assert np.median([one[name] for one in simulated]) == pytest.approx(real, rel=0.2), name


def test_rooms_change_roles_and_residents_sleep_at_night():
    rng, bedrooms = np.random.default_rng(0), set()
    for _ in range(30):
        nights = resident(rng, 9, WEEK).reshape(7, DAY)[:, 150:270]
        bedroom = int(np.median(nights))
        assert np.mean(nights == bedroom) > 0.8
        bedrooms.add(bedroom)
    assert len(bedrooms) >= 7


@given(st.integers(1, 30), st.integers(14, 3 * DAY), st.integers(1, 3))
def test_each_resident_is_in_one_place(nodes, minutes, count):
    occupied = simulate_residents(np.random.default_rng(minutes), nodes, minutes, count).at()
    assert occupied.shape == (nodes, minutes)
    assert occupied.sum(axis=0).max() <= count


def test_visitors_follow_their_curves():
    steady = simulate_visitors(np.random.default_rng(0), 200, 2 * WEEK, False).at()
    chance = simulate_visitors(np.random.default_rng(0), 200, 2 * WEEK, True).at()
    assert (steady[:, :WEEK] == steady[:, WEEK:]).all()
    assert chance[steady].mean() > 0.55 > 0.3 > chance[~steady].mean()
    power = (abs(np.fft.rfft(chance[:, :WEEK])) ** 2).mean(axis=0)
    assert set(np.argsort(-power)[:5]) == {0, 1, 7, 14, 21}


@given(st.lists(st.tuples(st.integers(-5, 40), st.integers(0, 15))))
def test_intervals(stays):
    starts, lengths = np.array(stays, int).reshape(-1, 2).T
    expected = [any(start <= t < start + length for start, length in stays) for t in range(30)]
    assert during(starts, starts + lengths, 30).tolist() == expected
