"""The picture of an episode: the graph above, and below it strips of forecast against truth."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..common.canvas import INK, MUTED, PAPER, Canvas, Colour, pygame, ramp
from .rules import DAY, WEEK, TravelRules
from .sites import Site
from .truth.presence import Presence

MAX_NAMED = 14
"""Past this many nodes the picture is larger, and the graph shows their indices, not names."""
MAX_ROWS = 120
"""Past this many nodes, the strips show those nearest to the robot."""
STRIP_MINUTES = 1620
"""What a strip spans. Its middle is now."""

PROBABILITY = ramp((232, 238, 245), (140, 186, 222), (33, 102, 172))
PERSON: Colour = (230, 110, 20)
ROBOT: Colour = (20, 140, 80)
EDGE: Colour = (196, 199, 204)
INDEX: Colour = (33, 102, 172)
GAP: Colour = (150, 150, 150)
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
        area: that of the graph, which can be made `taller`.
    """

    def __init__(
        self, site: Site, rules: TravelRules, mode: str | None, fps: float, taller: int = 0
    ) -> None:
        self.site, self.rules, nodes = site, rules, len(site.names)
        self.named, rows = nodes <= MAX_NAMED, min(nodes, MAX_ROWS)
        if self.named:
            width, self.radius, graph = 960, 21, pygame.Rect(70, 55, 820, 240)
            self._strips, self._row_height = [pygame.Rect(130, 362, 810, 200)], 200 / nodes
        else:
            width, graph = 1280, pygame.Rect(35, 35, 1200, 340)
            self.radius, columns = int(np.clip(150 / nodes**0.5, 3, 14)), -(-rows // 30)
            pitch, self._row_height = (width - 8) // columns, 14
            size = pitch - 160, 14 * -(-rows // columns)
            self._strips = [pygame.Rect((162 + pitch * n, 426), size) for n in range(columns)]
        self.area = graph.inflate(0, taller).move(0, taller // 2)
        self._strips = [strip.move(0, taller) for strip in self._strips]
        self.canvas = Canvas((width, self._strips[0].bottom + 78), "scoutgym", mode, fps)
        self._draw_graph()
        self._draw_legend()
        self._background = self.canvas.surface.copy()

    def render(self, snapshot: SiteSnapshot) -> NDArray[np.uint8] | None:
        """Draw one robot's episode."""
        rules, (node, minute, interactions, _, presence, source) = self.rules, snapshot
        self.canvas.surface.blit(self._background, (0, 0))
        self._draw_nodes(snapshot)
        self._draw_strips(snapshot)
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

    def _draw_graph(self) -> None:
        self.points = _layout(self.site, self.area, 100 if self.named else 3.1 * self.radius)
        canvas, points, trips = self.canvas, self.points, self.rules.trips
        pull = np.zeros(len(points))  # how far down a node's edges lead: its name goes opposite
        for start, end in _edges(self.site):
            drop = points[end, 1] - points[start, 1]
            pull[[start, end]] += drop, -drop
            pygame.draw.aaline(canvas.surface, EDGE, points[start], points[end])
            if self.site.seconds is not None and self.named:
                middle = (points[start] + points[end]) / 2
                canvas.text(f"{trips[start, end]}", (middle[0], middle[1]), 16, MUTED, "center")
        for node, (x, y) in enumerate(points if self.named else ()):
            offset = (self.radius + 15) * (-1 if pull[node] > 0 else 1)
            canvas.text(shortened(self.site.names[node], 16), (x, y + offset), 17, INK, "center")

    def _draw_legend(self) -> None:
        canvas, points = self.canvas, self.points
        left, right, y = self._strips[0].left, self._strips[-1].right, self._strips[0].bottom + 35
        x = canvas.legend(PROBABILITY, (left, y), "FreMEn's forecast: 0", "1")
        x = canvas.swatch(PERSON, (x + 10, y), "someone is there")
        self._legend_end = canvas.swatch(ROBOT, (x + 10, y), "the robot") + 10, y
        note = "trips in minutes" if self.named else "a node's number is its action"
        note = "any move takes a minute" if self.site.seconds is None else note
        note = f"the {MAX_ROWS} nodes nearest to the robot" if len(points) > MAX_ROWS else note
        canvas.text(note, (right, y), 16, MUTED, "midright")

    def _draw_nodes(self, snapshot: SiteSnapshot) -> None:
        surface, radius = self.canvas.surface, self.radius
        now = np.array([min(snapshot.minute, self.rules.last_minute)])
        forecasts, occupied = snapshot.forecast(now)[:, 0], snapshot.presence.at(now)[:, 0]
        for x, y in self.points[~snapshot.presence.recorded(now)[:, 0]]:
            self.canvas.text("?", (x + 1.6 * radius, y - radius / 2), radius + 5, GAP, "center")
        for node, ((x, y), probability) in enumerate(zip(self.points, forecasts, strict=True)):
            pygame.draw.aacircle(surface, MUTED, (x, y), radius)
            pygame.draw.aacircle(surface, PROBABILITY[int(255 * probability)], (x, y), radius - 1)
            if radius >= 10:
                text, size = (f"{probability:.2f}", 18) if self.named else (str(node), radius + 4)
                self.canvas.text(text, (x, y), size, PAPER if probability > 0.7 else INK, "center")
        for x, y in self.points[occupied]:
            _draw_person(surface, x + 1.4 * radius, y - radius / 2, max(radius / 4, 2))
        pygame.draw.aacircle(surface, ROBOT, self.points[snapshot.node], radius + 6, 4)

    def _draw_strips(self, snapshot: SiteSnapshot) -> None:
        robot, presence, canvas = snapshot.node, snapshot.presence, self.canvas
        rules, width = self.rules, self._strips[0].width
        minutes = snapshot.minute + (np.arange(width) - width // 2) * STRIP_MINUTES // width
        inside = (minutes >= 0) & (minutes < rules.minutes)
        levels = (snapshot.forecast(minutes) * 255).astype(np.uint8)
        within = minutes.clip(0, rules.last_minute)
        truth = (presence.at(within) + 2 * ~presence.recorded(within)) * inside
        # Each node has a row of five bands: three of forecast, one of truth, and a gap.
        palette = [*PROBABILITY[:253].tolist(), GAP, PERSON, PAPER]
        bands = np.full((len(levels), 5, width), 255, np.uint8)
        bands[:, :3] = np.where(inside, np.minimum(levels, 252), 255)[:, None]
        bands[:, 3] = 255 - truth
        others = np.arange(len(levels)) != robot
        shown = np.sort((rules.trips[robot] * others).argsort(kind="stable")[:MAX_ROWS])
        for strip, nodes in zip(
            self._strips, np.array_split(shown, len(self._strips)), strict=True
        ):
            picture = pygame.image.frombytes(bands[nodes].tobytes(), (width, 5 * len(nodes)), "P")
            picture.set_palette(palette)
            size = width, round(len(nodes) * self._row_height)
            canvas.surface.blit(pygame.transform.scale(picture, size), strip)
            self._draw_clock(strip, snapshot.minute)
            for row, node in enumerate(nodes):
                y, name = strip.top + (row + 0.4) * self._row_height, self.site.names[node]
                colour, size = ROBOT if node == robot else INK, 17 if self.named else 15
                at = strip.left - (8 if self.named else 30), y
                canvas.text(shortened(name, 16 if self.named else 20), at, size, colour, "midright")
                if not self.named:
                    canvas.text(str(node), (strip.left - 4, y), size, INDEX, "midright")
                if node == robot:
                    pygame.draw.aacircle(canvas.surface, ROBOT, (strip.centerx, y), 5)

    def _draw_clock(self, strip: pygame.Rect, minute: int) -> None:
        surface, step = self.canvas.surface, 180 if strip.width > 400 else 360
        local = minute + self.rules.week_start  # a log may start at any minute
        for tick in range(
            local - local % step - STRIP_MINUTES // 2 // step * step, local + DAY, step
        ):
            x = strip.centerx + (tick - local) * strip.width // STRIP_MINUTES
            if strip.left + 15 < x < strip.right - 15:
                pygame.draw.line(surface, MUTED, (x, strip.bottom - 2), (x, strip.bottom + 3))
                at, size = (x, strip.bottom + 6), 14 + 2 * (strip.width > 200)
                self.canvas.text(f"{tick % DAY // 60:02}:00", at, size, MUTED, "midtop")
        pygame.draw.line(surface, INK, (strip.centerx, strip.top - 4), strip.midbottom)
        self.canvas.text("now", (strip.centerx, strip.top - 5), 16, INK, "midbottom")


def _draw_person(surface: pygame.Surface, x: float, y: float, size: float) -> None:
    corners: Any = {"border_top_left_radius": 99, "border_top_right_radius": 99}
    pygame.draw.rect(surface, PERSON, (x - 1.5 * size, y, 3 * size + 1, 2 * size), **corners)
    pygame.draw.aacircle(surface, PERSON, (x, y - size - 1), size)


def shortened(name: str, most: int) -> str:
    """Names often differ only at their ends, so the middle goes."""
    return name if len(name) <= most else f"{name[: most - 6]}…{name[-5:]}"


def _edges(site: Site) -> list[tuple[int, int]]:
    """All edges of a small complete graph, or the quickest that hold a site together."""
    if site.seconds is None:
        return list(combinations(range(len(site.names)), 2)) if len(site.names) <= 12 else []
    from scipy.sparse.csgraph import minimum_spanning_tree  # slow to import

    return list(zip(*minimum_spanning_tree(site.seconds + 1).nonzero(), strict=True))


def _layout(site: Site, area: pygame.Rect, spacing: float) -> NDArray[np.float64]:
    """The site's positions stretched over `area`, with crowded nodes pushed `spacing` apart.

    Without positions, a few nodes form a ring, and more a grid.
    """
    from scipy.spatial import KDTree  # slow to import

    count = len(site.names)
    if site.positions is not None:
        points = site.positions * (1, -1)
        if np.ptp(points[:, 1]) > np.ptp(points[:, 0]):
            points = points[:, ::-1] * (-1, 1)  # a quarter turn lays the long side across
    elif count <= MAX_NAMED:
        angles = np.linspace(-np.pi, np.pi, count, endpoint=False)
        points = np.c_[np.cos(angles), np.sin(angles)]
    else:
        points = np.c_[np.divmod(np.arange(count), int(2 * count**0.5))[::-1]]
    extent = np.ptp(points, axis=0)
    shares = (points - points.min(axis=0) - extent / 2) / np.maximum(extent, 1e-9)
    if count <= MAX_NAMED and site.seconds is not None:  # real places cluster: even them out
        shares[:, 0] = (
            shares[:, 0] + np.linspace(-0.5, 0.5, count)[shares[:, 0].argsort().argsort()]
        ) / 2
        shares[:, 1] *= 0.6
    points = area.center + shares * area.size
    points += np.random.default_rng(0).normal(0, 0.01, points.shape)  # parts equal positions
    for _ in range(200 if count <= MAX_NAMED else 600):
        one, other = KDTree(points).query_pairs(spacing, output_type="ndarray").T
        offsets = points[one] - points[other]
        distances = np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-9
        push = 0.25 * offsets * (spacing / distances - 1)
        np.add.at(points, np.r_[one, other], np.r_[push, -push])
        points = points.clip(area.topleft, area.bottomright)
    return points
