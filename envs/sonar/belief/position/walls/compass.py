"""Walls as a compass: in most buildings, most of them lie along one axis or square to it.

A wall that does not fit may be furniture, the start of a wing at another angle, or a sign that the
heading has drifted. Only later walls can tell. So several accounts of all walls are kept, each with
a Kalman filter, and the graph follows whichever is likeliest so far.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....common.kernels import hot_kernel
from ....geometry import wrap
from ..graph import SQUARE, Factor, GraphState, add_factor, add_unknown
from ..sightings import FLAT
from .accounts import ACCOUNT, ANY, DRAFTS, KEPT, keep_likeliest, swap_axes, tie

# By a wall's grade: the percentages that are square to within each of an account's three spreads,
# and that are not. Two beams, three or more support it; and it is new, has turned, or agrees.
_SEEN = [
    *((10, 12, 8, 70), (8, 8, 38, 46), (45, 15, 17, 23)),
    *((42, 14, 8, 36), (32, 22, 18, 28), (66, 13, 5, 16)),
    *((80, 4, 2, 14), (70, 12, 4, 14), (86, 3, 1, 10)),
    (35, 30, 12, 23),
]
_SHARES = np.multiply(_SEEN, (1, 1, 1, 1.5)) / 100  # walls that are not square come in runs
LONG_WALL = len(_SEEN) - 1
"""The grade of a bearing that was found by following a wall."""
_AGREES = math.radians(2)

# For each metre, the chance of a new wing; of a return to the main axis; and to a lesser one. Each
# has a second part, which fades with the walls that the present axis has to show.
_NEW, _BACK, _AGAIN = (0.003, 0.7), (0.04, 0.6), (0.01, 0.23)
_ANOTHER = 0.05  # more chance of a new wing, off the main axis
_YOUNG, _BESIDE = 2.4, 0.12  # the walls that an axis starts with; metres between two in one scan
_ROUGH_AT_FIRST, _ROUGH_WING = 0.18, 0.8  # chances
_WANDER = 0.7  # of odometry's variance. Less keeps a wing slightly askew from passing for drift
_LEAST_PRECISION = 5.0  # of a wall that is worth a factor
_REMEMBERED = 512  # walls whose axis can still be changed

_VERDICT = np.dtype([("precision", "f4"), ("bearing", "f4"), ("axis", "i4"), ("parent", "i4")])
_WALL = np.dtype([("verdicts", _VERDICT, (KEPT,)), ("chosen", "i4"), ("factor", "i4")])
"""What each account made of a wall; the one that the graph follows; and the wall's factor."""
_COMPASS = np.dtype(
    [
        ("accounts", ACCOUNT, (KEPT,)),
        ("drafts", ACCOUNT, (DRAFTS,)),
        ("walls", _WALL, (_REMEMBERED,)),
        ("metres", "f8"),
        *((name, "i8") for name in ("kept", "drafted", "seen")),
    ]
)
"""The accounts, likeliest first; room for the next; the last walls, in a ring; the way since."""


def new_compass() -> NDArray[Any]:
    """An array of one, which has seen no wall."""
    compass = np.zeros(1, _COMPASS)
    first = compass["accounts"][0, 0]
    compass["kept"], first["odds"], first["here"]["variance"] = 1, 1, ANY
    return compass


def restore_compass(compass: NDArray[Any], earlier: NDArray[Any]) -> None:
    """Go back to a copy. The graph has followed other accounts since."""
    compass[:] = earlier
    compass["walls"]["chosen"] = -1


def axis_of(compass: NDArray[Any], heading: float) -> tuple[float, float]:
    """The likeliest bearing of the walls around a robot with that heading, and its variance."""
    bearing, variance, *_ = compass["accounts"]["here"][0, 0].item()
    return heading + bearing, variance


@hot_kernel
def grade_of(support: float, change: float) -> int:
    """That of a flat wall, whose bearing has changed by so much since it was last seen, or NaN."""
    agreement = 0 if math.isnan(change) else 1 + (abs(wrap(change)) < _AGREES)
    return 3 * min(int(support - FLAT), 2) + agreement


