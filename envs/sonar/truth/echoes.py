"""Sonar physics: which rays echo, and what a transducer makes of them.

Most errors come from geometry, so they persist from scan to scan as on a real ring.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from ..worlds.rays import RAY_SPACING, Doubles, Rays
from ..worlds.terrain import CORNER, NORMALS, surface
from .noise import Stream, scramble, uniform
from .people import Discs

# A smooth wall starts to lose echoes at an incidence that shrinks with distance, and has lost
# them all 30° later. The angles are those of Thrun's BeeSoft simulator.
_LOSS_NEAR, _LOSS_FAR, _LOSS_SPAN = math.radians(60), math.radians(20), math.radians(30)
_FAR = 5.0  # metres
_ANY = 100.0  # metres; a reach that no range exceeds
_NEAREST = 0.02  # metres
_WIDEST = 3.0  # metres between two transducers of one body, at most, with a person's radius


class PhysicsState(NamedTuple):
    """A `SonarPhysics`, but for its cone."""

    specular_loss: float
    detour: float
    soft_reach: float
    edge_reach: float
    spikes: float
    jitter: float
    dropouts: float


@hot_kernel
def reflect(physics: PhysicsState, rays: Rays, count: int, limit: float, echo: Doubles) -> None:
    """For each ray, the range at which the walls send its sound back. Infinite if they do not."""
    specular_loss, detour, soft_reach, edge_reach = physics[:4]
    for ray in range(count):
        depth, (normal, soft) = rays.depth[ray], surface(rays.code[ray])
        roughness = scramble(np.uint64(rays.cell[ray]))
        askew = ((rays.direction[ray] - normal) & (NORMALS - 1)) + 0.5
        incidence = min(askew, NORMALS - askew) * (RAY_SPACING * specular_loss)
        onset = _LOSS_NEAR + (_LOSS_FAR - _LOSS_NEAR) * min(depth / _FAR, 1.0)
        glancing = (incidence > onset + _LOSS_SPAN * roughness) & (normal != CORNER)
        reach = soft_reach if soft else edge_reach if normal == CORNER else _ANY
        absorbed = depth > reach * (0.25 + 0.75 * roughness)
        heard = depth + glancing * (depth + detour * roughness)
        echo[ray] = math.inf if absorbed | (heard >= limit) else heard


@hot_kernel
def reflect_discs(discs: Discs, rays: Rays, count: int, limit: float, echo: Doubles) -> None:
    """Let people and other robots echo, wherever no wall hides them."""
    for disc in discs:
        at_x, at_y, radius = disc[0], disc[1], disc[3]
        if max(abs(at_x - rays.x[0]), abs(at_y - rays.y[0])) > limit + 2 * _WIDEST:
            continue
        for ray in range(count):
            x, y = at_x - rays.x[ray], at_y - rays.y[ray]
            along, squared = x * rays.cos[ray] + y * rays.sin[ray], x * x + y * y
            half_chord_squared = radius**2 - (squared - along**2)
            depth = along - math.sqrt(max(half_chord_squared, 0.0))
            hit = (along > 0) & (half_chord_squared > 0) & (squared < (limit + radius) ** 2)
            nearer = hit & (depth < rays.depth[ray]) & (depth < echo[ray])
            echo[ray] = depth if nearer else echo[ray]


@hot_kernel
def first_in_cone(bearing: float, count: int) -> int:
    """The direction of the first of a beam's `count` rays."""
    return math.floor(bearing / RAY_SPACING - count / 2 + 0.5)


@hot_kernel
def listen(
    physics: PhysicsState, echo: Doubles, first: int, count: int, limit: float, stream: Stream
) -> float:
    """One reading: the nearest echo in the cone, or a spike. Infinite for no echo."""
    nearest = math.inf
    for ray in range(np.uintp(first), np.uintp(first + count)):
        nearest = echo[ray] if echo[ray] < nearest else nearest
    chance = uniform(stream)
    if chance < physics.spikes:
        nearest = 0.2 + limit * chance / physics.spikes
    nearest += physics.jitter * (2 * chance - 1)
    return max(nearest, _NEAREST) if nearest < limit else math.inf


@hot_kernel
def drop_out(physics: PhysicsState, ranges: NDArray[Any], silence: float, stream: Stream) -> None:
    """Silence some of a scan's readings. Inside `listen`, this would slow every sonar."""
    for index in range(len(ranges) if physics.dropouts else 0):
        if uniform(stream) < physics.dropouts:
            ranges[index] = silence
