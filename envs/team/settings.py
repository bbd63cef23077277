"""The keywords of a team."""

from dataclasses import dataclass, replace
from typing import ClassVar

from ...robot.body import Body
from ..common.checks import check_flag, check_number
from ..sonar.lidar import SensorSettings
from ..sonar.mapping import MapSettings
from ..sonar.tasks.explore import Explore

MAX_ROBOTS = 32


@dataclass(frozen=True, kw_only=True)
class TeamSettings(SensorSettings):
    """Exploring as a team.

    Attributes:
        robots: how many.
        apart: start all over the building, and not side by side.
        half_life: counts steps, in each of which every robot scans.
    """

    fixed: ClassVar[tuple[str, ...]] = (*SensorSettings.fixed, "robots")

    sensor: str = "sonar"
    robots: int = 4
    apart: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("robots", self.robots, 1, MAX_ROBOTS, whole=True)
        check_flag("apart", self.apart)
        if self.robots > 1 and not self.known_start:
            raise ValueError("A team knows its starting poses. Leave out known_start=False.")
        if self.robots > 1 and self.position_control == "paper":
            raise ValueError('position_control="paper" is for one robot. Give a team True.')

    def for_map(self, body: Body) -> MapSettings:
        """The settings of the map that the team builds."""
        alone = super().for_map(body)
        return replace(alone, half_life=alone.half_life and alone.half_life * self.robots)


class TeamExplore(Explore):
    """Exploring as a team."""

    Settings = TeamSettings
