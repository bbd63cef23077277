"""Finding the plans in a folder, or those that a glob matches."""

import glob
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from ....common.documents import read_document
from .arrays import FLOOR, INDOORS
from .ros import find_image

MAX_FILES = 200_000
_YAML = (".yaml", ".yml")
_IMAGES = (".pgm", ".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".webp")


def find_plans(pattern: str, resolution: float | None) -> list[Path]:
    """The map files that a folder or a glob holds at any depth, in order. Each is one plan."""
    start = glob.escape(pattern) if Path(pattern).is_dir() else pattern
    matches = (glob.iglob(each, recursive=True) for each in (start, f"{start}/**"))  # noqa: PTH207
    if len(found := list(islice(chain(*matches), MAX_FILES + 1))) > MAX_FILES:
        raise ValueError(f"{pattern} has over {MAX_FILES:,} files. Give a part of it.")
    suffixes = (*_YAML, *_IMAGES, ".json", ".npy")
    paths = {Path(each) for each in found if each.lower().endswith(suffixes)}
    paths -= {path.with_name(INDOORS) for path in paths if path.name == FLOOR}
    paths -= _images_of_maps(paths)
    if not (plans := sorted(filter(Path.is_file, paths), key=lambda path: path.parts)):
        raise FileNotFoundError(
            f"{pattern} holds no map. Give ROS maps, HouseExpo plans, .npy files or images."
        )
    if resolution is None and (bare := [p for p in plans if p.suffix.lower() in _IMAGES]):
        raise ValueError(
            f"{bare[0]} is a bare image, which has no scale. Give the metres per pixel, as "
            "resolution=0.05, or choose the maps with a glob, as in 'maps/*.yaml'."
        )
    return plans


def _images_of_maps(paths: set[Path]) -> set[Path]:
    """Those of `paths` that belong to a ROS map. Most have its name, which spares reading it."""
    maps = {path.with_suffix(""): path for path in paths if path.suffix.lower() in _YAML}
    images = {path for path in paths if path.suffix.lower() in _IMAGES}
    taken = {path for path in images if path.with_suffix("") in maps}
    if others := {path.resolve(): path for path in images - taken if maps}:
        for path in maps.values():
            with suppress(KeyError, ValueError):  # a damaged map is refused when it is loaded
                taken.add(others[find_image(read_document(path)["image"]).resolve()])
    return taken
