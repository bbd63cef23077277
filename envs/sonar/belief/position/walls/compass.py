"""Walls as a compass: in most buildings, most of them lie along one axis or square to it.

A wall that does not fit may be furniture, the start of a wing at another angle, or a sign that the
heading has drifted. Only later walls can tell. So several accounts of all walls are kept, each with
a Kalman filter, and the graph follows whichever is likeliest so far. There, each unbroken stretch
of an axis has a bearing of its own, so that a loop can still overrule the account.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....common.kernels import hot_kernel
from ....geometry import wrap
from ..graph import SPARE, SQUARE, Factor, GraphState, add_factor, add_unknown, off_square
from ..sightings import FLAT
from ..solvers import Vector
from .accounts import ACCOUNT, ANY, AXES, DRAFTS, KEPT, begin_axis, keep_likeliest, share_askew, tie

# By a wall's grade: the percentages that are square to within each of an account's three spreads,
# and that are not. Two beams, three or more support it; and it is new, has turned, or agrees.
_SEEN = [
    *((10, 12, 8, 70), (8, 8, 38, 46), (45, 15, 17, 23)),
    *((42, 14, 8, 36), (32, 22, 18, 28), (66, 13, 5, 16)),
    *((80, 4, 2, 14), (70, 12, 4, 14), (86, 3, 1, 10)),
    (35, 30, 12, 23),
]
_SHARES = np.multiply(_SEEN, (1, 1, 1, 1.3)) / 100  # walls that are not square come in runs
LONG_WALL = len(_SEEN) - 1
"""The grade of a bearing that was found by following a wall."""
_AGREES = math.radians(2)

# A wall is likely to lie on the axis of the last ones. Any other counts by its share of all walls.
_MEMORY, _STANDING = 3.3, 0.05  # metres over which the last fade; and what any step counts as
_OTHER, _NEW = 0.07, 7.0  # in recent walls, the weight of all others; in walls, that of a new axis
_NEW_IF_ROUGH = 0.03  # a factor on that, since rough walls often seem askew
_ROUGH_AT_FIRST, _FAINT = 0.18, 1e-3  # chances; a fainter one is not followed up
_GATE, _BLUR = 14.0, 0.012  # likewise a squared misfit, over an axis's variance and this
_WANDER = 0.77  # of odometry's variance. Less keeps a wing slightly askew from passing for drift
_WARY = 1.15  # the graph trusts a wall less than its account does
_LEAST_PRECISION = 5.0  # of a wall that is worth a factor
_REMEMBERED = 512  # walls whose axis can still be changed

_VERDICT = np.dtype(
    [
        *((name, "f4") for name in ("precision", "bearing", "slack")),
        *((name, "i4") for name in ("began", "resumed", "parent")),
    ]
)
_WALL = np.dtype([("verdicts", _VERDICT, (KEPT,)), ("chosen", "i4"), ("factor", "i4")])
"""What each account made of a wall; the one that the graph follows; and the wall's factor."""
_COMPASS = np.dtype(
    [
        ("accounts", ACCOUNT, (KEPT,)),
        ("drafts", ACCOUNT, (DRAFTS,)),
        ("walls", _WALL, (_REMEMBERED,)),
        *((name, "i8") for name in ("kept", "drafted", "seen", "steers")),
    ]
)
"""The accounts, likeliest first; room for the next; and the last walls, in a ring."""


def new_compass(steers: bool) -> NDArray[Any]:
    """An array of one. Unless it `steers`, it only helps to tell a turn by hand."""
    compass = np.zeros(1, _COMPASS)
    compass["kept"], compass["steers"], first = 1, steers, compass["accounts"][0, 0]
    first["odds"], first["rough"], first["covariance"] = 1, _ROUGH_AT_FIRST, ANY * np.eye(AXES)
    return compass


def restore_compass(compass: NDArray[Any], earlier: NDArray[Any]) -> None:
    """Go back to a copy. The graph has followed other accounts since."""
    compass[:] = earlier
    compass["walls"]["chosen"] = -1


def axis_of(compass: NDArray[Any], heading: float) -> tuple[float, float]:
    """The likeliest bearing of the walls around a robot with that heading, and its variance."""
    account = compass["accounts"][0, 0]
    here = account["here"]
    return heading + account["bearings"][here], account["covariance"][here, here]


@hot_kernel
def grade_of(support: float, change: float) -> int:
    """That of a flat wall, whose bearing has changed by so much since it was last seen, or NaN."""
    agreement = 0 if math.isnan(change) else 1 + (abs(wrap(change)) < _AGREES)
    return 3 * min(int(support - FLAT), 2) + agreement


