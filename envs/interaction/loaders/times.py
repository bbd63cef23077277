"""The times in a log, as programs, spreadsheets and people write them."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, partial
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from ...common.checks import unknown

Blame = Callable[[int, str], ValueError]
"""Makes the error for a problem in a row."""

_EPOCH = datetime(1970, 1, 1)
_NUMBER = re.compile(r"(\d+)([.,]\d*)?", re.ASCII)
_PER_SECOND = dict.fromkeys(range(1, 11), 1) | {13: 10**3, 16: 10**6, 19: 10**9}
"""A Unix time's unit, by its number of digits. Other lengths are dates run together."""
_DAY_AND_MONTH = re.compile(r"(?<!\d)(\d\d?) ?([/.-]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)")
_CLOCK = re.compile(
    r"(?:(?<=\d)T|\b)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.? ?m\b\.?)?"
    r" ?(Z|UTC|GMT)? ?(?:([+-])(\d\d?):?(\d\d)?)?",
    re.IGNORECASE,
)


def read_times(
    texts: Sequence[str], zone_name: str | None, dayfirst: bool | None, blame: Blame
) -> tuple[NDArray[np.float64], float]:
    """Unix times, and the seconds by which the local clock is ahead of UTC at the earliest.

    Times with no offset are in the named zone. With none named, their clock never changes.
    """
    zone = _zone(zone_name)
    _refuse_day_counts(texts, blame)
    if dayfirst is None:
        dayfirst = _infer_dayfirst(texts, blame)
    read_date = cache(partial(_date, dayfirst=dayfirst))
    moments = []
    for row, text in enumerate(texts):
        try:
            moments.append(_moment(text, read_date))
        except (ValueError, KeyError, OverflowError, OSError):
            raise blame(
                row, f"cannot read the time {text!r}. Write 2024-03-31 08:15:00, or Unix seconds."
            ) from None

    local = [row for row, moment in enumerate(moments) if moment.tzinfo is None]
    if zone is not None:
        _localise(moments, local, zone, blame)
    elif len(local) == len(moments):
        return np.array([(moment - _EPOCH).total_seconds() for moment in moments]), 0.0
    elif local:
        raise blame(
            local[0],
            f"{texts[local[0]]!r} has no UTC offset, but other times have one. "
            'Say where it was logged: timezone="Europe/Vienna", for example.',
        )
    seconds = np.array([moment.timestamp() for moment in moments])
    earliest = moments[seconds.argmin()]
    offset = earliest.astimezone(zone or earliest.tzinfo).utcoffset()
    return seconds, offset.total_seconds() if offset else 0.0


def _zone(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError):
        raise ValueError(unknown("timezone", name, sorted(available_timezones()))) from None


def _moment(text: str, read_date: Callable[[str], date]) -> datetime:
    if number := _NUMBER.fullmatch(text):
        per_second = _PER_SECOND[len(number[1])]
        return datetime.fromtimestamp(float(text.replace(",", ".")) / per_second, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        date_text, clock = _split(text)
    midnight = datetime.combine(read_date(date_text), time())
    if clock is None:
        return midnight
    hours, minutes, seconds, half, utc, sign, offset_hours, offset_minutes = clock.groups("")
    hour, second = int(hours), float(seconds.replace(",", ".") or 0)
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half.lower() == "p")
    if (hour, int(minutes), second) > (24, 0, 0) or int(minutes) > 59 or second >= 61:
        raise ValueError(text)
    moment = midnight + timedelta(hours=hour, minutes=int(minutes), seconds=second)
    if not (utc or sign):
        return moment
    offset = timedelta(hours=int(offset_hours or 0), minutes=int(offset_minutes or 0))
    return moment.replace(tzinfo=timezone(-offset if sign == "-" else offset))


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    """The date's text and the time of day."""
    clock = _CLOCK.search(text)
    rest = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    return rest.strip(" ,"), clock


def _date(text: str, dayfirst: bool) -> date:
    if numbers := _DAY_AND_MONTH.search(text):
        first, separator, second, year = numbers.groups()
        if separator == "-" and len(year) == 2:  # the year could as well come first
            raise ValueError(text)
        day, month = (first, second) if dayfirst else (second, first)
        written = date(int(year if len(year) == 4 else f"20{year}"), int(month), int(day))
        text = text.replace(numbers[0], written.isoformat())
    # The parser fills gaps from a default, so a second default shows whether there were any.
    one, other = (parser.parse(text, default=datetime(n, n, n)) for n in (1, 3))
    if one != other:
        raise ValueError(text)
    return one.date()


def _infer_dayfirst(texts: Sequence[str], blame: Blame) -> bool:
    """Whether the day comes first in dates such as 13/01/2024, judged by all of them."""
    evidence: dict[bool, int] = {}
    doubtful = None
    for row, text in enumerate(texts):
        if not text[:4].isdigit() and (numbers := _DAY_AND_MONTH.search(text)):
            first, second = int(numbers[1]), int(numbers[3])
            if max(first, second) > 12 or numbers[2] == ".":  # nobody writes month.day.year
                evidence.setdefault(second <= 12, row)
            elif first != second and doubtful is None:
                doubtful = row
    if len(evidence) == 2:
        one, other = sorted(evidence.values())
        raise blame(other, f"{texts[other]!r} and {texts[one]!r} order day and month differently.")
    if not evidence and doubtful is not None:
        raise blame(
            doubtful,
            f"{texts[doubtful]!r} could be day/month or month/day. "
            "Say which with dayfirst=True or dayfirst=False.",
        )
    return False not in evidence


def _refuse_day_counts(texts: Sequence[str], blame: Blame) -> None:
    """A spreadsheet's dates without their format would pass for seconds in 1970."""
    counts = all(re.fullmatch(r"[345]\d{4}([.,]\d+)?", text) for text in texts)
    if counts and not all(text.isdigit() for text in texts):
        raise blame(0, f"{texts[0]!r} looks like a spreadsheet's day count. Format it as a date.")


def _localise(moments: list[datetime], rows: list[int], zone: tzinfo, blame: Blame) -> None:
    """Put `rows` in `zone`. In the hour that autumn repeats, the order of the rows decides."""
    latest, repeated, in_order = -np.inf, None, True
    for row in rows:
        early, late = (moments[row].replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        first, second = early.timestamp(), late.timestamp()
        if first > second:
            raise blame(row, f"the clocks in {zone} skipped {moments[row]}. Check timezone.")
        if first < second and repeated is None:
            repeated = row
        moments[row], instant = (late, second) if first < latest else (early, first)
        in_order, latest = in_order and instant >= latest, instant
    if repeated is not None and not in_order:
        raise blame(
            repeated,
            f"{moments[repeated]:%Y-%m-%d %H:%M} came twice in {zone}, and the rows are not in "
            "order, so it could be either. Add its UTC offset.",
        )
