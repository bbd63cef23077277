"""What users stored with the release opens whole, through the names that its docs show.

`make_samples.py` wrote the samples. Belief may differ from the release's by rounding.
"""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from scoutgym.envs.sonar.worlds import make_world
from scoutgym.policies import compare, load_results, make_policy
from scoutgym.wrappers.rollout import replay

SAMPLES = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
EXPLORE, LAB = "scoutgym/SonarExplore-v0", {"world": "lab", "max_steps": 12}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples"))


def agreement(env, policy, actions):
    """Take the release's `actions`, and give the share of them that `policy` would take too."""
    agent, alike = make_policy(policy, env, 0), []
    observation, _ = env.reset(seed=0)
    agent.reset()
    for action in actions:
        alike.append(np.allclose(agent.act(observation), action, atol=0.002))
        observation, *_ = env.step(np.array(action, env.action_space.dtype)[()])
    return np.mean(alike)


def error_of_map(env, expected):
    found = [env.unwrapped.map.query(x, y) for x, y, *_ in expected]
    return np.abs(found - np.array(expected)[:, 2:]).mean()


@pytest.mark.parametrize("half", ["sonar", "interaction"])
def test_results_give_the_same_tables(half):
    results = load_results(half)
    for table, file in (
        (results.episodes(), f"{half}/results.csv"),
        (results.summary(), f"{half}-summary.csv"),
        (results.differences(), f"{half}-differences.csv"),
    ):
        stored = pd.read_csv(file)
        pd.testing.assert_frame_equal(table[stored.columns], stored, check_dtype=False)


def test_results_of_other_code_are_neither_extended_nor_touched():
    before = {path: path.read_bytes() for path in Path("interaction").rglob("*.*")}
    with pytest.raises(FileExistsError, match=r"they are from scoutgym 0\.1\.0"):
        compare("HomeInteraction-v0", "oracle", days=0.05, out="interaction", quiet=True)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("name", EXPECTED["agents"])
def test_an_agent_acts_as_it_did(name):
    run = EXPECTED["agents"][name]
    env, policy = gym.make(run["env"], **run["keywords"]), f"agents/{name},deterministic=true"
    assert agreement(env, policy, run["actions"]) >= (0.75 if "Sonar" in run["env"] else 1)


@pytest.mark.parametrize("name", EXPECTED["agents"])
def test_a_run_resumes_from_its_checkpoint(name):
    pytest.importorskip("stable_baselines3")
    from scoutgym.policies.training.run import train

    run, folder = EXPECTED["agents"][name], Path("agents", name)
    curve = json.loads((folder / "agent.json").read_text())["curve"]
    train(run["env"], folder, keywords=run["keywords"], **run["choices"])
    for file in ("weights.safetensors", "checkpoint.safetensors"):
        np.testing.assert_equal(load_file(folder / file), load_file(SAMPLES / folder / file))

    train(run["env"], folder, keywords=run["keywords"], **run["choices"] | {"steps": 192})
    extended = json.loads((folder / "agent.json").read_text())["curve"]
    assert extended[: len(curve)] == curve
    assert extended[-1]["steps"] == 192


@pytest.mark.parametrize("driver", EXPECTED["rollouts"])
def test_a_rollout_replays_to_the_same_map(driver):
    folder, expected = f"rollouts/{driver}", EXPECTED["rollouts"][driver]
    assert error_of_map(replay(folder, position_control=False), expected) < 0.01
    blocked, confidence = replay(folder).map.query(0.0, 0.0)  # with the run's position control
    assert blocked < 0.5 < confidence


def test_networks_r_and_c_draw_the_same_map():
    errors = []
    for keywords in ({"networks": "networks.json"}, {}):
        env = gym.make(EXPLORE, **LAB, **keywords)
        agreement(env, "random", EXPECTED["networks"]["actions"])
        errors.append(error_of_map(env, EXPECTED["networks"]["map"]))
    assert errors[0] < 0.01 < 0.05 < errors[1]


def test_lookahead_follows_its_network():
    own, shipped = (
        agreement(gym.make(EXPLORE, **LAB), policy, EXPECTED["foresight"])
        for policy in ("lookahead,foresight=foresight.safetensors", "lookahead")
    )
    assert own >= 0.75 > shipped


def test_a_saved_map_is_the_same_plan():
    plan, stored = make_world("map.yaml")(np.random.default_rng(0)), np.load("map.npz")
    for name in stored:
        np.testing.assert_allclose(getattr(plan, name), stored[name])


def test_a_site_file_gives_the_same_trips():
    env = gym.make("scoutgym/CareSiteInteraction-v0", site="site.yaml", days=0.05)
    env.reset(seed=0)
    assert [[node, env.step(node)[4]["time"]] for node, _ in EXPECTED["site"]] == EXPECTED["site"]


def test_a_data_set_recovers_its_env_and_the_same_scans(monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("minari").resolve()))
    dataset = minari.load_dataset("lab-v0")
    (episode,), env = dataset, dataset.recover_environment()
    scans = [env.reset(seed=0)[0], *(env.step(action)[0] for action in episode.actions)]
    np.testing.assert_allclose(
        [each["sonar"] for each in scans], episode.observations["sonar"], 1e-4
    )
