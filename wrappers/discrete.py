"""A table of moves in place of the continuous action."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv
from gymnasium.wrappers import TransformAction
from gymnasium.wrappers.vector import TransformAction as VectorTransformAction
from numpy.typing import NDArray

from ..envs.common.checks import check_number
from ..envs.sonar.geometry import BEAMS, STRIDE
from ..envs.sonar.observation import to_action
from .sonar import check_sonar

DISTANCES = (0.3, 0.6, 1.0)
_MOST_TURNS = 3600


class Moves:
    """Turns an action's index, or a batch of them, into the env's own action."""

    def __init__(self, turns: int = BEAMS, distances: Sequence[float] = DISTANCES) -> None:
        check_number("turns", turns, 1, _MOST_TURNS, whole=True)
        if np.ndim(distances) != 1 or not len(distances):
            raise ValueError(f"distances must be a list of metres, not {distances!r}.")
        for distance in distances:
            check_number("Each distance", distance, 0, STRIDE)
        self.table = np.array(
            [
                to_action(turn * math.tau / turns, each)
                for turn in range(turns)
                for each in distances
            ]
        )
        self.space = gym.spaces.Discrete(len(self.table))

    def __call__(self, action: Any) -> NDArray[np.float32]:
        return self.table.take(checked_choice(action, len(self.table)), axis=0)


def checked_choice(action: Any, choices: int) -> NDArray[np.integer]:
    """`action` as an index, or a batch of them, below `choices`."""
    index = np.asarray(action)
    if index.dtype.kind not in "iu" or index.min() < 0 or index.max() >= choices:
        raise ValueError(f"An action is a whole number from 0 to {choices - 1}, not {action!r}.")
    return index


class DiscreteActions(TransformAction[Any, Any, Any]):
    """One action for each pair of a turn and a distance: `turn * len(distances) + distance`.

    The turns are evenly spaced, counter-clockwise from straight ahead, and by default match the
    sonar's bearings. Gymnasium's `DiscretizeAction` takes the centres of bins, which never reach
    the longest move.
    """

    def __init__(
        self, env: gym.Env[Any, Any], turns: int = BEAMS, distances: Sequence[float] = DISTANCES
    ) -> None:
        RecordConstructorArgs.__init__(self, turns=turns, distances=distances)
        check_sonar(env, actions=True)
        moves = Moves(turns, distances)
        super().__init__(env, moves, moves.space)


class VectorDiscreteActions(VectorTransformAction):
    """`DiscreteActions` for a vector env."""

    def __init__(
        self, env: VectorEnv, turns: int = BEAMS, distances: Sequence[float] = DISTANCES
    ) -> None:
        check_sonar(env, actions=True)
        moves = Moves(turns, distances)
        super().__init__(env, moves, single_action_space=moves.space)
