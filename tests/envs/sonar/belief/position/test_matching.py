import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.envs.sonar.belief.networks import load_networks
from scoutgym.envs.sonar.belief.position import kalman, matching, walls
from scoutgym.envs.sonar.belief.scans import Scan
from scoutgym.envs.sonar.geometry import BEAM_SPACING, BEAMS, RANGE, compose
from scoutgym.envs.sonar.mapping import SonarMap

CONE = math.radians(25)
ALL = np.ones(BEAMS, np.float32)


def room_scan(x, y, heading):
    """What ideal cones hear in a bare room of 4 × 3 m around the origin."""
    angles = (
        heading + BEAM_SPACING * np.arange(BEAMS)[:, None] + CONE * np.linspace(-0.45, 0.45, 41)
    )
    cos, sin = np.cos(angles), np.sin(angles) + 1e-12
    depth = np.minimum((np.copysign(2, cos) - x) / cos, (np.copysign(1.5, sin) - y) / sin)
    return np.minimum(depth.min(axis=1) / RANGE, 1).astype(np.float32)


@pytest.fixture(scope="module")
def room():
    sonar_map = SonarMap()
    for pose in np.random.default_rng(0).uniform(-1, 1, (40, 3)) * (1, 0.8, 3):
        sonar_map.update(pose, room_scan(*pose), ALL)
    return sonar_map


def pinned(room, true_pose, believed_pose):
    scan, samples = (
        Scan(room_scan(*true_pose), ALL, RANGE),
        np.zeros(matching.SAMPLES, matching.SAMPLE),
    )
    matching.draw_samples(samples, load_networks(), scan, 0)
    matching.mismatch(samples, room.grid, believed_pose)
    return samples, load_networks(), scan


@pytest.mark.parametrize("seed", range(5))
def test_gradient_and_hessian_agree_with_autograd(room, seed):
    torch = pytest.importorskip("torch")
    from scoutgym.policies.sonar.networks_training import interpretation

    rng = np.random.default_rng(seed)
    truth = rng.uniform(-1, 1, 3) * (1, 0.8, 3)
    guess = truth + rng.normal(0, 0.05, 3)
    samples, weights, scan = pinned(room, truth, tuple(truth + rng.normal(0, 0.05, 3)))
    products = np.zeros((4, 4))
    matching.match_error(samples, weights, scan, tuple(guess), products)

    x, y, model, weight = (
        torch.tensor(samples[key].copy()) for key in ("x", "y", "model", "weight")
    )
    pose = torch.tensor(guess).repeat(len(x), 1).requires_grad_()  # a copy for each point
    bearing = (torch.atan2(y - pose[:, 1], x - pose[:, 0]) - pose[:, 2]) / BEAM_SPACING
    readings = torch.tensor(scan[0])[
        (bearing.floor().long()[:, None] + torch.arange(-1, 3)) % BEAMS
    ]
    distance = torch.hypot(x - pose[:, 0], y - pose[:, 1]) / RANGE
    local = interpretation(
        torch.tensor(weights[0]).double(), torch.column_stack((readings, distance, bearing % 1))
    )
    error = (weight * (local - model) ** 2).sum()
    gradient = torch.autograd.grad(error, pose, retain_graph=True)[0].sum(dim=0)
    jacobian = torch.autograd.grad(local.sum(), pose)[0]

    assert gradient.abs().min() > 0.01
    assert products[3, 3] == pytest.approx(error.item(), rel=1e-4)
    np.testing.assert_allclose(2 * products[3, :3], gradient, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(products[:3, :3], (weight * jacobian.T) @ jacobian, 1e-3, 1e-2)


def test_points_read_the_map_as_scipy_does(room):
    samples, *_ = pinned(room, (0.3, 0.2, 1.0), (0.33, 0.17, 1.1))
    used = samples[samples["weight"] > 0]
    assert len(used) > 200
    np.testing.assert_allclose(used["model"], room.query(used["x"], used["y"])[0], atol=1e-5)


def test_points_off_the_map_have_no_weight(room):
    samples, *_ = pinned(room, (0.0, 0.0, 0.0), (-500.0, 900.0, 0.0))
    assert not samples["weight"].any()


@pytest.mark.parametrize(("variance", "least", "most"), [(0.04, 0, 0.06), (1e-8, 0.14, 0.15)])
def test_descent_finds_the_pose_as_far_as_the_prior_allows(room, variance, least, most):
    truth, guess = (0.3, 0.2, 1.0), (0.4, 0.1, 1.0)
    estimate = kalman.new_estimate((0, 0, 0, 0))
    estimate[kalman.MEAN, :3], estimate[[0, 1], [0, 1]] = guess, variance
    matching.descend(estimate, estimate.copy(), *pinned(room, truth, guess), np.zeros((4, 4)))
    assert least <= math.dist(estimate[kalman.MEAN, :2], truth[:2]) <= most


def test_predicted_covariance_is_that_of_simulated_drift():
    noise, rng, count = (0.03, 0.02, 0.009, 0.004), np.random.default_rng(0), 20_000
    estimate, reckoned = kalman.new_estimate(noise), (0.0, 0.0, 0.0)
    place, heading, veer = np.zeros(count, complex), np.zeros(count), rng.normal(0, noise[3], count)
    for turn, distance in rng.uniform((-1, 0.2), (1, 1), (15, 2)):
        motion = (distance * math.cos(turn), distance * math.sin(turn), turn)
        kalman.predict(estimate, motion, noise)
        reckoned = compose(reckoned, motion)
        heading += veer * distance + rng.normal(turn, math.hypot(noise[1] * turn, noise[2]), count)
        place += distance * rng.normal(1, noise[0], count) * np.exp(1j * heading)
    sampled = np.cov((place.real, place.imag, heading, veer))
    scale = np.sqrt(np.outer(sampled.diagonal(), sampled.diagonal()))
    np.testing.assert_allclose(estimate[:4, :4] / scale, sampled / scale, atol=0.04)
    np.testing.assert_allclose(estimate[kalman.MEAN, :3], reckoned)


@given(st.integers(0, 10**6))
def test_a_measurement_is_bayes_rule(seed):
    rng, estimate = np.random.default_rng(seed), kalman.new_estimate((0, 0, 0, 0))
    root, direction = rng.normal(size=(5, 9)), rng.normal(size=5)
    estimate[:5] = root @ root.T
    posterior = np.linalg.inv(np.linalg.inv(estimate[:5]) + np.outer(direction, direction) / 0.3)
    kalman.measure(estimate, tuple(direction), 0.7, 0.3)
    np.testing.assert_allclose(estimate[:5], posterior, atol=1e-8)
    np.testing.assert_allclose(estimate[kalman.MEAN], posterior @ direction * 0.7 / 0.3, atol=1e-8)


@given(st.floats(-1, 1), st.floats(-0.8, 0.8), st.floats(-3.1, 3.1))
def test_walls_give_the_heading(x, y, heading):
    bearing, support = walls.wall_bearing(walls.new_compass(CONE), room_scan(x, y, heading), ALL)
    assert support > 3
    assert abs(math.remainder(heading + bearing, math.pi / 2)) < math.radians(1)


@pytest.mark.parametrize(("reading", "measured"), [(1, 1), (0.4, 1), (0, 1), (0, 0)])
def test_a_featureless_scan_has_no_walls(reading, measured):
    assert walls.wall_bearing(walls.new_compass(CONE), ALL * reading, ALL * measured)[1] == 0
