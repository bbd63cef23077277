"""Position control in a given map: following the robot, noticing that it is lost, and searching."""

import math
from typing import Any

import numpy as np

from ...geometry import Pose, compose, pose_of, relative
from ..fusion import MapState
from ..log import Log, with_room
from ..position.base import Locator, Poses
from .echoes import OFF_THE_MAP, Heard, echo_count, heard, place_at
from .guesses import Guesses, Noise, agree, guesses_at, pruned, seeds, update
from .map import Given

_STILL = (0.0, 0.0, 0.0)
_TOLD = 0.12, math.radians(5)  # how far a given start may be out
_GOOD_FIT, _MOST_CREDIT = 1.4, 3.0  # a scan that fits worse adds to the doubt
_DOUBTFUL, _HOPELESS = 5.0, 14.0  # from which it looks elsewhere; and is lost in any case
_USUAL_FIT, _HABIT = 7.0, 0.05  # the first guess at this robot's, and how fast that is learnt
_SCATTER, _STARTLED = 2.5, 3.0  # less than usual is a surprise; so much makes it look elsewhere
_SETTLED, _STEADY = 8, 6.0  # the steps, and the usual fit, from which a map has proved itself
_GROSS, _SHOCK = 3.5, 7.0  # in such a map, a fit that is gross; and the sum that is a loss at once
_FULL_SCAN = 16  # echoes
_RESEED = 5  # steps, at least, between two searches of the whole map
_MARGIN, _LEAD, _CARRIED, _NUDGED = 14.0, 4.6, 9.0, 4.0  # differences of score
_SAY, _MORE_SAY = 0.5, 0.75  # the share of a fit that is scored; and that of a fine fit's excess
_FINE_FIT, _TRUE_MAP = 5.5, 6.9  # the latter is a usual fit
_LEAST_NEWS, _RECENT = 0.1, 20  # of a scan that repeats one of that many before it
_PROOF, _SECOND_PROOF = 4.0, 9.0  # scans from new places before it trusts a search; a later one
_VAGUE = 0.75  # metres of standard deviation, as after a long way off the map
_EARLY, _RETRACED = 5, 1000  # steps


