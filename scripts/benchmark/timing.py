"""How rows are measured: in turns, so that a busy machine slows a row and its yardstick alike."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple


class Timed(NamedTuple):
    """What work returns if it keeps its own time, to leave out its preparation."""

    things: float
    seconds: float


Work = Callable[[], Any]
"""Does a piece of work, and returns how many things it did (an int), `Timed`, or else one."""


@dataclass(frozen=True, eq=False)
class Row:
    """One line of the benchmark.

    Attributes:
        name: what is measured.
        setup: returns the `Work`. For a unit that is not timed, it returns the figure itself.
        unit: a rate such as "steps/s"; "s" for the time that one takes; or "MB", "%" or "×".
        target: the least speed as a multiple of `yardstick`. Without one, the least rate or ×, or
            the most seconds, MB or %.
        yardstick: the row whose speed this one is divided by.
        wall: time by the clock on the wall, for work on several cores or in another process.
            Otherwise it is this process's CPU time, which other programs disturb far less.
        warm_up: do the work once before timing it, which loads the kernels.
    """

    name: str
    setup: Callable[[], Any]
    unit: str = "steps/s"
    target: float | None = None
    yardstick: "Row | None" = None
    wall: bool = False
    warm_up: bool = True

    @property
    def is_rate(self) -> bool:
        """Whether the figure is things over seconds."""
        return self.unit.endswith("/s")

    @property
    def more_is_better(self) -> bool:
        """Whether the target is a least, not a most."""
        return self.is_rate or self.unit == "×"


@dataclass
class Measurement:
    """A row's totals, or why there are none."""

    row: Row
    count: float = 0.0
    amount: float = 0.0
    skipped: str = ""
    yardstick: "Measurement | None" = None

    @property
    def value(self) -> float:
        """The figure, in the row's unit."""
        return self.count / self.amount if self.row.is_rate else self.amount / self.count

    @property
    def ratio(self) -> float | None:
        """How many times as fast as the yardstick."""
        if self.skipped or self.yardstick is None or self.yardstick.skipped:
            return None
        return (self.count / self.amount) / (self.yardstick.count / self.yardstick.amount)

    @property
    def met(self) -> bool | None:
        """Whether the target is met, if there is one and it could be checked."""
        target = self.row.target
        if target is None or self.skipped:
            return None
        if self.yardstick is not None:
            return None if self.ratio is None else self.ratio >= target
        return self.value >= target if self.row.more_is_better else self.value <= target


def measure(rows: Sequence[Row], seconds: float = 0.4, turns: int = 5) -> list[Measurement]:
    """Time each row, and each yardstick, for about `seconds` in all, spread over `turns`.

    A row that lacks a package or a data set is skipped, with the reason.
    """
    measurements: dict[Row, Measurement] = {}

    def enter(row: Row) -> Measurement:
        if row not in measurements:
            yardstick = row.yardstick and enter(row.yardstick)
            measurements[row] = Measurement(row, yardstick=yardstick)
        return measurements[row]

    for row in rows:
        enter(row)
    works = {}
    for row, measurement in measurements.items():
        with _skipping(measurement):
            if row.is_rate or row.unit == "s":
                works[row] = row.setup()
                if row.warm_up:
                    works[row]()
            else:
                measurement.count, measurement.amount = 1, row.setup()
    for _ in range(turns):
        for row, work in works.items():
            measurement = measurements[row]
            # Slow work gets fewer turns.
            if not measurement.skipped and measurement.amount < 3 * seconds:
                with _skipping(measurement):
                    _take_turn(measurement, work, seconds / turns)
    return list(measurements.values())


@contextmanager
def _skipping(measurement: Measurement) -> Iterator[None]:
    try:
        yield
    except (ModuleNotFoundError, OSError) as error:
        measurement.skipped = str(error)


def _take_turn(measurement: Measurement, work: Work, seconds: float) -> None:
    clock = time.perf_counter if measurement.row.wall else time.process_time
    end = clock() + seconds
    while True:
        start = clock()
        done = work()
        now = clock()
        if not isinstance(done, Timed):
            done = Timed(done if type(done) is int else 1, now - start)
        measurement.count += done.things
        measurement.amount += done.seconds
        if now >= end:
            return
