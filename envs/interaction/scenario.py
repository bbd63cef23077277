"""What the envs' keywords settle before the first episode."""

import copy
import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.checks import check_keywords, unknown
from .loaders import People, find_people
from .rules import DAY, MAX_DAYS, MONDAY, make_rules
from .settings import InteractionSettings
from .sites import SITES, Site
from .truth.people import simulate_residents, simulate_visitors
from .truth.presence import Presence
from .truth.visitors import LoggedVisits, Visitors
from .utilities import make_utility

MAX_HISTORY = 2_000_000
"""The most nodes × minutes that a warm start learns from, or the most visits."""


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
        site, record = find_people(settings, SITES[task])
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


def _span(record: People, settings: InteractionSettings) -> tuple[int, int]:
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


def _history(record: People, first: int, nodes: int) -> NDArray[np.int64]:
    """What the record says of the time before minute `first`, which becomes minute 0."""
    if isinstance(record, LoggedVisits):
        return record.cut(0, first).listed()[-MAX_HISTORY:] - (first, 0, 0)
    before = record.cut(max(first - MAX_HISTORY // nodes, 0), first)
    # The past is a fixed fact, so every episode has the same.
    before = before.drawn(np.random.default_rng(0)) if isinstance(before, Visitors) else before
    return before.listed() - (before.minutes, 0, 0)


def _with_start(site: Site, start: str | None) -> Site:
    if start is None:
        return site
    if str(start) not in site.names:
        raise ValueError(unknown("start node", start, site.names))
    return replace(site, start=site.names.index(str(start)))
