"""The truth: where the body and the people are, and what its sonars hear there."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....robot.body import Body
from ...common.kernels import hot_kernel
from ..belief.ring import Pings, scan_duration, scan_pings, scan_reach, to_bearings
from ..geometry import BEAM_SPACING, BEAMS, Pose, compose, pose_of, wrap
from ..worlds.plan import FloorPlan
from .echoes import listen, rays_in_cone, reflect, reflect_disc
from .motion import fits, free_run, run_to_disc
from .noise import Stream, new_stream
from .people import WALKER_RADIUS, Walkers, place_walkers
from .rays import RAYS, Fan, cast, new_fan
from .terrain import Building, Terrain, prepare


class Build(NamedTuple):
    """A `Body` as the kernels read it."""

    radius: float
    speed: float
    turn_rate: float
    scan_duration: float
    cone: float
    max_range: float
    reach: float
    silence: float
    """What a transducer reports for no echo: infinity, or NaN if a fault looks the same."""
    is_ring: bool
    """Whether its readings are the 24 bearings from the centre as they come."""


class World(NamedTuple):
    """The state of the simulation."""

    terrain: Terrain
    build: Build
    pose: NDArray[np.float64]
    """The robot's, on the grid."""
    walkers: Walkers
    pings: Pings
    fan: Fan
    echo: NDArray[np.float64]
    stream: Stream


@lru_cache(maxsize=16)
def _build(body: Body) -> tuple[Build, Pings]:
    pings, sonar = scan_pings(body), body.sonar
    ring = [(0, 0, wrap(beam * BEAM_SPACING)) for beam in range(BEAMS)]
    is_ring = len(pings) == BEAMS and np.allclose(pings[:, :3], ring) and sonar.reports_no_echo
    hearing = (sonar.max_range, scan_reach(body), math.inf if sonar.reports_no_echo else math.nan)
    figures = (body.radius, body.speed, body.turn_rate, scan_duration(body), sonar.cone)
    return Build(*map(float, figures + hearing), is_ring), pings  # type: ignore


def new_world(
    building: Building, body: Body, rng: np.random.Generator, start: Any = None, people: int = 0
) -> World:
    """The robot at `start`, a pose in the world's frame, or anywhere in the main region."""
    if start is None:
        region = building.main_region
        x, y, heading = *building.random_spot(region, rng), rng.uniform(-math.pi, math.pi)
    else:
        x, y, heading = building.to_grid(coordinates("start", start, "x, y, heading"))
        region = building.region(x, y) if fits(building.terrain, x, y, building.radius) else None
        if region is None:
            raise ValueError(
                f"The robot does not fit at start {tuple(start)} in {building.plan.name}. Choose a "
                f"point of its floor more than {body.radius} m from any obstacle."
            )
    build, pings = _build(body)
    stream = new_stream(rng)
    walkers = place_walkers(building, region, people, (x, y), rng)
    pose, echo = np.array([x, y, heading]), np.zeros(RAYS)
    return World(building.terrain, build, pose, walkers, pings.copy(), new_fan(), echo, stream)


def coordinates(name: str, given: Any, parts: str) -> Pose:
    """A user's point or pose, which must have the named `parts`, as a pose."""
    try:
        values = np.array(given, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (parts.count(",") + 1,) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be ({parts}) in the world's frame, not {given!r}.")
    x, y, heading = [*values.tolist(), 0.0][:3]
    return x, y, heading


@hot_kernel
def move(world: World, turn: float, distance: float) -> float:
    """Turn, then drive, backwards if `distance` is negative. Returns the distance until contact."""
    x, y, heading = world.pose[0], world.pose[1], wrap(world.pose[2] + turn)
    way, radius = math.copysign(1.0, distance), world.build.radius
    cos, sin = way * math.cos(heading), way * math.sin(heading)
    run = free_run(world.terrain, x, y, cos, sin, radius, abs(distance))
    for person in world.walkers:
        run = min(run, run_to_disc(person[0] - x, person[1] - y, cos, sin, radius + WALKER_RADIUS))
    world.pose[0], world.pose[1], world.pose[2] = x + run * cos, y + run * sin, heading
    return way * run


@hot_kernel
def _sound(world: World, x: float, y: float, first: int, count: int, limit: float) -> None:
    """Fill the fan and its echoes from one point."""
    cast(world.terrain, x, y, first, count, limit, world.fan)
    reflect(world.terrain, world.fan, first, count, limit, world.echo)
    for person in world.walkers:
        if math.hypot(person[0] - x, person[1] - y) < limit + WALKER_RADIUS:
            reflect_disc(person[0] - x, person[1] - y, WALKER_RADIUS, world.echo, world.fan)


@hot_kernel
def ping(world: World, count: int, silence: float) -> None:
    """Fire the first `count` transducers, each from its own mount, and note their ranges."""
    limit = world.build.max_range
    for index in range(count):
        row = world.pings[index]
        x, y, bearing = compose(pose_of(world.pose), (row[0], row[1], row[2]))
        first, rays = rays_in_cone(bearing, world.build.cone)
        row[3] = 0.0  # a mount that sticks out of the round body can be inside a wall
        if fits(world.terrain, x, y, 1e-6):
            _sound(world, x, y, first, rays, limit)
            reading = listen(world.echo, first, rays, limit, world.stream)
            row[3] = reading if reading < limit else silence


@hot_kernel
def scan(world: World, sonar: NDArray[np.float32], measured: NDArray[np.float32]) -> None:
    """Take a whole scan. Afterwards the fan holds the view from the robot's centre."""
    build, (x, y, heading) = world.build, pose_of(world.pose)
    if not build.is_ring:
        ping(world, len(world.pings), build.silence)
        to_bearings(world.pings, build.cone, build.reach, sonar, measured)
    _sound(world, x, y, 0, RAYS, build.reach)
    if build.is_ring:
        for beam in range(BEAMS):
            first, rays = rays_in_cone(heading + beam * BEAM_SPACING, build.cone)
            reading = listen(world.echo, first, rays, build.reach, world.stream)
            sonar[beam], measured[beam] = min(reading / build.reach, 1.0), 1


class SimulatedBody:
    """A body in a floor plan, without a map or a task: the world that an emulator senses."""

    def __init__(
        self, plan: FloorPlan, body: Body, rng: np.random.Generator, start: Pose | None = None
    ) -> None:
        self.body = body
        self.building = prepare(plan, body.radius)
        self.world = new_world(self.building, body, rng, start)

    @property
    def pose(self) -> Pose:
        """The true pose, in the floor plan's frame."""
        return self.building.to_world(pose_of(self.world.pose))

    def move(self, turn: float, distance: float) -> float:
        """Turn, then drive until contact. Returns the metres driven, negative if backwards."""
        return move(self.world, float(turn), float(distance))

    def ping(self) -> NDArray[np.float64]:
        """The range from each transducer; infinite for no echo."""
        count = len(self.body.sonar.mounts)
        ping(self.world, count, math.inf)
        return self.world.pings[:count, 3].copy()
