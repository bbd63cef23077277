"""What a robot has learnt from its own readings: its map, and where it thinks it is.

A simulated step and a real one both give a `Reading`, and `learn` is the one way in.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....robot.body import Body
from ...common.kernels import hot_kernel
from ..geometry import Pose, compose, pose_of, rounded, set_pose
from ..mapping import MapSettings, MapView, SonarMap
from ..settings import PAY_PER_SQUARE_METRE, BeliefSettings
from .fusion import MapState, add_scan, is_cramped
from .position.paper import Locator, correct_pose, new_locator
from .reflex import blind_stride
from .scans import Scan, new_scan, scan_duration

TALLY = np.dtype([("readings", "i8"), ("collisions", "i8"), ("time", "f8"), ("gain", "f8")])
"""An episode's totals, and the square metres of confidence that its last reading brought."""


class Reading(NamedTuple):
    """All that a robot senses in one step."""

    motion: Pose
    """Metres forward and left, and radians turned, by odometry."""
    scan: Scan
    collided: bool
    seconds: float


class Pay(NamedTuple):
    """The parts of the reward that belief decides: for a step, or for one unit of each."""

    gain: float
    time: float
    collision: float


class BodyState(NamedTuple):
    """A `Body` as the kernels read it."""

    radius: float
    speed: float
    turn_rate: float
    scan_duration: float
    blind_stride: float


class BeliefState(NamedTuple):
    """A `Belief` as the kernels read it."""

    map: MapState
    body: BodyState
    rates: Pay
    locator: Locator | None
    """None without position control, which is then never compiled."""
    pose: NDArray[np.float64]
    """The estimate, relative to the start."""
    reckoned: NDArray[np.float64]
    """The same by odometry alone."""
    track: NDArray[np.float64]
    """The estimate at each reading, and room for more."""
    scan: Scan
    tally: NDArray[Any]


class Belief:
    """One robot's estimated pose and its map, in the frame of its start.

    Attributes:
        knowledge: the same for kernels. It is replaced by `reset` and `make_room`.
    """

    def __init__(self, body: Body, settings: BeliefSettings) -> None:
        self.body, self.settings, self.map = body, settings, SonarMap(settings.for_map(body))
        figures = body.radius, body.speed, body.turn_rate, scan_duration(body), blind_stride(body)
        self._body = BodyState(*map(float, figures))
        self.reset()

    def reset(self) -> None:
        """Forget everything. The robot's present pose becomes the origin."""
        self.map.reset()
        settings, locator = self.settings, None
        if settings.position_control:
            cone = self.body.sonar.cone
            locator = new_locator(settings.drift.noise, cone, bool(settings.right_angles))
        gain = PAY_PER_SQUARE_METRE * settings.pays_for_confidence
        self.knowledge = BeliefState(
            self.map.state,
            self._body,
            Pay(gain, float(settings.time_cost), float(settings.collision_cost)),
            locator,
            pose=np.zeros(3),
            reckoned=np.zeros(3),
            track=np.empty((512, 3)),
            scan=new_scan(self.map.settings.reach),
            tally=np.zeros(1, TALLY),
        )

    @property
    def pose(self) -> Pose:
        """The estimated pose."""
        x, y, heading = self.knowledge.pose.tolist()
        return x, y, heading

    def update(self, reading: Reading) -> Pay:
        """Take in a reading, however long its move."""
        self.make_room(*compose(self.pose, reading.motion)[:2])
        return learn(self.knowledge, reading)

    def make_room(self, x: float, y: float) -> None:
        """Get ready for a reading from within a move of (x, y)."""
        self.map.make_room(x, y)
        track = self.knowledge.track
        if self.knowledge.tally["readings"][0] == len(track):
            track = np.concatenate((track, np.empty_like(track)))
        self.knowledge = self.knowledge._replace(map=self.map.state, track=track)


class BeliefView:
    """A robot's belief as policies, wrappers and pictures read it. No truth lies behind it.

    Attributes:
        map: it stays up to date, and its `version` says when it was redrawn.
    """

    def __init__(self, belief: Belief) -> None:
        self._belief, self.body = belief, belief.body
        self.map: MapView = belief.map.view
        self.map_settings: MapSettings = belief.map.settings

    @property
    def pose(self) -> Pose:
        """The estimated pose."""
        return self._belief.pose

    @property
    def trajectory(self) -> NDArray[np.float64]:
        """The present estimate of the pose at the start and after each step."""
        knowledge = self._belief.knowledge
        return knowledge.track[: knowledge.tally["readings"][0]].copy()

    @property
    def scan(self) -> Scan:
        """The last scan."""
        ranges, measured, reach = self._belief.knowledge.scan
        return Scan(ranges.copy(), measured.copy(), reach)

    @property
    def gain(self) -> float:
        """The square metres of confidence that it brought."""
        return self._belief.knowledge.tally.item()[-1]


@hot_kernel
def step_seconds(body: BodyState, turn: float, driven: float) -> tuple[float, float]:
    """How long a step's turn takes, and how long its drive and scan."""
    return abs(turn) / body.turn_rate, driven / body.speed + body.scan_duration


@hot_kernel
def learn(belief: BeliefState, reading: Reading) -> Pay:
    """Move the estimate by odometry, correct it, and add the scan to the map there."""
    scan, tally, rates, before = belief.scan, belief.tally[0], belief.rates, pose_of(belief.pose)
    for beam in range(len(scan.ranges)):
        scan.ranges[beam], scan.measured[beam] = (
            reading.scan.ranges[beam],
            reading.scan.measured[beam],
        )
    pose = _locate(belief.locator, belief.map, compose(before, reading.motion), reading)
    set_pose(belief.pose, pose)
    set_pose(belief.track[tally["readings"]], pose)
    set_pose(belief.reckoned, compose(pose_of(belief.reckoned), reading.motion))
    # Rounded, so that a map made from the observations is this one.
    tally["gain"] = add_scan(belief.map, rounded(before), rounded(pose), scan, reading.collided)
    tally["readings"] += 1
    tally["collisions"] += reading.collided
    tally["time"] += reading.seconds
    bump = -rates.collision if reading.collided else 0.0
    return Pay(rates.gain * tally["gain"], -rates.time * reading.seconds, bump)


@hot_kernel
def needs_room(belief: BeliefState) -> bool:
    """Whether `make_room` is due before the next reading."""
    is_full = belief.tally[0]["readings"] == len(belief.track)
    return is_full or is_cramped(belief.map.grid, belief.pose[0], belief.pose[1])


@hot_kernel
def _locate(locator: Locator | None, map: MapState, pose: Pose, reading: Reading) -> Pose:
    if locator is None:
        return pose
    return correct_pose(locator, map.grid, map.inverse.networks, pose, reading.motion, reading.scan)
