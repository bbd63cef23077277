"""What Stable-Baselines3 needs to train on the vector envs. This module needs the extra `rl`."""
# ruff: noqa: E402

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward
from numpy.typing import NDArray

from ..envs.common.checks import require_extra

require_extra("rl", "stable_baselines3")

import torch
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv

Info = dict[str, Any]


class SB3VecEnv(VecEnv):
    """A Gymnasium vector env, wrapped or not, as a Stable-Baselines3 `VecEnv`.

    An env that ends restarts in the same step, with `terminal_observation` and
    `TimeLimit.truncated` in its info. Wrap this in SB3's `VecMonitor` for episode statistics.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if not isinstance(envs, VectorEnv):
            raise TypeError(
                "SB3VecEnv takes a vector env, from gym.make_vec. SB3 takes the others."
            )
        if envs.metadata.get("autoreset_mode") == AutoresetMode.SAME_STEP:
            raise ValueError("SB3VecEnv restarts the envs itself: leave out autoreset_mode.")
        self._layers: list[Any] = [envs]
        while isinstance(self._layers[-1], VectorWrapper):
            self._layers.append(self._layers[-1].env)
        if any(isinstance(layer, NormalizeObservation) for layer in self._layers):
            raise ValueError(
                "Gymnasium's NormalizeObservation cannot restart single envs, as SB3 needs. "
                "Leave it out, and use SB3's own: VecNormalize(SB3VecEnv(envs))."
            )
        self.envs, self._actions = envs, np.empty(0)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        """Reset every env, with the seeds from `seed` and the options from `set_options`."""
        if any(options != self._options[0] for options in self._options):
            raise ValueError("All envs of a vector env take the same reset options.")
        seeds: Any = self._seeds
        observations, infos = self.envs.reset(seed=seeds, options=self._options[0] or None)
        self.reset_infos = _rows(infos, self.num_envs)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        """Note the actions."""
        self._actions = actions

    def step_wait(self) -> tuple[Any, NDArray[np.float32], NDArray[np.bool_], list[Info]]:
        """Step every env, and restart those that end."""
        observations, rewards, terminated, truncated, batched = self.envs.step(self._actions)
        infos, ended = _rows(batched, self.num_envs), terminated | truncated
        if ended.any():
            last = observations
            # Any reset makes NormalizeReward forget the returns of all envs.
            scalers = [layer for layer in self._layers if isinstance(layer, NormalizeReward)]
            returns = [scaler.accumulated_reward * ~ended for scaler in scalers]
            observations, batched = self.envs.reset(options={"reset_mask": ended})
            for scaler, kept in zip(scalers, returns, strict=True):
                scaler.accumulated_reward = kept
            fresh = _rows(batched, self.num_envs)
            for index in np.flatnonzero(ended):
                infos[index]["terminal_observation"] = _row(last, index)
                infos[index]["TimeLimit.truncated"] = not terminated[index]
                self.reset_infos[index] = fresh[index]
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        """Close the vector env."""
        self.envs.close()

    def get_images(self) -> Sequence[Any]:
        """A picture of each env."""
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """An attribute that the vector env's envs share, or else each one's own."""
        if owner := self._owner(attr_name):
            return [getattr(owner, attr_name) for _ in self._get_indices(indices)]
        return self._of(self._layers[-1].get_attr(attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Change a setting, such as `people` or `world`, from each env's next reset on."""
        envs, chosen = self._layers[-1], {*self._of(range(self.num_envs), indices)}
        old = enumerate(envs.get_attr(attr_name))
        envs.set_attr(attr_name, [value if index in chosen else each for index, each in old])

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **keywords: Any) -> Any:
        """Call each env's method, or one that answers for all, like `action_masks`."""
        if owner := self._owner(method_name):
            return self._of(getattr(owner, method_name)(*args, **keywords), indices)
        if indices is None:
            return list(self._layers[-1].call(method_name, *args, **keywords))
        chosen = self._of(self._layers[-1].envs, indices)
        return [env.get_wrapper_attr(method_name)(*args, **keywords) for env in chosen]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        """False: a native vector env holds no single envs to wrap."""
        return [False for _ in self._get_indices(indices)]

    def _owner(self, name: str) -> VectorEnv | None:
        return next((layer for layer in self._layers if hasattr(layer, name)), None)

    def _of(self, values: Sequence[Any], indices: Any) -> list[Any]:
        return [values[index] for index in self._get_indices(indices)]


