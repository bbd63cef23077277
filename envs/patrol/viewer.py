"""The interaction envs' picture, with the building in place of the graph."""

import math
from typing import Any

import numpy as np

from ..common.canvas import INK, MUTED, PAPER, picture_of, pygame
from ..interaction.rules import TravelRules
from ..interaction.sites import Site
from ..interaction.viewer import SiteSnapshot, SiteViewer, shortened
from ..sonar.geometry import Pose, relative
from ..sonar.worlds import FREE, FloorPlan

_CELLS = [(255, 255, 255), (52, 58, 70), (232, 190, 150), (205, 208, 214)]
_BODY = (220, 50, 47)
_TALLER, _FPS = 260, 30


class PatrolViewer(SiteViewer):
    """Each stop shows its forecast, where it lies in the building."""

    def __init__(self, plan: FloorPlan, site: Site, rules: TravelRules, mode: str | None) -> None:
        self._plan = plan
        self.follow(None, [], 0, 0)
        super().__init__(site, rules, mode, _FPS, _TALLER)

    def follow(self, pose: Pose | None, trail: list[Pose], trips: int, failed: int) -> None:
        """Note where the robot is, which is None while it is lost, and how it got there."""
        self._robot, self._trail = pose, trail
        self._note = f"{trips:,} trips, {failed:,} failed" + ", lost" * (pose is None)

    def _draw_graph(self) -> None:
        cells, area = self._plan.cells, self.area.inflate(40, 40)
        floor = np.argwhere(cells == FREE)
        low, high = np.maximum(floor.min(axis=0) - 3, 0), floor.max(axis=0) + 4
        shown = cells[low[0] : high[0], low[1] : high[1]]
        # A quarter turn lays the long side across.
        self._is_turned = shown.shape[0] > shown.shape[1]
        picture = pygame.transform.rotate(picture_of(shown, _CELLS), 90 * self._is_turned)
        box = picture.get_rect().fit(area)
        self.canvas.surface.blit(pygame.transform.smoothscale(picture, box.size), box)
        self._middle, self._centre = low[::-1] + np.array(shown.shape[::-1]) / 2, box.center
        self._scale = box.width / picture.get_width()
        self.points, self.radius = self._pixels(self.site.positions), min(self.radius, 16)
        for name, (x, y) in zip(self.site.names, self.points, strict=True) if self.named else ():
            self.canvas.text(shortened(name, 16), (x, y + self.radius + 13), 16, INK, "center")

    def _pixels(self, points: Any) -> Any:
        plan = self._plan
        places = [relative(plan.origin, (point[0], point[1], 0.0))[:2] for point in points]
        x, y = ((np.array(places) / plan.resolution - self._middle) * self._scale).T
        return np.column_stack((-y, -x) if self._is_turned else (x, -y)) + self._centre

    def _draw_nodes(self, snapshot: SiteSnapshot) -> None:
        surface = self.canvas.surface
        if len(self._trail) > 1:
            pygame.draw.lines(surface, _BODY, False, self._pixels(self._trail).tolist(), 2)
        super()._draw_nodes(snapshot)
        if self._robot:
            x, y, heading = self._robot
            centre, ahead = self._pixels([(x, y), (x + math.cos(heading), y + math.sin(heading))])
            pygame.draw.aacircle(surface, PAPER, centre, 7)
            pygame.draw.aacircle(surface, _BODY, centre, 6)
            nose = centre + 10 * (ahead - centre) / math.dist(ahead, centre)
            pygame.draw.line(surface, INK, centre, nose, 2)
        self.canvas.text(self._note, (10, 12), 16, MUTED, "midleft")
