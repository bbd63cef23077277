"""What a sonar should hear in a given map, and how well a scan agrees with that.

The robot does not know its sonar's physics. So each bearing has three ranges at which an echo would
be no surprise, whether the beam is wide, usual or a single ray, and one beyond which it would be.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel, merged_kernel, scratch
from ...geometry import BEAM_SPACING, BEAMS, RANGE, Floats, Pose, compose, pose_of, relative
from ...worlds.plan import FREE, UNKNOWN, Cells
from ...worlds.rays import RAY_SPACING, RAYS, Rays, aim, cast, new_rays, sight_lines
from ...worlds.terrain import CORNER, NORMALS, Terrain, surface
from ..scans import Scan

PHASES = 4
"""Headings that are told apart between two bearings."""
IN_A_WALL, OFF_THE_MAP = -1, -2
_PITCH, _MOST_PLACES = 0.15, 300_000  # metres between places, unless there would be more
_UNIT, _NONE = 1 / 64, 255  # metres; beyond the sonar's range
_FARTHEST = RANGE + 0.4
_WIDE, _USUAL, _RAY, _FIRM = range(4)
_CONES = (8, 5, 0, 3)  # rays to either side
_STEEPEST = (10, 20, 32, 7)  # the incidence, in rays, up to which a wall echoes
_PADDED, _TWICE = RAYS + 32, 2 * BEAMS
_BEARINGS = np.arange(BEAMS * PHASES).reshape(BEAMS, PHASES).T * (BEAM_SPACING / PHASES)
_COS, _SIN = (np.array(wave(_BEARINGS), np.float32, order="C") for wave in (np.cos, np.sin))

# The odds of a reading, against a robot that is just anywhere. A scan is weighed twice: as if the
# map were true, and as if it lacked the furniture here. The better of the two counts.
_ECHO, _PER_REACH, _SILENCE = 3.4, 4.0, 0.7  # they rise by this where the map expects just that
_OTHER_BEAM, _AMID_CLUTTER = np.float32(0.85), np.float32(0.6)  # shares of that rise
_STRAY = np.float32(0.65)
_SHORT, _THROUGH = np.array([(0.35, 1.05), (0.06, 0.04)], np.float32)
_EXPLAINED = 0.1  # metres between a reading and a wall
_LOOSE = 0.5  # metres of slack between two places
_ALIKE, _DECISIVE = 8.0, 25.0  # log odds by which look-alikes may differ, and by which others do
_ONE, _ZERO = np.float32(1), np.float32(0)


class EchoMap(NamedTuple):
    """A lattice of places on a map's grid."""

    places: NDArray[np.int32]
    """Each one's number, IN_A_WALL or OFF_THE_MAP."""
    pitch: float
    ranges: NDArray[np.uint8]
    """By number, phase, kind and bearing."""
    nearest: NDArray[np.uint8]
    """By number, the range to the nearest wall."""


class Heard(NamedTuple):
    """A scan, twice round so that it can be turned."""

    ranges: Floats
    """In metres."""
    peak: Floats
    """What the odds rise by where the map agrees; 0 without a reading."""
    reach: float


def expected_echoes(terrain: Terrain, cells: Cells) -> EchoMap:
    """Those for every place on the floor."""
    side = terrain.resolution
    pitch = max(_PITCH, side * math.sqrt(np.count_nonzero(cells == FREE) / _MOST_PLACES))
    centres = ((np.arange(int(size * side / pitch)) + 0.5) * pitch / side for size in cells.shape)
    rows, columns = (each.astype(int) for each in centres)
    under = cells[np.ix_(rows, columns)]
    places = np.where(under == UNKNOWN, OFF_THE_MAP, IN_A_WALL).astype(np.int32)
    places[under == FREE] = np.arange(count := np.count_nonzero(under == FREE))
    ranges = np.empty((count, PHASES, len(_CONES), BEAMS), np.uint8)
    up, right = np.nonzero(under == FREE)
    points = (np.column_stack((right, up)) + 0.5) * pitch
    inside = np.column_stack((columns[right], rows[up])) * side  # lest it round into a wall
    _fill(terrain, points.clip(inside + 1e-6, inside + side - 1e-6), ranges)
    return EchoMap(places, pitch, ranges, ranges[:, :, _USUAL].min(axis=(1, 2)))