def _row(batch: Any, index: Any) -> Any:
    if isinstance(batch, dict):
        return {key: _row(part, index) for key, part in batch.items() if not key.startswith("_")}
    return batch[index]


def _rows(infos: Info, size: int) -> list[Info]:
    """Gymnasium's dictionary of arrays, as a dictionary for each env."""
    keys = [key for key in infos if not key.startswith("_")]
    lines = zip(*(_column(infos[key], size) for key in keys), strict=True) if keys else [()] * size
    rows = [*map(dict, map(zip, repeat(keys), lines))]
    for key in keys:
        if f"_{key}" in infos and np.count_nonzero(infos[f"_{key}"]) < size:
            for index in np.flatnonzero(~infos[f"_{key}"]):
                del rows[index][key]
    return rows


def _column(values: Any, size: int) -> Any:
    if isinstance(values, dict):
        return [_row(values, index) for index in range(size)]
    return values.tolist() if values.ndim == 1 else values


class DiscountByTime(BaseCallback):
    """Makes PPO or A2C use each step's `info["discount"]`, from `TimeDiscount`, as its gamma."""

    def _on_training_start(self) -> None:
        if not isinstance(self.model, OnPolicyAlgorithm) or self.model.gamma != 1:
            raise ValueError(
                "DiscountByTime needs PPO or A2C with gamma=1. "
                "For DQN and SAC, pass replay_buffer_class=TimedReplayBuffer."
            )

    def _on_rollout_start(self) -> None:
        self._discounts, self._rewards = [], []

    def _on_step(self) -> bool:
        self._discounts.append(_discounts(self.locals["infos"]))
        self._rewards.append(self.locals["rewards"].copy())
        return True

    def _on_rollout_end(self) -> None:
        buffer, values = self.locals["rollout_buffer"], self.locals["values"]
        discounts, earned = np.array(self._discounts), np.array(self._rewards)
        # At a time limit SB3 has added the last observation's value to the reward.
        buffer.rewards[:] = earned + discounts * (buffer.rewards - earned)
        # SB3 multiplies the future by 1 - done, so a discount is a fraction of an ending.
        ended = np.vstack([buffer.episode_starts[1:], self.locals["dones"]])
        endings = (1 - discounts * (1 - ended)).astype(np.float32)
        buffer.episode_starts[1:] = endings[:-1]
        buffer.compute_returns_and_advantage(torch.as_tensor(values), endings[-1])
        buffer.episode_starts[1:] = ended[:-1]  # where a recurrent policy forgets


class TimedReplayBuffer(ReplayBuffer):
    """Makes DQN or SAC, with gamma=1, use each step's `info["discount"]` as its gamma."""

    def add(
        self, obs: Any, next_obs: Any, action: Any, reward: Any, done: Any, infos: list[Info]
    ) -> None:
        """Store a step, with its discount as a fraction of an ending."""
        slot = self.pos
        super().add(obs, next_obs, action, reward, done, infos)
        terminated = self.dones[slot] * (1 - self.timeouts[slot])
        self.dones[slot], self.timeouts[slot] = 1 - _discounts(infos) * (1 - terminated), 0


def _discounts(infos: list[Info]) -> NDArray[np.float32]:
    if "discount" not in infos[0]:
        raise ValueError("The env reports no discount. Wrap it in scoutgym's TimeDiscount.")
    return np.array([info["discount"] for info in infos], np.float32)
