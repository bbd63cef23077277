"""Training R and C on simulated scans, as section 2 describes. This module needs torch."""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ...envs.common.kernels import hot_kernel, scratch
from ...envs.sonar.belief.local import nearest_readings
from ...envs.sonar.belief.networks import BIAS, HIDDEN, INPUTS, OUTPUT, OUTPUT_BIAS, Networks
from ...envs.sonar.belief.scans import Scan, new_scan
from ...envs.sonar.geometry import BEAM_SPACING, BEAMS, GROWTH, RANGE, Floats, Pose, compose
from ...envs.sonar.truth.body import find_start
from ...envs.sonar.truth.building import Building
from ...envs.sonar.truth.motion import fits
from ...envs.sonar.truth.noise import Stream, new_stream
from ...envs.sonar.truth.people import NOBODY
from ...envs.sonar.truth.sonar import Scene, Sonar, measure, sonar_of
from ...envs.sonar.worlds import make_world
from ...envs.sonar.worlds.rays import new_rays
from ...robot.body import COLUMBUS

GUESS = 0.36
"""C's targets are R's errors over this, about the least that a guess behind a wall achieves."""
_WORLDS = ("office", "office", "lab", "home", "warehouse")
_SCANS, _POINTS = 60, 50  # to a building, and to a scan
_RIVALS = 8  # small networks often settle badly, so several start and the best is kept
_BATCH = 1024

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def train_networks(seed: int = 0, buildings: int = 300, steps: int = 12_000) -> Networks:
    """Train R on one set of buildings, then C on R's errors in another."""
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    inputs, labels = examples(buildings, rng)
    interpreter = _fit(inputs, labels, _cross_entropy, steps, generator)
    inputs, labels = examples(buildings, rng)
    errors = (interpretation(interpreter, inputs) - labels).abs()
    critic = _fit(inputs, errors / GUESS, _expected_error, steps, generator)
    return torch.stack((interpreter, critic)).numpy()


def interpretation(network: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
    """R in torch."""
    return _squash(_output(network, inputs))


def confidence(network: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
    """-ln C in torch."""
    return _output(network, inputs).relu()


def examples(buildings: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """The networks' inputs at points around simulated scans, and 1 where the robot cannot go."""
    rows = np.empty((buildings, _SCANS, _POINTS, INPUTS + 1), np.float32)
    scan = new_scan(RANGE)
    for index in range(buildings):
        building = Building(make_world(_WORLDS[index % len(_WORLDS)])(rng), GROWTH)
        scene = Scene(building.terrain, NOBODY)
        for points in rows[index]:
            pose = find_start(building, rng)[0]
            _listen(scene, sonar_of(COLUMBUS), pose, new_stream(rng), scan)
            _label(scene, pose, scan, rng.random((_POINTS, 2)), points)
    table = torch.from_numpy(rows.reshape(-1, INPUTS + 1))
    return table[:, :INPUTS], table[:, INPUTS]


@hot_kernel
def _listen(scene: Scene, sonar: Sonar, pose: Pose, noise: Stream, scan: Scan) -> None:
    measure(scene, sonar, pose, noise, new_rays(), scan, scratch(BEAMS, np.float64))


@hot_kernel
def _label(scene: Scene, pose: Pose, scan: Scan, draws: NDArray[np.float64], rows: Floats) -> None:
    for index in range(len(rows)):
        row, sector, distance = rows[index], BEAMS * draws[index, 0], draws[index, 1]
        row[0], row[1], row[2], row[3] = nearest_readings(scan, int(sector))
        row[4], row[5] = distance, sector % 1
        facing = compose(pose, (0.0, 0.0, sector * BEAM_SPACING))
        x, y, _ = compose(facing, (distance * RANGE, 0.0, 0.0))
        row[6] = not fits(scene.terrain, x, y, GROWTH)


def _output(network: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
    """The output unit's sum, for one network or a stack of them."""
    hidden = (inputs @ network[..., :INPUTS, :] + network[..., BIAS, None, :]).relu()
    return (hidden @ network[..., OUTPUT, :, None])[..., 0] + network[..., OUTPUT_BIAS, :1]


def _squash(output: torch.Tensor) -> torch.Tensor:
    return 0.5 + 0.5 * output * (1 + output**2).rsqrt()


def _cross_entropy(output: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return -_squash(output * (2 * labels - 1)).clamp_min(1e-6).log()


def _expected_error(output: torch.Tensor, errors: torch.Tensor) -> torch.Tensor:
    """Least where exp(-output) is the mean error, and weighs small errors as much as large."""
    output = functional.leaky_relu(output, 0.05)
    return errors * output.clamp_max(8).exp() - output


def _fit(
    inputs: torch.Tensor, targets: torch.Tensor, loss: Loss, steps: int, generator: torch.Generator
) -> torch.Tensor:
    # Training sees centred inputs, and readings less the distance, which is what matters of them.
    basis = torch.eye(INPUTS)
    basis[4, :4] = -1
    basis /= (inputs @ basis).std(dim=0)
    centre = (inputs @ basis).mean(dim=0)
    inputs = inputs @ basis - centre

    rivals = torch.randn(_RIVALS, OUTPUT_BIAS + 1, HIDDEN, generator=generator) / math.sqrt(HIDDEN)
    rivals[:, OUTPUT_BIAS] = 0
    optimiser = torch.optim.Adam([rivals.requires_grad_()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (_BATCH,), generator=generator)
        optimiser.zero_grad()
        loss(_output(rivals, inputs[batch]), targets[batch]).mean().backward()
        optimiser.step()
        schedule.step()

    best = min(
        rivals.detach(), key=lambda rival: loss(_output(rival, inputs), targets).mean().item()
    )
    best[BIAS] -= centre @ best[:INPUTS]
    best[:INPUTS] = basis @ best[:INPUTS]
    return best
