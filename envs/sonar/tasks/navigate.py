"""Navigating: get to a goal, and perhaps back."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...common.checks import check_flag
from ..settings import ARRIVAL_PAY, ARRIVAL_RADIUS, SimulationSettings
from .base import Milestone, Outset, Progress, Task, UnfitStartError
from .routes import NEAREST_GOAL, draw_goal, given_goal, shortest_route


@dataclass(frozen=True, kw_only=True)
class NavigateSettings(SimulationSettings):
    """Going somewhere.

    Attributes:
        reward: "arrival" pays on arrival alone; the others also pay on the way, as when exploring.
        return_home: after the goal, make the start the goal.
    """

    rewards = ("arrival", "confidence", "coverage")

    reward: str = "arrival"
    return_home: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("return_home", self.return_home)


class Navigate(Task):
    """Each arrival pays the same."""

    Settings = NavigateSettings
    options = ("goal",)
    has_goal = True

    def start(self, outset: Outset, rng: np.random.Generator, options: dict[str, Any]) -> None:
        """Choose the goal, and measure the shortest drive that does the task."""
        building, region, pose = outset
        if options.get("goal") is not None:
            goal = given_goal(building, region, options["goal"])
        elif not (goal := draw_goal(building, region, pose, rng)):
            raise UnfitStartError(
                f"{building.plan.name} has no reachable spot {NEAREST_GOAL} m from the start. "
                'Give one: reset(options={"goal": (x, y)}).'
            )
        self.goals = [goal, pose] if self.settings.return_home else [goal]
        self.milestone, self.shortest_path = Milestone(*goal[:2], ARRIVAL_RADIUS), 0.0
        for goal in self.goals:
            length, pose = shortest_route(building, region, pose, goal)
            self.shortest_path += length

    def judge(self, progress: Progress) -> tuple[float, bool]:
        """Pay for an arrival. After the last, the task stays done wherever the robot goes."""
        if not self.goals:
            return 0.0, True
        reached = self.goals.pop(0)
        x, y, _ = self.goals[0] if self.goals else reached
        self.milestone = Milestone(x, y, ARRIVAL_RADIUS if self.goals else math.inf)
        return ARRIVAL_PAY, not self.goals

    def info(self) -> dict[str, Any]:
        """Whether it is done, and the metres of the shortest drive."""
        return {"is_success": not self.goals, "shortest_path": self.shortest_path}
