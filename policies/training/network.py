"""The agents' networks. Each is written once, and runs on torch to learn and on numpy to act."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Parameters = Mapping[str, Any]


class Layout(NamedTuple):
    """How an observation divides into items: a site's nodes, the bearings, or the waypoints.

    Attributes:
        head: how many numbers come first, and belong to no item.
        features: how many follow for each item.
        choices: how many actions belong to each item.
        ring: the number of items if they form a ring, where neighbours matter. Otherwise 0: their
            order then means nothing, and the network serves any number of them.
        has_map: whether the `map` observation follows, from which a CNN adds to the features.
        memory: how many numbers an LSTM adds in front of the head.
    """

    head: int
    features: int
    choices: int = 1
    ring: int = 0
    has_map: bool = False
    memory: int = 0


class Backend(NamedTuple):
    """numpy or torch, and the operations that they spell differently."""

    arrays: Any
    linear: Callable[[Any, Any, Any], Any]
    relu: Callable[[Any], Any]
    convolve: Callable[[Any, Any, Any, int, int], Any]
    """Takes pictures, a weight, a bias, a stride and a padding."""


def _convolve(pictures: Any, weight: Any, bias: Any, stride: int, padding: int) -> Any:
    padded = np.pad(pictures, [(0, 0)] * 2 + [(padding, padding)] * 2)
    windows = sliding_window_view(padded, weight.shape[2:], (2, 3))[:, :, ::stride, ::stride]
    return (np.tensordot(windows, weight, ((1, 4, 5), (1, 2, 3))) + bias).transpose(0, 3, 1, 2)


NUMPY = Backend(
    np, lambda x, weight, bias: x @ weight.T + bias, lambda x: np.maximum(x, 0), _convolve
)

_PICTURE = 2, 48, 48
_CONVOLUTIONS = {
    "fine": ((8, 2, 4, 4), 2, (0.1, 0.2)),
    "coarse": ((16, 8, 4, 4), 2, ()),
    "wide": ((16, 16, 3, 3), 1, (0.25, 0.5, 0.85)),
}
"""Each layer's weight and stride, and the radii at which it is read, as shares of the view's."""
_MAP_FEATURES = sum(shape[0] * len(radii) for shape, _, radii in _CONVOLUTIONS.values())


def shared_shapes(layout: Layout, width: int) -> dict[str, tuple[int, ...]]:
    """The shape of each weight of `shared_network`."""
    span, features = 3 if layout.ring else 1, layout.features + _MAP_FEATURES * layout.has_map
    layers = {
        "item": (width, span * features),
        "head": (width, layout.memory + layout.head),
        "mix": (width, span * width),
        "context": (width, 2 * width),
        "deep": (width, span * width),
        "score": (layout.choices, width),
    } | {name: shape for name, (shape, *_) in _CONVOLUTIONS.items() if layout.has_map}
    return (
        {f"{name}_weight": shape for name, shape in layers.items()}
        | {f"{name}_bias": shape[:1] for name, shape in layers.items()}
        | {"centre": (features,), "scale": (features,)}
        | ({"places": (layout.ring, width)} if layout.ring else {})
    )


def shared_network(
    weights: Parameters, layout: Layout, observations: Any, backend: Backend = NUMPY
) -> tuple[Any, Any]:
    """Each action's score, and each item's last hidden layer, for a batch of observations.

    All items pass through the same layers, so what is learnt about one holds for all. They hear
    of each other through the mean and the maximum over items, and in a ring from their neighbours.
    """
    arrays, linear, relu, _ = backend

    def layer(name: str, inputs: Any, apart: int = 0) -> Any:
        if layout.ring and apart:
            sides = arrays.roll(inputs, apart, 1), inputs, arrays.roll(inputs, -apart, 1)
            inputs = arrays.concatenate(sides, -1)
        return linear(inputs, weights[f"{name}_weight"], weights[f"{name}_bias"])

    head, items = divide(weights, layout, observations, backend)
    hidden = layer("item", (items - weights["centre"]) * weights["scale"], 1)
    hidden += layer("head", head)[:, None]
    if layout.ring:
        hidden += weights["places"]
    hidden = relu(hidden)
    context = layer("context", pooled(hidden, backend))[:, None]
    hidden = relu(layer("deep", relu(layer("mix", hidden, 1) + context), 2))
    return layer("score", hidden).reshape(len(head), -1), hidden


def divide(
    weights: Parameters, layout: Layout, observations: Any, backend: Backend
) -> tuple[Any, Any]:
    """The head, and [observation, item, feature]. With a map, a CNN's layers are read along each
    bearing, so that what is learnt about one direction holds for all."""
    size, start = len(observations), layout.memory + layout.head
    end = -math.prod(_PICTURE) if layout.has_map else None
    parts = [observations[:, start:end].reshape(size, -1, layout.features)]
    hidden = observations[:, end:].reshape(size, *_PICTURE) if layout.has_map else None
    for name, (_, stride, radii) in _CONVOLUTIONS.items() if layout.has_map else ():
        weight, bias = weights[f"{name}_weight"], weights[f"{name}_bias"]
        hidden = backend.relu(backend.convolve(hidden, weight, bias, stride, 1))
        if radii:
            spokes = _spokes(hidden.shape[-1], layout.ring, radii)
            read = hidden.reshape(size, -1, len(spokes)) @ backend.arrays.asarray(
                spokes, device=hidden.device
            )
            parts.append(read.reshape(size, -1, layout.ring).swapaxes(1, 2))
    return observations[:, :start], backend.arrays.concatenate(parts, -1)


@cache
def _spokes(side: int, bearings: int, radii: tuple[float, ...]) -> Any:
    """[pixel, radius and bearing]: the weights that interpolate a picture whose heading is up."""
    points = np.outer(radii, np.exp(2j * np.pi * np.arange(bearings) / bearings)).ravel()
    rows, columns = (
        np.maximum(1 - np.abs(np.arange(side)[:, None] + 0.5 - (1 - part) * side / 2), 0)
        for part in (points.real, points.imag)
    )
    return (rows[:, None] * columns).reshape(side * side, -1).astype(np.float32)


def remember(weights: Parameters, observations: Any, state: Any) -> Any:
    """One step of torch's LSTM. `state` is its output and its cell, as [2, observation, unit]."""
    gates = NUMPY.linear(observations, weights["weight_ih_l0"], weights["bias_ih_l0"])
    gates += NUMPY.linear(state[0], weights["weight_hh_l0"], weights["bias_hh_l0"])
    enter, keep, new, show = np.split(gates, 4, axis=1)
    enter, keep, show = (0.5 + 0.5 * np.tanh(gate / 2) for gate in (enter, keep, show))
    cell = keep * state[1] + enter * np.tanh(new)
    return np.stack((show * np.tanh(cell), cell))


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
