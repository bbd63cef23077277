"""What is measured in a team's episode."""

from typing import Any

import gymnasium as gym
import numpy as np

from ....envs.sonar.truth.coverage import SEEN, UNSEEN
from ....envs.sonar.truth.people import NOBODY
from ....envs.sonar.truth.sensing import survey
from ....envs.sonar.truth.sonar import Scene
from .base import Metric, Score
from .portrait import LEGEND
from .sonar import ExploreScorecard


class TeamScorecard(ExploreScorecard):
    """An explorer's, with the distances and collisions of all robots, and their overlap."""

    legend = LEGEND.replace("the path in red", "each robot's path in its own colour")

    def __init__(self, env: gym.Env[Any, Any], info: dict[str, Any], policy: Any = None) -> None:
        super().__init__(env, info, policy)
        overlap = Metric("overlap", "Overlap", ".0%", higher_is_better=False)
        self.metrics = (*self.metrics[:4], overlap, *self.metrics[4:])
        self.note += (
            " Distances and collisions are summed over the robots. Overlap is the share of the "
            f"floor seen up to {self.mark:.0%} that more than one robot had in sight."
        )

    def score(self, metrics: dict[str, float], **curves: tuple[list[float], list[float]]) -> Score:
        """With the overlap and the team's size."""
        return super().score(
            metrics | {"overlap": self._overlap(), "robots": self.env.robots}, **curves
        )

    def _overlap(self) -> float:
        simulation, reach = self.env.simulation, self.env.map_settings.reach
        building, steps = simulation.building, np.searchsorted(self.series("coverage"), self.mark)
        blank = simulation.blank_coverage()
        scene, viewers = Scene(building.terrain, NOBODY), np.zeros(blank.samples.shape, np.uint8)
        paths = np.swapaxes(self.series("true_pose")[: steps + 1], 0, 1).tolist()
        for robot, path in zip(simulation.robots, paths, strict=True):
            own = blank._replace(samples=blank.samples.copy())
            for x, y, heading in path:
                survey(robot.sensor, scene, own, building.to_grid((x, y, heading)), reach)
            viewers += (own.samples == SEEN) & (blank.samples == UNSEEN)
        return np.count_nonzero(viewers > 1) / max(np.count_nonzero(viewers), 1)
