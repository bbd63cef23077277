"""Training `lookahead`'s network on generated buildings alone. This module needs torch."""

import os
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import save_file
from scipy.ndimage import gaussian_filter
from torch.nn import functional

from ...envs.common.files import atomic
from ...envs.common.kernels import hot_kernel, scratch
from ...envs.sonar.episodes.step import Episode
from ...envs.sonar.explore import SonarExploreEnv
from ...envs.sonar.geometry import CELL, Floats, compose
from ...envs.sonar.truth.coverage import look
from ...envs.sonar.worlds import FREE, SOFT, WALL, FloorPlan, make_world
from ...envs.sonar.worlds.masks import Mask, grow
from ...envs.sonar.worlds.rays import RAYS, sight_lines
from .explorer import Explorer
from .foresight import (
    BLOCK,
    BLOCKS,
    DILATIONS,
    FEATURES,
    FORMAT,
    OUTPUTS,
    PATCH,
    WIDTH,
    Foresight,
)
from .frontier import Frontier
from .lookahead import Lookahead, Viewpoints

Example = tuple[NDArray[np.float16], Mask, NDArray[np.float16]]
"""Features by block; where the body can stand, by cell; and gains by block, NaN if not asked."""

_PATCHES = 24  # the side of an example's labels
_EVERY = 7  # steps between examples
_BATCH = 16
_WORLDS = {"office": 0.6, "home": 0.2, "warehouse": 0.12, "lab": 0.08}


def train_foresight(
    seed: int = 0, episodes: int = 250, steps: Sequence[int] = (1500, 2500)
) -> Foresight:
    """Learn from `frontier`'s episodes, then in further rounds from `lookahead`'s own as well.

    Each round adds `episodes` and takes its number of gradient `steps` on all so far.
    """
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network, weights, examples = Network(), {}, []
    for count in steps:
        examples += collect(episodes, weights, rng)
        fit(network, examples, count, rng)
        weights = network.weights()
    return weights


def save_foresight(weights: Foresight, path: str | os.PathLike[str]) -> None:
    """Write weights as plain tensors."""
    with atomic(path) as scratch:
        save_file(weights, scratch, metadata={"foresight": FORMAT})


class Network(torch.nn.Module):
    """`foresight.predict` in torch, from features by block to outputs by cell and by block."""

    def __init__(self) -> None:
        super().__init__()
        self.first = torch.nn.Conv2d(FEATURES * BLOCKS, WIDTH, 1)
        self.layers = torch.nn.ModuleList(
            torch.nn.Conv2d(WIDTH, WIDTH, 3, dilation=dilation) for dilation in DILATIONS
        )
        self.last = torch.nn.Conv2d(WIDTH, OUTPUTS, 1)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-odds that the body can stand on each cell, and the log of each block's gain."""
        count, parts, side = len(features), PATCH // BLOCK, features.shape[1] * BLOCK // PATCH
        patches = features.reshape(count, side, parts, side, -1).transpose(2, 3)
        hidden = self.first(patches.reshape(count, side, side, -1).permute(0, 3, 1, 2)).relu()
        for layer, rim in zip(self.layers, DILATIONS, strict=True):
            hidden = layer(hidden).relu() + hidden[..., rim:-rim, rim:-rim]
        standable, gain = self.last(hidden).float().split([PATCH**2, BLOCKS], dim=1)
        return functional.pixel_shuffle(standable, PATCH)[:, 0], functional.pixel_shuffle(
            gain, parts
        )[:, 0]

    def weights(self) -> Foresight:
        """The weights as `predict` takes them: [tap, input, output]."""
        weights = {}
        for name, layer in [("in", self.first), ("out", self.last), *enumerate(self.layers)]:
            kernel, bias = (part.detach().numpy() for part in layer.parameters())
            taps = kernel.reshape(*kernel.shape[:2], -1).T
            weights[f"{name}"] = taps.squeeze().copy()
            weights[f"{name}.bias"] = bias.copy()
        return weights


