"""A coordinator that deals out frontiers, so that a team spreads out."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.sonar.belief.robot import BeliefView
from ...envs.sonar.belief.scans import Scan
from ...envs.sonar.geometry import CELL, Pose, relative
from ...envs.sonar.observation import Observation, observed_pose
from ...envs.sonar.planner import NEVER, Planner, Values
from ...envs.sonar.planner.hazards import NEAR
from ...envs.sonar.planner.pilot import Facts, Pilot
from ...envs.team.mates import leave_out
from ...wrappers.sonar import split
from .auction import Cell, Cells, Errand, deal
from .base import TeamPolicy
from .doors import Openings
from .pacing import Actions, paced

_WAITING = 4.0  # seconds that a pilot adds to a step: it lasts as long for a short move
_AHEAD, _AROUND = 23, 22  # blocks of a route that are planned finely, and cells to either side
_MATE, _IN_THE_WAY = 3, 50  # cells around a team-mate, and what they add to L(x)
_CLOSE = 0.8  # metres within which a team-mate may be why a robot is stuck
_PATIENCE = 5  # steps that bring neither news nor the goal nearer, before it is given up
_NEWS, _NEARER = 0.25, 0.1  # square metres of confidence; metres
_FORSAKEN = 5  # cells around such a goal that are given up with it


@dataclass
class _Robot:
    belief: BeliefView
    pilot: Pilot
    route: NDArray[np.float64]
    """The points that it means to drive along, ending at its goal."""
    closest: float = math.inf
    fruitless: int = 0


class Assign(TeamPolicy):
    """Each step, gives every robot a frontier of its own, and paces their moves to fit together."""

    def __init__(self, env: gym.Env[Any, Any], seed: int | None = None) -> None:
        super().__init__(env, seed)
        self.team = [Facts.of(member) for member in env.get_wrapper_attr("members")]
        self.body = self.team[0].body
        self.reset()

    def reset(self) -> None:
        """Start with an empty map. All pilots share it, its hazards and its costs."""
        slower = replace(self.body, scan_time=min(self.body.scan_time + _WAITING, 600))
        first = Pilot(self.team[0]._replace(body=slower), Openings)
        self.map, self.utility = first.map, first.utility
        beliefs = filter(None, (facts.belief for facts in self.team))
        self._robots = [_Robot(belief, copy.copy(first), np.zeros((0, 2))) for belief in beliefs]
        self._value: Values = np.zeros((0, 0), np.int32)

    def act(self, observation: Observation) -> Actions:
        """Update the map, deal out the goals, and steer toward them."""
        self._see(split(observation))
        robots, wishes = self._robots, []
        cells = [robot.pilot.cell for robot in robots]
        last = [self.map.cell(*each.route[-1]) if len(each.route) else None for each in robots]
        errands = deal(self.utility.planner, cells, last)
        if not any(errands):  # every goal is given up, but a door may have opened since
            self.utility.forgive()
        for robot, errand, cell in zip(robots, errands, cells, strict=True):
            path = errand.path if errand else np.array([cell])
            robot.route = np.add(self.map.origin, (path[:, ::-1] + 0.5) * CELL)
            mates = [other for other in cells if other is not cell]
            wishes.append(robot.pilot.steer(self._plan_finely(path, mates)))
            if errand:
                self._watch(robot, errand)
        actions = paced(self.body, [robot.pilot.pose for robot in robots], np.array(wishes))
        for robot, action, wish in zip(robots, actions, wishes, strict=True):
            is_crowded = any(
                math.dist(mate[:2], robot.pilot.pose[:2]) < _CLOSE for mate in robot.belief.mates
            )
            if is_crowded or action[1] < wish[1] - 1e-5:
                robot.pilot.hold_back()
        return actions

    def routes(self) -> list[Any]:
        """For pictures: the points that each robot means to drive along."""
        return [robot.route for robot in self._robots]

    def _see(self, observations: list[Observation]) -> None:
        self.map.see(observations[0])
        if not self.map.is_copy:
            raise ValueError(
                "assign reads the shared map of the env that it was made for, and this is not "
                "that env's latest observation. Make one for each env."
            )
        poses, settings = [observed_pose(own) for own in observations], self.map.settings
        for robot, pose, own in zip(self._robots, poses, observations, strict=True):
            scan = settings.scan_of(own[settings.key], own["measured"])
            lasting = self._without_mates(scan, pose, poses)
            robot.pilot.feel(pose, scan, lasting, bool(own["collision"][0]))
        self.utility.follow()

    def _without_mates(self, scan: Scan, pose: Pose, poses: list[Pose]) -> Scan:
        """A scan for the hazards, in which a team-mate would otherwise shut a door for long."""
        lasting = Scan(scan.ranges.copy(), scan.measured.copy(), scan.reach)
        for mate in poses:
            if mate is not pose and math.dist(mate[:2], pose[:2]) < 2 * NEAR:
                leave_out(relative(pose, mate), float(self.body.radius), lasting)
        return lasting

    def _plan_finely(self, path: Cells, mates: list[Cell]) -> Values:
        """-U around the first stretch of a coarse path, for a pilot to steer by."""
        planner, near = self.utility.planner, path[:_AHEAD]
        corner = np.maximum(near.min(axis=0) - _AROUND, 0)
        window = tuple(map(slice, corner, near.max(axis=0) + _AROUND + 1))
        step = planner.step[window].copy()
        for mate in mates:
            under = step[_square(mate - corner, _MATE)]
            under[under > 0] += _IN_THE_WAY
        stop = np.full(step.shape, NEVER, np.int32)
        stop[_square(near[-1] - corner, 0 if len(near) == len(path) else 2)] = 0
        local = Planner(step, stop)
        local.propagate(until=tuple(path[0] - corner))
        if self._value.shape != planner.shape:
            self._value = np.empty(planner.shape, np.int32)
        self._value[window] = local.value
        return self._value

    def _watch(self, robot: _Robot, errand: Errand) -> None:
        """Give up a goal that a robot keeps failing to get nearer to."""
        if robot.belief.gain > _NEWS:
            robot.closest, robot.fruitless = math.inf, 0
        elif errand.metres < robot.closest - _NEARER:
            robot.closest = errand.metres
        else:
            robot.fruitless += 1
        if robot.fruitless >= _PATIENCE:
            self.utility.hazards.given_up[_square(errand.path[-1], _FORSAKEN)] = 1
            self.utility.update(*robot.route[-1])
            robot.closest, robot.fruitless = math.inf, _PATIENCE // 2


def _square(cell: Any, cells: int) -> tuple[slice, ...]:
    return tuple(slice(max(at - cells, 0), max(at + cells + 1, 0)) for at in cell)
