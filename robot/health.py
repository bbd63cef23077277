"""Noticing that a robot should not go on, though its driver sees nothing wrong."""

import numpy as np
from numpy.typing import NDArray

from .body import SonarLayout
from .errors import MotionError, SensorError

MAX_COLLISIONS = 4
"""So many, with no free drive between them, end a run."""
FREE_DRIVE = 0.05
"""Metres that show a robot to have come free."""


class Health:
    """Watches the steps of one run, and raises when the sonar has failed or the robot is stuck.

    No echo is also what a large hall sounds like, so only a contact proves a sonar deaf.
    """

    def __init__(self, sonar: SonarLayout, first_scan: NDArray[np.float64]) -> None:
        self._sonar = sonar
        self._ahead = np.cos([bearing for _, _, bearing in sonar.mounts]) > 0.5
        self._last_scan = self._since_contact = np.isfinite(first_scan).max(axis=0)
        self._collisions = 0

    def check(self, scan: NDArray[np.float64], driven: float, collided: bool) -> None:
        """Take a step's outcome. `scan` has a row of ranges for each volley at its end."""
        echoed = np.isfinite(scan).max(axis=0)
        if collided:
            self._check_hearing(echoed, driven)
            self._collisions += 1
        elif np.isnan(scan).all():
            raise SensorError(
                "The sonar measured nothing in a whole scan. Check its wires and its pins in the "
                "settings, and that the robot is within range of a wall."
            )
        elif driven >= FREE_DRIVE:
            self._collisions = 0
        if self._collisions >= MAX_COLLISIONS:
            raise MotionError(
                f"The robot has collided {MAX_COLLISIONS} times in a row. It is stuck, or keeps "
                "hitting something that its sonar misses. Move it clear, and reset the env."
            )
        self._last_scan = echoed
        self._since_contact = echoed if collided else echoed | self._since_contact

    def _check_hearing(self, echoed: NDArray[np.bool_], driven: float) -> None:
        # An array can fail alone. That shows if the robot drove at something that it never heard.
        ahead = (echoed | self._since_contact)[self._ahead]
        deaf_ahead = self._sonar.reports_no_echo and driven >= FREE_DRIVE and not ahead.any()
        if (deaf := not (echoed | self._last_scan).any()) or (deaf_ahead and ahead.size):
            raise SensorError(
                f"The robot hit something, yet its {'' if deaf else 'front '}sonar hears no echo "
                "at all. Check the sonar's power and cables with `scoutgym rollout --check`."
            )
