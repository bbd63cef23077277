"""Finding a quick path that sees enough: a greedy one first, and then simulated annealing.

A path is the list of the spots where the robot scans. Annealing lowers its seconds less a price
for each sample seen, and steers that price so that the path sees just as much as is needed.
"""

import heapq
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.common.kernels import hot_kernel, kernel
from ....envs.sonar.belief.robot import BodyState
from ....envs.sonar.geometry import STRIDE, wrap
from .lattice import Indices, Lattice, Points

_MOST_EXPANDED = 300  # spots in a search for a short cut, after which it is given up
_GREED = 1.15  # the weight of such a search's estimate
_PATIENCE = 8.0  # seconds by which the greedy path looks beyond its best goal so far


class Workspace(NamedTuple):
    """A lattice, a body and its heading, and room to work.

    Attributes:
        counts: [sample] how many scans of the present path see it.
        cost, parent, stamp: [spot] of the last search, whose number is `stamp[-1]`.
    """

    lattice: Lattice
    body: BodyState
    heading: float
    counts: Indices
    cost: NDArray[np.float64]
    parent: Indices
    stamp: Indices


def new_search(lattice: Lattice, body: BodyState, heading: float) -> Workspace:
    """One with no path yet."""
    spots = len(lattice.points) + 1
    counts, (parent, stamp) = np.zeros(lattice.samples, np.int32), np.zeros((2, spots), np.int32)
    return Workspace(lattice, body, heading, counts, np.zeros(spots), parent, stamp)


@kernel
def greedy_path(search: Workspace, needed: int) -> Indices:
    """Go again and again to the spot with the most new floor for its time."""
    path, seen = np.zeros(1, np.int32), 0
    while seen < needed:
        leg = _leg(search, path[-1], -1)
        if not len(leg):
            break
        path, seen = np.concatenate((path, leg)), seen + _count(search, leg, 1)
    _count(search, path[1:], -1)
    return path


@kernel
def anneal(
    search: Workspace,
    path: Indices,
    needed: int,
    heats: NDArray[np.float64],
    rng: np.random.Generator,
) -> Indices:
    """The quickest path met that sees `needed` samples, in one trial at each heat, in seconds."""
    seen, seconds = _count(search, path[1:], 1), _seconds(search, path, 1, len(path) + 1)
    best, least, price = path, seconds if seen >= needed else math.inf, 2 * seconds / max(seen, 1)
    for heat in heats:
        price *= 1.0001 if seen < needed else 0.9999
        (start, turn, back, end), first, second = _propose(search, path, rng)
        if start < 0:
            continue
        new = np.concatenate((path[:start], first, path[turn:back][::-1], second, path[end:]))
        rest, middle = len(new) - len(path) + end, start + len(first)
        extra = _seconds(search, new, start, middle + 2) - _seconds(search, path, start, turn + 2)
        extra += _seconds(search, new, max(rest - len(second), middle + 2), rest + 2)
        extra -= _seconds(search, path, max(back, turn + 2), end + 2)
        added = np.concatenate((first, second))
        dropped = np.concatenate((path[start:turn], path[back:end]))
        gain = _count(search, added, 1) + _count(search, dropped, -1)
        if extra - price * gain < -heat * math.log(1 - rng.random()):
            path, seen, seconds = new, seen + gain, seconds + extra
            if seen >= needed and seconds < least:
                best, least = path, seconds
        else:
            _count(search, dropped, 1)
            _count(search, added, -1)
    _count(search, path[1:], -1)
    return best


