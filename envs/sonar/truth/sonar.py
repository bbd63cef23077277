"""The simulated sonar: what a body's transducers hear where it stands."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ....robot.body import Body
from ...common.kernels import hot_kernel, scratch
from ..belief.scans import Mounts, Scan, mounts_of, scan_mounts, to_bearings
from ..geometry import BEAM_SPACING, BEAMS, Pose, compose, wrap
from ..worlds.rays import BUNDLE, RAY_SPACING, RAYS, Doubles, Rays, aim, aim_exactly, cast
from ..worlds.terrain import Terrain
from .echoes import PhysicsState, drop_out, first_in_cone, listen, reflect, reflect_discs
from .motion import is_free
from .noise import Stream
from .people import Discs
from .physics import SONARS, SonarPhysics


class Scene(NamedTuple):
    """What there is to sense and to bump into."""

    terrain: Terrain
    discs: Discs
    """The people and, as a robot of a team meets them, the other robots."""


class Sonar(NamedTuple):
    """A body's transducers, at every stop of its scan."""

    mounts: Mounts
    cone: float
    """As the robot believes it to be."""
    rays: int
    """In the true cone. 0 for one along its very axis."""
    physics: PhysicsState
    max_range: float
    silence: float
    """What a transducer reports for no echo: infinity, or NaN if a fault looks the same."""
    is_ring: bool
    """Whether its readings are the 24 bearings from the centre as they come."""


@lru_cache(maxsize=16)
def sonar_of(body: Body, physics: SonarPhysics = SONARS["default"]) -> Sonar:
    """The sensor of `body`."""
    places, layout = scan_mounts(body), body.sonar
    ring = [(0, 0, wrap(beam * BEAM_SPACING)) for beam in range(BEAMS)]
    is_ring = len(places) == BEAMS and np.allclose(places, ring) and layout.reports_no_echo
    cone = layout.cone if physics.cone is None else physics.cone
    rays = 0 if physics.cone == 0 else max(1, int(cone / RAY_SPACING + 0.5))
    return Sonar(
        mounts_of(places),
        float(layout.cone),
        rays,
        PhysicsState(*(float(getattr(physics, name)) for name in PhysicsState._fields)),
        float(layout.max_range),
        math.inf if layout.reports_no_echo else math.nan,
        is_ring and rays > 0,
    )


@hot_kernel
def measure(
    scene: Scene, sonar: Sonar, pose: Pose, stream: Stream, rays: Rays, scan: Scan, ranges: Doubles
) -> None:
    """Fill `scan`, by way of each mount's `ranges`. Leaves `rays` as a fan from the centre."""
    if not sonar.is_ring:
        ping(scene, sonar, pose, stream, rays, ranges)
        to_bearings(sonar.mounts, ranges, sonar.cone, scan)
    aim(rays, 0, pose[0], pose[1], 0, RAYS)
    cast(scene.terrain, rays, RAYS, scan.reach)
    if sonar.is_ring:
        echo = scratch(BUNDLE, np.float64)
        reflect(sonar.physics, rays, RAYS, scan.reach, echo)
        reflect_discs(scene.discs, rays, RAYS, scan.reach, echo)
        for ray in range(sonar.rays):  # so that no cone wraps
            echo[RAYS + ray] = echo[ray]
        for beam in range(BEAMS):
            first = first_in_cone(pose[2] + beam * BEAM_SPACING, sonar.rays) & (RAYS - 1)
            reading = listen(sonar.physics, echo, first, sonar.rays, scan.reach, stream)
            scan.ranges[beam], scan.measured[beam] = min(reading / scan.reach, 1.0), 1
        drop_out(sonar.physics, scan.ranges, 1.0, stream)


@hot_kernel
def ping(
    scene: Scene, sonar: Sonar, pose: Pose, stream: Stream, rays: Rays, ranges: Doubles
) -> None:
    """Fire the first of the transducers, each from its own mount, to fill `ranges`."""
    echo, limit, width = scratch(BUNDLE, np.float64), sonar.max_range, max(sonar.rays, 1)
    for start in range(0, len(ranges), BUNDLE // width):
        count = min(BUNDLE // width, len(ranges) - start)
        for index in range(count):
            mount = sonar.mounts[start + index]
            x, y, bearing = compose(pose, (mount["x"], mount["y"], mount["bearing"]))
            # A mount that sticks out of the round body can be inside a wall, and then reads 0.
            ranges[start + index] = free = is_free(scene.terrain, x, y)
            x, y = (x, y) if free else (pose[0], pose[1])
            aim(rays, index * width, x, y, first_in_cone(bearing, width), width)
            if not sonar.rays:
                aim_exactly(rays, index, bearing)
        cast(scene.terrain, rays, count * width, limit)
        reflect(sonar.physics, rays, count * width, limit, echo)
        reflect_discs(scene.discs, rays, count * width, limit, echo)
        for index in range(count):
            if ranges[start + index]:
                reading = listen(sonar.physics, echo, index * width, width, limit, stream)
                ranges[start + index] = reading if reading < limit else sonar.silence
    drop_out(sonar.physics, ranges, sonar.silence, stream)
