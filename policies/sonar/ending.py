"""Telling, from a robot's belief alone, when its exploration is over. It suits any policy.

A frontier is no proof of more floor, since lost echoes leave some behind walls for good. Nor is
its absence proof of none, since a door can look shut. So the robot is given time to try.
"""

import numpy as np
from scipy import ndimage

from ...envs.sonar.belief.robot import BeliefView
from ...envs.sonar.worlds.masks import disc, grow

_NEWS = 2.0  # square metres
_PATIENCE, _PER_SQUARE_METRE = 45, 0.1  # steps; in a larger building, the next room is farther
_PASSABLE, _ENTERABLE = 0.55, 0.35  # levels of M
_FAINT = 2.0  # cumulative confidence
_TRIED, _SLIVER = 9, 30  # cells around each step; cells of frontier


class Ending:
    """Watches a robot's map grow."""

    def __init__(self, belief: BeliefView) -> None:
        self.belief = belief
        self._area, self._quiet = 0.0, 0

    def reason(self) -> str | None:
        """Why to stop now, as a sentence, or None. Call it once after each step."""
        area = self.belief.map.known_area
        self._quiet += 1
        if area > self._area + _NEWS:
            self._area, self._quiet = area, 0
        self._area = min(self._area, area)  # a map that is redrawn can shrink
        patience = _PATIENCE + _PER_SQUARE_METRE * area
        if self._quiet < patience:
            return None
        if not self._has_frontier():
            return "Nothing is left to explore."
        if self._quiet < 1.5 * patience:
            return None
        return f"Nothing is left to explore that it could reach in the last {self._quiet} steps."

    def _has_frontier(self) -> bool:
        """Whether some floor that the robot has not been near is faintly known, and in reach."""
        map = self.belief.map
        model, confidence = map.unpacked(map.grid.cells)
        visited = np.zeros(map.shape, bool)
        for x, y, _ in self.belief.track.tolist():
            visited[map.cell(x, y)] = True
        parts, _ = ndimage.label((model < _PASSABLE) & (confidence > 0))  # type: ignore
        frontier = np.isin(parts, parts[visited]) & (model < _ENTERABLE)
        frontier &= (confidence < _FAINT) | grow(confidence == 0, disc(1, touching=False))
        frontier &= ~grow(visited, disc(_TRIED, touching=False))
        pieces, _ = ndimage.label(frontier, np.ones((3, 3)))  # type: ignore
        return bool(np.bincount(pieces[frontier], minlength=1).max() >= _SLIVER)
