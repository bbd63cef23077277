"""NumPy's .npy files."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from ..plan import FREE, UNKNOWN, WALL, FloorPlan, check_size
from .images import FREE_THRESH, OCCUPIED_THRESH, Picture, classify

FLOOR, INDOORS = "occ_map.npy", "valid_space.npy"
"""The two files of a plan as MapEx publishes it. The second leaves out the doorways."""
_DOORWAY = 3  # cells by which it must grow to open them


def load_array(path: Path, resolution: float | None) -> FloorPlan:
    """Read cells, an occupancy grid in per cent, a picture's greys, or one of MapEx's plans."""
    values = _read(path)
    if path.name == FLOOR and path.with_name(INDOORS).exists():
        from scipy.ndimage import binary_dilation

        if (indoors := _read(path.with_name(INDOORS))).shape != values.shape:
            raise ValueError(f"{path} and its {INDOORS} differ in size. Keep the two of one plan.")
        free = np.logical_and(values > 0, binary_dilation(indoors > 0, iterations=_DOORWAY))
        return FloorPlan((~free[::-1]).astype(np.uint8), resolution or 0.05, name=path.parent.name)
    low, high = values.min(), values.max()
    if low >= 0 and 200 <= high <= 255:
        if resolution is None:
            raise ValueError(f"{path} holds a picture's greys. Give its scale: resolution=0.05.")
        picture = Picture(values.astype(np.float32), np.full(values.shape, 255, np.uint8), False)
        values = classify(picture, OCCUPIED_THRESH, FREE_THRESH)[::-1]
    elif low >= -1 and (high == 100 or (low, high) == (-1, 0)):
        is_free = (values >= 0) & (values < 100 * FREE_THRESH)
        values = np.select([is_free, values > 100 * OCCUPIED_THRESH], [FREE, WALL], UNKNOWN)
    return FloorPlan(values, resolution or 0.1, name=path.stem)


def _read(path: Path) -> np.ndarray:
    try:
        values = np.lib.format.open_memmap(path, "r")  # it never unpickles
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise ValueError(f"{path} is not an array from numpy.save: {error}") from None
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} must be a 2-D grid of numbers, not {values.dtype} of shape {values.shape}."
        )
    check_size(path, *values.shape)
    return np.asarray(values)
