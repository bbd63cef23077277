"""Visitors who come by chance: at the rates of counted passers-by, or as a robot's visits found."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..fremen import FreMEn
from .presence import Presence

USUAL_CHANCE = 0.2


@dataclass(frozen=True, eq=False)
class Visitors:
    """The chance that someone is at each node, drawn anew for each minute of each episode.

    Attributes:
        chances: [node, slot]. NaN is a gap in the record.
        slot: the minutes for which a chance holds.
        minutes, start: as in `Presence`.
        skipped: the minutes from the first slot's beginning to `start`.
    """

    chances: NDArray[np.float32]
    slot: int
    minutes: int
    start: np.datetime64
    skipped: int = 0

    def at(self, minutes: NDArray[np.integer]) -> NDArray[np.float32]:
        """[node, minute]: the chances, with 0 in the gaps."""
        return np.nan_to_num(self.chances[:, (minutes + self.skipped) // self.slot])

    def cut(self, first: int, end: int) -> "Visitors":
        """The minutes from `first` up to `end`."""
        start = self.start + np.timedelta64(first, "m")
        return replace(self, minutes=end - first, start=start, skipped=self.skipped + first)

    def drawn(self, rng: np.random.Generator) -> Presence:
        """One episode's truth."""
        presence = Presence.nobody(len(self.chances), self.minutes, self.start)
        gaps, (first, skipped) = np.zeros_like(presence.bits), divmod(self.skipped, self.slot)
        for node, chances in enumerate(self.chances[:, first:]):
            slots = chances[: self.minutes // self.slot + 2]
            each_minute = slots.repeat(self.slot)[skipped : skipped + self.minutes]
            presence.bits[node] = np.packbits(rng.random(self.minutes, np.float32) < each_minute)
            gaps[node] = np.packbits(np.isnan(each_minute))
        return presence.with_gaps(gaps)

    def thresholded(self) -> Presence:
        """Someone is there wherever the chance is over 0.5."""
        return replace(self, chances=np.rint(self.chances)).drawn(np.random.default_rng(0))

    @classmethod
    def passing_by(
        cls, rates: NDArray[np.floating], slot: int, start: np.datetime64, chance: float
    ) -> Self:
        """From [node, slot] rates of passers-by, in any unit, of whom a fixed share would stop.

        Those come as a Poisson process, so one or more do with the chance 1 − exp(−share · rate).
        The share is the one that makes the mean over the record `chance`.
        """
        from scipy.optimize import brentq  # slow to import

        levels, counts = np.unique(rates[~np.isnan(rates)], return_counts=True)
        if (busy := counts[levels > 0].sum() / max(counts.sum(), 1)) <= chance:
            raise ValueError(
                f"Only {busy:.1%} of the counts are above 0, so the mean chance of an interaction "
                f"cannot be {chance}. Give a lower chance."
            )

        def excess(exponent: float) -> float:
            return float(np.average(-np.expm1(-np.exp(exponent) * levels), weights=counts)) - chance

        exponent: Any = brentq(excess, -100, 100)
        chances = [-np.expm1(-np.exp(exponent) * row).astype(np.float32) for row in rates]
        return cls(np.array(chances), slot, rates.shape[1] * slot, start)


@dataclass(frozen=True, eq=False)
class LoggedVisits:
    """Section 6: the truth behind a robot's visits is an order-2 FreMEn model of each node.

    Attributes:
        visits: for each visited node, the seconds from the start and whether anyone was met.
        nodes, minutes, start: of the log.
    """

    visits: dict[int, tuple[NDArray[np.float64], NDArray[np.bool_]]]
    nodes: int
    minutes: int
    start: np.datetime64

    SLOT = 10
    """Minutes for which a chance holds. The shortest wave takes 100."""

    def cut(self, first: int, end: int) -> "LoggedVisits":
        """The visits from minute `first` up to `end`, so that no others bear on the fit."""
        visits = {
            node: (seconds[kept] - 60 * first, met[kept])
            for node, (seconds, met) in self.visits.items()
            if (kept := (60 * first <= seconds) & (seconds < 60 * end)).any()
        }
        return LoggedVisits(
            visits, self.nodes, end - first, self.start + np.timedelta64(first, "m")
        )

    def fitted(self) -> Visitors:
        """Visitors whom the logged visits would meet as often as they did."""
        middles = 60.0 * (np.arange(0, self.minutes, self.SLOT) + self.SLOT / 2)
        table = np.zeros((self.nodes, len(middles)), np.float32)
        for node, (seconds, met) in self.visits.items():
            chances = self._model(node).predict(middles)
            # Clipping, and visits that keep to some hours, shift the model's mean off the log's.
            fitted, rate = chances[(seconds // (60 * self.SLOT)).astype(int)].mean(), met.mean()
            if fitted > rate:
                chances *= rate / fitted
            elif fitted < rate:
                chances = 1 - (1 - chances) * (1 - rate) / (1 - fitted)
            table[node] = chances
        return Visitors(table, self.SLOT, self.minutes, self.start)

    def thresholded(self) -> Presence:
        """As in the paper, someone is there wherever the model predicts over 0.5."""
        presence = Presence.nobody(self.nodes, self.minutes, self.start)
        for node in self.visits:
            forecast = self._model(node).predict(60.0 * np.arange(self.minutes))
            presence.bits[node] = np.packbits(forecast > 0.5)
        return presence

    def listed(self) -> NDArray[np.int64]:
        """A row of (minute, node, met) for each visit, in the order of time."""
        rows = [np.c_[s // 60, 0 * s + node, met] for node, (s, met) in self.visits.items()]
        visits = np.vstack([np.zeros((0, 3)), *rows]).astype(np.int64)
        return visits[visits[:, 0].argsort(kind="stable")]

    def _model(self, node: int) -> FreMEn:
        model = FreMEn(2, eps=0)
        model.add(*self.visits[node])
        return model
