"""The paper's figure 4: the world, the model, the confidence and the utility, side by side."""

import math
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.canvas import INK, MUTED, PAPER, STATUS_HEIGHT, Canvas, Colour, label, pygame, ramp
from ..belief.cells import SATURATION
from ..belief.robot import BeliefView
from ..geometry import Pose, compose, relative
from ..settings import ARRIVAL_RADIUS
from ..truth.building import Building
from ..truth.coverage import Coverage
from ..truth.people import PERSON_RADIUS
from ..utility import METRE, Utility
from .colours import robot_colour
from .panels import HEIGHT, WIDTH, MapProjection, Viewport, mapped_bounds, paint
from .route import routes_of, shown_utility

_FLOOR, _WALL, _SOFT, _UNKNOWN = (255, 255, 255), (52, 58, 70), (232, 150, 70), (150, 154, 162)
_ESTIMATE, _PERSON, _GOAL = (150, 70, 200), (0, 150, 136), (30, 160, 60)
_SEEN, _ROUTE = (214, 240, 218), (0, 114, 178)
_MODEL = ramp((255, 255, 255), (172, 176, 184), (20, 22, 28))
_CONFIDENCE = ramp((16, 22, 44), (30, 110, 160), (225, 245, 235))
_UTILITY = ramp((50, 20, 90), (190, 55, 100), (250, 150, 50), (252, 245, 170))
_UTILITY[0] = _WALL

_MID_UTILITY = 8.0  # metres from a goal at the middle of the ramp

_GAP, _HEADER = 10, 26
_SIZE = (2 * WIDTH + 3 * _GAP, 2 * (HEIGHT + _HEADER) + _GAP + STATUS_HEIGHT)


class Snapshot(NamedTuple):
    """The truth at one step. Places are on the building's grid."""

    building: Building
    coverage: Coverage
    trails: list[list[Pose]]
    """Each robot's."""
    people: list[Pose]
    goal: tuple[float, float] | None
    info: dict[str, Any]


