"""Position control with a lidar: each scan is laid on the surfaces that earlier ones showed.

That is point-to-line matching, with odometry as a prior. A lidar is so sharp that the path hardly
strays, and a place that is seen again pulls it back. So the past is never revised.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel
from ...geometry import Floats, Pose, compose, wrap
from ..fusion import MapState
from ..log import Log
from ..scans import Scan
from .base import Locator
from .odometry import Noise
from .paper import widened

_SQUARE = 0.3  # metres; the surfaces within half of that of a point are always found
_BUCKETS, _PER_BUCKET = 2**14, 8
# Metres over which a normal is taken. Only door jambs and the like fix a corridor's length.
_CHORD, _LONGEST = 0.06, 1.5
_APART = 0.04  # metres between the points that are used
_PARALLEL = 0.92  # the cosine between two normals of one surface
_SPREADS = (0.1, 0.04, 0.015, 0.015)  # metres that a point is expected to be off, in each descent
_SAME = 0.1  # metres off a surface, within which a point belongs to it
_SETTLED = 100.0  # points after which a surface stays where it is
_SAMPLES = 48  # points by which headings are compared
_POOR, _BETTER = 0.55, 0.35  # a share of a scan that fits, and what a turn by hand must add to it
_ALL_ROUND = np.radians(np.arange(-180, 180, 2.0))

Doubles = NDArray[np.float64]
Surfaces = Floats
"""[bucket, place]: x and y of a short stretch of wall, and the sum of its points' normals. Squares
of the floor are hashed to buckets, so in a vast building new surfaces replace old ones."""


class _Points(NamedTuple):
    """Rows of x, y and the normal, from the robot; and the surfaces to lay them on."""

    rows: Doubles
    surfaces: Surfaces


class SurfaceLocator(Locator):
    """The robots of a team share one `surfaces`, so they stay in step with each other."""

    def __init__(self, noise: Noise, start: Pose, surfaces: Surfaces | None = None) -> None:
        self._noise, self._pose = noise, start
        self._covariance: NDArray[Any] = np.zeros((3, 3))
        blank = surfaces is None
        self.surfaces = np.zeros((_BUCKETS, _PER_BUCKET, 4), np.float32) if blank else surfaces

    def locate(self, log: Log, map: MapState) -> Pose:
        """The pose near odometry's at which the last scan fits the surfaces."""
        row, before = log.rows[-1], self._pose
        rows = np.empty((len(row["ranges"]), 4))
        points = _Points(
            rows[: _find_points(Scan(row["ranges"], row["measured"], log.reach), rows)],
            self.surfaces,
        )
        motion = forward, left, turn = tuple(row["motion"].tolist())
        guess = compose(before, motion)
        prior = widened(
            self._covariance, self._noise, (guess[0] - before[0], guess[1] - before[1], turn)
        )
        doubt = math.ceil(3.5 * math.degrees(math.sqrt(prior[2, 2])))
        fit, pose = _best_turn(points, before, motion, np.radians(np.arange(-doubt, doubt + 1.0)))
        if fit < _POOR and len(points.rows) > _SAMPLES / 2:  # it may have been turned by hand
            better, turned = _best_turn(points, before, motion, _ALL_ROUND)
            if (better - fit) * row["measured"].mean() > _BETTER:  # a narrow view fits false turns
                guess = pose = turned
                prior = prior + np.diag([0.03, 0.03, 0.03]) ** 2
        shift, products = np.subtract(pose, guess), np.zeros((4, 4))
        shift[2] = wrap(shift[2])
        for spread in _SPREADS:
            _add_products(points, tuple((guess + shift).tolist()), spread, products)
            hessian, gradient = products[:3, :3], products[3, :3]
            self._covariance = np.linalg.solve(np.eye(3) + prior @ hessian, prior)
            shift = self._covariance @ (hessian @ shift - gradient)
        x, y, heading = (guess + shift).tolist()
        self._pose = x, y, wrap(heading)
        if forward or left or turn or len(log) == 1:  # the same scan again is no new evidence
            _add_points(points, self._pose)
        return self._pose


