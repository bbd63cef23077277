"""One step of a simulated episode: move, sense, learn, score."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel
from ..belief.robot import Knowledge, allowed_distance, learn
from ..geometry import Pose, compose, pose_of, relative
from ..mapping import is_cramped
from ..observation import OBSERVATION, observe, to_move
from ..settings import ARRIVAL_PAY, ARRIVAL_RADIUS
from ..truth.coverage import Coverage, look
from ..truth.noise import Stream, normal
from ..truth.people import walk
from ..truth.simulator import World, move, scan

TOTALS = ("coverage", "distance", "time", "pose_error")
REWARD_PARTS = ("reward_gain", "reward_time", "reward_collision", "reward_finish")
REPORT = np.dtype(
    [
        *OBSERVATION,
        ("action", "f4", (2,)),
        ("true_pose", "f8", (3,)),
        *((name, "f8") for name in ("reward", *TOTALS, *REWARD_PARTS)),
        ("collisions", "i8"),
        *((name, "?") for name in ("terminated", "truncated", "cramped", "active")),
    ],
    align=True,
)
"""All that passes between Python and the step. `cramped` asks for the map to be grown."""

TALLY = np.dtype(
    [(name, "i8") for name in ("steps", "seen", "collisions", "arrivals")]
    + [(name, "f8") for name in ("distance", "time", "earned")]
)


class Rules(NamedTuple):
    """What is fixed for an episode. Poses are on the terrain's grid."""

    origin: Pose
    """The grid's pose in the world."""
    start: Pose
    goal: Pose
    arrivals: int
    """How many end the episode: 0 when exploring, 2 when the second is back at the start."""
    coverage_goal: float
    max_steps: int
    confidence_pay: float
    """Per square metre."""
    coverage_pay: float
    """Per cell of the coverage lattice."""
    purse: float
    """What the whole floor can earn."""
    time_cost: float
    collision_cost: float
    drift: tuple[float, float, float, float]


class Episode(NamedTuple):
    """One env's whole state."""

    rules: Rules
    world: World
    coverage: Coverage
    knowledge: Knowledge
    tally: NDArray[Any]
    slips: Stream
    """Drift has a stream of its own, so that it does not change what the sonar hears."""


@hot_kernel
def advance(episode: Episode, report: Any) -> None:
    """Carry out the report's action and fill in the rest. An episode's first call only looks."""
    rules, world, knowledge = episode.rules, episode.world, episode.knowledge
    tally = episode.tally[0]
    first = knowledge.grid.ledger[0]["scans"] == 0
    motion, driven, seconds, collided = (0.0, 0.0, 0.0), 0.0, 0.0, False
    if not first:
        turn, distance = to_move(report["action"])
        distance = allowed_distance(knowledge, turn, distance)
        motion, driven, seconds, collided = _carry_out(episode, turn, distance)
        tally["steps"] += 1
        tally["distance"] += driven
        tally["time"] += seconds
        tally["collisions"] += collided

    scan(world, knowledge.sonar, knowledge.measured)
    fresh = 0
    if first or driven > 0:
        fresh = look(episode.coverage, world.pose[0], world.pose[1], world.fan.depth, False)
        tally["seen"] += fresh
    gain = rules.confidence_pay * learn(knowledge, motion, collided) + rules.coverage_pay * fresh
    tally["earned"] += gain
    report["coverage"] = tally["seen"] / episode.coverage.total

    payout, terminated = (0.0, False) if first else _judge(episode, report["coverage"])
    report["reward_gain"], report["reward_finish"] = 0.0 if first else gain, payout
    report["reward_time"] = -rules.time_cost * seconds
    report["reward_collision"] = -rules.collision_cost if collided else 0.0
    report["reward"] = gain + payout + report["reward_time"] + report["reward_collision"]
    report["terminated"] = terminated
    report["truncated"] = not terminated and tally["steps"] >= rules.max_steps

    truth, believed = relative(rules.start, pose_of(world.pose)), knowledge.pose
    report["pose_error"] = math.sqrt((truth[0] - believed[0]) ** 2 + (truth[1] - believed[1]) ** 2)
    true_pose = report["true_pose"]
    true_pose[0], true_pose[1], true_pose[2] = compose(rules.origin, pose_of(world.pose))
    report["distance"], report["time"] = tally["distance"], tally["time"]
    report["collisions"] = tally["collisions"]
    report["cramped"] = is_cramped(knowledge.grid, believed[0], believed[1])
    observe(knowledge, collided, relative(rules.start, current_goal(episode)), report)


@hot_kernel
def current_goal(episode: Episode) -> Pose:
    """The goal, or the start once the robot is on its way home."""
    homeward = episode.rules.arrivals == 2 and episode.tally[0]["arrivals"] > 0
    return episode.rules.start if homeward else episode.rules.goal


@hot_kernel
def _carry_out(episode: Episode, turn: float, distance: float) -> tuple[Pose, float, float, bool]:
    """Move the body and the people. Returns odometry's report, metres, seconds and contact."""
    world, build = episode.world, episode.world.build
    per_metre, per_turn, per_step, veer = episode.rules.drift
    slip, stretch = 0.0, 1.0
    if (per_metre or per_turn or per_step or veer) and (turn or distance):
        slip = math.hypot(per_turn * turn, per_step) * normal(episode.slips) + veer * distance
        stretch = min(max(1 + per_metre * normal(episode.slips), 0.5), 1.5)

    turning = abs(turn) / build.turn_rate
    _let_people_walk(world, turning)
    driven = move(world, turn + slip, distance * stretch)
    rest = driven / build.speed + build.scan_duration
    _let_people_walk(world, rest)
    motion = (driven / stretch * math.cos(turn), driven / stretch * math.sin(turn), turn)
    return motion, driven, turning + rest, driven < distance * stretch - 1e-9


@hot_kernel
def _let_people_walk(world: World, seconds: float) -> None:
    robot = (world.pose[0], world.pose[1], world.build.radius)
    walk(world.terrain, world.walkers, seconds, robot, world.stream)


@hot_kernel
def _judge(episode: Episode, coverage: float) -> tuple[float, bool]:
    """The payout that is due now, and whether the task is done."""
    rules, tally, pose = episode.rules, episode.tally[0], episode.world.pose
    if rules.arrivals == 0:
        done = coverage >= rules.coverage_goal
        payout = done * max(rules.purse - tally["earned"], 0.0)
        tally["earned"] += payout  # so that stepping on past the end does not pay it again
        return payout, done
    x, y, _ = current_goal(episode)
    if (
        tally["arrivals"] < rules.arrivals
        and math.hypot(x - pose[0], y - pose[1]) <= ARRIVAL_RADIUS
    ):
        tally["arrivals"] += 1
        return ARRIVAL_PAY, tally["arrivals"] == rules.arrivals
    return 0.0, tally["arrivals"] == rules.arrivals
