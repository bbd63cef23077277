"""Driving a sonar robot from stop to stop in its prior map."""

import math
from collections.abc import Callable

import numpy as np

from ..sonar.base import SonarEnv
from ..sonar.geometry import CELL, relative
from ..sonar.observation import Observation
from ..sonar.planner.guide import Guide, Point
from ..sonar.planner.pilot import Facts, Pilot
from ..sonar.real.readings import LONGEST_SEARCH
from ..sonar.settings import ARRIVAL_RADIUS
from ..sonar.utility import GoalUtility

_SPARE_STEPS, _STEPS_PER_METRE = 45, 4.5  # a trip's allowance; it takes about 1.3 a metre
_FRESHNESS = 600  # steps after which the sonar's additions to the map are dropped


class Courier:
    """Makes trips with a sonar env that has just been reset.

    Attributes:
        trail: the last trip's poses in the map, as the robot estimated them.
    """

    def __init__(self, env: SonarEnv, observation: Observation, rng: np.random.Generator) -> None:
        self.env, self._observation, self._rng = env, observation, rng
        self._guide, self._age = Guide(Pilot(Facts.of(env), GoalUtility)), 0
        self.trail = [pose] if (pose := env.map_pose) else []

    def travel(self, stop: Point, may_go_on: Callable[[], bool] = lambda: True) -> bool:
        """Drive to a point in the map. False if the way is blocked, or the robot stays lost."""
        self.trail = self.trail[-1:]
        allowed, steps, searched = math.inf, 0, 0
        while steps < allowed and searched < LONGEST_SEARCH and may_go_on():
            pose = self.env.map_pose
            way = pose and relative(pose, (*stop, 0.0))[:2]
            if way and math.hypot(*way) <= ARRIVAL_RADIUS:
                self._age += steps
                if self._age > _FRESHNESS:
                    self._tidy_up()
                return True
            action, pilot = self._guide.move(self._observation, way, self._rng), self._guide.pilot
            if way and allowed == math.inf:
                metres = max(len(pilot.utility.planner.path(*pilot.cell)) * CELL, math.hypot(*way))
                allowed = _SPARE_STEPS + _STEPS_PER_METRE * metres
            self._observation = self.env.step(action)[0]
            steps, searched = steps + bool(way), searched + (not way)
            self.trail += [pose] if (pose := self.env.map_pose) else []
        self._tidy_up()
        return False

    def _tidy_up(self) -> None:
        """Doors open again and furniture moves, and many scans would blur the map's doorways."""
        if prior := self.env.belief.prior:
            prior.forget_scans()
            self._age = 0
