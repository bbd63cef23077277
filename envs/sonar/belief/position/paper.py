"""Section 4's position control: odometry, corrected by each scan."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel
from ...geometry import Pose, compose, wrap
from ..cells import Grid
from ..fusion import MapState
from ..log import Log
from ..networks import Networks
from ..scans import Scan
from .base import Locator
from .kalman import HEADING, MEAN, Estimate, Noise, X, Y, mean_pose, new_estimate, predict, widen
from .matching import SAMPLE, SAMPLES, Samples, descend, draw_samples, mismatch
from .walls import (
    Compass,
    authority,
    disagreement,
    follow_walls,
    new_compass,
    off_square,
    wall_bearing,
)

LONGEST_CORRECTION = 0.6
"""Metres by which one scan may move the position: the map's margin. Any rest comes later."""

# The search for a turn that odometry missed. Turns are counted in notches, and evidence is the
# logarithm of how many times better the scan fits.
_NOTCHES = 72
_NOTCH = math.tau / _NOTCHES
_LEAST, _NEAR = 4, 10  # smaller turns are left to the descent; larger ones need a poor fit
_POOR_FIT = 0.11
_FEWEST_SCANS = 3  # a map of fewer is too vague to judge by
_DOUBT = 0.3  # taken off each scan's evidence
# More is taken off the turns that deceive: a slanted wall suggests a small one, and a square room
# looks much the same after a large one.
_SMALL_DOUBT, _FAR_DOUBT = 0.7, 1.2
_HINT, _PROOF = 0.2, 0.9  # the evidence that the map must start with, and the total that convinces
_WALLS = 1.3  # the most that one scan's walls add
# Undoing a correction starts with this evidence, and loses this a scan until the walls speak.
_SECOND_THOUGHTS, _FADING = 0.6, 0.03
_AFTER_TURN = math.radians(4) ** 2

_SUSPICION = np.dtype([(name, "f8") for name in ("evidence", "turn", "x", "y", "undo")])
"""The likeliest unnoticed turn that is not proven yet, where it would have happened, and 1 if it
would undo the last correction."""


class PaperState(NamedTuple):
    """What position control keeps between steps, and its working space."""

    estimate: Estimate
    suspicion: NDArray[Any]
    compass: Compass
    noise: Noise
    right_angles: bool
    samples: Samples
    prior: Estimate
    products: NDArray[np.float64]


def _new_state(noise: Noise, cone: float, right_angles: bool) -> PaperState:
    """A robot at the origin, with odometry of this `noise` and sonar beams `cone` radians wide."""
    return PaperState(
        new_estimate(noise),
        np.zeros(1, _SUSPICION),
        new_compass(cone),
        noise,
        right_angles,
        np.zeros(SAMPLES, SAMPLE),
        new_estimate(noise),
        np.zeros((4, 4)),
    )


class PaperLocator(Locator):
    def __init__(self, noise: Noise, cone: float, right_angles: bool) -> None:
        self._state, self._pose = _new_state(noise, cone, bool(right_angles)), (0.0, 0.0, 0.0)

    def locate(self, log: Log, map: MapState) -> Pose:
        row = log.rows[-1]
        motion, scan = (
            tuple(row["motion"].tolist()),
            Scan(row["ranges"], row["measured"], log.reach),
        )
        guess = compose(self._pose, motion)
        self._pose = correct_pose(self._state, map.grid, map.inverse.networks, guess, motion, scan)
        return self._pose


