"""Waypoint actions as a choice: the map offers a few viewpoints, and the agent picks one.

The observation has `HEAD` numbers: the last collision, the floor that is known, and how much is
left to see. A row of `FEATURES` follows for each viewpoint, best first by gain for the trip. All
lie in [0, 1], and an unused row is 0.
"""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..envs.common.checks import check_number
from ..envs.common.kernels import hot_kernel
from ..envs.sonar.belief.cells import SATURATION, Grid, confidence_of
from ..envs.sonar.geometry import CELL, RANGE, Floats, wrap
from ..envs.sonar.observation import Observation
from ..envs.sonar.planner import NEVER, Costs, Planner, Values
from ..envs.sonar.planner.pilot import Facts
from ..envs.sonar.utility import METRE, OPEN_FLOOR
from .discrete import checked_choice
from .sonar import squash
from .waypoints import TOLERANCE, Driver, VectorWaypointActions, WaypointActions

HEAD, CHOICES = 3, 16
OFFERED, WORTH, COST, LENGTH, DIRECT, TURN, UNSEEN, UNSURE, OPEN = range(9)
"""Whether the row is used; gain over cost; the trip's cost, its length, the straight distance, and
the turn that starts it; the square metres in sight there that no scan has reached, or not reached
well; and how much of that view is still open at the sonar's range."""
ON_THE_WAY, AROUND, OUTLYING, TRIED, SAME, FRESH, VISITS, FEATURES = range(9, 17)
"""The gain along the trip; the gain of the viewpoints around it; its distance from the middle of
what is left to see; how often it has led nowhere; its nearness to the last waypoint; its distance
from the nearest scan so far; and how many scans were taken near it."""

_COARSE = 2  # map cells to a cell of the layers in which viewpoints are sought
_PITCH = _COARSE * CELL
_APART = 3  # such cells between viewpoints
_RAYS, _PACES = 16, int(RANGE / _PITCH)
_UP, _RIGHT = (
    np.rint(
        f(np.arange(_RAYS)[:, None] * math.tau / _RAYS + 0.1) * np.arange(1, _PACES + 1)
    ).astype(int)
    for f in (np.sin, np.cos)
)
_AREA = (np.arange(1, _PACES + 1) * _PITCH**2 * math.tau / _RAYS).astype(np.float32)
_WALL_COST = 200 * OPEN_FLOOR
_HALF_SHUT = 6 * OPEN_FLOOR
_SCRAP = 1.0  # square metres
_SEEN = 0.2  # the cumulative confidence below which a cell counts as partly unseen
_X, _Y, _COST, _UNSEEN, _UNSURE, _OPEN, _TRIED, _WORTH, _COLUMNS = range(9)
_ZERO, _ONE = np.float32(0), np.float32(1)


