"""The envs' keywords, and what they settle before the first episode."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..common.checks import check_choice, check_flag, check_keywords, check_number, unknown
from ..sonar.worlds import FloorPlan, is_named
from .rules import DAY, MAX_DAYS, MONDAY, make_rules
from .sites import HOME, SITES, Site
from .truth.people import FittedVisitors, simulate_residents, simulate_visitors
from .truth.presence import Presence, aruba
from .utilities import REWARDS, make_utility


@dataclass(frozen=True)
class InteractionSettings:
    """The keywords of both interaction envs. None stands for the default of the env or the data.

    Attributes:
        site: "home", "care-site", a `Site`, the path of a site file or a topological map, or a
            floor plan: the path of a ROS map, a real building's name or a `FloorPlan`.
        presence: "aruba", the path of a log, or a `Presence`. None simulates people.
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
            0.5. By default those of a visit log do the first, and simulated ones the second.
        tag: visit only the nodes of the site file that carry it.
        speed: metres per second, for edges whose time comes from their length.
        timezone: a log's, such as "Europe/Vienna", if its times do not say.
        dayfirst: whether a log's 01/02/2024 is in February, if its dates do not say.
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
        for name in ("staying", "stochastic", "dayfirst"):
            if getattr(self, name) is not None:
                check_flag(name, getattr(self, name))


class Scenario:
    """A site, its rules and its people, as a task's keywords give them.

    Attributes:
        log: the truth, if it is the same in every episode.
        start: the local date and time of minute 0.
        source: where the people come from, in words.
    """

    def __init__(self, task: str, keywords: dict[str, Any]) -> None:
        check_keywords(keywords, InteractionSettings)
        self.settings = settings = InteractionSettings(**keywords)
        self.reward = make_utility(settings.reward, settings.alpha, settings.beta)
        self._at_home = at_home = task == "home"
        site, given = _load(task, settings)
        self.site = site = _with_start(site, settings.start)
        self._fitted = fitted = given if isinstance(given, FittedVisitors) else None
        if settings.residents != 1 and (given or not at_home):
            raise ValueError("residents applies only to a home with simulated people.")
        if settings.stochastic and not fitted and (given or at_home):
            raise ValueError("stochastic applies only to a care site's visitors, or a visit log's.")
        self.log = given if isinstance(given, Presence) else None
        if fitted and settings.stochastic is not None and not settings.stochastic:
            self.log = fitted.thresholded()
        self.source = "people from a log" if given else "simulated people"
        self.source = "people fitted to a log" if fitted else self.source

        minutes = round((settings.days or (MAX_DAYS if given else 14 if at_home else 28)) * DAY)
        span = given or Presence.nobody(len(site.names), minutes, MONDAY)
        self.start = span.start
        usual_dwell = 0 if at_home and site.seconds is None else 3
        dwell = usual_dwell if settings.dwell is None else settings.dwell
        staying = at_home if settings.staying is None else settings.staying
        self.rules = make_rules(site, dwell, staying, min(minutes, span.minutes), span.start)

    def people(self, rng: np.random.Generator) -> Presence:
        """A new truth for one episode, where there is no `log`."""
        nodes, minutes = len(self.site.names), self.rules.minutes
        if self._fitted:
            return self._fitted.drawn(rng, minutes)
        if self._at_home:
            return simulate_residents(rng, nodes, minutes, self.settings.residents)
        return simulate_visitors(rng, nodes, minutes, bool(self.settings.stochastic))


def _load(
    task: str, settings: InteractionSettings
) -> tuple[Site, Presence | FittedVisitors | None]:
    site, presence = settings.site, settings.presence
    if isinstance(site, FloorPlan) or (isinstance(site, str) and is_named(site)):
        from .loaders.maps import site_of_map

        site = site_of_map(site, settings.tag, settings.speed)
    elif site is None or isinstance(site, Site) or site in SITES:
        if settings.tag is not None:
            raise ValueError("tag chooses among the nodes of a file: give its path as site.")
        site = site if isinstance(site, Site) else SITES.get(str(site))
    else:
        from .loaders.site_files import read_site  # scipy is slow to import

        site = read_site(_existing("site", site, SITES), settings.tag, settings.speed)

    if presence is None or isinstance(presence, Presence):
        site = site or SITES[task]
        if presence and len(presence.bits) != len(site.names):
            raise ValueError(
                f"presence has {len(presence.bits)} nodes and the site has {len(site.names)}. "
                "Give site=Site(names), with a name for each row."
            )
        return site, presence
    if presence == "aruba":
        return site or HOME, _on_site(aruba(), site or HOME)
    from .loaders.logs import read_log  # and so is pandas

    path = _existing("presence", presence, ["aruba"])
    return read_log(path, site, settings.timezone, settings.dayfirst)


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
