"""ROS map_server's maps: a YAML file and the image that it names."""

import os
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import numpy as np
import yaml
from PIL import Image

from ....common.documents import Entry, read_document
from ....common.files import atomic
from ..plan import FARTHEST, FREE, UNKNOWN, WALL, FloorPlan
from .images import FREE_THRESH, OCCUPIED_THRESH, SAVED_GREYS, classify, read_picture

_KEYS = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh", "mode")


def load_ros_map(path: Path) -> FloorPlan:
    """Read a map as nav2's map_server does, but for `classify`'s rule on grey 205.

    Pixels that are not opaque are unknown, and a yaw of nan is no rotation. An image whose path is
    another computer's is looked for beside the YAML file. A map with no free cell is refused.
    """
    document = read_document(path)
    image = find_image(document["image"])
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
    picture = read_picture(image)
    if mode == "raw":  # the level is the occupancy, in per cent
        percent = picture.grey.round()
        cells = np.select([percent == 0, percent == 100], [FREE, WALL], UNKNOWN)
    else:
        shown = picture._replace(grey=255 - picture.grey) if negate else picture
        cells = classify(shown, occupied, free)
    cells[picture.alpha < 255] = UNKNOWN
    if cells.all():
        raise ValueError(
            f"{image} has no free cell, so it is a mask (of speed limits or keep-out zones, say) "
            "and not a floor plan. If it is one, check its mode, negate and free_thresh."
        )
    return FloorPlan(cells[::-1], resolution, origin, path.stem)


def write_ros_map(plan: FloorPlan, path: Path) -> Path:
    """Write NAME.yaml and NAME.pgm as map_saver does, and return the YAML file's path."""
    named = path
    if path.suffix.lower() not in (".yaml", ".yml"):
        path = path.with_name(path.name.removesuffix(".pgm") + ".yaml")
    image = path.with_suffix(".pgm")
    taken = image if image.exists() else path if named == image and path.exists() else None
    if taken and not _are_one_map(path, image):
        raise FileExistsError(
            f"Saving {named.name} would replace {taken}, which is part of something else. "
            "Choose another name, or remove that file."
        )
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
        Image.fromarray(SAVED_GREYS[plan.cells[::-1]]).save(image_scratch)
        yaml_scratch.write_text(yaml.safe_dump(settings, sort_keys=False, default_flow_style=None))
    return path


def _are_one_map(path: Path, image: Path) -> bool:
    with suppress(OSError, ValueError):
        return find_image(read_document(path)["image"]).samefile(image)
    return False


def find_image(entry: Entry) -> Path:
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
    x, y = (each.number(-FARTHEST, FARTHEST) for each in (x, y))
    return x, y, 0.0 if unset else yaw.number()
