"""The site's clock. Habits follow it through daylight saving, so the models count its minutes."""

from datetime import UTC, datetime, timedelta, tzinfo

ORIGIN = datetime(1900, 1, 1)
"""Minute 0: midnight on a Monday, as in a simulated episode."""
MINUTE = timedelta(minutes=1)


def on_site(time: datetime, zone: tzinfo | None) -> datetime:
    """`time` as the site's clock shows it.

    Without a `zone` every time shows its own clock, but UTC says nothing of where the site is,
    and is taken to this computer's.
    """
    if not isinstance(time, datetime) or not ORIGIN.year <= time.year < 3000:
        raise ValueError(f"A time must be a datetime from the year 1900 to 2999, not {time!r}.")
    if time.tzinfo is None:  # by way of UTC, an hour that spring skips becomes one that exists
        return time if zone is None else time.replace(tzinfo=zone).astimezone(UTC).astimezone(zone)
    return time.astimezone(zone) if zone or not time.utcoffset() else time


def to_minute(time: datetime) -> int:
    """The minute that the clock of `time` shows."""
    return (time.toordinal() - ORIGIN.toordinal()) * 1440 + time.hour * 60 + time.minute
