"""Seeded walks through the sonar envs. Under the release it made 0.1.0/walks.npz:

python tests/released/make_walks.py tests/released/VERSION
"""

import sys

import gymnasium as gym
import numpy as np

WALKS = [
    ("SonarExplore-v0", {}),
    ("SonarExplore-v0", {"world": "lab", "people": 3, "reflex": True}),
    ("SonarExplore-v0", {"world": "home", "body": "pioneer", "odometry": "drift"}),
    ("SonarExplore-v0", {"world": "warehouse", "body": "arduino", "mapper": "log-odds"}),
    ("SonarNavigate-v0", {"return_home": True}),
]


def walk(number):
    """What 40 random steps give: the truth, the rewards, and the last picture of the map."""
    name, keywords = WALKS[number]
    env, truth, rewards = gym.make(f"scoutgym:scoutgym/{name}", **keywords), [], []
    env.reset(seed=number)
    for action in np.random.default_rng(number).uniform(-1, 1, (40, 2)).astype(np.float32):
        observation, reward, *_, info = env.step(action)
        figures = [info[key] for key in ("coverage", "time", "distance", "collisions")]
        truth.append([*info["true_pose"], *figures, *observation["sonar"], *observation["pose"]])
        rewards.append(reward)
    parts = {"truth": np.float32(truth), "rewards": np.float32(rewards), "map": observation["map"]}
    return {f"{key}-{number}": part for key, part in parts.items()}


if __name__ == "__main__":
    walks = {key: part for number in range(len(WALKS)) for key, part in walk(number).items()}
    np.savez_compressed(f"{sys.argv[1]}/walks.npz", **walks)
