"""Maps as pictures: ROS map_server's YAML-and-image pairs, and bare images."""

import math
import os
import warnings
from pathlib import Path, PureWindowsPath

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image

from ....common.documents import Entry, read_document
from ....common.files import atomic
from ..plan import FREE, MAX_CELLS, UNKNOWN, WALL, Cells, FloorPlan, check_size

OCCUPIED_THRESH, FREE_THRESH = 0.65, 0.196
"""map_saver's thresholds, which stand in where a file gives none."""
_SAVED_WALL, _SAVED_UNKNOWN, _SAVED_FREE = 0, 205, 254
_FORMATS = ("PNG", "PPM", "BMP", "JPEG", "TIFF", "GIF", "WEBP")  # none runs an outside program
_KEYS = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh", "mode")


def load_ros_map(path: Path) -> FloorPlan:
    """Read a map as nav2's map_server does, but for `_classify`'s rule on grey 205."""
    document = read_document(path)
    image = _find_image(document["image"])
    resolution = document["resolution"].number(0.001, 1)
    origin = _origin(document["origin"])
    if not all(key in document for key in _KEYS[:-1]):
        document.check_keys(_KEYS)  # a misspelt key must not pass for an absent one
    negate = "negate" in document and document["negate"].flag()
    mode = document["mode"].choice(("trinary", "scale", "raw")) if "mode" in document else "trinary"
    occupied, free = (
        document[key].number(0, 1) if key in document else default
        for key, default in (("occupied_thresh", OCCUPIED_THRESH), ("free_thresh", FREE_THRESH))
    )
    if free > occupied:
        raise document.error(f"free_thresh ({free}) is above occupied_thresh ({occupied}).")
    cells = _classify(image, mode, negate, occupied, free)
    return FloorPlan(cells, resolution, origin, path.stem)


def load_image(path: Path, resolution: float | None) -> FloorPlan:
    """Read a picture in which white is floor, black is wall and grey is unknown."""
    cells = _classify(path, "trinary", False, OCCUPIED_THRESH, FREE_THRESH)
    if resolution is None:
        raise ValueError(
            f"{path} is a bare image, which has no scale. Give its ROS map's .yaml file, "
            "or the metres per pixel: resolution=0.05."
        )
    return FloorPlan(cells, resolution, name=path.stem)


def write_ros_map(plan: FloorPlan, path: Path) -> Path:
    """Write NAME.yaml and NAME.pgm as map_saver does, and return the YAML file's path."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        path = path.with_name(path.name.removesuffix(".pgm") + ".yaml")
    image = path.with_suffix(".pgm")
    greys = np.array([_SAVED_FREE, _SAVED_WALL, _SAVED_WALL, _SAVED_UNKNOWN], np.uint8)
    settings = {
        "image": image.name,
        "mode": "trinary",
        "resolution": plan.resolution,
        "origin": list(plan.origin),
        "negate": 0,
        "occupied_thresh": OCCUPIED_THRESH,
        "free_thresh": FREE_THRESH,
    }
    with atomic(path) as yaml_scratch, atomic(image) as image_scratch:
        Image.fromarray(greys[plan.cells[::-1]]).save(image_scratch)
        yaml_scratch.write_text(yaml.safe_dump(settings, sort_keys=False, default_flow_style=None))
    return path


def _find_image(entry: Entry) -> Path:
    """Maps travel with paths from the computer that saved them: then look beside the YAML."""
    folder, written = entry.path.parent, PureWindowsPath(entry.text())
    for candidate in (folder / written.as_posix(), folder / written.name):
        if os.path.isfile(candidate):  # noqa: PTH113 (Path.is_file raises in a closed folder)
            return candidate
    # Windows and macOS ignore letter case, so a map made there may disagree with its image.
    alike = [file for file in folder.iterdir() if file.name.casefold() == written.name.casefold()]
    if len(alike) == 1:
        return alike[0]
    raise entry.error(f"the image {entry.text()!r} does not exist. Put it beside this file.")


def _origin(entry: Entry) -> tuple[float, float, float]:
    parts = list(entry)
    if len(parts) != 3:
        raise entry.error(f"origin must be three numbers, [x, y, yaw], not {len(parts)}.")
    x, y, yaw = parts
    # Some savers write the yaw of an unset quaternion, which means "not rotated".
    unset = yaw.text().lower().lstrip("+-.") == "nan"
    return x.number(), y.number(), 0.0 if unset else yaw.number()


def _classify(path: Path, mode: str, negate: bool, occupied: float, free: float) -> Cells:
    """The cells of an image, bottom row first."""
    levels, white, opaque = _read_levels(path)
    grey = np.arange(white + 1) * 255 / white
    if mode == "raw":  # the level is the occupancy, in per cent
        table = np.select([grey.round() == 0, grey.round() == 100], [FREE, WALL], UNKNOWN)
    else:
        occupancy = grey / 255 if negate else 1 - grey / 255
        table = np.select([occupancy >= occupied, occupancy <= free], [WALL, FREE], UNKNOWN)
        # Savers write "unknown" as grey 205, and for years with a threshold that reads it as free.
        by_saver = np.isin(grey, (_SAVED_WALL, _SAVED_UNKNOWN, _SAVED_FREE, 255))
        misread = (grey == _SAVED_UNKNOWN) & (table == FREE)
        if misread.any() and by_saver[levels].all():
            table[misread] = UNKNOWN
    cells = table.astype(np.uint8)[levels]
    if opaque is not None:
        cells[~opaque] = UNKNOWN
    if cells.all():
        raise ValueError(
            f"{path} has no free cell, so it is a mask (of speed limits or keep-out zones, say) "
            "and not a floor plan. If it is one, check its mode, negate and free_thresh."
        )
    return cells[::-1]


def _read_levels(path: Path) -> tuple[NDArray[np.integer], int, NDArray[np.bool_] | None]:
    """Each pixel's brightness, the brightness of white, and which pixels are opaque."""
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
                f"{path} is not a map. Give a ROS map's .yaml, a HouseExpo .json, "
                "or a PGM, PNG, BMP, JPEG, TIFF, GIF or WebP image."
            ) from None
        except (OSError, ValueError, SyntaxError) as error:
            raise ValueError(f"The image {path} is damaged or cut short: {error}.") from None
    check_size(path, image.height, image.width)
    if image.mode.startswith("I"):
        return np.asarray(image).clip(0, 65535), 65535, None
    opaque = None
    if image.has_transparency_data:
        image = image.convert("RGBA")
        opaque = np.asarray(image.getchannel("A")) == 255
    if image.mode in ("L", "1"):
        return np.asarray(image.convert("L")), 255, opaque
    red, green, blue = (np.asarray(band) for band in image.convert("RGB").split())
    return red.astype(np.uint16) + green + blue, 3 * 255, opaque
