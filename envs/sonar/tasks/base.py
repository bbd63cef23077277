"""What a task is: a start, and a judge that is called at each milestone."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..geometry import Pose
from ..settings import SimulationSettings
from ..truth.building import Building
from ..worlds.masks import Mask


class Milestone(NamedTuple):
    """When a task wants to judge: after each step that has this much coverage, and ends within
    `radius` metres of (x, y) on the building's grid. By default that is every step."""

    x: float = 0.0
    y: float = 0.0
    radius: float = math.inf
    coverage: float = 0.0


class Outset(NamedTuple):
    """Where an episode starts."""

    building: Building
    region: Mask
    """The cells on which the robot's centre can get to stand."""
    pose: Pose
    """On the building's grid."""


class Progress(NamedTuple):
    """The truth after a step."""

    pose: Pose
    """On the building's grid."""
    coverage: float
    area: float
    """Square metres of reachable floor."""
    earned: float
    """All gains and payouts so far."""
    time: float
    collisions: int


class UnfitStartError(ValueError):
    """A task cannot be done from this start, so another is drawn if the user gave none."""


class Task:
    """What the robot is asked to do in one episode. It is plain Python, and sees the truth.

    Steps between milestones never leave compiled code, so a task costs next to nothing.
    """

    Settings: ClassVar[type[Any]] = SimulationSettings
    """The env's keywords."""
    options: ClassVar[tuple[str, ...]] = ()
    """Those of `reset` that `start` reads."""
    has_goal: ClassVar[bool] = False
    """Whether the robot observes the milestone's place, as `goal`."""

    def __init__(self, settings: Any) -> None:
        self.settings, self.milestone = settings, Milestone()

    def start(self, outset: Outset, rng: np.random.Generator, options: dict[str, Any]) -> None:
        """Lay out the task, drawing only from `rng`, and set the first `milestone`."""

    def judge(self, progress: Progress) -> tuple[float, bool]:
        """The payout at a milestone, and whether the task is done. It may set the next."""
        raise NotImplementedError

    def info(self) -> dict[str, Any]:
        """Further numbers for `info`. They are read after `start` and after `judge`."""
        return {}
