"""One step of a team: the stages of a single robot's, each taken by all robots before the next."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.kernels import hot_kernel, inline_kernel, kernel
from ..common.threads import Queue, claim
from ..sonar.belief.robot import BodyState, step_seconds
from ..sonar.belief.scans import Scan
from ..sonar.episodes.batch import SKIP, STEP, Pictures
from ..sonar.episodes.step import Episode, Move, intended, move_of, settle, take_reading
from ..sonar.geometry import Floats, pose_of, relative, set_pose
from ..sonar.observation import draw_view
from ..sonar.truth.body import move, slip
from ..sonar.truth.people import Discs, walk
from ..sonar.truth.sonar import Scene
from .mates import came_close, leave_out, observe_mates
from .traffic import LEG, stop_at_contact

_OUTREACH = 1.0  # metres by which a sonar on the body's rim can hear beyond a scan's reach
_PLAN = np.dtype([(name, "f8") for name in ("turn", "distance", "askew", "stretch", "driven")])


class Robots(NamedTuple):
    """What passes between Python and the step, for each robot of a team or of each team."""

    reports: NDArray[Any]
    scans: Floats
    """The ranges and which were measured; and the same without the team-mates' echoes."""
    hit_wall: NDArray[np.bool_]
    """Whether it collided, with no team-mate to blame."""
    teammates: Floats
    shares: NDArray[np.float64]
    """Of the reward."""


@kernel
def run_teams(
    episodes: list[Episode],
    totals: NDArray[Any],
    teams: Robots,
    pictures: Pictures,
    orders: NDArray[np.uint8],
    queue: Queue,
    only: int,
) -> bool:
    """Step `only` that team, or else follow `orders`. Says whether the last wants attention."""
    first, last = (only, only + 1) if only >= 0 else claim(queue, 0, 1)
    wanted, size = False, pictures.shape[1]
    while first < last:
        for index in range(first, last):
            order, total = STEP if only >= 0 else orders[index], totals[index]
            if order == SKIP:
                continue
            if order == STEP:
                robots = Robots(
                    teams.reports[index],
                    teams.scans[index],
                    teams.hit_wall[index],
                    teams.teammates[index],
                    teams.shares[index],
                )
                _advance(episodes, index * size, robots, total)
            for robot in range(0 if total["needs_locating"] else size):
                belief = episodes[index * size + robot].belief
                draw_view(belief.map.grid, pose_of(belief.pose), pictures[index, robot])
            wanted = total["needs_locating"] or total["needs_room"] or total["at_milestone"]
        first, last = (0, 0) if only >= 0 else claim(queue, last - first, 1)
    return wanted


@inline_kernel
def _advance(episodes: list[Episode], first: int, robots: Robots, total: Any) -> None:
    """Like `advance`, for the team whose episodes start at `first`."""
    leader, size = episodes[first], len(robots.reports)
    steps, reach = leader.belief.tally[0]["readings"], leader.belief.scan.reach
    body, believed = leader.belief.body, np.empty((size, 3))
    if not total["needs_locating"]:
        places, plans = np.empty((size, 4)), np.zeros(size, _PLAN)
        for robot in range(size):
            episode = episodes[first + robot]
            set_pose(places[robot], pose_of(episode.robot.pose))
            set_pose(believed[robot], pose_of(episode.belief.pose))
            places[robot, 3], plans[robot]["stretch"] = body.radius, 1.0
        seconds = _move_all(episodes, first, robots.reports, places, plans) if steps else 0.0
        discs = np.concatenate((leader.scene.discs, places))
        for robot in range(size):
            (motion, driven, _, collided), scans = _move_by(body, plans[robot]), robots.scans[robot]
            made = Move(motion, driven, seconds, collided)
            count = _gather(places, robot, reach + _OUTREACH, discs, len(leader.scene.discs))
            scene = Scene(leader.scene.terrain, discs[:count])
            scan = Scan(scans[0], scans[1], reach)
            take_reading(episodes[first + robot], scene, made, robots.reports[robot], scan)
        _discount_mates(robots, believed, body.radius, reach)
    total["needs_locating"] = leader.belief.has_locator and not total["needs_locating"]
    if not total["needs_locating"]:
        for place in range(size):
            robot = (place + steps) % size  # they take turns to be paid for what several have seen
            episode, scans = episodes[first + robot], robots.scans[robot]
            scan, lasting = Scan(scans[0], scans[1], reach), Scan(scans[2], scans[3], reach)
            settle(episode, robots.reports[robot], scan, lasting, bool(robots.hit_wall[robot]))
            set_pose(believed[robot], pose_of(episode.belief.pose))
        observe_mates(believed, robots.teammates)
        _add_up(robots, total, steps)
        total["coverage"] = total["seen"] / leader.coverage.total
        total["at_milestone"] = steps and total["coverage"] >= leader.rules.milestone.coverage