class SonarViewer:
    """Draws a robot's or a team's belief and, unless it is real, a snapshot of the truth.

    All four panels show the same part of the floor, so the map is turned to match the building.
    The utility is planned from the robot's map, whichever policy is driving.

    Attributes:
        policy: set it to the one that is driving, and its route is drawn over the world.
    """

    def __init__(self, team: list[BeliefView], truth: Snapshot | None, mode: str, fps: int) -> None:
        self.team, self.belief, self.canvas = team, team[0], Canvas(_SIZE, "scoutgym", mode, fps)
        self._panels = [
            self.canvas.surface.subsurface(x, y, WIDTH, HEIGHT)
            for y in (_HEADER, 2 * _HEADER + HEIGHT)
            for x in (_GAP, 2 * _GAP + WIDTH)
        ]
        self._ground = pygame.Surface((WIDTH, HEIGHT), depth=32)  # the floor plan and the paths
        self._view, self._steps_drawn = Viewport(0, 0, 1), 0
        self._scene: object = None
        self._projected: tuple[object, MapProjection] | None = None
        self._utility: Utility | None = None
        self.policy: Any = None
        self._draw_headers(truth)

    def render(self, truth: Snapshot | None) -> NDArray[np.uint8] | None:
        """Draw a frame."""
        belief, tracks = self.belief, [each.trajectory for each in self.team]
        start = truth.trails[0][0] if truth else (0.0, 0.0, 0.0)
        estimates = [compose(start, each.pose) for each in self.team]
        poses = [trail[-1] for trail in truth.trails] if truth else estimates
        self._aim(truth, np.concatenate(tracks), poses + estimates)
        self._extend_paths(start, tracks, truth.trails if truth else [])
        self._draw_world(poses, truth)
        goal = relative(start, (*truth.goal, 0.0)) if truth and truth.goal else None
        self._utility = utility = shown_utility(belief, goal, self._utility)
        self._draw_belief(start, utility, truth.info.get("shortest_path", 0) if truth else 0)
        self._draw_route(self._panels[3], utility.route(*belief.pose[:2]), start)
        for route in routes_of(self.policy):
            self._draw_route(self._panels[0], route, start)
        for panel in self._panels:
            if truth and truth.goal:
                ring = self._view.pixels([truth.goal])[0]
                pygame.draw.circle(panel, _GOAL, ring, max(ARRIVAL_RADIUS * self._view.scale, 6), 3)
            is_true = panel is self._panels[0] and truth
            for robot, place in enumerate(poses if is_true else estimates):
                colour = robot_colour(robot) if is_true else _ESTIMATE
                self._view.draw_body(panel, place, belief.body.radius, colour)
            pygame.draw.rect(panel, MUTED, panel.get_rect(), 1)
        step = f"step {len(tracks[0]) - 1}" + ", lost" * belief.lost
        self.canvas.status("    ".join([step, *self._status(truth)]))
        return self.canvas.show()

    def close(self) -> None:
        """Close the window."""
        self.canvas.close()

    def _aim(self, truth: Snapshot | None, track: NDArray[np.float64], robots: list[Pose]) -> None:
        """Choose the view, and start the ground afresh if it, the map or the plan is new."""
        building, reach = truth.building if truth else None, self.belief.map_settings.reach
        if truth:
            size = np.multiply(truth.building.terrain.codes.shape[::-1], truth.building.resolution)
            low, high = mapped_bounds(size, [*chain(*truth.trails)], track, reach)
        else:
            low, high = track[:, :2].min(axis=0) - 2 * reach, track[:, :2].max(axis=0) + 2 * reach
        scene = (building, self.belief.map.version.revision, truth and (low, high))
        if scene == self._scene and all(self._view.shows(robot, reach) for robot in robots):
            return
        view = Viewport.of(low, high, robots, reach)
        if scene == self._scene and view == self._view:
            return
        self._view, self._scene, self._steps_drawn = view, scene, 0
        self._ground.fill(_WALL if building else _FLOOR)
        if building:
            colours = [_FLOOR, _WALL, _SOFT, _UNKNOWN]
            view.draw_cells(self._ground, building.cells, building.resolution, colours)
        self._draw_scale()

    def _extend_paths(
        self, start: Pose, believed: list[NDArray[np.float64]], true: list[list[Pose]]
    ) -> None:
        since, self._steps_drawn = max(self._steps_drawn - 1, 0), len(believed[0])
        if self._steps_drawn <= since + 1:
            return
        # Where the estimate is right, the true path covers it.
        for track in believed:
            points = self._view.pixels(track[since:], start)
            pygame.draw.lines(self._ground, _ESTIMATE, False, points)
        for robot, trail in enumerate(true):
            points = self._view.pixels(trail[since:])
            pygame.draw.lines(self._ground, robot_colour(robot), False, points, 2)

    def _draw_world(self, poses: list[Pose], truth: Snapshot | None) -> None:
        panel = self._panels[0]
        panel.blit(self._ground, (0, 0))
        if truth:
            self._view.tint_seen(panel, truth.coverage, _SEEN)
        for pose, belief in zip(poses, self.team, strict=True):
            ranges, measured, reach = belief.scan
            self._view.draw_scan(panel, pose, np.where(measured > 0, ranges, np.nan), reach)
        for person in truth.people if truth else ():
            self._view.draw_body(panel, person, PERSON_RADIUS, _PERSON)

    def _draw_route(self, panel: pygame.Surface, route: Any, start: Pose) -> None:
        if route is not None and len(route) > 1:
            pygame.draw.lines(panel, _ROUTE, False, self._view.pixels(route, start), 2)

    def _draw_belief(self, start: Pose, plan: Utility, way_to_go: float) -> None:
        map = self.belief.map
        layout = (self._view, compose(start, (*map.origin, 0.0)), map.shape)
        if self._projected is None or self._projected[0] != layout:
            self._projected = layout, MapProjection(*layout)
        sample = self._projected[1].sample
        model, confidence = map.unpacked(sample(map.grid.cells))
        paint(self._panels[1], model * 255, _MODEL)
        paint(self._panels[2], np.minimum(confidence * (255 / SATURATION), 255), _CONFIDENCE)
        # A fixed scale that never runs out. Level 0 is kept for what no scan has reached.
        middle, costs = METRE * (_MID_UTILITY + way_to_go), sample(plan.planner.value)
        utility = 1 + 254 * middle / (middle + costs.astype(np.float32))
        paint(self._panels[3], utility * (confidence > 0), _UTILITY)

    def _draw_headers(self, truth: Snapshot | None) -> None:
        canvas = self.canvas
        titles = ("World" if truth else "Sonar", "Model", "Confidence", "Utility")
        world, model, confidence, utility = (
            (canvas.text(title, (x, y - 12), 22, INK, "midleft").right + 14, y - 12)
            for title, (x, y) in zip(titles, (p.get_offset() for p in self._panels), strict=True)
        )
        keys: dict[str, Colour] = {"estimate": _ESTIMATE, "route": _ROUTE}
        if truth:
            keys = {"robot": robot_colour(0), **keys, "seen": _SEEN, "soft": _SOFT}
            keys |= {"person": _PERSON} if truth.people else {}
            keys |= {"goal": _GOAL} if truth.goal else {}
        x, y = world
        for name, colour in keys.items():
            x = canvas.swatch(colour, (x, y), name)
        canvas.legend(_MODEL, model, "free", "robot cannot enter")
        canvas.legend(_CONFIDENCE, confidence, "none", "full")
        x = canvas.legend(_UTILITY[1:], utility, "low", "high")
        canvas.swatch(_WALL, (x, utility[1]), "unknown")

    def _draw_scale(self) -> None:
        metres = max((m for m in (1, 2, 5, 10) if m * self._view.scale <= 70), default=1)
        text, length = label(f"{metres} m", 16), round(metres * self._view.scale)
        box = self._ground.fill(PAPER, (4, HEIGHT - 18, length + text.get_width() + 12, 14))
        self._ground.fill(INK, (box.left + 4, box.centery - 1, length, 2))
        self._ground.blit(text, text.get_rect(midright=(box.right - 2, box.centery + 1)))

    def _status(self, truth: Snapshot | None) -> list[str]:
        if not truth:
            x, y, heading = self.belief.pose
            return [f"x {x:.2f} m", f"y {y:.2f} m", f"heading {math.degrees(heading):.0f}°"]
        return [
            f"time {truth.info['time']:.0f} s",
            f"coverage {truth.info['coverage']:.1%}",
            f"driven {truth.info['distance']:.1f} m",
            f"collisions {truth.info['collisions']}",
            f"pose error {truth.info['pose_error']:.2f} m",
            truth.building.plan.name[:30],
        ]
