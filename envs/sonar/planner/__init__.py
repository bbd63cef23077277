"""Section 3's anytime planner: dynamic programming that reuses its last plan.

    U(x) = max(-c(x), max over neighbours y of U(y) - L(x))

The paper's update lacks the first term, the option to stop, and so has no fixed point. With it,
-U is the least cost of getting anywhere and stopping there. Costs are whole numbers, which lets
buckets stand in for a heap and makes every comparison exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel

Costs = NDArray[np.uint16]
Values = NDArray[np.int32]

NEVER = 2**30
"""A cost that stands for infinity."""
STRAIGHT, DIAGONAL = 5, 7
"""A step costs L(x) times one of these."""
_SPAN = 4096  # the range of values that one round of propagation sorts into buckets
_QUEUED, _SUSPECT, _DIRTY = 1, 2, 4
_UP = np.array([0, 0, 1, -1, 1, 1, -1, -1])
_RIGHT = np.array([1, -1, 0, 0, 1, -1, 1, -1])
_LENGTH = np.array([STRAIGHT] * 4 + [DIAGONAL] * 4)


class Field(NamedTuple):
    """The planner's arrays, flattened."""

    step: Costs
    """L(x); 0 where there is no way through."""
    stop: Values
    """c(x); NEVER where x is no goal."""
    value: Values
    """-U(x). It is never too low, so every finite value has a real path behind it."""
    flags: NDArray[np.uint8]
    lists: Values
    """Three lists of cells: those yet to pass on their value, and two for scratch."""
    queued: NDArray[np.int64]
    """The length of the first list."""
    buckets: Values
    width: int


class Planner:
    """Utilities on a grid whose costs change. The outermost cells are always impassable."""

    def __init__(self, step: Costs, stop: Values) -> None:
        self.shape = height, width = step.shape
        size = height * width
        self.field = Field(
            np.zeros(size, np.uint16),
            np.full(size, NEVER, np.int32),
            np.full(size, NEVER, np.int32),
            np.zeros(size, np.uint8),
            np.zeros((3, size + 8), np.int32),
            np.zeros(1, np.int64),
            np.zeros(_SPAN, np.int32),
            width,
        )
        self.step[1:-1, 1:-1], self.stop[1:-1, 1:-1] = step[1:-1, 1:-1], stop[1:-1, 1:-1]
        _start(self.field)

    @property
    def step(self) -> Costs:
        """L for every cell. Change it through `update`."""
        return self.field.step.reshape(self.shape)

    @property
    def stop(self) -> Values:
        """c for every cell. Change it through `update`."""
        return self.field.stop.reshape(self.shape)

    @property
    def value(self) -> Values:
        """-U for every cell; NEVER where no plan has reached."""
        return self.field.value.reshape(self.shape)

    def update(self, bottom: int, left: int, step: Costs, stop: Values) -> None:
        """Phases 1 and 2: take new costs for a window, and reset the utilities they overstate."""
        if step.shape != stop.shape:
            raise ValueError(f"step is {step.shape} but stop is {stop.shape}: they must match.")
        _update(self.field, bottom, left, step, stop)

    def propagate(self, budget: int = 2**62, until: tuple[int, int] | None = None) -> bool:
        """Phase 3: spread utility through at most `budget` cells, best first.

        With `until`, stop once that cell's utility is final; the rest of the work keeps.
        Returns whether it got that far, or to the end.
        """
        target = 0 if until is None else until[0] * self.shape[1] + until[1]
        return _propagate(self.field, budget, target)

    def path(self, row: int, column: int, longest: int = 2**62) -> NDArray[np.int64]:
        """Steepest ascent in utility from a cell to a goal, as rows of (row, column).

        It is empty if no plan has reached the cell.
        """
        cells = self.field.lists[1]
        length = _ascend(self.field, row * self.shape[1] + column, cells, longest)
        return np.column_stack(np.divmod(cells[:length].astype(np.int64), self.shape[1]))


@hot_kernel
def _start(field: Field) -> None:
    for cell in range(len(field.step)):
        if field.step[cell] and field.stop[cell] < NEVER:
            field.value[cell] = field.stop[cell]
            _enqueue(field, np.uintp(cell))


@hot_kernel
def _neighbour(field: Field, cell: np.uintp, way: int) -> np.uintp:
    return np.uintp(np.int64(cell) + _UP[way] * field.width + _RIGHT[way])


@hot_kernel
def _backup(field: Field, cell: np.uintp) -> int:
    """One step of dynamic programming: what `cell` is worth, given its neighbours."""
    step, best = np.int64(field.step[cell]), np.int64(field.stop[cell])
    if step == 0:
        return NEVER
    for way in range(8):
        best = min(best, field.value[_neighbour(field, cell, way)] + step * _LENGTH[way])
    return int(best)


