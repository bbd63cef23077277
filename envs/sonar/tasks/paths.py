"""The planner's shortest path through a set of cells, without a plan for the whole grid.

It is A* from the goals, in rounds that each raise a limit on the path's length. As in jump point
search, it follows only the paths that take their diagonal steps first, so most cells are met once.
"""

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel, kernel
from ..planner import DIAGONAL, STRAIGHT
from ..worlds.masks import Mask

Marks = NDArray[np.uint16]
Ray = tuple[int, int, int, int]
"""A cell's rows and columns from the start, its distance from the goals, and the way on."""

# The eight ways go round the compass, so the odd ones are diagonal.
_UP = np.array([0, 1, 1, 1, 0, -1, -1, -1])
_RIGHT = np.array([1, 1, 0, -1, -1, -1, 0, 1])
_LENGTH = np.array([STRAIGHT, DIAGONAL] * 4)
_PREFERRED = (0, 4, 2, 6, 1, 3, 7, 5)  # among equally good ways, as by the planner
_ROUND = 12 * STRAIGHT
# A mark is one of these, or else has the low bits of the cell's distance. Those are enough, since
# it is only ever compared with a distance that is close.
_BLOCKED, _OPEN, _REACHED = 0, 1, 2**15


def shortest_path(
    region: Mask, start: tuple[int, int], goals: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Rows of (row, column), from `start` to the nearest of the flat indices `goals`.

    They must connect within `region`, whose rim must be clear.
    """
    marks, width = region.astype(np.uint16).ravel(), region.shape[1]
    distance = _search(marks, width, first := start[0] * width + start[1], goals)
    cells = np.empty(distance // STRAIGHT + 1, np.intp)
    count = _descend(marks, width, first, distance, cells)
    return np.column_stack(np.divmod(cells[:count], width))


@hot_kernel
def _mark(distance: int) -> int:
    return distance & (_REACHED - 1) | _REACHED


@hot_kernel
def _is_shorter(distance: int, marks: Marks, cell: int) -> bool:
    mark = int(marks[np.uintp(cell)])
    return mark == _OPEN or (mark != _BLOCKED and (distance - mark) & (_REACHED // 2) != 0)


@hot_kernel
def _unhindered(up: int, right: int) -> int:
    return STRAIGHT * max(abs(up), abs(right)) + (DIAGONAL - STRAIGHT) * min(abs(up), abs(right))


@hot_kernel
def _onward(ray: Ray, way: int) -> Ray:
    return ray[0] + _UP[way], ray[1] + _RIGHT[way], ray[2] + _LENGTH[way], way


@kernel
def _search(marks: Marks, width: int, start: int, goals: NDArray[np.intp]) -> int:
    """The start's distance from the goals. Every cell on a shortest path gets its own as a mark."""
    rays = [
        _onward((goal // width - start // width, goal % width - start % width, 0, 0), way)
        for goal in goals
        for way in range(8)
    ]
    marks[goals], steps = _REACHED, _UP * width + _RIGHT
    limit, found = _unhindered(rays[0][0], rays[0][1]), 0 if marks[start] == _REACHED else -1
    while found < 0 and rays:
        limit, later = limit + _ROUND, rays[:0]
        while rays:
            up, right, distance, way = rays.pop()
            cell, slant = start + up * width + right, way % 2
            step, rise, run, length = steps[way], _UP[way], _RIGHT[way], _LENGTH[way]
            beside = steps[(way - slant - 2) % 8], steps[(way + slant + 2) % 8]
            while _is_shorter(distance, marks, cell):
                if distance + _unhindered(up, right) > limit:
                    later.append((up, right, distance, way))
                    break
                marks[np.uintp(cell)], found = _mark(distance), distance if cell == start else found
                for side in range(2):  # a path turns only off a diagonal, or round an obstacle
                    turns = slant + (marks[np.uintp(cell + beside[side])] == _BLOCKED)
                    for turn in range(1, 1 + turns):
                        new = (way + (2 * side - 1) * turn) % 8
                        if _is_shorter(distance + _LENGTH[new], marks, cell + steps[new]):
                            rays.append(_onward((up, right, distance, way), new))
                cell, up, right, distance = cell + step, up + rise, right + run, distance + length
        rays = later
    return found


@hot_kernel
def _descend(marks: Marks, width: int, cell: int, distance: int, cells: NDArray[np.intp]) -> int:
    for count in range(len(cells)):
        cells[count] = cell
        if distance == 0:
            return count + 1
        for way in _PREFERRED:
            other = cell + _UP[way] * width + _RIGHT[way]
            if marks[other] == _mark(distance - _LENGTH[way]):
                cell, distance = other, distance - _LENGTH[way]
                break
    return 0
