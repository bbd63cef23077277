"""Closing loops: matching the newest submap against an older pass through the same place."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel
from ...geometry import CELL, compose, relative
from ..local import InverseModel
from ..log import Log, with_room
from .graph import MATCH, Factor, Graph, GraphState, add_factor
from .overlay import best_match, overlay
from .solvers import Vector
from .submaps import Submap, draw_submap

# A match against the scans just before would add up the bias of the sonar's cone, step by step.
_RECENT = 14
_NEAR = 2.5  # metres between the two passes
_OLD_SCANS = 5  # to each side of the old pass's nearest
_LEAST_OVERLAP, _WORST_FIT = 50.0, 0.07
_SHIFT, _TURN = 0.04, math.radians(1.5)  # the errors of the sharpest match
_TURNS = np.radians(np.arange(-3, 4) * 1.5)
# A match that fits so poorly, or lies at the edge of its search, is searched for more widely.
_POOR_FIT, _WIDE, _WIDE_TURNS = 0.055, 15, np.radians(np.arange(-6, 7) * 3.0)
_LOST, _DOUBT = (0.25, 0.6), math.radians(2)  # in position and heading, from which the search grows
_SETTLED, _SETTLED_STEPS = 2.0, 14  # so near to the last full match, another adds little
_PER_STEP = 0.022**2  # the variance of a position that a step adds by its length alone


class Loops:
    """Adds matches to a graph. It searches only as far as the robot can be wrong."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._swing = graph, np.zeros(1)
        self._links, self._linked = np.zeros((0, 2), np.int64), 0

    def note_step(self, step: int, swing: float) -> None:
        """`swing` is the metres by which the doubt in the heading may have put a step aside."""
        self._swing = with_room(self._swing, step + 1)
        self._swing[step] = self._swing[step - 1] + swing

    def close(
        self, log: Log, inverse: InverseModel, step: int, coarse: Submap, doubt: float
    ) -> float:
        """Match the submap around a `step`, whose heading has the variance `doubt`.

        Returns the metres by which the match is sure that the graph is wrong.
        """
        graph, frame = self._graph, self._graph.pose(step)
        last = self._links.item(self._linked - 1, 0) if self._linked else -_SETTLED_STEPS
        if step - last < _SETTLED_STEPS and math.dist(graph.pose(last)[:2], frame[:2]) < _SETTLED:
            return 0.0
        if (old := _nearest_pass(graph.state, step)) < 0:
            return 0.0
        first = max(old - _OLD_SCANS, 0)
        earlier = draw_submap(log, inverse, first, graph.poses(first, old + _OLD_SCANS + 1), frame)
        lost = _how_lost(self._swing, self._links[: self._linked], step, old)
        cells = 7 if lost < _LOST[0] else 15 if lost < _LOST[1] else 23
        turns = _TURNS * (1 if doubt < _DOUBT**2 else 2)
        match = best_match(overlay(coarse, earlier, cells, turns), turns)
        is_at_edge = (
            abs(match.mean[2]) > 0.6 * turns[-1]
            or np.abs(match.mean[:2]).max() > 0.7 * cells * CELL
        )
        if match.overlap > _LEAST_OVERLAP and (match.mismatch > _POOR_FIT or is_at_edge):
            cells, turns = max(cells, _WIDE), _WIDE_TURNS
            match = best_match(overlay(coarse, earlier, cells, turns), turns)
        if match.overlap < _LEAST_OVERLAP or match.mismatch > _WORST_FIT:
            return 0.0

        (x, y, turn), there = match.mean.tolist(), graph.pose(old)
        found = compose(frame, (x, y, turn))
        ahead, left, _ = relative((*there[:2], found[2]), found)
        to, since, surprises = graph.heading_at(step) - 2, graph.heading_at(old) - 2, []
        (xx, xy, _), (_, yy, _), (*_, turning) = match.covariance.tolist()
        widest = math.atan2(2 * xy, xx - yy) / 2
        for cos, sin in (
            (math.cos(widest), math.sin(widest)),
            (-math.sin(widest), math.cos(widest)),
        ):
            spread = math.sqrt(max(xx * cos**2 + 2 * xy * cos * sin + yy * sin**2, 0))
            shift = abs(x * cos + y * sin)
            if spread < 0.3 * cells * CELL and shift < (cells - 1.5) * CELL:
                value, total = ahead * cos + left * sin, math.hypot(spread, _SHIFT)
                add_factor(graph.state, Factor(MATCH, to, since, value, total, to + 2, cos, sin))
                surprises.append(shift - 2 * spread)
        if surprises and turning < min(0.45 * turns[-1], 0.08) ** 2:
            value, total = frame[2] + turn - there[2], math.sqrt(turning + _TURN**2)
            add_factor(graph.state, Factor(MATCH, to + 2, since + 2, value, total))
        if len(surprises) == 2:
            self._links = with_room(self._links, self._linked + 1)
            self._links[self._linked], self._linked = (step, old), self._linked + 1
        return max(surprises, default=0.0)


@hot_kernel
def _nearest_pass(graph: GraphState, step: int) -> int:
    """The step, long before, that lies nearest; or -1. Older ones close longer loops."""
    here, best, least = graph.steps[step]["place"], -1, math.inf
    for old in range(step - _RECENT):
        there = graph.steps[old]["place"]
        x, y = (
            graph.unknowns[there] - graph.unknowns[here],
            graph.unknowns[there + 1] - graph.unknowns[here + 1],
        )
        if x * x + y * y < _NEAR**2:
            cost = math.sqrt(x * x + y * y) - 0.15 * math.log(step - old)
            best, least = (old, cost) if cost < least else (best, least)
    return best


@hot_kernel
def _how_lost(swing: Vector, links: NDArray[Any], step: int, old: int) -> float:
    """Roughly, the standard deviation of one step's position as seen from another: by the way
    that was driven, or by one earlier match."""
    least = _variance(swing, step, old)
    for index in range(len(links)):
        by_link = _variance(swing, step, links[index, 0]) + _variance(swing, old, links[index, 1])
        least = min(least, by_link + 0.01)
    return math.sqrt(least)


@hot_kernel
def _variance(swing: Vector, one: int, other: int) -> float:
    return _PER_STEP * abs(one - other) + ((swing[one] - swing[other]) / 2) ** 2
