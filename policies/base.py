"""What every policy offers."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np


class PolicyError(RuntimeError):
    """A policy's own code failed. Its author needs the traceback, so this is not bad input."""


@contextmanager
def no_exit() -> Iterator[None]:
    """Around a user's code, whose `sys.exit()` would end a command as if all had gone well."""
    try:
        yield
    except SystemExit as error:
        raise PolicyError(f"The policy failed with {error!r}") from error


class Policy(ABC):
    """An agent that sees observations and fixed facts, never `info` or the world.

    Subclasses read what they need from `env` in `__init__`, keep no reference to it, and take
    their options as keywords.
    """

    oracle: ClassVar[bool] = False
    """Whether it breaks that rule and reads the truth. Every table marks those that do."""

    def __init__(self, env: gym.Env[Any, Any], seed: int | None = None) -> None:
        self.observation_space = env.observation_space
        self.rng = np.random.default_rng(seed)

    def reset(self) -> None:  # noqa: B027
        """Forget the last episode. Call it after each `env.reset`."""

    @abstractmethod
    def act(self, observation: Any) -> Any:
        """The next action. Call it once for each observation, in order."""

    def route(self) -> Any:
        """For pictures: the points (x, y) that a sonar robot means to drive along, or None.

        They are in the frame of its start. By default they are those of the policy's `pilot`.
        """
        pilot = getattr(self, "pilot", None)
        return pilot.utility.route(*pilot.pose[:2]) if pilot else None

    def predict(
        self,
        observation: Any,
        state: list[Self] | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, list[Self] | None]:
        """Stable-Baselines3's interface to `act`, for one observation or a batch.

        For a batch, `state` holds a copy of the policy for each env: pass it back each time.
        """
        batch = self._unbatch(observation)
        if batch is None:
            if np.any(episode_start):
                self.reset()
            return self.act(observation), state
        if state is None:
            state = [self] if len(batch) == 1 else [self._twin() for _ in batch]
        if episode_start is not None:
            for index in np.flatnonzero(episode_start):
                state[index].reset()
        return np.array([twin.act(one) for twin, one in zip(state, batch, strict=True)]), state

    def _twin(self) -> Self:
        if self.oracle:
            raise ValueError("An oracle reads one env's truth: make one for each env.")
        twin = copy.deepcopy(self)
        (twin.rng,) = self.rng.spawn(1)
        twin.reset()
        return twin

    def _unbatch(self, observation: Any) -> list[Any] | None:
        """The observations of a batch, or None for a single one."""
        space = self.observation_space
        if not isinstance(space, gym.spaces.Dict):
            return None if np.shape(observation) == space.shape else list(observation)
        key = next(iter(space))
        if np.shape(observation[key]) == space[key].shape:
            return None
        rows = zip(*observation.values(), strict=True)
        return [dict(zip(observation, row, strict=True)) for row in rows]
