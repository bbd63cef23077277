"""The paper's policies that look one step ahead (section 4)."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import check_choice, check_flag
from ...envs.common.kernels import hot_kernel
from ...envs.interaction.observation import CLOCK, FEATURES, FORECAST, read
from ...envs.interaction.utilities import UTILITIES, VisitUtility, expected_utility, make_utility
from .base import InteractionPolicy, best, roulette


class Greedy(InteractionPolicy):
    """Goes to the node of the highest utility on arrival.

    Args:
        utility: "exploitation", "exploration", "mixture" or "artificial".
        alpha: the mixture's weight (0.5), or the artificial utility's α (3).
        beta: the artificial utility's β (200).
        stay: the stay rule: remain at a node for as long as someone is there.
        per_minute: divide each utility by the minutes that the step takes.
    """

    select: ClassVar[Any] = staticmethod(best)
    acts_on_fremen = True

    def __init__(
        self,
        env: gym.Env[Any, Any],
        seed: int | None = None,
        utility: str = "exploitation",
        alpha: float | None = None,
        beta: float | None = None,
        stay: bool = False,
        per_minute: bool = False,
    ) -> None:
        super().__init__(env, seed)
        check_choice("utility", utility, UTILITIES)
        check_flag("per_minute", per_minute)
        self._utility = tuple(make_utility(utility, alpha, beta))
        self._stay = self.check_stay(stay)
        self._weights = self.rules.visits / (self.rules.steps if per_minute else 1.0)
        self._scores = np.zeros(self.nodes)

    def act(self, observation: Any) -> int:
        """The next node."""
        observation = self.checked(observation)
        node, met = _score(observation, self._dwell, self._utility, self._weights, self._scores)
        if self._stay and met == 1:
            return node
        return self.select(self._scores, self.rng.random())


class MonteCarlo(Greedy):
    """Draws a node in proportion to its utility. It takes `Greedy`'s options."""

    select = staticmethod(roulette)


class RandomWalk(InteractionPolicy):
    """Draws any node that is not masked, each as likely as the next.

    Args:
        stay: the stay rule, as in `Greedy`.
    """

    def __init__(self, env: gym.Env[Any, Any], seed: int | None = None, stay: bool = False) -> None:
        super().__init__(env, seed)
        self._stay = self.check_stay(stay)
        self._weights = self.rules.visits.astype(float)

    def act(self, observation: Any) -> int:
        """The next node."""
        node, _, met = read(self.checked(observation), self._dwell)
        if self._stay and met == 1:
            return node
        return roulette(self._weights[node], self.rng.random())


@hot_kernel
def _score(
    observation: NDArray[np.float32],
    dwell: int,
    utility_fields: Any,
    weights: NDArray[np.float64],
    scores: NDArray[np.float64],
) -> tuple[int, int]:
    """Weigh each node's utility on arrival. Returns the robot's node and whether it met anyone."""
    utility = VisitUtility(*utility_fields)
    node, _, met = read(observation, dwell)
    for goal in range(len(scores)):
        probability = np.float64(observation[CLOCK + goal * FEATURES + FORECAST])
        scores[goal] = weights[node, goal] * expected_utility(utility, probability)
    return node, met
