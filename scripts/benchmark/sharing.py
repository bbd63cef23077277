"""How much two processes that run a policy slow each other."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

from ...policies import make_policy
from ...policies.env_registry import make_env
from ...policies.episode import play_out

_TURNS, _SECONDS = 3, 0.3


def side_by_side(env: str, policy: str) -> float:
    """The speed of each of two processes, over that of one alone, in alternating turns."""

    def speed(processes: int) -> float:
        running = [each.submit(_steps_a_second, env, policy) for each in _processes()[:processes]]
        return sum(each.result() for each in running) / processes

    speed(2)  # loads the kernels
    alone, shared = zip(*((speed(1), speed(2)) for _ in range(_TURNS)), strict=True)
    return sum(shared) / sum(alone)


@cache
def _processes() -> list[ProcessPoolExecutor]:
    """Plain ones, like a user's: joblib's would come with their libraries' threads limited."""
    return [ProcessPoolExecutor(1, get_context("spawn")) for _ in range(2)]


def _steps_a_second(env: str, policy: str) -> float:
    """Over whole episodes, each the same."""
    made, steps, start = make_env(env), 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < _SECONDS:
        agent = make_policy(policy, made, seed=0)
        steps += sum(1 for _ in play_out(made, agent, made.reset(seed=0)[0]))
    return steps / seconds
