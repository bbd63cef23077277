"""Sonar physics: which rays echo, and what a transducer makes of them.

Most errors come from geometry, so they persist from scan to scan as on a real ring.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from .noise import Stream, scramble, uniform
from .rays import RAY_COS, RAY_SIN, RAY_SPACING, RAYS, Fan
from .terrain import ABSORBS, CORNER, NORMALS, Terrain

# A smooth wall starts to lose echoes at an incidence that shrinks with distance, and has lost
# them all 30° later. The angles are those of Thrun's BeeSoft simulator.
_LOSS_NEAR, _LOSS_FAR, _LOSS_SPAN = math.radians(60), math.radians(20), math.radians(30)
_FAR = 5.0  # metres
_DETOUR = 1.5  # metres, at most, that a glancing pulse adds before it returns by another way
_SOFT_REACH = 1.0  # metres; absorbing furniture echoes from no further, and ever less up to there
_SPIKES = 0.02  # the share of readings that crosstalk replaces with any range
_JITTER = 0.003  # metres either way
_NEAREST = 0.02  # metres


@hot_kernel
def reflect(
    terrain: Terrain, fan: Fan, first: int, count: int, limit: float, echo: NDArray[np.float64]
) -> None:
    """For each ray, the range at which its sound comes back. Infinite if it does not."""
    width = np.uint32(terrain.surface.shape[1])
    for index in range(count):
        ray = np.uintp((first + index) & (RAYS - 1))
        depth, cell = fan.depth[ray], fan.hit[ray]
        surface = terrain.surface[np.uintp(cell // width), np.uintp(cell % width)]
        roughness = scramble(np.uint64(cell))
        askew = ((np.int64(ray) - surface) & (NORMALS - 1)) + 0.5
        incidence = min(askew, NORMALS - askew) * RAY_SPACING
        onset = _LOSS_NEAR + (_LOSS_FAR - _LOSS_NEAR) * min(depth / _FAR, 1.0)
        glancing = (incidence > onset + _LOSS_SPAN * roughness) & (surface & CORNER == 0)
        absorbed = (surface & ABSORBS != 0) & (depth > _SOFT_REACH * (0.25 + 0.75 * roughness))
        heard = depth + glancing * (depth + _DETOUR * roughness)
        echo[ray] = math.inf if absorbed | (heard >= limit) else heard


@hot_kernel
def reflect_disc(x: float, y: float, radius: float, echo: NDArray[np.float64], fan: Fan) -> None:
    """Let a round obstacle at (x, y) from the fan's origin echo, wherever no wall hides it."""
    for ray in range(RAYS):
        along = x * RAY_COS[ray] + y * RAY_SIN[ray]
        half_chord_squared = radius**2 - (x * x + y * y - along**2)
        if along > 0 and half_chord_squared > 0:
            depth = along - math.sqrt(half_chord_squared)
            if depth < fan.depth[ray]:
                echo[ray] = min(echo[ray], depth)


@hot_kernel
def rays_in_cone(bearing: float, cone: float) -> tuple[int, int]:
    """The first ray of a beam, and how many it has."""
    count = max(1, int(cone / RAY_SPACING + 0.5))
    return math.floor(bearing / RAY_SPACING - count / 2 + 0.5), count


@hot_kernel
def listen(
    echo: NDArray[np.float64], first: int, count: int, limit: float, stream: Stream
) -> float:
    """One reading: the nearest echo in the cone, or a spike. Infinite for no echo."""
    nearest = math.inf
    for index in range(count):
        nearest = min(nearest, echo[np.uintp((first + index) & (RAYS - 1))])
    chance = uniform(stream)
    if chance < _SPIKES:
        nearest = 0.2 + limit * chance / _SPIKES
    nearest += _JITTER * (2 * chance - 1)
    return max(nearest, _NEAREST) if nearest < limit else math.inf
