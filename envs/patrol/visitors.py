"""Simulated visitors for an emulated robot, who press its button."""

from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np

from ..interaction.rules import DAY, WEEK
from ..interaction.truth.people import simulate_visitors
from ..sonar.geometry import relative
from ..sonar.worlds import FloorPlan, find_rooms


def visitors_in(
    plan: FloorPlan, seed: int, clock: Callable[[], datetime] = datetime.now
) -> Callable[[Sequence[float]], bool]:
    """Says whether someone is in the room of a pose. Each room has a weekly rhythm of its own.

    It follows the wall clock, as a patrol's log does, however fast the emulator runs.
    """
    rooms = find_rooms(plan)
    present = simulate_visitors(np.random.default_rng(seed), rooms.max() + 1, WEEK, True).at()

    def is_there(pose: Sequence[float]) -> bool:
        (x, y, _), now = relative(plan.origin, (pose[0], pose[1], 0.0)), clock()
        room = rooms[int(y / plan.resolution), int(x / plan.resolution)]
        return bool(present[room, now.weekday() * DAY + now.hour * 60 + now.minute])

    return is_there
