import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from scoutgym.envs.sonar.episodes.accuracy import aligned_error


@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([1, -1]))
def test_the_aligned_error_is_the_least_over_turns_and_never_mirrors(seed, steps, mirror):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(steps, 3)).cumsum(axis=0)
    estimate = (truth + rng.normal(0, 0.2, truth.shape) + 50)[:, [1, 0, 2]] * (mirror, 1, 1)

    def error(turn):
        cos, sin = np.cos(turn), np.sin(turn)
        gaps = estimate[:, :2] @ [[cos, sin], [-sin, cos]] - truth[:, :2]
        return np.sqrt(gaps.var(axis=0).sum())

    rough = min(np.linspace(-np.pi, np.pi, 25), key=error)
    least = minimize_scalar(error, bounds=(rough - 0.3, rough + 0.3)).fun
    assert aligned_error(estimate, truth) == pytest.approx(least, abs=1e-4)