@hot_kernel
def turn_compass(compass: Any, turn: float, variance: float, metres: float) -> None:
    """Follow a move of the robot."""
    fading = math.exp(-(metres + _STANDING) / _MEMORY)
    for account in compass["accounts"][: compass["kept"]]:
        for axis in range(AXES):
            account["bearings"][axis] -= turn
            account["recent"][axis] *= fading
            for other in range(AXES):
                account["covariance"][axis, other] += _WANDER * variance


@hot_kernel
def read_wall(compass: Any, graph: GraphState, number: int, bearing: float, grade: int) -> bool:
    """Take in a wall that a sighting shows. Says whether earlier ones now lie on another axis."""
    compass["drafted"] = 0
    for parent, account in enumerate(compass["accounts"][: compass["kept"]]):
        account["parent"], account["precision"] = parent, 0.0
        _explain(compass, account, number, bearing, _SHARES[grade])
    drafts = compass["drafts"][: compass["drafted"]]
    compass["kept"] = keep_likeliest(drafts, compass["accounts"][:])
    if not compass["steers"]:
        return False

    wall = compass["walls"][compass["seen"] % _REMEMBERED]
    for index, account in enumerate(compass["accounts"][: compass["kept"]]):
        verdict, here = wall["verdicts"][index], account["here"]
        verdict["precision"], verdict["parent"] = account["precision"], account["parent"]
        verdict["bearing"], verdict["slack"] = account["bearings"][here], account["slack"][here]
        verdict["began"], verdict["resumed"] = account["began"][here], account["resumed"][here]
    wall["chosen"], wall["factor"], compass["seen"] = -1, graph.counts[1], compass["seen"] + 1
    heading = int(graph.steps[graph.sightings[number]["step"]]["place"]) + 2
    add_factor(graph, Factor(SQUARE, heading, 0, -bearing, math.inf, 0, 0.0, 0.0))
    return _follow(compass, graph)


@hot_kernel
def _explain(compass: Any, account: Any, number: int, bearing: float, shares: Vector) -> None:
    """Draft an account's successors: the wall is on no axis, on a known one, or on a new one."""
    walls, recent = account["walls"], account["recent"]
    new = _NEW + walls.sum() * share_askew(account) ** 2  # a building with wings has more
    per_wall, total = _OTHER / (walls.sum() + new), recent.sum() + _OTHER
    _draft(compass, account, shares[-1])
    for axis in range(AXES):
        chance = (recent[axis] + per_wall * walls[axis]) / total
        misfit = off_square(bearing - account["bearings"][axis])
        if chance > _FAINT and misfit**2 < _GATE * (account["covariance"][axis, axis] + _BLUR):
            tie(_draft(compass, account, chance), axis, bearing, shares, number)
    least, chance = walls.argmin(), per_wall * new * _NEW_IF_ROUGH ** account["rough"] / total
    if account["odds"] * chance > _FAINT**2:
        wing = begin_axis(_draft(compass, account, chance), least, bearing, number)
        tie(wing, least, bearing, shares, number)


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
        wall["chosen"], chosen, factor["spread"] = chosen, verdict["parent"], math.inf
        room = min(len(graph.unknowns) - graph.counts[0], len(graph.factors) - graph.counts[1])
        if verdict["precision"] > _LEAST_PRECISION and room > SPARE // 2:
            stretch = _linked_stretch(graph, verdict, float(graph.unknowns[factor["to"]]))
            is_revised |= bool(0 < factor["since"] != stretch)
            factor["since"], factor["spread"] = stretch, _WARY * verdict["precision"] ** -0.5
    return is_revised


@hot_kernel
def _linked_stretch(graph: GraphState, verdict: Any, heading: float) -> int:
    """The place of the bearing of a wall's stretch. It is linked to the first of its axis."""
    first, own = graph.sightings[verdict["began"]], graph.sightings[verdict["resumed"]]
    for each in (first, own):
        if not each["stretch"]:
            each["link"], place = graph.counts[1], add_unknown(graph, heading + verdict["bearing"])
            each["stretch"] = place
            add_factor(graph, Factor(SQUARE, place, 0, 0.0, math.inf, 0, 0.0, 0.0))
    link, is_first = graph.factors[own["link"]], verdict["began"] == verdict["resumed"]
    link["since"], link["spread"] = first["stretch"], math.inf if is_first else verdict["slack"]
    return int(own["stretch"])
