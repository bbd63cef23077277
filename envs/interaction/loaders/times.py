"""The times in a log. dateutil reads them; ours are the doubts, the zones and the line to blame."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, partial
from typing import Any
from unicodedata import normalize
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
from dateutil import parser
from numpy.typing import NDArray

from ...common.checks import unknown
from .tables import LogTable

_ISO = re.compile(
    r"\d{4}-\d\d-\d\d[T ](?!24)\d\d:\d\d(:[0-5]\d(\.\d+)?)?(Z|[+-]0\d:[03]0|\+1[0-4]:00)?"
)
_UNIX = re.compile(r"(\d{1,10}|\d{13}|\d{16}|\d{19})([.,]\d*)?", re.ASCII)
_RUN_TOGETHER = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)([0-2]\d(?:[0-5]\d){0,2})?")
_SHORT_DATE = re.compile(
    r"(?<![\d:])(?<!\b\d{4} )(?<!^\d{8} )(?<![-/.]\d\d )"  # after a date, 12.07.00 is a clock
    r"(\d\d?) ?([/.-]) ?(\d\d?|[A-Za-z]{3}) ?\2 ?(\d{4}|\d\d)(?!\d)"
)
_HALF = r" ?(?:([ap])\.? ?m\b\.?|h\b|uhr\b)? ?"
_ZONE = _HALF + r"((?:(?-i:[A-Z]{2,5})|utc|gmt|z)\b)? ?([+-]\d\d?(?::?\d\d)?)?"
_CLOCKS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:(?<=\d)[T_]|\b)(\d\d?):(\d\d)(?::(\d\d(?:[.,:]\d+)?))?{_ZONE}(?: ?[(\[].*)?",
        # Without colons, only its place after a whole date tells a clock from the date's numbers.
        r"(?:(?<=\d{4})|(?<=[-/.]\d\d)|(?<=[-/.]\d))(?:,? (?:at )?|[T_])(\d\d?)"
        rf"(?:(?:[.-]| ?h ?)?(\d\d)(?:[.m-]?(\d\d(?:[.,]\d+)?)s?)?)?{_ZONE}$",
    )
]
_CLOCK_ALONE = re.compile(r"\d\d?:|\d\d?[.,]\d*$|[^:/]{,12}\D$|.{,8}$")
"""A column of whole times may have a column of dates beside it all the same."""
_SPAN = re.compile(r"(\d\d?[:.]\d\d) ?[-–] ?(\d\d?[:.]\d\d)")
_COMMON_ZONES = "UTC Europe/London Europe/Berlin Europe/Athens Australia/Sydney Pacific/Auckland"
_COMMON_ZONES += " America/New_York America/Chicago America/Denver America/Los_Angeles Asia/Tokyo"


def find_zone(name: str | None) -> ZoneInfo | None:
    """The time zone of that name, if one is given."""
    try:
        return None if name is None else ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError):
        raise ValueError(unknown("timezone", name, sorted(available_timezones()))) from None


def read_moments(
    table: LogTable, zone: tzinfo | None, dayfirst: bool | None
) -> NDArray[np.object_]:
    """Each row's datetime. It has a time zone only if the row gives one."""
    table.columns["time"] = _whole_times(table)
    if dayfirst is None:
        dayfirst = _infer_dayfirst(table)
    readers = cache(partial(_date, dayfirst)), cache(partial(_offset, zone, set()))
    return table.read("time", partial(_moment, *readers))


def read_times(
    table: LogTable, zone_name: str | None, dayfirst: bool | None
) -> tuple[NDArray[np.float64], float]:
    """Unix times, and the seconds by which the local clock is ahead of UTC at the earliest.

    Times with no offset are in the named zone. With none named, their clock never changes.
    """
    zone = find_zone(zone_name)
    moments, texts = read_moments(table, zone, dayfirst), table.columns["time"]
    local = np.flatnonzero([moment.tzinfo is None for moment in moments])
    if zone is not None:
        _localise(moments, local, zone, table)
    elif len(local) == len(moments):
        epoch = datetime(1970, 1, 1)
        return np.array([(moment - epoch).total_seconds() for moment in moments]), 0.0
    elif len(local):
        raise table.error(
            local[0],
            f"{texts[local[0]]!r} has no UTC offset, but other times have one. "
            'Say where it was logged: timezone="Europe/Vienna", for example.',
        )
    seconds = np.array([moment.timestamp() for moment in moments])
    earliest = moments[seconds.argmin()]
    return seconds, earliest.astimezone(zone or earliest.tzinfo).utcoffset().total_seconds()


