import math

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from scoutgym.envs.sonar.belief.cells import known_box
from scoutgym.envs.sonar.belief.networks import load_networks, save_networks
from scoutgym.envs.sonar.geometry import CELL, RANGE
from scoutgym.envs.sonar.mapping import MapSettings, SonarMap
from scoutgym.policies.sonar import networks_training as training

ALL = np.ones(24)
ORIGIN = (0, 0, 0)


def by_torch(pose, sonar, x, y, networks=None):
    """R and -ln C at points, straight from the paper's definitions."""
    distance = np.hypot(x - pose[0], y - pose[1]) / RANGE
    sector = (np.arctan2(y - pose[1], x - pose[0]) - pose[2]) / math.tau * 24 % 24
    readings = sonar[(sector.astype(int)[..., None] + np.arange(-1, 3)) % 24]
    inputs = torch.tensor(np.dstack((readings, distance, sector % 1)), dtype=torch.float32)
    r, c = torch.from_numpy(load_networks(networks))
    return training.interpretation(r, inputs).numpy(), training.confidence(c, inputs).numpy()


@given(st.integers(0, 2**32))
def test_the_map_is_the_papers_weighted_mean_of_torchs_networks(seed):
    rng, sonar_map = np.random.default_rng(seed), SonarMap()
    place = rng.integers(-1, 2, 2) * CELL / 3  # the kernel rounds the robot to thirds of a cell
    rows, columns = np.indices(sonar_map.model.shape) - np.reshape(sonar_map.cell(0, 0), (2, 1, 1))
    total = weights = 0
    for _ in range(3):
        pose, sonar = (*place, rng.uniform(-7, 7)), rng.uniform(0.06, 1.3, 24).clip(max=1)
        sonar_map.update(pose, sonar, ALL)
        blocked, weight = by_torch(pose, sonar, columns * CELL, rows * CELL)
        total, weights = total + blocked * weight, weights + weight
    reached = np.hypot(rows, columns) * CELL <= RANGE
    assert not sonar_map.confidence[~reached].any()
    reached[sonar_map.cell(0, 0)] = False  # the robot's own track
    np.testing.assert_allclose(sonar_map.confidence[reached], weights[reached], 0.012, 0.012)
    known = reached & (weights > 0.5)
    np.testing.assert_allclose(sonar_map.model[known], total[known] / weights[known], atol=5e-3)


