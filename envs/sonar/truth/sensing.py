"""What either sensor gives where the robot stands: a scan, and the floor that was in sight."""

from typing import NamedTuple

import numpy as np

from ...common.kernels import by_kind, hot_kernel, scratch
from ..belief.scans import Scan
from ..geometry import Pose, pose_of
from ..worlds.fans import MOST_BEARINGS
from ..worlds.rays import RAYS, Doubles, new_rays, sight_lines
from .body import Slippage
from .coverage import Coverage, look, sweep
from .lidar import Lidar, read, trace
from .noise import Stream
from .sonar import Scene, Sonar, measure

Sensor = Sonar | Lidar


class TrueRobot(NamedTuple):
    """The simulated body."""

    pose: Doubles
    """On the building's grid."""
    sensor: Sensor
    ranges: Doubles
    """What each of a sonar's mounts last measured, unless they are a ring."""
    noise: Stream
    slippage: Slippage
    slips: Stream
    """Drift has a stream of its own, so that it does not change what the sensor measures."""


def _sense_by_sonar(
    sonar: Sonar, robot: TrueRobot, scene: Scene, coverage: Coverage, scan: Scan, is_new: bool
) -> int:
    pose, rays = pose_of(robot.pose), new_rays()
    measure(scene, sonar, pose, robot.noise, rays, scan, robot.ranges)
    return look(coverage, pose[0], pose[1], rays.depth, False) if is_new else 0


def _sense_by_lidar(
    lidar: Lidar, robot: TrueRobot, scene: Scene, coverage: Coverage, scan: Scan, is_new: bool
) -> int:
    pose, depth = pose_of(robot.pose), scratch(MOST_BEARINGS, np.float64)
    trace(lidar, scene, pose, scan.reach, depth)
    read(lidar, depth, robot.noise, scan)
    return sweep(coverage, lidar, pose, depth)


sense = by_kind({Sonar: _sense_by_sonar, Lidar: _sense_by_lidar})
"""Fill `scan`, mark the floor in sight, and count what of it is new. A sonar sees all round, so
it need only look from a spot that `is_new`."""


def _survey_by_sonar(_: Sonar, scene: Scene, coverage: Coverage, pose: Pose, reach: float) -> int:
    depth = scratch(RAYS, np.float64)
    sight_lines(scene.terrain, pose[0], pose[1], reach, depth)
    return look(coverage, pose[0], pose[1], depth, False)


def _survey_by_lidar(
    lidar: Lidar, scene: Scene, coverage: Coverage, pose: Pose, reach: float
) -> int:
    depth = scratch(MOST_BEARINGS, np.float64)
    trace(lidar, scene, pose, reach, depth)
    return sweep(coverage, lidar, pose, depth)


_survey = by_kind({Sonar: _survey_by_sonar, Lidar: _survey_by_lidar})


@hot_kernel
def survey(sensor: Sensor, scene: Scene, coverage: Coverage, pose: Pose, reach: float) -> int:
    """Like `sense` without the scan, for oracles and scorecards."""
    return _survey(sensor, scene, coverage, pose, reach)