def _whole_times(table: LogTable) -> NDArray[np.object_]:
    """Each row's time as one text, with plain spaces, and its date and clock apart."""
    codes, distinct = pd.factorize(table.columns["time"])
    given = [" ".join(normalize("NFKC", text).replace("−", "-").split()) for text in distinct]
    # A scheduler may have appended ISO times to any others, which are judged among themselves.
    others = np.array([not _ISO.fullmatch(text) for text in given], bool)
    whole = np.array(given, object)
    whole[others] = _plain(whole[others].tolist(), table)
    whole = whole[codes]
    if "date" in table.columns:
        clocks = {text for text in set(whole[others[codes]]) if _CLOCK_ALONE.match(text)}
        dates = table.read("date", lambda text: re.sub(r"[ T]00:00(:00)?$", "", text))
        whole = np.where(
            [text in clocks for text in whole], dates.astype(object) + " " + whole, whole
        )
    if "half" in table.columns:
        return np.where(others[codes], whole + " " + table.columns["half"], whole)
    return whole


def _plain(texts: list[str], table: LogTable) -> list[str]:
    """Spell out the times that only their company explains."""
    spans = [span for text in texts if (span := _SPAN.fullmatch(text))]
    if len(texts) == len(spans) == len({span[2] for span in spans}) != 1:  # else it is an offset
        return [span[1] for span in spans]
    if all(map(_RUN_TOGETHER.fullmatch, texts)):  # they would pass for Unix times
        texts = [f"{text[:8]} {text[8:]}" for text in texts]
    elif "date" in table.columns:
        if "" in texts and any(texts):
            raise table.error((table.columns["time"] == "").argmax(), "the time is missing.")
        if all(re.fullmatch(r"\d\d?[.,]0", text) for text in texts):  # hours, as floats
            texts = [text[:-2] for text in texts]
        if all(re.fullmatch(r"\d{1,6}", text) for text in texts):  # a spreadsheet drops 0s in 0040
            texts = [text.zfill((max(map(len, texts)) + 1) // 2 * 2) for text in texts]
    elif all(re.fullmatch(r"[345]\d{4}([.,]\d+)?", text) for text in texts):
        if not all(map(str.isdigit, texts)):
            raise table.error(0, f"{texts[0]!r} looks like a day count. Format it as a date.")
    elif all(re.fullmatch(r"[0-2]\d\.?[0-5]\d", text) for text in texts) and min(texts) < "1":
        raise table.error(0, f"{texts[0]!r} looks like a time of day. Add a date column.")
    return texts


def _moment(read_date: Any, read_offset: Any, text: str) -> datetime:
    try:
        if _ISO.fullmatch(text):
            return datetime.fromisoformat(text)
        if unix := _UNIX.fullmatch(text):
            per_second = 10 ** max(len(unix[1]) - 10, 0)
            return datetime.fromtimestamp(float(text.replace(",", ".")) / per_second, UTC)
        text = re.sub(r"^(\d{4}-?\d\d-?\d\d|\S+/\d{4}):", r"\1 ", text)  # as web servers write it
        if not (clock := _CLOCKS[0].search(text) or _CLOCKS[1].search(text)):
            return read_date(text)
        hours, minutes, seconds, half, *zone = clock.groups("")
        hour, minute = int(hours), int(minutes or 0)
        second = float(re.sub("[,:]", ".", seconds) or 0)
        if half and hour <= 12:
            hour = hour % 12 + 12 * (half in "pP")
        if (hour, minute, second) > (24, 0, 0) or minute > 59 or second >= 61:
            raise ValueError("no clock shows that")
        midnight = read_date(f"{text[: clock.start()]} {text[clock.end() :]}")
        moment = midnight + timedelta(hours=hour, minutes=minute, seconds=second)
        return moment.replace(tzinfo=read_offset(*zone))
    except (ValueError, OverflowError, OSError) as error:
        cause = "" if isinstance(error, parser.ParserError) else f": {error}"
        raise ValueError(
            f"cannot read the time {text!r}{cause}. Write 2024-03-31 08:15:00, or Unix seconds."
        ) from None


def _date(dayfirst: bool, text: str) -> datetime:
    """The parser fills gaps from a default, so a second default shows what the text gave."""
    if "-W" in text:  # dateutil's parser knows no weeks
        return parser.isoparse(text.strip())
    if short := _SHORT_DATE.search(text):
        text = text.replace(short[0], "/".join(short.group(1, 3, 4)))
    read = partial(parser.parse, text, dayfirst=dayfirst and bool(short), ignoretz=True)
    one, other = (read(default=datetime(n, n, n, n, n, n)) for n in (1, 3))
    if one.date() != other.date() or one.year < 1900:
        raise ValueError("the day, the month or the year is missing")
    if other - one != timedelta(hours=2, minutes=2, seconds=2):
        raise ValueError("a part of it is neither the date nor the clock")
    if short and short[3].isdigit() and int(short[3 if dayfirst else 1]) != one.month:
        raise ValueError(f"with dayfirst={dayfirst} there is no such month")
    return one.replace(hour=0, minute=0, second=0)


def _offset(zone: tzinfo | None, strange: set[str], name: str, offset: str) -> tzinfo | None:
    """From +01:00 or CET. One `strange` name throughout is harmless: that clock never changed."""
    if offset:
        given = parser.parse(f"0:00 {offset}").utcoffset() or timedelta()
        if given % timedelta(minutes=15) or abs(given) > timedelta(hours=14):
            raise ValueError(f"{offset} is no UTC offset")
        return timezone(given)
    for place in [zone, *map(ZoneInfo, _COMMON_ZONES.split())] if name else ():
        for moment in (datetime(2024, month, 1, tzinfo=place) for month in (1, 7)):
            if moment.tzname() == ("UTC" if name in "Zz" else name.upper()):
                return timezone(moment.utcoffset() or timedelta())
    strange.add(name)
    if zone is None and len(strange - {""}) > 1:
        raise ValueError(f"{name} needs its timezone")
    return None


def _infer_dayfirst(table: LogTable) -> bool:
    """Whether the day comes first in dates such as 13/01/2024, judged by all of them."""
    texts, dates = table.columns["time"], {}
    for row, text in enumerate(texts):
        if not text[:4].isdigit() and (short := _SHORT_DATE.search(text)):
            dates.setdefault(short.groups(), row)
    numeric = [(int(a), mark, int(b), row) for (a, mark, b, _), row in dates.items() if b.isdigit()]
    # Nobody writes month.day.year.
    evidence = {b <= 12: row for a, mark, b, row in numeric[::-1] if max(a, b) > 12 or mark == "."}
    if len(evidence) == 2:
        one, other = sorted(evidence.values())
        raise table.error(
            other, f"{texts[other]!r} and {texts[one]!r} order day and month differently."
        )
    if False not in evidence and dates and all(len(year) == 2 for *_, year in dates):
        _refuse_year_first(table, {f"{a}/{b}/{c}": row for (a, _, b, c), row in dates.items()})
    if not evidence and (doubtful := [row for a, _, b, row in numeric if a != b]):
        raise table.error(
            doubtful[0],
            f"{texts[doubtful[0]]!r} could be day/month or month/day. "
            "Say which with dayfirst=True or dayfirst=False.",
        )
    return False not in evidence


def _refuse_year_first(table: LogTable, dates: dict[str, int]) -> None:
    """Read with the day first, a month of dates such as 24/03/14 would span thirty years."""
    month = "%m" if all(text.split("/")[1].isdigit() for text in dates) else "%b"
    read: Any = partial(pd.to_datetime, list(dates), errors="coerce")
    usual, other = read(format=f"%d/{month}/%y"), read(format=f"%y/{month}/%d")
    days, other_days = ((each.max() - each.min()) / timedelta(1) + 1 for each in (usual, other))
    if not other.hasnans and days > 4 * other_days:
        raise table.error(
            min(dates.values()),
            f"the dates span {days:,.0f} days with the year last, but {other_days:,.0f} with the "
            "year first. Write the year in four digits, or give dayfirst=True if it comes last.",
        )


def _localise(moments: Any, rows: NDArray[Any], zone: tzinfo, table: LogTable) -> None:
    """Put `rows` in `zone`. In the hour that autumn repeats, the order of the rows decides."""
    latest, repeated, setbacks = -np.inf, None, 0
    for row in rows:
        early, late = (moments[row].replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        first, second = early.timestamp(), late.timestamp()
        if first > second:
            raise table.error(row, f"the clocks in {zone} skipped {moments[row]}. Check timezone.")
        if first < second and repeated is None:
            repeated = row
        moments[row], instant = (late, second) if first < latest <= second else (early, first)
        setbacks, latest = setbacks + (instant < latest), instant
    if repeated is not None and setbacks > len(rows) // 50:  # one for each room is still in order
        raise table.error(
            repeated,
            f"{moments[repeated]:%Y-%m-%d %H:%M} came twice in {zone}, and the rows are not in "
            "order, so it could be either. Add its UTC offset.",
        )
