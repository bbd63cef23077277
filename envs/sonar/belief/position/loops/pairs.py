"""Pairing sightings: with those just before, and with an older pass through the same place."""

import math

import numpy as np

from .....common.kernels import hot_kernel, scratch
from ....geometry import Pose, compose, relative, wrap
from ..graph import MATCH, Factor, GraphState, add_factor, pose_at, sightings_from
from .overlay import POINT, Points, fit_of, overlay, pair_of
from .passes import Pass, find_pass, reckon_doubts

_WINDOW = 8  # steps, which odometry places well enough among themselves
_NEW, _OLD = 64, 256  # sightings, at most
_DARING = 0.25
_SURE = 0.12  # metres of standard deviation, up to which a match is trusted in a direction
_LEAST_FIT, _LEAST_RECENT_FIT = 0.12, 0.3
_ASIDE = 0.3  # the fit that a recent pair loses for a square metre between its poses, sideways
_ROUGH, _BLUR = 0.022, 0.048  # the metres and radians by which sightings differ


@hot_kernel
def close_loops(graph: GraphState) -> float:
    """Match the last steps. Returns the metres by which that shows the graph to be wrong."""
    first = max(graph.counts[2] - _WINDOW, 0)
    middle = (first + graph.counts[2]) // 2
    reckon_doubts(graph)
    far, near = find_pass(graph, middle, first, _DARING), find_pass(graph, middle, first, 0.0)
    surprise = _match(graph, first, middle, far) if far.step >= 0 else 0.0
    if abs(far.step - near.step) > _WINDOW:
        surprise = max(surprise, _match(graph, first, middle, near))
    return surprise


@hot_kernel
def pair_recent(graph: GraphState, step: int) -> None:
    """Pair a step's sightings with those just before, which need no search."""
    pose, new, old = pose_at(graph, step), scratch(_NEW, POINT), scratch(_NEW, POINT)
    new = new[: _gather(graph, step, step + 1, pose, new)]
    old = old[: _gather(graph, max(step - _WINDOW, 0), step, pose, old)]
    for point in new:
        best, other = _LEAST_RECENT_FIT, -1
        for each in old:
            pair = pair_of(point, each, 1.0, 0.0)
            fit = fit_of(pair, 0.0, 0.0)
            if fit > 0:
                x, y, _ = pose_at(graph, int(graph.sightings[each["number"]]["step"]))
                fit -= _ASIDE * ((y - pose[1]) * pair.cos - (x - pose[0]) * pair.sin) ** 2
                if fit > best:
                    best, other = fit, int(each["number"])
        if other >= 0:
            _add_pair(graph, point["number"], other, pose)


@hot_kernel
def _match(graph: GraphState, first: int, middle: int, then: Pass) -> float:
    x, y, _ = pose_at(graph, middle)
    origin, around = (x, y, 0.0), _WINDOW + int(3 * then.metres)
    new, old, moments = scratch(_NEW, POINT), scratch(_OLD, POINT), scratch(16, np.float64)
    new = new[: _gather(graph, first, graph.counts[2], origin, new)]
    last = min(then.step + around + 1, first)
    old = old[: _gather(graph, max(then.step - around, 0), last, origin, old)]
    x, y, turn = match = overlay(new, old, then.metres, then.radians, moments)

    cos, sin, surprise = math.cos(turn), math.sin(turn), -1.0
    for point in new:
        sighting, best, other = graph.sightings[point["number"]], _LEAST_FIT, -1
        for index in range(0 if sighting["is_paired"] else len(old)):
            fit = fit_of(pair_of(point, old[index], cos, sin), x, y)
            best, other = (fit, index) if fit > best else (best, other)
        if other < 0:
            continue
        _, _, right, up, _ = pair_of(point, old[other], cos, sin)
        slopes, variance = (right, up, up * point["x"] - right * point["y"]), 0.0
        for row in range(3):
            for column in range(3):
                variance += slopes[row] * moments[4 * row + column] * slopes[column]
        if variance < _SURE**2:
            pose = compose(
                compose(origin, match), relative(origin, pose_at(graph, int(sighting["step"])))
            )
            _add_pair(graph, point["number"], old[other]["number"], pose)
            sighting["is_paired"] = True
            surprise = max(surprise, abs(slopes[0] * x + slopes[1] * y + slopes[2] * turn))
    if surprise >= 0:  # the search stays wide until the graph has followed the match
        step = graph.steps[middle]
        step["link"], step["slack"] = (
            then.step,
            (moments[0] + moments[5] + x * x + y * y) / 2 + 1e-3,
        )
    return surprise


@hot_kernel
def _add_pair(graph: GraphState, number: int, earlier: int, pose: Pose) -> None:
    """Say that two sightings are of one surface. The first was made from about that `pose`."""
    new, old = graph.sightings[number], graph.sightings[earlier]
    x, y, turn = relative(pose_at(graph, old["step"]), pose)
    half = wrap(turn + new["bearing"] - old["bearing"]) / 2
    cos, sin = math.cos(old["bearing"] + half), math.sin(old["bearing"] + half)
    blur = _BLUR / max(min(new["support"], old["support"]), 1.0)
    spread = math.hypot(_ROUGH, blur * (y * cos - x * sin))
    to, since = int(graph.steps[new["step"]]["place"]), int(graph.steps[old["step"]]["place"])
    nearer = (old["distance"] - new["distance"]) * math.cos(half)
    add_factor(graph, Factor(MATCH, to, since, nearer, spread, since + 2, cos, sin))


@hot_kernel
def _gather(graph: GraphState, first: int, last: int, origin: Pose, points: Points) -> int:
    """Fill `points` with the sightings of a range of steps, and count them."""
    end = sightings_from(graph, last)
    start = max(sightings_from(graph, first), end - len(points))
    for number in range(start, end):
        sighting, point = graph.sightings[number], points[number - start]
        x, y, heading = pose_at(graph, sighting["step"])
        cos, sin = math.cos(heading + sighting["bearing"]), math.sin(heading + sighting["bearing"])
        point["x"] = x - origin[0] + sighting["distance"] * cos
        point["y"] = y - origin[1] + sighting["distance"] * sin
        point["cos"], point["sin"], point["number"] = cos, sin, number
    return end - start
