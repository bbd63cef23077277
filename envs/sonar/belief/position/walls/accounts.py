"""One account of the walls so far: a Kalman filter for the bearings of two of a building's axes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .....common.kernels import hot_kernel
from ..graph import off_square
from ..solvers import Vector

KEPT = 10
DRAFTS = 4 * KEPT
ANY = math.pi / 8
"""The variance of a Gaussian that is as dense as just any bearing, up to right angles."""

_AXIS = np.dtype(
    [*((name, "f8") for name in ("bearing", "variance", "rough", "walls")), ("began", "i8")]
)
"""From the robot; the chance that its walls are rough, and their count; and its first sighting."""
ACCOUNT = np.dtype(
    [
        *((name, _AXIS) for name in ("here", "there")),
        *((name, "f8") for name in ("shared", "odds", "precision")),
        ("parent", "i8"),
    ]
)
"""The axis of the walls here, one that was left, and their covariance. Then the account's odds, the
precision that it grants the last wall, and the account that it grew from."""

_SPREADS = np.radians(
    [[0.65, 1.8, 5.5], [2.0, 4.1, 7.4]]
)  # of square walls, if smooth and if rough
_LEAST_ODDS = 1e-5  # against the likeliest
_FICKLE = 0.01  # the chance that the next wall is rough and this one smooth, or the reverse
_ALIKE = 0.18  # of their variances, within which accounts are merged
_SAY = 0.9  # the power of a wall's evidence. Sightings of one wall err together


@hot_kernel
def swap_axes(account: Any) -> Any:
    """Move to the other axis."""
    here, there = account["here"], account["there"]
    here["bearing"], there["bearing"] = there["bearing"], here["bearing"]
    here["variance"], there["variance"] = there["variance"], here["variance"]
    here["rough"], there["rough"] = there["rough"], here["rough"]
    here["walls"], there["walls"] = there["walls"], here["walls"]
    here["began"], there["began"] = there["began"], here["began"]
    return account


@hot_kernel
def tie(account: Any, bearing: float, shares: Vector) -> None:
    """Take in a wall that is square to the axis here, to each of the spreads by its share."""
    here, there, shared = account["here"], account["there"], account["shared"]
    misfit, variance = off_square(bearing - here["bearing"]), here["variance"]
    odds, rough, gain, square, precision = 1e-30, 0.0, 0.0, 0.0, 0.0
    for is_rough in range(2):
        for kind in range(_SPREADS.shape[1]):
            noise = (_SPREADS[is_rough, kind]) ** 2
            inverse = 1 / (variance + noise)
            if misfit**2 * inverse < 30:
                share = shares[kind] * (here["rough"] if is_rough else 1 - here["rough"])
                share *= math.sqrt(ANY * inverse) * math.exp(-0.5 * misfit**2 * inverse)
                odds, rough, precision = (
                    odds + share,
                    rough + share * is_rough,
                    precision + share / noise,
                )
                gain, square = gain + share * inverse, square + share * inverse**2
    gain = gain / odds
    shrink = gain - misfit**2 * (square / odds - gain**2)
    account["odds"] *= odds * (shares[-1] + odds) ** (_SAY - 1)
    # Between the wall's likeliest precision, and the one that would have the filter's effect.
    account["precision"] = math.sqrt(precision / odds * gain / (1 - gain * variance))
    here["bearing"] += variance * gain * misfit
    there["bearing"] += shared * gain * misfit
    here["variance"] -= variance * shrink * variance
    there["variance"] -= shared * shrink * shared
    account["shared"] -= variance * shrink * shared
    here["rough"], here["walls"] = _FICKLE + (1 - 2 * _FICKLE) * rough / odds, here["walls"] + 1


@hot_kernel
def keep_likeliest(drafts: NDArray[Any], accounts: NDArray[Any]) -> int:
    """Fill `accounts`, likeliest first, and count them. Drafts that are much alike are merged."""
    kept, best = 0, 0.0
    for _ in range(len(drafts)):
        draft = drafts[0]
        for each in drafts:
            draft = each if each["odds"] > draft["odds"] else draft
        best = max(best, draft["odds"])
        if draft["odds"] < best * _LEAST_ODDS:
            break
        draft["odds"] /= best
        for account in accounts[:kept]:
            if _merge(account, draft):
                break
        else:
            if kept < len(accounts):
                accounts[kept], kept = draft, kept + 1
        draft["odds"] = 0.0
    for index in range(1, kept):
        if accounts[index]["odds"] > accounts[0]["odds"]:
            drafts[0] = accounts[0]
            accounts[0] = accounts[index]
            accounts[index] = drafts[0]
    return kept


@hot_kernel
def _merge(account: Any, draft: Any) -> bool:
    """Give an account the mean and the covariance of both, if they are alike. It keeps its past."""
    here, there, near, far = account["here"], account["there"], draft["here"], draft["there"]
    gap, far_gap = (
        off_square(near["bearing"] - here["bearing"]),
        off_square(far["bearing"] - there["bearing"]),
    )
    if gap**2 > _ALIKE * (here["variance"] + near["variance"]) or (here["walls"] > 0) != (
        near["walls"] > 0
    ):
        return False
    is_same = near["began"] == here["began"]
    is_alike = (
        far_gap**2 < far["variance"]
        if far["walls"] and there["walls"]
        else far["walls"] == there["walls"]
    )
    if not (is_same or is_alike):
        return False
    account["odds"] += draft["odds"]
    share = draft["odds"] / account["odds"]
    account["precision"] += share * (draft["precision"] - account["precision"])
    _blend(here, near, gap, share)
    if is_same and far["began"] == there["began"]:
        _blend(there, far, far_gap, share)
        account["shared"] += share * (
            draft["shared"] - account["shared"] + (1 - share) * gap * far_gap
        )
    account["shared"] = min(
        account["shared"], math.sqrt(max(here["variance"] * there["variance"], 0.0))
    )
    return True


@hot_kernel
def _blend(axis: Any, other: Any, gap: float, share: float) -> None:
    axis["bearing"] += share * gap
    axis["variance"] += share * (other["variance"] - axis["variance"] + (1 - share) * gap**2)
    axis["rough"] += share * (other["rough"] - axis["rough"])
