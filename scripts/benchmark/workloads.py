"""The work that rows time. Each function sets it up, and returns a function that does a piece."""

import os
import subprocess
import sys
import time
from itertools import count, cycle, islice
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import numpy as np

from ...policies.env_registry import env_id, make_env
from ...policies.episode import play_out
from ...policies.registry import make_policy
from .timing import Timed, Work


def making(env: str, **keywords: Any) -> Work:
    """`gym.make` and the first reset, which load the world or the log."""
    return lambda: make_env(env, **keywords).reset(seed=0)


def resetting(env: str, **keywords: Any) -> Work:
    """`reset`, to a new episode each time."""
    made = make_env(env, **keywords)
    made.reset(seed=0)
    return made.reset


def stepping(env: str, *wrappers: Any, **keywords: Any) -> Work:
    """A whole episode of random actions through `gym.make`, with its reset."""
    made = make_env(env, **keywords)
    for wrapper in wrappers:
        made = wrapper(made)
    made.reset(seed=0)
    actions = _random_actions(made.action_space)

    def work() -> int:
        step, steps, terminated, truncated = made.step, 0, False, False
        made.reset()
        while not (terminated or truncated):
            _, _, terminated, truncated, _ = step(next(actions))
            steps += 1
        return steps

    return work


def team_stepping(robots: int, **keywords: Any) -> Work:
    """The same for a team, counting each robot's steps."""
    episode: Any = stepping("TeamExplore-v0", robots=robots, **keywords)
    return lambda: robots * episode()


def stepping_within(env: str, **keywords: Any) -> Work:
    """Random actions in an episode that is too long to time whole."""
    made = make_env(env, max_steps=10**9, **keywords)
    made.reset(seed=0)
    actions = _random_actions(made.action_space)
    return lambda: sum(1 for _ in map(made.step, islice(actions, 1000)))


def vector_stepping(env: str, envs: int, **keywords: Any) -> Work:
    """Random actions through `gym.make_vec`, until there has been a reset for each env."""
    made = gym.make_vec(env_id(env), envs, **keywords)
    made.reset(seed=0)
    actions = _random_actions(made.action_space, 251)
    made.step(next(actions))

    def work() -> int:
        steps = ended = 0
        while ended < envs:
            _, _, terminated, truncated, _ = made.step(next(actions))
            steps += envs
            ended += int(np.count_nonzero(terminated | truncated))
        made.step(next(actions))  # in which the last of them reset
        return steps + envs - ended

    return work


def deciding(env: str, policy: str, *, per_episode: bool = False, **keywords: Any) -> Work:
    """A policy's whole episode, env and reset included. Counts decisions, or else episodes."""
    made = make_env(env, **keywords)
    agent, seeds = make_policy(policy, made, seed=0), count()

    def work() -> int:
        observation, _ = made.reset(seed=next(seeds))
        decisions = sum(1 for _ in play_out(made, agent, observation))
        return 1 if per_episode else decisions

    return work


def thinking(env: str, policy: str, after: int, **keywords: Any) -> Work:
    """A policy's decisions alone, once the env has taken `after` random steps to learn from."""
    made = make_env(env, **keywords)
    agent, actions = make_policy(policy, made, seed=0), _random_actions(made.action_space)
    observation, _ = made.reset(seed=0)
    agent.reset()
    for _ in range(after):
        observation = made.step(next(actions))[0]

    def work() -> Timed:
        nonlocal observation
        start = time.process_time()
        action = agent.act(observation)
        timed = Timed(1, time.process_time() - start)
        observation, _, terminated, truncated, _ = made.step(action)
        if terminated or truncated:
            observation, _ = made.reset()
            agent.reset()
        return timed

    return work


def rendering(env: str, **keywords: Any) -> Work:
    """A random step and its `rgb_array` frame."""
    made = make_env(env, render_mode="rgb_array", **keywords)
    made.reset(seed=0)
    actions = _random_actions(made.action_space)

    def work() -> None:
        if any(made.step(next(actions))[2:4]):
            made.reset()
        made.render()

    return work


def reporting(env: str, episodes: int) -> Work:
    """Reading stored episodes, and writing `results.csv` and `report.html` from them."""
    from ...policies.evaluation.comparison.results import load_results
    from ...policies.evaluation.comparison.run import compare
    from ...policies.evaluation.reports.page import write_report

    folder = TemporaryDirectory()
    compare(env, episodes=episodes, out=folder.name, jobs=1, quiet=True)

    def work() -> None:
        results = load_results(folder.name)
        results.write_csv()
        write_report(results)

    return work


def process(code: str, *, cold: bool = False) -> Work:
    """A new Python process that runs `code`. A `cold` one has no compiled kernels to load."""

    def work() -> None:
        with TemporaryDirectory() as folder:
            cache = {"NUMBA_CACHE_DIR": folder} if cold else {}
            python(code, folder, MINARI_DATASETS_PATH=folder, **cache)

    return work


def command(*arguments: str, cold: bool = False) -> Work:
    """The `scoutgym` command, in an empty folder."""
    return process(f"from scoutgym.scripts.cli import main; main({list(arguments)})", cold=cold)


def first_step(env: str, *, cold: bool = False) -> Work:
    """A new process, from its start to the end of its first step."""
    return process(
        f"import gymnasium, scoutgym; env = gymnasium.make({env_id(env)!r}); env.reset(seed=0);"
        "env.step(env.action_space.sample()); import os; os._exit(0)",  # without Python's teardown
        cold=cold,
    )


def importing() -> Work:
    """`import scoutgym` in a new process that has imported gymnasium."""
    code = "import gymnasium, time; t = time.perf_counter(); import scoutgym;"
    return lambda: Timed(1, float(python(f"{code} print(time.perf_counter() - t)")))


def peak_memory(code: str) -> float:
    """The most memory, in MB, that a new process holds while it runs `code`."""
    # Not getrusage, whose peak starts from that of the parent.
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    if sys.platform != "linux":
        raise OSError("Memory is measured on Linux only.")
    return int(python(f"from {__name__} import *\n{code}\n{peak}").split()[-1]) * 1024 / 1e6


def vector_memory(env: str, envs: int) -> float:
    """The MB that each further env of a vector env takes, at the fullest of its episode."""
    vector_stepping(env, 1)  # or compiling might be the peak
    one, many = (peak_memory(f"vector_stepping({env!r}, {n})()") for n in (1, envs + 1))
    return (many - one) / envs


def python(code: str, folder: str | None = None, **variables: str) -> str:
    """What a new Python process prints when it runs `code`."""
    run = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | variables,
    )
    if run.returncode:
        raise ChildProcessError(run.stderr.strip().rpartition("\n")[2])
    return run.stdout


def _random_actions(space: gym.Space[Any], length: int = 4099) -> Any:
    """Drawn beforehand: `space.sample` takes longer than a fast step."""
    space.seed(0)
    samples = [space.sample() for _ in range(length)]
    return cycle([sample if np.ndim(sample) else int(sample) for sample in samples])