def heard(ranges: Floats, measured: Floats, reach: float) -> Heard:
    """A scan as `odds` takes it."""
    scan = Heard(np.empty(_TWICE, np.float32), np.empty(_TWICE, np.float32), reach)
    _turnable(Scan(ranges, measured, reach), scan)
    return scan


def echo_count(scan: Heard) -> int:
    """How many of its bearings have an echo."""
    return int(np.count_nonzero(scan.peak > 1)) // 2


@hot_kernel
def _turnable(scan: Scan, twice: Heard) -> None:
    for index in range(_TWICE):
        share, measured = scan.ranges[index % BEAMS], scan.measured[index % BEAMS]
        twice.ranges[index] = share * scan.reach
        twice.peak[index] = measured * _peak(share)


@hot_kernel
def _fill(terrain: Terrain, points: NDArray[np.float64], ranges: NDArray[np.uint8]) -> None:
    rays = new_rays()
    for place in range(len(points)):
        aim(rays, 0, points[place, 0], points[place, 1], 0, RAYS)
        cast(terrain, rays, RAYS, _FARTHEST)
        for kind in range(len(_CONES)):
            _listen(rays, kind, ranges[place])


@hot_kernel
def _listen(rays: Rays, kind: int, ranges: NDArray[np.uint8]) -> None:
    """For each phase and bearing, the nearest of a fan's rays in the cone that would echo."""
    depths, nearest = scratch(_PADDED, np.uint8), scratch(RAYS, np.uint8)
    cone, steepest, any_surface = _CONES[kind], _STEEPEST[kind], kind != _FIRM
    for ray in range(RAYS):
        normal, soft = surface(rays.code[ray])
        askew = (ray - normal) & (NORMALS - 1)
        returns = any_surface if normal == CORNER else min(askew, NORMALS - 1 - askew) < steepest
        returns &= (rays.depth[ray] < _FARTHEST) & (any_surface | (soft == 0))
        depths[ray] = np.uint8(rays.depth[ray] / _UNIT + 0.5) if returns else _NONE
        nearest[ray] = _NONE
    for ray in range(_PADDED - RAYS):
        depths[RAYS + ray] = depths[ray]
    for offset in range(2 * cone + 1):
        shifted = depths[offset:]
        for ray in range(RAYS):
            nearest[ray] = min(nearest[ray], shifted[ray])
    for phase in range(PHASES):
        for beam in range(BEAMS):
            first = (beam * PHASES + phase) * RAYS // (BEAMS * PHASES) - cone
            ranges[phase, kind, beam] = nearest[np.uintp(first & (RAYS - 1))]


@merged_kernel
def place_at(echoes: EchoMap, x: float, y: float) -> int:
    """The number of the nearest place."""
    row, column, (height, width) = y / echoes.pitch, x / echoes.pitch, echoes.places.shape
    if not (0 <= row < height and 0 <= column < width):
        return OFF_THE_MAP
    return int(np.int64(echoes.places[np.uintp(row), np.uintp(column)]))


