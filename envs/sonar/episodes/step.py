"""One step of a simulated episode: move, sense, learn, score."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from ..belief.log import Reading
from ..belief.reflex import clear_run
from ..belief.robot import BeliefState, BodyState, learn, needs_room, step_seconds
from ..belief.scans import Scan
from ..geometry import Pose, compose, pose_of, relative, set_pose
from ..observation import OBSERVATION, observe, observe_goal, to_move
from ..tasks.base import Milestone
from ..truth.body import Slippage, move, slip
from ..truth.coverage import Coverage, look
from ..truth.noise import Stream
from ..truth.people import walk
from ..truth.sonar import Scene, Sonar, measure
from ..worlds.rays import Doubles, new_rays

TOTALS = ("coverage", "distance", "time", "pose_error")
REWARD_PARTS = ("reward_gain", "reward_time", "reward_collision", "reward_finish")
_REQUESTS = ("needs_locating", "needs_room", "at_milestone")
"""Flags that ask Python to attend to an episode."""
REPORT = np.dtype(
    [
        *OBSERVATION,
        ("action", "f4", (2,)),
        *((name, "f8", (3,)) for name in ("true_pose", "motion", "estimate")),
        *((name, "f8") for name in ("reward", *TOTALS, *REWARD_PARTS, "earned", "seconds")),
        *((name, "i8") for name in ("collisions", "seen", "fresh")),
        *((name, "?") for name in ("terminated", "truncated", *_REQUESTS)),
    ],
    align=True,
)
"""All that passes between Python and the step, and the episode's score. `seen` counts samples of
the floor, `fresh` the step's own, and `earned` sums gains and payouts."""


class TrueRobot(NamedTuple):
    """The simulated body."""

    pose: Doubles
    """On the building's grid."""
    sonar: Sonar
    ranges: Doubles
    """What each of its mounts last measured, unless they are a ring."""
    noise: Stream
    slippage: Slippage
    slips: Stream
    """Drift has a stream of its own, so that it does not change what the sonar hears."""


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


class Episode(NamedTuple):
    """One env's whole state, by owner: the building, the robot, what it believes, and the task."""

    scene: Scene
    coverage: Coverage
    robot: TrueRobot
    belief: BeliefState
    rules: Rules


@hot_kernel
def advance(episode: Episode, report: Any) -> None:
    """Carry out the report's action and fill in the rest. An episode's first call only looks.

    With position control it takes two calls, between which Python corrects the `estimate`.
    """
    scene, coverage, robot, belief, rules = episode
    tally, body = belief.tally[0], belief.body
    scan, first = (
        Scan(report["sonar"][:], report["measured"][:], belief.scan.reach),
        not tally["readings"],
    )
    if not report["needs_locating"]:
        motion, driven, seconds, collided = (0.0, 0.0, 0.0), 0.0, 0.0, False
        if not first:
            turn, distance = to_move(report["action"])
            if rules.reflex:
                distance = min(
                    distance, clear_run(belief.scan, body.radius, turn, body.blind_stride)
                )
            motion, driven, seconds, collided = _carry_out(scene, robot, body, turn, distance)
        pose, rays, report["fresh"] = pose_of(robot.pose), new_rays(), 0
        measure(scene, robot.sonar, pose, robot.noise, rays, scan, robot.ranges)
        if first or driven > 0:
            report["fresh"] = look(coverage, pose[0], pose[1], rays.depth, False)
        report["distance"] += driven
        report["seconds"], report["collision"][0] = seconds, collided
        set_pose(report["motion"], motion)
        set_pose(report["estimate"], compose(pose_of(belief.pose), motion))
        if belief.has_locator:
            report["needs_locating"] = True
            return
    report["needs_locating"] = False

    reading = Reading(
        pose_of(report["motion"]), scan, report["collision"][0] > 0, report["seconds"]
    )
    pay, fresh = learn(belief, reading, pose_of(report["estimate"])), report["fresh"]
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
    observe_goal(believed, relative(rules.frame, (x, y, 0.0)), report)


@hot_kernel
def _carry_out(
    scene: Scene, robot: TrueRobot, body: BodyState, turn: float, distance: float
) -> tuple[Pose, float, float, bool]:
    """Move the body and the people. Returns odometry's report, metres, seconds and contact."""
    askew, stretch = slip(robot.slippage, turn, distance, robot.slips)
    _let_people_walk(scene, robot.pose, body.radius, step_seconds(body, turn, 0.0)[0], robot.noise)
    driven = move(scene, robot.pose, body.radius, turn + askew, distance * stretch)
    turning, rest = step_seconds(body, turn, driven)
    _let_people_walk(scene, robot.pose, body.radius, rest, robot.noise)
    motion = (driven / stretch * math.cos(turn), driven / stretch * math.sin(turn), turn)
    return motion, driven, turning + rest, driven < distance * stretch - 1e-9


@hot_kernel
def _let_people_walk(
    scene: Scene, pose: NDArray[np.float64], radius: float, seconds: float, stream: Stream
) -> None:
    walk(scene.terrain, scene.people, seconds, (pose[0], pose[1], radius), stream)