@kernel
def _propose(
    search: Workspace, path: Indices, rng: np.random.Generator
) -> tuple[tuple[int, int, int, int], Indices, Indices]:
    """Two legs to replace path[start:turn] and path[back:end], between which it is reversed.

    With nothing between, they are a detour by way of a spot nearby. `start` is -1 for no proposal.
    """
    points, size, kind, nothing = search.lattice.points, len(path), rng.random(), path[:0]
    start = 1 + int(rng.random() * size)
    turn = back = end = min(start + int(rng.random() ** 2 * 12), size)
    here = via = path[start - 1]
    if kind < 0.3:  # cut across to where the path passes again, or to its end
        later = [at for at in range(start + 2, size) if _apart(points, here, path[at]) < 3]
        back = later[int(rng.random() * len(later))] if later and kind > 0.01 else size
        if kind > 0.2:
            turn = end = back
        elif turn + 2 > back:
            return (-1, 0, 0, 0), nothing, nothing
        else:
            end = min(back + int(rng.random() ** 2 * 12), size)
            via = path[back - 1]
    elif kind < 0.95:
        via = path[start - 1 + int(rng.random() * (end - start + 1))]
        for _ in range(1 + int(rng.random() ** 3 * 30)):
            other = search.lattice.moves[via, int(rng.random() * 36)]
            via = other if other >= 0 else via
    last = path[turn] if turn < back else via
    goal = path[end] if end < size else last
    first, second = _leg(search, here, via), _leg(search, last, goal)
    if (via != here and not len(first)) or (goal != last and not len(second)):
        return (-1, 0, 0, 0), nothing, nothing
    # Each leg ends on a spot that the path already has, which it takes the place of.
    return (start, turn, back - (turn < back), min(end + 1, size)), first, second


@kernel
def _leg(search: Workspace, start: int, goal: int) -> Indices:
    """The spots after `start` on a quick way to `goal`, or for -1 to the most rewarding spot."""
    (points, moves, shows, _), body, _, counts, cost, parent, stamp = search
    stamp[-1] += 1
    cost[start], stamp[start], queue = 0.0, stamp[-1], [(0.0, np.int64(start))]
    pace = _GREED * (1 / body.speed + body.scan_duration / STRIDE) * (goal >= 0)
    found, worth, expanded = np.int64(start), 0.0, 0
    while queue and (goal < 0 or expanded < _MOST_EXPANDED):
        rank, spot = heapq.heappop(queue)
        if spot == goal:
            found = spot
            break
        if rank > cost[spot] + pace * _apart(points, spot, goal) + 1e-6:
            continue
        if goal < 0 and spot != start:
            if worth and rank > 2 * cost[found] + _PATIENCE:
                break
            new = 0
            for sample in shows[spot]:
                new += sample >= 0 and counts[sample] == 0
            if new > worth * (rank + _PATIENCE):
                found, worth = spot, new / (rank + _PATIENCE)
        expanded += 1
        for other in moves[spot]:
            if other < 0:
                break
            total = cost[spot] + _apart(points, spot, other) / body.speed + body.scan_duration
            if stamp[other] != stamp[-1] or total < cost[other] - 1e-6:
                cost[other], parent[other], stamp[other] = total, spot, stamp[-1]
                heapq.heappush(queue, (total + pace * _apart(points, other, goal), np.int64(other)))
    spots = [found]
    while spots[-1] != start:
        spots.append(np.int64(parent[spots[-1]]))
    return np.array(spots)[::-1][1:].astype(np.int32)


@hot_kernel
def _count(search: Workspace, spots: Indices, change: int) -> int:
    """Add scans (1) or take them away (-1). Returns the change in the samples seen."""
    counts, gain = search.counts, 0
    for spot in spots:
        for sample in search.lattice.shows[spot]:
            if sample < 0:
                break
            gain += (counts[sample] == 0) - (counts[sample] + change == 0)
            counts[sample] += change
    return gain


@hot_kernel
def _seconds(search: Workspace, path: Indices, start: int, stop: int) -> float:
    """The time spent about path[start - 1 : stop - 1]: each spot's turn, and half of its two moves.

    So a stretch takes as long backwards.
    """
    body, points, total = search.body, search.lattice.points, 0.0
    for at in range(start - 1, min(stop - 1, len(path))):
        before, spot, after = path[max(at - 1, 0)], path[at], path[min(at + 1, len(path) - 1)]
        metres = (_apart(points, before, spot) + _apart(points, spot, after)) / 2
        heading = _bearing(points, before, spot) if at else search.heading
        turn = wrap(_bearing(points, spot, after) - heading) if after != spot else 0.0
        total += abs(turn) / body.turn_rate + metres / body.speed + body.scan_duration
    return total


@hot_kernel
def _apart(points: Points, spot: Any, other: Any) -> float:
    x, y = points[other, 0] - points[spot, 0], points[other, 1] - points[spot, 1]
    return math.sqrt(x * x + y * y)


@hot_kernel
def _bearing(points: Points, spot: int, other: int) -> float:
    return math.atan2(points[other, 1] - points[spot, 1], points[other, 0] - points[spot, 0])
