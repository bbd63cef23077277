"""`lookahead`'s forecast by bearing, for an agent that picks raw moves. No planner runs.

In place of a plan the agent has its own `trail`, which leads back to what it has passed by.
"""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ....envs.common.kernels import hot_kernel
from ....envs.sonar.belief.cells import is_on, model_of
from ....envs.sonar.geometry import BEAM_SPACING, BEAMS, STRIDE, Floats, Pose
from ....envs.sonar.mapping import MapView, Version
from ....envs.sonar.observation import Observation, observed_pose
from ....envs.sonar.planner.hazards import Echoes, clearance_at, near_echoes, note_bump, note_scan
from ....wrappers.sonar import Lens, VectorLensWrapper, ring_of, squash
from . import Viewpoints
from .foresight import Foresight
from .guesses import Layers
from .trail import (
    LURES,
    STEP,
    Marks,
    Outlook,
    cell_along,
    count_along,
    note_step,
    openness,
    recall,
    view_from,
)

DISTANCES = (0.15, 0.35, 0.65, 1.0)
"""Those of the agent's moves. The shortest lines it up with a narrow door."""
HEAD = 2 + len(LURES)
"""The last collision; the best gain in line from the robot; and for each of the trail's `LURES`
how far the nearest view is."""
SONAR, OPEN, GAIN, BEYOND = 0, 1, 5, 8
STALE, LINGERED, CLEAR, ROOM, LURE = range(12, 17)
FEATURES = LURE + len(LURES)
"""A bearing's row: the reading; the chance that the way is open, to four distances; the best gain
along that way, in three bands; the best whatever is between, in four; how long ago the robot last
stood there, and how often; how far the scan shows the way clear, and the room that it leaves the
body at first; and for each lure 1 if this is the way to the nearest view, or else less."""

_GOOD = 4.0  # square metres
_CLEAR_TO, _SNUG = 16, 0.06  # parts of a move; metres
_OPEN_TO, _GAIN_TO, _BEYOND_TO = (3, 6, 10, 20), (10, 22, 45), (20, 40, 80, 160)  # paces


class _Forecasts(Viewpoints):
    """The layers, with the trail's marks and without a plan."""

    def new_layers(self, shape: tuple[int, ...]) -> list[NDArray[Any]]:
        self.marks = Marks(*np.zeros((3, *shape), np.int32))
        return [*super().new_layers(shape), *self.marks]

    def replan(self) -> None:
        layers = Layers(self.traces, self.guesses)
        self.outlook = Outlook(self.surroundings, layers, self.foresight.appetite, self.marks)

    def update(self, x: float, y: float) -> None:
        pass


class ForesightLens(Lens):
    """Makes the vector: `HEAD` numbers, and a row for each of the 24 bearings."""

    def __init__(
        self, space: gym.spaces.Dict, map: MapView, radius: float, foresight: Foresight
    ) -> None:
        super().__init__(space, map, radius)
        self.space = gym.spaces.Box(0, 1, (HEAD + BEAMS * FEATURES,), np.float32)
        self._forecasts, self._version = _Forecasts(map, radius, foresight), Version()
        self._steps, self._pose = np.zeros(1, STEP), (0.0, 0.0, 0.0)

    def __call__(self, observation: Observation) -> Floats:
        if self.map.version != self._version:  # in a batch, another env's reset shows it again
            self._see(observation)
        vector = np.zeros(HEAD + BEAMS * FEATURES, np.float32)
        rows = vector[HEAD:].reshape(BEAMS, FEATURES)
        recalled = np.empty((len(self._steps), len(LURES)), np.float32)
        scale = max(_GOOD / (float(self._steps["view"].max()) + 1e-3), 1.0)
        recall(self._steps, scale, recalled)
        _look_around(self._forecasts.outlook._replace(scale=scale), recalled, self._pose, rows)
        nearest = rows[:, LURE:].min(axis=0)
        rows[:, LURE:] = 1 / (1 + rows[:, LURE:] - nearest)
        _listen(self._echoes, self._pose, self.radius, rows)
        rows[:, SONAR] = ring_of(observation, self.map.settings)[0]
        farness = nearest / (nearest + 2 * LURES)
        vector[:HEAD] = observation["collision"][0], rows[:, GAIN:BEYOND].max(), *farness
        return vector

    def _see(self, observation: Observation) -> None:
        forecasts, settings, pose = self._forecasts, self.map.settings, observed_pose(observation)
        scan = settings.scan_of(observation[settings.key], observation["measured"])
        forecasts.follow_growth()
        note_scan(forecasts.hazards, forecasts.grid, pose, scan.measured, near_echoes(pose, scan))
        if observation["collision"][0]:
            note_bump(forecasts.hazards, forecasts.grid, pose)
        forecasts.note(lambda: [(pose, scan)])
        forecasts.follow()
        self._echoes = near_echoes(pose, scan, likely=True)

        is_new = self.map.version.scans <= self._version.scans
        self._steps = np.resize(self._steps, 2 if is_new else len(self._steps) + 1)
        self._steps["driven"][-1] = min(math.dist(pose[:2], self._pose[:2]), STRIDE)
        self._version, self._pose = self.map.version, pose
        note_step(forecasts.outlook, self._steps, pose)


