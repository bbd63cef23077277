import math

import numpy as np
import pytest

from scoutgym.envs.sonar.belief.log import Log, Reading
from scoutgym.envs.sonar.belief.networks import load_networks
from scoutgym.envs.sonar.belief.position import matching
from scoutgym.envs.sonar.belief.position.odometry import Noise
from scoutgym.envs.sonar.belief.position.paper import PaperLocator
from scoutgym.envs.sonar.belief.scans import Scan
from scoutgym.envs.sonar.geometry import BEAM_SPACING, BEAMS, RANGE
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
    matching.pin(samples, room.grid, believed_pose)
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


@pytest.mark.parametrize(("slip", "least", "most"), [(0.4, 0, 0.06), (1e-4, 0.099, 0.101)])
def test_descent_finds_the_pose_as_far_as_odometry_allows(room, slip, least, most):
    scan = Scan(room_scan(0.4, 0.0, 0.0), ALL, RANGE)
    log = Log(scan)
    log.append(Reading((0.5, 0.0, 0.0), scan, False, 1.0))
    pose = PaperLocator(Noise(slip, 0, 0, 0)).locate(log, room.state)
    assert least <= math.dist(pose[:2], (0.4, 0.0)) <= most