@merged_kernel
def odds(echoes: EchoMap, scan: Heard, x: float, y: float, heading: float, slack: float) -> float:
    """How much likelier a scan is at a pose than anywhere, were its readings independent.

    An echo counts as expected within `slack` metres.
    """
    place = place_at(echoes, x, y)
    if place < 0:
        return 1.0 if place == OFF_THE_MAP else 1e-9
    pitch, reach, sharp = echoes.pitch, np.float32(scan.reach), np.float32(1 / slack)
    right = np.float32(x - (math.floor(x / pitch) + 0.5) * pitch)
    up = np.float32(y - (math.floor(y / pitch) + 0.5) * pitch)
    turn = (math.floor(heading * (PHASES / BEAM_SPACING) + 0.5)) % (BEAMS * PHASES)
    phase, first = np.uintp(turn % PHASES), np.uintp(BEAMS - turn // PHASES)
    expected, unit = echoes.ranges[np.uintp(place), phase], np.float32(_UNIT)
    tidy, cluttered = scratch(BEAMS, np.float32), scratch(BEAMS, np.float32)
    for index in range(BEAMS):
        beam = np.uintp(index)
        reading, peak = scan.ranges[first + beam], scan.peak[first + beam]
        nearer = right * _COS[phase, beam] + up * _SIN[phase, beam]  # than from the place itself
        wide = (reading - min(np.float32(expected[_WIDE, beam]) * unit - nearer, reach)) * sharp
        usual = (reading - min(np.float32(expected[_USUAL, beam]) * unit - nearer, reach)) * sharp
        ray = (reading - min(np.float32(expected[_RAY, beam]) * unit - nearer, reach)) * sharp
        firm = (reading - min(np.float32(expected[_FIRM, beam]) * unit - nearer, reach)) * sharp
        hit = max(_bell(usual), _OTHER_BEAM * max(_bell(wide), _bell(ray)))
        is_through, is_short = firm > _ONE, max(wide, usual) < -_ONE
        miss = _THROUGH[0] if is_through else _SHORT[0] if is_short else _STRAY
        tidy[beam] = miss + peak * hit if peak else _ONE
        miss = _THROUGH[1] if is_through else _SHORT[1] if is_short else _STRAY
        cluttered[beam] = miss + _AMID_CLUTTER * peak * hit if peak else _ONE
    if_tidy = if_cluttered = _ONE
    for beam in range(BEAMS):
        if_tidy *= tidy[beam]
        if_cluttered *= cluttered[beam]
    return float(max(if_tidy, if_cluttered))


@hot_kernel
def sharpen(terrain: Terrain, pose: Pose, scan: Scan) -> None:
    """Lengthen each reading that came from the map's walls to what its very axis would meet."""
    row, column, codes = pose[1] / terrain.resolution, pose[0] / terrain.resolution, terrain.codes
    if not (0 <= row < codes.shape[0] and 0 <= column < codes.shape[1]):
        return
    depth = scratch(RAYS, np.float64)
    sight_lines(terrain, pose[0], pose[1], scan.reach, depth)
    for beam in range(BEAMS):
        axis = math.floor((pose[2] + beam * BEAM_SPACING) / RAY_SPACING)
        reading, is_explained = scan.ranges[beam] * scan.reach, False
        for ray in range(axis - _CONES[_WIDE], axis + _CONES[_WIDE] + 1):
            is_explained |= abs(depth[ray & (RAYS - 1)] - reading) < _EXPLAINED
        if is_explained and scan.measured[beam]:
            scan.ranges[beam] = min(max(reading, depth[axis & (RAYS - 1)]) / scan.reach, 1.0)


def clearances(echoes: EchoMap, window: tuple[slice, slice]) -> Floats:
    """Metres from each place in a window of the lattice to the nearest wall; 0 off the floor."""
    places = echoes.places[window]
    return np.where(places >= 0, echoes.nearest[places.clip(0)] * np.float32(_UNIT), _ZERO)


def contrasts(echoes: EchoMap, pose: Pose, rivals: NDArray[Any], points: NDArray[Any]) -> Floats:
    """For each point, the share of `rivals` that a robot at `pose` would rule out there."""
    shares = np.zeros(len(points), np.float32)
    _contrast(echoes, pose, np.ascontiguousarray(rivals), np.ascontiguousarray(points), shares)
    return shares


@hot_kernel
def _contrast(
    echoes: EchoMap, pose: Pose, rivals: NDArray[Any], points: NDArray[Any], shares: Floats
) -> None:
    scan = Heard(scratch(_TWICE, np.float32), scratch(_TWICE, np.float32), RANGE)
    for index in range(len(points)):
        point = points[index, 0], points[index, 1], 0.0
        expected = echoes.ranges[place_at(echoes, point[0], point[1]), 0, _USUAL]
        for beam in range(_TWICE):
            scan.ranges[beam] = min(expected[beam % BEAMS] * _UNIT, RANGE)
            scan.peak[beam] = _peak(scan.ranges[beam] / np.float32(RANGE))
        own, move = odds(echoes, scan, *point, _LOOSE), relative(pose, point)
        for rival in range(len(rivals)):
            x, y, heading = compose(pose_of(rivals[rival]), move)
            gap = math.log(own / odds(echoes, scan, x, y, heading, _LOOSE))
            shares[index] += min(max((gap - _ALIKE) / _DECISIVE, 0.0), 1.0) / len(rivals)


@hot_kernel
def _peak(share: np.float32) -> float:
    return float(_ECHO + _PER_REACH * share if share < 1 else _SILENCE)


@merged_kernel
def _bell(error: np.float32) -> np.float32:
    near = max(_ONE - error * error, _ZERO)
    return near * near
