"""What the network learns from: episodes in varied buildings, labelled from the truth."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .....envs.common.kernels import hot_kernel, scratch
from .....envs.sonar.episodes.step import Episode
from .....envs.sonar.explore import SonarExploreEnv
from .....envs.sonar.geometry import CELL, Floats, Pose, compose, relative
from .....envs.sonar.planner import NEVER, STRAIGHT, Planner
from .....envs.sonar.truth.coverage import SEEN, UNSEEN, look
from .....envs.sonar.worlds.masks import Mask
from .....envs.sonar.worlds.rays import RAYS, sight_lines
from ...frontier import Frontier
from .. import Lookahead, Viewpoints
from ..foresight import PATCH, Foresight
from ..traces import BLOCK
from .variety import Variety

PATCHES, RIM = 32, 3
"""The side of an example's inputs, and how much of it has no labels."""
_LABELS, _MARGIN = (PATCHES - 2 * RIM) * PATCH // BLOCK, 28  # blocks; ways are traced further out
_STEPS = 220  # in an episode
_EVERY, _EVERY_CHEAP = 5, 9  # steps between examples, and if `frontier` drives
_ASKED = 0.25  # the share of blocks whose gain is worked out
_FADING = 2.0  # metres from the floor seen so far, over which a gain falls to 1/e
_FAR, _ASIDE = 5.0, 2.5  # metres from it where the way goes on; the detour to a dead end


class Example(NamedTuple):
    """Inputs and labels, as `Forecast` has them. All but `gain` are over 127."""

    features: NDArray[np.int8]
    standable: NDArray[np.int8]
    gain: NDArray[np.float16]
    """0 where the body cannot stand, and NaN where it was not worked out. It fades with the way
    from what has been seen, so a room behind a wall with no door has none."""
    aside: NDArray[np.int8]
    unseen: NDArray[np.int8]


def collect(
    count: int, foresight: Foresight, variety: Variety, rng: np.random.Generator
) -> Iterator[Example]:
    """Examples from `lookahead` with this network, or while it has no U-Net from `frontier`."""
    while count > 0:
        env = SonarExploreEnv(**variety.draw(rng), coverage_goal=0.95, max_steps=_STEPS)
        observation, _ = env.reset(seed=int(rng.integers(2**40, 2**41)))
        watcher = Lookahead(env, foresight=foresight)
        driver, done = watcher if foresight.can_forecast else Frontier(env), False
        region = env.simulation.region
        while count > 0 and not done:
            action = driver.act(observation)
            if driver is not watcher:
                watcher.pilot.see(observation)
            if rng.random() < 1 / (_EVERY if driver is watcher else _EVERY_CHEAP):
                yield _example(env, region, watcher, rng)
                count -= 1
            observation, _, terminated, truncated, _ = env.step(action)
            done = terminated or truncated


def _example(
    env: SonarExploreEnv, region: Mask, watcher: Lookahead, rng: np.random.Generator
) -> Example:
    pilot, episode, side = watcher.pilot, env.simulation.episode, _LABELS + 2 * _MARGIN
    assert isinstance(pilot.utility, Viewpoints)
    row, column = (pilot.cell + rng.integers(-12, 13, 2)).tolist()
    features = pilot.utility.features(
        row - PATCHES * PATCH // 2, column - PATCHES * PATCH // 2, PATCHES
    )

    # The map is laid on the building where the robot is, so that old drift does not matter.
    x, y = np.add(pilot.map.origin, np.subtract((column, row), side * BLOCK // 2) * CELL).tolist()
    corner = compose(env.simulation.pose, relative(pilot.pose, (x, y, 0.0)))
    standable, samples = np.zeros((2, side * BLOCK, side * BLOCK), np.uint8)
    _sample(episode, region, corner, standable, samples)
    passable = _quarters(standable) > 0
    from_seen = _metres(passable, _quarters(standable * (samples == SEEN)) > 0)
    onward = _metres(passable, (from_seen > _FAR) & (from_seen < 1e4))
    aside = np.clip((onward + np.minimum(from_seen, _FAR) - _FAR) / _ASIDE, 0, 1)

    blocks, cells = (np.s_[edge:-edge, edge:-edge] for edge in (_MARGIN, _MARGIN * BLOCK))
    gain = np.where(rng.random((_LABELS, _LABELS)) < _ASKED, 0, np.nan).astype(np.float32)
    inset = _MARGIN * BLOCK * CELL
    _look_from(episode, compose(corner, (inset, inset, 0.0)), standable[cells].copy(), gain)
    gain *= np.exp(-from_seen[blocks] / _FADING)
    shares = features, standable[cells], aside[blocks], _quarters(samples == UNSEEN)[blocks]
    features, standable, aside, unseen = (np.rint(127.0 * each).astype(np.int8) for each in shares)
    return Example(features, standable, gain.astype(np.float16), aside, unseen)


def _quarters(cells: NDArray[Any]) -> NDArray[Any]:
    """The mean of each block."""
    rows = cells[::2].astype(np.float32) + cells[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) / 4


def _metres(passable: Mask, sources: Mask) -> NDArray[Any]:
    """The way from each block to the nearest source."""
    planner = Planner(passable.astype(np.uint16), np.where(sources, 0, NEVER).astype(np.int32))
    planner.propagate()
    return planner.value * (BLOCK * CELL / STRAIGHT)


@hot_kernel
def _sample(
    episode: Episode, region: Mask, corner: Pose, standable: NDArray[Any], samples: NDArray[Any]
) -> None:
    """For each cell of a square: whether the body can stand there, and what coverage holds."""
    size, coverage = episode.scene.terrain.resolution, episode.coverage
    cos, sin = math.cos(corner[2]) * CELL, math.sin(corner[2]) * CELL
    for row in range(len(standable)):
        for column in range(len(standable)):
            x = corner[0] + (column + 0.5) * cos - (row + 0.5) * sin
            y = corner[1] + (column + 0.5) * sin + (row + 0.5) * cos
            samples[row, column] = 255
            if 0 <= x < region.shape[1] * size and 0 <= y < region.shape[0] * size:
                standable[row, column] = region[int(y / size), int(x / size)]
                pitch, shift = coverage.sight.pitch, coverage.shift - coverage.margin
                samples[row, column] = coverage.samples[
                    int(y / pitch + shift), int(x / pitch + shift)
                ]


@hot_kernel
def _look_from(episode: Episode, corner: Pose, standable: NDArray[Any], gain: Floats) -> None:
    """Fill in the gains that are asked for. Blocks take turns in which of their cells is tried."""
    terrain, coverage, depth = episode.scene.terrain, episode.coverage, scratch(RAYS, np.float64)
    for row in range(len(gain)):
        for column in range(len(gain)):
            up, right = BLOCK * row + column % BLOCK, BLOCK * column + row % BLOCK
            if gain[row, column] == 0 and standable[up, right]:
                x, y, _ = compose(corner, ((right + 0.5) * CELL, (up + 0.5) * CELL, 0.0))
                sight_lines(terrain, x, y, episode.belief.scan.reach, depth)
                gain[row, column] = look(coverage, x, y, depth, True) * coverage.sight.pitch**2
