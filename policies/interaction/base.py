"""What the interaction policies share: the fixed facts, the clock, and choosing among scores."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import check_flag
from ...envs.common.kernels import hot_kernel
from ...envs.interaction.observation import read
from ...envs.interaction.rules import WEEK, TravelRules
from ..base import Policy


class Situation(NamedTuple):
    """Where and when the robot chooses.

    Attributes:
        met: 1 if it has just found someone there, 0 if not, and −1 if it saw nothing: the step was
            no visit, or fell in a gap of the record.
    """

    node: int
    minute: int
    met: int


class InteractionPolicy(Policy):
    """A policy that knows the site's travel times."""

    def __init__(self, env: gym.Env[Any, Any], seed: int | None = None) -> None:
        super().__init__(env, seed)
        unwrapped: Any = env.unwrapped
        self.rules: TravelRules = unwrapped.rules
        self.nodes = len(self.rules.trips)
        self._dwell = self.rules.dwell
        self._shape = unwrapped.observation_space.shape

    def checked(self, observation: Any) -> NDArray[np.float32]:
        """The observation as the kernels need it. They do not check bounds."""
        observation = np.ascontiguousarray(observation, np.float32)
        if observation.shape != self._shape:
            raise ValueError(
                f"This policy takes the plain env's observation, of shape {self._shape}, "
                f"not one of shape {observation.shape}."
            )
        return observation

    def check_stay(self, stay: bool) -> bool:
        """The stay rule, if the env has room for it."""
        check_flag("stay", stay)
        if stay and not self.rules.staying:
            raise ValueError(
                "Staying earns nothing in this env, so the stay rule would stop the robot for "
                "good. Leave out stay, or make the env with staying=True."
            )
        return bool(stay)


class LearningPolicy(InteractionPolicy):
    """A policy with a model of its own, which needs only visits and the time.

    `act` reads those from an env's observations. A `Scheduler` gives them directly.
    """

    def __init__(self, env: gym.Env[Any, Any], seed: int | None = None) -> None:
        super().__init__(env, seed)
        unwrapped: Any = env.unwrapped
        self._history, self._minute = unwrapped.history, 0

    def reset(self) -> None:
        """Start the clock again, and forget all that was learnt since the env's start."""
        self._minute = 0
        self.recall(self._history)

    def act(self, observation: Any) -> int:
        """The next node."""
        node, minute_of_week, met = read(self.checked(observation), self._dwell)
        if elapsed := (minute_of_week - self.rules.week_start - self._minute) % WEEK:
            self._minute += elapsed
            self.learn(self._minute - self._dwell, node, met)
        return self.decide(Situation(node, self._minute, met if elapsed else -1))

    @abstractmethod
    def recall(self, visits: NDArray[np.int64]) -> None:
        """Forget all but these rows of (minute, node, met), which are in the order of time."""

    @abstractmethod
    def learn(self, minute: int, node: int, met: int) -> None:
        """Take in a visit that is no earlier than the last. It saw nothing if `met` is −1."""

    @abstractmethod
    def decide(self, now: Situation, closed: Sequence[int] = ()) -> int:
        """The next node, which is none of the `closed` ones."""

    @abstractmethod
    def forecast(self, minute: int, minutes: int) -> NDArray[np.float64]:
        """[minute from `minute` on, node]: the chance of meeting someone."""


@hot_kernel
def best(scores: NDArray[np.float64], chance: float) -> int:
    """The highest score's index. `chance`, from 0 to 1, breaks ties.

    Always taking the first would lock a greedy robot in the first room.
    """
    highest, ties = -np.inf, 0
    for score in scores:
        if score > highest:
            highest, ties = score, 0
        ties += score == highest
    skip = int(chance * ties)
    for index in range(len(scores)):
        skip -= scores[index] == highest
        if skip < 0:
            return index
    return 0


@hot_kernel
def roulette(scores: NDArray[np.float64], chance: float) -> int:
    """Section 4's Monte Carlo selection: an index in proportion to its score, if positive."""
    total, last = 0.0, 0
    for score in scores:
        total += max(score, 0.0)
    ball = chance * total
    for index in range(len(scores)):
        if scores[index] > 0:
            ball, last = ball - scores[index], index
            if ball < 0:
                break
    return last
