"""Exploring: see the floor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...common.checks import check_number
from ..settings import PAY_PER_SQUARE_METRE, SimulationSettings
from .base import Milestone, Outset, Progress, Task


@dataclass(frozen=True, kw_only=True)
class ExploreSettings(SimulationSettings):
    """Exploring.

    Attributes:
        coverage_goal: the share of the reachable floor that ends the episode.
    """

    coverage_goal: float = 0.95

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("coverage_goal", self.coverage_goal, 0.01, 1)


class Explore(Task):
    """Finishing pays out the rest of the floor, so every finished episode earns the same."""

    Settings = ExploreSettings

    def start(self, outset: Outset, rng: np.random.Generator, options: dict[str, Any]) -> None:
        """Aim for the coverage goal."""
        self.milestone = Milestone(coverage=self.settings.coverage_goal)

    def judge(self, progress: Progress) -> tuple[float, bool]:
        """Pay what the floor could still have earned."""
        return max(PAY_PER_SQUARE_METRE * progress.area - progress.earned, 0.0), True
