"""A user's log as ground truth: where people were, or where a robot met them."""

import logging
import os
import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ...common.checks import unknown
from ..fremen import FreMEn
from ..sites import AWAY_NAME, Site, check_node_count, fold
from ..truth.presence import AWAY, Presence, during
from .tables import Table, read_table
from .times import read_times

_OUTCOMES = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}

logger = logging.getLogger(__name__)


def read_log(
    path: str | os.PathLike[str],
    site: Site | None = None,
    timezone: str | None = None,
    dayfirst: bool | None = None,
) -> tuple[Site, Presence]:
    """The truth from the log's first minute to its last, and its site.

    Without a `site`, the log's names form a complete graph, in alphabetical order.
    """
    table = read_table(path)
    texts = table.columns["time"]
    if dates := table.columns.get("date"):
        texts = [
            f"{date} {text}" if re.match(r"\d\d?:", text) else text
            for date, text in zip(dates, texts, strict=True)
        ]
    seconds, offset = read_times(texts, timezone, dayfirst, table.error)
    first_minute = int((seconds.min() + offset) // 60)
    seconds += offset - 60 * first_minute

    site = site or _complete_graph(table)
    nodes = _nodes(table, site)
    minutes, latest = int(seconds.max() // 60) + 1, int(seconds.argmax())
    try:
        if minutes < 2:
            raise ValueError("A log must span at least two minutes.")
        presence = Presence.nobody(len(site.names), minutes, np.datetime64(first_minute, "m"))
    except ValueError as error:
        earliest = int(seconds.argmin())
        span = f"from {texts[earliest]!r} (line {table.lines[earliest]}) to {texts[latest]!r}"
        raise table.error(latest, f"the log runs {span}. {error}") from None

    if "interaction" in table.columns:
        _fill_from_visits(presence, nodes, seconds, _outcomes(table))
    else:
        _fill_from_locations(presence, nodes, seconds, _people(table))
    return site, presence


def _fill_from_locations(
    presence: Presence,
    nodes: NDArray[np.int64],
    seconds: NDArray[np.float64],
    people: NDArray[np.int64],
) -> None:
    """Each person is at a row's node until their next row. A minute's last row counts."""
    rows = np.arange(len(nodes))
    newest_first = (np.diff(seconds) <= 0).all()
    order = np.lexsort((-rows if newest_first else rows, seconds, people))
    nodes, starts, people = nodes[order], (seconds[order] // 60).astype(int), people[order]
    ends = np.where(np.diff(people, append=-1) == 0, np.roll(starts, -1), presence.minutes)
    for node, stays in _by_node(nodes):
        presence.bits[node] = np.packbits(during(starts[stays], ends[stays], presence.minutes))


def _fill_from_visits(
    presence: Presence,
    nodes: NDArray[np.int64],
    seconds: NDArray[np.float64],
    outcomes: NDArray[np.bool_],
) -> None:
    """Section 6: someone is there wherever an order-2 model of the visits predicts over 0.5."""
    every_minute = 60.0 * np.arange(presence.minutes)
    for node, visits in _by_node(nodes):
        model = FreMEn(order=2)
        model.add(seconds[visits], outcomes[visits])
        presence.bits[node] = np.packbits(model.predict(every_minute) > 0.5)


def _by_node(nodes: NDArray[np.int64]) -> list[tuple[int, NDArray[np.int64]]]:
    """Each node that occurs, with its rows."""
    order = np.argsort(nodes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(nodes[order])) + 1)
    return [(int(nodes[rows[0]]), rows) for rows in groups if nodes[rows[0]] != AWAY]


def _complete_graph(table: Table) -> Site:
    counts = Counter(table.columns["node"])
    # Of several spellings, the commonest comes last and wins.
    spellings = {fold(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    names = tuple(spellings[key] for key in sorted(spellings) if key not in ("", AWAY_NAME))
    if not names:
        raise ValueError(f"{table.path} names no node: everyone is away throughout.")
    check_node_count(len(names), str(table.path), "Check that the node column holds places.")
    return Site(names)


def _nodes(table: Table, site: Site) -> NDArray[np.int64]:
    names, visit_log = table.columns["node"], "interaction" in table.columns
    known = dict.fromkeys(map(fold, site.left_out), AWAY)
    known |= {} if visit_log else {"": AWAY, AWAY_NAME: AWAY}
    known |= {fold(name): node for node, name in enumerate(site.names)}
    indices = {}
    for name in dict.fromkeys(names):
        if fold(name) not in known:
            raise table.error(names.index(name), unknown("node", name, site.names))
        indices[name] = known[fold(name)]
    return np.array([indices[name] for name in names])


def _people(table: Table) -> NDArray[np.int64]:
    names = table.columns.get("person", [""] * len(table.lines))
    if "" in names and any(names):
        raise table.error(names.index(""), "the person is missing. Name one in every row.")
    if once := [name for name, count in Counter(map(fold, names)).items() if count == 1]:
        # A misspelt name would otherwise leave a ghost in some room for good.
        logger.warning("%s: with one row each, these people never move: %s.", table.path, once[:10])
    numbers: dict[str, int] = {}
    people = {name: numbers.setdefault(fold(name), len(numbers)) for name in dict.fromkeys(names)}
    return np.array([people[name] for name in names])


def _outcomes(table: Table) -> NDArray[np.bool_]:
    texts, outcomes = table.columns["interaction"], {}
    for text in dict.fromkeys(texts):
        if count := re.fullmatch(r"(\d{1,9})([.,]0*)?([eE]\+?\d+)?", text):
            outcomes[text] = int(count[1]) > 0
        elif fold(text) in _OUTCOMES:
            outcomes[text] = _OUTCOMES[fold(text)]
        else:
            raise table.error(
                texts.index(text), f"interaction must be 1 or 0, true or false, not {text!r}."
            )
    return np.array([outcomes[text] for text in texts])
