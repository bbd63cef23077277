"""The agents' networks. Each is written once, and runs on torch to learn and on numpy to act."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

Parameters = Mapping[str, Any]


class Layout(NamedTuple):
    """How an observation divides into items: a site's nodes, the bearings, or the waypoints.

    Attributes:
        head: how many numbers come first, and belong to no item.
        features: how many follow for each item.
        choices: how many actions belong to each item.
        ring: the number of items if they form a ring, where neighbours matter. Otherwise 0: their
            order then means nothing, and the network serves any number of them.
    """

    head: int
    features: int
    choices: int = 1
    ring: int = 0


class Backend(NamedTuple):
    """numpy or torch, and the two operations that they spell differently."""

    arrays: Any
    linear: Callable[[Any, Any, Any], Any]
    relu: Callable[[Any], Any]


NUMPY = Backend(np, lambda x, weight, bias: x @ weight.T + bias, lambda x: np.maximum(x, 0))


def shared_shapes(layout: Layout, width: int) -> dict[str, tuple[int, ...]]:
    """The shape of each weight of `shared_network`."""
    span = 3 if layout.ring else 1
    layers = {
        "item": (width, span * layout.features),
        "head": (width, layout.head),
        "mix": (width, span * width),
        "context": (width, 2 * width),
        "deep": (width, span * width),
        "score": (layout.choices, width),
    }
    return (
        {f"{name}_weight": shape for name, shape in layers.items()}
        | {f"{name}_bias": shape[:1] for name, shape in layers.items()}
        | {"centre": (layout.features,), "scale": (layout.features,)}
        | ({"places": (layout.ring, width)} if layout.ring else {})
    )


def shared_network(
    weights: Parameters, layout: Layout, observations: Any, backend: Backend = NUMPY
) -> tuple[Any, Any]:
    """Each action's score, and each item's last hidden layer, for a batch of observations.

    All items pass through the same layers, so what is learnt about one holds for all. They hear
    of each other through the mean and the maximum over items, and in a ring from their neighbours.
    """
    arrays, linear, relu = backend

    def layer(name: str, inputs: Any, apart: int = 0) -> Any:
        if layout.ring and apart:
            sides = arrays.roll(inputs, apart, 1), inputs, arrays.roll(inputs, -apart, 1)
            inputs = arrays.concatenate(sides, -1)
        return linear(inputs, weights[f"{name}_weight"], weights[f"{name}_bias"])

    size, head = len(observations), observations[:, : layout.head]
    items = observations[:, layout.head :].reshape(size, -1, layout.features)
    hidden = layer("item", (items - weights["centre"]) * weights["scale"], 1)
    hidden += layer("head", head)[:, None]
    if layout.ring:
        hidden += weights["places"]
    hidden = relu(hidden)
    context = layer("context", pooled(hidden, backend))[:, None]
    hidden = relu(layer("deep", relu(layer("mix", hidden, 1) + context), 2))
    return layer("score", hidden).reshape(size, -1), hidden


def pooled(hidden: Any, backend: Backend) -> Any:
    """The mean and the maximum over items."""
    return backend.arrays.concatenate((hidden.mean(1), backend.arrays.amax(hidden, 1)), -1)


def plain_network(weights: Parameters, observations: Any) -> Any:
    """Stable-Baselines3's MLP with rectified units, whose layers are numbered from 0."""
    outputs = observations
    for index in range(len(weights) // 2):
        inputs = NUMPY.relu(outputs) if index else outputs
        outputs = NUMPY.linear(inputs, weights[f"{index}_weight"], weights[f"{index}_bias"])
    return outputs
