"""Walls as a compass: in most buildings, most of them lie along one axis or square to it.

A wing at another angle gets an axis of its own. Walls that fit none are left out.
"""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

from .graph import SQUARE, Factor, Graph, add_factor, add_unknown

_SURE, _LEARNING = 0.8, 0.1  # the chance that walls are on the present axis at first, and its rate
_OTHER = 0.3  # the chance that they are on one of the others
_LIKELY = 0.3  # the chance from which they are taken to be
_CLEAR = math.radians(8)  # the spread below which a direction can begin an axis, or vouch for one
_CLEAR_SCAN = math.radians(3.4)  # the same, for the direction in one scan
_VAGUE = math.radians(16)  # the spread from which a direction is left out
_DOMINANT = 0.4  # the share of all clear directions that an axis needs, to be returned to
_SHARED = 2.0  # submaps share their scans, so about so many count as one
_VOUCHES, _VOUCHES_SCAN = 8, 4  # steps for which walls are then taken to be square
# A new axis needs so much weight of directions in a row, which agree so well. It must be so far
# from all others, since a heading that has drifted is likelier than a wing slightly askew.
_NEEDED, _AGREEING, _APART = 4, math.radians(4.5), math.radians(7)
_SIGMAS, _SCAN_WEIGHT = 2.5, 0.8
_KEPT = 8


class Direction(NamedTuple):
    """Where most of the walls in a scan or a submap point, up to right angles."""

    kind: int
    """Of factor."""
    angle: float
    spread: float
    """The angle's standard deviation, at first guess."""


@dataclass
class _Axis:
    place: int
    """Among the unknowns."""
    variance: float
    """Against the first axis."""
    ties: int = 0
    clear: float = 0
    """How many of them were clear. A scan's counts for a quarter."""


@dataclass
class _Reading:
    heading: int
    """The place among the unknowns of the heading that it is measured from."""
    direction: Direction
    noise: float
    doubt: float

    @property
    def is_clear(self) -> bool:
        return self.noise < (_CLEAR if self.direction.kind == SQUARE else _CLEAR_SCAN) ** 2


class Compass:
    """Ties the directions of walls to the building's axes.

    Attributes:
        doubt: the variance of the robot's heading against the axis that was last used.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph, self.doubt, self._chance = graph, 0.0, _SURE
        self._axes: list[_Axis] = []
        self._last, self._vouched = _Axis(0, 0.0), 0
        self._clear = 0.0
        self._untied: list[_Reading] = []  # the clear ones, since the last that was tied

    def axis(self, step: int) -> int:
        """The place of the axis that the walls are square to at a `step`, or 0."""
        return self._last.place if step < self._vouched else 0

    @property
    def bearing(self) -> float | None:
        """That of the axis that was last used, once it has proved itself."""
        is_proven = self._last.clear >= _NEEDED
        return self._graph.state.unknowns.item(self._last.place) if is_proven else None

    def read(self, step: int, seen_from: int, direction: Direction) -> None:
        """At a `step`, take in a direction that is measured from the heading of another."""
        state, total = self._graph.state, sum(axis.ties for axis in self._axes)
        noise = (direction.spread * state.scales.item(direction.kind)) ** 2
        reading = _Reading(self._graph.heading_at(seen_from), direction, noise, self.doubt)
        bearing, best, rest = self._bearing(reading), (0.0, 0.0, self._last), 1.0
        for axis in self._axes:
            is_last = axis is self._last
            if not self._is_candidate(axis):
                continue
            variance = noise + self.doubt + (axis.variance + self._last.variance) * (not is_last)
            misfit = math.remainder(bearing - state.unknowns.item(axis.place), math.pi / 2)
            density = math.exp(-(misfit**2) / (2 * variance)) / math.sqrt(math.tau * variance)
            prior = self._chance if is_last else _OTHER * axis.ties / total
            odds = prior / (1 - self._chance) * density * math.pi / 2
            best, rest = (odds, variance, axis) if odds > best[0] else best, rest + odds
        chance = best[0] / rest
        self._clear += reading.is_clear * (1 if direction.kind == SQUARE else 0.25)
        if reading.is_clear:
            self._chance = min(max(self._chance + _LEARNING * (chance - self._chance), 0.1), 0.95)
        if chance > _LIKELY and noise < _VAGUE**2:
            self._tie(step, reading, best[2], best[1] * (1 / chance - 1))
        elif reading.is_clear:
            self._untied = [*self._untied[-_KEPT:], reading]
            self._find_axis(step)

    def forget(self, doubt: float) -> None:
        """The robot has been turned, by an angle that is known to this variance."""
        self._untied, self.doubt, self._chance = [], self.doubt + doubt, _SURE

    def _is_candidate(self, axis: _Axis) -> bool:
        """Were every axis one, a drifted heading would soon fit some axis or other."""
        return axis is self._last or axis.clear >= _DOMINANT * self._clear

    def _bearing(self, reading: _Reading) -> float:
        return self._graph.state.unknowns.item(reading.heading) + reading.direction.angle

    def _find_axis(self, step: int) -> None:
        """Tie the last untied directions, if enough of them agree."""
        run, total, weight = [], 0j, 0.0
        for each in reversed(self._untied):
            run.append(each)
            total += cmath.rect(1, 4 * self._bearing(each))
            weight += 1 if each.direction.kind == SQUARE else _SCAN_WEIGHT
            if weight >= _NEEDED:
                break
        # The first axis is begun at once. While it rests on a scan or two, one submap outweighs it.
        is_unproven = run[0].direction.kind == SQUARE and not any(a.clear for a in self._axes)
        agree = abs(total) >= len(run) * math.cos(4 * _AGREEING)
        if self._axes and not (agree and (weight >= _NEEDED or is_unproven)):
            return
        bearing, state = cmath.phase(total) / 4, self._graph.state
        axes = list(filter(self._is_candidate, self._axes))
        gaps = [abs(math.remainder(bearing - state.unknowns[a.place], math.pi / 2)) for a in axes]
        if min(gaps, default=math.inf) > max(_APART, _SIGMAS * math.sqrt(run[-1].doubt)):
            variance = self._last.variance + run[-1].doubt + run[0].noise if self._axes else 0.0
            axis = self._last = _Axis(add_unknown(state, bearing), variance)
            self._axes.append(axis)
            self.doubt = _CLEAR**2
        else:
            axis = axes[gaps.index(min(gaps))]
        for each in run:
            self._tie(step, each, axis, 0.0)
        self._chance = _SURE

    def _tie(self, step: int, reading: _Reading, axis: _Axis, extra: float) -> None:
        """`extra` is the variance that a doubtful tie has on top of its own."""
        state, (kind, angle, spread) = self._graph.state, reading.direction
        turn = self._bearing(reading) - state.unknowns.item(axis.place)
        value, noise = turn - math.remainder(turn, math.pi / 2) - angle, reading.noise + extra
        spread *= math.sqrt(noise / reading.noise)
        add_factor(state, Factor(kind, reading.heading, axis.place, value, spread))
        if axis is not self._last:
            for each in (axis, self._last):
                self.doubt, each.variance = self.doubt + each.variance, 0.7 * each.variance
        noise *= _SHARED if kind == SQUARE else 1
        self._last, axis.ties = axis, axis.ties + 1
        if reading.is_clear:
            self._untied, self.doubt = [], self.doubt * noise / (self.doubt + noise)
            axis.clear += 1 if kind == SQUARE else 0.25 * (axis.ties > 8)
            lasts = _VOUCHES if kind == SQUARE else _VOUCHES_SCAN
            self._vouched = max(self._vouched, step + lasts)