class ViewpointDriver(Driver):
    """Offers the viewpoints, and drives to the chosen one.

    Args:
        choices: the most viewpoints on offer.
        moves: the most steps of the env before the agent chooses again.
    """

    foresees = False
    """Whether `coarse_layers` gives the three figures of each view, in place of what rays meet."""

    def __init__(
        self, space: gym.Space[Any], facts: Facts, choices: int = CHOICES, moves: int = 3
    ) -> None:
        check_number("choices", choices, 1, 1000, whole=True)
        super().__init__(space, facts, moves=moves)
        self.observation_space = gym.spaces.Box(0, 1, (HEAD + choices * FEATURES,), np.float32)
        self.action_space = gym.spaces.Discrete(choices)
        self.viewpoints = np.zeros((choices, 2))
        """Each one's x and y on the robot's map."""
        self.offered = np.zeros(choices, bool)

    def reset(self) -> None:
        """Start with an empty map, and nothing tried."""
        super().reset()
        self._dead_ends: list[tuple[float, float]] = []
        self._set_out = (math.inf, math.inf)
        self._scans: list[tuple[float, float]] = []

    def see(self, observation: Observation) -> bool:
        """Also note where the scan was taken."""
        is_agents_turn = super().see(observation)
        self._scans.append(self.pilot.pose[:2])
        return is_agents_turn

    def observe(self, observation: Observation) -> Floats:
        """Find the viewpoints, and describe them."""
        pilot, here = self.pilot, self.pilot.pose[:2]
        if math.dist(here, self._set_out) < 0.7 or math.dist(here, self.goal) <= TOLERANCE:
            self._dead_ends.append(self.goal)
        self._set_out = here
        # The kernels measure from the middle of the first cell.
        corner = np.array(pilot.map.origin) + CELL / 2
        costs, gains, spots = self._look_around(corner, probing=False)
        floor, left = len(spots) * (_APART * _PITCH) ** 2, spots[:, _UNSEEN].sum()
        if gains.max() < _SCRAP and not self.foresees:
            costs, gains, spots = self._look_around(corner, probing=True)

        vector = np.zeros(HEAD + len(self.offered) * FEATURES, np.float32)
        vector[:HEAD] = observation["collision"][0], floor / (floor + 200), left / (left + 500)
        rows, pose = vector[HEAD:].reshape(-1, FEATURES), (*(here - corner), pilot.pose[2])
        _offer(spots, costs, gains, pose, tuple(self.goal - corner), rows, self.viewpoints)
        self.viewpoints += corner
        self.offered = rows[:, OFFERED] > 0
        _add_history(self.viewpoints[self.offered], np.array(self._scans), rows)
        if not self.offered[0]:  # the robot seems walled in, so let it feel its way
            self.offered[0], self.viewpoints[0] = True, super().locate((0.2, 0.2))
        return vector

    def _look_around(self, corner: Any, probing: bool) -> tuple[Values, Floats, Floats]:
        """The cost of getting to each cell, and the lattice's gains and spots.

        When only scraps are left, `probing` lets trips lead through the likeliest gaps in the walls
        to where nothing is known: a narrow door can look shut from a distance.
        """
        pilot, (step, sight) = self.pilot, self.coarse_layers(probing)
        shape = step.shape
        robot = tuple(round(index / _COARSE) for index in pilot.map.cell(*pilot.pose[:2]))
        stop = np.full(shape, NEVER, np.int32)
        step[robot], stop[robot] = OPEN_FLOOR, 0
        planner = Planner(step, stop)
        planner.propagate()
        dead_ends = np.reshape(self._dead_ends, (-1, 2)) - corner
        gains = np.zeros(np.array(shape) // _APART + 2, np.float32)
        spots = np.empty((gains.size, _COLUMNS), np.float32)
        _count_near(dead_ends, tried := np.zeros_like(gains))
        count = _survey(planner.value, planner.step, sight, self.foresees, tried, gains, spots)
        return planner.value, gains, spots[:count]

    def coarse_layers(self, probing: bool) -> tuple[Costs, Floats]:
        """For each block of four cells: the cost of driving, and what `_view` reads."""
        grid = self.pilot.map.grid
        shape = tuple(-(-side // _COARSE) for side in grid.cells.shape)
        step, sight = np.empty(shape, np.uint16), np.empty((*shape, 3), np.float32)
        _coarsen(grid, self.pilot.utility.planner.step, probing, step, sight)
        return step, sight

    def locate(self, action: Any) -> tuple[float, float]:
        """The chosen viewpoint. An unused row stands for the first."""
        index = checked_choice(action, len(self.offered)).item()
        x, y = self.viewpoints[index if self.offered[index] else 0].tolist()
        return x, y


@hot_kernel
def _coarsen(grid: Grid, fine: Costs, probing: bool, step: Costs, sight: Floats) -> None:
    """For each cell: the cost of driving; how well sight passes; how unseen and unsure it is."""
    for row in range(step.shape[0]):
        for column in range(step.shape[1]):
            cell = np.uintp(_COARSE * row), np.uintp(_COARSE * column)
            known = confidence_of(grid, grid.cells[cell])
            unseen = max(_ONE - known * np.float32(1 / _SEEN), _ZERO)
            # By the pilot's costs, not by M: it has found the doorways that M blurs shut.
            wall = np.float32(fine[cell]) / np.float32(int(fine[cell]) + _HALF_SHUT)
            wall = wall * wall
            step[row, column] = fine[cell] * (probing or (known > 0 and fine[cell] < _WALL_COST))
            # Where nothing is known there may be a wall as well.
            sight[row, column, 0] = _ONE - (wall if known > 0 else np.float32(0.08))
            sight[row, column, 1] = unseen
            sight[row, column, 2] = max(_ONE - known * np.float32(1 / SATURATION), _ZERO)


@hot_kernel
def _count_near(points: NDArray[np.float64], counts: Floats) -> None:
    """For each spot of the lattice, count the points within about a metre."""
    pitch, (height, width) = _APART * _PITCH, counts.shape
    for point in points:
        row, column = math.floor(point[1] / pitch), math.floor(point[0] / pitch)
        for up in range(max(row - 1, 0), min(row + 3, height)):
            for right in range(max(column - 1, 0), min(column + 3, width)):
                apart = (point[0] - right * pitch) ** 2 + (point[1] - up * pitch) ** 2
                counts[up, right] += apart < 0.9


@hot_kernel
def _survey(
    costs: Values,
    step: Costs,
    sight: Floats,
    is_foreseen: bool,
    tried: Floats,
    gains: Floats,
    spots: Floats,
) -> int:
    """Weigh the view from each spot of a lattice on open floor. Returns how many there are."""
    count, (height, width) = 0, costs.shape
    for row in range(_PACES // _APART * _APART + _APART, height - _PACES, _APART):
        for column in range(_PACES // _APART * _APART + _APART, width - _PACES, _APART):
            is_open = step[row, column] < 6 * OPEN_FLOOR
            if costs[row, column] >= NEVER or not is_open:
                continue
            spot = spots[count]
            spot[_X], spot[_Y] = column * _PITCH, row * _PITCH
            spot[_COST], spot[_TRIED] = (
                costs[row, column] * (_COARSE / METRE),
                tried[row // _APART, column // _APART],
            )
            told = sight[row, column, 0], sight[row, column, 1], sight[row, column, 2]
            spot[_UNSEEN], spot[_UNSURE], spot[_OPEN] = (
                told if is_foreseen else _view(sight, row, column)
            )
            gain = (spot[_UNSEEN] + 0.1 * spot[_UNSURE] + 0.001) / (1 + spot[_TRIED]) ** 3
            spot[_WORTH] = gain / (spot[_COST] + 2) if spot[_COST] > 2 * TOLERANCE else 0
            gains[row // _APART, column // _APART] = gain
            count += 1
    return count


@hot_kernel
def _view(sight: Floats, row: int, column: int) -> tuple[np.float32, np.float32, np.float32]:
    """The unseen and the unsure square metres in sight, and the share of rays still open."""
    unseen, unsure, still_open = _ZERO, _ZERO, _ZERO
    for ray in range(_RAYS):
        light = _ONE
        for pace in range(_PACES):
            cell = sight[np.uintp(row + _UP[ray, pace]), np.uintp(column + _RIGHT[ray, pace])]
            light *= cell[0]
            if light < 0.05:
                break
            unseen += light * cell[1] * _AREA[pace]
            unsure += light * cell[2] * _AREA[pace]
            if pace == _PACES - 1:
                still_open += light * cell[1]
    return unseen, unsure, still_open / np.float32(_RAYS)


@hot_kernel
def _offer(
    spots: Floats,
    costs: Values,
    gains: Floats,
    pose: tuple[float, float, float],
    last: tuple[float, float],
    rows: Floats,
    viewpoints: NDArray[np.float64],
) -> None:
    """Take the spots of most worth, each of which rules out its neighbours, and describe them."""
    for index in range(len(rows)):
        best = 0
        for other in range(len(spots)):
            best = other if spots[other, _WORTH] > spots[best, _WORTH] else best
        if len(spots) == 0 or spots[best, _WORTH] <= 0:
            return
        spot, row = spots[best], rows[index]
        x, y = viewpoints[index, 0], viewpoints[index, 1] = spot[_X], spot[_Y]
        length, bearing, on_the_way = _trip(costs, gains, x, y, pose)
        row[OFFERED], row[TURN] = 1, min(abs(wrap(bearing - pose[2])) / math.pi, 1.0)
        row[WORTH], row[OPEN] = squash(spot[_WORTH], 0.5), squash(spot[_OPEN], 0.05)
        row[COST], row[LENGTH] = squash(spot[_COST], 6), squash(length, 6)
        row[DIRECT] = squash(math.hypot(x - pose[0], y - pose[1]), 6)
        row[UNSEEN], row[UNSURE] = squash(spot[_UNSEEN], 3), squash(spot[_UNSURE], 6)
        row[ON_THE_WAY], row[TRIED] = squash(on_the_way, 3), squash(spot[_TRIED], 1)
        row[SAME] = 1 - squash(math.hypot(x - last[0], y - last[1]), 2)

        around, total, middle_x, middle_y = 0.0, 1e-6, 0.0, 0.0
        berth = (0.9 + 0.15 * length) ** 2  # far away, fewer will do
        for other in spots:
            across, up, gain = other[_X] - x, other[_Y] - y, other[_UNSEEN] ** 2
            around += gain / (1 + (across**2 + up**2) / 9) ** 2
            total, middle_x, middle_y = total + gain, middle_x + gain * across, middle_y + gain * up
            if across**2 + up**2 < berth:
                other[_WORTH] = 0
        row[AROUND] = squash(math.sqrt(around), 12)
        row[OUTLYING] = squash(math.hypot(middle_x, middle_y) / total, 6)


@hot_kernel
def _trip(
    costs: Values, gains: Floats, x: float, y: float, pose: tuple[float, float, float]
) -> tuple[float, float, float]:
    """Trace the way back to the robot: its metres, its first bearing, and its mean gain."""
    row, column = round(y / _PITCH), round(x / _PITCH)
    length, gain = 0.0, 0.0
    while True:
        if math.hypot(column * _PITCH - pose[0], row * _PITCH - pose[1]) > 0.9:
            x, y = column * _PITCH, row * _PITCH
        next_row, next_column = row, column
        for up in range(row - 1, row + 2):
            for right in range(column - 1, column + 2):
                if costs[up, right] < costs[next_row, next_column]:
                    next_row, next_column = up, right
        if next_row == row and next_column == column:
            return length, math.atan2(y - pose[1], x - pose[0]), gain / max(length, _PITCH)
        pace = _PITCH * math.hypot(next_row - row, next_column - column)
        length += pace
        gain += pace * gains[(row + 1) // _APART, (column + 1) // _APART]
        row, column = next_row, next_column


@hot_kernel
def _add_history(viewpoints: NDArray[np.float64], scans: NDArray[np.float64], rows: Floats) -> None:
    """What stays unknown close to earlier scans is mostly the inside of furniture."""
    for index in range(len(viewpoints)):
        nearest, visits = 1e6, 0.0
        for scan in scans:
            apart = (scan[0] - viewpoints[index, 0]) ** 2 + (scan[1] - viewpoints[index, 1]) ** 2
            nearest, visits = min(nearest, apart), visits + max(1 - apart / RANGE**2, 0.0)
        rows[index, FRESH], rows[index, VISITS] = squash(math.sqrt(nearest), 2), squash(visits, 3)


class ViewpointActions(WaypointActions):
    """An action picks one of the viewpoints that the observation describes: see this module.

    It takes `ViewpointDriver`'s keywords, and otherwise steps as `WaypointActions` does.
    """

    Driver: Any = ViewpointDriver

    def action_masks(self) -> NDArray[np.bool_]:
        """Which rows hold a viewpoint."""
        return self.driver.offered.copy()


class VectorViewpointActions(VectorWaypointActions):
    """`ViewpointActions` for the native vector env."""

    Driver: Any = ViewpointDriver

    def action_masks(self) -> NDArray[np.bool_]:
        """[env, action]: which rows hold a viewpoint."""
        return np.array([driver.offered for driver in self.drivers])
