"""Gradient descent for both of `lookahead`'s networks."""

import math
from collections.abc import Callable

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features

_RATE, _DECAY, _WARMING = 0.003, 0.03, 50

PRECISION = torch.bfloat16 if get_host_cpu_features().get("avx512bf16") else torch.float32
"""The former is quicker on a processor that has it, and far slower on any other."""

Weights = dict[str, torch.Tensor]


def new_weights(shapes: dict[str, tuple[int, ...]], rng: np.random.Generator) -> Weights:
    """Random layers and their biases. The first takes the inputs, and the last the outputs."""
    weights: Weights = {}
    for name, shape in shapes.items():
        spread = (0.6 if weights else 2.0) / math.sqrt(math.prod(shape[:-1]))
        weights[name] = torch.tensor(rng.normal(0, spread, shape), dtype=torch.float32)
        weights[f"{name}.bias"] = torch.zeros(shape[-1])
    return {name: each.requires_grad_() for name, each in weights.items()}


def for_arithmetic(weights: Weights) -> Weights:
    """The same in `PRECISION`. Their gradients reach the originals."""
    return {name: each.to(PRECISION) for name, each in weights.items()}


def descend(weights: Weights, loss: Callable[[], torch.Tensor], steps: int) -> None:
    """Muon for all but the biases and the last layer, which get Adam. The rate falls to nothing."""
    *layers, last = (each for each in weights.values() if each.ndim > 1)
    matrices = [each.detach().view(-1, each.shape[-1]) for each in layers]
    rest = [last, *(each for each in weights.values() if each.ndim == 1)]
    optimisers = (
        torch.optim.Muon(matrices, _RATE, _DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, _RATE, weight_decay=0),
    )
    for step in range(steps):
        for each in weights.values():
            each.grad = None
        loss().backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        for matrix, layer in zip(matrices, layers, strict=True):
            assert layer.grad is not None
            matrix.grad = layer.grad.reshape(matrix.shape)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / _WARMING, 1 - step / steps)
            optimiser.step()
