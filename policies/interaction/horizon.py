"""The paper's policy that plans several steps ahead (section 4)."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import check_choice, check_flag, check_number
from ...envs.common.kernels import hot_kernel
from ...envs.interaction.belief import InteractionBelief
from ...envs.interaction.fremen import tabulate
from ...envs.interaction.rules import WEEK
from ...envs.interaction.utilities import UTILITIES, VisitUtility, expected_utility, make_utility
from .base import LearningPolicy, Situation, best, roulette
from .routes import RoutePlanner


class Horizon(LearningPolicy):
    """Starts on the route with the highest sum of utilities, and plans again at every node.

    It needs forecasts for every minute, so it keeps a belief of its own, of the env's order.

    Args:
        utility, alpha, beta, stay: as in `Greedy`.
        minutes: the horizon, at most a week.
        randomised: draw the first move in proportion to its best route's sum.
    """

    acts_on_fremen = True

    def __init__(
        self,
        env: gym.Env[Any, Any],
        seed: int | None = None,
        utility: str = "exploitation",
        minutes: int = 30,
        alpha: float | None = None,
        beta: float | None = None,
        randomised: bool = False,
        stay: bool = False,
    ) -> None:
        super().__init__(env, seed)
        check_choice("utility", utility, UTILITIES)
        check_number("minutes", minutes, 1, WEEK, whole=True)
        check_flag("randomised", randomised)
        unwrapped: Any = env.unwrapped
        self.belief = InteractionBelief(self.nodes, unwrapped.belief.order)
        self.planner = RoutePlanner(self.rules, minutes)
        self._stay, self._randomised = self.check_stay(stay), randomised
        self._fields = tuple(self.belief.spectra), tuple(make_utility(utility, alpha, beta))
        self._leads = 60.0 * np.arange(minutes + 1)
        self.reset()

    def recall(self, visits: NDArray[np.int64]) -> None:
        """Forget all but these visits."""
        self.belief.forget()
        self.belief.learn_all(visits)

    def learn(self, minute: int, node: int, met: int) -> None:
        """Take in a visit."""
        if met >= 0:
            self.belief.learn(node, minute, met)

    def decide(self, now: Situation, closed: Sequence[int] = ()) -> int:
        """The next node."""
        if self._stay and now.met == 1:
            return now.node
        _fill_gains(*self._fields, self._leads + 60 * now.minute, self.planner.gains)
        select = roulette if self._randomised else best
        return select(self.planner.first_moves(now.node, closed), self.rng.random())

    def forecast(self, minute: int, minutes: int) -> NDArray[np.float64]:
        """[minute from `minute` on, node]: the chance of meeting someone."""
        return self.belief.forecast(minute + np.arange(minutes)).T


@hot_kernel
def _fill_gains(
    spectra: Any, utility_fields: Any, times: NDArray[Any], gains: NDArray[np.float64]
) -> None:
    tabulate(spectra, 0, times, gains)
    utility = VisitUtility(*utility_fields)
    for row in gains:
        for goal in range(len(row)):
            row[goal] = expected_utility(utility, row[goal])
