import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.envs.interaction import FreMEn
from scoutgym.envs.interaction.fremen import PERIODS, WEEK_SECONDS, cosine


def textbook(times, states, queries, order):
    """Section 3 in plain complex arithmetic."""
    periods = np.array(PERIODS)
    omega = 2 * np.pi / periods
    weights = (states - states.mean()) @ np.exp(1j * np.outer(times, omega)) / len(times)
    weights[np.ptp(times) < 1.5 * periods] = 0
    top = np.argsort(-abs(weights))[:order]
    waves = 2 * abs(weights[top]) * np.cos(np.outer(queries, omega[top]) - np.angle(weights[top]))
    return np.clip(states.mean() + waves.sum(axis=1), 0.05, 0.95)


def samples(seed, count=200):
    rng = np.random.default_rng(seed)
    times = rng.integers(0, rng.integers(WEEK_SECONDS // 10, 4 * WEEK_SECONDS), count)
    return times, rng.random(count) < 0.5 + 0.4 * np.sin(times * 2 * np.pi / 86400)


@pytest.mark.parametrize("variant", ["hypertime", "server_batch", "infremen_batch"])
def test_matches_the_authors_code(data, variant):
    reference = json.loads(data("fremen_reference.json").read_text())
    options = reference["variants"][variant]
    for case in reference["cases"]:
        for order, expected in case["outputs"][variant].items():
            model = FreMEn(
                int(order),
                periods=PERIODS[: options["n_periods"]],
                eps=options["saturation"],
                min_cycles=options["gate"],
                threshold=options["threshold"],
            )
            model.add(case["times"], case["states"])
            tolerance = 2e-2 if "unix" in case["name"] else 1e-4
            assert model.predict(case["query_times"]) == pytest.approx(expected, abs=tolerance)


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 2, 5, 100, 1000]))
def test_matches_the_textbook_formula(seed, order):
    times, states = samples(seed)
    model, queries = FreMEn(order), np.arange(0, 5 * WEEK_SECONDS, 40_000)
    model.add(times, states)
    assert model.predict(queries) == pytest.approx(
        textbook(times, states, queries, order), abs=1e-6
    )


@given(st.integers(0, 10**6))
def test_neither_batching_nor_order_nor_the_epoch_matters(seed):
    times, states = samples(seed, 60)
    whole, single, unix = FreMEn(), FreMEn(), 1_800_000_001
    whole.add(times, states)
    for time, state in zip(times[::-1], states[::-1], strict=True):
        single.add(time + unix, state)
    assert single.predict(times + unix) == pytest.approx(whole.predict(times), abs=1e-7)


def test_a_constant_signal_has_no_waves():
    model = FreMEn(4)
    assert model.predict(0) == model.mean == 0.5
    for time in samples(0)[0]:
        model.add(time, True)
    assert model.components == []
    assert (model.predict(np.arange(0, WEEK_SECONDS, 999)) == 0.95).all()


def test_finds_the_daily_wave_in_datetimes_and_survives_pickling():
    hours = np.arange("2024-01-01T00", "2024-01-15T00", dtype="M8[h]")
    model = FreMEn(1)
    model.add(hours, np.arange(len(hours)) % 24 >= 12)
    ((period, amplitude, _),) = pickle.loads(pickle.dumps(model)).components
    assert (period, amplitude) == pytest.approx((86400, 2 / np.pi), rel=0.01)
    assert model.predict(np.datetime64("2025-06-01T18")) == 0.95


@given(st.floats(-1e5, 1e5))
def test_the_polynomial_is_a_cosine(turns):
    assert cosine(turns) == pytest.approx(np.cos(2 * np.pi * turns), abs=2e-9)


@pytest.mark.parametrize(
    ("times", "states", "message"),
    [([0, 1], [1], "2 times"), ([0], [2], "0 or 1"), ([np.nan], [1], "finite")],
)
def test_bad_samples_change_nothing(times, states, message):
    model = FreMEn()
    with pytest.raises(ValueError, match=message):
        model.add(times, states)
    assert model.mean == 0.5
