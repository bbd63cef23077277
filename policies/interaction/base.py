"""What the interaction policies share: the fixed facts, the clock, and choosing among scores."""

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
    """What an observation says about the step that has just ended.

    Attributes:
        node: where the robot is.
        minute: the minutes since the first observation.
        arrival: the minute in which it got there.
        met: 1 if it found someone, 0 if not, and −1 if it saw nothing: the step was no visit, or
            fell in a gap of the record.
    """

    node: int
    minute: int
    arrival: int
    met: int


class InteractionPolicy(Policy):
    """A policy that knows the site's travel times and keeps the time."""

    def __init__(self, env: gym.Env[Any, Any], seed: int | None = None) -> None:
        super().__init__(env, seed)
        unwrapped: Any = env.unwrapped
        self.rules: TravelRules = unwrapped.rules
        self.nodes = len(self.rules.trips)
        self._dwell = self.rules.dwell
        self._shape = unwrapped.observation_space.shape
        self._minute = 0

    def reset(self) -> None:
        """Start the clock again."""
        self._minute = 0

    def checked(self, observation: Any) -> NDArray[np.float32]:
        """The observation as the kernels need it. They do not check bounds."""
        observation = np.ascontiguousarray(observation, np.float32)
        if observation.shape != self._shape:
            raise ValueError(
                f"This policy takes the plain env's observation, of shape {self._shape}, "
                f"not one of shape {observation.shape}."
            )
        return observation

    def follow(self, observation: Any) -> Situation:
        """Advance the clock to this observation."""
        node, minute_of_week, met = read(self.checked(observation), self._dwell)
        elapsed = (minute_of_week - self.rules.week_start - self._minute) % WEEK
        self._minute += elapsed
        return Situation(node, self._minute, self._minute - self._dwell, met if elapsed else -1)

    def check_stay(self, stay: bool) -> bool:
        """The stay rule, if the env has room for it."""
        check_flag("stay", stay)
        if stay and not self.rules.staying:
            raise ValueError(
                "Staying earns nothing in this env, so the stay rule would stop the robot for "
                "good. Leave out stay, or make the env with staying=True."
            )
        return bool(stay)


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
