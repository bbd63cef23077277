"""What the viewers share: a surface, its window, text, legends and a status line."""

import os
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# SDL would otherwise turn SIGTERM into a window event, and the process would not end.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")

import pygame

__all__ = ["Canvas", "Colour", "has_display", "label", "picture_of", "pygame", "ramp"]

Colour = tuple[int, int, int]
Point = tuple[float, float]

PAPER: Colour = (246, 246, 243)
INK: Colour = (32, 36, 44)
MUTED: Colour = (104, 110, 120)
STATUS_HEIGHT = 28
"""Pixels along the bottom that the status line takes."""


def has_display() -> bool:
    """Whether anyone could see a window. With no screen, SDL opens an invisible one."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in ("dummy", "offscreen")


def ramp(*colours: Colour) -> NDArray[np.uint8]:
    """256 colours that run evenly through `colours`: index it with a level from 0 to 255."""
    stops = np.linspace(0, 255, len(colours))
    channels = [np.interp(np.arange(256), stops, channel) for channel in zip(*colours, strict=True)]
    return np.stack(channels, axis=1).round().astype(np.uint8)


def picture_of(cells: NDArray[np.uint8], colours: list[Colour]) -> pygame.Surface:
    """A pixel for each cell, with row 0 at the bottom, in colours that scaling can blend."""
    indexed = pygame.surfarray.make_surface(cells[::-1].T)
    indexed.set_palette(colours)
    picture = pygame.Surface(indexed.get_size(), depth=32)
    picture.blit(indexed, (0, 0))
    return picture


@lru_cache(maxsize=512)
def label(text: str, size: int = 18, colour: Colour = INK) -> pygame.Surface:
    """`text` as a picture."""
    return _font(size).render(text.replace("\0", ""), True, colour)


@cache
def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(_font.cache_clear)  # fonts die when the user's code shuts pygame down
    return pygame.font.Font(None, size)


class Canvas:
    """A picture to draw on, which `show` returns or puts in a window.

    Attributes:
        surface: draw on this with pygame. It keeps its content between frames.
        fps: the most frames a second that the window shows; 0 for no limit.
        dismissed: whether the user has closed the window. It then stays closed.
    """

    def __init__(
        self, size: tuple[int, int], title: str, mode: str | None, fps: float = 30
    ) -> None:
        self.surface = pygame.Surface(size, depth=32)
        self.surface.fill(PAPER)
        self.title, self.mode, self.fps = title, mode, fps
        self.dismissed = False
        self._window: pygame.Window | None = None
        self._clock = pygame.time.Clock()
        self._keys: list[str] = []

    def clear(self) -> None:
        """Paint over everything."""
        self.surface.fill(PAPER)

    def text(
        self, text: str, at: Point, size: int = 18, colour: Colour = INK, anchor: str = "topleft"
    ) -> pygame.Rect:
        """Write `text` with its `anchor` (a point of pygame.Rect, such as "center") `at`."""
        picture = label(text, size, colour)
        return self.surface.blit(picture, picture.get_rect(**{anchor: at}))

    def legend(
        self, colours: NDArray[np.uint8], at: Point, low: str, high: str, width: int = 110
    ) -> int:
        """Draw a `ramp` between the names of its ends, from the mid-left point `at`.

        Returns the x at which the next item can start.
        """
        bar = pygame.Rect(self.text(low, at, 16, MUTED, "midleft").right + 5, at[1] - 5, width, 10)
        strip = pygame.surfarray.make_surface(colours[:, None])
        self.surface.blit(pygame.transform.scale(strip, bar.size), bar)
        pygame.draw.rect(self.surface, MUTED, bar, 1)
        return self.text(high, (bar.right + 5, at[1]), 16, MUTED, "midleft").right + 12

    def swatch(self, colour: Colour, at: Point, name: str) -> int:
        """Draw one colour and its name, like `legend`."""
        square = pygame.Rect(at[0], at[1] - 5, 10, 10)
        self.surface.fill(colour, square)
        pygame.draw.rect(self.surface, MUTED, square, 1)
        return self.text(name, (square.right + 4, at[1]), 16, MUTED, "midleft").right + 10

    def status(self, text: str) -> None:
        """Write the line along the bottom."""
        width, height = self.surface.get_size()
        bar = self.surface.fill(INK, (0, height - STATUS_HEIGHT, width, STATUS_HEIGHT))
        self.text(text, (10, bar.centery), 20, PAPER, "midleft")

    def show(self) -> NDArray[np.uint8] | None:
        """Finish a frame: put it in the window in "human" mode, and otherwise return it."""
        if self.mode != "human":
            width, height = self.surface.get_size()
            frame = np.empty((height, width, 3), np.uint8)
            pygame.image.frombuffer(frame.data, (width, height), "RGB").blit(self.surface, (0, 0))
            return frame
        self._handle_events()
        if not self.dismissed:
            window = self._window or self._open()
            screen = window.get_surface()
            place = self.surface.get_rect().fit(screen.get_rect())
            screen.fill(PAPER)
            screen.blit(pygame.transform.smoothscale(self.surface, place.size), place)
            window.flip()
            self._clock.tick(self.fps)
        return None

    def keys(self) -> list[str]:
        """The names of the keys pressed in the window since the last call."""
        self._handle_events()
        keys, self._keys = self._keys, []
        return keys

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window is not None and pygame.display.get_init():
            self._window.destroy()
        self._window = None

    def _open(self) -> pygame.Window:
        try:
            pygame.display.init()  # not pygame.init(), which would start the audio
            self._window = pygame.Window(self.title, self.surface.get_size(), resizable=True)
        except pygame.error as error:
            raise OSError(f'Cannot open a window ({error}). Use render_mode="rgb_array".') from None
        pygame.key.set_repeat(300, 60)
        return self._window

    def _handle_events(self) -> None:
        if self._window is None or not pygame.display.get_init():
            self._window = None
            return
        for event in pygame.event.get():
            owner = getattr(event, "window", None)
            if event.type == pygame.KEYDOWN:
                self._keys = [*self._keys[-15:], pygame.key.name(event.key)]
            elif event.type == pygame.WINDOWCLOSE and owner not in (None, self._window):
                pygame.event.post(event)  # another env's window
            elif event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
                self.dismissed = True
        if self.dismissed:
            self.close()
