"""Sets of cells: growing them, and finding what connects."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel

Mask = NDArray[np.bool_]
Runs = NDArray[np.intp]
"""For each run of cells, the flat index of its first, and of the one after its last."""


@lru_cache
def disc(radius: float, *, touching: bool) -> tuple[int, ...]:
    """A disc about a cell's centre, as its half-width in cells on rows 0, ±1, ±2, …

    It holds the cells that it overlaps if `touching`, else those whose centres it covers.
    """
    gaps = np.arange(math.ceil(radius) + 2, dtype=float)
    if touching:
        gaps = np.maximum(gaps - 0.5, 0)
    inside = np.hypot(gaps[:, None], gaps) < radius + (-1e-9 if touching else 1e-9)
    return tuple(int(count) - 1 for count in inside.sum(axis=1) if count)


def grow(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """`mask` dilated by a `disc`. Shifted ORs are many times faster than scipy's dilation."""
    height, width = mask.shape
    rows = np.zeros((height, width + max(shape)), bool)  # with gaps, so they shift as one row
    rows[:, :width] = mask
    cells, stride = rows.ravel(), rows.shape[1]
    widened, grown, reach = cells.copy(), np.zeros_like(cells), 0
    for rise in reversed(range(len(shape))):
        while reach < shape[rise]:
            reach += 1
            widened[reach:] |= cells[:-reach]
            widened[:-reach] |= cells[reach:]
        grown[rise * stride :] |= widened[: -rise * stride or None]
        grown[: -rise * stride or None] |= widened[rise * stride :]
    return grown.reshape(rows.shape)[:, :width].copy()


def connected(mask: Mask, row: int, column: int) -> Mask:
    """The cells of `mask` that connect to one of them by their sides. Its rim must be clear."""
    runs, regions = _regions(mask)
    own = runs[:, 1].searchsorted(row * mask.shape[1] + column, "right")
    return _paint(runs[regions == regions[own]], mask)


def largest_region(mask: Mask) -> Mask:
    """The largest such set of cells."""
    runs, regions = _regions(mask)
    sizes = np.bincount(regions, runs[:, 1] - runs[:, 0], minlength=1)
    return _paint(runs.compress(regions == sizes.argmax(), axis=0), mask)


def _regions(mask: Mask) -> tuple[Runs, NDArray[np.intp]]:
    """The unbroken runs of cells along the rows, and for each, the first that it connects to."""
    cells = mask.ravel()
    runs = np.flatnonzero(cells[1:] != cells[:-1]).reshape(-1, 2) + 1
    _join(runs, mask.shape[1], regions := np.arange(len(runs)))
    return runs, regions


@hot_kernel
def _join(runs: Runs, width: int, parents: NDArray[np.intp]) -> None:
    """Union-find, over each run and those of the row below that it touches."""
    below = 0
    for run in range(len(runs)):
        while runs[below, 1] + width <= runs[run, 0]:
            below += 1
        other = below
        while runs[other, 0] + width < runs[run, 1]:
            one, two = run, other
            while parents[one] != parents[two]:  # Rem's algorithm
                if parents[one] < parents[two]:
                    one, two = two, one
                parents[one], one = parents[two], parents[one]
            other += 1
    for run in range(len(runs)):
        parents[run] = parents[parents[run]]


def _paint(runs: Runs, like: Mask) -> Mask:
    _fill(runs, (painted := np.zeros(like.shape, bool)).ravel())
    return painted


@hot_kernel
def _fill(runs: Runs, cells: Mask) -> None:
    for run in runs:
        for cell in range(np.uintp(run[0]), np.uintp(run[1])):
            cells[cell] = True
