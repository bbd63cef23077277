"""The truth: at which nodes someone is, minute by minute."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...common.datasets import fetch
from ...common.kernels import hot_kernel
from ..sites import HOME

DAY = 1440
"""Like every duration in an episode, in minutes."""
WEEK = 7 * DAY
AWAY = -1
MONDAY = np.datetime64("2024-01-01T00:00")
"""When simulated episodes start."""
MAX_DAYS = 3_660
MAX_CELLS = 2 * 10**9
"""The most nodes × minutes in an episode. Each takes one bit."""


@dataclass(frozen=True, eq=False)
class Presence:
    """Where people are during an episode.

    Attributes:
        bits: [node, minute // 8]: whether anyone is there, as `numpy.packbits` packs it.
        minutes: the length.
        start: the local date and time of minute 0.
    """

    bits: NDArray[np.uint8]
    minutes: int
    start: np.datetime64 = MONDAY

    @classmethod
    def nobody(cls, nodes: int, minutes: int, start: np.datetime64 = MONDAY) -> Self:
        """An empty site, if it is within the limits."""
        if minutes > MAX_DAYS * DAY or nodes * minutes > MAX_CELLS:
            raise ValueError(
                f"{minutes / DAY:,.0f} days on {nodes:,} nodes are past the limit of {MAX_DAYS:,} "
                f"days and {MAX_CELLS:,} nodes × minutes. Use fewer days or nodes."
            )
        return cls(np.zeros((nodes, -(-minutes // 8)), np.uint8), minutes, start)

    def add_person(self, places: NDArray[np.integer]) -> None:
        """Add someone who is at `places`, a node or AWAY for each minute."""
        for node in np.flatnonzero(np.bincount(places + 1)[1:]):
            self.bits[node] |= np.packbits(places == node)

    def at(self, minutes: NDArray[np.integer] | None = None) -> NDArray[np.bool_]:
        """[node, minute]: whether anyone is there, at each of `minutes` or at all of them."""
        if minutes is None:
            return np.unpackbits(self.bits, axis=1, count=self.minutes).view(bool)
        return self.bits[:, minutes >> 3] & (128 >> (minutes & 7)).astype(np.uint8) != 0


def during(starts: NDArray[np.int64], ends: NDArray[np.int64], minutes: int) -> NDArray[np.bool_]:
    """For each minute, whether it lies in any of the intervals."""
    edges = np.concatenate([[0], starts, ends]).clip(0, minutes)
    order = np.argsort(edges)
    depth = np.repeat([0, 1, -1], [1, len(starts), len(ends)])[order].cumsum()
    return np.repeat(depth > 0, np.diff(edges[order], append=minutes))


@hot_kernel
def is_present(bits: NDArray[np.uint8], node: int, minute: int) -> int:
    """1 if anyone is at `node` in that minute, else 0."""
    return int((np.int64(bits[node, minute >> 3]) >> (7 - (minute & 7))) & 1)


def aruba() -> Presence:
    """Section 5's real resident: 16 weeks in the rooms of `sites.HOME`."""
    # The list of names published beside the file does not line up with its ids; this one does.
    rooms = "bedroom,bath,living room,kitchen,corridor,second bedroom,office,second bath"
    nodes = np.array([*map(HOME.names.index, rooms.split(",")), AWAY])
    ids = np.loadtxt(fetch("aruba/location.min"), dtype=int)
    presence = Presence.nobody(len(HOME.names), len(ids), np.datetime64("2010-11-04T00:00"))
    presence.add_person(nodes[ids - 1])
    return presence
