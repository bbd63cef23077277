"""`lookahead`'s forecast by bearing, for an agent that picks raw moves. No planner runs.

In place of a plan the agent has its own trail. To go where it was earlier for the first time
leads back out of any dead end, as Trémaux found for mazes.
"""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ....envs.common.kernels import hot_kernel
from ....envs.sonar.belief.cells import Grid, cell_of, is_on, model_of
from ....envs.sonar.geometry import BEAM_SPACING, BEAMS, Floats, Pose
from ....envs.sonar.mapping import MapView
from ....envs.sonar.observation import Observation, observed_pose
from ....envs.sonar.planner.hazards import near_echoes, note_bump, note_scan
from ....wrappers.sonar import Lens, VectorLensWrapper, ring_of
from . import Viewpoints
from .foresight import load_foresight
from .guesses import Guesses

HEAD = 3
"""The last collision; the best gain in line from the robot; and how long it has been since it
first stood here."""
SONAR, OPEN, GAIN, BEYOND = 0, 1, 5, 8
EARLIER, LATER, STALE, LINGERED, FEATURES = range(12, 17)
"""A bearing's row: the reading; the chance that the way is open, to four distances; the best gain
along that way, in three bands; the best whatever is between, in four; how much earlier and later
than here the robot first stood along it; how long ago it last did; and how often."""

_PACE = 0.1  # metres
_OPEN_TO, _GAIN_TO, _BEYOND_TO = (3, 6, 10, 20), (10, 22, 45), (20, 40, 80, 160)  # paces
_TRAIL = 5  # cells to each side of the robot that it marks


class _Trail(NamedTuple):
    """For each cell, counting scans from 1: the first and the last near it, and how many."""

    first: NDArray[np.int32]
    last: NDArray[np.int32]
    visits: NDArray[np.int32]


class _Forecasts(Viewpoints):
    """The layers, with a trail and without a plan."""

    def new_layers(self, shape: tuple[int, ...]) -> list[NDArray[Any]]:
        self.trail = _Trail(*np.zeros((3, *shape), np.int32))
        return [*super().new_layers(shape), *self.trail]

    def replan(self) -> None:
        pass

    def update(self, x: float, y: float) -> None:
        pass


class ForesightLens(Lens):
    """Makes the vector: `HEAD` numbers, and a row for each of the 24 bearings."""

    def __init__(self, space: gym.spaces.Dict, map: MapView, radius: float) -> None:
        super().__init__(space, map, radius)
        self.space = gym.spaces.Box(0, 1, (HEAD + BEAMS * FEATURES,), np.float32)
        self._forecasts, self._version = _Forecasts(map, radius, load_foresight()), None

    def __call__(self, observation: Observation) -> Floats:
        forecasts, settings, pose = self._forecasts, self.map.settings, observed_pose(observation)
        vector, now = np.zeros(HEAD + BEAMS * FEATURES, np.float32), self.map.version
        if now != self._version:  # in a batch, another env's reset shows it the same scan again
            self._version, scan = (
                now,
                settings.scan_of(observation[settings.key], observation["measured"]),
            )
            forecasts.follow_growth()
            note_scan(
                forecasts.hazards, forecasts.grid, pose, scan.measured, near_echoes(pose, scan)
            )
            if observation["collision"][0]:
                note_bump(forecasts.hazards, forecasts.grid, pose)
            forecasts.note(lambda: [(pose, scan)])
            forecasts.follow()
            _mark(forecasts.grid, forecasts.trail, pose, now.scans)
        rows = vector[HEAD:].reshape(BEAMS, FEATURES)
        age = _look_around(
            forecasts.grid, forecasts.guesses, forecasts.trail, pose, now.scans, rows
        )
        rows[:, SONAR] = ring_of(observation, settings)[0]
        vector[:HEAD] = observation["collision"][0], rows[:, GAIN:BEYOND].max(), age
        return vector


class VectorForesightObservation(VectorLensWrapper):
    """Observes a native vector env through a `ForesightLens`."""

    Lens: Any = ForesightLens


@hot_kernel
def _mark(grid: Grid, trail: _Trail, pose: Pose, now: int) -> None:
    row, column = cell_of(grid, pose[0], pose[1])
    for up in range(-_TRAIL, _TRAIL + 1):
        for right in range(-_TRAIL, _TRAIL + 1):
            if up * up + right * right <= _TRAIL**2 + 1:
                cell = row + up, column + right
                trail.first[cell], trail.last[cell] = trail.first[cell] or now, now
                trail.visits[cell] += 1


@hot_kernel
def _look_around(
    grid: Grid, guesses: Guesses, trail: _Trail, pose: Pose, now: int, rows: Floats
) -> float:
    """Fill in the rows. Returns the head's last number."""
    here = trail.first[cell_of(grid, pose[0], pose[1])]
    for beam in range(BEAMS):
        row, light, bearing = rows[beam], 1.0, pose[2] + beam * BEAM_SPACING
        for pace in range(1, _BEYOND_TO[-1] + 1):
            # Beyond the ways, the golden ratio spreads the samples across the bearing's wedge.
            angle = bearing + (pace > _GAIN_TO[-1]) * (pace * 0.618034 % 1 - 0.5) * BEAM_SPACING
            metres = pace * _PACE
            cell = cell_of(
                grid, pose[0] + metres * math.cos(angle), pose[1] + metres * math.sin(angle)
            )
            if not is_on(grid, cell[0], cell[1]):
                break
            chance = 1 - float(model_of(guesses.cells[cell]))
            gain = _squash(chance * guesses.gain[cell], 2.0)
            _keep_best(row, BEYOND + _band(pace, _BEYOND_TO), gain)
            light = min(light, max(chance, 0.8 * guesses.driven[cell], 0.9 * (pace < 2)))
            if pace > _GAIN_TO[-1]:
                continue
            _keep_best(row, GAIN + _band(pace, _GAIN_TO), light * gain)
            if pace <= _OPEN_TO[-1]:
                row[OPEN + _band(pace, _OPEN_TO)] = light
            if trail.first[cell]:
                _keep_best(row, EARLIER, light * _squash(here - trail.first[cell], 6.0))
                _keep_best(row, LATER, light * _squash(trail.first[cell] - here, 6.0))
            if pace == _OPEN_TO[2]:
                row[STALE] = _squash(now - trail.last[cell], 15.0) if trail.last[cell] else 1
            row[LINGERED] += light * _squash(trail.visits[cell], 3.0) / _GAIN_TO[-1]
    return _squash(now - here, 15.0)


@hot_kernel
def _band(pace: int, edges: tuple[int, ...]) -> int:
    band = 0
    for edge in edges:
        band += pace > edge
    return band


@hot_kernel
def _keep_best(row: Floats, column: int, level: float) -> None:
    row[column] = max(row[column], level)


@hot_kernel
def _squash(value: float, middle: float) -> float:
    return max(value, 0.0) / (max(value, 0.0) + middle)
