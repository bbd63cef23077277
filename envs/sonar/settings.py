"""The sonar envs' keywords."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from ...robot.body import Body
from ...robot.presets import BODIES
from ..common.checks import check_choice, check_flag, check_keywords, check_number
from .belief.scans import scan_reach
from .geometry import RANGE
from .mapping import MapSettings
from .truth.physics import SonarPhysics, SonarSource, physics_of
from .truth.sensing import Sensor
from .truth.sonar import sonar_of
from .worlds import FloorPlan, WorldSource

PAY_PER_SQUARE_METRE = 0.1
ARRIVAL_RADIUS, ARRIVAL_PAY = 0.5, 10.0
MAX_PEOPLE = 1000
_HALF_LIFE_AMONG_PEOPLE = 100.0


@dataclass(frozen=True)
class Drift:
    """How far real motion strays from what odometry reports, as standard deviations.

    Attributes:
        distance: a share of each distance.
        turn: a share of each turn.
        heading: radians a step.
        veer: a steady bias, in radians per metre, to one side for a whole episode.
    """

    distance: float = 0.03
    turn: float = 0.02
    heading: float = math.radians(0.5)
    veer: float = math.radians(0.1)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_number(f"Drift's {name}", value, 0, 0.2)

    @property
    def noise(self) -> tuple[float, float, float, float]:
        """The four figures, as the kernels read them."""
        return float(self.distance), float(self.turn), float(self.heading), float(self.veer)


@dataclass(frozen=True, kw_only=True)
class BeliefSettings:
    """What a robot makes of its sensors and what it pays for, simulated or real.

    Attributes:
        odometry: "exact", "drift", a `Drift`, or a mapping of some of its fields. In simulation
            it is the truth. Position control takes it as its first guess.
        position_control: True corrects the pose with a pose graph, "paper" as in section 4.
        right_angles: let position control also steer by the walls, where they are square.
        prior_map: a plan to localise and to plan in, as `world` would name it. That takes the
            place of position control. In simulation, "world" is each episode's own plan.
        reflex: shorten a move when the last scan shows something in the way.
        mapper: "networks" for the paper's R and C, or "log-odds" for a classic occupancy grid.
        networks: a file of weights from `scoutgym train --networks`.
        half_life: scans after which confidence has decayed to half. By default it does not decay,
            or has a half-life of 100 scans if there are simulated people.
        time_cost: reward lost per second.
        collision_cost: reward lost per collision.
    """

    odometry: str | Mapping[str, float] | Drift = "exact"
    position_control: bool | str = False
    right_angles: bool = True
    prior_map: str | os.PathLike[str] | FloorPlan | None = None
    reflex: bool = False
    mapper: str = "networks"
    networks: str | os.PathLike[str] | None = None
    half_life: float | None = None
    time_cost: float = 0.01
    collision_cost: float = 0.25

    def __post_init__(self) -> None:
        if isinstance(self.odometry, Mapping):
            check_keywords(self.odometry, Drift, kind="odometry setting")
            object.__setattr__(self, "odometry", Drift(**self.odometry))
        elif not isinstance(self.odometry, Drift):
            check_choice("odometry", self.odometry, ("exact", "drift"))
        if not (
            isinstance(self.position_control, bool | np.bool_) or self.position_control == "paper"
        ):
            raise ValueError(
                f'position_control must be True or False, or "paper", '
                f"not {self.position_control!r}."
            )
        if not isinstance(self.prior_map, str | os.PathLike | FloorPlan | None):
            raise ValueError(
                'prior_map must be a map file, a FloorPlan, a building\'s name or "world", '
                f"not {self.prior_map!r:.80}."
            )
        check_flag("right_angles", self.right_angles)
        check_flag("reflex", self.reflex)
        check_number("time_cost", self.time_cost, 0)
        check_number("collision_cost", self.collision_cost, 0)

    @property
    def drift(self) -> Drift:
        """`odometry` as figures."""
        if isinstance(self.odometry, Drift):
            return self.odometry
        return Drift() if self.odometry == "drift" else Drift(0, 0, 0, 0)

    @property
    def pays_for_confidence(self) -> bool:
        """Whether the map's gains are part of the reward."""
        return True

    def for_map(self, body: Body) -> MapSettings:
        """The settings of the map that `body` builds."""
        return MapSettings(self.mapper, self.networks, self.half_life, scan_reach(body))


