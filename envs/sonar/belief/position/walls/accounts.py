"""One account of the walls so far: a Kalman filter for the bearings of a building's axes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....common.kernels import hot_kernel, scratch
from ..graph import off_square
from ..solvers import Vector

AXES, KEPT = 6, 10
DRAFTS = (AXES + 2) * KEPT
ANY = math.pi / 8
"""The variance of a Gaussian that is as dense as just any bearing, up to right angles."""

ACCOUNT = np.dtype(
    [
        ("covariance", "f8", (AXES, AXES)),
        *((name, "f8", (AXES,)) for name in ("bearings", "walls", "recent", "slack")),
        *((name, "i8", (AXES,)) for name in ("began", "resumed")),
        *((name, "f8") for name in ("odds", "rough", "precision")),
        *((name, "i8") for name in ("parent", "here", "main")),
    ]
)
"""For each axis: its bearing from the robot; all its walls, and those of the last metres; the
sighting that began it, and the one that last resumed it after a gap, with the radians by which
that stretch may differ. Then the account's odds, the chance that walls are rough here, and the
precision that it grants the last one; the account that it grew from; and the axes of the last wall
and of most."""

_SPREADS = np.radians([[0.6, 1.7, 4.3], [2.1, 4.3, 6.4]])  # of square walls: smooth, and rough
_LEAST_ODDS = 1e-5  # against the likeliest
_FICKLE = 0.012  # the chance that the next wall is rough and this one smooth, or the reverse
_ALIKE, _WIDER = 0.17, 3.6  # of their variances, and the ratio of those, for accounts to be merged
_SAY = 0.95  # the power of a wall's evidence. Sightings of one wall err together
_GAP = math.radians(1.8)  # the doubt of an axis after which a new stretch begins
_BY_DOUBT, _BY_MISFIT, _MOST_SLACK = 0.27, 0.14, math.radians(1.3)  # its slack


@hot_kernel
def begin_axis(account: Any, axis: int, bearing: float, sighting: int) -> Any:
    """Forget an axis, for one that could have any bearing."""
    for other in range(AXES):
        account["covariance"][axis, other] = account["covariance"][other, axis] = 0.0
    account["covariance"][axis, axis], account["bearings"][axis] = ANY, bearing
    account["walls"][axis], account["recent"][axis], account["began"][axis] = 0, 0, sighting
    return account


@hot_kernel
def share_askew(account: Any) -> float:
    """The share of the walls that lie off the main axis."""
    return 1 - (account["walls"][account["main"]] + 1) / (account["walls"].sum() + 1)


@hot_kernel
def tie(account: Any, axis: int, bearing: float, shares: Vector, sighting: int) -> None:
    """Take in a wall that is square to an axis, to each of the spreads by its share."""
    misfit = off_square(bearing - account["bearings"][axis])
    variance = account["covariance"][axis, axis]
    if variance > _GAP**2:
        slack = math.sqrt(_BY_DOUBT**2 * variance + (_BY_MISFIT * misfit) ** 2)
        account["resumed"][axis], account["slack"][axis] = sighting, min(slack, _MOST_SLACK)
    odds, rough, gain, square, precision = 1e-30, 0.0, 0.0, 0.0, 0.0
    for is_rough in range(2):
        for kind in range(_SPREADS.shape[1]):
            noise = _SPREADS[is_rough, kind] ** 2
            inverse = 1 / (variance + noise)
            if misfit**2 * inverse < 30:
                share = shares[kind] * (account["rough"] if is_rough else 1 - account["rough"])
                share *= math.sqrt(ANY * inverse) * math.exp(-0.5 * misfit**2 * inverse)
                odds, rough = odds + share, rough + share * is_rough
                gain, square = gain + share * inverse, square + share * inverse**2
                precision += share / noise
    gain = gain / odds
    _correct(account, axis, gain * misfit, gain - misfit**2 * (square / odds - gain**2))
    account["odds"] *= odds * (shares[-1] + odds) ** (_SAY - 1)
    account["rough"] = _FICKLE + (1 - 2 * _FICKLE) * rough / odds
    # Between the wall's likeliest precision, and the one that would have the filter's effect.
    account["precision"] = math.sqrt(precision / odds * gain / (1 - gain * variance))
    account["walls"][axis] += 1
    account["recent"][axis] += 1
    account["here"], account["main"] = axis, account["walls"].argmax()


@hot_kernel
def _correct(account: Any, axis: int, pull: float, shrink: float) -> None:
    """Move and sharpen each axis, as far as it varies with the one that was measured."""
    covariance, shared = account["covariance"], scratch(AXES, np.float64)
    for row in range(AXES):
        shared[row] = covariance[axis, row]
    for row in range(AXES):
        account["bearings"][row] += shared[row] * pull
        for column in range(AXES):
            covariance[row, column] -= shared[row] * shrink * shared[column]


@hot_kernel
def keep_likeliest(drafts: NDArray[Any], accounts: NDArray[Any]) -> int:
    """Fill `accounts`, likeliest first, and count them. One takes the odds of drafts like it."""
    kept, odds = 0, scratch(DRAFTS, np.float64)[: len(drafts)]
    for index in range(len(drafts)):
        odds[index] = drafts[index]["odds"]
    best = odds[odds.argmax()]
    for _ in range(len(drafts)):
        index = odds.argmax()
        draft, odds[index] = drafts[index], 0.0
        if draft["odds"] < best * _LEAST_ODDS:
            break
        draft["odds"] /= best
        for account in accounts[:kept]:
            if _is_alike(account, draft):
                account["odds"] += draft["odds"]
                break
        else:
            if kept < len(accounts):
                accounts[kept], kept = draft, kept + 1
    for index in range(1, kept):
        if accounts[index]["odds"] > accounts[0]["odds"]:
            drafts[0] = accounts[0]
            accounts[0] = accounts[index]
            accounts[index] = drafts[0]
    return kept


@hot_kernel
def _is_alike(one: Any, other: Any) -> bool:
    """Whether two accounts expect much the same of the axis here, and of the main one."""
    here, main = (one["here"], other["here"]), (one["main"], other["main"])
    return _agree(one, other, here) and _agree(one, other, main)


@hot_kernel
def _agree(one: Any, other: Any, axes: tuple[int, int]) -> bool:
    axis, its = axes
    gap = off_square(one["bearings"][axis] - other["bearings"][its])
    ours, theirs = one["covariance"][axis, axis], other["covariance"][its, its]
    return gap**2 < _ALIKE * (ours + theirs) and max(ours, theirs) < _WIDER * min(ours, theirs)
