import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from scoutgym.policies.evaluation.comparison.statistics import bootstrap


def test_intervals_match_scipy():
    samples = np.random.default_rng(1).exponential(size=(200, 3))
    ours = bootstrap(samples)
    theirs = stats.bootstrap((samples,), np.mean, method="percentile", random_state=2)
    np.testing.assert_allclose(ours.mean, samples.mean(axis=0))
    np.testing.assert_allclose([ours.low, ours.high], theirs.confidence_interval, rtol=0.015)


@pytest.mark.parametrize("episodes", [10, 60])
def test_intervals_cover_the_true_mean_about_95_times_in_100(episodes):
    _, low, high = bootstrap(np.random.default_rng(3).normal(size=(episodes, 1000)))
    assert 0.92 < np.mean((low < 0) & (high > 0)) < 0.975


@settings(max_examples=20)
@given(arrays(float, st.tuples(st.integers(2, 9), st.just(2)), elements=st.floats(-1e6, 1e6)))
def test_an_interval_holds_the_mean_and_stays_within_the_samples(samples):
    mean, low, high = bootstrap(samples)
    ordered = [samples.min(axis=0), low, mean, high, samples.max(axis=0)]
    assert (np.diff(ordered, axis=0) > -1e-6).all()


def test_undefined_values_are_left_out_and_one_value_gives_no_interval():
    mean, low, _ = bootstrap([[1, np.nan, np.nan], [3, 5, np.nan], [np.nan] * 3])
    np.testing.assert_array_equal([mean, low], [[2, 5, np.nan], [1, np.nan, np.nan]])
