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


class PlannerState(NamedTuple):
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
        self.state = PlannerState(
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
        _start(self.state)

    @property
    def step(self) -> Costs:
        """L for every cell. Change it through `update`."""
        return self.state.step.reshape(self.shape)

    @property
    def stop(self) -> Values:
        """c for every cell. Change it through `update`."""
        return self.state.stop.reshape(self.shape)

    @property
    def value(self) -> Values:
        """-U for every cell; NEVER where no plan has reached."""
        return self.state.value.reshape(self.shape)

    def update(self, bottom: int, left: int, step: Costs, stop: Values) -> None:
        """Phases 1 and 2: take new costs for a window, and reset the utilities they overstate."""
        if step.shape != stop.shape:
            raise ValueError(f"step is {step.shape} but stop is {stop.shape}: they must match.")
        _update(self.state, bottom, left, step, stop)

    def propagate(self, budget: int = 2**62, until: tuple[int, int] | None = None) -> bool:
        """Phase 3: spread utility through at most `budget` cells, best first.

        With `until`, stop once that cell's utility is final; the rest of the work keeps.
        Returns whether it got that far, or to the end.
        """
        target = 0 if until is None else until[0] * self.shape[1] + until[1]
        return _propagate(self.state, budget, target)

    def path(self, row: int, column: int, longest: int = 2**62) -> NDArray[np.int64]:
        """Steepest ascent in utility from a cell to a goal, as rows of (row, column).

        It is empty if no plan has reached the cell.
        """
        cells = self.state.lists[1]
        length = _ascend(self.state, row * self.shape[1] + column, cells, longest)
        return np.column_stack(np.divmod(cells[:length].astype(np.int64), self.shape[1]))


@hot_kernel
def _start(state: PlannerState) -> None:
    for cell in range(len(state.step)):
        if state.step[cell] and state.stop[cell] < NEVER:
            state.value[cell] = state.stop[cell]
            _enqueue(state, np.uintp(cell))


@hot_kernel
def _neighbour(state: PlannerState, cell: np.uintp, way: int) -> np.uintp:
    return np.uintp(np.int64(cell) + _UP[way] * state.width + _RIGHT[way])


@hot_kernel
def _backup(state: PlannerState, cell: np.uintp) -> int:
    """One step of dynamic programming: what `cell` is worth, given its neighbours."""
    step, best = np.int64(state.step[cell]), np.int64(state.stop[cell])
    if step == 0:
        return NEVER
    for way in range(8):
        best = min(best, state.value[_neighbour(state, cell, way)] + step * _LENGTH[way])
    return int(best)


@hot_kernel
def _append(state: PlannerState, flag: int, cells: Values, length: int, cell: np.uintp) -> int:
    """Add `cell` to the list that `flag` marks, unless it is there. Returns the new length."""
    if state.flags[cell] & flag:
        return length
    state.flags[cell] |= flag
    cells[length] = cell
    return length + 1


@hot_kernel
def _enqueue(state: PlannerState, cell: np.uintp) -> None:
    state.queued[0] = _append(state, _QUEUED, state.lists[0], state.queued[0], cell)


@hot_kernel
def _update(state: PlannerState, bottom: int, left: int, step: Costs, stop: Values) -> None:
    suspects, dirty = state.lists[1], state.lists[2]
    height, top, count = len(state.step) // state.width, 0, 0
    for row in range(max(bottom, 1), min(bottom + step.shape[0], height - 1)):
        for column in range(max(left, 1), min(left + step.shape[1], state.width - 1)):
            cell, new = np.uintp(row * state.width + column), (row - bottom, column - left)
            if state.step[cell] != step[new] or state.stop[cell] != stop[new]:
                state.step[cell], state.stop[cell] = step[new], stop[new]
                top = _append(state, _SUSPECT, suspects, top, cell)
                count = _append(state, _DIRTY, dirty, count, cell)

    # Phase 2: a utility that the next step would lower is reset, and so are those that lean on it.
    while top:
        top -= 1
        cell = np.uintp(suspects[top])
        state.flags[cell] ^= _SUSPECT
        old = state.value[cell]
        if old < _backup(state, cell):
            state.value[cell] = NEVER
            count = _append(state, _DIRTY, dirty, count, cell)
            for way in range(8):
                other = _neighbour(state, cell, way)
                if old + state.step[other] * _LENGTH[way] <= state.value[other] < NEVER:
                    top = _append(state, _SUSPECT, suspects, top, other)

    # Two passes, so that only the rim of the reset region comes back to life.
    for index in range(count):
        suspects[index] = _backup(state, np.uintp(dirty[index]))
    for index in range(count):
        cell = np.uintp(dirty[index])
        state.flags[cell] ^= _DIRTY
        if suspects[index] < state.value[cell]:
            state.value[cell] = suspects[index]
            _enqueue(state, cell)


@hot_kernel
def _propagate(state: PlannerState, budget: int, target: int) -> bool:
    """Rounds of Dial's algorithm, each over the lowest `_SPAN` values in the queue."""
    value, queue, buckets = state.value, state.lists[0], state.buckets
    entries, links = state.lists[1], state.lists[2]
    while True:
        low = np.int64(NEVER)
        for index in range(state.queued[0]):
            low = min(low, value[np.uintp(queue[index])])
        if low >= value[target] or budget <= 0:
            return bool(low >= value[target])

        for bucket in range(_SPAN):
            buckets[bucket] = -1
        used, waiting, state.queued[0] = 0, state.queued[0], 0
        for index in range(waiting):
            cell = np.uintp(queue[index])
            state.flags[cell] ^= _QUEUED
            if value[cell] < min(low + _SPAN, NEVER):
                entries[used], links[used] = cell, buckets[value[cell] - low]
                buckets[value[cell] - low] = used
                used += 1
            elif value[cell] < NEVER:
                _enqueue(state, cell)

        for bucket in range(_SPAN):
            entry, level = buckets[bucket], low + bucket
            while entry >= 0:
                cell, entry = np.uintp(entries[np.uintp(entry)]), links[np.uintp(entry)]
                if value[cell] != level:
                    continue
                if budget <= 0 or level >= value[target] or used + 8 > len(entries):
                    _enqueue(state, cell)
                    continue
                budget -= 1
                for way in range(8):
                    other = _neighbour(state, cell, way)
                    offer = level + state.step[other] * _LENGTH[way]
                    if level < offer < value[other]:
                        value[other] = offer
                        if offer < low + _SPAN:
                            slot = np.uintp(offer - low)
                            entries[np.uintp(used)], links[np.uintp(used)] = other, buckets[slot]
                            buckets[slot] = used
                            used += 1
                        else:
                            _enqueue(state, other)


@hot_kernel
def _ascend(state: PlannerState, start: int, cells: Values, longest: int) -> int:
    cell, length = np.uintp(start), 0
    while state.value[cell] < NEVER and length < longest:
        cells[length] = cell
        length += 1
        best, chosen = np.int64(state.stop[cell]), cell
        for way in range(8):
            other = _neighbour(state, cell, way)
            offer = state.value[other] + state.step[cell] * _LENGTH[way]
            if offer < best and state.value[other] < state.value[cell]:
                best, chosen = offer, other
        if chosen == cell:
            break
        cell = chosen
    return length
