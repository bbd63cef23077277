"""Discounting by the clock, for steps of unequal length."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper

from ..envs.common.checks import check_number


class _Clock:
    """Turns the running total `info["time"]`, of one env or many, into each step's discount."""

    def __init__(self, half_life: float) -> None:
        check_number("half_life", half_life, 0.001)
        self.half_life = half_life
        self.time: Any = 0.0

    def discount(self, time: Any) -> Any:
        # The clock runs backwards only where a vector env has restarted by itself.
        elapsed, self.time = np.maximum(time - self.time, 0), np.copy(time)
        return np.exp2(-elapsed / self.half_life)


class TimeDiscount(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Halves the worth of the future every `half_life` seconds, however many steps they take.

    Each step's factor is `info["discount"]`, for the learner to use in place of gamma. The reward
    comes at the step's end, so it is multiplied by that factor too. With a gamma for each step
    instead, an agent takes a ten-minute trip to cost as much as a one-minute hop.
    """

    def __init__(self, env: gym.Env[Any, Any], half_life: float) -> None:
        RecordConstructorArgs.__init__(self, half_life=half_life)
        gym.Wrapper.__init__(self, env)
        self._clock = _Clock(half_life)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Start the clock."""
        observation, info = self.env.reset(seed=seed, options=options)
        self._clock.time = info["time"]
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Step, and discount by the time that it took."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        discount = float(self._clock.discount(info["time"]))
        info = info | {"discount": discount}
        return observation, float(reward) * discount, terminated, truncated, info


class VectorTimeDiscount(VectorWrapper):
    """`TimeDiscount` for a vector env."""

    def __init__(self, env: VectorEnv, half_life: float) -> None:
        super().__init__(env)
        self._clock = _Clock(half_life)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Start the clocks of the envs that restart."""
        observations, infos = self.env.reset(seed=seed, options=options)
        self._clock.time = np.where(infos["_time"], infos["time"], self._clock.time)
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Step, and discount by the time that it took."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        time = infos["time"]
        if "final_info" in infos:
            time = np.where(infos["_final_info"], infos["final_info"]["time"], time)
        discounts = self._clock.discount(time)
        self._clock.time = infos["time"].copy()
        infos = infos | {"discount": discounts, "_discount": infos["_time"].copy()}
        return observations, rewards * discounts, terminated, truncated, infos
