"""A robot's fixed facts: its size, its speeds, and where its sonars point."""

import math
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

MAX_TRANSDUCERS = 360
MAX_SCAN_TURNS = 72


def check_measure(name: str, given: object, low: float, high: float, unit: str = "") -> None:
    """Refuse anything but a number from `low` to `high`. Most often the unit is the mistake."""
    if isinstance(given, bool) or not isinstance(given, Real) or not low <= float(given) <= high:
        span = f"{low:g} to {high:g} {unit}".strip()
        raise ValueError(f"{name} must be a number from {span}, not {given!r}.")


@dataclass(frozen=True)
class SonarLayout:
    """Where the transducers are, and how they hear.

    Attributes:
        mounts: for each transducer, metres forward, metres left, and its bearing in radians
            counter-clockwise, all from the centre of rotation.
        max_range: metres from a transducer beyond which nothing echoes.
        cone: the full width of a beam, in radians.
        reports_no_echo: False where a ping without an echo cannot be told from one that failed,
            and so counts as no measurement.
    """

    mounts: tuple[tuple[float, float, float], ...]
    max_range: float = 3.2
    cone: float = math.radians(25)
    reports_no_echo: bool = True

    def __post_init__(self) -> None:
        check_measure("The number of sonar mounts", len(self.mounts), 1, MAX_TRANSDUCERS)
        for mount in self.mounts:
            if isinstance(mount, Real) or len(mount) != 3:
                raise ValueError(f"A sonar mount is (forward, left, bearing), not {mount!r}.")
            check_measure("A sonar's distance forward", mount[0], -2, 2, "metres")
            check_measure("A sonar's distance left", mount[1], -2, 2, "metres")
            check_measure("A sonar's bearing", mount[2], -math.tau, math.tau, "radians")
        check_measure("max_range", self.max_range, 0.2, 20, "metres")
        check_measure("cone", self.cone, 0, math.pi / 2, "radians")
        if not isinstance(self.reports_no_echo, bool):
            raise ValueError(f"reports_no_echo must be True or False: {self.reports_no_echo!r}.")
        # Lists and arrays become tuples, so that a layout can be hashed and compared.
        object.__setattr__(self, "mounts", tuple(tuple(map(float, row)) for row in self.mounts))


@dataclass(frozen=True)
class Body:
    """A round robot that turns on the spot.

    Attributes:
        sonar: its transducers.
        radius: metres.
        speed: metres per second, driving.
        turn_rate: radians per second, turning.
        scan_time: seconds to fire every transducer once.
        scan_turns: headings, in radians from the robot's own, at which it fires them to make one
            scan. It turns through them in order, then the shorter way back to its own.
    """

    sonar: SonarLayout
    radius: float = 0.2
    speed: float = 0.5
    turn_rate: float = math.pi / 2
    scan_time: float = 1.0
    scan_turns: tuple[float, ...] = (0.0,)

    def __post_init__(self) -> None:
        if not isinstance(self.sonar, SonarLayout):
            raise ValueError(f"sonar must be a SonarLayout, not {self.sonar!r}.")
        check_measure("radius", self.radius, 0.03, 1, "metres")
        check_measure("speed", self.speed, 0.01, 5, "metres per second")
        check_measure("turn_rate", self.turn_rate, 0.01, math.tau, "radians per second")
        check_measure("scan_time", self.scan_time, 0, 600, "seconds")
        check_measure("The number of scan_turns", len(self.scan_turns), 1, MAX_SCAN_TURNS)
        for turn in self.scan_turns:
            check_measure("Each of scan_turns", turn, -math.tau, math.tau, "radians")
        object.__setattr__(self, "scan_turns", tuple(map(float, self.scan_turns)))


def covering_turns(sonar: SonarLayout, widest_gap: float = math.radians(20)) -> tuple[float, ...]:
    """The fewest even turns after which no two beams are more than `widest_gap` radians apart."""
    bearings = [bearing for _, _, bearing in sonar.mounts]
    for stops in range(max(1, int(math.tau / widest_gap / len(bearings))), MAX_SCAN_TURNS + 1):
        for degrees in range(5, 185, 5):
            turns = [math.radians(degrees * stop) % math.tau for stop in range(stops)]
            beams = sorted((bearing + turn) % math.tau for bearing in bearings for turn in turns)
            gaps = (b - a for a, b in pairwise([*beams, beams[0] + math.tau]))
            if max(gaps) <= widest_gap + 1e-6:
                return tuple(sorted(turns))
    raise ValueError(f"widest_gap must be at least 5 degrees, in radians, not {widest_gap!r}.")


COLUMBUS = Body(SonarLayout(tuple((0.0, 0.0, math.tau * beam / 24) for beam in range(24))))
"""The paper's robot: one sonar on its axis, which a mirror points in 24 directions."""
