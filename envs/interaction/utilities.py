"""What a visit is worth (sections 2 and 4), given the probability of meeting someone there."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..common.checks import check_number
from ..common.kernels import hot_kernel

UTILITIES = ("exploitation", "exploration", "mixture", "artificial")
REWARDS = (*UTILITIES, "blend", "interaction")
EXPLOITATION, EXPLORATION, MIXTURE, ARTIFICIAL, BLEND, INTERACTION = range(len(REWARDS))


class VisitUtility(NamedTuple):
    """One of `REWARDS` by its index, and its parameters."""

    kind: int
    alpha: float
    beta: float


def make_utility(name: str, alpha: float | None = None, beta: float | None = None) -> VisitUtility:
    """The utility called `name`. α is 0.5 by default; in the artificial one α is 3 and β 200."""
    kind = REWARDS.index(name)
    if alpha is not None:
        if kind not in (MIXTURE, ARTIFICIAL, BLEND):
            raise ValueError(f"{name!r} has no alpha: only mixture, artificial and blend do.")
        check_number("alpha", alpha, 0, math.inf if kind == ARTIFICIAL else 1)
    if beta is not None:
        if kind != ARTIFICIAL:
            raise ValueError(f"{name!r} has no beta: only artificial does.")
        check_number("beta", beta, 0)
    usual_alpha = 3 if kind == ARTIFICIAL else 0.5
    return VisitUtility(
        kind, float(usual_alpha if alpha is None else alpha), float(200 if beta is None else beta)
    )


@hot_kernel
def entropy(probability: float) -> float:
    """The exploration utility (section 4), in bits."""
    other: Any = np.float32(1) - probability  # keeps single precision single
    return -probability * np.log2(probability) - other * np.log2(other)


@hot_kernel
def mixture(gain: float, probability: float, alpha: float) -> float:
    """αR + (1 − α)e (section 2). With the probability as the gain, section 4's mixture."""
    return alpha * gain + (1 - alpha) * entropy(probability)


@hot_kernel
def artificial(probability: float, alpha: float, beta: float) -> float:
    """The artificial utility (section 4): one peak at uncertainty, another at certain success."""
    return alpha / (1 - probability) + 1 / (1 + beta * (0.5 - probability) ** 2)


@hot_kernel
def expected_utility(utility: VisitUtility, probability: float) -> float:
    """One of section 4's four utilities."""
    if utility.kind == EXPLOITATION:
        return probability
    if utility.kind == EXPLORATION:
        return entropy(probability)
    if utility.kind == MIXTURE:
        return mixture(probability, probability, utility.alpha)
    return artificial(probability, utility.alpha, utility.beta)


@hot_kernel
def reward(utility: VisitUtility, probability: Any, interaction: int) -> float:
    """The reward for a visit that was forecast at `probability`."""
    if utility.kind == INTERACTION:
        return float(interaction)
    if utility.kind == BLEND:
        return mixture(float(interaction), probability, utility.alpha)
    return expected_utility(utility, probability)
