"""Training the network of `sight` on scans from random poses."""

import math
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from .....envs.common.kernels import hot_kernel
from .....envs.sonar.episodes.step import Episode
from .....envs.sonar.explore import SonarExploreEnv
from .....envs.sonar.geometry import BEAMS, Floats
from .....envs.sonar.truth.sonar import measure
from .....envs.sonar.worlds.rays import RAYS, Doubles, new_rays
from ..sight import INPUTS, OFFSETS, SPANS, SPLIT, describe_scans, echoes_of, guess_sight
from .descent import PRECISION, Weights, descend, for_arithmetic, new_weights
from .variety import Variety

_WIDTH, _BATCH, _PER_WORLD = 128, 128, 700


def train_sight(variety: Variety, scans: int, steps: int, rng: np.random.Generator) -> Weights:
    """Learn from that many scans."""
    metres, depths, reaches = map(
        np.concatenate,
        zip(*(_scans(variety, rng) for _ in range(0, scans, _PER_WORLD)), strict=True),
    )
    shapes = {
        f"sight{layer}": (len(span) * (_WIDTH if layer else INPUTS), _WIDTH)
        for layer, span in enumerate(SPANS)
    }
    weights = new_weights(shapes | {"sight": (_WIDTH, SPLIT * len(OFFSETS))}, rng)

    def loss() -> torch.Tensor:
        chosen = rng.integers(len(metres), size=_BATCH)
        ranges, reach = metres[chosen], reaches[chosen]
        inputs = torch.from_numpy(describe_scans(ranges, reach)).to(PRECISION)
        odds = guess_sight(for_arithmetic(weights), inputs, torch.cat)
        asked = np.minimum(echoes_of(ranges)[..., None] + OFFSETS, reach[..., None] - 0.01)
        reached = torch.from_numpy(depths[chosen][..., None] > asked).float()
        return functional.binary_cross_entropy_with_logits(odds.float(), reached)

    descend(weights, loss, steps)
    return weights


def _scans(variety: Variety, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Readings in a new building, the true depth of each ray, and the reach."""
    env = SonarExploreEnv(**variety.draw(rng))
    env.reset(seed=int(rng.integers(2**40, 2**41)))
    simulation, (metres, depths) = (
        env.simulation,
        (np.empty((_PER_WORLD, BEAMS * each), np.float32) for each in (1, SPLIT)),
    )
    region = simulation.region
    poses = [
        (*simulation.building.random_spot(region, rng), rng.uniform(0, math.tau)) for _ in metres
    ]
    _measure(simulation.episode, np.array(poses), metres, depths)
    return (
        metres,
        depths,
        np.full((_PER_WORLD, 1), simulation.episode.belief.scan.reach, np.float32),
    )


@hot_kernel
def _measure(episode: Episode, poses: Doubles, metres: Floats, depths: Floats) -> None:
    robot, scan, rays = episode.robot, episode.belief.scan, new_rays()
    sonar: Any = robot.sensor
    for index in range(len(poses)):
        pose = poses[index, 0], poses[index, 1], poses[index, 2]
        measure(episode.scene, sonar, pose, robot.noise, rays, scan, robot.ranges)
        for beam in range(BEAMS):
            metres[index, beam] = scan.ranges[beam] * scan.reach
        for ray in range(BEAMS * SPLIT):
            turns = pose[2] / math.tau + (ray + 0.5) / (BEAMS * SPLIT)
            depths[index, ray] = rays.depth[int(turns * RAYS) % RAYS]
