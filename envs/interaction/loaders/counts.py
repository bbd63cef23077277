"""Counts of passers-by as rates: a user's table, and Auckland's city centre."""

import re
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...common.datasets import fetch
from ..sites import MAX_TRIP, Site, fold
from ..truth.visitors import Visitors
from .tables import COUNTS, LogTable

MAX_RATES = 100_000_000
"""The most nodes × intervals in a table."""
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’]\d{3})+")
_EARTH_RADIUS = 6_371_000
_DAY_SECONDS = 86_400

Series = dict[int, tuple[NDArray[np.int64], NDArray[np.float64]]]
"""For each node, its rows in a table and their counts."""


def read_counts(table: LogTable) -> NDArray[np.float64]:
    """The column of occupancy. Among whole numbers, 1,234 and 1.234 are both over a thousand."""
    odd = [text for text in pd.unique(table.columns["occupancy"]) if re.search(r"\d[,.'’]\d", text)]
    plain = {text: re.sub(r"\D", "", text) for text in odd if _GROUPED.fullmatch(text)}
    plain = (plain if len(plain) == len(odd) else {}) | {"": "NA"}
    return table.read("occupancy", lambda text: to_count("occupancy", plain.get(text, text)))


def to_count(column: str, text: str) -> float:
    """A number of people, or NaN for a gap."""
    word = fold(text).replace(" ", "")
    try:
        return COUNTS[word] if word in COUNTS else float(word.rstrip("%").replace(",", "."))
    except ValueError:
        raise ValueError(f"{column} must be a count, true or false, not {text!r}.") from None


def from_counts(
    table: LogTable, series: Series, seconds: NDArray[np.float64], nodes: int
) -> tuple[NDArray[np.float32], int, int]:
    """[node, slot] passers-by a minute, a slot's minutes, and the minute of the first.

    A row covers its node's usual interval, and the rest is a gap. So is a negative count. Rows for
    the same node and time are averaged, and hours that run on past midnight under one date belong
    to the next day.
    """
    pauses = {node: np.diff(np.unique(seconds[rows])) for node, (rows, _) in series.items()}
    usual = {node: _commonest(each / 60) for node, each in pauses.items() if len(each)}
    if not usual:
        raise ValueError(f"{table.path} needs two rows for a node, to tell how long a count lasts.")
    slot = int(np.gcd.reduce(list(usual.values())))
    seconds = seconds.copy()
    for node, (rows, _) in series.items() if "date" in table.columns else ():
        # A counter's day may run from 06:00 to 05:59, all under one date.
        dates = table.columns["date"][rows]
        same = np.r_[False, dates[1:] == dates[:-1]]
        wraps = same & (np.diff(seconds[rows], prepend=0) == 60 * usual.get(node, 0) - _DAY_SECONDS)
        wrapped = pd.Series(wraps).groupby((~same).cumsum()).cummax()
        seconds[rows] += _DAY_SECONDS * np.asarray(wrapped)
    slots = np.rint(seconds / (60 * slot)).astype(int)
    length = slots.max() + max(usual.values()) // slot
    if nodes * length > MAX_RATES:
        raise ValueError(
            f"{table.path} spans {length:,} intervals on {nodes:,} nodes, and the limit is "
            f"{MAX_RATES:,} counts. Use fewer days or nodes."
        )
    rates = np.zeros((nodes, length), np.float32)
    for node, (rows, counts) in series.items():
        interval, valid = usual.get(node, slot), (counts >= 0) & (counts < 1e30)
        covered = (slots[rows[valid], None] + np.arange(interval // slot)).ravel()
        totals = np.bincount(covered, counts[valid].repeat(interval // slot), length)
        reports = np.bincount(covered, minlength=length)
        rates[node] = totals / np.where(reports, reports * interval, np.nan)
    return rates[:, slots.min() :], slot, slot * int(slots.min())


def _commonest(minutes: NDArray[np.float64]) -> int:
    return int(np.bincount(np.rint(minutes).clip(1, 10_080).astype(int)).argmax())


def auckland(speed: float, chance: float) -> tuple[Site, Visitors]:
    """Hourly counts at 21 places. A trip is the straight line, at `speed` metres a second."""
    places = pd.read_csv(fetch("auckland/locations.csv"))
    latitude, longitude = np.radians(places[["Latitude", "Longitude"]].to_numpy()).T
    positions = _EARTH_RADIUS * np.c_[longitude * np.cos(latitude.mean()), latitude]
    positions -= positions.mean(axis=0)
    seconds = np.linalg.norm(positions[:, None] - positions, axis=2) / speed
    if seconds.max() > MAX_TRIP:
        raise ValueError(f"At speed={speed} a trip across Auckland takes over a day. Raise it.")
    site = Site(tuple(places["Address"]), seconds, positions)
    counts, start = _hourly_counts(str(fetch("auckland/hourly_counts.csv")), site.names)
    return site, Visitors.passing_by(counts, 60, start, chance)


@cache
def _hourly_counts(path: str, names: tuple[str, ...]) -> tuple[NDArray[np.float64], np.datetime64]:
    table = pd.read_csv(path)
    # The rows are in order, but their dates are not to be trusted: the hours after midnight bear
    # the day before's, and a few bear another's. So the time follows from the hours alone.
    clock = np.array([int(text.partition(":")[0]) for text in table["hour"]])
    hours = np.r_[0, np.diff(clock) % 24].cumsum()
    counts = np.full((len(names), hours[-1] + 1), np.nan)
    counts[:, hours] = table[list(names)].to_numpy().T
    for row in counts:  # in a city centre, a whole day without a passer-by is a dead counter
        runs = np.flatnonzero(np.diff(row == 0, prepend=False, append=False)).reshape(-1, 2)
        for first, end in runs[runs[:, 1] - runs[:, 0] >= 24]:
            row[first:end] = np.nan
    return counts, np.datetime64(f"{table['date'][0]}T{clock[0]:02}:00")