@hot_kernel
def _append(field: Field, flag: int, cells: Values, length: int, cell: np.uintp) -> int:
    """Add `cell` to the list that `flag` marks, unless it is there. Returns the new length."""
    if field.flags[cell] & flag:
        return length
    field.flags[cell] |= flag
    cells[length] = cell
    return length + 1


@hot_kernel
def _enqueue(field: Field, cell: np.uintp) -> None:
    field.queued[0] = _append(field, _QUEUED, field.lists[0], field.queued[0], cell)


@hot_kernel
def _update(field: Field, bottom: int, left: int, step: Costs, stop: Values) -> None:
    suspects, dirty = field.lists[1], field.lists[2]
    height, top, count = len(field.step) // field.width, 0, 0
    for row in range(max(bottom, 1), min(bottom + step.shape[0], height - 1)):
        for column in range(max(left, 1), min(left + step.shape[1], field.width - 1)):
            cell, new = np.uintp(row * field.width + column), (row - bottom, column - left)
            if field.step[cell] != step[new] or field.stop[cell] != stop[new]:
                field.step[cell], field.stop[cell] = step[new], stop[new]
                top = _append(field, _SUSPECT, suspects, top, cell)
                count = _append(field, _DIRTY, dirty, count, cell)

    # Phase 2: a utility that the next step would lower is reset, and so are those that lean on it.
    while top:
        top -= 1
        cell = np.uintp(suspects[top])
        field.flags[cell] ^= _SUSPECT
        old = field.value[cell]
        if old < _backup(field, cell):
            field.value[cell] = NEVER
            count = _append(field, _DIRTY, dirty, count, cell)
            for way in range(8):
                other = _neighbour(field, cell, way)
                if old + field.step[other] * _LENGTH[way] <= field.value[other] < NEVER:
                    top = _append(field, _SUSPECT, suspects, top, other)

    # Two passes, so that only the rim of the reset region comes back to life.
    for index in range(count):
        suspects[index] = _backup(field, np.uintp(dirty[index]))
    for index in range(count):
        cell = np.uintp(dirty[index])
        field.flags[cell] ^= _DIRTY
        if suspects[index] < field.value[cell]:
            field.value[cell] = suspects[index]
            _enqueue(field, cell)


@hot_kernel
def _propagate(field: Field, budget: int, target: int) -> bool:
    """Rounds of Dial's algorithm, each over the lowest `_SPAN` values in the queue."""
    value, queue, buckets = field.value, field.lists[0], field.buckets
    entries, links = field.lists[1], field.lists[2]
    while True:
        low = np.int64(NEVER)
        for index in range(field.queued[0]):
            low = min(low, value[np.uintp(queue[index])])
        if low >= value[target] or budget <= 0:
            return bool(low >= value[target])

        for bucket in range(_SPAN):
            buckets[bucket] = -1
        used, waiting, field.queued[0] = 0, field.queued[0], 0
        for index in range(waiting):
            cell = np.uintp(queue[index])
            field.flags[cell] ^= _QUEUED
            if value[cell] < min(low + _SPAN, NEVER):
                entries[used], links[used] = cell, buckets[value[cell] - low]
                buckets[value[cell] - low] = used
                used += 1
            elif value[cell] < NEVER:
                _enqueue(field, cell)

        for bucket in range(_SPAN):
            entry, level = buckets[bucket], low + bucket
            while entry >= 0:
                cell, entry = np.uintp(entries[np.uintp(entry)]), links[np.uintp(entry)]
                if value[cell] != level:
                    continue
                if budget <= 0 or level >= value[target] or used + 8 > len(entries):
                    _enqueue(field, cell)
                    continue
                budget -= 1
                for way in range(8):
                    other = _neighbour(field, cell, way)
                    offer = level + field.step[other] * _LENGTH[way]
                    if level < offer < value[other]:
                        value[other] = offer
                        if offer < low + _SPAN:
                            slot = np.uintp(offer - low)
                            entries[np.uintp(used)], links[np.uintp(used)] = other, buckets[slot]
                            buckets[slot] = used
                            used += 1
                        else:
                            _enqueue(field, other)


@hot_kernel
def _ascend(field: Field, start: int, cells: Values, longest: int) -> int:
    cell, length = np.uintp(start), 0
    while field.value[cell] < NEVER and length < longest:
        cells[length] = cell
        length += 1
        best, chosen = np.int64(field.stop[cell]), cell
        for way in range(8):
            other = _neighbour(field, cell, way)
            offer = field.value[other] + field.step[cell] * _LENGTH[way]
            if offer < best and field.value[other] < field.value[cell]:
                best, chosen = offer, other
        if chosen == cell:
            break
        cell = chosen
    return length
