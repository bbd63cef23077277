"""The map that a policy plans on."""

import math

import numpy as np

from ..belief.robot import BeliefView
from ..belief.scans import Scan
from ..geometry import Pose
from ..mapping import MapSettings, SonarMap, Version
from ..observation import Observation, observed_pose


class FollowedMap(SonarMap):
    """A working copy of the robot's map, which a planner may grow toward a distant goal.

    Observations can also come from another env than `belief`'s, as in a batch or a tree search, or
    be changed by a wrapper. From the first such one until `reset`, it maps them itself.

    Attributes:
        pose, scan: the estimated pose at the last observation, and its scan.
        gain: the square metres of confidence that it brought.
    """

    spare = 32  # each growth costs a whole new plan

    def __init__(self, settings: MapSettings, belief: BeliefView | None = None) -> None:
        self.belief = belief
        super().__init__(settings)

    def reset(self) -> None:
        """Forget everything."""
        super().reset()
        self.pose: Pose = (0.0, 0.0, 0.0)
        self.scan = self.settings.new_scan()
        self.gain, self._source, self._copied = 0.0, self.belief, Version()

    def see(self, observation: Observation) -> None:
        """Take in an observation."""
        sensed = observation[self.settings.key], observation["measured"]
        self.pose, self.scan = observed_pose(observation), self.settings.scan_of(*sensed)
        if self._source and self._comes_from(self._source):
            self._copy(self._source)
            self.gain, self._last = self._source.gain, self.pose
        else:
            collided = bool(observation["collision"][0])
            self._source, self.gain = None, self.update(self.pose, *sensed, collided)

    @property
    def is_copy(self) -> bool:
        """Whether it still follows the belief's map."""
        return self._source is not None

    def last_scans(self) -> list[tuple[Pose, Scan]]:
        """The robot's own, and those of any team-mates that share its map."""
        mates = (
            zip(self._source.mates, self._source.mates_scans, strict=True) if self._source else ()
        )
        return [(self.pose, self.scan), *mates]

    def sharp_scan(self) -> Scan | None:
        """The last scan as a prior map sharpens it, if the robot knows where it is in one."""
        return self._source.sharp_scan if self._source and self._source.frame else None

    def _comes_from(self, belief: BeliefView) -> bool:
        is_same_scan = np.array_equal(belief.scan.ranges, self.scan.ranges)
        return is_same_scan and math.dist(belief.pose[:2], self.pose[:2]) < 0.01

    def _copy(self, belief: BeliefView) -> None:
        source, own, before = belief.map.grid, self._grid.ledger, self._copied
        places, self._copied = belief.map.scans_since(before), belief.map.version
        if places is None or source.ledger["decay_scale"] < own["decay_scale"]:
            extent = belief.landmarks
            own["revision"] += before.scans and before.revision != self._copied.revision
            self._grid.cells[...], self.redrawing = (
                0,
                belief.map.redrawing if before.scans else None,
            )
            self._paste(belief, extent.min(axis=0).tolist(), extent.max(axis=0).tolist())
        for place in places or ():
            self._paste(belief, place, place)
        for name in ("scans", "decay_scale", "journal"):
            own[name] = source.ledger[name]

    def _paste(self, belief: BeliefView, low: list[float], high: list[float]) -> None:
        """Copy all that scans between two corners can have changed."""
        self.make_room(*low)
        self.make_room(*high)
        target, source = (
            tuple(
                slice(first - self.settings.span, last + self.settings.span)
                for first, last in zip(map.cell(*low), map.cell(*high), strict=True)
            )
            for map in (self, belief.map)
        )
        self._grid.cells[target] = belief.map.grid.cells[source]
