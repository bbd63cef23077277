"""A simulated body: where it starts, and how it moves."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....robot.body import Body
from ...common.kernels import hot_kernel
from ..geometry import Pose, pose_of, run_to_disc, set_pose, wrap
from ..worlds.masks import Mask
from ..worlds.plan import FloorPlan
from ..worlds.rays import Doubles, new_rays
from .building import Building, prepare
from .motion import fits, free_run
from .noise import Stream, new_stream, normal
from .people import NOBODY
from .physics import SONARS, SonarPhysics
from .sonar import Scene, Sonar, ping, sonar_of


class Slippage(NamedTuple):
    """A `Drift` as one episode has it: the veer has taken a side."""

    distance: float = 0.0
    turn: float = 0.0
    heading: float = 0.0
    veer: float = 0.0


def new_slippage(noise: tuple[float, float, float, float], rng: np.random.Generator) -> Slippage:
    """From the figures of a `Drift`."""
    return Slippage(*noise[:3], math.copysign(noise[3], rng.random() - 0.5))


def find_start(
    building: Building, rng: np.random.Generator, given: Any = None
) -> tuple[Pose, Mask]:
    """A pose on the grid, and the region around it: the `given` one, or any in the main region."""
    if given is None:
        region = building.main_region
        return (*building.random_spot(region, rng), rng.uniform(-math.pi, math.pi)), region
    pose = x, y, _ = building.place("start", given, "x, y, heading")
    region = building.region(x, y) if fits(building.terrain, x, y, building.radius) else None
    if region is None:
        raise ValueError(
            f"The robot does not fit at start {tuple(given)} in {building.plan.name}. Choose a "
            f"point of its floor more than {building.radius} m from any obstacle."
        )
    return pose, region


@hot_kernel
def slip(slippage: Slippage, turn: float, distance: float, stream: Stream) -> tuple[float, float]:
    """What a move's heading is off by in radians, and its length as a factor."""
    per_metre, per_turn, per_step, veer = slippage
    if not ((per_metre or per_turn or per_step or veer) and (turn or distance)):
        return 0.0, 1.0
    askew = math.hypot(per_turn * turn, per_step) * normal(stream) + veer * distance
    return askew, min(max(1 + per_metre * normal(stream), 0.5), 1.5)


@hot_kernel
def move(scene: Scene, pose: Doubles, radius: float, turn: float, distance: float) -> float:
    """Turn, then drive, backwards if `distance` is negative. Returns the distance until contact."""
    x, y, heading = pose[0], pose[1], wrap(pose[2] + turn)
    way = math.copysign(1.0, distance)
    cos, sin = way * math.cos(heading), way * math.sin(heading)
    run = free_run(scene.terrain, x, y, cos, sin, radius, abs(distance))
    for disc in scene.discs:
        run = min(run, run_to_disc(disc[0] - x, disc[1] - y, cos, sin, radius + disc[3]))
    set_pose(pose, (x + run * cos, y + run * sin, heading))
    return way * run


class SimulatedBody:
    """A body in a floor plan, without a map or a task: the world that an emulator senses.

    Attributes:
        place: the true pose, on the building's grid.
        slippage: how its wheels slip. By default they do not.
    """

    def __init__(
        self,
        plan: FloorPlan,
        body: Body,
        rng: np.random.Generator,
        start: Pose | None = None,
        physics: SonarPhysics = SONARS["default"],
    ) -> None:
        self.body, self.building = body, prepare(plan, body.radius)
        self.place = np.array(find_start(self.building, rng, start)[0])
        self.scene = Scene(self.building.terrain, NOBODY)
        self._sonar = sonar_of(body, physics)._replace(silence=math.inf)
        self._stream, self._slips = new_stream(rng), np.random.default_rng(new_stream(rng))
        self.slippage, self._motion, self._errors = Slippage(), (False, False), [0.0, 0.0, 0.0]

    @property
    def pose(self) -> Pose:
        """The true pose, in the floor plan's frame."""
        return self.building.to_world(pose_of(self.place))

    def move(self, turn: float, distance: float) -> float:
        """Turn, then drive until contact. Returns the metres by odometry, negative if backwards.

        An emulator moves in many small pieces, whose errors would cancel. So one draw holds for as
        long as the body turns or drives the same way, and the heading's error is that of a metre.
        """
        radius, is_turn = float(self.body.radius), abs(turn) * self.body.radius > abs(distance)
        if (motion := (is_turn, (turn if is_turn else distance) > 0)) != self._motion:
            self._motion, self._errors = motion, self._slips.normal(size=3).clip(-4, 4).tolist()
        per_metre, per_turn, per_step, veer = self.slippage
        stretch = 1 + per_metre * self._errors[0]
        turn += per_turn * self._errors[1] * turn + (per_step * self._errors[2] + veer) * distance
        return (
            move(self.scene, self.place, radius, float(turn), float(distance * stretch)) / stretch
        )

    def ping(self) -> NDArray[np.float64]:
        """The range from each transducer; infinite for no echo."""
        ranges = np.empty(len(self.body.sonar.mounts))
        _ping(self.scene, self._sonar, self.place, self._stream, ranges)
        return ranges


@hot_kernel
def _ping(scene: Scene, sonar: Sonar, pose: Doubles, stream: Stream, ranges: Doubles) -> None:
    ping(scene, sonar, pose_of(pose), stream, new_rays(), ranges)
