"""Where a robot that is lost in its prior map should go, to find out where it is.

Among look-alike rooms, exploring the nearest one tells it nothing. But the places where it may be
agree on the way out, so it follows the likeliest toward where the others would sound different.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..belief.prior.echoes import EchoMap, clearances, contrasts
from ..belief.prior.guesses import Guesses, agree
from ..belief.robot import BeliefView
from ..geometry import Pose, compose, pose_of, relative
from . import NEVER, STRAIGHT, Planner

_RIVALS = 24  # guesses that stand for all others
_HORIZON, _SPACING, _AHEAD = 30.0, 0.9, 2.0  # metres: of a route, between its ends, and aimed at
_WORTH = 40.0  # metres of driving, to rule out every rival
_HEARD, _REMEMBERED = 1.5, 60  # metres around that many steps, where there is no news
_LOYALTY = 3.0  # the score by which a guess must fall behind, before its route is given up
_OPEN, _CLOSE, _TIGHT = 2, 3, 8  # costs of a cell; beside a wall the pilot takes short strides
_GAPS = 0.6, 0.2, -0.06  # the least metres between the body and a wall, for each


class Search:
    """It keeps to one guess and one route, since two equal guesses may point opposite ways."""

    def __init__(self, belief: BeliefView) -> None:
        self.belief = belief
        self._route = np.empty((0, 2))
        self._poses: tuple[Pose, Pose] = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        """The last pose by odometry, and by the guess that is followed."""
        self._steps_left = 0

    def way_ahead(self) -> list[Pose]:
        """The next metres of the route, from the robot. Empty if all places would sound alike."""
        if not (self.belief.lost and (found := self.belief.guesses)):
            return []
        (echoes, guesses), (before, guessed) = found, self._poses
        expected = compose(guessed, relative(before, self.belief.pose))
        same = guesses[agree(guesses["pose"].T, expected) & (guesses["score"] > -_LOYALTY)]
        pose = pose_of((same if len(same) else guesses)[0]["pose"])
        self._poses, self._steps_left = (self.belief.pose, pose), self._steps_left - 1
        goes_on = len(same) and self._steps_left > 0 and math.dist(self._route[-1], pose[:2]) > 0.8
        if not goes_on:
            self._route = self._new_route(echoes, pose, _rivals(guesses, pose))
            self._steps_left = round(2 * len(self._route) * echoes.pitch + 0.49)
        if not len(self._route):
            return []
        self._route = self._route[np.hypot(*(self._route - pose[:2]).T).argmin() :]
        points = self._route[: int(_AHEAD / echoes.pitch)].tolist()
        return [relative(pose, (x, y, 0.0)) for x, y in points]

    def _new_route(self, echoes: EchoMap, pose: Pose, rivals: NDArray[Any]) -> NDArray[Any]:
        """The points, on the map's grid, of the way that rules out most rivals for its length."""
        pitch, radius = echoes.pitch, self.belief.body.radius
        centre, span = np.floor(np.array(pose[1::-1]) / pitch).astype(int), int(_HORIZON / pitch)
        bottom, left = corner = np.maximum(centre - span, 0)
        room = clearances(echoes, np.s_[bottom : centre[0] + span, left : centre[1] + span])
        row, column = here = (int(centre[0] - bottom), int(centre[1] - left))
        if not (len(rivals) and 0 < row < room.shape[0] - 1 and 0 < column < room.shape[1] - 1):
            return np.empty((0, 2))
        step = np.select([room > radius + gap for gap in _GAPS], [_OPEN, _CLOSE, _TIGHT])
        step[row - 1 : row + 2, column - 1 : column + 2] = _TIGHT

        stride, stop = round(_SPACING / pitch), np.full(room.shape, NEVER, np.int32)
        cells = np.argwhere(room[::stride, ::stride] > radius + _GAPS[1]) * stride
        points = (cells + corner + 0.5)[:, ::-1] * pitch
        worth = contrasts(echoes, pose, rivals, points)
        for earlier in self.belief.track[-_REMEMBERED:].tolist():
            place = compose(pose, relative(self.belief.pose, tuple(earlier)))
            worth[np.hypot(*(points - place[:2]).T) < _HEARD] = 0
        stop[*cells[worth > 0].T] = (1 - worth[worth > 0]) * _WORTH * _OPEN * STRAIGHT / pitch
        planner = Planner(step.astype(np.uint16), stop)
        planner.propagate(until=here)
        return (planner.path(*here) + corner + 0.5)[:, ::-1] * pitch


def _rivals(guesses: Guesses, pose: Pose) -> NDArray[Any]:
    """The poses of guesses from elsewhere, drawn evenly by weight."""
    others = guesses[~agree(guesses["pose"].T, pose)]
    shares = np.cumsum(np.exp(others["score"] / 2))  # the unlikely must be ruled out too
    marks = (np.arange(_RIVALS) + 0.5) / _RIVALS * shares[-1] if len(others) else []
    return others["pose"][np.searchsorted(shares, marks)]
