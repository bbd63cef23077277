"""Envs by name, as the commands make them."""

from pkgutil import resolve_name
from typing import Any

import gymnasium as gym

from ..envs.common.checks import unknown
from .foreign import find_module
from .registry import SONAR_TASKS, parse_value


def env_id(name: str) -> str:
    """The registered id of "SonarExplore-v0", with or without its namespace and version."""
    if ":" in name:  # Gymnasium's form for an env that a module registers
        return name
    ours = {spec.id: spec for spec in gym.registry.values() if spec.namespace == "scoutgym"}
    for full, spec in ours.items():
        if name.lower().removeprefix("scoutgym/") in (
            spec.name.lower(),
            f"{spec.name.lower()}-v{spec.version}",
        ):
            return full
    if name in gym.registry:
        return name
    raise ValueError(unknown("env", name, [full.removeprefix("scoutgym/") for full in ours]))


def simulated_id(name: str) -> str:
    """Like `env_id`, for work that must never drive a real robot."""
    if not isinstance(name, str):
        raise TypeError('Give the env by its id, such as "SonarExplore-v0", and its keywords.')
    full = env_id(name)
    bare = full.rpartition(":")[2]
    if bare.startswith("scoutgym/Real") or (
        bare in gym.registry and gym.spec(bare).nondeterministic
    ):
        command = "patrol" if "Patrol" in bare else "rollout"
        raise ValueError(f"{name} cannot repeat a seed. Run it with `scoutgym {command}`.")
    return full


def make_env(name: str, **keywords: Any) -> gym.Env[Any, Any]:
    """`gym.make`, for the episodes that `compare` runs.

    A sonar env takes `start` as well, the pose of every reset, and deals the plans of a set.
    """
    full = env_id(name)
    if not keywords.keys() & {"start", "world"} or task_of_id(full) not in SONAR_TASKS:
        return gym.make(full, **keywords)
    start = keywords.pop("start", None)
    env = gym.make(full, **keywords)
    return _Placed(env, start) if start is not None or len(_plans(env)) > 1 else env


def _plans(env: Any) -> Any:
    return env.unwrapped.simulation.conditions.plans


def task_of_id(full: str) -> str | None:
    """The task of a registered env, without making it."""
    module, _, registered = full.rpartition(":")
    if module:
        find_module(module)
    maker = gym.spec(registered).entry_point
    return getattr(resolve_name(maker) if isinstance(maker, str) else maker, "task", None)


class _Placed(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], start: Any) -> None:
        super().__init__(env)
        self.start = parse_value(start) if isinstance(start, str) else start

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        plan = {} if seed is None else {"world": _plans(self).dealt(seed)}
        return self.env.reset(seed=seed, options={"start": self.start} | plan | (options or {}))
