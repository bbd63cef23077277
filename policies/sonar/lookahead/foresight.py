"""A small U-Net that guesses what the sonar has not shown.

From the map around the robot it predicts where the body can stand, and how much floor that has
not yet been in sight a scan from there would show. It knows a doorway from a dent in a wall, and
a room from the silence behind a sofa. It is written once: it learns in torch and runs in numpy.
"""

import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ....envs.common.files import atomic
from ....envs.sonar.belief.scans import new_scan
from ....envs.sonar.geometry import RANGE, Floats
from ....envs.sonar.utility import Prices
from ...threads import one_blas_thread
from .appetite import Appetite
from .sight import sight_of
from .traces import BLOCK, FEATURES

PATCH, COARSEST = 4, 16
"""Cells to the side of the network's finest pixels, and of its coarsest."""
BLOCKS = (PATCH // BLOCK) ** 2
SHIPPED = Path(__file__).with_name("foresight.safetensors")
FORMAT = "2"
_WIDEST_RIM = 8  # patches


class Foresight(NamedTuple):
    """The networks, and the settings that they were trained to be used with.

    Attributes:
        weights: the U-Net's and `sight`'s, as [input, output] or [tap, input, output].
        dilations: of the convolutions on the finest pixels.
        prices, wary: for a body of the paper's size, and for others. Those are real robots, with
            fewer sonars and more to lose by a collision.
    """

    weights: dict[str, Any]
    dilations: tuple[int, ...] = (1, 1, 2, 1)
    appetite: Appetite = Appetite()
    prices: Prices = Prices(wall=0.0, tight=0.15, risk=5.0, odds=0.4)
    wary: Prices = Prices(wall=0.0, tight=1.0, risk=12.0, odds=1.0)

    @property
    def can_forecast(self) -> bool:
        """Training starts without a U-Net."""
        return "in" in self.weights


class Forecast(NamedTuple):
    """The network's outputs, as [example, row, column]. The first is by cell, the rest by block."""

    standable: Any
    """The log-odds that the body can stand there."""
    gain: Any
    """The logarithm of the square metres that a scan from there would show, if it can."""
    aside: Any
    """The log-odds that it is a dead end: off the way to floor that lies far from all seen."""
    unseen: Any
    """The log-odds that it is floor that has not been in sight. It only helps the rest to learn."""


class Operations(NamedTuple):
    """The operations that numpy and torch spell differently, on [example, row, column, channel]."""

    linear: Callable[[Any, Any, Any], Any]
    convolve: Callable[[Any, Any, Any, int], Any]
    relu: Callable[[Any], Any]


def _convolve(pictures: Floats, taps: Floats, bias: Floats, dilation: int) -> Floats:
    """Each pixel is laid beside its two neighbours, so that a row of taps is one product."""
    (_, side, _, channels), wide = pictures.shape, pictures.shape[1] + 2 * dilation
    triples = np.zeros((wide, side, 3, channels), np.float32)
    inner, (picture,) = triples[dilation:-dilation], pictures
    inner[:, dilation:, 0], inner[:, :, 1] = picture[:, :-dilation], picture
    inner[:, :-dilation, 2] = picture[:, dilation:]
    flat, total = triples.reshape(wide * side, -1), bias
    for up, row in enumerate(taps.reshape(3, 3 * channels, -1)):
        part = flat[up * dilation * side :][: side * side] @ row
        total = np.add(part, total, out=part)
    return total.reshape(1, side, side, -1)


def _linear(pictures: Floats, weight: Floats, bias: Floats) -> Floats:
    return (pictures.reshape(-1, len(weight)) @ weight + bias).reshape(*pictures.shape[:3], -1)


NUMPY = Operations(_linear, _convolve, lambda pictures: np.maximum(pictures, 0))


def forecast(foresight: Foresight, features: Any, rim: int, backend: Operations) -> Forecast:
    """The outputs for squares of blocks, less a `rim` of patches. numpy takes one at a time."""
    weights, dilations, relu = foresight.weights, foresight.dilations, backend.relu

    def linear(name: str, hidden: Any) -> Any:
        return backend.linear(hidden, weights[name], weights[f"{name}.bias"])

    def refine(name: str, hidden: Any, dilation: int = 1) -> Any:
        return hidden + relu(
            backend.convolve(hidden, weights[name], weights[f"{name}.bias"], dilation)
        )

    def with_context(level: int, hidden: Any) -> Any:
        if f"down{level}" not in weights:
            return hidden
        coarse = refine(f"before{level}", relu(linear(f"down{level}", _fold(hidden, 2))))
        coarse = refine(f"after{level}", with_context(level + 1, coarse))
        return hidden + _unfold(linear(f"up{level}", coarse), 2)

    hidden = relu(linear("in", _fold(features, PATCH // BLOCK)))
    for layer, dilation in enumerate(dilations):
        hidden = with_context(0, hidden) if layer == 2 else hidden
        if layer >= 2 and (spare := rim - sum(dilations[layer:])) > 0:
            hidden, rim = hidden[:, spare:-spare, spare:-spare], rim - spare
        hidden = refine(str(layer), hidden, dilation)
    outputs = linear("out", hidden[:, rim:-rim, rim:-rim])
    by_block = (outputs[..., PATCH**2 + BLOCKS * part :][..., :BLOCKS] for part in range(3))
    return Forecast(
        _unfold(outputs[..., : PATCH**2], PATCH)[..., 0],
        *(_unfold(part, PATCH // BLOCK)[..., 0] for part in by_block),
    )


@one_blas_thread()
def predict(foresight: Foresight, features: Floats, rim: int) -> Forecast:
    """`forecast` for one square, in numpy."""
    return Forecast(*(part[0] for part in forecast(foresight, features[None], rim, NUMPY)))


def _fold(pictures: Any, parts: int) -> Any:
    """Each square of `parts` pixels as the channels of one."""
    count, side = len(pictures), pictures.shape[1] // parts
    return (
        pictures.reshape(count, side, parts, side, -1).swapaxes(2, 3).reshape(count, side, side, -1)
    )


def _unfold(pictures: Any, parts: int) -> Any:
    count, side = pictures.shape[:2]
    rows = pictures.reshape(count, side, side, parts, -1).swapaxes(2, 3)
    return rows.reshape(count, side * parts, side * parts, -1)


def save_foresight(foresight: Foresight, path: str | os.PathLike[str]) -> None:
    """Write it as plain tensors, with its settings as JSON."""
    with atomic(path) as scratch:
        save_file(
            foresight.weights, scratch, {"foresight": FORMAT, "settings": json.dumps(foresight[1:])}
        )


def load_foresight(path: str | os.PathLike[str] | None = None) -> Foresight:
    """What `scoutgym train --foresight` wrote to `path`, or the shipped network."""
    return _shipped() if path is None else _read(Path(path).expanduser())


@cache
def _shipped() -> Foresight:
    return _read(SHIPPED)


def _read(path: Path) -> Foresight:
    try:
        with safe_open(path, "numpy") as stored:
            notes = stored.metadata() or {}
            weights = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        if notes.get("foresight") == "1":
            return _checked(_from_version_1(weights))
        if notes.get("foresight") == FORMAT:
            dilations, (gains, detours, *rest), *prices = json.loads(notes["settings"])
            appetite = Appetite(tuple(gains), tuple(detours), *rest)
            prices = (Prices(*each) for each in prices)
            return _checked(Foresight(weights, tuple(dilations), appetite, *prices))
    except (SafetensorError, LookupError, TypeError, ValueError):
        pass
    raise ValueError(
        f"{path} holds no foresight weights that this version of scoutgym reads. "
        "Upgrade it, or make them with: scoutgym train --foresight"
    )


def _checked(foresight: Foresight) -> Foresight:
    """Kernels index by the networks' outputs, so those must be finite and have their shapes."""
    weights, dilations, (gains, detours, *rest), *prices = foresight
    numbers = *weights.values(), gains, detours, rest, *prices
    is_sound = all(np.isfinite(each).all() for each in numbers) and len(gains) == len(detours) > 1
    if not (is_sound and min(dilations) > 0 and sum(dilations) <= _WIDEST_RIM):
        raise ValueError
    side = (COARSEST // PATCH + 2 * _WIDEST_RIM) * PATCH // BLOCK
    outputs = predict(foresight, np.zeros((side, side, FEATURES), np.float32), _WIDEST_RIM)
    if [each.size for each in outputs] != [COARSEST**2, *[COARSEST**2 // BLOCK**2] * 3]:
        raise ValueError
    if "sight" in weights:
        sight_of(weights, new_scan(RANGE))
    return foresight


def _from_version_1(weights: dict[str, Floats]) -> Foresight:
    """It has the first five features, the first two outputs, and no coarser pixels."""
    first, more = weights["in"].reshape(BLOCKS, 5, -1), (0, 2 * BLOCKS)
    weights["in"] = np.pad(first, ((0, 0), (0, FEATURES - 5), (0, 0))).reshape(
        BLOCKS * FEATURES, -1
    )
    weights["out"] = np.pad(weights["out"], ((0, 0), more))
    weights["out.bias"] = np.pad(weights["out.bias"], more)
    appetite = Appetite((0.15, 2.0, 6.0), (15.45, 2.5, 0.0), 0.5, 0.0, 35.0, 0.0, 0.0)
    return Foresight(weights, (1, 2, 4, 1), appetite, Prices(risk=8.0), Prices(risk=8.0))
