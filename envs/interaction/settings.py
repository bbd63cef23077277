"""The keywords of the interaction envs."""

import os
from dataclasses import dataclass
from datetime import date

import numpy as np

from ..common.checks import check_choice, check_flag, check_number
from ..sonar.worlds import FloorPlan
from .rules import DAY, MAX_DAYS
from .sites import Site
from .truth.presence import Presence
from .utilities import REWARDS


@dataclass(frozen=True)
class InteractionSettings:
    """The keywords of both interaction envs. None stands for the default of the env or the data.

    Attributes:
        site: "home", "care-site", a `Site`, the path of a site file or a topological map, or a
            floor plan: the path of a ROS map, a real building's name or a `FloorPlan`.
        presence: "aruba", "auckland", the path of a log, or a `Presence`. None simulates people.
        days: an episode's length: 14 at home, 28 on the care site, and all of a log.
        order: the number of waves in each node's FreMEn model.
        reward: "interaction", one of the four utilities, or "blend".
        alpha: the weight in the mixture, artificial and blend rewards.
        beta: the sharpness of the artificial reward's middle peak.
        start: the name of the robot's first node.
        dwell: minutes spent at a node after arriving: 3, but 0 at a home without travel times.
        staying: whether choosing the current node is a visit (at home) or a wait (care site).
        residents: how many simulated residents share the home.
        stochastic: whether visitors come with their curve's probability, or whenever it is over
            0.5. By default those of a log do the first, and simulated ones the second.
        tag: visit only the nodes of the site file that carry it.
        speed: metres per second, for edges whose time comes from their length.
        timezone: a log's, such as "Europe/Vienna", if its times do not say.
        dayfirst: whether a log's 01/02/2024 is in February, if its dates do not say.
        since, until: the first and the last year, month, day or minute of a log to keep, such as
            "2024" or "2024-03-31". Both are included.
        warm_start: whether the robot begins by knowing the log's part before `since`.
        chance: the mean chance of an interaction, where a log counts passers-by (0.2).
        occupancy: whether a log's counts are of occupants or of passers-by, if it does not say.
    """

    site: str | os.PathLike[str] | Site | FloorPlan | None = None
    presence: str | os.PathLike[str] | Presence | None = None
    days: float | None = None
    order: int = 2
    reward: str = "interaction"
    alpha: float | None = None
    beta: float | None = None
    start: str | None = None
    dwell: int | None = None
    staying: bool | None = None
    residents: int = 1
    stochastic: bool | None = None
    tag: str | None = None
    speed: float = 0.3
    timezone: str | None = None
    dayfirst: bool | None = None
    since: str | int | date | np.datetime64 | None = None
    until: str | int | date | np.datetime64 | None = None
    warm_start: bool = False
    chance: float | None = None
    occupancy: bool | None = None

    def __post_init__(self) -> None:
        for name, kind, also in (("site", Site, FloorPlan), ("presence", Presence, None)):
            if not isinstance(given := getattr(self, name), str | os.PathLike | kind | also | None):
                raise ValueError(f"{name} must be a {kind.__name__}, a name or a path: {given!r}.")
        if self.days is not None:
            check_number("days", self.days, 0.01, MAX_DAYS)
        if self.dwell is not None:
            check_number("dwell", self.dwell, 0, DAY, whole=True)
        check_number("order", self.order, 0, whole=True)
        check_number("residents", self.residents, 1, 100, whole=True)
        check_number("speed", self.speed, 0.001)
        check_choice("reward", self.reward, REWARDS)
        if self.chance is not None:
            check_number("chance", self.chance, 0.001, 0.99)
        if self.presence is None and (self.since, self.until) != (None, None):
            raise ValueError("since and until cut a log. For simulated people, give days.")
        if self.warm_start and self.since is None:
            raise ValueError("warm_start learns from a log's part before since. Give since too.")
        for name in ("staying", "stochastic", "dayfirst", "warm_start", "occupancy"):
            if getattr(self, name) is not None:
                check_flag(name, getattr(self, name))
