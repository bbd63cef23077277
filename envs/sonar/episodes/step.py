"""One step of a simulated episode: move, sense, learn, score."""

import math
import struct
from typing import Any, NamedTuple

import numpy as np

from ...common.kernels import hot_kernel, inline_kernel, merged_kernel
from ..belief.log import Reading
from ..belief.reflex import clear_run
from ..belief.robot import BeliefState, BodyState, learn, needs_room, step_seconds
from ..belief.scans import Scan
from ..geometry import Floats, Pose, compose, pose_of, relative, set_pose
from ..observation import OBSERVATION, observe, observe_goal, to_move
from ..tasks.base import Milestone
from ..truth.body import move, slip
from ..truth.coverage import Coverage
from ..truth.people import walk
from ..truth.sensing import TrueRobot, sense
from ..truth.sonar import Scene

TOTALS = ("coverage", "distance", "time", "pose_error")
REWARD_PARTS = ("reward_gain", "reward_time", "reward_collision", "reward_finish")
_REQUESTS = ("needs_locating", "needs_room", "at_milestone")
"""Flags that ask Python to attend to an episode."""
REPORT = np.dtype(
    [
        *((name, "f8") for name in ("reward", *TOTALS, *REWARD_PARTS)),
        ("collisions", "i8"),
        *((name, "?") for name in ("terminated", "truncated", *_REQUESTS)),
        *OBSERVATION,
        ("action", "f4", (2,)),
        *((name, "f8", (3,)) for name in ("true_pose", "motion", "estimate")),
        *((name, "f8") for name in ("earned", "seconds")),
        *((name, "i8") for name in ("seen", "fresh")),
    ],
    align=True,
)
"""All that passes between Python and the step but the scan, and the episode's score. `seen` counts
samples of the floor, `fresh` the step's own, and `earned` sums gains and payouts."""
SCORES = struct.Struct("9dq??")
"""Its first fields, as far as `truncated`. This reads them twice as fast as numpy."""


class Move(NamedTuple):
    """What came of an action: odometry's report, the true metres, the time, and any contact."""

    motion: Pose
    driven: float
    seconds: float
    collided: bool


class Rules(NamedTuple):
    """How an episode is scored. Poses are on the building's grid."""

    origin: Pose
    """The grid's pose in the world."""
    start: Pose
    frame: Pose
    """Where the robot takes its start to have been, and so its goal to be. NaN while it is lost."""
    milestone: Milestone
    max_steps: int
    coverage_pay: float
    """For each sample of the floor."""
    reflex: bool
    has_goal: bool


class Episode(NamedTuple):
    """One env's whole state, by owner: the building, the robot, what it believes, and the task.

    The robots of a team have one each, which share the building, the map and the task.
    """

    scene: Scene
    coverage: Coverage
    robot: TrueRobot
    belief: BeliefState
    rules: Rules


@inline_kernel
def advance(episode: Episode, report: Any, scans: Floats) -> None:
    """Carry out the report's action and fill in the rest. An episode's first call only looks.

    With position control it takes two calls, between which Python corrects the `estimate`.
    """
    scene, _, robot, belief, rules = episode
    scan = Scan(scans[0], scans[1], belief.scan.reach)
    if not report["needs_locating"]:
        made = Move((0.0, 0.0, 0.0), 0.0, 0.0, False)
        if belief.tally[0]["readings"]:
            turn, distance = intended(report["action"], belief.scan, belief.body, rules.reflex)
            made = _carry_out(scene, robot, belief.body, turn, distance)
        take_reading(episode, scene, made, report, scan)
    report["needs_locating"] = belief.has_locator and not report["needs_locating"]
    if not report["needs_locating"]:
        settle(episode, report, scan, scan, report["collision"][0] > 0)


@hot_kernel
def intended(action: Floats, last: Scan, body: BodyState, reflex: bool) -> tuple[float, float]:
    """The turn and the distance that the robot sets out on."""
    turn, distance = to_move(action)
    if reflex:
        distance = min(distance, clear_run(last, body.radius, turn, body.blind_stride))
    return turn, distance


