"""The graph on which the robot moves (section 2), and the two that are built in."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..common.checks import check_number

if TYPE_CHECKING:
    from ..sonar.worlds import FloorPlan

MAX_NODES = 2_000
"""The most places that a robot can choose from."""
MAX_TRIP = 86_400
"""Seconds."""
AWAY_NAME = "outside"
"""What a log calls being at no node."""


@dataclass(frozen=True, eq=False)
class Site:
    """The places that the robot visits, and the quickest trips between them.

    Attributes:
        names: of the nodes. An action is an index into them.
        seconds: [from, to] the quickest trip. None where any move takes one minute.
        positions: [node, x or y] in metres. None if unknown.
        start: the node at which the robot starts.
        left_out: nodes of the map that the robot does not visit. A person there is out of reach.
        map: the floor plan, as `world` takes it, on which the positions are a robot's stops.
    """

    names: tuple[str, ...]
    seconds: NDArray[np.float64] | None = None
    positions: NDArray[np.float64] | None = None
    start: int = 0
    left_out: tuple[str, ...] = ()
    map: "str | Path | FloorPlan | None" = None

    def __post_init__(self) -> None:
        count = len(self.names)
        check_node_count(count, "The site", "Use a part of it.")
        if not 0 < count == len({fold(name) for name in self.names if isinstance(name, str)}):
            raise ValueError(f"A site's names must be distinct texts, not {self.names!r}.")
        check_number("start", self.start, 0, count - 1, whole=True)
        object.__setattr__(self, "names", tuple(self.names))
        for name, shape in (("seconds", (count, count)), ("positions", (count, 2))):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, given := np.asarray(given, float))
                if given.shape != shape or not np.isfinite(given).all():
                    raise ValueError(f"{name} must be finite numbers, in the shape {shape}.")
        if (
            self.seconds is not None
            and not 0 <= self.seconds.min() <= self.seconds.max() <= MAX_TRIP
        ):
            raise ValueError(f"A trip must take from 0 to {MAX_TRIP:,} seconds.")


def fold(name: str) -> str:
    """What two spellings of a name share, whatever their case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def check_node_count(count: int, source: str, cure: str) -> None:
    """Refuse a site past the limit, before its square table of trips is made."""
    if count > MAX_NODES:
        raise ValueError(f"{source} has {count:,} nodes, and the limit is {MAX_NODES:,}. {cure}")


_ROOMS = {
    "bedroom": (0, 4),
    "bath": (0, 8),
    "living room": (1, 0),
    "kitchen": (6, 0),
    "centre": (4, 4),
    "corridor": (8, 4),
    "second bedroom": (11, 1),
    "office": (11, 7),
    "second bath": (6, 8),
}
HOME = Site(
    tuple(_ROOMS),
    positions=np.array(list(_ROOMS.values()), float),
    start=list(_ROOMS).index("corridor"),
)
"""The nine rooms of section 5's flat. Their positions are a sketch."""

# Derived from the STRANDS project's map of the Haus der Barmherzigkeit in Vienna
# (strands-project/aaf_deployment, MIT licence): the places tagged InfoTerminal, each with its
# position to the metre, and the seconds of the quickest trip to each of them at 0.3 m/s.
_PLACES = {
    "Cafeteria": ((-4, -20), (0, 74, 17, 242, 35, 67, 105, 11, 110, 286, 228, 84)),
    "ChargingPoint": ((0, 0), (74, 0, 60, 193, 109, 140, 55, 63, 61, 360, 178, 34)),
    "Frisoer": ((-6, -15), (17, 60, 0, 229, 51, 83, 91, 6, 96, 302, 214, 70)),
    "Kindergarten": ((-3, 52), (242, 193, 229, 0, 277, 309, 146, 232, 137, 528, 15, 165)),
    "Lift2": ((-4, -30), (35, 109, 51, 277, 0, 32, 139, 46, 145, 252, 263, 118)),
    "WayPoint12": ((-8, -37), (67, 140, 83, 309, 32, 0, 171, 77, 177, 235, 294, 150)),
    "WayPoint15": ((-6, 10), (105, 55, 91, 146, 139, 171, 0, 94, 10, 390, 131, 27)),
    "WayPoint26": ((-5, -17), (11, 63, 6, 232, 46, 77, 94, 0, 100, 297, 217, 73)),
    "WayPoint4": ((-5, 12), (110, 61, 96, 137, 145, 177, 10, 100, 0, 396, 122, 33)),
    "WayPoint57": ((-35, -74), (286, 360, 302, 528, 252, 235, 390, 297, 396, 0, 514, 369)),
    "WayPoint68": ((-3, 48), (228, 178, 214, 15, 263, 294, 131, 217, 122, 514, 0, 151)),
    "WayPoint8": ((-6, 4), (84, 34, 70, 165, 118, 150, 27, 73, 33, 369, 151, 0)),
}
CARE_SITE = Site(
    tuple(_PLACES),
    seconds=np.array([trips for _, trips in _PLACES.values()], float),
    positions=np.array([position for position, _ in _PLACES.values()], float),
    start=list(_PLACES).index("Kindergarten"),
)
"""The twelve places of section 6's care site."""

SITES = {"home": HOME, "care-site": CARE_SITE}
