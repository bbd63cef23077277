"""The picture of an episode: the graph above, and below it a strip of forecast against truth."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.canvas import INK, MUTED, PAPER, Canvas, Colour, pygame, ramp
from .rules import DAY, WEEK, TravelRules
from .sites import Site
from .truth.presence import Presence

SIZE = (960, 640)
GRAPH = pygame.Rect(70, 55, 820, 240)
"""Where the nodes' centres may lie."""
STRIP = pygame.Rect(130, 362, 810, 200)
STRIP_MINUTES = 2
"""Minutes to a pixel of the strip, whose middle is now."""

PROBABILITY = ramp((232, 238, 245), (140, 186, 222), (33, 102, 172))
PERSON: Colour = (230, 110, 20)
ROBOT: Colour = (20, 140, 80)
EDGE: Colour = (196, 199, 204)
GAP: Colour = (150, 150, 150)
MAX_LABELLED = 24
"""Past this many nodes, names and numbers would cover each other."""
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class SiteSnapshot(NamedTuple):
    """An episode as it stands. `forecast` gives [node, minute], and `source` names the people."""

    node: int
    minute: int
    interactions: int
    forecast: Callable[[NDArray[np.int64]], NDArray[np.float64]]
    presence: Presence
    source: str


class SiteViewer:
    """Draws snapshots of episodes on one site.

    Attributes:
        points: [node, x or y]: where each node is in the picture, in pixels.
    """

    def __init__(self, site: Site, rules: TravelRules, mode: str | None, fps: float) -> None:
        self.site, self.rules, nodes = site, rules, len(site.names)
        self.canvas = Canvas(SIZE, "scoutgym", mode, fps)
        self.labelled = nodes <= MAX_LABELLED
        self.radius = 21 if self.labelled else int(np.clip(100 / nodes**0.5, 3, 14))
        self.points = _layout(self.site, 100 if self.labelled else 0)
        self._draw_background()
        self._background = self.canvas.surface.copy()

    def render(self, snapshot: SiteSnapshot) -> NDArray[np.uint8] | None:
        """Draw one robot's episode."""
        rules, (node, minute, interactions, _, presence, source) = self.rules, snapshot
        self.canvas.surface.blit(self._background, (0, 0))
        self._draw_nodes(snapshot)
        self._draw_strip(snapshot)
        if presence.gaps is not None:
            self.canvas.swatch(GAP, self._legend_end, "no record")
        weekday, time = divmod((rules.week_start + minute) % WEEK, DAY)
        self.canvas.status(
            f"day {(rules.week_start % DAY + minute) // DAY + 1}, {WEEKDAYS[weekday]} "
            f"{time // 60:02}:{time % 60:02}     {interactions:,} interactions     "
            f"at {self.site.names[node][:40]}     {source}"
        )
        return self.canvas.show()

    def close(self) -> None:
        """Close the window, if there is one."""
        self.canvas.close()

    def _draw_background(self) -> None:
        canvas, points, trips = self.canvas, self.points, self.rules.trips
        pull = np.zeros(len(points))  # how far down a node's edges lead: its name goes opposite
        for start, end in _edges(self.site):
            drop = points[end, 1] - points[start, 1]
            pull[[start, end]] += drop, -drop
            pygame.draw.aaline(canvas.surface, EDGE, points[start], points[end])
            if self.site.seconds is not None and self.labelled:
                middle = (points[start] + points[end]) / 2
                canvas.text(f"{trips[start, end]}", (middle[0], middle[1]), 16, MUTED, "center")
        if self.labelled:
            for node, (name, (x, y)) in enumerate(zip(self.site.names, points, strict=True)):
                offset = (self.radius + 15) * (-1 if pull[node] > 0 else 1)
                canvas.text(_shortened(name), (x, y + offset), 17, INK, "center")
                row = STRIP.top + (node + 0.5) * STRIP.height / len(points)
                size = min(17, 4 + STRIP.height // len(points))
                canvas.text(_shortened(name), (STRIP.left - 8, row), size, INK, "midright")
        y = STRIP.bottom + 35
        x = canvas.legend(PROBABILITY, (STRIP.left, y), "FreMEn's forecast: 0", "1")
        x = canvas.swatch(PERSON, (x + 10, y), "someone is there")
        self._legend_end = canvas.swatch(ROBOT, (x + 10, y), "the robot") + 10, y
        timed = "trips in minutes" if self.site.seconds is not None else "any move takes a minute"
        canvas.text(timed, (STRIP.right, y), 16, MUTED, "midright")

    def _draw_nodes(self, snapshot: SiteSnapshot) -> None:
        surface, radius = self.canvas.surface, self.radius
        now = np.array([min(snapshot.minute, self.rules.last_minute)])
        forecasts, occupied = snapshot.forecast(now)[:, 0], snapshot.presence.at(now)[:, 0]
        for x, y in self.points[~snapshot.presence.recorded(now)[:, 0]]:
            self.canvas.text("?", (x + 1.6 * radius, y - radius / 2), radius + 5, GAP, "center")
        for (x, y), probability, someone in zip(self.points, forecasts, occupied, strict=True):
            pygame.draw.aacircle(surface, MUTED, (x, y), radius)
            pygame.draw.aacircle(surface, PROBABILITY[int(255 * probability)], (x, y), radius - 1)
            if self.labelled:
                colour = PAPER if probability > 0.7 else INK
                self.canvas.text(f"{probability:.2f}", (x, y), 18, colour, "center")
            if someone:
                _draw_person(surface, x + 1.4 * radius, y - radius / 2, max(radius / 4, 2))
        pygame.draw.aacircle(surface, ROBOT, self.points[snapshot.node], radius + 6, 4)

    def _draw_strip(self, snapshot: SiteSnapshot) -> None:
        robot, minute, presence = snapshot.node, snapshot.minute, snapshot.presence
        rules, surface, nodes = self.rules, self.canvas.surface, len(self.points)
        minutes = minute + STRIP_MINUTES * (np.arange(STRIP.width) - STRIP.width // 2)
        inside = (minutes >= 0) & (minutes < rules.minutes)
        levels = (snapshot.forecast(minutes) * 255).astype(np.uint8)
        within = minutes.clip(0, rules.last_minute)
        truth = (presence.at(within) + 2 * ~presence.recorded(within)) * inside
        # Each node has a row of five bands: three of forecast, one of truth, and a gap.
        palette = [*PROBABILITY[:253].tolist(), GAP, PERSON, PAPER]
        bands = np.full((nodes, 5, STRIP.width), 255, np.uint8)
        bands[:, :3] = np.where(inside, np.minimum(levels, 252), 255)[:, None]
        bands[:, 3] = 255 - truth
        if nodes > MAX_LABELLED:  # a row is too thin for bands
            bands = np.where(truth, bands[:, 3], bands[:, 0])
        picture = pygame.image.frombytes(
            bands.tobytes(), (STRIP.width, bands.size // STRIP.width), "P"
        )
        picture.set_palette(palette)
        surface.blit(pygame.transform.scale(picture, STRIP.size), STRIP)

        for hour in range(-(-minutes[0] // 60), minutes[-1] // 60 + 1):
            # The log may start at any minute, so the ticks are placed by the local clock.
            local = hour + rules.week_start // 60
            x = STRIP.centerx + (60 * hour - rules.week_start % 60 - minute) // STRIP_MINUTES
            if local % 3 == 0 and STRIP.left + 15 < x < STRIP.right - 15:
                pygame.draw.line(surface, MUTED, (x, STRIP.bottom - 2), (x, STRIP.bottom + 3))
                self.canvas.text(f"{local % 24:02}:00", (x, STRIP.bottom + 6), 16, MUTED, "midtop")
        pygame.draw.line(surface, INK, (STRIP.centerx, STRIP.top - 4), STRIP.midbottom)
        self.canvas.text("now", (STRIP.centerx, STRIP.top - 5), 16, INK, "midbottom")
        row = STRIP.top + (robot + 0.4) * STRIP.height / nodes
        pygame.draw.aacircle(surface, ROBOT, (STRIP.centerx, row), 5)


def _draw_person(surface: pygame.Surface, x: float, y: float, size: float) -> None:
    corners: Any = {"border_top_left_radius": 99, "border_top_right_radius": 99}
    pygame.draw.rect(surface, PERSON, (x - 1.5 * size, y, 3 * size + 1, 2 * size), **corners)
    pygame.draw.aacircle(surface, PERSON, (x, y - size - 1), size)


def _shortened(name: str) -> str:
    return name if len(name) <= 16 else f"{name[:15]}…"


def _edges(site: Site) -> list[tuple[int, int]]:
    """All edges of a small complete graph, or the quickest that hold a site together."""
    if site.seconds is None:
        return list(combinations(range(len(site.names)), 2)) if len(site.names) <= 12 else []
    from scipy.sparse.csgraph import minimum_spanning_tree  # slow to import

    return list(zip(*minimum_spanning_tree(site.seconds + 1).nonzero(), strict=True))


def _layout(site: Site, spacing: float) -> NDArray[np.float64]:
    """The site's own positions stretched over GRAPH, or a ring; crowded nodes are pushed apart."""
    count = len(site.names)
    if site.positions is None:
        angles = np.linspace(-np.pi, np.pi, count, endpoint=False)
        points = np.c_[np.cos(angles), np.sin(angles)]
    else:
        points = site.positions * (1, -1)
        if np.ptp(points[:, 1]) > np.ptp(points[:, 0]):
            points = points[:, ::-1] * (-1, 1)  # a quarter turn lays the long side across
    extent = np.ptp(points, axis=0)
    shares = (points - points.min(axis=0) - extent / 2) / np.maximum(extent, 1e-9)
    if spacing and site.seconds is not None:  # real places cluster, so even them out a little
        shares[:, 0] = (
            shares[:, 0] + np.linspace(-0.5, 0.5, count)[shares[:, 0].argsort().argsort()]
        ) / 2
        shares[:, 1] *= 0.6
    points = GRAPH.center + shares * GRAPH.size
    if spacing:
        points += np.random.default_rng(0).normal(0, 0.01, points.shape)  # parts equal positions
        for _ in range(200):
            offsets = points[:, None] - points
            distances = np.linalg.norm(offsets, axis=2, keepdims=True) + 1e-9
            push = (np.maximum(spacing - distances, 0) * offsets / distances).sum(axis=1)
            points = np.clip(points + 0.25 * push, GRAPH.topleft, GRAPH.bottomright)
    return points
