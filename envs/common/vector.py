"""The base of the native vector envs: seeding, autoreset, time limits and threads."""

import os
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from .checks import check_choice, check_number

MAX_ENVS = 65_536
MAX_BYTES = 8 * 2**30
"""The most memory that the envs of one batch may take."""
MAX_THREADS = 256

Flags = NDArray[np.bool_]


class NativeVectorEnv(VectorEnv, ABC):
    """Steps a whole batch in compiled code, and behaves like Gymnasium's SyncVectorEnv.

    A subclass keeps each env's state in arrays, calls `set_spaces`, and writes the five abstract
    methods. Results do not depend on the number of threads.

    Args:
        num_envs: at most MAX_ENVS.
        max_episode_steps: truncate after this many steps, as Gymnasium's TimeLimit does.
        threads: how many share the batch. By default every core that has enough to do.
        autoreset_mode: Gymnasium's NEXT_STEP, SAME_STEP or DISABLED, as the enum or its value.
        render_mode: None or one of `metadata["render_modes"]`.
    """

    task: ClassVar[str]
    envs_per_thread: ClassVar[int] = 1
    """By default no thread gets fewer: waking one costs about 50 µs."""

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        check_number("num_envs", num_envs, 1, MAX_ENVS, whole=True)
        if max_episode_steps is not None:
            check_number("max_episode_steps", max_episode_steps, 1, whole=True)
        if threads is None:
            threads = min(_cores(), max(num_envs // self.envs_per_thread, 1), MAX_THREADS)
        check_number("threads", threads, 1, MAX_THREADS, whole=True)
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata.get("render_modes", ()))

        self.num_envs, self.threads = int(num_envs), int(min(threads, num_envs))
        self.max_episode_steps, self.render_mode = max_episode_steps, render_mode
        self.metadata = self.metadata | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        bounds = np.linspace(0, self.num_envs, self.threads + 1).astype(int).tolist()
        self._slices = [slice(*pair) for pair in pairwise(bounds)]
        self._generators: list[Any] = [None] * self.num_envs
        self._seeds = [-1] * self.num_envs
        self._steps = np.zeros(self.num_envs, np.int64)
        self._ended = np.zeros(self.num_envs, bool)
        self._started = False

    def set_spaces(self, observation: gym.Space[Any], action: gym.Space[Any]) -> None:
        """Declare one env's spaces, and with them the batch's."""
        self.single_observation_space, self.single_action_space = observation, action
        self.observation_space = batch_space(observation, self.num_envs)
        self.action_space = batch_space(action, self.num_envs)

    def check_memory(self, bytes_each: int) -> None:
        """Refuse a batch that would take more than MAX_BYTES. Call it before allocating."""
        if self.num_envs * bytes_each > MAX_BYTES:
            raise ValueError(
                f"{self.num_envs:,} envs would take {self.num_envs * bytes_each / 2**30:,.1f} GiB, "
                f"and the limit is {MAX_BYTES // 2**30}. Use at most {MAX_BYTES // bytes_each:,}."
            )

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """When an env that has ended starts again. It can be set at any time."""
        return self.metadata["autoreset_mode"]

    @autoreset_mode.setter
    def autoreset_mode(self, mode: AutoresetMode) -> None:
        self.metadata["autoreset_mode"] = AutoresetMode(mode)

    @abstractmethod
    def _reset_env(self, index: int, rng: np.random.Generator, options: dict[str, Any]) -> None:
        """Start an episode in one env, drawing from `rng` just what the single env draws."""

    @abstractmethod
    def _checked(self, actions: Any) -> NDArray[Any]:
        """The actions as the kernels want them, or a ValueError. Leave the caller's unchanged."""

    @abstractmethod
    def _step_envs(
        self, envs: slice, actions: NDArray[Any], active: Flags
    ) -> tuple[NDArray[np.float64], Flags, Flags]:
        """Step those of `envs` that are `active`; return rewards, terminations and truncations.

        All arrays cover just that slice, and the results of inactive envs are ignored. Other
        threads step other slices meanwhile, so the work belongs in a kernel.
        """

    @abstractmethod
    def _observations(self) -> Any:
        """Every env's observation, in fresh arrays."""

    @abstractmethod
    def _infos(self) -> dict[str, Any]:
        """Every env's info, as a fresh array for each key."""

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`.

        `seed` is a list with one for each env, or a number to which env i adds i.
        """
        options = dict(options or {})
        chosen = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise ValueError(f"reset_mask must hold True or False for {self.num_envs} envs.")
        if not (self._started or chosen.all()):
            raise gym.error.ResetNeeded("The first reset must cover every env.")
        if np.ndim(seed) == 0:
            seed = [None if seed is None else seed + index for index in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise ValueError(f"Give one seed, or one for each of the {self.num_envs} envs.")
        for index in np.flatnonzero(chosen).tolist():
            if seed[index] is not None or self._generators[index] is None:
                number = int(seed[index]) if isinstance(seed[index], np.integer) else seed[index]
                self._generators[index], self._seeds[index] = seeding.np_random(number)
        self._restart(chosen, options)
        self._started = True
        return self._observations(), _with_masks(self._infos(), chosen)

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        """Step every env, and restart those that have ended as `autoreset_mode` says."""
        if not self._started:
            raise gym.error.ResetNeeded("Call reset() before step().")
        actions, resting = self._checked(actions), self._ended.copy()
        if self.autoreset_mode == AutoresetMode.DISABLED and resting.any():
            raise gym.error.ResetNeeded('Reset the envs that ended: options={"reset_mask": ended}.')
        active = ~resting
        rewards, terminated, truncated = self._step_slices(actions, active)
        self._steps += 1
        if self.max_episode_steps is not None:
            truncated |= self._steps >= self.max_episode_steps
        if resting.any():
            rewards[resting], terminated[resting], truncated[resting] = 0.0, False, False
            self._restart(resting, {})
        self._ended = terminated | truncated
        final = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._ended.any():
            final = self._final_info()
            self._restart(self._ended.copy(), {})
        infos = _with_masks(self._infos(), np.ones(self.num_envs, bool)) | final
        return self._observations(), rewards, terminated, truncated, infos

    def _step_slices(self, actions: NDArray[Any], active: Flags) -> list[NDArray[Any]]:
        own, *others = [(envs, actions[envs], active[envs]) for envs in self._slices]
        futures = [_pool(os.getpid()).submit(self._step_envs, *job) for job in others]
        try:
            results = [self._step_envs(*own)]
            for job, future in zip(others, futures, strict=True):
                # On a busy machine a thread may not have woken yet. Do its work, rather than wait.
                results.append(self._step_envs(*job) if future.cancel() else future.result())
        except BaseException:
            wait(futures)  # or they would write on while the caller handles the error
            raise
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]

    def _restart(self, chosen: Flags, options: dict[str, Any]) -> None:
        for index in np.flatnonzero(chosen).tolist():
            self._reset_env(index, self._generators[index], options)
        self._steps[chosen], self._ended[chosen] = 0, False

    def _final_info(self) -> dict[str, Any]:
        observations, last = self._observations(), np.full(self.num_envs, None, object)
        for index in np.flatnonzero(self._ended):
            if isinstance(observations, dict):
                last[index] = {key: batch[index].copy() for key, batch in observations.items()}
            else:
                last[index] = observations[index].copy()
        final = {"final_obs": last, "final_info": _with_masks(self._infos(), self._ended)}
        return _with_masks(final, self._ended)

    @property
    def np_random(self) -> tuple[np.random.Generator, ...]:  # pyright: ignore
        """Each env's generator."""
        return tuple(self._generators)

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # pyright: ignore
        """Each env's seed."""
        return tuple(self._seeds)


def _with_masks(info: dict[str, Any], present: Flags) -> dict[str, Any]:
    """Gymnasium pairs each key with one that says which envs have it."""
    return info | {f"_{key}": present.copy() for key in info}


def _cores() -> int:
    """Those that this process may use, which under a scheduler are not all of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork inherits none of the threads. They start on demand."""
    return ThreadPoolExecutor(MAX_THREADS, f"scoutgym-{process}")
