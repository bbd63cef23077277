"""`scoutgym/LidarExplore-v0`, and the keywords that choose a sensor."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from ...robot.body import COLUMBUS, Body
from ..common.checks import check_choice, check_number
from .belief.lidar import LidarLayout
from .mapping import MapSettings
from .simulated import SimulatedEnv
from .tasks.explore import Explore, ExploreSettings
from .truth.lidar import lidar_of
from .truth.sensing import Sensor
from .vector import SonarVectorEnv
from .worlds.fans import LONGEST

_OWN = {
    "sonar": ("sonar", "networks"),
    "lidar": ("rays", "field_of_view", "max_range", "range_noise", "dropouts"),
}


@dataclass(frozen=True, kw_only=True)
class SensorSettings(ExploreSettings):
    """Exploring with either sensor.

    Attributes:
        sensor: "lidar", which takes the place of the body's sonars, or "sonar".
        rays, field_of_view: as in `LidarLayout`.
        max_range: metres beyond which nothing is seen.
        range_noise: the standard deviation of a range, in metres.
        dropouts: the share of rays that give no reading.
        mapper: by default the sensor's own. A lidar has only "log-odds".
    """

    fixed: ClassVar[tuple[str, ...]] = ("sensor", "rays", "field_of_view", "max_range")

    sensor: str = "lidar"
    rays: int = 360
    field_of_view: float = math.tau
    max_range: float = 8.0
    range_noise: float = 0.01
    dropouts: float = 0.01
    mapper: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("sensor", self.sensor, _OWN)
        other = "sonar" if self.layout else "lidar"
        for name in _OWN[other]:
            if getattr(self, name) != getattr(SensorSettings, name):
                raise ValueError(f'{name} is for sensor="{other}". Leave it out, or choose that.')
        check_number("max_range, in metres,", self.max_range, 1, LONGEST)
        check_number("range_noise, in metres,", self.range_noise, 0, 0.5)
        check_number("The share of dropouts", self.dropouts, 0, 1)
        if self.mapper is None:
            object.__setattr__(self, "mapper", "log-odds" if self.layout else "networks")
        if self.layout:
            check_choice("mapper for a lidar", self.mapper, ["log-odds"])
            if self.position_control == "paper":
                raise ValueError('position_control="paper" needs a sonar. Give a lidar True.')

    @cached_property
    def layout(self) -> LidarLayout | None:
        """The lidar's, if the robot has one."""
        return LidarLayout(self.rays, self.field_of_view) if self.sensor == "lidar" else None

    @cached_property
    def robot(self) -> Body:
        """With a lidar, the body scans in one go. Its `sonar` is the ring that a scan can mimic."""
        body = super().robot
        return replace(body, sonar=COLUMBUS.sonar, scan_turns=(0.0,)) if self.layout else body

    @property
    def true_sensor(self) -> Sensor:
        """The sensor, as the simulation runs it."""
        if not self.layout:
            return super().true_sensor
        return lidar_of(self.layout, self.range_noise, self.dropouts)

    def for_map(self, body: Body) -> MapSettings:
        """The settings of the map that `body` builds."""
        sonar = super().for_map(body)
        return (
            replace(sonar, reach=float(self.max_range), lidar=self.layout) if self.layout else sonar
        )


class LidarExplore(Explore):
    """Exploring, by default with a lidar."""

    Settings = SensorSettings


class LidarExploreEnv(SimulatedEnv):
    """Map an unknown building with a planar lidar.

    Actions:
        Two numbers in [-1, 1]: turn by -π to π, then drive 0 to 1 m.
    Observations:
        `ranges`, `measured`, `map`, `pose` and `collision`, all from the robot's own belief.
    Rewards, start and end:
        Those of `SonarExploreEnv`. Coverage is what the lidar has had in sight.
    Keywords:
        The fields of `SensorSettings`.
    """

    Task = LidarExplore


class LidarExploreVectorEnv(SonarVectorEnv):
    """Many of `LidarExploreEnv`."""

    Task = LidarExplore
