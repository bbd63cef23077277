"""Viewpoints for an agent to choose among, from `lookahead`'s forecast in place of the map."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from ....envs.sonar.geometry import Floats
from ....envs.sonar.planner import Costs
from ....envs.sonar.planner.pilot import Facts, Pilot
from ....envs.sonar.utility import GoalUtility
from ....wrappers.viewpoints import VectorViewpointActions, ViewpointDriver
from . import Lookahead, Viewpoints
from .foresight import Foresight


class _Aimed(Viewpoints, GoalUtility):
    """A plan over the predicted floor, toward one point."""

    crosses_unknown = False
    stop_costs = GoalUtility.stop_costs  # pyright: ignore[reportAssignmentType]


class ForesightDriver(ViewpointDriver):
    """A viewpoint's `UNSEEN` is its predicted gain, `UNSURE` the part of that in a dead end, and
    `OPEN` the chance that the body cannot stand there."""

    foresees = True

    def __init__(self, space: gym.Space[Any], facts: Facts, foresight: Foresight) -> None:
        self.foresight = foresight
        super().__init__(space, facts)

    def new_pilot(self) -> Pilot:
        """One that drives as `lookahead` does."""
        field = partial(_Aimed, foresight=self.foresight)
        return Pilot(self.facts, field, caution=Lookahead.caution)

    def coarse_layers(self, probing: bool) -> tuple[Costs, Floats]:
        """A block costs what its cheapest cell does, so that no narrow door is lost."""
        utility: Any = self.pilot.utility
        fine = utility.planner.step - np.uint16(1)  # no way through is now the dearest
        rows = np.minimum(fine[:-1:2], fine[1::2])
        step = np.minimum(rows[:, :-1:2], rows[:, 1::2]) + np.uint16(1)
        cells, gain, aside = (layer[:-1:2, :-1:2] for layer in utility.guesses[:3])
        blocked, _ = self.pilot.map.unpacked(cells)
        gain = gain * (1 - blocked)
        return step, np.stack((gain, gain * aside, blocked), -1)


class VectorForesightActions(VectorViewpointActions):
    """`VectorViewpointActions` with that driver."""

    Driver: Any = ForesightDriver