class PriorLocator(Locator):
    """While it is lost, the poses that it gives follow odometry.

    Attributes:
        lost: whether it does not know where it is in the map.
        start: the first pose in the plan's frame, as told or as found; None before that.
        guesses: where it may be, the likeliest first.
        since: the reading from which the poses have agreed with each other.
        doubt: the sum of what the last scans' fit has fallen short by.
    """

    def __init__(self, given: Given, noise: Noise) -> None:
        self.map, self._noise, self.since = given.map, noise, 0
        self.start = given.start if given.is_sure else None
        self.lost, self.doubt = (
            self.start is None,
            0.0 if given.is_sure else _DOUBTFUL + _MOST_CREDIT + 1,
        )
        told = [relative(self.map.origin, given.start)] if given.start else np.empty((0, 3))
        self.guesses = guesses_at(told, *_TOLD)
        self._poses, self._count, self._changed = np.zeros((0, 3)), 0, False
        self._trusted, self._seeded, self._unproven = 0, -_RESEED, 0.0
        self._usual, self._surprise, self._shock = _USUAL_FIT, 0.0, 0.0
        self._is_stale = False

    def locate(self, log: Log, map: MapState) -> Pose:
        """Weigh the last reading, and decide whether the robot is lost."""
        step, motion = len(log) - 1, pose_of(log.rows[-1]["motion"])
        self._poses, self._count = with_room(self._poses, step + 1), step + 1
        pose = compose(pose_of(self._poses[step - 1]), motion) if step else _STILL
        self._poses[step] = pose
        is_sure = self._weigh(step, motion, self._scan(log, step))
        self._changed = self.lost == is_sure
        if self._changed and is_sure:
            self._retrace(log)
        elif self._changed:
            self.since = self._trusted
        elif is_sure and self._is_stale:
            self.since, self._changed = step, True
        self.lost, self._is_stale = not is_sure, False
        if is_sure and step:
            self._poses[step] = self._from_start(self.guesses[0]["pose"])
        if is_sure and not (self.doubt or self._surprise):
            self._trusted = step
        return pose_of(self._poses[step])

    @property
    def is_proven(self) -> bool:
        """Whether the map has been true to the scans for a while."""
        return self._count > _SETTLED and self._usual >= _TRUE_MAP

    def forget_scans(self) -> None:
        """At the next reading, have the map redrawn from the prior alone, unless it is lost."""
        self._is_stale = True

    def trajectory(self) -> Poses:
        """The present estimate for every reading."""
        return self._poses[: self._count]

    def wants_redraw(self, drawn: Poses) -> bool:
        """Whether it has just been lost or found, or was told to forget."""
        return self._changed

    def _weigh(self, step: int, motion: Pose, scan: Heard) -> bool:
        """Update the guesses. Says whether the best can be trusted."""
        guesses, echoes = self.guesses, self.map.echoes
        update(guesses, motion, self._noise, echoes, scan)
        news = self._news(step)
        guesses["score"] += news * self._evidence(guesses["fit"])
        leader = pose_of(guesses[0]["pose"]) if len(guesses) else None
        if leader:
            self._judge(guesses[0], scan, news, step)
        is_uneasy = self.doubt > _DOUBTFUL or (self._surprise > _STARTLED and not self.lost)
        if not leader or (is_uneasy and step >= self._seeded + _RESEED):
            guesses = np.concatenate((guesses, self._newcomers(scan, leader)))
            self._seeded, self._surprise = step, 0.0
            self._unproven = _SECOND_PROOF if step else _PROOF
        if len(guesses) > 1:
            guesses = pruned(guesses, _MARGIN, step * 0.382 % 1)
        self.guesses, best = guesses, guesses[0]
        self._unproven -= news
        pose, covariance = pose_of(best["pose"]), best["covariance"]
        has_jumped = not (leader and agree(pose, leader))
        if has_jumped:
            self.doubt = min(self.doubt, _DOUBTFUL / 2)
        if has_jumped or covariance[0, 0] + covariance[1, 1] > _VAGUE**2:
            return False
        if not self.lost:
            return bool(self.doubt < _HOPELESS and self._shock < _SHOCK)
        rivals = np.exp(guesses["score"][~agree(guesses["pose"].T, pose)]).sum()
        return bool(rivals < math.exp(-_LEAD) and not self.doubt and self._unproven < 0)

    def _evidence(self, fits: Any) -> Any:
        """A poor map errs alike from scan to scan. Only in a true one are fine points telling."""
        is_true = self._usual >= _TRUE_MAP
        return _SAY * fits + _MORE_SAY * is_true * np.maximum(fits - _FINE_FIT, 0.0)

    def _judge(self, guess: Any, scan: Heard, news: float, step: int) -> None:
        """Cumulative sums: a fit can be bad for any map, or only for one as good as this."""
        (x, y, _), fit = guess["pose"].tolist(), float(guess["fit"])
        if place_at(self.map.echoes, x, y) != OFF_THE_MAP:
            credit = min(fit - _GOOD_FIT, _MOST_CREDIT)
            self.doubt = min(max(self.doubt - credit * news, 0.0), 1.5 * _HOPELESS)
            # In a hall, even the right pose has few echoes to its credit.
            fullness = min(echo_count(scan) / _FULL_SCAN, 1.0)
            least = (self._usual - _SCATTER) * fullness
            self._surprise = max(self._surprise + least - fit, 0.0)
            self._shock = max(self._shock + min(least, _GROSS) - max(fit, -_GROSS), 0.0)
            self._shock *= step > _SETTLED and self._usual > _STEADY and not self.lost
            self._usual += (fit - self._usual) * _HABIT * (fullness == 1) / (1 + self._shock)

    def _news(self, step: int) -> float:
        """How much a scan counts. One from near an earlier one repeats that one's errors."""
        places = self._poses[max(step - _RECENT, 0) : step + 1, :2]
        gaps = np.square(places[:-1] - places[-1]).sum(axis=1)
        return max(math.sqrt(gaps.min(initial=1.0)), _LEAST_NEWS)

    def _newcomers(self, scan: Heard, leader: Pose | None) -> Guesses:
        """Guesses all over the map. A robot is likelier to have been nudged than carried."""
        echoes = self.map.echoes
        guesses = seeds(echoes, scan)
        if leader:
            turns = np.linspace(0, math.tau, 36, endpoint=False)
            turned = guesses_at([(*leader[:2], turn) for turn in turns], 0.3, 0.1)
            turned["score"] = _NUDGED
            guesses = np.concatenate((guesses, turned))
            guesses["score"] += max(self.doubt - _DOUBTFUL, 0.0) - _CARRIED
        update(guesses, _STILL, self._noise, echoes, scan)
        guesses["score"] += self._evidence(guesses["fit"])
        return guesses

    def _retrace(self, log: Log) -> None:
        """Follow the scans back from where the robot has found itself, to where it was lost."""
        last, guess = len(log) - 1, self.guesses[:1].copy()
        first = 0 if self.start is None or self.since < _EARLY else self.since + 1
        path = [pose_of(guess[0]["pose"])]
        for step in range(last, first, -1):
            back = relative(pose_of(log.rows[step]["motion"]), _STILL)
            if last - step < _RETRACED:
                update(guess, back, self._noise, self.map.echoes, self._scan(log, step - 1))
            else:
                guess["pose"] = compose(path[-1], back)
            path.append(pose_of(guess[0]["pose"]))
        if not first:
            self.start = compose(self.map.origin, path[-1])
        self._poses[first : last + 1] = [self._from_start(pose) for pose in reversed(path)]
        # The scans from around a loss may belong to either side of it, so they stay off the map.
        self.since = max(self._seeded, last - _RETRACED)

    def _from_start(self, pose: Pose) -> Pose:
        assert self.start is not None
        return relative(self.start, compose(self.map.origin, pose_of(np.asarray(pose))))

    @staticmethod
    def _scan(log: Log, step: int) -> Heard:
        row = log.rows[step]
        return heard(row["ranges"], row["measured"], log.reach)