@hot_kernel
def _find_points(scan: Scan, rows: Doubles) -> int:
    """Fill `rows` with the hits whose neighbours give them a normal. Returns how many."""
    beams, count = len(scan.ranges), 0
    for beam in range(beams):
        x, y = _hit(scan, beam)
        if math.isnan(x) or (
            count and math.hypot(x - rows[count - 1, 0], y - rows[count - 1, 1]) < _APART
        ):
            continue
        away = min(1 + int(_CHORD / 2 * beams / (math.tau * math.hypot(x, y))), beams // 16 + 1)
        (right_x, right_y), (left_x, left_y) = _hit(scan, beam - away), _hit(scan, beam + away)
        length = math.hypot(left_x - right_x, left_y - right_y)
        if length < _LONGEST:
            row, count = rows[count], count + 1
            row[0], row[1] = x, y
            row[2], row[3] = (right_y - left_y) / length, (left_x - right_x) / length
    return count


@hot_kernel
def _hit(scan: Scan, beam: int) -> tuple[float, float]:
    """Where a ray ended, or NaN."""
    at, angle = beam % len(scan.ranges), beam * math.tau / len(scan.ranges)
    distance = (
        scan.ranges[at] * scan.reach if scan.measured[at] and scan.ranges[at] < 1 else math.nan
    )
    return distance * math.cos(angle), distance * math.sin(angle)


@hot_kernel
def _placed(
    row: Doubles, x: float, y: float, cos: float, sin: float
) -> tuple[float, float, float, float]:
    """A point and its normal on the map."""
    at_x, at_y = x + cos * row[0] - sin * row[1], y + sin * row[0] + cos * row[1]
    return at_x, at_y, cos * row[2] - sin * row[3], sin * row[2] + cos * row[3]


@hot_kernel
def _bucket(column: int, row: int) -> int:
    return (column * 73_856_093 + row * 19_349_663) & (_BUCKETS - 1)


@hot_kernel
def _nearest(
    surfaces: Surfaces, point: tuple[float, float, float, float]
) -> tuple[int, int, float, float, float]:
    """The bucket and place of the surface nearest a point that faces its way, or a bucket of -1;
    how far the point is off it; and its normal."""
    x, y, facing_x, facing_y = point
    left, bottom = math.floor(x / _SQUARE - 0.5), math.floor(y / _SQUARE - 0.5)
    least, found = _SQUARE**2, (-1, 0, math.inf, 0.0, 0.0)
    for corner in range(4):
        bucket = _bucket(left + corner % 2, bottom + corner // 2)
        for place in range(_PER_BUCKET):
            surface = surfaces[bucket, place]
            across, up = x - surface[0], y - surface[1]
            if across**2 + up**2 < least and (surface[2] or surface[3]):
                weight = math.sqrt(surface[2] ** 2 + surface[3] ** 2)
                normal_x, normal_y = (
                    np.float64(surface[2] / weight),
                    np.float64(surface[3] / weight),
                )
                if normal_x * facing_x + normal_y * facing_y > _PARALLEL:
                    least = across**2 + up**2
                    found = bucket, place, across * normal_x + up * normal_y, normal_x, normal_y
    return found


@hot_kernel
def _best_turn(points: _Points, before: Pose, motion: Pose, turns: Doubles) -> tuple[float, Pose]:
    """The share of the points that fit after the best of some extra turns, and the pose then."""
    best, chosen, stride = -1.0, before, len(points.rows) // _SAMPLES + 1
    for turn in turns:
        pose = x, y, heading = compose((before[0], before[1], before[2] + turn), motion)
        cos, sin, fit = math.cos(heading), math.sin(heading), -1e-3 * abs(turn)
        for index in range(0, len(points.rows), stride):
            off = _nearest(points.surfaces, _placed(points.rows[index], x, y, cos, sin))[2]
            fit += max(1 - (off / (_SQUARE / 2)) ** 2, 0.0) * stride / len(points.rows)
        if fit > best:
            best, chosen = fit, pose
    return best, chosen


@hot_kernel
def _add_products(points: _Points, pose: Pose, spread: float, products: Doubles) -> None:
    """Sum weight · v vᵀ, where v is the gradient of a point's error by the pose, and that error."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    products.fill(0.0)
    for row in points.rows:
        point = _placed(row, pose[0], pose[1], cos, sin)
        bucket, _, off, x, y = _nearest(points.surfaces, point)
        if bucket >= 0:
            terms = x, y, y * (point[0] - pose[0]) - x * (point[1] - pose[1]), off
            weight = (spread / (spread**2 + off**2)) ** 2  # people and new furniture pull little
            for one in range(4):
                for other in range(4):
                    products[one, other] += weight * terms[one] * terms[other]


@hot_kernel
def _add_points(points: _Points, pose: Pose) -> None:
    """Let each point refine the surface that it lies on, or else begin one."""
    surfaces, cos, sin = points.surfaces, math.cos(pose[2]), math.sin(pose[2])
    for index, row in enumerate(points.rows):
        point = x, y, normal_x, normal_y = _placed(row, pose[0], pose[1], cos, sin)
        bucket, place, off, _, _ = _nearest(surfaces, point)
        surface = surfaces[max(bucket, 0), place]
        if abs(off) > _SAME or math.hypot(x - surface[0], y - surface[1]) > _SQUARE / 2:
            bucket, place = (
                _bucket(math.floor(x / _SQUARE), math.floor(y / _SQUARE)),
                index % _PER_BUCKET,
            )
            for other in range(_PER_BUCKET):
                place = place if surfaces[bucket, other, 2] or surfaces[bucket, other, 3] else other
            surface = surfaces[bucket, place]
            surface[2] = surface[3] = 0
        weight = math.hypot(surface[2], surface[3])
        if weight < _SETTLED:
            surface[0] += (x - surface[0]) / (weight + 1)
            surface[1] += (y - surface[1]) / (weight + 1)
            surface[2] += normal_x
            surface[3] += normal_y
