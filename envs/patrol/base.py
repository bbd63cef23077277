"""What the patrol envs share, simulated or real."""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..common.checks import check_choice
from ..interaction.env import InteractionEnv
from ..interaction.loaders import find_site
from ..interaction.settings import InteractionSettings
from ..interaction.sites import SITES, Site
from ..sonar.base import SonarEnv
from ..sonar.geometry import Pose
from ..sonar.planner.guide import Point
from ..sonar.worlds import FloorPlan
from .trips import Courier


def take_interaction_keywords(keywords: dict[str, Any]) -> dict[str, Any]:
    """Take out those of `InteractionSettings`. `speed` is left, for it is the body's."""
    names = {field.name for field in fields(InteractionSettings)} - {"speed"}
    return {name: keywords.pop(name) for name in names & keywords.keys()}


def mapped_site(site: Any, tag: str | None) -> Site:
    """What the keyword `site` names, if its nodes are stops on a map."""
    found = find_site(InteractionSettings(site, tag=tag))
    if found is None or found.map is None or found.positions is None:
        raise ValueError(
            "A patrol needs a site that names its map, and has an x and a y for each node. "
            "`scoutgym site MAP` writes one."
        )
    return found


class PatrolEnv(InteractionEnv):
    """An interaction env whose steps are trips of a sonar robot.

    Attributes:
        sonar: the sonar env that is driven.
        plan: the building, for the picture.
        trips, failed_trips: this episode's.
    """

    task = "care-site"
    sonar: SonarEnv
    plan: FloorPlan
    _courier: Courier

    def __init__(self, task: str, render_mode: str | None, keywords: dict[str, Any]) -> None:
        check_choice("task", task, SITES)
        self.task, self.trips, self.failed_trips = task, 0, 0
        super().__init__(render_mode, **keywords)

    def stop(self, node: int) -> Point:
        """A node's x and y in the map."""
        assert self.site.positions is not None
        x, y = self.site.positions[node].tolist()
        return x, y

    def _move(self, goal: int, observation: NDArray[np.float32]) -> tuple[int, int, int, float]:
        if not self.rules.visits[self.node, goal]:
            return self.batch.arrive(goal, self._wait(), False, observation)
        is_trip = goal != self.node
        minute, has_arrived = self._visit(goal)
        self.trips += is_trip or not has_arrived
        self.failed_trips += not has_arrived
        return self.batch.arrive(goal, minute, has_arrived, observation)

    def _visit(self, goal: int) -> tuple[int, bool]:
        """Drive to a node. Gives the minute of arrival, or of giving up, and which it was."""
        raise NotImplementedError

    def _wait(self) -> int:
        """Stand for one dwell. Gives the minute after it."""
        return self.minute + int(self.rules.steps[0, 0])

    def _info(self, node: int, minute: int, interactions: int) -> dict[str, Any]:
        counts = {"trips": self.trips, "failed_trips": self.failed_trips}
        return super()._info(node, minute, interactions) | counts | {"lost": self.sonar.belief.lost}

    def _pose(self) -> Pose | None:
        return self.sonar.map_pose

    def _new_viewer(self) -> Any:
        from .viewer import PatrolViewer  # pygame is slow to import

        return PatrolViewer(self.plan, self.site, self.rules, self.render_mode)

    def render(self) -> Any:
        """Draw the building, the robot and its last trip, and the forecasts."""
        if self.render_mode and self._started:
            self.viewer.follow(self._pose(), self._courier.trail, self.trips, self.failed_trips)
        return super().render()

    def close(self) -> None:
        """Close the window, and release the robot."""
        self.sonar.close()
        super().close()
