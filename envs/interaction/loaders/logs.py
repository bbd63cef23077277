"""A user's log as ground truth: where people were, how many there were, or whom a robot met."""

import logging
import os
import re
from collections import Counter
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...common.checks import unknown
from ..sites import AWAY_NAME, Site, check_node_count, fold
from ..truth.presence import AWAY, Presence, during
from ..truth.visitors import USUAL_CHANCE, LoggedVisits, Visitors
from .counts import Series, from_counts, read_counts, to_count
from .tables import COUNTS, GAPS, OCCUPANTS, PASSERS_BY, LogTable, read_table
from .times import read_times

GAP = -2
"""In place of a node: the record does not say."""
_NOT_NODES = dict.fromkeys(GAPS, GAP)
_NOT_NODES |= dict.fromkeys(("", AWAY_NAME, "away", "not_home", "not home"), AWAY)
_SENSOR_KIND = re.compile(r"^zone\.|_(occupancy|motion|presence|people|persons?|occupants|count).*")
_TRACKER = re.compile(r"^(person|device_tracker)\.|_(room|area|location)$")

Rows = NDArray[np.int64]

logger = logging.getLogger(__name__)


def read_log(
    path: str | os.PathLike[str],
    site: Site | None = None,
    timezone: str | None = None,
    dayfirst: bool | None = None,
    chance: float | None = None,
    occupancy: bool | None = None,
) -> tuple[Site, Presence | Visitors | LoggedVisits]:
    """The truth from the log's first minute to its last, and its site.

    Without a `site`, the log's names form a complete graph, in alphabetical order. The other
    arguments are those of `InteractionSettings`, and `tables.COLUMNS` lists the headings.

    Of a person's rows within one minute the last counts. A location log is refused if it keeps
    putting one person in several places, or seems to misspell a person's name. Where a `sensor`
    column tells a node's sensors apart, someone is there while any says so. Home Assistant's
    `binary_sensor.den_motion` and `sensor.den_people` both belong to the node `den`.
    """
    table = read_table(path)
    seconds, offset = read_times(table, timezone, dayfirst)
    columns = table.columns
    first_minute = int((seconds.min() + offset) // 60)
    seconds += offset - 60 * first_minute
    if "node" not in columns:
        _read_home_assistant(table, site)
    elif "state" in columns and {fold(text) for text in set(columns["state"])} <= COUNTS.keys():
        columns.setdefault("occupancy", columns["state"])
    site = site or _complete_graph(table)
    measured = "interaction" in columns or ("occupancy" in columns and "person" not in columns)
    nodes = _nodes(table, site, measured)
    minutes, latest = int(seconds.max() // 60) + 1, seconds.argmax()
    try:
        if minutes < 2:
            raise ValueError("A log must span at least two minutes.")
        presence = Presence.nobody(len(site.names), minutes, np.datetime64(first_minute, "m"))
    except ValueError as error:
        earliest, texts = seconds.argmin(), columns["time"]
        span = f"from {texts[earliest]!r} (line {table.lines[earliest]}) to {texts[latest]!r}"
        raise table.error(latest, f"the log runs {span}. {error}") from None

    if "interaction" in columns:
        met = read_interactions(table)
        visits = _by_node(np.where(np.isnan(met), GAP, nodes)).items()
        samples = {node: (seconds[rows], met[rows] > 0) for node, rows in visits}
        return site, LoggedVisits(samples, len(site.names), minutes, presence.start)
    if not measured:
        return site, _from_locations(presence, table, nodes, seconds)
    counts = read_counts(table)
    if occupancy is None:
        occupancy = chance is None and not _counts_passers_by(table, counts)
    if occupancy:
        return site, _from_occupancy(presence, table, nodes, seconds, counts)
    rates, slot, first = from_counts(table, _series(table, nodes, counts), seconds, len(site.names))
    return site, Visitors.passing_by(rates, slot, presence.start + first, chance or USUAL_CHANCE)


def read_interactions(table: LogTable) -> NDArray[np.float64]:
    """How many people each of a visit log's rows met, or NaN if it saw nothing."""
    return table.read("interaction", _interaction)


def node_numbers(site: Site) -> dict[str, int]:
    """What each folded name in a log stands for: a node, AWAY or GAP."""
    named = dict.fromkeys(map(fold, site.left_out), AWAY)
    named |= {fold(name): node for node, name in enumerate(site.names)}
    return _NOT_NODES | {name.replace(" ", "_"): node for name, node in named.items()} | named


def _counts_passers_by(table: LogTable, counts: NDArray[np.float64]) -> bool:
    """Where the heading does not say, rooms are told by being empty, or nearly, half the time."""
    heading = table.heading("occupancy")
    if heading in OCCUPANTS + PASSERS_BY or "state" in table.columns or not (counts > 1).any():
        return heading in PASSERS_BY
    passing = bool(np.sum(counts > 2) > np.sum(~np.isnan(counts)) / 2)
    taken, other = ("passers-by", "occupants")[:: 1 if passing else -1]
    notice = "%s: taking the counts for %s. If they are %s, give occupancy=%s."
    logger.warning(notice, table.path, taken, other, passing)
    return passing


def _from_locations(empty: Presence, table: LogTable, nodes: Rows, seconds: NDArray) -> Presence:
    """Each person is at a row's node until their next row. A minute's last row counts."""
    people = _people(table, nodes, seconds)
    _refuse_being_everywhere(table, people, nodes, seconds)
    starts, ends = (np.array([seconds, _next_times(seconds, people)]) // 60).astype(int)
    for node, stays in _by_node(nodes).items():
        empty.bits[node] = np.packbits(during(starts[stays], ends[stays], empty.minutes))
    lost = np.packbits(during(starts[nodes == GAP], ends[nodes == GAP], empty.minutes))
    return empty.with_gaps(lost)


def _from_occupancy(
    empty: Presence, table: LogTable, nodes: Rows, seconds: NDArray, counts: NDArray
) -> Presence:
    """Each measurement holds until that sensor's next. Before a node's first, nothing is known."""
    if not (counts <= 0).any() and (blank := table.columns["occupancy"] == "").any():
        raise table.error(
            table.first_row(blank), "a blank could mean nobody, or a gap. Write 0 or NA."
        )
    groups = np.zeros(len(seconds), int) if table.is_wide else nodes
    sensors = pd.factorize(table.columns.get("sensor", groups))[0]
    until = _next_times(seconds, groups + sensors * (groups.max() + 3))
    starts, ends = (np.array([seconds, until]) // 60).astype(int)
    seen = np.maximum(ends, starts + (until > seconds))  # a motion sensor is on for seconds only
    gaps = np.zeros_like(empty.bits)
    for node, (rows, own) in _series(table, nodes, counts).items():
        busy, lost = rows[own > 0], rows[np.isnan(own)]
        empty.bits[node] = np.packbits(during(starts[busy], seen[busy], empty.minutes))
        unknown = np.r_[0, starts[lost]], np.r_[starts[rows].min(), ends[lost]]
        gaps[node] = np.packbits(during(*unknown, empty.minutes))
    return empty.with_gaps(gaps)


def _next_times(seconds: NDArray[np.float64], groups: Rows) -> NDArray[np.float64]:
    """When each row's group has its next row, or else a minute after the log's last."""
    rows, newest_first = np.arange(len(groups)), (np.diff(seconds) <= 0).all()
    order = np.lexsort((-rows if newest_first else rows, seconds, groups))
    times, follows = np.full(len(rows), seconds.max() + 60), np.diff(groups[order]) == 0
    times[order[:-1][follows]] = seconds[order[1:][follows]]
    return times


def _by_node(nodes: Rows) -> dict[int, Rows]:
    groups = pd.Series(nodes).groupby(nodes).indices.items()
    return {int(node): np.asarray(rows) for node, rows in groups if node >= 0}  # pyright: ignore


def _series(table: LogTable, nodes: Rows, counts: NDArray[np.float64]) -> Series:
    if not table.is_wide:
        return {node: (rows, counts[rows]) for node, rows in _by_node(nodes).items()}
    rows, columns = np.arange(len(table.lines)), counts.reshape(-1, len(nodes)).T
    return {int(node): (rows, own) for node, own in zip(nodes, columns, strict=True) if node >= 0}


def _refuse_being_everywhere(table: LogTable, people: Rows, nodes: Rows, seconds: NDArray) -> None:
    """Passing through the hall may share a minute with the next room, but not like clockwork."""
    rows: Any = pd.DataFrame({"person": people, "node": nodes, "time": seconds})[nodes >= 0]
    at_once = rows.groupby(["person", "time"])["node"].nunique()
    in_a_minute = rows.groupby(["person", rows["time"] // 60])["node"].nunique()
    pauses: Any = pd.Series(np.diff(np.unique(seconds))).value_counts(normalize=True)
    exact = pauses.max() > 0.5 or (seconds % 60).any()
    crowded, everywhere = at_once > 1, in_a_minute >= max(rows["node"].nunique(), 2)
    if (crowded.sum() > 2 and crowded.mean() > 0.5 and exact) or (
        everywhere.sum() > 2 and everywhere.mean() > 0.9
    ):
        again = rows.assign(time=rows["time"] // 60).duplicated(["person", "time"])
        raise table.error(
            again.idxmax(),
            "one person is in several places at once, here and again and again. If a column "
            "counts the people in a place, call it occupancy. If it names them, call it person.",
        )


def _read_home_assistant(table: LogTable, site: Site | None) -> None:
    """A history export's entities are either people, or sensors that are named after a node."""
    columns = table.columns
    reading = table.read("state", lambda text: COUNTS.get(fold(text), -1) >= 0)
    number = table.read("state", lambda text: bool(re.fullmatch(r"-?[\d.]+", text)))
    tracker = table.read("sensor", lambda name: bool(_TRACKER.search(name)))
    silent = table.read("state", lambda text: fold(text) in GAPS or not text)
    placed = pd.Series(tracker | ~(reading | number | silent)).groupby(columns["sensor"])
    placed = placed.transform("any").to_numpy()
    counting = table.read("sensor", lambda name: bool(_SENSOR_KIND.search(name)))
    odd = ~placed & (number & ~counting | ~silent & placed.any())
    if odd.any():
        raise table.error(
            odd.argmax(),
            f"{columns['sensor'][odd.argmax()]} does not fit. Export either entities whose state "
            "is a person's place, or sensors of occupancy, motion or presence.",
        )
    if placed.any():
        columns["person"], columns["node"] = (
            columns["sensor"],
            np.where(placed, columns["state"], ""),
        )
        return
    names = set(map(fold, (*site.names, *site.left_out))) if site else ()

    def node(entity: str) -> str:
        name = entity.rpartition(".")[2]
        return next((n for n in (entity, name) if fold(n) in names), _SENSOR_KIND.sub("", name))

    columns["node"], columns["occupancy"] = table.read("sensor", node), columns["state"]


def _complete_graph(table: LogTable) -> Site:
    counts = Counter(table.columns["node"].tolist())
    # Of several spellings, the commonest comes last and wins.
    spellings = {fold(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    names = tuple(spellings[key] for key in sorted(spellings) if key not in _NOT_NODES)
    if not names:
        raise ValueError(f"{table.path} names no node: everyone is away throughout.")
    check_node_count(len(names), str(table.path), "Check that the node column holds places.")
    return Site(names)


def _nodes(table: LogTable, site: Site, measured: bool) -> Rows:
    known = node_numbers(site)

    def index(name: str) -> int:
        if fold(name) not in known or (measured and not name):
            raise ValueError(unknown("node", str(name), site.names))
        return known[fold(name)]

    if table.is_wide:  # its names are all in the header
        table = replace(table, lines=np.array([table.header.line]))
    return table.read("node", index)


def _people(table: LogTable, nodes: Rows, seconds: NDArray[np.float64]) -> Rows:
    """Each row's person. A misspelt name would leave a ghost in some room for good."""
    if "person" not in table.columns:
        return np.zeros_like(nodes)
    names = table.read("person", fold).astype(object)
    counts = Counter(names)
    if "" in counts and len(counts) > 1:
        raise table.error(np.argmax(names == ""), "the person is missing. Name one in every row.")
    by_person = pd.Series(nodes, names).iloc[seconds.argsort(kind="stable")].groupby(level=0)
    came_and_left = ((by_person.max() >= 0) & (by_person.last() == AWAY)).to_dict()
    marks = re.compile(r"\d|(?<![^\W_])\w$").findall  # which tell "carer 1" or "carer b" apart
    usual = counts.most_common(20)
    for name, count in counts.items() if "state" not in table.columns else ():
        others = [
            each for each, rows in usual if rows > 5 * count - 4 and marks(each) == marks(name)
        ]
        close = [each for each in others if sorted(each) == sorted(name)]
        if not came_and_left[name] and (close := close or get_close_matches(name, others, 1, 0.75)):
            raise table.error(
                np.argmax(names == name),
                f"is {name!r} a misspelling of {close[0]!r}? Correct it or, if this is someone "
                f"else, add a row in which they leave for {AWAY_NAME}.",
            )
    if once := [name for name, count in counts.items() if count == 1]:
        logger.warning("%s: with one row each, these people never move: %s.", table.path, once[:10])
    return pd.factorize(names)[0]


def _interaction(text: str) -> float:
    if (count := to_count("interaction", text)) < 0 or count % 1 > 0:
        raise ValueError(f"interaction must be 1 or 0, true or false, not {text!r}.")
    return count
