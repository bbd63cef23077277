"""Recording a policy's episodes as a Minari data set."""

import os
import re
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from ...envs.common.checks import check_number, require_extra
from ..env_registry import simulated_id
from ..episode import play_out
from ..registry import make_policy

if TYPE_CHECKING:
    from minari import MinariDataset
    from minari.data_collector import EpisodeBuffer


def record_dataset(
    dataset_id: str,
    env: str,
    policy: Any,
    *,
    episodes: int = 10,
    seed: int = 0,
    progress: Callable[[range], Iterable[int]] = iter,
    **keywords: Any,
) -> "MinariDataset":
    """Run `policy` on the seeds from `seed` up, and store the episodes as `dataset_id`.

    The id has Minari's form, such as "scoutgym/office/dp-v0". `minari.load_dataset` finds it
    again. An existing data set is never replaced, and an interrupted one keeps its whole episodes.
    """
    require_extra("demos", "minari", "h5py")
    import minari
    from minari.storage import get_dataset_path

    check_number("episodes", episodes, 1, 1_000_000, whole=True)
    check_number("seed", seed, 0, 2**31, whole=True)
    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", dataset_id):
        raise ValueError(f"Write the id {dataset_id!r} with a version, like scoutgym/office/dp-v0.")
    if (path := get_dataset_path(dataset_id)).exists():
        raise FileExistsError(f"{path} already exists. Raise the version in {dataset_id!r}.")
    keywords = {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in keywords.items()
    }
    # Minari stores the keywords as JSON, so that `recover_environment` can make the env again.
    plain = str | int | float | list | tuple | None
    if others := [name for name, value in keywords.items() if not isinstance(value, plain)]:
        raise TypeError(f"A data set cannot hold the value of {others[0]}. Give a name or a path.")

    dataset = None
    with gym.make(simulated_id(env), **keywords) as made:
        for each in progress(range(seed, seed + episodes)):
            episode = _record_episode(made, policy, each)
            if dataset is not None:
                dataset.update_dataset_from_buffer([episode])
                continue
            name = policy if isinstance(policy, str) else getattr(policy, "__name__", "a model")
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", r"`\w+` is set to None")  # author and the like
                dataset = minari.create_dataset_from_buffers(
                    dataset_id,
                    [episode],
                    env=made,
                    algorithm_name=name,
                    description=f"Episodes of {name} in simulation, recorded with scoutgym.",
                    jpeg_encoding=False,  # JPEG would blur the map
                )
    return minari.load_dataset(dataset_id)


def _record_episode(env: gym.Env[Any, Any], policy: Any, seed: int) -> "EpisodeBuffer":
    from minari.data_collector import EpisodeBuffer

    agent = make_policy(policy, env, seed)
    first, info = env.reset(seed=seed)
    steps = [step[:5] for step in play_out(env, agent, first, info)]
    actions, observations, rewards, terminations, truncations = zip(*steps, strict=True)
    return EpisodeBuffer(
        seed=seed,
        observations=_stack([first, *observations]),
        actions=_stack(actions).astype(env.action_space.dtype),
        rewards=list(rewards),
        terminations=list(terminations),
        truncations=list(truncations),
    )


def _stack(values: Any) -> Any:
    if isinstance(values[0], dict):
        return {key: np.array([value[key] for value in values]) for key in values[0]}
    return np.array(values)
