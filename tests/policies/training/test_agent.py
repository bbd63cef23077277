import json
import os
import pickle
import shutil
import subprocess
import sys
from functools import partial
from itertools import takewhile

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.policies import make_policy, run_episode
from scoutgym.policies.episode import play_out
from scoutgym.policies.registry import resolve_policy
from scoutgym.policies.training import shipped
from scoutgym.policies.training.agent import load_agent
from scoutgym.policies.training.network import shared_network
from scoutgym.policies.training.recipes import make_recipe
from scoutgym.robot.emulation.line import Line
from scoutgym.robot.emulation.server import LockstepLink

EXPLORE, HOME = "scoutgym/SonarExplore-v0", "scoutgym/HomeInteraction-v0"
CARE_SITE = "scoutgym/CareSiteInteraction-v0"


def mean_return(env, policy, seeds):
    scores = [run_episode(env, make_policy(policy, env, seed), seed) for seed in seeds]
    return np.mean([score.metrics["return"] for score in scores])


@pytest.mark.parametrize(
    ("env", "days", "rival"),
    [(HOME, 3, "monte-carlo,stay=true"), (CARE_SITE, 7, "horizon,utility=artificial")],
)
def test_ppo_meets_more_people_than_the_papers_best_policy(env, days, rival):
    env = gym.make(env, days=days)
    assert mean_return(env, "ppo", range(3)) > mean_return(env, rival, range(3))


def test_the_explorers_keep_up_with_dp():
    """Their coverage at the time when dp reaches 90%. SCOUTGYM_TRIALS=full takes 100 offices."""
    env, policies = gym.make(EXPLORE), ("ppo", "ppo-waypoint")

    def course(policy, seed):
        steps = play_out(env, make_policy(policy, env, seed), env.reset(seed=seed)[0])
        return ((step.info["time"], step.info["coverage"]) for step in steps)

    ratios = []
    for seed in range(100 if os.environ.get("SCOUTGYM_TRIALS") == "full" else 3):
        deadline, mark = next(point for point in course("dp", seed) if point[1] >= 0.9)
        in_time = partial(takewhile, lambda point, deadline=deadline: point[0] <= deadline)
        ratios.append([max(in_time(course(policy, seed)))[1] / mark for policy in policies])
    print(dict(zip(policies, np.mean(ratios, axis=0).round(3).tolist(), strict=True)))
    assert np.mean(ratios, axis=0).min() > 0.8


@pytest.mark.parametrize("name", shipped.NAMES)
def test_a_shipped_agent_is_small_and_came_from_the_tuned_recipe(name):
    agent = getattr(shipped, name)
    task, actions, foresight = agent.recipe.task, agent.recipe.actions, agent.recipe.foresight
    assert agent.recipe == make_recipe(task, actions=actions, foresight=foresight)
    assert "presence" not in agent.keywords
    assert agent.curve[-1]["steps"] >= agent.recipe.steps
    assert sum(path.stat().st_size for path in (shipped.FOLDER / name).iterdir()) < 10**6


def test_acting_imports_no_torch():
    code = (
        "import sys, gymnasium; from scoutgym.policies import make_policy;"
        f"env = gymnasium.make('{HOME}'); make_policy('ppo', env).act(env.reset()[0]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@given(st.integers(1, 40), st.integers(0, 2**32))
def test_the_order_and_the_number_of_nodes_mean_nothing(nodes, seed):
    agent, rng = shipped.care_site, np.random.default_rng(seed)
    clock, rows, order = rng.random(4), rng.random((nodes, 10)), rng.permutation(nodes)
    observations = np.array([np.r_[clock, rows.ravel()], np.r_[clock, rows[order].ravel()]])
    scores, _ = shared_network(agent.weights, agent.recipe.layout, observations)
    assert scores[1] == pytest.approx(scores[0, order])


def test_a_masked_action_is_never_drawn():
    rng = np.random.default_rng(0)
    observations, masks = rng.random((500, 34), np.float32), rng.random((500, 3)) < 0.5
    masks[:, 2] = True
    assert masks[np.arange(500), shipped.home.choose(observations, masks, rng)].all()


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(shipped.FOLDER / "home", tmp_path / "mine")


def test_a_folder_travels_to_a_worker_with_its_weights(folder):
    packed = pickle.dumps(resolve_policy(folder, "home")[0])
    shutil.rmtree(folder)
    env = gym.make(HOME, days=0.2)
    assert mean_return(env, pickle.loads(packed), [0]) == mean_return(env, "ppo", [0])


def test_an_agent_refuses_another_kind_of_env(folder):
    with pytest.raises(ValueError, match="trained on scoutgym/HomeInteraction-v0"):
        make_policy(folder, gym.make(EXPLORE))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda stored: stored.update(format=2), "newer scoutgym"),
        (lambda stored: stored.pop("recipe"), "'recipe' is missing"),
        (lambda stored: stored["recipe"].update(width=8), "does not fit"),
        (lambda stored: stored["recipe"].update(actions="os:system"), "Unknown kind of actions"),
    ],
)
def test_a_bad_description_is_refused(folder, edit, message):
    stored = json.loads((folder / "agent.json").read_text())
    edit(stored)
    (folder / "agent.json").write_text(json.dumps(stored))
    with pytest.raises(ValueError, match=message):
        load_agent(folder)


def test_bad_weights_and_other_folders_are_refused(folder):
    weights = shipped.home.weights | {"score_bias": np.array([np.nan], np.float32)}
    safetensors.numpy.save_file(weights, folder / "weights.safetensors")
    with pytest.raises(ValueError, match="not finite"):
        load_agent(folder)
    (folder / "weights.safetensors").write_bytes(pickle.dumps(weights))
    with pytest.raises(ValueError, match="cannot be read"):
        load_agent(folder)
    with pytest.raises(ValueError, match="has no agent"):
        load_agent(folder.parent)


@pytest.mark.parametrize("policy", ["ppo", "ppo-waypoint"])
def test_the_explorers_drive_an_emulated_robot(policy):
    line = Line(make_emulator("pioneer", "lab", seed=0))
    with gym.make("scoutgym/RealRobot-v0", port=LockstepLink(line), max_steps=8) as env:
        *_, last = play_out(env, make_policy(policy, env, 0), env.reset()[0])
    assert last.info["distance"] > 3
