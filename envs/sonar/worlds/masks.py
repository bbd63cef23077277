"""Sets of cells: growing them, and finding what connects."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel

Mask = NDArray[np.bool_]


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
    widened, grown, width = mask.copy(), np.zeros_like(mask), 0
    for rise in reversed(range(len(shape))):
        while width < shape[rise]:
            width += 1
            widened[:, width:] |= mask[:, :-width]
            widened[:, :-width] |= mask[:, width:]
        grown[rise:] |= widened[: -rise or None]
        grown[: -rise or None] |= widened[rise:]
    return grown


def connected(mask: Mask, row: int, column: int) -> Mask:
    """The cells of `mask` that connect to one of them through their sides."""
    rest = mask.copy()
    _drain(rest.reshape(-1), mask.shape[1], row * mask.shape[1] + column, _stack_for(mask))
    return mask & ~rest


def largest_region(mask: Mask) -> Mask:
    """The largest set of cells that connect through their sides. The rim must be clear."""
    seed = _seed_of_largest(mask.flatten(), mask.shape[1], _stack_for(mask))
    return connected(mask, *divmod(seed, mask.shape[1]))


def _stack_for(mask: Mask) -> NDArray[np.int32]:
    return np.empty(2 * mask.size, np.int32)


@hot_kernel
def _seed_of_largest(rest: Mask, width: int, stack: NDArray[np.int32]) -> int:
    seed = largest = 0
    for cell in range(len(rest)):
        if rest[cell]:
            size = _drain(rest, width, cell, stack)
            if size > largest:
                seed, largest = cell, size
    return seed


@hot_kernel
def _drain(rest: Mask, width: int, seed: int, stack: NDArray[np.int32]) -> int:
    """Clear the region around `seed`, a run of a row at a time, and count its cells."""
    stack[0], top, size = seed, 1, 0
    while top:
        top -= 1
        first = last = np.int64(stack[top])
        if not rest[first]:
            continue
        while rest[first - 1]:
            first -= 1
        while rest[last]:
            last += 1
        size += last - first
        for cell in range(first, last):
            rest[cell] = False
            for neighbour in (cell - width, cell + width):
                if rest[neighbour] and (cell == first or not rest[neighbour - 1]):
                    stack[top] = neighbour
                    top += 1
    return size  # type: ignore