@pytest.mark.parametrize("seed", range(20))
def test_no_cell_is_left_out_whatever_the_networks(tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "networks.json"
    weights = rng.normal(size=(2, 9, 8)).astype(np.float32)
    weights[:, 4] *= rng.choice([0, 3, 10], 8)  # so that C rises and falls along a beam
    save_networks(weights, path)
    sonar_map = SonarMap(MapSettings(networks=path))
    pose, sonar = (0, 0, rng.uniform(-7, 7)), rng.uniform(0.06, 1, 24)
    sonar_map.update(pose, sonar, ALL)
    rows, columns = np.indices(sonar_map.shape) - np.reshape(sonar_map.cell(0, 0), (2, 1, 1))
    _, weight = by_torch(pose, sonar, columns * CELL, rows * CELL, path)
    reached = (np.hypot(rows, columns) * CELL <= RANGE) & (rows | columns != 0)
    np.testing.assert_allclose(sonar_map.confidence[reached], weight[reached], 0.012, 0.012)


def test_the_robots_own_cell_is_counted_once():
    sonar_map = SonarMap()
    sonar_map.update(ORIGIN, ALL, ALL)
    own, beside = sonar_map.query([0, CELL], 0)[1]
    assert own == pytest.approx(beside, rel=0.3)


@pytest.mark.parametrize(
    ("env", "keywords"),
    [
        ("SonarExplore", {}),
        ("SonarExplore", {"mapper": "log-odds", "body": "pioneer"}),
        ("SonarExplore", {"prior_map": "world"}),
        ("LidarExplore", {}),
    ],
)
def test_nothing_is_known_outside_the_known_box(env, keywords):
    env = gym.make(f"scoutgym/{env}-v0", **keywords).unwrapped
    env.action_space.seed(0)
    for step in range(150):
        env.step(env.action_space.sample()) if step % 15 else env.reset(seed=step)
        (bottom, left, height, width), cells = known_box(env.map.grid), env.map.grid.cells
        inside = cells[bottom : bottom + height, left : left + width]
        assert np.count_nonzero(inside) == np.count_nonzero(cells) > 0


def test_rounding_does_not_stall_a_long_run():
    sonar_map, near, far = SonarMap(), np.full(24, 0.4), np.ones(24)
    for sonar in [near] * 3000 + [far] * 1000:
        sonar_map.update(ORIGIN, sonar, ALL)
    x, y = np.array([[13 * CELL]]), np.array([[2 * CELL]])
    (r1, w1), (r2, w2) = (by_torch(ORIGIN, sonar, x, y) for sonar in (near, far))
    model, confidence = sonar_map.query(x, y)
    assert confidence == pytest.approx(3000 * w1 + 1000 * w2, rel=0.03)
    assert model == pytest.approx((3 * w1 * r1 + w2 * r2) / (3 * w1 + w2), abs=0.01)


def test_queries_interpolate_as_scipy_does():
    sonar_map, (x, y) = SonarMap(), np.random.default_rng(0).uniform(-9, 9, (2, 500))
    sonar_map.update(ORIGIN, np.linspace(0.2, 1, 24), ALL)
    where = (np.array([y, x]) - np.c_[list(sonar_map.origin[::-1])]) / CELL - 0.5
    layers = (sonar_map.model, sonar_map.confidence)
    for ours, layer in zip(sonar_map.query(x, y), layers, strict=True):
        theirs = ndimage.map_coordinates(layer, where, order=1, mode="nearest")
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("mapper", ["networks", "log-odds"])
def test_queries_anywhere(mapper):
    sonar_map = SonarMap(MapSettings(mapper))
    for _ in range(3):
        sonar_map.update(ORIGIN, np.full(24, 0.5), ALL)
    (inside, at_echo, beyond, far), confidence = sonar_map.query([0.73, 1.62, 3.0, 1e6], 0.011)
    assert inside < 0.1 < 0.7 < at_echo
    assert beyond == far == 0.5
    assert confidence[0] > 3
    assert confidence[2] == confidence[3] == 0


def test_bearings_that_were_not_measured_teach_nothing():
    sonar_map, measured = SonarMap(), np.arange(24) < 7
    sonar_map.update(ORIGIN, measured * 1.0, measured)
    assert sonar_map.query(0.7, 0.7)[1] > 0
    assert not sonar_map.query([-0.7, -0.7, 0.7], [0.7, -0.7, -0.7])[1].any()


def test_nothing_is_learnt_beyond_a_short_sonars_reach():
    sonar_map = SonarMap(MapSettings(reach=2.0))
    sonar_map.update(ORIGIN, ALL, ALL)
    assert (sonar_map.query([1.8, 2.2], 0)[1] > 0).tolist() == [True, False]


def test_growing_keeps_what_was_learnt():
    sonar_map = SonarMap()
    sonar_map.update(ORIGIN, np.linspace(0.2, 1, 24), ALL)
    points = np.random.default_rng(0).uniform(-3, 3, (2, 50))
    before = sonar_map.query(*points)
    for corner in ((-30, -20, 0), (25, 40, 0)):
        sonar_map.update(corner, ALL, ALL)
    np.testing.assert_allclose(sonar_map.query(*points), before, atol=1e-5)


def test_a_collision_outweighs_the_sonar():
    sonar_map = SonarMap()
    for collided in [False] * 20 + [True]:
        sonar_map.update(ORIGIN, ALL, ALL, collided)
    assert sonar_map.model[sonar_map.cell(0.2, 0)] > 0.7


def test_confidence_halves_in_a_half_life_however_long_it_runs():
    sonar_map = SonarMap(MapSettings(half_life=2))
    for _ in range(5):  # the stored evidence is rescaled every nine scans
        for _ in range(37):
            sonar_map.update(ORIGIN, ALL, ALL)
        before = sonar_map.query(1, 0)[1]
        for _ in range(2):
            sonar_map.update(ORIGIN, ALL, np.zeros(24))
        assert sonar_map.query(1, 0)[1] == pytest.approx(before / 2, rel=0.01)


@pytest.mark.parametrize(("half_life", "fades"), [(None, False), (5, True)])
def test_decay_lets_an_old_obstacle_fade(half_life, fades):
    sonar_map = SonarMap(MapSettings(half_life=half_life))
    for sonar in [np.full(24, 0.4)] * 100 + [ALL] * 10:
        sonar_map.update(ORIGIN, sonar, ALL)
    assert (sonar_map.query(1.35, 0)[0] < 0.5) == fades


def test_training_is_seeded_and_learns(tmp_path):
    weights = training.train_networks(seed=1, buildings=5, steps=150)
    np.testing.assert_array_equal(*(training.train_networks(2, 1, 5) for _ in range(2)))
    save_networks(weights, tmp_path / "networks.json")
    r, c = torch.from_numpy(load_networks(tmp_path / "networks.json"))
    inputs, labels = training.examples(5, np.random.default_rng(9))
    errors = (training.interpretation(r, inputs) - labels).abs()
    confident = training.confidence(c, inputs) > 1
    assert errors[confident].mean() < 0.1 < 0.3 < errors[~confident].mean()


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1, "R": [], "C": []}', '{"format": 2}'])
def test_a_broken_weights_file_is_named(tmp_path, text):
    (tmp_path / "weights.json").write_text(text)
    with pytest.raises(ValueError, match=r"weights\.json does not hold networks"):
        gym.make("scoutgym/SonarExplore-v0", networks=tmp_path / "weights.json")
