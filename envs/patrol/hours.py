"""The hours of the day in which a robot patrols."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from ..interaction.rules import DAY

_TIME = r"\s*(\d\d?)(?:[:.h]?([0-5]\d)|h)?\s*"


class Hours(NamedTuple):
    """The minute of the day at which they begin, and how many minutes they last."""

    first: int = 0
    minutes: int = DAY

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """From "09:00-17:00", "9-17" or, over midnight, "22:00-06:00". None is all day."""
        if text is None:
            return cls()
        if found := re.fullmatch(f"{_TIME}(?:[-–—]|to){_TIME}", str(text)):
            numbers = [int(part or 0) for part in found.groups()]
            first, last = (60 * numbers[at] + numbers[at + 1] for at in (0, 2))
            # 9-5 may end at five in the afternoon, or at five the next morning.
            is_doubtful = last < first < 13 * 60 and len(found[3]) == 1 and last >= 60
            if first < DAY and last <= DAY and first != last and not is_doubtful:
                return cls(first, (last - first) % DAY or DAY)
        raise ValueError(f"Write the hours as 09:00-17:00, on the 24-hour clock, not {text!r}.")

    def hold(self, time: datetime) -> bool:
        """Whether the clock of `time` is within them."""
        return (60 * time.hour + time.minute - self.first) % DAY < self.minutes

    def next_start(self, time: datetime) -> datetime:
        """When they next begin."""
        wait = (self.first - 60 * time.hour - time.minute) % DAY or DAY
        return time.replace(second=0, microsecond=0) + timedelta(minutes=wait)
