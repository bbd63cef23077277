"""The paper's policy that plans several steps ahead (section 4)."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import check_choice, check_flag, check_number
from ...envs.common.kernels import hot_kernel
from ...envs.interaction.fremen import (
    Spectra,
    accumulate,
    forget,
    make_spectra,
    predict,
    select_waves,
)
from ...envs.interaction.truth.presence import WEEK
from ...envs.interaction.utilities import UTILITIES, VisitUtility, expected_utility, make_utility
from .base import InteractionPolicy, best, roulette
from .routes import RoutePlanner


class Horizon(InteractionPolicy):
    """Starts on the route with the highest sum of utilities, and plans again at every node.

    It needs forecasts for every minute, so it keeps FreMEn models of its own, of the env's order.

    Args:
        utility, alpha, beta, stay: as in `Greedy`.
        minutes: the horizon, at most a week.
        randomised: draw the first move in proportion to its best route's sum.
    """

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
        self.spectra = make_spectra(self.nodes, unwrapped.settings.order)
        self.planner = RoutePlanner(self.rules, minutes)
        self._stay, self._randomised = self.check_stay(stay), randomised
        self._arguments = (
            tuple(self.spectra),
            tuple(make_utility(utility, alpha, beta)),
            self.planner.gains,
            np.zeros(self.nodes),
            np.zeros(len(self.spectra.frequencies), np.int64),
        )

    def reset(self) -> None:
        """Forget the models."""
        super().reset()
        forget(self.spectra, slice(None))

    def act(self, observation: Any) -> int:
        """The next node."""
        now = self.follow(observation)
        _learn_and_forecast(*now, *self._arguments)
        if self._stay and now.met == 1:
            return now.node
        select = roulette if self._randomised else best
        return select(self.planner.first_moves(now.node), self.rng.random())


@hot_kernel
def _learn_and_forecast(
    node: int,
    minute: int,
    arrival: int,
    met: int,
    spectra_fields: Any,
    utility_fields: Any,
    gains: NDArray[np.float64],
    no_delays: NDArray[np.float64],
    ranking: NDArray[np.int64],
) -> None:
    spectra, utility = Spectra(*spectra_fields), VisitUtility(*utility_fields)
    if met >= 0:
        accumulate(spectra, node, 60.0 * arrival, met)
        select_waves(spectra, node, ranking)
    first: Any = np.int64(0)  # for a literal, numba would compile `predict` again
    for ahead in range(len(gains)):
        row = gains[ahead]
        predict(spectra, first, 60.0 * (minute + ahead), no_delays, row)
        for goal in range(len(row)):
            row[goal] = expected_utility(utility, row[goal])
