"""The envs' keywords, and what they settle before the first episode."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.checks import check_choice, check_flag, check_keywords, check_number, unknown
from .sites import HOME, SITES, Site
from .truth.people import simulate_residents, simulate_visitors
from .truth.presence import DAY, MAX_DAYS, MONDAY, WEEK, Presence, aruba
from .utilities import REWARDS, make_utility


@dataclass(frozen=True)
class InteractionSettings:
    """The keywords of both interaction envs. None stands for the default of the env or the data.

    Attributes:
        site: "home", "care-site", or the path of a site file or a topological map.
        presence: "aruba", or the path of a location log or a visit log. None simulates people.
        days: an episode's length: 14 at home, 28 on the care site, and all of a log.
        order: the number of waves in each node's FreMEn model.
        reward: "interaction", one of the four utilities, or "blend".
        alpha: the weight in the mixture, artificial and blend rewards.
        beta: the sharpness of the artificial reward's middle peak.
        start: the name of the robot's first node.
        dwell: minutes spent at a node after arriving: 3, but 0 at a home without travel times.
        staying: whether choosing the current node is a visit (at home) or a wait (care site).
        residents: how many simulated residents share the home.
        stochastic: whether simulated visitors come with their curve's probability.
        tag: visit only the nodes of the site file that carry it.
        speed: metres per second, for edges whose time comes from their length.
        timezone: a log's, such as "Europe/Vienna", if its times do not say.
        dayfirst: whether a log's 01/02/2024 is in February, if its dates do not say.
    """

    site: str | os.PathLike[str] | None = None
    presence: str | os.PathLike[str] | None = None
    days: float | None = None
    order: int = 2
    reward: str = "interaction"
    alpha: float | None = None
    beta: float | None = None
    start: str | None = None
    dwell: int | None = None
    staying: bool | None = None
    residents: int = 1
    stochastic: bool = False
    tag: str | None = None
    speed: float = 0.3
    timezone: str | None = None
    dayfirst: bool | None = None

    def __post_init__(self) -> None:
        for name in ("site", "presence"):
            if not isinstance(given := getattr(self, name), str | os.PathLike | None):
                raise ValueError(f"{name} must be a name or a path, not {given!r}.")
        if self.days is not None:
            check_number("days", self.days, 0.01, MAX_DAYS)
        if self.dwell is not None:
            check_number("dwell", self.dwell, 0, DAY, whole=True)
        check_number("order", self.order, 0, whole=True)
        check_number("residents", self.residents, 1, 100, whole=True)
        check_number("speed", self.speed, 0.001)
        check_choice("reward", self.reward, REWARDS)
        check_flag("stochastic", self.stochastic)
        for name in ("staying", "dayfirst"):
            if getattr(self, name) is not None:
                check_flag(name, getattr(self, name))


class TravelRules(NamedTuple):
    """The fixed facts of moving about, which policies may read. All times are in minutes.

    Attributes:
        trips: [from, to] the time from choosing a node to arriving there.
        steps: [from, to] the time from one choice to the next: the trip and the dwell.
        staying: whether choosing the current node is a visit. Otherwise it is a wait.
        minutes: an episode's length.
        week_start: minute 0 as a time of the week, from midnight on Monday.
    """

    trips: NDArray[np.int64]
    steps: NDArray[np.int64]
    staying: bool
    minutes: int
    week_start: int

    @property
    def visits(self) -> NDArray[np.bool_]:
        """[from, to] whether the move is a visit. These are the action masks."""
        return ~np.eye(len(self.trips), dtype=bool) | self.staying

    @property
    def is_myopic(self) -> bool:
        """Whether any node can be visited next minute, so that no move bears on later ones."""
        return self.staying and bool(self.steps.max() == 1)

    @property
    def last_minute(self) -> int:
        """The episode ends once the clock reaches it."""
        return self.minutes - 1


class Scenario:
    """A site, its rules and its people, as a task's keywords give them."""

    def __init__(self, task: str, keywords: dict[str, Any]) -> None:
        check_keywords(keywords, InteractionSettings)
        self.task = task
        self.settings = settings = InteractionSettings(**keywords)
        self.reward = make_utility(settings.reward, settings.alpha, settings.beta)
        site, self.log = _load(task, settings)
        self.site = _with_start(site, settings.start)
        simulated = task if self.log is None else None
        if settings.residents != 1 and simulated != "home":
            raise ValueError("residents applies only to a home with simulated people.")
        if settings.stochastic and simulated != "care-site":
            raise ValueError("stochastic applies only to a care site with simulated people.")
        self.rules = self._rules()

    def people(self, rng: np.random.Generator) -> Presence:
        """The truth for one episode."""
        if self.log is not None:
            return self.log
        nodes, minutes = len(self.site.names), self.rules.minutes
        if self.task == "home":
            return simulate_residents(rng, nodes, minutes, self.settings.residents)
        return simulate_visitors(rng, nodes, minutes, self.settings.stochastic)

    def _rules(self) -> TravelRules:
        settings, seconds, nodes = self.settings, self.site.seconds, len(self.site.names)
        at_home = self.task == "home"
        staying = at_home if settings.staying is None else bool(settings.staying)
        if nodes == 1 and not staying:
            raise ValueError("The robot may not stay, so the site needs at least two nodes.")
        dwell = settings.dwell
        if dwell is None:
            dwell = 0 if at_home and seconds is None else 3
        trips = np.ones((nodes, nodes), np.int64)
        if seconds is not None:
            trips = np.maximum(trips, np.ceil(np.round(seconds / 60, 9)).astype(np.int64))
        np.fill_diagonal(trips, 0 if dwell else 1)

        if self.log is None:
            minutes = round((settings.days or (14 if at_home else 28)) * DAY)
            start = Presence.nobody(nodes, minutes).start
        else:
            minutes = min(round((settings.days or MAX_DAYS) * DAY), self.log.minutes)
            start = self.log.start
        week_start = int((start - MONDAY) // np.timedelta64(1, "m")) % WEEK
        return TravelRules(trips, trips + int(dwell), staying, int(minutes), week_start)


def _load(task: str, settings: InteractionSettings) -> tuple[Site, Presence | None]:
    site = None
    if settings.site is None or settings.site in SITES:
        if settings.tag is not None:
            raise ValueError("tag chooses among the nodes of a file: give its path as site.")
        site = SITES.get(str(settings.site))
    else:
        from .loaders.site_files import read_site  # scipy is slow to import

        site = read_site(_existing("site", settings.site, SITES), settings.tag, settings.speed)

    if settings.presence is None:
        return site or SITES[task], None
    if settings.presence == "aruba":
        return site or HOME, _on_site(aruba(), site or HOME)
    from .loaders.logs import read_log

    return read_log(
        _existing("presence", settings.presence, ["aruba"]),
        site,
        settings.timezone,
        settings.dayfirst,
    )


def _existing(keyword: str, path: str | os.PathLike[str], names: Iterable[str]) -> Path:
    if not Path(path).expanduser().is_file():
        raise FileNotFoundError(
            f"{unknown(keyword, str(path), names)} Or give the path of a file: there is none there."
        )
    return Path(path)


def _on_site(rooms: Presence, site: Site) -> Presence:
    """Move the presence in `HOME`'s rooms to the nodes of the same names."""
    presence = Presence.nobody(len(site.names), rooms.minutes, rooms.start)
    for room, bits in zip(HOME.names, rooms.bits, strict=True):
        if room in site.names:
            presence.bits[site.names.index(room)] = bits
        elif bits.any() and room not in site.left_out:
            raise ValueError(
                f"The site has no node {room!r}. Aruba needs: {', '.join(HOME.names)}."
            )
    return presence


def _with_start(site: Site, start: str | None) -> Site:
    if start is None:
        return site
    if str(start) not in site.names:
        raise ValueError(unknown("start node", start, site.names))
    return replace(site, start=site.names.index(str(start)))
