"""Recording frames as a GIF."""

import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...envs.common.files import atomic

_LAST_FRAME_MS = 2000
_SHORTEST_MS = 20  # browsers slow down anything quicker


class Recording:
    """A time lapse of at most `limit` frames: when it is full, every other frame is dropped."""

    def __init__(self, path: Path, fps: float, limit: int) -> None:
        self.path = path.expanduser()
        if self.path.suffix.lower() != ".gif" or self.path.is_dir():
            raise ValueError(f"A recording is a GIF: name a .gif file, not {path}.")
        self.path.parent.mkdir(parents=True, exist_ok=True)  # fail now, not after the episode
        self._fps, self._limit = fps, limit
        self._stride = 1
        self._frames: list[bytes] = []
        self._size = (0, 0)

    def wants(self, step: int) -> bool:
        """Whether to `add` the frame of this step."""
        if step % self._stride == 0 and len(self._frames) >= max(self._limit - 1, 1):
            self._frames, self._stride = self._frames[::2], 2 * self._stride
        return step % self._stride == 0 and len(self._frames) < self._limit - 1

    def add(self, frame: NDArray[np.uint8]) -> None:
        """Keep a frame."""
        self._size = (frame.shape[1], frame.shape[0])
        self._frames.append(zlib.compress(frame.tobytes(), 1))

    def save(self) -> None:
        """Write the file."""
        # With one palette and no dithering, a frame stores only the pixels that changed.
        samples = [self._frames[index] for index in (0, len(self._frames) // 2, -1)]
        strip = np.concatenate([np.asarray(self._picture(frame)) for frame in samples])
        palette = Image.fromarray(strip).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
        first, *rest = (
            self._picture(frame).quantize(palette=palette, dither=Image.Dither.NONE)
            for frame in self._frames
        )
        durations = [max(1000 / self._fps, _SHORTEST_MS)] * len(rest) + [_LAST_FRAME_MS]
        with atomic(self.path) as scratch:
            first.save(
                scratch,
                save_all=True,
                append_images=rest,
                duration=durations,
                loop=0,
                optimize=True,
            )

    def _picture(self, frame: bytes) -> Image.Image:
        return Image.frombytes("RGB", self._size, zlib.decompress(frame))