class VectorForesightObservation(VectorLensWrapper):
    """Observes a native vector env through a `ForesightLens`."""

    Lens: Any = ForesightLens


@hot_kernel
def _look_around(outlook: Outlook, recalled: Floats, pose: Pose, rows: Floats) -> None:
    """Fill in the rows, with metres for the lures."""
    grid, guesses, marks = outlook.around.grid, outlook.layers.guesses, outlook.marks
    for beam in range(BEAMS):
        row, light, bearing = rows[beam], 1.0, pose[2] + beam * BEAM_SPACING
        count_along(outlook, recalled, (pose[0], pose[1], bearing), row[LURE:])
        for pace in range(1, _BEYOND_TO[-1] + 1):
            # Beyond the ways, the golden ratio spreads the samples across the bearing's wedge.
            angle = bearing + (pace > _GAIN_TO[-1]) * (pace * 0.618034 % 1 - 0.5) * BEAM_SPACING
            cell = cell_along(grid, (pose[0], pose[1], angle), pace)
            if not is_on(grid, cell[0], cell[1]):
                break
            gain = squash((1 - model_of(guesses.cells[cell])) * guesses.gain[cell], 2.0)
            _keep_best(row, BEYOND + _band(pace, _BEYOND_TO), gain)
            if pace > _GAIN_TO[-1]:
                continue
            light = min(light, openness(outlook.layers, cell, pace))
            view = outlook.scale * view_from(outlook, cell, 0)
            _keep_best(row, GAIN + _band(pace, _GAIN_TO), light * squash(view, 2.0))
            if pace <= _OPEN_TO[-1]:
                row[OPEN + _band(pace, _OPEN_TO)] = light
            if pace == _OPEN_TO[2]:
                last = marks.last[cell]
                row[STALE] = squash(len(recalled) - last, 15.0) if last else 1
            row[LINGERED] += light * squash(marks.visits[cell], 8.0) / _GAIN_TO[-1]


@hot_kernel
def _listen(echoes: Echoes, pose: Pose, radius: float, rows: Floats) -> None:
    """Fill in `CLEAR` and `ROOM`. From close by, a scan knows a narrow door better than the map."""
    for beam in range(BEAMS):
        bearing, room = pose[2] + beam * BEAM_SPACING, 1.0
        for pace in range(1, _CLEAR_TO + 1):
            metres = pace * STRIDE / _CLEAR_TO
            x, y = pose[0] + metres * math.cos(bearing), pose[1] + metres * math.sin(bearing)
            room = min(room, clearance_at(x, y, echoes) - radius)
            rows[beam, CLEAR] += (room > 0) / _CLEAR_TO
            if metres <= DISTANCES[1]:
                rows[beam, ROOM] = squash(room + _SNUG, _SNUG)


@hot_kernel
def _band(pace: int, edges: tuple[int, ...]) -> int:
    band = 0
    for edge in edges:
        band += pace > edge
    return band


@hot_kernel
def _keep_best(row: Floats, column: int, level: float) -> None:
    row[column] = max(row[column], level)
