"""Each model's units, size and sonar ring, as the maker's client library gives them."""

import math
import re
from dataclasses import dataclass, replace

from ..body import Body, SonarLayout, check_measure, covering_turns
from ..errors import UnknownModelError
from .protocol import BAUD_RATES, HEADING_UNITS

Ring = tuple[tuple[int, int, int], ...]


@dataclass(frozen=True)
class Model:
    """A Pioneer subtype.

    Attributes:
        discs: for each sonar disc, millimetres forward and left, and its bearing in degrees.
        radius: metres that it sweeps, turning on the spot.
        track: metres between the wheels, as its turn rate implies.
        distance_unit, range_unit: millimetres in a SIP's unit of x and y, and of range.
        speed_unit: millimetres per second in a SIP's unit of wheel speed.
        heading_unit: degrees in a SIP's unit of heading.
    """

    discs: Ring
    radius: float
    track: float
    distance_unit: float = 1.0
    range_unit: float = 1.0
    speed_unit: float = 1.0
    heading_unit: float = 360 / HEADING_UNITS


def _mirrored(front: Ring, rear: Ring) -> Ring:
    """A ring numbered clockwise from its left side, given the left half of each array."""
    left_rear = tuple(reversed(rear))
    right = tuple((x, -y, -bearing) for x, y, bearing in (*reversed(front), *rear))
    return (*front, *right, *left_rear)


_DX = Model(
    _mirrored(
        ((69, 136, 90), (114, 119, 50), (148, 78, 30), (166, 27, 10)),
        ((-157, 136, 90), (-203, 119, 130), (-237, 78, 150), (-255, 27, 170)),
    ),
    radius=0.26,
    track=0.357,
)
_AT = Model(
    _mirrored(
        ((147, 136, 90), (193, 119, 50), (227, 79, 30), (245, 27, 10)),
        ((-144, 136, 90), (-189, 119, 130), (-223, 79, 150), (-241, 27, 170)),
    ),
    radius=0.41,
    track=0.588,
)
_AMIGO = Model(
    _mirrored(((76, 100, 90), (125, 75, 41), (150, 30, 15)), ((-140, 58, 145),)),
    radius=0.18,
    track=0.182,
    distance_unit=0.5083,
    speed_unit=0.6154,
)
_AMIGO_SH_DISCS = (
    *((70, 100, 90), (125, 75, 41), (144, 30, 15), (144, -30, -15)),
    *((120, -75, -41), (70, -100, -90), (-146, -58, -145), (-146, 58, 145)),
)

MODELS = {
    "p3dx-sh": _DX,
    "p3dx": replace(_DX, distance_unit=0.485),
    "p2dx": replace(_DX, distance_unit=0.84, range_unit=0.268),
    "p3at-sh": _AT,
    "peoplebot-sh": replace(_DX, radius=0.34, track=0.333),
    "amigo-sh": Model(_AMIGO_SH_DISCS, radius=0.18, track=0.182),
    "amigo": _AMIGO,
}
"""By the subtype that the robot reports. Only a PeopleBot's lower ring is used."""

_OVERRIDES = {
    "radius": (0.1, 1, "metres"),
    "distance_unit": (0.1, 10, "millimetres"),
    "range_unit": (0.1, 10, "millimetres"),
    "speed_unit": (0.1, 10, "millimetres per second"),
    "heading_unit": (0.01, 1, "degrees"),
}


@dataclass(frozen=True)
class PioneerSettings:
    """What a Pioneer's settings file may hold. Most robots need none.

    Attributes:
        baud: the rate in the robot's flash. By default each of the five is tried.
        speed: the cap, in metres per second.
        turn_rate: the cap, in radians per second.
        bumpers: False ignores the bumper bits.
        model: the known subtype to treat the robot as, whatever it reports.
        radius, distance_unit, range_unit, speed_unit, heading_unit: in place of the `Model`'s.
    """

    baud: int | None = None
    speed: float = 0.3
    turn_rate: float = math.radians(50)
    bumpers: bool = True
    model: str | None = None
    radius: float | None = None
    distance_unit: float | None = None
    range_unit: float | None = None
    speed_unit: float | None = None
    heading_unit: float | None = None

    def __post_init__(self) -> None:
        if self.baud is not None and self.baud not in BAUD_RATES:
            raise ValueError(f"baud must be one of {sorted(BAUD_RATES)}, not {self.baud!r}.")
        if self.model is not None and str(self.model).lower() not in MODELS:
            raise ValueError(f"model must be one of {', '.join(MODELS)}, not {self.model!r}.")
        if not isinstance(self.bumpers, bool):
            raise ValueError(f"bumpers must be True or False, not {self.bumpers!r}.")
        check_measure("speed", self.speed, 0.05, 1, "metres per second")
        check_measure("turn_rate", self.turn_rate, 0.1, 2.5, "radians per second")
        for name, given in self._overrides().items():
            check_measure(name, given, *_OVERRIDES[name])

    def model_of(self, subtype: str) -> Model:
        """The facts about a robot that reports `subtype`."""
        base = re.sub(r"-lms\w+$", "", (self.model or subtype).lower())  # A laser changes none.
        if base not in MODELS:
            raise UnknownModelError(
                f"The robot says that it is a {subtype!r}, whose units are unknown, and a wrong "
                f"guess could double every distance. Known models: {', '.join(MODELS)}. In the "
                "settings, give as `model` the one with the same sonar ring, and your robot's "
                "`distance_unit` and `range_unit` in millimetres."
            )
        return replace(MODELS[base], **self._overrides())

    def body_of(self, model: Model, discs: list[int] | None = None) -> Body:
        """The body of a `model` that has these `discs`, by default all of them."""
        fitted = model.discs if discs is None else [model.discs[disc] for disc in discs]
        sonar = SonarLayout(
            tuple((x / 1000, y / 1000, math.radians(bearing)) for x, y, bearing in fitted)
        )
        return Body(sonar, model.radius, self.speed, self.turn_rate, 0.5, covering_turns(sonar))

    def _overrides(self) -> dict[str, float]:
        return {name: value for name in _OVERRIDES if (value := getattr(self, name)) is not None}
