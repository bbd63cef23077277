"""The settings of the simulated sonar. They are part of the truth: the robot is never told them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ...common.checks import check_choice, check_keywords, check_number


@dataclass(frozen=True, kw_only=True)
class SonarPhysics:
    """How the transducers really hear.

    Attributes:
        cone: a beam's full width in radians, in place of the body's own. 0 is a single ray.
        specular_loss: how readily smooth walls lose glancing pulses. At 0 they lose none. At 1
            they start to at 60° of incidence close up and 20° at 5 m, and at 2 at half of that.
        detour: metres, at most, that such a pulse adds before it returns by another way.
        soft_reach, edge_reach: metres beyond which soft furniture, and corners and edges, return
            no echo. They start to fail at a quarter of that.
        spikes: the share of readings that crosstalk replaces with any range.
        jitter: metres either way.
        dropouts: the share of readings that hear no echo, whatever is there.
    """

    cone: float | None = None
    specular_loss: float = 1.0
    detour: float = 1.5
    soft_reach: float = 1.0
    edge_reach: float = 100.0
    spikes: float = 0.02
    jitter: float = 0.003
    dropouts: float = 0.0

    def __post_init__(self) -> None:
        if self.cone is not None:
            check_number("The sonar's cone, in radians,", self.cone, 0, 1.571)
        check_number("The sonar's specular_loss", self.specular_loss, 0, 20)
        for name in ("detour", "soft_reach", "edge_reach"):
            check_number(f"The sonar's {name}, in metres,", getattr(self, name), 0, 100)
        check_number("The sonar's share of spikes", self.spikes, 0, 1)
        check_number("The sonar's jitter, in metres,", self.jitter, 0, 0.5)
        check_number("The sonar's share of dropouts", self.dropouts, 0, 1)


SONARS = {
    "default": SonarPhysics(),
    # Fitted by least squares to the real ring of docs/mapping.md, on the laps of seeds 100 to 107.
    "harsh": SonarPhysics(
        cone=math.radians(48),
        specular_loss=3,
        detour=4.5,
        edge_reach=2,
        spikes=0.01,
        jitter=0.0013,
        dropouts=0.015,
    ),
    "ray": SonarPhysics(cone=0, specular_loss=0, soft_reach=100, spikes=0, jitter=0),
}

SonarSource = str | Mapping[str, float] | SonarPhysics
"""A name in `SONARS`, the figures that differ from the default's, or all of them."""


def physics_of(sonar: SonarSource) -> SonarPhysics:
    """What the keyword `sonar` stands for."""
    if isinstance(sonar, SonarPhysics):
        return sonar
    if isinstance(sonar, Mapping):
        check_keywords(sonar, SonarPhysics, kind="sonar setting")
        return SonarPhysics(**sonar)
    check_choice("sonar", sonar, SONARS)
    return SONARS[sonar]