@dataclass(frozen=True, kw_only=True)
class SimulationSettings(BeliefSettings):
    """The world and the body. The envs also take `area`, `people`, `odometry` and `sonar` as
    ranges, from which each episode gets settings like these.

    Attributes:
        world: what `make_world` takes: one plan or generator, or a set of them.
        resolution: metres per cell of a bare image or an array.
        area: a generated building's square metres.
        body: a preset's name, a robot's settings file, or a `Body`.
        radius, speed, turn_rate, scan_time: in place of the body's own.
        sonar: "default", "harsh", "ray", a `SonarPhysics`, or a mapping of some of its fields.
        known_start: whether a robot with a `prior_map` is told its start in it.
        people: how many walk about.
        max_steps: in place of 3 steps per square metre of reachable floor, and at least 300.
        reward: "confidence" pays for what the map gains, "coverage" for true coverage.
    """

    rewards: ClassVar[tuple[str, ...]] = ("confidence", "coverage")
    fixed: ClassVar[tuple[str, ...]] = ()
    """Those of a subclass's fields that cannot change between episodes."""

    world: WorldSource = "office"
    resolution: float | None = None
    area: float | None = None
    body: str | os.PathLike[str] | Body = "columbus"
    radius: float | None = None
    speed: float | None = None
    turn_rate: float | None = None
    scan_time: float | None = None
    sonar: SonarSource = "default"
    known_start: bool = True
    people: int = 0
    max_steps: int | None = None
    reward: str = "confidence"

    def __post_init__(self) -> None:
        super().__post_init__()
        physics_of(self.sonar)
        check_flag("known_start", self.known_start)
        if not self.known_start and self.prior_map is None:
            raise ValueError('known_start=False needs a prior_map, such as "world".')
        check_choice("reward", self.reward, self.rewards)
        check_number("people", self.people, 0, MAX_PEOPLE, whole=True)
        if self.max_steps is not None:
            check_number("max_steps", self.max_steps, 1, whole=True)
        if self.people and self.half_life is None:
            object.__setattr__(self, "half_life", _HALF_LIFE_AMONG_PEOPLE)

    @cached_property
    def robot(self) -> Body:
        """The body, with any figures that were given in place of its own."""
        names = ("radius", "speed", "turn_rate", "scan_time")
        changes = {name: vars(self)[name] for name in names if vars(self)[name] is not None}
        body = find_body(self.body)
        if body.sonar.max_range > RANGE:
            raise ValueError(
                f"The body's sonars have a max_range of {body.sonar.max_range:g} m, but the "
                f"observation, the map and coverage end at {RANGE} m. Set it to {RANGE} or less."
            )
        return replace(body, **changes)

    @property
    def physics(self) -> SonarPhysics:
        """`sonar` as figures."""
        return physics_of(self.sonar)

    @property
    def true_sensor(self) -> Sensor:
        """The sensor, as the simulation runs it."""
        return sonar_of(self.robot, self.physics)

    @property
    def pays_for_confidence(self) -> bool:
        """Whether the map's gains are part of the reward."""
        return self.reward == "confidence"


def find_body(body: str | os.PathLike[str] | Body) -> Body:
    """The body that a preset's name, or a robot's settings file, stands for."""
    if isinstance(body, str | os.PathLike) and Path(body).suffix:
        from .real.drivers import body_from_file

        return body_from_file(body)
    if not isinstance(body, Body):
        check_choice("body", body, BODIES)
    return body if isinstance(body, Body) else BODIES[str(body)]
