"""The simulated sonar beside a real ring of 24, on a robot that follows walls."""

import math
from itertools import product
from typing import Any

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, gaussian_filter

from ....envs.common.datasets import fetch
from ....envs.sonar.geometry import BEAM_SPACING, BEAMS
from ....envs.sonar.truth.body import SimulatedBody
from ....envs.sonar.truth.physics import SONARS
from ....envs.sonar.worlds import FREE, make_world
from ....robot.body import Body, SonarLayout
from ..claims import Findings

Scans = NDArray[np.float64]
"""Metres from each transducer, a row a scan."""

RECORDING = "sonar/uci_wall_following.csv"
_REACH, _RADIUS = 5.0, 0.3
# The recording has no poses. Its ranges change by up to 2 cm a scan, and the least is about 0.5 m.
_SPACING, _CLEARANCE = 0.02, 0.5
_JUMP, _CLOSE = 0.5, 0.05
_RING = tuple(
    (
        _RADIUS * math.cos(beam * BEAM_SPACING),
        _RADIUS * math.sin(beam * BEAM_SPACING),
        beam * BEAM_SPACING,
    )
    for beam in range(BEAMS)
)


def real_scans() -> Scans:
    """The recording of Freire, Veloso and Barreto."""
    return np.loadtxt(fetch(RECORDING), delimiter=",", skiprows=1, usecols=range(BEAMS))


def simulated_scans(world: str, seed: int, sonar: str = "default") -> Scans:
    """One lap along the walls of a generated building."""
    rng = np.random.default_rng(seed)
    ring = Body(SonarLayout(_RING, _REACH), _RADIUS)
    body = SimulatedBody(make_world(world)(rng), ring, rng, physics=SONARS[sonar])
    resolution = body.building.resolution
    cells: Any = distance_transform_edt(body.building.cells == FREE)
    lines: Any = contour_generator(z=gaussian_filter(cells * resolution, 2)).lines(
        _RADIUS + _CLEARANCE
    )
    corners = (max(lines, key=len) + 0.5) @ (resolution, 1j * resolution)
    along = np.cumsum(np.abs(np.diff(corners, prepend=corners[0])))
    points = np.interp(np.arange(0, along[-1], _SPACING), along, corners)
    scans = []
    for point, course in zip(points, np.roll(points, -25) - np.roll(points, 25), strict=True):
        body.place[:] = point.real, point.imag, np.angle(course)
        scans.append(body.ping())
    return np.array(scans)


def statistics(scans: Scans) -> dict[str, float]:
    """What can be measured without poses. All but the last two are shares."""
    scans = np.minimum(scans, _REACH)
    silent = scans == _REACH
    rise, fall = scans[1:-1] - scans[:-2], scans[1:-1] - scans[2:]
    spikes = (np.minimum(abs(rise), abs(fall)) > _JUMP) & (rise * fall > 0)
    smooth = (np.maximum(abs(rise), abs(fall)) < _CLOSE) & ~silent[1:-1]
    nearest = scans < scans.min(axis=1, keepdims=True) + _CLOSE
    figures = {
        "no echo": silent.mean(),
        "no echo after none": silent[1:][silent[:-1]].mean(),
        "no echo after an echo": silent[1:][~silent[:-1]].mean(),
        "one-scan spikes over 0.5 m": spikes.mean(),
        "neighbours within 5 cm": (abs(scans - np.roll(scans, 1, axis=1)) < _CLOSE).mean(),
        "beams at the nearest range": nearest.sum(axis=1).mean(),
        "jitter, mm": 1000 * np.median(abs(rise + fall)[smooth]) / 2,
    }
    return {name: float(figure) for name, figure in figures.items()}


def reproduce(seeds: int = 5, jobs: int | None = None) -> Findings:
    """Compare the recording with laps of offices and labs. It is too quick to need `jobs`."""
    columns = {"Real ring": statistics(real_scans())}
    for sonar, world in product(("harsh", "default"), ("office", "lab")):
        laps = np.vstack([simulated_scans(world, seed, sonar) for seed in range(seeds)])
        columns[f"{sonar.capitalize()}, {world}"] = statistics(laps)
    table = [["", *columns]]
    for name, real in columns["Real ring"].items():
        style = ".1%" if real < 0.9 else ".1f"
        table.append([name, *(format(column[name], style) for column in columns.values())])
    method = (
        f"A real robot followed the walls of one room. The simulated one follows those of {seeds} "
        "buildings of each kind, 0.5 m away, with a scan every 2 cm and a range of 5 m. Jitter is "
        "the median gap between a reading and the mean of those before and after it."
    )
    return Findings("The simulated sonar against a real ring", method, [table])