@merged_kernel
def take_reading(episode: Episode, scene: Scene, made: Move, report: Any, scan: Scan) -> None:
    """Scan `scene` after a move, and report where odometry puts the robot."""
    _, coverage, robot, belief, _ = episode
    is_new = not belief.tally[0]["readings"] or made.driven > 0
    report["fresh"] = sense(robot.sensor, robot, scene, coverage, scan, is_new)
    report["distance"] += made.driven
    report["seconds"], report["collision"][0] = made.seconds, made.collided
    set_pose(report["motion"], made.motion)
    set_pose(report["estimate"], compose(pose_of(belief.pose), made.motion))


@merged_kernel
def settle(episode: Episode, report: Any, scan: Scan, lasting: Scan, hit_wall: bool) -> None:
    """Learn from the reported reading, observe and score. The map gets what is `lasting` of it."""
    _, coverage, robot, belief, rules = episode
    tally, motion, seconds = belief.tally[0], pose_of(report["motion"]), report["seconds"]
    first, fresh = not tally["readings"], report["fresh"]
    reading = Reading(motion, scan, report["collision"][0] > 0, seconds)
    mapped = Reading(motion, lasting, hit_wall, seconds)
    pay = learn(belief, reading, mapped, pose_of(report["estimate"]))
    observe(belief, reading.collided, report)

    gain = pay.gain + rules.coverage_pay * fresh
    report["reward_gain"], report["reward_finish"] = 0.0 if first else gain, 0.0
    report["reward_time"], report["reward_collision"] = pay.time, pay.collision
    report["reward"] = gain + pay.time + pay.collision
    report["earned"] += gain
    report["seen"] += fresh
    report["coverage"] = report["seen"] / coverage.total
    report["time"], report["collisions"] = tally["time"], tally["collisions"]
    report["terminated"], report["truncated"] = False, tally["readings"] > rules.max_steps
    report["needs_room"] = needs_room(belief)
    place(rules, pose_of(robot.pose), pose_of(belief.pose), report)
    report["at_milestone"] &= not first


@hot_kernel
def place(rules: Rules, pose: Pose, believed: Pose, report: Any) -> None:
    """Report where the robot is: in the world, against its estimate, and against the milestone."""
    truth, (x, y, radius, coverage) = relative(rules.start, pose), rules.milestone
    set_pose(report["true_pose"], compose(rules.origin, pose))
    report["pose_error"] = math.sqrt((truth[0] - believed[0]) ** 2 + (truth[1] - believed[1]) ** 2)
    is_near = (x - pose[0]) ** 2 + (y - pose[1]) ** 2 <= radius**2
    report["at_milestone"] = is_near and report["coverage"] >= coverage
    if rules.has_goal:
        observe_goal(believed, relative(rules.frame, (x, y, 0.0)), report)


@merged_kernel
def _carry_out(
    scene: Scene, robot: TrueRobot, body: BodyState, turn: float, distance: float
) -> Move:
    """Move the body and the people."""
    (askew, stretch), terrain = slip(robot.slippage, turn, distance, robot.slips), scene.terrain
    turning, _ = step_seconds(body, turn, 0.0)
    walk(terrain, scene.discs, turning, (robot.pose,), body.radius, robot.noise)
    driven = move(scene, robot.pose, body.radius, turn + askew, distance * stretch)
    _, rest = step_seconds(body, turn, driven)
    walk(terrain, scene.discs, rest, (robot.pose,), body.radius, robot.noise)
    return move_of(body, turn, distance, stretch, driven)


@hot_kernel
def move_of(body: BodyState, turn: float, distance: float, stretch: float, driven: float) -> Move:
    """The move of a body whose wheels `stretch` each distance."""
    motion = (driven / stretch * math.cos(turn), driven / stretch * math.sin(turn), turn)
    turning, rest = step_seconds(body, turn, driven)
    return Move(motion, driven, turning + rest, driven < distance * stretch - 1e-9)
