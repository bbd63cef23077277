"""Locators that were made for one sonar robot, at work with a lidar or in a team."""

import numpy as np

from ..geometry import Pose, compose, relative
from ..mapping import MapSettings, SonarMap
from .fusion import MapState
from .log import Log, Reading
from .position.base import Locator, Poses
from .scans import Scan, as_ring


class RingLocator(Locator):
    """Hands another the ring of sonars that each scan of a lidar can mimic."""

    def __init__(self, inner: Locator, blank: Scan) -> None:
        self.inner, self._rings = inner, Log(as_ring(blank))

    def locate(self, log: Log, map: MapState) -> Pose:
        """That of the inner one."""
        row = log.rows[-1]
        ring = as_ring(Scan(row["ranges"], row["measured"], log.reach))
        self._rings.append(Reading(row["motion"], ring, row["collided"], 0.0))
        return self.inner.locate(self._rings, map)

    def trajectory(self) -> Poses | None:
        """That of the inner one."""
        return self.inner.trajectory()

    def wants_redraw(self, drawn: Poses) -> bool:
        """That of the inner one."""
        return self.inner.wants_redraw(drawn)


class MemberLocator(Locator):
    """Lets another work in the frame of its robot's own `start`, on the team's map.

    That map is in the wrong frame for it, so it gets a blank one, and notices no turn by hand.
    """

    def __init__(self, inner: Locator, start: Pose, *, redraws: bool) -> None:
        self.inner, self._start, self._redraws = inner, start, redraws
        self._blank = SonarMap(MapSettings())

    def locate(self, log: Log, map: MapState) -> Pose:
        """The inner one's pose, on the team's map."""
        pose = self.inner.locate(log, self._blank.state)
        self._blank.make_room(*pose[:2])
        return compose(self._start, pose)

    def trajectory(self) -> Poses | None:
        """The inner one's, on the team's map."""
        poses = self.inner.trajectory()
        return None if poses is None else _composed(self._start, poses)

    def wants_redraw(self, drawn: Poses) -> bool:
        """That of the inner one, if it may ask."""
        back = relative(self._start, (0.0, 0.0, 0.0))
        return self._redraws and self.inner.wants_redraw(_composed(back, drawn))


def _composed(frame: Pose, poses: Poses) -> Poses:
    places = poses[:, :2] @ (1, 1j) * np.exp(1j * frame[2]) + complex(*frame[:2])
    headings = (poses[:, 2] + frame[2] + np.pi) % (2 * np.pi) - np.pi
    return np.column_stack((places.real, places.imag, headings))
