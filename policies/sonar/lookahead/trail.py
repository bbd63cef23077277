"""What an agent without a planner remembers: where it has been, and what it left unseen there.

Nothing here searches the map. The robot looks along straight lines, and counts the metres that it
drove between two places, as one who unwinds a thread in a maze.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.common.kernels import hot_kernel, merged_kernel
from ....envs.sonar.belief.cells import Grid, cell_of, is_on, model_of
from ....envs.sonar.geometry import BEAM_SPACING, BEAMS, Floats, Pose
from ....envs.sonar.utility import Surroundings
from .appetite import Appetite, worth_of
from .guesses import Layers

LURES = np.array([10.0, 60.0, 400.0], np.float32)
"""A view that should show g square metres counts as this over g metres further off. So the first
favours what is near, and the last what is large."""
NOTHING = 1e6
"""The metres to what does not exist."""

STEP = np.dtype([("x", "f4"), ("y", "f4"), ("driven", "f4"), ("place", "i4"), ("view", "f4")])
"""The metres driven to it, and the step that first stood there, which stands for the place. That
one has the last position there, and the square metres of the best view in line from it."""

_PACE, _PACES = 0.1, 45  # metres; along a line
_PLACE, _NEARBY = 4, 8  # cells to each side of the robot
_CHANGING, _TURNS = 9.0, 3  # metres within which a scan changes views; steps to renew them all
_DIM, _CLEAR, _SURE = 0.05, 0.5, 0.95  # chances that a line is open
_TIRING = 8.0  # scans nearby, after which a view that was not reached counts half
_SHORT_CUT, _SQUEEZE = 0.5, 4.0  # what a metre in line counts for; the metres that doubt adds
_IN_LINE = _SHORT_CUT * _PACES * _PACE  # so a view in line beats the memory of it


class Marks(NamedTuple):
    """For each cell, counting steps from 1: the first and the last on it, and how many nearby."""

    first: NDArray[np.int32]
    last: NDArray[np.int32]
    visits: NDArray[np.int32]


class Outlook(NamedTuple):
    """All that is read along a line."""

    around: Surroundings
    layers: Layers
    appetite: Appetite
    marks: Marks
    scale: float = 1.0
    """The factor on all views, which makes the best that is left count as a good one."""


@hot_kernel
def note_step(outlook: Outlook, steps: NDArray[Any], pose: Pose) -> None:
    """Fill in the last of `steps`, and look again from some of the places around it."""
    now, marks, (x, y, _) = len(steps) - 1, outlook.marks, pose
    row, column = cell_of(outlook.around.grid, x, y)
    here = marks.first[row, column] or now
    for up in range(-_NEARBY, _NEARBY + 1):
        for right in range(-_NEARBY, _NEARBY + 1):
            cell, squared = (row + up, column + right), up * up + right * right
            marks.visits[cell] += squared <= _NEARBY**2
            if squared <= _PLACE**2 + 1:
                marks.first[cell], marks.last[cell] = marks.first[cell] or now * (here == now), now
    steps[now]["place"], steps[here]["x"], steps[here]["y"] = here, x, y
    for index in range(1, now + 1):
        place = steps[index]
        is_due = index == here or (place["place"] == index and (index + now) % _TURNS == 0)
        if is_due and (place["x"] - x) ** 2 + (place["y"] - y) ** 2 < _CHANGING**2:
            place["view"] = 0
            for beam in range(BEAMS):
                line = float(place["x"]), float(place["y"]), beam * BEAM_SPACING
                place["view"] = max(place["view"], _best_view(outlook, line)[0])


@hot_kernel
def recall(steps: NDArray[Any], scale: float, metres: Floats) -> None:
    """Fill in [place, lure]: the least that the robot drove between there and a view."""
    for lure in range(len(LURES)):
        for index in range(len(steps)):
            metres[index, lure] = NOTHING
        for way in (1, -1):
            count = NOTHING
            for turn in range(1, len(steps)):
                step = steps[turn if way > 0 else len(steps) - turn]
                count += step["driven"] * (way > 0)
                view = scale * steps[step["place"]]["view"]
                count = min(count, LURES[lure] / (view + 1e-4) + _IN_LINE)
                metres[step["place"], lure] = min(metres[step["place"], lure], count)
                count += step["driven"] * (way < 0)


@hot_kernel
def count_along(outlook: Outlook, recalled: Floats, line: Pose, metres: Floats) -> None:
    """Fill in, for each lure, the metres to a view: in that line, or by a place that it meets."""
    (view, away), grid, light = _best_view(outlook, line), outlook.around.grid, 1.0
    for lure in range(len(LURES)):
        metres[lure] = LURES[lure] / (outlook.scale * view + 1e-4) + _SHORT_CUT * away
    here = outlook.marks.first[cell_of(grid, line[0], line[1])]
    for pace in range(1, _PACES + 1):
        cell = cell_along(grid, line, pace)
        if not is_on(grid, cell[0], cell[1]):
            return
        light = min(light, openness(outlook.layers, cell, pace))
        if light < _CLEAR:
            return
        place, there = outlook.marks.first[cell], _SHORT_CUT * pace * _PACE + _SQUEEZE * (1 - light)
        if place and place != here:
            for lure in range(len(LURES)):
                metres[lure] = min(metres[lure], recalled[place, lure] + there)


@hot_kernel
def _best_view(outlook: Outlook, line: Pose) -> tuple[float, float]:
    """The most that a spot in a line should show, less its doubt, and how far off it is."""
    grid, best, away, light, tries = outlook.around.grid, 0.0, 0.0, 1.0, 0
    for pace in range(2, _PACES + 1, 2):  # the map's walls are thicker than that
        cell = cell_along(grid, line, pace)
        if light < _DIM or not is_on(grid, cell[0], cell[1]):
            break
        chance = openness(outlook.layers, cell, pace)
        light, tries = min(light, chance), max(tries, outlook.marks.visits[cell] * (chance < _SURE))
        worth = view_from(outlook, cell, tries) * light / max(chance, _DIM)
        if worth > best:
            best, away = worth, pace * _PACE
    return best, away


@merged_kernel
def view_from(outlook: Outlook, cell: tuple[int, int], tries: int) -> float:
    """What a cell should show, and less the more often the robot has come near or tried to."""
    worth = worth_of(outlook.around, outlook.layers, outlook.appetite, cell)
    return worth / (1 + (max(tries, outlook.marks.visits[cell]) / _TIRING) ** 3)


@hot_kernel
def cell_along(grid: Grid, line: Pose, pace: int) -> tuple[int, int]:
    """The cell so many tenths of a metre along a line."""
    x, y, bearing = line
    return cell_of(grid, x + pace * _PACE * math.cos(bearing), y + pace * _PACE * math.sin(bearing))


@hot_kernel
def openness(layers: Layers, cell: tuple[int, int], pace: int) -> float:
    """The chance that the body can pass a cell. It has passed its own, and its track."""
    guesses = layers.guesses
    chance = 1 - float(model_of(guesses.cells[cell]))
    return max(chance, 0.8 * guesses.driven[cell], 0.9 * (pace < 2))