@hot_kernel
def turn_compass(compass: Any, turn: float, variance: float, metres: float) -> None:
    """Follow a move of the robot."""
    compass["metres"], variance = compass["metres"] + metres, _WANDER * variance
    for account in compass["accounts"][: compass["kept"]]:
        account["shared"] += variance
        for axis in (account["here"], account["there"]):
            axis["bearing"], axis["variance"] = axis["bearing"] - turn, axis["variance"] + variance


@hot_kernel
def read_wall(compass: Any, graph: GraphState, number: int, bearing: float, grade: int) -> bool:
    """Take in a wall that a sighting shows. Says whether earlier ones now lie on another axis."""
    metres, compass["metres"], compass["drafted"] = compass["metres"] + _BESIDE, 0.0, 0
    for parent, account in enumerate(compass["accounts"][: compass["kept"]]):
        account["parent"], account["precision"], shares = parent, 0.0, _SHARES[grade]
        walls, others = account["here"]["walls"], account["there"]["walls"]
        young, is_aside = 1 / (walls + _YOUNG), others > walls
        steady, fading = _BACK if is_aside else _AGAIN
        back = metres * (steady + fading * young) * (others > 0)
        new = metres * (_NEW[0] + _NEW[1] * young + _ANOTHER * is_aside)
        stay = 1 / (1 + back + new)
        _draft(compass, account, shares[-1])
        if walls:
            tie(_draft(compass, account, stay), bearing, shares)
        if others:
            tie(swap_axes(_draft(compass, account, stay * back)), bearing, shares)
        wing = _draft(compass, account, stay * new if walls else 1.0)
        here = (wing if is_aside else swap_axes(wing))["here"]  # the lesser axis is forgotten
        here["bearing"], here["variance"], here["walls"], here["began"] = bearing, ANY, 0, number
        here["rough"], wing["shared"] = _ROUGH_WING if walls else _ROUGH_AT_FIRST, 0.0
        tie(wing, bearing, shares)
    drafts = compass["drafts"][: compass["drafted"]]
    compass["kept"] = keep_likeliest(drafts, compass["accounts"][:])

    wall = compass["walls"][compass["seen"] % _REMEMBERED]
    for index, account in enumerate(compass["accounts"][: compass["kept"]]):
        verdict, here = wall["verdicts"][index], account["here"]
        verdict["axis"], verdict["bearing"] = here["began"], here["bearing"]
        verdict["precision"], verdict["parent"] = account["precision"], account["parent"]
    wall["chosen"], wall["factor"], compass["seen"] = -1, graph.counts[1], compass["seen"] + 1
    heading = int(graph.steps[graph.sightings[number]["step"]]["place"]) + 2
    add_factor(graph, Factor(SQUARE, heading, 0, -bearing, math.inf, 0, 0.0, 0.0))
    return _follow(compass, graph)


@hot_kernel
def _draft(compass: Any, account: Any, chance: float) -> Any:
    drafts, index = compass["drafts"], compass["drafted"]
    drafts[index], compass["drafted"] = account, index + 1
    drafts[index]["odds"] *= chance
    return drafts[index]


@hot_kernel
def _follow(compass: Any, graph: GraphState) -> bool:
    """Give the walls' factors the likeliest account's verdicts, back to where they have them."""
    chosen, is_revised = 0, False
    for number in range(compass["seen"] - 1, max(compass["seen"] - _REMEMBERED, 0) - 1, -1):
        wall = compass["walls"][number % _REMEMBERED]
        if wall["chosen"] == chosen:
            break
        verdict, factor = wall["verdicts"][chosen], graph.factors[wall["factor"]]
        wall["chosen"], chosen, first = chosen, verdict["parent"], graph.sightings[verdict["axis"]]
        is_tied = verdict["precision"] > _LEAST_PRECISION and graph.counts[0] < len(graph.unknowns)
        if is_tied and not first["axis"]:
            first["axis"] = add_unknown(graph, graph.unknowns[factor["to"]] + verdict["bearing"])
        is_revised |= bool(0 < factor["since"] != first["axis"])
        factor["since"] = first["axis"]
        factor["spread"] = verdict["precision"] ** -0.5 if is_tied else math.inf
    return is_revised
