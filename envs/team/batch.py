"""Laying out teams, and stepping any number of them in one call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..sonar.belief.robot import Belief
from ..sonar.belief.scans import Scan
from ..sonar.episodes.batch import Batch
from ..sonar.episodes.conditions import Conditions
from ..sonar.episodes.simulation import Simulation
from ..sonar.episodes.step import REPORT
from ..sonar.geometry import Pose
from ..sonar.observation import PICTURE
from ..sonar.tasks.base import Task
from ..sonar.truth.building import Building
from ..sonar.worlds.masks import Mask
from .mates import FEATURES
from .starts import find_starts
from .step import Robots, run_teams


class TeamSimulation(Simulation):
    """Several robots in one building, whose beliefs share a map."""

    def __init__(self, kind: type[Task], conditions: Conditions) -> None:
        super().__init__(kind, conditions)
        settings: Any = self.settings
        self.beliefs += [
            Belief(settings.robot, settings, self.belief) for _ in range(settings.robots - 1)
        ]

    def _find_starts(
        self, building: Building, settings: Any, rng: np.random.Generator, given: Any
    ) -> tuple[list[Pose], Mask]:
        return find_starts(building, settings, rng, given)


class TeamBatch(Batch):
    """`reports` are the teams' totals. All other arrays have a second axis, of robots."""

    Simulation = TeamSimulation

    def _allocate_robots(self, bearings: int) -> None:
        shape = self.size, len(self.simulations[0].beliefs)
        self.robots, self.scans = (
            np.zeros(shape, REPORT),
            np.zeros((*shape, 4, bearings), np.float32),
        )
        self.pictures = np.zeros((*shape, *PICTURE), np.uint8)
        teammates = np.zeros((*shape, max(shape[1] - 1, 1), FEATURES), np.float32)
        self._sensed = Robots(
            self.robots, self.scans, np.zeros(shape, bool), teammates, np.zeros(shape)
        )

    def _kernel(self) -> Any:
        return run_teams

    def observed(self, envs: int | slice) -> dict[str, Any]:
        """What a single robot observes, and `teammates`."""
        return super().observed(envs) | {"teammates": self._sensed.teammates[envs]}

    def noted(self, envs: int | slice) -> dict[str, NDArray[Any]]:
        """Each robot's part in the reward and in the totals."""
        own = {f"robot_{name}": self.robots[name][envs] for name in ("distance", "collisions")}
        return super().noted(envs) | own | {"reward_share": self._sensed.shares[envs]}

    def attend(self, index: int) -> None:
        """Do what a report asks of Python. The robots share a payout equally."""
        report, shares = self.reports[index], self._sensed.shares[index]
        is_judged = report["at_milestone"]
        super().attend(index)
        if is_judged:
            shares += report["reward_finish"] / len(shares)

    def _locate(self, index: int) -> bool:
        simulation, hit_wall, is_outdated = self.simulations[index], self._sensed.hit_wall, False
        for robot, (*_, ranges, measured) in enumerate(self.scans[index]):
            scan, report = (
                Scan(ranges, measured, self.map_settings.reach),
                self.robots[index, robot],
            )
            is_outdated |= simulation.locate(robot, report, scan, bool(hit_wall[index, robot]))
        return is_outdated
