"""What a robot has learnt from its own readings: its map, and where it thinks it is.

A simulated step and a real one both give a `Reading`, and `learn` is the one way in.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....robot.body import Body
from ...common.kernels import hot_kernel, kernel, merged_kernel
from ..geometry import Pose, compose, pose_of, relative, rounded, set_pose
from ..mapping import MapSettings, MapView, SonarMap
from ..settings import PAY_PER_SQUARE_METRE, BeliefSettings
from ..worlds.plan import FloorPlan
from .adapters import MemberLocator, RingLocator
from .fusion import MapState, add_scan, is_cramped
from .log import Log, Reading, scan_in, with_room
from .position.base import Locator, Poses
from .prior.echoes import EchoMap, sharpen
from .prior.guesses import Guesses
from .prior.locator import PriorLocator
from .prior.map import Given
from .redrawing import Redrawing
from .reflex import blind_stride
from .scans import Scan, scan_duration

TALLY = np.dtype(
    [("readings", "i8"), ("collisions", "i8"), ("time", "f8"), ("owed", "f8"), ("gain", "f8")]
)
"""An episode's totals; the square metres of confidence that were paid for, and then lost when the
map was redrawn; and those that the last reading brought."""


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
    has_locator: bool
    """Whether `Belief.locate` must say where each reading was taken. If not, odometry does."""
    pose: NDArray[np.float64]
    """The estimate, relative to the start."""
    reckoned: NDArray[np.float64]
    """The same by odometry alone."""
    track: NDArray[np.float64]
    """Where each scan was put on the map, and room for more."""
    scan: Scan
    tally: NDArray[Any]


class Belief:
    """One robot's estimated pose and its map, in the frame of its start.

    Attributes:
        knowledge: the same for kernels. It is replaced by `reset` and `make_room`.
        prior: the locator, if the robot was given a map.
        mates: the beliefs of the robots that share its map. The frame is then the first's start.
    """

    def __init__(self, body: Body, settings: BeliefSettings, first: "Belief | None" = None) -> None:
        """It joins the team of `first`, if that is given."""
        self.body, self.settings = body, settings
        self.map: SonarMap = first.map if first else SonarMap(settings.for_map(body))
        self.map.is_sealed = True
        self.mates: list[Belief] = [first, *first.mates] if first else []
        self._has_joined = first is not None
        for mate in self.mates:
            mate.mates.append(self)
        figures = body.radius, body.speed, body.turn_rate, scan_duration(body), blind_stride(body)
        self._body = BodyState(*map(float, figures))
        self.begin()

    def reset(self, given: Given | None = None) -> None:
        """Forget everything but what is `given`. The robot's present pose becomes the origin."""
        self.map.reset()
        self.begin(given)
        self._draw_prior()
        self.make_room(0.0, 0.0)

    def begin(self, given: Given | None = None, start: Pose = (0.0, 0.0, 0.0)) -> None:
        """Start afresh at a pose on the map, which stays as it is."""
        settings, scan = self.settings, self.map.settings.new_scan()
        self._team_frame = given.start if given and self.mates else None
        if given and self._team_frame:
            given = given._replace(start=compose(self._team_frame, start))
        self.prior = given and PriorLocator(given, settings.drift.noise)
        self.locator, self.log = self._fitting_locator(start), Log(scan)
        gain = PAY_PER_SQUARE_METRE * settings.pays_for_confidence
        self.knowledge = BeliefState(
            self.map.state,
            self._body,
            Pay(gain, float(settings.time_cost), float(settings.collision_cost)),
            self.locator is not None,
            pose=np.array(start),
            reckoned=np.array(start),
            track=np.empty((512, 3)),
            scan=scan,
            tally=np.zeros(1, TALLY),
        )

    @property
    def pose(self) -> Pose:
        """The estimated pose."""
        x, y, heading = self.knowledge.pose.tolist()
        return x, y, heading

    @property
    def track(self) -> Poses:
        """Where each scan was put on the map."""
        return self.knowledge.track[: self.knowledge.tally["readings"][0]]

    @property
    def drawn(self) -> Poses:
        """The poses of all scans that are on the map, its mates' too."""
        return np.concatenate([each.track[each._since :] for each in (self, *self.mates)])

    @property
    def _since(self) -> int:
        """Its first scan that is on the map. A team's map stays as it is when a robot is lost."""
        return self.prior.since if self.prior and not self.mates else 0

    @property
    def lost(self) -> bool:
        """Whether it has a prior map, and does not know where it is in it."""
        return self.prior is not None and self.prior.lost

    @property
    def frame(self) -> Pose | None:
        """The start's pose in the prior map, unless there is none or the robot is lost."""
        return self._team_frame or (None if self.prior is None or self.lost else self.prior.start)

    def floor_plan(self, frame: Pose = (0.0, 0.0, 0.0)) -> FloorPlan:
        """The map as a plan, in the prior map's frame or else with the start at `frame`."""
        track = self.drawn
        plan = self.map.floor_plan(self.frame or frame, track, self.body.radius)
        return self.prior.map.amended(plan, self.map) if self.prior and self.frame else plan

    def update(self, reading: Reading) -> Pay:
        """Take in a reading, however long its move."""
        pose = self.locate(reading)
        return learn(self.knowledge, reading, reading, pose)

    def locate(self, reading: Reading) -> Pose:
        """Where the next reading was taken. The map is made ready for it, and perhaps redrawn."""
        if self.locator is None:
            pose = compose(self.pose, reading.motion)
        else:
            self.log.append(reading)
            pose = self.locator.locate(self.log, self.knowledge.map)
            if self.locator.wants_redraw(self.track):
                self._redraw()
            if self.lost and not self.mates:  # what it maps may be known already, so is not paid
                self.knowledge.tally["owed"] = math.inf
        self.make_room(pose[0], pose[1])
        return pose

    def make_room(self, x: float, y: float) -> None:
        """Get ready for a reading from within a move of (x, y)."""
        self.map.make_room(x, y)
        state, track = self.map.state, self.knowledge.track
        if (longer := with_room(track, self.knowledge.tally.item()[0] + 1)) is not track:
            self.knowledge = self.knowledge._replace(track=longer)
        if state.grid is not self.knowledge.map.grid:
            for each in (self, *self.mates):
                each.knowledge = each.knowledge._replace(map=state)

    def _fitting_locator(self, start: Pose) -> Locator | None:
        """The locator that suits the settings, the sensor and the team."""
        lidar, locator = self.map.settings.lidar, self.prior
        if lidar and self.settings.position_control and not locator:
            from .position.odometry import Noise
            from .position.surfaces import SurfaceLocator

            first = self.mates[0].locator if self._has_joined else None
            return SurfaceLocator(
                Noise(*self.settings.drift.noise), start, getattr(first, "surfaces", None)
            )
        if not (locator := locator or self._new_locator()):
            return None
        locator = RingLocator(locator, self.map.settings.new_scan()) if lidar else locator
        return MemberLocator(locator, start, redraws=not self.prior) if self.mates else locator

    def _new_locator(self) -> Locator | None:
        settings = self.settings
        if not settings.position_control:
            return None
        # These import scipy, which is slow.
        from .position.locator import GraphLocator
        from .position.odometry import Noise
        from .position.paper import PaperLocator

        noise = Noise(*settings.drift.noise)
        if settings.position_control == "paper":
            return PaperLocator(noise)
        return GraphLocator(noise, self.body, self.map.settings.new_scan(), settings.right_angles)

    def _redraw(self) -> None:
        team, tally = (self, *self.mates), self.knowledge.tally
        paths = [each.locator and each.locator.trajectory() for each in team]
        before, paid = [each.track.copy() for each in team], self.map.known_area + tally["owed"]
        self.map.reset()
        self._draw_prior()
        for each, poses in zip(team, paths, strict=True):
            assert poses is not None
            track, first = each.track, each._since
            track[:] = poses[: len(track)]
            for x, y in (poses[first:, :2].min(axis=0), poses[first:, :2].max(axis=0)):
                self.map.make_room(x, y)
            _draw(self.map.state, track[first:], each.log.rows[first:], each.log.reach)
            each.knowledge.pose[:] = poses[max(len(track) - 1, 0)]
        if len(self.track) and not self.prior:  # with one, all that was noted while lost is void
            self.map.view.redrawing = Redrawing(np.concatenate(before), self.drawn)
        tally["owed"] = 0.0 if self.prior else paid - self.map.known_area

    def _draw_prior(self) -> None:
        if self.prior and (frame := self.frame):
            for x, y in self.prior.map.corners(frame):
                self.map.make_room(x, y)
            self.prior.map.draw(self.map, frame)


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
    def mates(self) -> list[Pose]:
        """Those of the other robots of its team."""
        return [mate.pose for mate in self._belief.mates]

    @property
    def mates_scans(self) -> list[Scan]:
        """Their last scans."""
        return [BeliefView(mate).scan for mate in self._belief.mates]

    @property
    def trajectory(self) -> NDArray[np.float64]:
        """The present estimate of the pose at the start and after each step."""
        locator = self._belief.locator
        revised = locator.trajectory() if locator else None
        return self.track if revised is None else revised.copy()

    @property
    def track(self) -> Poses:
        """Where each of those scans lies on the map, which small changes do not redraw."""
        return self._belief.track.copy()

    @property
    def landmarks(self) -> NDArray[np.float64]:
        """The x and y of points whose bounding box holds the drawn scans and any prior map."""
        prior, frame = self._belief.prior, self._belief.frame
        track = self._belief.drawn[:, :2]
        return np.concatenate((track, prior.map.corners(frame) if prior and frame else track[:0]))

    @property
    def lost(self) -> bool:
        """Whether the robot has a prior map, and does not know where it is in it."""
        return self._belief.lost

    @property
    def trusts_prior(self) -> bool:
        """Whether a prior map has explained the scans so well that it seems to lack nothing."""
        return bool(self._belief.prior and self._belief.prior.is_proven)

    @property
    def guesses(self) -> tuple[EchoMap, Guesses] | None:
        """The prior map as a sonar hears it, and where in it the robot may be, likeliest first."""
        prior = self._belief.prior
        return prior and (prior.map.echoes, prior.guesses.copy())

    @property
    def frame(self) -> Pose | None:
        """The start's pose in the prior map. None without one, and while the robot is lost."""
        return self._belief.frame

    @property
    def scan(self) -> Scan:
        """The last scan."""
        ranges, measured, reach = self._belief.knowledge.scan
        return Scan(ranges.copy(), measured.copy(), reach)

    @property
    def sharp_scan(self) -> Scan:
        """The same without the beams' blur, wherever a prior map explains an echo."""
        scan, prior, frame = self.scan, self._belief.prior, self.frame
        if prior and frame and not self.map_settings.lidar:
            sharpen(prior.map.terrain, relative(prior.map.origin, compose(frame, self.pose)), scan)
        return scan

    @property
    def gain(self) -> float:
        """The square metres of confidence that it brought."""
        return self._belief.knowledge.tally.item()[-1]


