"""The clock of an episode, and the fixed facts of moving about a site."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .sites import Site

DAY = 1440
"""Like every duration in an episode, in minutes."""
WEEK = 7 * DAY
MONDAY = np.datetime64("2024-01-01T00:00")
"""When simulated episodes start."""
MAX_DAYS = 3_660


class TravelRules(NamedTuple):
    """The fixed facts of moving about, which policies may read. All times are in minutes.

    Attributes:
        trips: [from, to] the time from choosing a node to arriving there.
        steps: [from, to] the time from one choice to the next: the trip and the dwell.
        staying: whether choosing the current node is a visit. Otherwise it is a wait.
        minutes: an episode's length.
        week_start: minute 0 as a time of the week, from midnight on Monday.
    """

    trips: NDArray[np.int64]
    steps: NDArray[np.int64]
    staying: bool
    minutes: int
    week_start: int

    @property
    def visits(self) -> NDArray[np.bool_]:
        """[from, to] whether the move is a visit. These are the action masks."""
        return ~np.eye(len(self.trips), dtype=bool) | self.staying

    @property
    def dwell(self) -> int:
        """The time at a node after arriving."""
        return int(self.steps[0, 0] - self.trips[0, 0])

    @property
    def is_myopic(self) -> bool:
        """Whether any node can be visited next minute, so that no move bears on later ones."""
        return self.staying and bool(self.steps.max() == 1)

    @property
    def last_minute(self) -> int:
        """The episode ends once the clock reaches it."""
        return self.minutes - 1


def make_rules(
    site: Site, dwell: int, staying: bool, minutes: int, start: np.datetime64 = MONDAY
) -> TravelRules:
    """The rules of an episode of `minutes` from the local time `start`. Trips are rounded up."""
    nodes = len(site.names)
    if nodes == 1 and not staying:
        raise ValueError("The robot may not stay, so the site needs at least two nodes.")
    trips = np.ones((nodes, nodes), np.int64)
    if site.seconds is not None:
        trips = np.maximum(trips, np.ceil(np.round(site.seconds / 60, 9)), order="C").astype(
            np.int64
        )
    np.fill_diagonal(trips, 0 if dwell else 1)
    week_start = int((start - MONDAY) // np.timedelta64(1, "m")) % WEEK
    return TravelRules(trips, trips + int(dwell), bool(staying), int(minutes), week_start)
