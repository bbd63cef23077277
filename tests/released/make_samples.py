"""Write a small sample of every stored format, and what the release itself read from each.

It made the folder 0.1.0, under that release (commit 6752540). Never make those samples again: they
stand for what users have. Give a new release a folder of its own:

    python tests/released/make_samples.py tests/released/VERSION
"""

import json
import os
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.envs.sonar.networks import save_networks
from scoutgym.envs.sonar.training import train_networks
from scoutgym.envs.sonar.worlds import make_world
from scoutgym.policies import compare, make_policy, record_dataset
from scoutgym.policies.sonar.foresight_training import save_foresight, train_foresight
from scoutgym.policies.training.run import train
from scoutgym.robot.emulation.line import Faults, Line
from scoutgym.robot.emulation.server import LockstepLink
from scoutgym.wrappers.rollout import RecordRollout, replay

EXPLORE, NAVIGATE = "scoutgym/SonarExplore-v0", "scoutgym/SonarNavigate-v0"
HOME, CARE_SITE = "scoutgym/HomeInteraction-v0", "scoutgym/CareSiteInteraction-v0"
SITE = """\
name: A small clinic
version: 1
start: desk
nodes:
  "007": {x: 0, y: 9}
  desk: {x: 0, y: 0, tags: [staffed]}
  café: {x: 14, y: 3, tags: [staffed]}
  ward 2: {x: 40, y: 3}
edges:
  - [desk, café, 100]
  - [desk, "007", 45]
  - {from: café, to: ward 2, minutes: 2.5}
  - {from: ward 2, to: desk, one_way: true}
"""
LAB, HOUR = {"world": "lab", "max_steps": 12}, {"days": 0.05}
TINY = {"steps": 128, "envs": 4, "width": 4, "stagger": 4, "evaluations": 2, "episodes": 1}
PPO = TINY | {"n_steps": 16, "batch_size": 16, "n_epochs": 2}
REPLAY = TINY | {"learning_starts": 32, "batch_size": 16, "buffer_size": 500, "train_freq": 4}
AGENTS = {
    "home-dqn": (HOME, HOUR, REPLAY | {"algorithm": "dqn"}),
    "care-site-ppo": (CARE_SITE, HOUR | {"site": "site.yaml"}, PPO),
    "discrete-ppo": (EXPLORE, LAB, PPO),
    "continuous-ppo": (EXPLORE, LAB, PPO | {"actions": "continuous", "utility": True, "width": 2}),
    "waypoint-ppo": (EXPLORE, LAB, PPO | {"actions": "waypoint"}),
    "navigate-sac": (NAVIGATE, LAB, REPLAY | {"algorithm": "sac", "width": 2}),
}
POINTS = np.random.default_rng(0).uniform(-2.5, 2.5, (60, 2)).round(2).tolist()


def episode(env, policy):
    """Run seed 0 to its end, and give the actions."""
    agent, actions, done = make_policy(policy, env, 0), [], False
    observation, _ = env.reset(seed=0)
    agent.reset()
    while not done:
        actions.append(agent.act(observation))
        observation, _, terminated, truncated, _ = env.step(actions[-1])
        done = terminated or truncated
    return np.array(actions).tolist()


def believed(env):
    return [[x, y, *np.round(env.unwrapped.map.query(x, y), 4).tolist()] for x, y in POINTS]


def main():
    Path("site.yaml").write_text(SITE, encoding="utf-8")
    site = gym.make(CARE_SITE, site="site.yaml", **HOUR)
    site.reset(seed=0)
    route = [2, 3, 0, 1, 3, 2, 0]
    expected = {"site": [[node, site.step(node)[4]["time"]] for node in route]}

    for name, env, policies, keywords in (
        ("sonar", EXPLORE, ["dp", "random"], LAB),
        ("interaction", HOME, ["greedy,stay=true", "oracle"], HOUR),
    ):
        results = compare(env, policies, episodes=2, out=name, jobs=1, quiet=True, **keywords)
        Path(name, "report.html").unlink()  # nothing reads it
        for table in ("summary", "differences"):
            getattr(results, table)().to_csv(f"{name}-{table}.csv", index=False)

    expected["agents"] = {}
    for name, (env, keywords, choices) in AGENTS.items():
        train(env, f"agents/{name}", keywords=keywords, **choices)
        shutil.rmtree(f"agents/{name}/tensorboard")
        for extra in ("curve.png", ".lock"):
            Path("agents", name, extra).unlink(missing_ok=True)
        actions = episode(gym.make(env, **keywords), f"agents/{name},deterministic=true")
        run = {"env": env, "keywords": keywords, "choices": choices}
        expected["agents"][name] = run | {"actions": actions}

    expected["rollouts"] = {}
    for driver in ("pioneer", "arduino"):
        link = LockstepLink(Line(make_emulator(driver, "lab"), Faults(), seed=0))
        robot = gym.make("scoutgym/RealRobot-v0", port=link, driver=driver, max_steps=5)
        with RecordRollout(robot, f"rollouts/{driver}") as env:
            episode(env, "dp")
        again = replay(f"rollouts/{driver}", position_control=False)
        expected["rollouts"][driver] = believed(again)

    save_networks(train_networks(1, buildings=4, steps=150), "networks.json")
    env = gym.make(EXPLORE, networks="networks.json", **LAB)
    expected["networks"] = {"actions": episode(env, "random"), "map": believed(env)}

    save_foresight(train_foresight(1, episodes=1, steps=[15]), "foresight.safetensors")
    env = gym.make(EXPLORE, **LAB)
    expected["foresight"] = episode(env, "lookahead,foresight=foresight.safetensors")

    env.unwrapped.save_map("map.yaml")
    plan = make_world("map.yaml")(np.random.default_rng(0))
    np.savez_compressed("map.npz", cells=plan.cells, origin=plan.origin, resolution=plan.resolution)

    os.environ["MINARI_DATASETS_PATH"] = str(Path("minari").resolve())
    record_dataset("lab-v0", EXPLORE, "dp", episodes=1, world="lab", max_steps=2)
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    os.chdir(sys.argv[1])
    main()
