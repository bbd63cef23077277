"""Which part of the floor the viewer's panels show, and drawing grids and robots there."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.canvas import INK, PAPER, Colour, picture_of, pygame
from ..geometry import BEAMS, CELL, Pose
from ..truth.coverage import SEEN, Coverage

WIDTH, HEIGHT = 440, 360
"""A panel's size in pixels."""
_SMALLEST_SCALE = 5.5  # pixels per metre, below which doors cannot be made out
_FOLLOWING_SCALE = 12.0
_BORDER, _WIDENING = 0.2, 2.0  # metres of solid rim; metres by which a view grows, so that it rests
_CONE, _SILENT_CONE, _ECHO = (40, 130, 230, 80), (40, 130, 230, 26), (15, 85, 190, 255)


@dataclass(frozen=True)
class Viewport:
    """The point at the centre of a panel, in metres, and the pixels per metre."""

    x: float
    y: float
    scale: float

    @classmethod
    def of(cls, low: ArrayLike, high: ArrayLike, robots: list[Pose], margin: float) -> "Viewport":
        """The view of a whole rectangle or, if that is too large, of its part around the robots."""
        low, high, panel = np.asarray(low), np.asarray(high), np.array([WIDTH, HEIGHT])
        scale, centre = min(panel / (high - low)), (low + high) / 2
        if scale < _SMALLEST_SCALE:
            places = np.array(robots)[:, :2]
            scale = min(_FOLLOWING_SCALE, *(panel / (np.ptp(places, axis=0) + 4 * margin)))
            half = np.minimum(panel / scale, high - low) / 2
            centre = np.clip(places.mean(axis=0), low + half, high - half)
        return cls(float(centre[0]), float(centre[1]), float(scale))

    def shows(self, pose: Pose, margin: float) -> bool:
        """Whether all within `margin` metres of `pose` is in the panel."""
        across, up = abs(pose[0] - self.x) + margin, abs(pose[1] - self.y) + margin
        return 2 * across * self.scale <= WIDTH and 2 * up * self.scale <= HEIGHT

    def pixels(self, points: ArrayLike, frame: Pose = (0.0, 0.0, 0.0)) -> list[list[float]]:
        """Where points, given relative to `frame`, lie in a panel."""
        cos, sin = math.cos(frame[2]), math.sin(frame[2])
        turned = np.asarray(points)[:, :2] @ [[cos, -sin], [-sin, -cos]]
        shifted = turned + np.array([frame[0] - self.x, self.y - frame[1]])
        return (shifted * self.scale + (WIDTH / 2, HEIGHT / 2)).tolist()

    def draw_cells(
        self, panel: pygame.Surface, cells: NDArray[np.uint8], side: float, colours: list[Colour]
    ) -> None:
        """Draw a grid whose corner is the origin. Shrinking averages, so thin walls show."""
        half = np.array([WIDTH, HEIGHT]) / (2 * self.scale)
        centre, limit = np.array([self.x, self.y]), cells.shape[::-1]
        left, bottom = np.clip((centre - half) // side, 0, limit).astype(int)
        right, top = np.clip((centre + half) // side + 1, 0, limit).astype(int)
        picture = picture_of(cells[bottom:top, left:right], colours)
        resize = pygame.transform.scale if side * self.scale >= 1 else pygame.transform.smoothscale
        size = [round(length * side * self.scale) for length in picture.get_size()]
        panel.blit(resize(picture, size), self.pixels([(left * side, top * side)])[0])

    def tint_seen(self, panel: pygame.Surface, coverage: Coverage, colour: Colour) -> None:
        """Tint the floor that has been in sight."""
        samples, shift = coverage.samples, coverage.shift - coverage.margin
        x = self.x + (np.arange(WIDTH) + 0.5 - WIDTH / 2) / self.scale
        y = self.y - (np.arange(HEIGHT) + 0.5 - HEIGHT / 2) / self.scale
        rows, columns = ((each / coverage.sight.pitch + shift).astype(int) for each in (y, x))
        seen = samples.take(rows, 0, mode="clip").take(columns, 1, mode="clip") == SEEN
        tint = pygame.Surface((WIDTH, HEIGHT), depth=32)
        paint(tint, seen, np.array([(255, 255, 255), colour], np.uint8))
        panel.blit(tint, (0, 0), special_flags=pygame.BLEND_RGB_MULT)

    def draw_scan(self, panel: pygame.Surface, pose: Pose, ranges: ArrayLike, reach: float) -> None:
        """Draw a wedge for each reading (as a share of `reach`; NaN for none), and its echo."""
        radius = math.ceil(reach * self.scale) + 2
        layer = pygame.Surface((2 * radius, 2 * radius), pygame.SRCALPHA)
        ranges = np.asarray(ranges)
        edges = (-0.44, 0, 0.44) if len(ranges) <= BEAMS else (-0.5, 0.5)  # a lidar's rays join up
        angles = pose[2] + math.tau / len(ranges) * (np.arange(len(ranges))[:, None] + edges)
        rays = np.stack([np.cos(angles), -np.sin(angles)], axis=-1)
        arcs = radius + rays * (reach * self.scale * ranges)[:, None, None]
        for arc, reading in zip(arcs.tolist(), ranges.tolist(), strict=True):
            if reading >= 1:
                pygame.draw.polygon(layer, _SILENT_CONE, [(radius, radius), *arc])
            elif reading < 1:
                pygame.draw.polygon(layer, _CONE, [(radius, radius), *arc])
                pygame.draw.lines(layer, _ECHO, False, arc, 2)
        panel.blit(layer, layer.get_rect(center=self.pixels([pose])[0]))

    def draw_body(self, panel: pygame.Surface, pose: Pose, radius: float, colour: Colour) -> None:
        """Draw a disc with a stroke for its heading."""
        radius = max(radius, 4 / self.scale)
        centre, nose = self.pixels([(0, 0), (1.6 * radius, 0)], pose)
        pygame.draw.circle(panel, PAPER, centre, radius * self.scale + 1)
        pygame.draw.circle(panel, colour, centre, radius * self.scale)
        pygame.draw.line(panel, INK, centre, nose, 2)


def mapped_bounds(
    size: ArrayLike, true: list[Pose], believed: NDArray[np.float64], reach: float
) -> tuple[tuple[float, ...], ...]:
    """The corners of a rectangle that holds a building, and all of it as the robot has mapped it.

    Each scan is drawn where the robot believed itself to be, in the frame of the first true pose.
    """
    poses, corners = np.array(true), np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])[:, None]
    in_range = np.clip(poses[:, :2] + reach * corners, 0, size) - poses[:, :2]
    drawn = in_range @ (1, 1j) * np.exp(1j * (believed[:, 2] - poses[:, 2]))
    drawn = (drawn + believed[:, :2] @ (1, 1j)).ravel() * np.exp(1j * poses[0, 2])
    drawn = np.c_[drawn.real, drawn.imag] + poses[0, :2]
    beyond = np.array([-drawn.min(axis=0), drawn.max(axis=0) - size])
    below, above = np.ceil((beyond - _BORDER).clip(0) / _WIDENING) * _WIDENING
    return tuple(-below), tuple(size + above)


