"""What the robot has learnt from its own sensors: its map and where it thinks it is.

The simulated envs and the real one share this, and all observations come from it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....robot.body import Body
from ...common.kernels import hot_kernel
from ..geometry import BEAM_SPACING, BEAMS, Pose, compose, pose_of, wrap
from ..mapping import Grid, Mapper, SonarMap, update_map
from ..settings import BeliefSettings
from ..truth.motion import run_to_disc
from .local import Floats
from .position.paper import Locator, correct_pose, new_locator
from .ring import Pings, to_bearings

BLIND_STRIDE = 0.3
"""Metres to drive toward silence, on a sonar that cannot tell empty space from its own failure."""
_REFLEX_SIDE, _REFLEX_GAP = 0.02, 0.08  # metres kept beside the body, and short of an echo


class Knowledge(NamedTuple):
    """A `Belief` as the kernels read it."""

    grid: Grid
    mapper: Mapper
    locator: Locator | None
    """None without position control, which is then never compiled."""
    pose: NDArray[np.float64]
    """The estimate, relative to the start."""
    reckoned: NDArray[np.float64]
    """The same by odometry alone."""
    sonar: Floats
    measured: Floats
    radius: float
    blind_stride: float
    reflex: bool


class Belief:
    """A map and an estimated pose, in the frame of the robot's start."""

    def __init__(self, body: Body, settings: BeliefSettings) -> None:
        self.body, self.settings = body, settings
        self.map = SonarMap(settings.for_map(body))
        self.reset()

    def reset(self) -> None:
        """Forget everything. The robot's present pose becomes the origin."""
        self.map.reset()
        settings, locator = self.settings, None
        if settings.position_control:
            cone = self.body.sonar.cone
            locator = new_locator(settings.drift.noise, cone, bool(settings.right_angles))
        self.knowledge = Knowledge(
            self.map.grid,
            self.map.mapper,
            locator,
            np.zeros(3),
            np.zeros(3),
            np.zeros(BEAMS, np.float32),
            np.zeros(BEAMS, np.float32),
            float(self.body.radius),
            blind_stride(self.body),
            bool(self.settings.reflex),
        )

    @property
    def pose(self) -> Pose:
        """The estimated pose."""
        x, y, heading = self.knowledge.pose.tolist()
        return x, y, heading

    def update(self, motion: Pose, pings: Pings, collided: bool) -> float:
        """Take in a move (forward, left, turn, by odometry) and the scan at its end.

        Returns the square metres of confidence gained.
        """
        forward, left, turn = map(float, motion)
        self.make_room(*compose(self.pose, (forward, left, turn))[:2])
        knowledge, cone = self.knowledge, float(self.body.sonar.cone)
        to_bearings(pings, cone, knowledge.mapper.reach, knowledge.sonar, knowledge.measured)
        return learn(knowledge, (forward, left, turn), bool(collided))

    def make_room(self, x: float, y: float) -> None:
        """Grow the map if (x, y) is near its edge."""
        if self.map.make_room(x, y):
            self.knowledge = self.knowledge._replace(grid=self.map.grid)


def blind_stride(body: Body) -> float:
    """How far `body` may drive toward a bearing that has no reading."""
    return 0.0 if body.sonar.reports_no_echo else BLIND_STRIDE


@hot_kernel
def learn(knowledge: Knowledge, motion: Pose, collided: bool) -> float:
    """Move the estimate by odometry, correct it, and add the latest scan to the map there."""
    reckoned, pose = knowledge.reckoned, _locate(knowledge.locator, knowledge, motion)
    reckoned[0], reckoned[1], reckoned[2] = compose(pose_of(reckoned), motion)
    knowledge.pose[0], knowledge.pose[1], knowledge.pose[2] = pose
    sonar, measured = knowledge.sonar, knowledge.measured
    return update_map(knowledge.grid, knowledge.mapper, pose, sonar, measured, collided)


@hot_kernel
def _locate(locator: Locator | None, knowledge: Knowledge, motion: Pose) -> Pose:
    pose = compose(pose_of(knowledge.pose), motion)
    if locator is None:
        return pose
    scan = (knowledge.sonar, knowledge.measured, knowledge.mapper.reach)
    return correct_pose(locator, knowledge.grid, knowledge.mapper.weights, pose, motion, scan)


@hot_kernel
def allowed_distance(knowledge: Knowledge, turn: float, distance: float) -> float:
    """How much of a move the reflex allows."""
    if not knowledge.reflex:
        return distance
    sonar, measured, reach = knowledge.sonar, knowledge.measured, knowledge.mapper.reach
    run = clear_run(sonar, measured, reach, knowledge.radius, turn, knowledge.blind_stride)
    return min(distance, run)


@hot_kernel
def clear_run(
    sonar: Floats, measured: Floats, reach: float, radius: float, turn: float, blind: float
) -> float:
    """How far a scan shows the way clear after a turn: at most `blind` without a reading."""
    run = math.inf
    for beam in range(BEAMS):
        askew, distance = wrap(beam * BEAM_SPACING - turn), sonar[beam] * reach
        if measured[beam]:
            x, y = distance * math.cos(askew), distance * math.sin(askew)
            side = min(radius + _REFLEX_SIDE, distance * math.cos(2 * BEAM_SPACING))
            run = min(run, run_to_disc(x, y, 1.0, 0.0, max(side, radius)) - _REFLEX_GAP)
        elif abs(askew) < 0.51 * BEAM_SPACING:
            run = min(run, blind)
    return max(run, 0.0)