@hot_kernel
def correct_pose(
    locator: PaperState, grid: Grid, networks: Networks, pose: Pose, motion: Pose, scan: Scan
) -> Pose:
    """The pose near `pose`, which odometry reached by `motion`, where the scan fits the map."""
    estimate, compass, samples = locator.estimate, locator.compass, locator.samples
    suspicion, scans, last = locator.suspicion[0], grid.ledger[0]["scans"], mean_pose(estimate)
    # The same scan from the same spot is no new evidence.
    fresh = abs(motion[0]) + abs(motion[1]) + abs(motion[2]) > 0
    if fresh:
        predict(estimate, motion, locator.noise)
    draw_samples(samples, networks, scan, scans)
    bearing, support = wall_bearing(compass, scan[0], scan[1])
    support *= locator.right_angles

    askew, variance, _ = disagreement(compass, estimate, bearing, support)
    walls = (askew, _WALLS * authority(compass, support), askew**2 < 9 * variance)
    if scans >= _FEWEST_SCANS:
        _search_headings(suspicion, samples, grid, last, mean_pose(estimate), walls)
    proven = suspicion["evidence"] > _PROOF
    if proven:
        x, y, heading = _swing(
            mean_pose(estimate), suspicion["x"], suspicion["y"], suspicion["turn"]
        )
        estimate[MEAN, X], estimate[MEAN, Y], estimate[MEAN, HEADING] = x, y, heading
        widen(estimate, (suspicion["y"] - y, x - suspicion["x"], 1.0, 0.0, 0.0), _AFTER_TURN)
        suspicion["turn"], suspicion["undo"] = -suspicion["turn"], 1 - suspicion["undo"]
        suspicion["evidence"] = _SECOND_THOUGHTS * suspicion["undo"]

    if (support > 0) & (fresh | proven | (scans == 0)):
        follow_walls(compass, estimate, bearing, support)
    # While a turn is in question, a descent would start from what may be the wrong heading.
    if (proven | fresh) & ((suspicion["evidence"] == 0) | (suspicion["undo"] > 0)):
        mismatch(samples, grid, mean_pose(estimate))
        descend(estimate, locator.prior, samples, networks, scan, locator.products)

    x, y, heading = mean_pose(estimate)
    share = LONGEST_CORRECTION / max(math.hypot(x - pose[0], y - pose[1]), LONGEST_CORRECTION)
    return pose[0] + share * (x - pose[0]), pose[1] + share * (y - pose[1]), wrap(heading)


@hot_kernel
def _swing(pose: Pose, x: float, y: float, turn: float) -> Pose:
    """`pose`, turned about (x, y)."""
    return compose((x, y, turn), (pose[0] - x, pose[1] - y, pose[2]))


@hot_kernel
def _search_headings(
    suspicion: Any,
    samples: Samples,
    grid: Grid,
    last: Pose,
    pose: Pose,
    walls: tuple[float, float, bool],
) -> None:
    """Weigh each turn that the robot may have been given at `last`, or is already suspected of.

    `walls` is the turn that they ask for, their say, and whether they are content without it.
    """
    askew, say, content = walls
    fit = mismatch(samples, grid, pose)
    best = (0.0, 0.0, 0.0, 0.0, 0.0)
    for notch in range(_LEAST, _NOTCHES - _LEAST + 1):
        turn, far = wrap(notch * _NOTCH), min(notch, _NOTCHES - notch) > _NEAR
        evidence, off = -_DOUBT - say * content, off_square(askew - turn)
        if (say > 0) & (abs(off) <= _NOTCH / 2):
            turn, evidence = turn + off, evidence + say
        suspected = (suspicion["evidence"] > 0) & (abs(turn - suspicion["turn"]) < 1.5 * _NOTCH)
        if far & (fit < _POOR_FIT) & (not suspected):
            continue
        x, y = (suspicion["x"], suspicion["y"]) if suspected else (last[0], last[1])
        gain = math.log(fit / mismatch(samples, grid, _swing(pose, x, y, turn)))
        undo, small = suspicion["undo"] * suspected, abs(turn) < (_LEAST + 0.6) * _NOTCH
        if undo:
            evidence += suspicion["evidence"] + max(gain, _DOUBT - _FADING)
        elif suspected:  # the map has since taken in turned scans, so it says little against
            evidence += suspicion["evidence"] + max(gain, -_DOUBT)
        else:
            evidence += gain - _FAR_DOUBT * far - _SMALL_DOUBT * small
        if (evidence > best[0]) & (suspected | (gain > _HINT)):
            best = (evidence, turn, x, y, undo)
    suspicion["evidence"], suspicion["turn"], suspicion["x"], suspicion["y"] = best[:4]
    suspicion["undo"] = best[4]
