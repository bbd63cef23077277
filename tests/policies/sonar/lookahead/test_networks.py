from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from scipy.signal import correlate2d

from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.policies import make_policy, run_episode
from scoutgym.policies.sonar.lookahead import foresight, sight, training
from scoutgym.policies.sonar.lookahead.traces import FEATURES
from scoutgym.scripts.cli import main

SHIPPED = foresight.load_foresight()
TENSORS = {name: torch.tensor(each) for name, each in SHIPPED.weights.items()}


@pytest.mark.parametrize("dilation", [1, 2, 4])
def test_a_convolution_is_scipys(dilation):
    rng = np.random.default_rng(0)
    picture, taps = (rng.normal(size=shape).astype("f") for shape in ((1, 9, 9, 2), (9, 2, 1)))
    kernel = np.zeros((2 * dilation + 1,) * 2 + (2,))
    kernel[::dilation, ::dilation] = taps.reshape(3, 3, 2)
    expected = sum(correlate2d(picture[0, ..., at], kernel[..., at], "same") for at in range(2))
    found = foresight.NUMPY.convolve(picture, taps, np.ones(1, "f"), dilation)
    np.testing.assert_allclose(found[0, ..., 0], expected + 1, atol=1e-5)


def test_the_u_net_is_the_same_in_numpy_and_in_torch_whatever_its_rim():
    features = np.random.default_rng(0).random((48, 48, FEATURES), np.float32) / 3
    network = SHIPPED._replace(weights=TENSORS)
    whole = foresight.forecast(network, torch.tensor(features[None]), 1, training.TORCH)
    for ours, theirs in zip(foresight.predict(SHIPPED, features, 6), whole, strict=True):
        edge = (theirs.shape[1] - len(ours)) // 2
        np.testing.assert_allclose(ours, theirs[0, edge:-edge, edge:-edge], atol=2e-3)


def test_sight_turns_with_the_scan_and_is_the_same_in_torch():
    metres = np.random.default_rng(0).uniform(0.3, 3.2, (1, 24)).astype("f")
    odds = sight.guess_sight(SHIPPED.weights, sight.describe_scans(metres, 3.2))
    turned = torch.tensor(sight.describe_scans(np.roll(metres, 5, 1), 3.2))
    theirs = sight.guess_sight(TENSORS, turned, torch.cat)
    np.testing.assert_allclose(np.roll(odds, 5 * sight.SPLIT, 1), theirs, atol=1e-3)


def two_rooms(door):
    """A wall at x = 6 m, with a door of that many metres at y = 4 m."""
    solid = np.ones((160, 240), bool)
    solid[2:-2, 2:-2] = False
    solid[:, 120:122] = True
    solid[80 - round(door * 10) : 80 + round(door * 10), 120:122] = False
    return FloorPlan(solid, 0.05)


def test_sight_tells_a_door_from_a_wall_where_no_beam_gets_through():
    chances = {0.0: [], 0.8: []}
    for door, found in chances.items():
        env = gym.make("scoutgym/SonarExplore-v0", world=two_rooms(door), sonar={"spikes": 0})
        for y in np.linspace(3.8, 4.2, 5):
            observation, _ = env.reset(seed=0, options={"start": (4.0, y, 0.0)})
            assert observation["sonar"][0] * 3.2 < 2.2
            lines = sight.sight_of(SHIPPED.weights, env.unwrapped.belief_view.scan)
            found.append(1 / (1 + np.exp(-lines.odds[[-1, 0], -3].mean())))
    assert max(chances[0.0]) < 0.01 < min(chances[0.8]) and np.mean(chances[0.8]) > 0.25


@pytest.mark.parametrize("door", [0.55, 0.8])
def test_lookahead_finds_the_door_and_takes_it(door):
    env = gym.make("scoutgym/SonarExplore-v0", world=two_rooms(door), coverage_goal=0.9)
    for seed in range(3):
        assert run_episode(env, make_policy("lookahead", env), seed).metrics["time_to_90"] < 300


def test_the_command_trains_a_file_that_drives(tmp_path, monkeypatch):
    brief = partial(training.train_foresight, worlds=[], rounds=[(10, 3), (6, 3), (3, 2)])
    monkeypatch.setattr(training, "train_foresight", brief)
    with pytest.raises(SystemExit, match="0"):
        main(["train", "--foresight", "--out", str(path := tmp_path / "mine.safetensors")])
    assert foresight.load_foresight(path)[1:] == SHIPPED[1:]
    env, ends = gym.make("scoutgym/SonarExplore-v0", max_steps=5), []
    for file in (path, None):
        run_episode(env, make_policy("lookahead", env, foresight=file), 0)
        ends.append(env.unwrapped.trajectory[-1].tolist())
    assert ends[0] != ends[1]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("1", lambda weight: weight * np.nan),
        ("in", lambda weight: weight[:-1]),
        ("out", lambda weight: weight[:, :20]),
        ("sight", lambda weight: weight[:, :-4]),
    ],
)
def test_a_damaged_network_is_refused(tmp_path, name, damage):
    weights = SHIPPED.weights | {name: damage(SHIPPED.weights[name]).copy()}
    weights[f"{name}.bias"] = weights[f"{name}.bias"][: weights[name].shape[-1]]
    foresight.save_foresight(SHIPPED._replace(weights=weights), tmp_path / "damaged")
    with pytest.raises(ValueError, match="holds no foresight weights"):
        foresight.load_foresight(tmp_path / "damaged")


def test_another_file_is_refused(tmp_path):
    (tmp_path / "other").write_text("not tensors")
    with pytest.raises(ValueError, match="holds no foresight weights"):
        foresight.load_foresight(tmp_path / "other")