def fit(network: Network, examples: list[Example], steps: int, rng: np.random.Generator) -> None:
    """Cross-entropy for the floor, and Poisson regression, which keeps means true, for the gain."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, total_steps=steps, pct_start=0.1
    )
    for _ in range(steps):
        chosen = [_mirrored(examples[index], rng) for index in rng.choice(len(examples), _BATCH)]
        features, standable, gains = (
            torch.from_numpy(np.stack(part)).float() for part in zip(*chosen, strict=True)
        )
        with torch.autocast("cpu", torch.bfloat16):
            odds, log_gain = network(features)
        asked = gains.isfinite()
        log_gain, gains = log_gain[asked], gains[asked]
        # Errors in a large gain change no decision, so they weigh less.
        misfit = (log_gain.exp() - gains * log_gain) / (1 + log_gain.detach().exp() / 4)
        loss = functional.binary_cross_entropy_with_logits(odds, standable) + 0.4 * misfit.mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def _mirrored(example: Example, rng: np.random.Generator) -> list[NDArray]:
    swap, up, right = rng.choice((1, -1), 3)
    return [(part.swapaxes(0, 1) if swap < 0 else part)[::up, ::right] for part in example]


def collect(episodes: int, weights: Foresight, rng: np.random.Generator) -> Iterator[Example]:
    """Examples from `lookahead` with these weights, or without any from `frontier`."""
    env = SonarExploreEnv(world=varied_building, max_steps=350)
    for _ in range(episodes):
        observation, _ = env.reset(seed=int(rng.integers(2**40, 2**41)))
        watcher = Explorer(env)
        watcher.Field, watcher.caution = partial(Viewpoints, weights=weights), Lookahead.caution
        watcher.reset()
        driver, done = watcher if weights else Frontier(env), False
        while not done:
            action = driver.act(observation)
            if driver is not watcher:
                watcher.pilot.see(observation)
            if rng.random() < 1 / _EVERY:
                yield _example(env, watcher, rng)
            observation, _, terminated, truncated, _ = env.step(action)
            done = terminated or truncated


def _example(env: SonarExploreEnv, watcher: Explorer, rng: np.random.Generator) -> Example:
    pilot, side = watcher.pilot, _PATCHES * PATCH
    assert isinstance(pilot.utility, Viewpoints)
    bottom, left = (index - side // 2 for index in pilot.cell)
    corner = (pilot.map.origin[0] + left * CELL, pilot.map.origin[1] + bottom * CELL)
    standable = np.zeros((side, side), bool)
    gains = np.where(rng.random((side // BLOCK,) * 2) < 0.4, 0, np.nan).astype(np.float32)
    _label(env.simulation.episode, env.simulation.region, corner, standable, gains)
    features = pilot.utility.features(bottom, left, _PATCHES)
    return features.astype(np.float16), standable, gains.astype(np.float16)


@hot_kernel
def _label(
    episode: Episode, region: Mask, corner: tuple[float, float], standable: Mask, gains: Floats
) -> None:
    terrain, coverage, depth = episode.scene.terrain, episode.coverage, scratch(RAYS, np.float64)
    frame, size = compose(episode.rules.start, (corner[0], corner[1], 0.0)), terrain.resolution
    for row in range(len(standable)):
        for column in range(len(standable)):
            x, y, _ = compose(frame, ((column + 0.5) * CELL, (row + 0.5) * CELL, 0.0))
            inside = 0 <= x < region.shape[1] * size and 0 <= y < region.shape[0] * size
            standable[row, column] = inside and region[int(y / size), int(x / size)]
            block = row // BLOCK, column // BLOCK
            if row % BLOCK == column % BLOCK == 0 and gains[block] == 0:
                gains[block] = np.nan
                if standable[row, column]:
                    sight_lines(terrain, x, y, episode.belief.scan.reach, depth)
                    gains[block] = look(coverage, x, y, depth, True) * coverage.sight.pitch**2


def varied_building(rng: np.random.Generator) -> FloorPlan:
    """A generated building; most of them made to look like a laser's map of a real one."""
    plan = make_world(str(rng.choice(list(_WORLDS), p=list(_WORLDS.values()))))(rng)
    if rng.random() < 0.4:
        return plan
    cells, resolution = plan.cells.copy(), rng.uniform(0.08, 0.13)
    cells[cells == SOFT] = rng.choice((FREE, WALL))
    # Thicker walls with narrower doors: one of nine cells keeps at least 0.55 m.
    if thicker := int(rng.integers(1 + int((9 - 0.55 / resolution) / 2))):
        cells[grow(cells != FREE, (thicker,) * (thicker + 1))] = WALL
    elif rng.random() < 0.8:
        ragged = grow(cells != FREE, (1, 0)) & (rng.random(cells.shape) < rng.uniform(0, 0.3))
        cells[ragged | (rng.random(cells.shape) < 0.004 * rng.random() ** 2)] = WALL
    if rng.random() < 0.4 and plan.floor_area > 150:  # parts that the laser never reached
        hills = gaussian_filter(rng.normal(size=cells.shape), rng.uniform(4, 12))
        cells[hills > np.quantile(hills, rng.uniform(0.7, 0.95))] = WALL
    return FloorPlan(cells, resolution)