class MapProjection:
    """The cell of the robot's map under each pixel of a panel."""

    def __init__(self, view: Viewport, corner: Pose, shape: tuple[int, ...]) -> None:
        """`corner` is the pose of the map's lower-left corner in the view's frame."""
        per_pixel = 1 / (view.scale * CELL)
        x = (view.x - corner[0]) / CELL + (
            np.arange(WIDTH, dtype="f4") + 0.5 - WIDTH / 2
        ) * per_pixel
        y = (view.y - corner[1]) / CELL - (
            np.arange(HEIGHT, dtype="f4") + 0.5 - HEIGHT / 2
        ) * per_pixel
        cos, sin = math.cos(corner[2]), math.sin(corner[2])
        # Beyond the map a pixel takes the nearest cell of its rim, which no scan ever reaches.
        rows = (cos * y[:, None] - sin * x).clip(0, shape[0] - 1).astype(np.int32)
        columns = (sin * y[:, None] + cos * x).clip(0, shape[1] - 1).astype(np.int32)
        self._cells = (rows * shape[1] + columns).astype(np.intp)

    def sample(self, layer: NDArray[Any]) -> NDArray[Any]:
        """A layer of the map, pixel by pixel."""
        return layer.take(self._cells, mode="wrap")  # the quickest mode; no index needs it


def paint(panel: pygame.Surface, levels: NDArray[Any], palette: NDArray[np.uint8]) -> None:
    """Fill a panel with the colours of its pixels' `levels`, from 0 to 255."""
    picture = pygame.image.frombuffer(levels.astype(np.uint8).data, (WIDTH, HEIGHT), "P")
    picture.set_palette(palette.tolist())
    panel.blit(picture, (0, 0))
