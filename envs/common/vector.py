"""The base of the native vector envs: seeding, autoreset, time limits and threads."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from inspect import ismethod
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from .checks import check_choice, check_number
from .threads import Queue, cores, share

MAX_ENVS = 65_536
MAX_BYTES = 8 * 2**30
"""The most memory that the envs of one batch may take."""
MAX_THREADS = 256

Flags = NDArray[np.bool_]


class NativeVectorEnv(VectorEnv, ABC):
    """Steps a whole batch in compiled code, and behaves like Gymnasium's SyncVectorEnv.

    A subclass keeps each env's state in arrays, calls `set_spaces`, and writes the six abstract
    methods. Results do not depend on the number of threads.

    Args:
        num_envs: at most MAX_ENVS.
        max_episode_steps: truncate after this many steps, as Gymnasium's TimeLimit does.
        threads: how many share the batch. By default every core that has enough to do.
        autoreset_mode: Gymnasium's NEXT_STEP, SAME_STEP or DISABLED, as the enum or its value.
        render_mode: None or one of `metadata["render_modes"]`.
    """

    task: str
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
            threads = min(cores(), max(num_envs // self.envs_per_thread, 1), MAX_THREADS)
        check_number("threads", threads, 1, MAX_THREADS, whole=True)
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata.get("render_modes", ()))

        self.num_envs, self.threads = int(num_envs), int(min(threads, num_envs))
        self.max_episode_steps, self.render_mode = max_episode_steps, render_mode
        self.metadata = self.metadata | {"autoreset_mode": AutoresetMode(autoreset_mode)}
        self._everyone = np.ones(self.num_envs, bool)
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
    def _work(self, actions: NDArray[Any], active: Flags) -> Callable[[Queue], Any]:
        """A call of a kernel that claims envs from a queue, and steps those that are `active`.

        It must leave the others alone: they are being reset meanwhile.
        """

    @abstractmethod
    def _outcomes(self) -> tuple[NDArray[np.float64], Flags, Flags]:
        """Rewards, terminations and truncations, in fresh arrays. Inactive envs' are ignored."""

    @abstractmethod
    def _observations(self) -> Any:
        """Every env's observation, in fresh arrays."""

    @abstractmethod
    def _infos(self) -> dict[str, Any]:
        """Every env's info, as a fresh array for each key."""

    def _reset_infos(self, chosen: Flags) -> dict[str, Any]:
        """What only a reset's info holds, as an array for each key. Only the `chosen` count."""
        return {}

    def _change(self, name: str, values: list[Any]) -> None:
        """Give each env its value of a setting from its next reset on, or refuse them all."""
        raise ValueError(f"This env's {name} is fixed when it is made. Give it to gym.make_vec.")

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Each env's attribute or setting, or the result of its method, as in Gymnasium's."""
        if name in ("reset", "step", "close"):
            raise ValueError(f"Use the vector env's own {name}().")
        if name in ("np_random", "np_random_seed"):
            return getattr(self, name)
        if envs := getattr(self, "envs", None):
            found = (getattr(env if hasattr(env, name) else env.settings, name) for env in envs)
            return tuple(each(*arguments, **keywords) if ismethod(each) else each for each in found)
        owner = self if hasattr(self, name) else getattr(self, "settings", self)
        shared = getattr(owner, name)
        return tuple(
            shared(*arguments, **keywords) if ismethod(shared) else [shared] * self.num_envs
        )

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Each env's attribute or setting."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Change a setting, from each env's next reset on. A list or a tuple has one for each."""
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(
                f"A list or a tuple holds a {name} for each of the {self.num_envs} envs. To give "
                f"them all one range or set, write [value] * {self.num_envs}."
            )
        self._change(name, list(values))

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
        return self._observations(), _with_masks(self._infos() | self._reset_infos(chosen), chosen)

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        """Step every env, and restart those that have ended as `autoreset_mode` says."""
        if not self._started:
            raise gym.error.ResetNeeded("Call reset() before step().")
        actions, resting, mode = self._checked(actions), self._ended.copy(), self.autoreset_mode
        restarting = np.count_nonzero(resting)
        if restarting and mode is AutoresetMode.DISABLED:
            raise gym.error.ResetNeeded('Reset the envs that ended: options={"reset_mask": ended}.')
        self._steps += 1
        work = self._work(actions, ~resting)
        share(work, self.num_envs, self.threads, lambda: restarting and self._restart(resting, {}))
        rewards, terminated, truncated = self._outcomes()
        if self.max_episode_steps is not None:
            truncated |= self._steps >= self.max_episode_steps
        if restarting:
            rewards[resting], terminated[resting], truncated[resting] = 0.0, False, False
        self._ended = terminated | truncated
        final = {}
        if mode is AutoresetMode.SAME_STEP and self._ended.any():
            final = self._final_info()
            resting, restarting = self._ended.copy(), True
            self._restart(resting, {})
        infos = _with_masks(self._infos(), self._everyone) | final
        if restarting:
            infos |= _with_masks(self._reset_infos(resting), resting)
        return self._observations(), rewards, terminated, truncated, infos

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
    return info | {"_" + key: present.copy() for key in info}
