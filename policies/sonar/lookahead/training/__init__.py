"""Training `lookahead`'s networks. This package needs torch."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ..foresight import BLOCKS, PATCH, Foresight, Operations, forecast
from ..traces import BEST_CHANCE, BLOCK, FEATURES
from .descent import PRECISION, Weights, descend, for_arithmetic, new_weights
from .examples import RIM, Example, collect
from .sight import train_sight
from .variety import REAL, Variety

ROUNDS = ((840_000, 7000), (18_000, 3000), (12_000, 5000), (14_000, 14_000))
_WIDTHS = 48, 48, 48  # channels, from the finest pixels to the coarsest
_BATCH = 16


def _convolve(pictures: Any, taps: Any, bias: Any, dilation: int) -> Any:
    kernel = taps.reshape(3, 3, *taps.shape[1:]).permute(3, 2, 0, 1)
    channels_first = pictures.permute(0, 3, 1, 2)
    return functional.conv2d(channels_first, kernel, bias, 1, dilation, dilation).permute(
        0, 2, 3, 1
    )


TORCH = Operations(
    lambda x, weight, bias: functional.linear(x, weight.T, bias), _convolve, torch.relu
)


def train_foresight(
    seed: int = 0, worlds: Sequence[Any] = REAL, rounds: Sequence[tuple[int, int]] = ROUNDS
) -> Iterator[Foresight]:
    """The networks after each round, from generated buildings and from those of `worlds`.

    A round is a number of examples and of gradient steps. The first trains `sight`. The second
    trains the U-Net on `frontier`'s episodes, and each later one adds `lookahead`'s own.
    """
    rng, variety = np.random.default_rng(seed), Variety(worlds)
    sight = _to_numpy(train_sight(variety, *rounds[0], rng))
    weights, foresight, examples = new_weights(shapes(), rng), Foresight(sight), []
    for count, steps in rounds[1:]:
        examples += collect(count, foresight, variety, rng)
        fit(weights, examples, steps, rng)
        yield (foresight := Foresight(sight | _to_numpy(weights)))


def _to_numpy(weights: Weights) -> dict[str, Any]:
    return {name: each.detach().numpy().copy() for name, each in weights.items()}


def shapes() -> dict[str, tuple[int, ...]]:
    """Those of the U-Net's layers."""
    fine = _WIDTHS[0]
    layers: dict[str, tuple[int, ...]] = {"in": (BLOCKS * FEATURES, fine)}
    layers |= {str(layer): (9, fine, fine) for layer in range(4)}
    for level, (finer, width) in enumerate(pairwise(_WIDTHS)):
        layers |= {f"down{level}": (4 * finer, width), f"up{level}": (width, 4 * finer)}
        layers |= {f"{name}{level}": (9, width, width) for name in ("before", "after")}
    return layers | {"out": (fine, PATCH**2 + 3 * BLOCKS)}


def fit(weights: Weights, examples: list[Example], steps: int, rng: np.random.Generator) -> None:
    """Take that many steps, each on a few examples."""

    def loss() -> Any:
        chosen = [_mirrored(examples[index], rng) for index in rng.choice(len(examples), _BATCH)]
        parts: Any = (torch.from_numpy(np.stack(part)) for part in zip(*chosen, strict=True))
        return sum(losses(weights, Example(*parts)))

    descend(weights, loss, steps)


def losses(weights: Weights, batch: Any) -> list[torch.Tensor]:
    """Cross-entropies, and for the gain Poisson regression, which keeps its means true."""
    outputs = forecast(
        Foresight(for_arithmetic(weights)), batch.features.to(PRECISION) / 127, RIM, TORCH
    )
    standable, gain, aside, unseen = (each.float() for each in outputs)
    # Little can be told of what lies far from any beam, so the network should not try hard there.
    edge = RIM * PATCH // BLOCK
    seen = (batch.features[..., BEST_CHANCE] > 32).float()
    near = functional.max_pool2d(functional.max_pool2d(seen, (7, 1), 1), (1, 7), 1)
    care = 0.1 + near[:, edge - 3 : 3 - edge, edge - 3 : 3 - edge]
    entropy, asked = functional.binary_cross_entropy_with_logits, batch.gain.isfinite()
    log_worth = gain + functional.avg_pool2d(standable.detach().sigmoid() + 1e-4, BLOCK).log()
    worth, truth = log_worth.clamp(max=5).exp(), batch.gain.float().nan_to_num()
    # Errors in a large gain change no decision, so they weigh less.
    misfit = (worth - truth * log_worth + truth.xlogy(truth) - truth) / (1 + worth.detach() / 3)
    by_cell = care.repeat_interleave(BLOCK, 1).repeat_interleave(BLOCK, 2)
    return [
        2 * entropy(standable, batch.standable / 127, by_cell),
        (misfit * asked * (care + 0.2)).sum() / asked.sum(),
        0.5 * entropy(aside, batch.aside / 127, care * truth.clamp(max=3)),
        entropy(unseen, batch.unseen / 127, care),
    ]


def _mirrored(example: Example, rng: np.random.Generator) -> list[Any]:
    swap, up, right = rng.choice((1, -1), 3)
    return [(part.swapaxes(0, 1) if swap < 0 else part)[::up, ::right] for part in example]
