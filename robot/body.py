"""A robot's fixed facts: its size, its speeds, and where its sonars point."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class SonarLayout:
    """Where the transducers are, and how they hear.

    Attributes:
        mounts: for each transducer, metres forward, metres left, and its bearing in radians
            counter-clockwise, all from the centre of rotation.
        max_range: metres from a transducer beyond which nothing echoes.
        cone: the full width of a beam, in radians.
    """

    mounts: tuple[tuple[float, float, float], ...]
    max_range: float = 3.2
    cone: float = math.radians(25)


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


COLUMBUS = Body(SonarLayout(tuple((0.0, 0.0, math.tau * beam / 24) for beam in range(24))))
"""The paper's robot: one sonar on its axis, which a mirror points in 24 directions."""