@kernel  # without fast math, so that one robot's time and a team's agree to the last bit
def step_seconds(body: BodyState, turn: float, driven: float) -> tuple[float, float]:
    """How long a step's turn takes, and how long its drive and scan."""
    return abs(turn) / body.turn_rate, driven / body.speed + body.scan_duration


@merged_kernel
def learn(belief: BeliefState, reading: Reading, lasting: Reading, pose: Pose) -> Pay:
    """Take in a reading from `pose`, and count its time and its pay.

    The map gets its `lasting` part, which is all of it but for what team-mates have caused.
    """
    scan, tally, rates, before = belief.scan, belief.tally[0], belief.rates, pose_of(belief.pose)
    for beam in range(len(scan.ranges)):
        scan.ranges[beam], scan.measured[beam] = (
            reading.scan.ranges[beam],
            reading.scan.measured[beam],
        )
    set_pose(belief.pose, pose)
    set_pose(belief.track[tally["readings"]], pose)
    set_pose(belief.reckoned, compose(pose_of(belief.reckoned), reading.motion))
    # Rounded, so that a map made from the observations is this one.
    came_from = rounded((before[0], before[1], 0.0))
    tally["gain"] = add_scan(belief.map, came_from, rounded(pose), lasting.scan, lasting.collided)
    tally["readings"] += 1
    tally["collisions"] += reading.collided
    tally["time"] += reading.seconds
    bump = -rates.collision if reading.collided else 0.0
    # What a redrawing took off the map is not paid for again, and what it added is paid now.
    due, tally["owed"] = tally["gain"] - tally["owed"], max(tally["owed"] - tally["gain"], 0.0)
    return Pay(rates.gain * max(due, 0.0), -rates.time * reading.seconds, bump)


@hot_kernel
def needs_room(belief: BeliefState) -> bool:
    """Whether `make_room` is due before the next reading."""
    is_full = belief.tally[0]["readings"] == len(belief.track)
    return is_full or is_cramped(belief.map.grid, belief.map.margin, belief.pose[0], belief.pose[1])


@hot_kernel
def _draw(map: MapState, track: Poses, rows: NDArray[Any], reach: float) -> None:
    for index in range(len(track)):
        before, pose = pose_of(track[max(index - 1, 0)]), pose_of(track[index])
        add_scan(map, before, pose, scan_in(rows[index], reach), rows[index]["collided"])
