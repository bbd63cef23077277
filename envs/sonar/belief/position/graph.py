"""A pose graph: its unknowns, the measurements that join them, and the least-squares solve.

All unknowns lie in one vector, in the order in which they arose, so the recent ones are its tail.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel, kernel
from ...geometry import Pose
from ..log import with_room
from .base import Poses
from .solvers import TERMS, Root, Rows, Vector, leverage, solve_large, solve_small

VEER, TURN_GAIN = 3, 4
"""Places among the unknowns of odometry's steady errors, for each metre and each radian. The
start's pose comes before them. It is fixed, so place 0 always holds 0, and stands for "none"."""

ALONG, ASIDE, TURN, BEARING, DISTANCE, SQUARE, MATCH, GIVEN = KINDS = range(8)
"""Kinds of factor: odometry's three; a wall's bearing and its distance in one scan; the direction
of a submap's walls; a match between submaps; and what is known beforehand."""
_TAILS = np.array([30.0, 30.0, 30.0, 2.0, 2.0, 3.0, 3.0, 1e6])  # Student's degrees of freedom

FACTOR = np.dtype(
    [
        *((name, "i4") for name in ("kind", "to", "since", "frame", "offset")),
        *((name, "f8") for name in ("x", "y", "value", "spread")),
    ],
    align=True,
)
"""A `Factor`, as it is stored."""
STEP = np.dtype([("place", "i8"), ("factor", "i8")])
"""Where a step's pose lies among the unknowns, and the first factor that came with it or later."""
_SMALL = 400  # unknowns, up to which a solve is small
_SPARE = 64  # unknowns and factors that one scan can add


class Factor(NamedTuple):
    """One measurement of the unknown at `to`, less that at `since`. It should come to `value`.

    Without a `frame` they are angles, and odometry's steady errors over `x` metres and `y` radians
    are taken off. With one they are positions, measured along the direction (`x`, `y`) in the frame
    whose heading is at that place, and the unknown at `offset` is taken off.
    """

    kind: int
    to: int
    since: int
    value: float
    spread: float
    """The standard deviation, at first guess."""
    frame: int = 0
    x: float = 0.0
    y: float = 0.0
    offset: int = 0


class GraphState(NamedTuple):
    """A `Graph` as the kernels write it."""

    unknowns: Vector
    factors: NDArray[Any]
    steps: NDArray[Any]
    counts: NDArray[np.int64]
    """How many of each are in use."""
    scales: Vector
    """What each kind's spread has been learnt to need multiplying by."""


class Graph:
    """Unknowns and factors, which grow step by step. It begins with the start's pose."""

    def __init__(self) -> None:
        counts = np.array([TURN_GAIN + 1, 0, 1])
        arrays = np.zeros(8), np.zeros(0, FACTOR), np.zeros(1, STEP)
        self.state = GraphState(*arrays, counts, np.ones(len(KINDS)))
        self.make_room()

    def make_room(self, scans: int = 1) -> None:
        """Get ready for all that so many scans can add."""
        used, arrays = self.state.counts.tolist(), self.state[:3]
        if any(
            count + scans * _SPARE > len(array) for count, array in zip(used, arrays, strict=True)
        ):
            grown = (
                with_room(array, n + scans * _SPARE) for array, n in zip(arrays, used, strict=True)
            )
            self.state = GraphState._make((*grown, *self.state[3:]))

    def heading_at(self, step: int) -> int:
        """The place of a step's heading among the unknowns."""
        return self.state.steps[step].item()[0] + 2

    def pose(self, step: int) -> Pose:
        """A step's pose. Headings are never wrapped."""
        heading = self.heading_at(step)
        x, y, turn = self.state.unknowns[heading - 2 : heading + 1].tolist()
        return x, y, turn

    def poses(self, first: int = 0, last: int | None = None) -> Poses:
        """The poses of a range of steps."""
        return self.state.unknowns[self.places(first, last)]

    def places(self, first: int, last: int | None = None) -> NDArray[np.int64]:
        """Where those lie among the unknowns."""
        places = self.state.steps["place"][first : self.state.counts[2] if last is None else last]
        return np.add.outer(places, (0, 1, 2))

    def relax(self, first: int, judged: tuple[int, int] = (0, 0)) -> Vector:
        """One Gauss-Newton step for all that came with step `first` or later. The rest is held.

        Returns what the factors of a `judged` range of steps, in a small solve, say of each kind's
        noise: squared errors, and degrees of freedom. Their ratio is MacKay's update of a variance.
        A factor that alone decides an unknown counts for nothing, so it cannot collapse.
        """
        state, evidence = self.state, np.zeros((2, len(KINDS)))
        place, factor = state.steps[first].item() if first > 1 else (VEER, 0)
        if (size := state.counts.item(0) - place) <= _SMALL:
            _relax_small(state, factor, place, judged, evidence)
        else:
            rows = _linearise(state, factor, place)
            state.unknowns[place : place + size] -= solve_large(rows, size)
        return evidence


