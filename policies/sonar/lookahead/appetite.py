"""From guesses to the planner's costs: what a viewpoint is worth, and what a way there costs."""

import math
from typing import NamedTuple

from ....envs.common.kernels import hot_kernel, merged_kernel
from ....envs.sonar.belief.cells import best_of, model_of
from ....envs.sonar.planner import NEVER, Costs, Values
from ....envs.sonar.planner.hazards import Hazards
from ....envs.sonar.utility import METRE, OPEN_FLOOR, Surroundings, is_enterable, is_untried
from .guesses import Guesses, Layers
from .traces import metres_from_scan, was_in_sight

_SMALLEST = 100.0  # square metres that any building is taken to have
_VISITED = 0.45  # metres from a scan, within which there is no goal
_BY_A_WALL = 0.97  # a chance of floor
_DOUBTED, _AT_A_FRONTIER = 2.5, 3.5  # the most metres that doubt counts
_FAINT = 128  # the saturated confidence, of 255, below which the map has a frontier
_DRIVEN, _BUMPED = 6, 10  # the most times dearer than open floor that the track is, and each bump
_CHOOSY, _SHORT = 3.0, 5.6  # what is added for each metre of a detour beyond that many
_TASTY = 1.0  # the square metres of gain for which half of the relish is let off


class Appetite(NamedTuple):
    """The settings for that. By default a detour is 15 m over the gain in m², less the best's.

    Attributes:
        gains, detours: a viewpoint that is expected to show so many square metres costs so many
            metres more than the best. One that shows less than the first is no goal.
        likely: the chance of floor from which a cell may be a goal.
        relish: the share of a cell's cost that is let off where there is much to see on the way.
        last_resort: the metres that it costs to try floor that no scan has reached.
        doubt: the square metres that a place by a wall may show although the network says none,
            for each metre from the nearest scan. So in the end every wall is looked at closely.
        haste: detours longer than the building's area over this many metres shrink: in a small one
            it is quicker to try all that is near than to cross it for each. At 0 they do not.
    """

    gains: tuple[float, ...] = (0.01, 0.03, 0.1, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 5.0, 8.0)
    detours: tuple[float, ...] = (1498.0, 498.0, 148.0, 58.0, 28.0, 13.0, 8.0, 5.6, 3.1, 1.1, 0.0)
    likely: float = 0.2
    relish: float = 0.5
    last_resort: float = 1600.0
    doubt: float = 0.03
    haste: float = 10.0

    def choosy(self) -> "Appetite":
        """The same, with small views dearer."""
        *detours, last = (
            each + _CHOOSY * max(each - _SHORT, 0) for each in (*self.detours, self.last_resort)
        )
        return self._replace(detours=tuple(detours), last_resort=last)

    def within(self, area: float) -> "Appetite":
        """The same for a building of that many square metres."""
        if not self.haste:
            return self
        span = max(area, _SMALLEST) / self.haste
        *detours, last = (
            span * math.log1p(each / span) for each in (*self.detours, self.last_resort)
        )
        return self._replace(detours=tuple(detours), last_resort=last)


@merged_kernel
def worth_of(
    around: Surroundings, layers: Layers, appetite: Appetite, cell: tuple[int, int]
) -> float:
    """The square metres that a visit to a cell is expected to show."""
    traces, guesses = layers
    chance, metres = 1 - model_of(guesses.cells[cell]), metres_from_scan(traces[cell])
    if metres < _VISITED or around.hazards.given_up[cell] or chance <= appetite.likely:
        return 0.0
    worth = chance * guesses.gain[cell]
    if worth and chance < _BY_A_WALL and was_in_sight(traces[cell]):
        is_faint = best_of(around.grid.cells[cell]) < _FAINT and is_enterable(around, cell)
        return max(worth, appetite.doubt * (_AT_A_FRONTIER if is_faint else min(metres, _DOUBTED)))
    return worth


@hot_kernel
def view_costs(
    around: Surroundings, layers: Layers, appetite: Appetite, bottom: int, left: int, stop: Values
) -> None:
    """Fill `stop` with c(x) for a window of the map."""
    gains, detours = appetite[:2]
    for row in range(bottom, bottom + stop.shape[0]):
        for column in range(left, left + stop.shape[1]):
            cell = row, column
            cost = int(METRE * appetite.last_resort) if is_untried(around, cell) else NEVER
            worth = worth_of(around, layers, appetite, cell)
            if worth > gains[0]:
                knot = 1
                while knot < len(gains) - 1 and worth > gains[knot]:
                    knot += 1
                short = max(gains[knot] - worth, 0.0) / (gains[knot] - gains[knot - 1])
                cost = int(METRE * (detours[knot] + short * (detours[knot - 1] - detours[knot])))
            stop[row - bottom, column - left] = cost


@hot_kernel
def let_off(
    hazards: Hazards, guesses: Guesses, relish: float, bottom: int, left: int, step: Costs
) -> None:
    """Lower L(x) for a window: on ways with a view, and on the way that the robot came."""
    for row in range(step.shape[0]):
        for column in range(step.shape[1]):
            cell, cost = (bottom + row, left + column), int(step[row, column])
            if guesses.driven[cell]:
                cost = min(cost, OPEN_FLOOR * (_DRIVEN + _BUMPED * hazards.bumps[cell]))
            tastiness = guesses.gain[cell] / (guesses.gain[cell] + _TASTY)
            step[row, column] = max(cost - int(OPEN_FLOOR * relish * tastiness + 0.5), 0)
