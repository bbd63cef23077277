"""The envs' keywords, and what they settle before the first episode."""

import copy
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.checks import check_choice, check_flag, check_keywords, check_number, unknown
from ..sonar.worlds import FloorPlan, is_named
from .rules import DAY, MAX_DAYS, MONDAY, make_rules
from .sites import HOME, SITES, Site
from .truth.people import simulate_residents, simulate_visitors
from .truth.presence import Presence, aruba
from .truth.visitors import USUAL_CHANCE, LoggedVisits, Visitors
from .utilities import REWARDS, make_utility

MAX_HISTORY = 2_000_000
"""The most nodes × minutes that a warm start learns from, or the most visits."""

Record = Presence | Visitors | LoggedVisits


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


class Scenario:
    """A site, its rules and its people, as a task's keywords give them.

    Attributes:
        log: the truth, if it is the same in every episode.
        visitors: the chances from which each episode's truth is drawn, if a log gives them.
        history: a row of (minute, node, met) for each thing that the robot knows at the start.
        start: the local date and time of minute 0.
        source: where the people come from, in words.
    """

    def __init__(self, task: str, keywords: dict[str, Any]) -> None:
        check_keywords(keywords, InteractionSettings)
        self.settings = settings = InteractionSettings(**keywords)
        self.reward = make_utility(settings.reward, settings.alpha, settings.beta)
        self._at_home = at_home = task == "home"
        site, record = _load(task, settings)
        self.site = site = _with_start(site, settings.start)
        if settings.residents != 1 and (record or not at_home):
            raise ValueError("residents applies only to a home with simulated people.")
        if settings.stochastic and (isinstance(record, Presence) if record else at_home):
            raise ValueError("stochastic applies only to a care site's visitors, or a log's.")
        if settings.chance is not None and not isinstance(record, Visitors):
            raise ValueError("chance applies only to counts of passers-by.")
        self.source = _SOURCES[type(record)]

        minutes = round((settings.days or (MAX_DAYS if record else 14 if at_home else 28)) * DAY)
        self.history = np.zeros((0, 3), np.int64)
        if record:
            first, end = _span(record, settings)
            if settings.warm_start:
                self.history = _history(record, first, len(site.names))
            record = record.cut(first, end)
            thresholded = settings.stochastic is not None and not settings.stochastic
            if isinstance(record, Visitors | LoggedVisits) and thresholded:
                record = record.thresholded()
            record = record.fitted() if isinstance(record, LoggedVisits) else record
            record = record.cut(0, min(minutes, record.minutes))
        self.log = record if isinstance(record, Presence) else None
        self.visitors = record if isinstance(record, Visitors) else None
        span = record or Presence.nobody(len(site.names), minutes, MONDAY)
        self.start = span.start
        dwell = settings.dwell
        if dwell is None:
            dwell = 0 if at_home and site.seconds is None else 3
        staying = at_home if settings.staying is None else settings.staying
        self.rules = make_rules(site, dwell, staying, span.minutes, span.start)

    def changed(self, name: str, value: Any) -> "Scenario":
        """The same site and rules with other simulated people, for a curriculum."""
        free = "residents" if self._at_home else "stochastic"
        if name != free or self.log or self.visitors:
            raise ValueError(
                f"This env's {name} is fixed when it is made. Only {free} can change, and only "
                "for simulated people."
            )
        other = copy.copy(self)
        other.settings = replace(self.settings, **{name: value})
        return other

    def people(self, rng: np.random.Generator) -> Presence:
        """A new truth for one episode, where there is no `log`."""
        nodes, minutes = len(self.site.names), self.rules.minutes
        if self.visitors:
            return self.visitors.drawn(rng)
        if self._at_home:
            return simulate_residents(rng, nodes, minutes, self.settings.residents)
        return simulate_visitors(rng, nodes, minutes, bool(self.settings.stochastic))


_SOURCES = {
    type(None): "simulated people",
    Presence: "people from a log",
    Visitors: "people drawn from counts",
    LoggedVisits: "people fitted to a log",
}


def _span(record: Record, settings: InteractionSettings) -> tuple[int, int]:
    """The first minute to keep, and the one after the last."""

    def minute(name: str, units_later: int) -> int:
        given: Any = getattr(settings, name)
        text = re.sub(r"(:\d\d):\d\d(\.\d+)?$", r"\1", str(given))
        try:
            if not re.fullmatch(r"\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d)?)?)?", text):
                raise ValueError
            return int((np.datetime64(text) + units_later - record.start) // np.timedelta64(1, "m"))
        except ValueError:
            raise ValueError(
                f"{name} must be like 2024, 2024-03, 2024-03-31 or 2024-03-31T08:00, on the local "
                f"clock, not {given!r}."
            ) from None

    first = 0 if settings.since is None else max(minute("since", 0), 0)
    end = record.minutes if settings.until is None else min(minute("until", 1), record.minutes)
    span = f"It runs from {record.start} to {record.start + record.minutes - 1}."
    if end - first < 2:
        raise ValueError(f"since and until leave nothing of the log. {span}")
    if settings.warm_start and first < 2:
        raise ValueError(f"The log has nothing before since to warm-start from. {span}")
    return first, end


def _history(record: Record, first: int, nodes: int) -> NDArray[np.int64]:
    """What the record says of the time before minute `first`, which becomes minute 0."""
    if isinstance(record, LoggedVisits):
        return record.cut(0, first).listed()[-MAX_HISTORY:] - (first, 0, 0)
    before = record.cut(max(first - MAX_HISTORY // nodes, 0), first)
    # The past is a fixed fact, so every episode has the same.
    before = before.drawn(np.random.default_rng(0)) if isinstance(before, Visitors) else before
    return before.listed() - (before.minutes, 0, 0)


def _load(task: str, settings: InteractionSettings) -> tuple[Site, Record | None]:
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
    if presence == "auckland":
        from .loaders.counts import auckland  # and so is pandas

        city, visitors = auckland(settings.speed, settings.chance or USUAL_CHANCE)
        for name in site.names if site else ():
            check_choice("place in Auckland", name, city.names)
        rows = [city.names.index(name) for name in (site or city).names]
        return site or city, replace(visitors, chances=visitors.chances[rows])
    from .loaders.logs import read_log

    path = _existing("presence", presence, ["aruba", "auckland"])
    spelling = settings.timezone, settings.dayfirst
    return read_log(path, site, *spelling, settings.chance, settings.occupancy)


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