@inline_kernel
def _move_all(
    episodes: list[Episode], first: int, reports: NDArray[Any], places: Discs, plans: NDArray[Any]
) -> float:
    """Move the robots at once, and the people. Returns the seconds that the slowest takes."""
    leader, legs, turning, rest = episodes[first], np.empty(len(places), LEG), 0.0, -math.inf
    (terrain, people), body, noise = leader.scene, leader.belief.body, leader.robot.noise
    for robot, plan in enumerate(plans):
        _, _, truth, belief, rules = episodes[first + robot]
        turn, distance = intended(reports[robot]["action"], belief.scan, body, rules.reflex)
        plan["turn"], plan["distance"] = turn, distance
        plan["askew"], plan["stretch"] = slip(truth.slippage, turn, distance, truth.slips)
        turning = max(turning, step_seconds(body, turn, 0.0)[0])
    walk(terrain, people, turning, places, body.radius, noise)
    for robot, plan in enumerate(plans):
        leg, place = legs[robot], places[robot]
        turn, distance = plan["turn"] + plan["askew"], plan["distance"] * plan["stretch"]
        leg["x"], leg["y"] = place[0], place[1]
        plan["driven"] = move(leader.scene, place, body.radius, turn, distance)
        leg["cos"], leg["sin"] = math.cos(place[2]), math.sin(place[2])
        leg["start"] = step_seconds(body, plan["turn"], 0.0)[0] * body.speed
        leg["end"] = leg["start"] + plan["driven"]
    stop_at_contact(legs, body.radius)
    for robot, plan in enumerate(plans):
        leg, place = legs[robot], places[robot]
        if leg["end"] < leg["start"] + plan["driven"]:
            plan["driven"] = driven = leg["end"] - leg["start"]
            place[0], place[1] = leg["x"] + driven * leg["cos"], leg["y"] + driven * leg["sin"]
        set_pose(episodes[first + robot].robot.pose, pose_of(place))
        own_turn, own_rest = step_seconds(body, plan["turn"], plan["driven"])
        rest = max(rest, own_rest + (own_turn - turning))
    walk(terrain, people, rest, places, body.radius, noise)
    seconds = 0.0
    for plan in plans:
        seconds = max(seconds, _move_by(body, plan).seconds)
    return seconds


@inline_kernel
def _move_by(body: BodyState, plan: Any) -> Move:
    return move_of(body, plan["turn"], plan["distance"], plan["stretch"], plan["driven"])


@hot_kernel
def _gather(places: Discs, robot: int, reach: float, discs: Discs, count: int) -> int:
    """Put the other robots that are in reach after `count` discs. Returns the new count."""
    for other, place in enumerate(places):
        squared = (place[0] - places[robot, 0]) ** 2 + (place[1] - places[robot, 1]) ** 2
        set_pose(discs[count], pose_of(place))
        discs[count, 3] = place[3]
        count += (other != robot) & (squared < (reach + place[3]) ** 2)
    return count


@hot_kernel
def _discount_mates(
    robots: Robots, before: NDArray[np.float64], radius: float, reach: float
) -> None:
    """Work out what is lasting of each reading. The estimates were those `before` the move."""
    for robot, report in enumerate(robots.reports):
        scans, pose = robots.scans[robot], pose_of(report["estimate"])
        hit_wall = report["collision"][0] > 0
        for beam in range(scans.shape[1]):
            scans[2, beam], scans[3, beam] = scans[0, beam], scans[1, beam]
        for other in range(len(before)):
            mate = pose_of(robots.reports[other]["estimate"])
            squared = (mate[0] - pose[0]) ** 2 + (mate[1] - pose[1]) ** 2
            if other != robot and squared < (reach + 2 * radius + _OUTREACH) ** 2:
                seen = relative(pose, mate)
                leave_out(seen, radius, Scan(scans[2], scans[3], reach))
                if hit_wall and came_close(relative(pose, pose_of(before[other])), seen, radius):
                    hit_wall = False
        robots.hit_wall[robot] = hit_wall


@hot_kernel
def _add_up(robots: Robots, total: Any, steps: int) -> None:
    """The team's report, and each robot's share. Time is paid for once, in equal parts."""
    reports, size = robots.reports, len(robots.reports)
    total["time"], total["truncated"] = reports[0]["time"], reports[0]["truncated"]
    total["reward_time"] = reports[0]["reward_time"]
    total["terminated"] = total["needs_room"] = False
    total["reward"] = total["reward_gain"] = total["reward_collision"] = total["reward_finish"] = 0
    total["distance"] = total["pose_error"] = total["collisions"] = 0
    spared = total["reward_time"] * (size - 1) / size
    for robot, report in enumerate(reports):
        total["reward_gain"] += report["reward_gain"]
        total["reward_collision"] += report["reward_collision"]
        total["earned"] += report["earned"]
        total["seen"] += report["fresh"]
        total["distance"] += report["distance"]
        total["collisions"] += report["collisions"]
        total["pose_error"] += report["pose_error"] / size
        total["needs_room"] |= report["needs_room"]
        robots.shares[robot] = report["reward"] - spared if steps else 0.0
        total["reward"] += robots.shares[robot]
        report["earned"] = 0.0  # the team keeps the sum
