"""Running many policies for the reproductions, and averaging over their seeds."""

import time
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, TypeVar

import gymnasium as gym
import numpy as np
from rich.console import Console
from rich.progress import track

from ....policies.episode import play_out, run_episode
from ....policies.evaluation.comparison.workers import local_workers
from ....policies.registry import make_policy

Key = TypeVar("Key", bound=Hashable)


class Setup(NamedTuple):
    """A policy as `make_policy` reads it, and the env's keywords."""

    policy: str
    keywords: dict[str, Any]


def run_trials(
    env_id: str, trials: Mapping[Key, Setup], seeds: int, jobs: int | None
) -> dict[Key, dict[str, float]]:
    """Each trial's metrics, as means over the seeds from 0."""
    calls = [(key, env_id, *trials[key], seed) for key in trials for seed in range(seeds)]
    runs = defaultdict(list)
    console = Console(stderr=True)
    with local_workers(jobs) as spread:
        done = spread(_run, calls)
        quiet = not console.is_terminal
        bar = track(done, env_id, len(calls), console=console, transient=True, disable=quiet)
        for key, metrics in bar:
            runs[key].append(metrics)
    return {
        key: {name: float(np.mean([run[name] for run in runs[key]])) for name in runs[key][0]}
        for key in trials
    }


def _run(key: Any, env_id: str, policy: str, keywords: dict[str, Any], seed: int) -> Any:
    env = gym.make(f"scoutgym:scoutgym/{env_id}", **keywords)
    score = run_episode(env, make_policy(policy, env, seed), seed)
    days, interactions = score.curves["interactions"]
    return key, score.metrics | {
        "error_on_day_14": np.interp(14, *score.curves["model_error"]),
        "second_half": interactions[-1] - np.interp(round(days[-1]) / 2, days, interactions),
    }


def seconds_per_step(env_id: str, policy: str, **keywords: Any) -> float:
    """The CPU time of a decision and its step, over an episode, once the kernels are compiled."""
    env = gym.make(f"scoutgym/{env_id}", **keywords)
    steps = play_out(env, make_policy(policy, env, 0), env.reset(seed=0)[0])
    next(steps)
    start = time.process_time()
    count = sum(1 for _ in steps)
    return (time.process_time() - start) / count
