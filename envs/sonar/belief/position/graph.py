"""A pose graph: its unknowns, the measurements that join them, and the least-squares solve.

All unknowns lie in one vector, in the order in which they arose, so the recent ones are its tail.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel, kernel
from ...geometry import Pose, pose_of, wrap
from ..log import with_room
from .base import Poses
from .sightings import SIGHTING
from .solvers import TERMS, Root, Rows, Vector, leverage, solve_large, solve_small

VEER, TURN_GAIN = 3, 4
"""Places among the unknowns of odometry's steady errors, for each metre and each radian. The
start's pose comes before them. It is fixed, so place 0 always holds 0, and stands for "none"."""

ALONG, ASIDE, TURN, SQUARE, MATCH, GIVEN = KINDS = range(6)
"""Kinds of factor: odometry's three; a wall's bearing, up to right angles; two sightings of one
surface; and what is known beforehand."""
_TAILS = np.array([30.0, 30.0, 30.0, 1.4, 1.2, 1e6])  # Student's degrees of freedom

FACTOR = np.dtype(
    [
        *((name, "i4") for name in ("kind", "to", "since", "frame")),
        *((name, "f8") for name in ("x", "y", "value", "spread")),
    ],
    align=True,
)
"""A `Factor`, as it is stored."""
STEP = np.dtype(
    [
        *((name, "i8") for name in ("place", "factor", "sighting", "link", "axis")),
        *((name, "f8") for name in ("slip", "doubt", "slack", "apart")),
    ]
)
"""Where a step's pose lies among the unknowns, and the first factor and sighting that came with it
or later. The rest is for `loops/passes.py`."""
_SMALL = 400  # unknowns, up to which a solve is small
SPARE = 512
"""The unknowns and the factors that one scan can add."""


class Factor(NamedTuple):
    """One measurement of the unknown at `to`, less that at `since`. It should come to `value`.

    Without a `frame` they are angles, and odometry's steady errors over `x` metres and `y` radians
    are taken off. With one they are positions, measured along the direction (`x`, `y`) in the frame
    whose heading is at that place.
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


class GraphState(NamedTuple):
    """A `Graph` as the kernels write it."""

    unknowns: Vector
    factors: NDArray[Any]
    steps: NDArray[Any]
    sightings: NDArray[Any]
    counts: NDArray[np.int64]
    """How many of each are in use."""
    scales: Vector
    """What each kind's spread has been learnt to need multiplying by."""
    lessons: Vector
    """Each kind's squared errors, and their degrees of freedom. The ratio is MacKay's update of a
    variance. A factor that alone decides an unknown counts for nothing, so it cannot collapse."""


class Graph:
    """Unknowns and factors, which grow step by step. It begins with the start's pose."""

    def __init__(self) -> None:
        counts = np.array([TURN_GAIN + 1, 0, 1, 0])
        arrays = np.zeros(8), np.zeros(0, FACTOR), np.zeros(1, STEP), np.zeros(0, SIGHTING)
        self.state = GraphState(*arrays, counts, np.ones(len(KINDS)), np.zeros((2, len(KINDS))))
        self.make_room()

    def make_room(self) -> None:
        """Get ready for all that a scan can add."""
        used, arrays = self.state.counts.tolist(), self.state[:4]
        if any(count + SPARE > len(array) for count, array in zip(used, arrays, strict=True)):
            grown = (with_room(array, n + SPARE) for array, n in zip(arrays, used, strict=True))
            self.state = GraphState._make((*grown, *self.state[4:]))

    def pose(self, step: int) -> Pose:
        """A step's pose."""
        x, y, heading = self.poses(step, step + 1)[0].tolist()
        return x, y, wrap(heading)

    def poses(self, first: int = 0, last: int | None = None) -> Poses:
        """The poses of a range of steps."""
        return self.state.unknowns[self.places(first, last)]

    def places(self, first: int, last: int | None = None) -> NDArray[np.int64]:
        """Where those lie among the unknowns."""
        places = self.state.steps["place"][first : self.state.counts[2] if last is None else last]
        return np.add.outer(places, (0, 1, 2))

    def sightings(self, step: int) -> NDArray[Any]:
        """Those of a step, and any later."""
        return self.state.sightings[self.state.steps[step]["sighting"] : self.state.counts[3]]

    def relax(self, first: int) -> None:
        """One Gauss-Newton step for all that came with step `first` or later. The rest is held."""
        state = self.state
        place, factor = _tail(state, first)
        if (size := state.counts.item(0) - place) <= _SMALL:
            relax_recent(state, first, (0, 0))
        else:
            rows = _linearise(state, factor, place)
            state.unknowns[place : place + size] -= solve_large(rows, size)


@hot_kernel
def pose_at(graph: GraphState, step: int) -> Pose:
    """A step's pose. Headings are never wrapped in the graph."""
    return pose_of(graph.unknowns[graph.steps[step]["place"] :])


@hot_kernel
def sightings_from(graph: GraphState, step: int) -> int:
    """The number of the first sighting at a step or after it."""
    return graph.steps[step]["sighting"] if step < graph.counts[2] else graph.counts[3]


@hot_kernel
def _tail(graph: GraphState, first: int) -> tuple[int, int]:
    """The first unknown and the first factor that came with a step."""
    step = graph.steps[first]
    return (step["place"], step["factor"]) if first > 1 else (VEER, 0)


@hot_kernel
def off_square(angle: float) -> float:
    """How far an angle is from the nearest multiple of a right angle."""
    return angle - math.pi / 2 * math.floor(angle / (math.pi / 2) + 0.5)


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
    row["frame"], row["x"], row["y"] = factor[5:]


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
        kind, x, y = factor["kind"], factor["x"], factor["y"]
        if frame:
            cos, sin = math.cos(unknowns[frame]), math.sin(unknowns[frame])
            x, y = x * cos - y * sin, x * sin + y * cos
            across, up = unknowns[to] - unknowns[since], unknowns[to + 1] - unknowns[since + 1]
            error = x * across + y * up
            columns, slopes = (
                (to, to + 1, since, since + 1, frame),
                (x, y, -x, -y, x * up - y * across),
            )
        else:
            error = unknowns[to] - unknowns[since] - unknowns[VEER] * x - unknowns[TURN_GAIN] * y
            columns, slopes = (to, since, VEER, TURN_GAIN, 0), (1.0, -1.0, -x, -y, 0.0)
        error, spread = error - factor["value"], factor["spread"] * graph.scales[kind]
        error = off_square(error) if kind == SQUARE else error
        tails = _TAILS[kind]
        # Student's t: the further off a measurement is, the less it pulls.
        weight = math.sqrt((tails + 1) / (tails * spread**2 + error**2))
        rows.errors[row] = weight * error
        for term in range(TERMS):
            is_free = columns[term] >= first
            rows.columns[row, term] = (columns[term] - first) * is_free
            rows.slopes[row, term] = weight * slopes[term] * is_free
    return rows


@kernel
def relax_recent(graph: GraphState, step: int, judged: tuple[int, int]) -> None:
    """`Graph.relax` for few steps. Those in the `judged` range add to the `lessons`."""
    first, start = _tail(graph, step)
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
        graph.lessons[0, kind] += (error * graph.scales[kind]) ** 2
        graph.lessons[1, kind] += max(1 - leverage(rows, row, root, room), 0.0)
