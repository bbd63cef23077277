"""The paper's figure 4: the world, the model, the confidence and the utility, side by side."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from ...common.canvas import INK, MUTED, PAPER, STATUS_HEIGHT, Canvas, Colour, label, pygame, ramp
from ..episodes.step import current_goal
from ..geometry import CELL, Pose, compose, pose_of, relative
from ..mapping import saturation
from ..settings import ARRIVAL_RADIUS
from ..truth.people import WALKER_RADIUS
from ..utility import METRE, GoalUtility, Utility
from .panels import HEIGHT, WIDTH, MapProjection, View, paint

if TYPE_CHECKING:
    from ..base import SonarEnv
    from ..episodes.simulation import Simulation

_FLOOR, _WALL, _SOFT, _UNKNOWN = (255, 255, 255), (52, 58, 70), (232, 150, 70), (150, 154, 162)
_ROBOT, _ESTIMATE, _PERSON, _GOAL = (220, 50, 47), (150, 70, 200), (0, 150, 136), (30, 160, 60)
_MODEL = ramp((255, 255, 255), (172, 176, 184), (20, 22, 28))
_CONFIDENCE = ramp((16, 22, 44), (30, 110, 160), (225, 245, 235))
_UTILITY = ramp((50, 20, 90), (190, 55, 100), (250, 150, 50), (252, 245, 170))
_UTILITY[0] = _WALL

_MID_UTILITY = 8.0  # metres from a goal at the middle of the ramp
_MOST_UPDATES = 20  # beyond which planning afresh is quicker

_GAP, _HEADER = 10, 26
_SIZE = (2 * WIDTH + 3 * _GAP, 2 * (HEIGHT + _HEADER) + _GAP + STATUS_HEIGHT)


class SonarViewer:
    """Draws an env. With no simulation behind it, as on a real robot, it draws the belief alone.

    All four panels show the same part of the floor, so the map is turned to match the building.
    The utility is planned from the env's map, whichever policy is driving.
    """

    def __init__(self, env: "SonarEnv") -> None:
        self.env = env
        self.simulation: Simulation | None = getattr(env, "simulation", None)
        self.canvas = Canvas(_SIZE, "scoutgym", env.render_mode, env.metadata["render_fps"])
        self._panels = [
            self.canvas.surface.subsurface(x, y, WIDTH, HEIGHT)
            for y in (_HEADER, 2 * _HEADER + HEIGHT)
            for x in (_GAP, 2 * _GAP + WIDTH)
        ]
        self._ground = pygame.Surface((WIDTH, HEIGHT), depth=32)  # the floor plan and the paths
        self._view = View(0, 0, 1)
        self._scene: tuple[object, object] = (None, None)
        self._steps_drawn = 0
        self._projected: tuple[object, MapProjection] | None = None
        utility = GoalUtility if env.task == "navigate" else Utility
        self._utility = utility(env.map, env.body.radius)
        self._followed: tuple[object, int] = (None, 0)
        self._draw_headers()

    def render(self) -> NDArray[np.uint8] | None:
        """Draw a frame."""
        env, simulation = self.env, self.simulation
        if not env.trail:
            raise ResetNeeded("Call reset() before render().")
        start = simulation.episode.rules.start if simulation else (0.0, 0.0, 0.0)
        estimate = compose(start, env.belief.pose)
        pose = pose_of(simulation.episode.world.pose) if simulation else estimate
        self._aim(pose)
        self._extend_paths(start)
        self._draw_world(pose)
        self._follow_map()
        self._draw_belief(start)
        for panel in self._panels:
            if env.task == "navigate" and simulation:
                goal = self._view.pixels([current_goal(simulation.episode)])[0]
                pygame.draw.circle(panel, _GOAL, goal, max(ARRIVAL_RADIUS * self._view.scale, 6), 3)
            truthful = panel is self._panels[0] and simulation
            body = (
                (pose, env.body.radius, _ROBOT)
                if truthful
                else (estimate, env.body.radius, _ESTIMATE)
            )
            self._view.draw_body(panel, *body)
            pygame.draw.rect(panel, MUTED, panel.get_rect(), 1)
        self.canvas.status("    ".join(self._status()))
        return self.canvas.show()

    def close(self) -> None:
        """Close the window."""
        self.canvas.close()

    def _aim(self, pose: Pose) -> None:
        """Choose the view, and start the ground afresh if it, the episode or the plan changed."""
        env, simulation, reach = self.env, self.simulation, self.env.map_settings.reach
        trail, building = env.trail, simulation.building if simulation else None
        fresh = trail is not self._scene[0] or building is not self._scene[1]
        if not fresh and self._view.shows(pose, reach):
            return
        if building:
            size = np.multiply(building.cells.shape[::-1], building.terrain.resolution)
            view = View.of((0, 0), size, pose)
        else:
            places = np.array(trail)[:, :2]
            view = View.of(places.min(axis=0) - 2 * reach, places.max(axis=0) + 2 * reach, pose)
        if not fresh and view == self._view:
            return
        self._view, self._scene, self._steps_drawn = view, (trail, building), 0
        self._ground.fill(_WALL if building else _FLOOR)
        if building:
            colours = [_FLOOR, _WALL, _SOFT, _UNKNOWN]
            view.draw_cells(self._ground, building.cells, building.terrain.resolution, colours)
        self._draw_scale()

    def _extend_paths(self, start: Pose) -> None:
        since = max(self._steps_drawn - 1, 0)
        believed, true = self.env.trail[since:], getattr(self.env, "true_trail", [])[since:]
        self._steps_drawn = len(self.env.trail)
        # Where the estimate is right, the true path covers it.
        if len(believed) > 1:
            pygame.draw.lines(self._ground, _ESTIMATE, False, self._view.pixels(believed, start))
        if len(true) > 1:
            pygame.draw.lines(self._ground, _ROBOT, False, self._view.pixels(true), 2)

    def _draw_world(self, pose: Pose) -> None:
        panel, knowledge = self._panels[0], self.env.belief.knowledge
        panel.blit(self._ground, (0, 0))
        ranges = np.where(knowledge.measured > 0, knowledge.sonar, np.nan)
        self._view.draw_scan(panel, pose, ranges, self.env.map_settings.reach)
        if self.simulation:
            for person in self.simulation.episode.world.walkers.tolist():
                self._view.draw_body(panel, person, WALKER_RADIUS, _PERSON)

    def _draw_belief(self, start: Pose) -> None:
        grid, corner = self.env.map.grid, compose(start, (*self.env.map.origin, 0.0))
        layout = (self._view, corner, grid.model.shape)
        if self._projected is None or self._projected[0] != layout:
            self._projected = layout, MapProjection(*layout)
        sample, planner = self._projected[1].sample, self._utility.planner
        evidence = sample(grid.evidence)
        paint(self._panels[1], sample(grid.model) * 255, _MODEL)
        paint(self._panels[2], np.minimum(evidence * saturation(grid), 255), _CONFIDENCE)
        planner.propagate()
        # A fixed scale that never runs out. Level 0 is kept for what no scan has reached.
        middle = METRE * (_MID_UTILITY + (self.simulation.shortest_path if self.simulation else 0))
        utility = 1 + 254 * middle / (middle + sample(planner.value).astype(np.float32))
        paint(self._panels[3], utility * (evidence > 0), _UTILITY)

    def _follow_map(self) -> None:
        """Bring the utility up to date with the scans since the last frame."""
        trail, (followed, steps) = self.env.trail, self._followed
        if self._set_goal() or trail is not followed or len(trail) - steps > _MOST_UPDATES:
            self._utility.rebuild()
        else:
            for x, y, _ in trail[steps:]:
                self._utility.update(x, y)
        self._followed = trail, len(trail)

    def _set_goal(self) -> bool:
        """Aim the utility at the goal, if there is one. Says whether that changed it."""
        utility, episode = self._utility, self.simulation and self.simulation.episode
        if not (isinstance(utility, GoalUtility) and episode):
            return False
        # A goal beyond the map is drawn toward its rim: `aim` would grow the env's own map.
        low = np.add(utility.map.origin, 2 * CELL)
        high = low + (np.array(utility.map.model.shape[::-1]) - 4) * CELL
        x, y = np.clip(relative(episode.rules.start, current_goal(episode))[:2], low, high).tolist()
        changed = utility.goal != (x, y)
        utility.goal, utility.tolerance = (x, y), ARRIVAL_RADIUS
        return changed

    def _draw_headers(self) -> None:
        canvas = self.canvas
        titles = ("World" if self.simulation else "Sonar", "Model", "Confidence", "Utility")
        world, model, confidence, utility = (
            (canvas.text(title, (x, y - 12), 22, INK, "midleft").right + 14, y - 12)
            for title, (x, y) in zip(titles, (p.get_offset() for p in self._panels), strict=True)
        )
        keys: dict[str, Colour] = {"estimate": _ESTIMATE}
        if self.simulation:
            keys = {"robot": _ROBOT, **keys, "soft furniture": _SOFT}
            keys |= {"person": _PERSON} if self.simulation.settings.people else {}
            keys |= {"goal": _GOAL} if self.env.task == "navigate" else {}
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

    def _status(self) -> list[str]:
        step = f"step {len(self.env.trail) - 1}"
        if not self.simulation:
            x, y, heading = self.env.belief.pose
            return [step, f"x {x:.2f} m", f"y {y:.2f} m", f"heading {math.degrees(heading):.0f}°"]
        episode = self.simulation.episode
        tally: Any = episode.tally[0]
        error = math.dist(
            compose(episode.rules.start, self.env.belief.pose)[:2], episode.world.pose[:2]
        )
        return [
            step,
            f"time {tally['time']:.0f} s",
            f"coverage {tally['seen'] / episode.coverage.total:.1%}",
            f"driven {tally['distance']:.1f} m",
            f"collisions {tally['collisions']}",
            f"pose error {error:.2f} m",
            self.simulation.building.plan.name[:30],
        ]
