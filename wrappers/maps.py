"""The exploration utility, and the whole map, as further observations."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..envs.common.checks import check_number
from ..envs.common.kernels import hot_kernel
from ..envs.sonar.belief.cells import (
    Grid,
    cell_of,
    evidence_of,
    is_on,
    saturated,
    saturation,
    shade,
)
from ..envs.sonar.geometry import CELL, PIXEL, VIEW, Pose, compose
from ..envs.sonar.mapping import MapView
from ..envs.sonar.observation import Observation, observed_pose
from ..envs.sonar.planner import NEVER, Values
from ..envs.sonar.utility import METRE, Utility
from .sonar import Lens, LensWrapper, VectorLensWrapper

UTILITY_SCALE = 2.0
"""Metres of open floor by which a spot must be better or worse than the robot's, to show as ±½."""
_LARGEST_PICTURE = 4096


@hot_kernel
def relative_utility(grid: Grid, costs: Values, pose: Pose, ahead: float, left: float) -> float:
    """How much better a spot is than the robot's, from -1 to 1. It is -1 where no plan reaches."""
    x, y, _ = compose(pose, (ahead, left, 0.0))
    row, column = cell_of(grid, x, y)
    if not is_on(grid, row, column) or costs[row, column] >= NEVER:
        return -1.0
    metres = (costs[cell_of(grid, pose[0], pose[1])] - costs[row, column]) / METRE
    return metres / (abs(metres) + UTILITY_SCALE)


def _with(space: gym.spaces.Dict, key: str, *shape: int) -> gym.spaces.Dict:
    return gym.spaces.Dict({**space.spaces, key: gym.spaces.Box(0, 255, shape, np.uint8)})


class UtilityLens(Lens):
    """Adds `utility`."""

    def __init__(self, space: gym.spaces.Dict, map: MapView, radius: float) -> None:
        super().__init__(space, map, radius)
        self.space, self._utility = _with(space, "utility", 1, VIEW, VIEW), Utility(map, radius)

    def __call__(self, observation: Observation) -> Observation:
        pose, picture = observed_pose(observation), np.empty((1, VIEW, VIEW), np.uint8)
        _draw_utility(self.map.grid, self._utility.converged(), pose, picture[0])
        return observation | {"utility": picture}


@hot_kernel
def _draw_utility(grid: Grid, costs: Values, pose: Pose, picture: NDArray[np.uint8]) -> None:
    middle = (VIEW - 1) / 2
    for down in range(VIEW):
        for across in range(VIEW):
            ahead, left = (middle - down) * PIXEL, (middle - across) * PIXEL
            picture[down, across] = 127.5 * (1 + relative_utility(grid, costs, pose, ahead, left))


class WholeMapLens(Lens):
    """Adds `whole_map`."""

    def __init__(
        self, space: gym.spaces.Dict, map: MapView, radius: float, size: int = 128
    ) -> None:
        super().__init__(space, map, radius)
        check_number("size", size, 8, _LARGEST_PICTURE, whole=True)
        self.size = int(size)
        self.space = gym.spaces.Dict(
            {
                **_with(space, "whole_map", 3, self.size, self.size).spaces,
                "whole_map_scale": gym.spaces.Box(0, 1000, (1,), np.float32),
            }
        )

    def __call__(self, observation: Observation) -> Observation:
        picture = np.empty((3, self.size, self.size), np.uint8)
        stride = _draw_map(self.map.grid, observed_pose(observation), picture)
        scale = np.array([stride * CELL], np.float32)
        return observation | {"whole_map": picture, "whole_map_scale": scale}


@hot_kernel
def _draw_map(grid: Grid, pose: Pose, picture: NDArray[np.uint8]) -> int:
    """Centre the whole grid in the picture. Returns the cells to a pixel."""
    (height, width), size, scale = grid.cells.shape, picture.shape[1], saturation(grid)
    stride = math.ceil(max(height, width) / size)
    top, left = (height + size * stride) // 2 - 1, (width - size * stride) // 2
    for down in range(size):
        for across in range(size):
            row, column = top - down * stride - stride // 2, left + across * stride + stride // 2
            word = np.int32(grid.cells[row, column] if is_on(grid, row, column) else 0)
            picture[0, down, across] = shade(word)
            picture[1, down, across] = saturated(evidence_of(word), scale)
            picture[2, down, across] = 0
    for pixels in range(2, -1, -1):
        x, y, _ = compose(pose, (pixels * stride * CELL, 0.0, 0.0))
        row, column = cell_of(grid, x, y)
        down, across = (top - row) // stride, (column - left) // stride
        if 0 <= down < size and 0 <= across < size:
            picture[2, down, across] = 128 if pixels else 255
    return stride


class UtilityObservation(LensWrapper):
    """Adds `utility`, a 1 × 48 × 48 picture of the paper's exploration utility, aligned with `map`.

    127 is the utility where the robot stands, brighter is better, and 0 is out of reach.
    """

    Lens: Any = UtilityLens


class WholeMapObservation(LensWrapper):
    """Adds `whole_map`, a 3 × `size` × `size` picture: M, saturated confidence, and the robot.

    It is in the frame of the start, with x to the right and y up. It zooms out as the map grows,
    and `whole_map_scale` gives the metres to a pixel.
    """

    Lens: Any = WholeMapLens


class VectorUtilityObservation(VectorLensWrapper):
    """`UtilityObservation` for the native vector env."""

    Lens: Any = UtilityLens


class VectorWholeMapObservation(VectorLensWrapper):
    """`WholeMapObservation` for the native vector env."""

    Lens: Any = WholeMapLens