@hot_kernel
def add_unknown(graph: GraphState, value: float) -> int:
    """Returns its place."""
    place = graph.counts[0]
    graph.unknowns[place], graph.counts[0] = value, place + 1
    return int(place)


@hot_kernel
def add_factor(graph: GraphState, factor: Factor) -> None:
    """Store a measurement."""
    row, graph.counts[1] = graph.factors[graph.counts[1]], graph.counts[1] + 1
    row["kind"], row["to"], row["since"], row["value"], row["spread"] = factor[:5]
    row["frame"], row["x"], row["y"], row["offset"] = factor[5:]


@kernel
def _linearise(graph: GraphState, start: int, first: int) -> Rows:
    """The factors from number `start`, in the unknowns from place `first`."""
    unknowns, count = graph.unknowns, graph.counts[1] - start
    rows = Rows(np.empty((count, TERMS), np.int32), np.empty((count, TERMS)), np.empty(count))
    for row in range(len(rows.errors)):
        factor = graph.factors[start + row]
        to, since, frame = (
            np.int64(factor["to"]),
            np.int64(factor["since"]),
            np.int64(factor["frame"]),
        )
        kind, offset, x, y = factor["kind"], np.int64(factor["offset"]), factor["x"], factor["y"]
        if frame:
            cos, sin = math.cos(unknowns[frame]), math.sin(unknowns[frame])
            x, y = x * cos - y * sin, x * sin + y * cos
            across, up = unknowns[to] - unknowns[since], unknowns[to + 1] - unknowns[since + 1]
            error = x * across + y * up - unknowns[offset]
            columns, slopes = (
                (to, to + 1, since, since + 1, frame, offset),
                (x, y, -x, -y, x * up - y * across, -1.0),
            )
        else:
            error = unknowns[to] - unknowns[since] - unknowns[VEER] * x - unknowns[TURN_GAIN] * y
            columns, slopes = (to, since, VEER, TURN_GAIN, 0, 0), (1.0, -1.0, -x, -y, 0.0, 0.0)
        error, spread = error - factor["value"], factor["spread"] * graph.scales[kind]
        # Student's t: the further off a measurement is, the less it pulls.
        weight = math.sqrt((_TAILS[kind] + 1) / (_TAILS[kind] * spread**2 + error**2))
        rows.errors[row] = weight * error
        for term in range(TERMS):
            is_free = columns[term] >= first
            rows.columns[row, term] = (columns[term] - first) * is_free
            rows.slopes[row, term] = weight * slopes[term] * is_free
    return rows


@kernel
def _relax_small(
    graph: GraphState, start: int, first: int, judged: tuple[int, int], evidence: Vector
) -> None:
    rows, size = _linearise(graph, start, first), graph.counts[0] - first
    root, change = Root(np.zeros((size, size)), np.empty(size, np.int64)), np.zeros(size)
    solve_small(rows, root, change)
    for index in range(size):
        graph.unknowns[first + index] -= change[index]
    room = np.empty(size)
    for factor in range(graph.steps[judged[0]]["factor"], graph.steps[judged[1]]["factor"]):
        row, kind = factor - start, graph.factors[factor]["kind"]
        error = rows.errors[row]
        for term in range(TERMS):
            error -= rows.slopes[row, term] * change[rows.columns[row, term]]
        evidence[0, kind] += error**2
        evidence[1, kind] += max(1 - leverage(rows, row, root, room), 0.0)
