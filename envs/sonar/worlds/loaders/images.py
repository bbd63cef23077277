"""Pictures of buildings: which pixels are floor, and which are wall."""

import math
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from ..masks import Mask
from ..outdoors import find_outdoors, has_margin
from ..plan import FREE, MAX_CELLS, UNKNOWN, WALL, Cells, FloorPlan, check_size

OCCUPIED_THRESH, FREE_THRESH = 0.65, 0.196
"""map_saver's thresholds, which stand in where a file gives none."""
SAVED_GREYS = np.array([254, 0, 0, 205], np.uint8)
"""What map_saver writes for each kind of cell."""
_DARK, _WHITE = 255 * (1 - OCCUPIED_THRESH), 255 * (1 - FREE_THRESH)
_FORMATS = ("PNG", "PPM", "BMP", "JPEG", "TIFF", "GIF", "WEBP")  # none runs an outside program
_LOSSY = ("JPEG", "MPO", "WEBP")
_PATCH = 0.4  # metres; a shade that never fills such a square is ink or noise, and no floor

Greys = NDArray[np.floating]


class Picture(NamedTuple):
    """Each pixel's brightness and opacity, from 0 to 255, and whether its format blurs them."""

    grey: Greys
    alpha: NDArray[np.uint8]
    lossy: bool


def load_image(path: Path, resolution: float | None) -> FloorPlan:
    """Read a bare picture. Its floor is white, or else grey or transparent."""
    picture = read_picture(path)
    if resolution is None:
        raise ValueError(
            f"{path} is a bare image, which has no scale. Give its ROS map's .yaml file, "
            "or the metres per pixel: resolution=0.05."
        )
    grey, clear = picture.grey, picture.alpha < 255
    size = max(min(round(_PATCH / resolution), min(grey.shape) // 4), 1)
    patches = _patches(grey * ~clear if clear.any() else grey, size)
    if patches.max() < _WHITE and clear.any():
        from scipy.ndimage import binary_fill_holes

        rooms = np.count_nonzero(clear & np.asarray(binary_fill_holes(~clear)))
        if rooms >= np.sum(patches > _DARK) * size**2:  # ink on a clear sheet: lay it on paper
            grey, clear = 255 - (255 - grey) * (picture.alpha / np.float32(255)), False
            patches = _patches(grey, size)
    cells = classify(picture._replace(grey=grey), OCCUPIED_THRESH, FREE_THRESH)
    cells[clear] = UNKNOWN
    shades, white = patches[(patches > _DARK) & (patches < _WHITE)], cells == FREE
    if shades.size and patches.max() < _WHITE:
        cells[_as_light_as(grey, shades.max()) & np.logical_not(clear)] = FREE
    elif shades.size and has_margin(white):
        # On white paper, grey is floor only where it fills a building.
        floor = _as_light_as(grey, np.median(shades)) & np.logical_not(clear)
        outdoors = find_outdoors(floor, floor, resolution)
        if outdoors is not None and white[floor & ~outdoors].mean() < 0.5:
            cells[floor] = FREE
    if cells.all():
        raise ValueError(f"{path} is dark all over. Draw the floor lighter than the walls.")
    return FloorPlan(cells[::-1], resolution, name=path.stem)


def _patches(grey: Greys, size: int) -> Greys:
    """The darkest pixel of each square of a grid laid over the picture."""
    return sliding_window_view(grey, (size, size))[::size, ::size].min(axis=(2, 3))


def _as_light_as(grey: Greys, shade: np.floating) -> Mask:
    """The pixels that are closer to `shade` than to what is darker."""
    darker = grey[grey < shade - 10]
    return grey >= max((shade + np.median(darker)) / 2 if darker.size else 0, 0.8 * shade)


def classify(picture: Picture, occupied: float, free: float) -> Cells:
    """The cells by map_server's thresholds, except that a saver's grey is never floor."""
    grey = picture.grey
    cells = np.full(grey.shape, UNKNOWN, np.uint8)
    levels = np.arange(3 * 255 + 1) / 3  # comparing these spares a large picture double precision
    cells[grey > levels[1 - levels / 255 > free].max(initial=-1) + 0.1] = FREE
    cells[grey < levels[1 - levels / 255 < occupied].min(initial=256) - 0.1] = WALL
    # Savers write "unknown" as 205, one level short of free, and for years with a threshold that
    # reads it as free. Editors and JPEG leave most pixels near a saver's three levels.
    sample = grey.ravel()[:: 1 + grey.size // 4_000_000]
    counts = np.bincount(sample.round().astype(np.uint8), minlength=256)
    peak = 202 + int(counts[202:209].argmax())
    unknown = peak if counts[peak] > sample.size / 100 else 205
    by_saver = counts[np.r_[:12, 202:209, 244:256]].sum() > sample.size / 2 and counts[244:].any()
    if by_saver and counts[unknown] and (picture.lossy or unknown >= 255 * (1 - free)):
        from scipy import ndimage

        # A pixel that the saver did not write takes the side of its light neighbours.
        light, lead = grey > 170, grey - (205 + 254) / 2
        vote = ndimage.uniform_filter(lead * light, 3)
        is_floor = np.where(np.isin(grey, (205, 254, 255)), lead, vote) > 0
        cells[light] = np.where(is_floor[light], FREE, UNKNOWN)
    return cells


def read_picture(path: Path) -> Picture:
    """Read an image file. Colours are averaged, as map_server does."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our limit is lower
        try:
            image = Image.open(file, formats=_FORMATS)
            if math.prod(image.size) <= MAX_CELLS:
                image.load()
        except Image.DecompressionBombError:
            raise ValueError(f"{path} has more cells than the limit of {MAX_CELLS:,}.") from None
        except Image.UnidentifiedImageError:
            raise ValueError(
                f"{path} is not a map. Give a ROS map's .yaml, a HouseExpo .json, an .npy, "
                "or a PGM, PNG, BMP, JPEG, TIFF, GIF or WebP image."
            ) from None
        except (OSError, ValueError, SyntaxError) as error:
            raise ValueError(f"The image {path} is damaged or cut short: {error}.") from None
    check_size(path, image.height, image.width)
    alpha, lossy = np.broadcast_to(np.uint8(255), image.size[::-1]), image.format in _LOSSY
    if image.mode.startswith("I"):
        return Picture(np.asarray(image, np.float32).clip(0, 65535) / 257, alpha, lossy)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = np.asarray(image.getchannel("A"))
    if image.mode in ("L", "1"):
        return Picture(np.asarray(image.convert("L"), np.float32), alpha, lossy)
    red, green, blue = map(np.asarray, image.convert("RGB").split())
    return Picture((red.astype(np.float32) + green + blue) / 3, alpha, lossy)
