"""The comparison that section 5 leaves for later: the networks against an occupancy grid."""

import math
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from PIL import Image

from ....envs.sonar.mapping import MAPPERS
from ....policies.episode import play_out
from ....policies.evaluation.scorecards.portrait import portrait
from ....policies.registry import make_policy
from ..claims import Findings
from .position import OFFICES_PER_SEED, explorer_env, side_by_side


def shared_path(leader: str, seed: int, **keywords: Any) -> tuple[list[Any], list[dict[str, Any]]]:
    """An env for each mapper after the same moves and scans, which `dp` chose on `leader`'s map.

    Also returns each step's `info`.
    """
    envs = {mapper: explorer_env(mapper=mapper, **keywords) for mapper in MAPPERS}
    starts = {mapper: env.reset(seed=seed) for mapper, env in envs.items()}
    observation, info = starts[leader]
    infos = [info]
    for step in play_out(envs[leader], make_policy("dp", envs[leader], seed), observation):
        infos.append(step.info)
        for follower in envs.keys() - {leader}:
            envs[follower].step(step.action)
    return list(envs.values()), infos


def trial(leader: str, seed: int, keywords: dict[str, Any]) -> list[float]:
    """Seconds to 90% coverage, collisions per 100 m, and each mapper's accuracy."""
    envs, infos = shared_path(leader, seed, **keywords)
    seconds = next((info["time"] for info in infos if info["coverage"] >= 0.9), math.inf)
    bumps = 100 * infos[-1]["collisions"] / max(infos[-1]["distance"], 1)
    return [seconds, bumps, *(env.map_accuracy() for env in envs)]


def reproduce(seeds: int = 5, jobs: int | None = None, **keywords: Any) -> Findings:
    """Explore offices with each mapper, while the other maps the same path."""
    offices, figure = seeds * OFFICES_PER_SEED, both_maps(**keywords)
    runs = Parallel(jobs or -1)(
        delayed(trial)(leader, seed, keywords) for leader in MAPPERS for seed in range(offices)
    )
    results = np.array(runs).reshape(len(MAPPERS), offices, -1)
    accuracies = results[:, :, 2:].reshape(-1, len(MAPPERS))
    header = "Map accuracy", "Better map", "90% coverage", "Time to it", "Collisions per 100 m"
    table = [["Mapper", *header]]
    for index, mapper in enumerate(MAPPERS):
        seconds, bumps = results[index, :, :2].T
        table.append(
            [
                mapper,
                f"{accuracies[:, index].mean():.1%}",
                f"{(accuracies.argmax(axis=1) == index).sum()} of {len(accuracies)}",
                f"{np.isfinite(seconds).mean():.0%}",
                f"{np.median(seconds):,.0f} s",
                f"{bumps.mean():.1f}",
            ]
        )
    method = (
        f"dp explores {offices} offices with each mapper and exact odometry, and both mappers map "
        "every path from the same scans. Accuracy is the mean of the shares of free and of blocked "
        "cells that are right. The time is the median, in simulated seconds."
    )
    title = "Thrun, section 5: the networks against an occupancy grid"
    return Findings(title, method, [table], figures={"mappers.png": figure})


def both_maps(seed: int = 0, **keywords: Any) -> Image.Image:
    """What each mapper makes of one path."""
    envs, infos = shared_path(MAPPERS[0], seed, **keywords)
    poses = [info["true_pose"] for info in infos]
    maps = [portrait(env.simulation, poses, []) for env in envs]
    return side_by_side(dict(zip(MAPPERS, maps, strict=True)))
