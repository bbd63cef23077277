"""Obstacle avoidance at its simplest: how far the last scan shows the way to be clear."""

import math

from ....robot.body import Body
from ...common.kernels import hot_kernel
from ..geometry import run_to_disc, wrap
from .scans import Scan

BLIND_STRIDE = 0.3
"""Metres to drive toward silence, on a sonar that cannot tell empty space from its own failure."""
_SIDE, _GAP = 0.02, 0.08  # metres kept beside the body, and short of an echo
_WIDEST = math.cos(math.radians(30))  # of its distance: the most that an echo needs beside the body


def blind_stride(body: Body) -> float:
    """How far `body` may drive toward a bearing that has no reading."""
    return 0.0 if body.sonar.reports_no_echo else BLIND_STRIDE


@hot_kernel
def clear_run(scan: Scan, radius: float, turn: float, blind: float) -> float:
    """How far a scan shows the way clear after a turn: at most `blind` without a reading."""
    run, spacing = math.inf, math.tau / len(scan.ranges)
    for beam in range(len(scan.ranges)):
        askew, distance = wrap(beam * spacing - turn), scan.ranges[beam] * scan.reach
        if abs(askew) > math.pi / 2:
            continue
        if scan.measured[beam]:
            x, y = distance * math.cos(askew), distance * math.sin(askew)
            side = min(radius + _SIDE, distance * _WIDEST)
            run = min(run, run_to_disc(x, y, 1.0, 0.0, max(side, radius)) - _GAP)
        elif abs(askew) < 0.51 * spacing:
            run = min(run, blind)
    return max(run, 0.0)
