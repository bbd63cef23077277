"""Moving what was noted on a map along with its scans, when a correction has redrawn it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry import CELL

_BLOCK = 4  # cells that move together, each way
_FURTHEST = 4.5  # metres from any scan, beyond which nothing is noted


class MapLayers(NamedTuple):
    """Arrays of one shape over a map, and the row and column of the robot's start in them."""

    arrays: Sequence[NDArray[Any]]
    start: tuple[int, int]


class Redrawing(NamedTuple):
    """The pose of each scan, before and after."""

    before: NDArray[np.float64]
    after: NDArray[np.float64]

    def carry(self, old: MapLayers, new: MapLayers) -> None:
        """Fill `new` from `old`. Each place moves as the scan nearest to it did."""
        from scipy.spatial import KDTree  # slow to import

        blocks = np.indices(np.floor_divide(new.arrays[0].shape, _BLOCK).tolist())
        corners = blocks.reshape(2, -1).T * _BLOCK
        places = (corners + (_BLOCK - 1) / 2 - new.start)[:, ::-1] * CELL
        gaps, scans = KDTree(self.after[:, :2]).query(places, distance_upper_bound=_FURTHEST)
        is_near = np.isfinite(gaps)
        before, after = (poses[np.asarray(scans)[is_near]].T for poses in self)
        now = places[is_near] @ (1, 1j)
        swung = (now - after[0] - 1j * after[1]) * np.exp(1j * (before[2] - after[2]))
        moved = (before[0] + 1j * before[1] + swung - now) / CELL
        shifts = np.rint((moved.imag, moved.real)).astype(int).T + old.start - new.start
        targets = corners[is_near, :, None, None] + np.indices((_BLOCK, _BLOCK))
        sources = (targets + shifts[..., None, None]).swapaxes(0, 1)
        taken = np.ravel_multi_index(tuple(sources), old.arrays[0].shape, mode="clip")
        given = np.ravel_multi_index(tuple(targets.swapaxes(0, 1)), new.arrays[0].shape)
        for target, source in zip(new.arrays, old.arrays, strict=True):
            target.put(given, source.take(taken))
