"""A coordinator that deals out `lookahead`'s viewpoints, so that a team spreads out."""

import copy
import math
from dataclasses import dataclass, field, replace
from functools import partial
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
from ...envs.sonar.utility import Prices
from ...envs.team.mates import leave_out
from ...wrappers.sonar import split
from ..sonar.frontier import Frontiers
from ..sonar.lookahead import Lookahead, Viewpoints
from ..sonar.lookahead.foresight import load_foresight
from ..sonar.patience import Patience
from .auction import Cell, Cells, deal
from .base import TeamPolicy
from .pacing import Actions, paced

_WAITING = 4.0  # seconds that a pilot adds to a step: it lasts as long for a short move
_AHEAD, _AROUND = 35, 22  # blocks of a route that are planned finely, and cells to either side
_MATE, _IN_THE_WAY = 3, 50  # cells around a team-mate, and what they add to L(x)
_PRICES = Prices(wall=0.0, tight=0.5, risk=7.0, odds=0.5)  # a crowd needs room
_CLOSE = 0.8  # metres within which a team-mate may be why a robot is stuck


@dataclass
class _Robot:
    belief: BeliefView
    pilot: Pilot
    route: NDArray[np.float64]
    """The points that it means to drive along, ending at its goal."""
    patience: Patience = field(default_factory=Patience)


class Assign(TeamPolicy):
    """Each step, gives every robot a viewpoint of its own, and fits their moves together."""

    def __init__(self, env: gym.Env[Any, Any], seed: int | None = None) -> None:
        super().__init__(env, seed)
        self.team = [Facts.of(member) for member in env.get_wrapper_attr("members")]
        self.body = self.team[0].body
        self.reset()

    def reset(self) -> None:
        """Start with an empty map. All pilots share it, its hazards and its costs."""
        slower = replace(self.body, scan_time=min(self.body.scan_time + _WAITING, 600))
        facts, foresight = self.team[0]._replace(body=slower), load_foresight()
        views = partial(Viewpoints, foresight=foresight._replace(prices=_PRICES))
        goals = Frontiers if facts.map_settings.lidar else views  # a lidar sees the doors
        first = Pilot(facts, goals, caution=Lookahead.caution)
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
        errands = deal(self.utility.planner, cells, last, bool(self.map.settings.lidar))
        stops = [int(self.utility.planner.stop[*each.path[-1]]) for each in errands if each]
        for robot, errand, cell in zip(robots, errands, cells, strict=True):
            path = errand.path if errand else np.array([cell])
            robot.route = np.add(self.map.origin, (path[:, ::-1] + 0.5) * CELL)
            mates = [other for other in cells if other is not cell]
            wishes.append(robot.pilot.steer(self._plan_finely(path, mates)))
            if errand:
                robot.patience.review(self.utility, *errand, robot.belief.gain)
        self.utility.reconsider(min(stops, default=NEVER), max(each.belief.gain for each in robots))
        if not stops:  # every goal is given up, but a door may have opened since
            self.utility.forgive()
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
        self.utility.note(self.map.last_scans)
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


def _square(cell: Any, cells: int) -> tuple[slice, ...]:
    return tuple(slice(max(at - cells, 0), max(at + cells + 1, 0)) for at in cell)
