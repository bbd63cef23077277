"""Section 4's position control: odometry, corrected by matching each scan to the map."""

import math

import numpy as np
from numpy.typing import NDArray

from ...geometry import Pose, compose, wrap
from ..fusion import MapState
from ..log import Log
from ..scans import Scan
from .base import Locator
from .matching import SAMPLE, SAMPLES, draw_samples, match_error, pin
from .odometry import Noise

_TRUST = 1.5  # the match error's weight against odometry
_DESCENTS = 2


class PaperLocator(Locator):
    """Descends the match error by Gauss-Newton steps.

    The paper descends it alone. That slides along any corridor, so here odometry is a prior, as in
    a Kalman filter.
    """

    def __init__(self, noise: Noise) -> None:
        self._noise, self._samples = noise, np.zeros(SAMPLES, SAMPLE)
        self._pose: Pose = (0.0, 0.0, 0.0)
        self._covariance = np.zeros((3, 3))

    def locate(self, log: Log, map: MapState) -> Pose:
        """The pose near odometry's at which the last scan fits the map."""
        row, networks = log.rows[-1], map.inverse.networks
        forward, left, turn = row["motion"].tolist()
        if not (forward or left or turn):  # the same scan from the same spot is no new evidence
            return self._pose
        guess, scan = (
            compose(self._pose, (forward, left, turn)),
            Scan(row["ranges"], row["measured"], log.reach),
        )
        move = guess[0] - self._pose[0], guess[1] - self._pose[1], turn
        prior = widened(self._covariance, self._noise, move)
        draw_samples(self._samples, networks, scan, len(log))
        pin(self._samples, map.grid, guess)
        shift, products = np.zeros(3), np.zeros((4, 4))
        for _ in range(_DESCENTS):
            match_error(self._samples, networks, scan, tuple((guess + shift).tolist()), products)
            hessian, gradient = _TRUST * products[:3, :3], _TRUST * products[3, :3]
            self._covariance = np.linalg.solve(np.eye(3) + prior @ hessian, prior)
            shift = self._covariance @ (hessian @ shift - gradient)
        x, y, heading = (guess + shift).tolist()
        self._pose = x, y, wrap(heading)
        return self._pose


def widened(covariance: NDArray[np.floating], noise: Noise, move: Pose) -> NDArray[np.floating]:
    """A pose's covariance after a move. The heading slips first, and so swings the move aside."""
    across, up, turn = move
    swing, along = np.array([-up, across, 1]), np.array([across, up, 0])
    moved = np.column_stack((np.eye(3)[:, :2], swing))
    askew = math.hypot(noise.turn * turn, noise.heading, noise.veer * math.hypot(across, up))
    slips = askew**2 * np.outer(swing, swing) + noise.distance**2 * np.outer(along, along)
    return moved @ covariance @ moved.T + slips
