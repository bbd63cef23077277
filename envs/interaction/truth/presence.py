"""The truth: at which nodes someone is, minute by minute."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.datasets import fetch
from ...common.kernels import hot_kernel
from ..rules import DAY, MAX_DAYS, MONDAY
from ..sites import HOME

AWAY = -1
MAX_CELLS = 2 * 10**9
"""The most nodes × minutes in an episode. Each takes one bit."""


@dataclass(frozen=True, eq=False)
class Presence:
    """Where people are during an episode.

    Attributes:
        bits: [node, minute // 8]: whether anyone is there, as `numpy.packbits` packs it.
        minutes: the length.
        start: the local date and time of minute 0.
        gaps: like `bits`: where the record does not say. None if it always does.
    """

    bits: NDArray[np.uint8]
    minutes: int
    start: np.datetime64 = MONDAY
    gaps: NDArray[np.uint8] | None = None

    def __post_init__(self) -> None:
        bits, gaps = self.bits, self.bits if self.gaps is None else self.gaps
        packed = all(getattr(each, "dtype", None) == np.uint8 for each in (bits, gaps))
        if not (packed and gaps.shape == bits.shape and 1 < self.minutes <= 8 * bits[0].size):
            raise ValueError("Make a Presence of at least two minutes with Presence.from_array.")

    @classmethod
    def from_array(cls, people: ArrayLike, start: Any = MONDAY) -> Self:
        """From [node, minute]: someone is there above 0, and NaN is a gap. `start` is local."""
        people = np.asarray(people)
        if people.ndim != 2 or not people.size or people.dtype.kind not in "biuf":
            raise ValueError("people must hold numbers: a row for each node, a column a minute.")
        presence = cls.nobody(*people.shape, start=np.datetime64(start, "m"))
        presence.bits[:] = np.packbits(people > 0, axis=1)
        return presence.with_gaps(np.packbits(np.isnan(people), axis=1))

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

    def with_gaps(self, gaps: NDArray[np.uint8]) -> Self:
        """The same with these gaps, except where someone is known to be."""
        return replace(self, gaps=gaps & ~self.bits) if gaps.any() else self

    def cut(self, first: int, end: int) -> "Presence":
        """The minutes from `first` up to `end`."""

        def part(bits: NDArray[np.uint8]) -> NDArray[np.uint8]:
            return np.array([np.packbits(np.unpackbits(row, count=end)[first:]) for row in bits])

        start, gaps = self.start + np.timedelta64(first, "m"), self.gaps
        return Presence(part(self.bits), end - first, start, None if gaps is None else part(gaps))

    def listed(self) -> NDArray[np.int64]:
        """A row of (minute, node, met) for each node in each minute, but for the gaps."""
        minutes, nodes = np.nonzero(self.recorded().T)
        return np.c_[minutes, nodes, self.at()[nodes, minutes]]

    def at(self, minutes: NDArray[np.integer] | None = None) -> NDArray[np.bool_]:
        """[node, minute]: whether anyone is there, at each of `minutes` or at all of them."""
        if minutes is None:
            return np.unpackbits(self.bits, axis=1, count=self.minutes).view(bool)
        return self.bits[:, minutes >> 3] & (128 >> (minutes & 7)).astype(np.uint8) != 0

    def recorded(self, minutes: NDArray[np.integer] | None = None) -> NDArray[np.bool_]:
        """Like `at`: False in the gaps."""
        gaps = np.broadcast_to(np.uint8(0), self.bits.shape) if self.gaps is None else self.gaps
        return ~Presence(gaps, self.minutes).at(minutes)


def during(starts: NDArray[np.int64], ends: NDArray[np.int64], minutes: int) -> NDArray[np.bool_]:
    """For each minute, whether it lies in any of the intervals."""
    edges = np.concatenate([[0], starts, ends]).clip(0, minutes)
    order = np.argsort(edges)
    depth = np.repeat([0, 1, -1], [1, len(starts), len(ends)])[order].cumsum()
    return np.repeat(depth > 0, np.diff(edges[order], append=minutes))


@hot_kernel
def is_set(bits: NDArray[np.uint8], node: int, minute: int) -> int:
    """One bit of a `Presence`'s."""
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
