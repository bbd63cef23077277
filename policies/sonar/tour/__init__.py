"""An oracle that knows the floor plan, to show how much an explorer has left to gain."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ....envs.common.checks import check_number
from ....envs.sonar.geometry import STRIDE, relative
from ....envs.sonar.observation import Observation, to_action
from ....envs.sonar.truth.coverage import count_seen
from ...base import Policy
from ...evaluation.scorecards.sonar import MARK
from .lattice import new_lattice, seen_along, thinning
from .search import anneal, greedy_path, new_search

_HOT, _COLD = 4.0, 0.2  # seconds
_ARRIVED = 0.1  # metres


class Tour(Policy):
    """Plans a quick path to 90% coverage on the true plan, then on to the env's goal.

    It is a good path and not the best, so the least possible time is lower still. `effort` is the
    number of changes that are tried for each step of the path.
    """

    oracle = True

    def __init__(
        self, env: gym.Env[Any, Any], seed: int | None = None, *, effort: int = 800
    ) -> None:
        super().__init__(env, seed)
        check_number("effort", effort, 0, 100_000, whole=True)
        if not hasattr(env.unwrapped, "simulation"):
            raise ValueError("tour reads the true floor plan, so it runs only in simulation.")
        self.simulation, self.effort = env.get_wrapper_attr("simulation"), effort
        self.reset()

    def reset(self) -> None:
        """Forget the path."""
        self._points, self._next, self._building = np.zeros((0, 2)), 0, None

    def act(self, observation: Observation) -> NDArray[np.float32]:
        """The move to the next spot, or after a collision back to the last one."""
        x, y, heading = self.simulation.pose
        if self._building is self.simulation.building:
            if math.dist((x, y), self._points[self._next]) < _ARRIVED:
                self._next += 1
            elif observation["collision"][0]:
                self._next = max(self._next - 1, 0)
        if self._building is not self.simulation.building or self._next == len(self._points):
            self._plan()
        right, up = self._points[self._next] - (x, y)
        return to_action(math.atan2(up, right) - heading, min(math.hypot(right, up), STRIDE))

    def route(self) -> NDArray[np.float64]:
        """The rest of the path."""
        rest = (relative(self.simulation.start, (x, y, 0.0)) for x, y in self._points[self._next :])
        return np.array([point[:2] for point in rest]).reshape(-1, 2)

    def _plan(self) -> None:
        simulation, coverage = self.simulation, self.simulation.coverage
        seen, goal = count_seen(coverage), getattr(simulation.settings, "coverage_goal", 1)
        goal = min(goal, MARK) if seen < MARK * coverage.total else goal
        lattice, missing = new_lattice(simulation), goal * coverage.total - seen
        search = new_search(lattice, simulation.belief.knowledge.body, simulation.pose[2])
        needed = max(math.ceil(missing / thinning(simulation) ** 2), 1)
        path = greedy_path(search, needed)
        heats = np.geomspace(_HOT, _COLD, self.effort * len(path))
        # The thinned samples flatter a path that was fitted to them, so the goal is corrected.
        for part in np.split(heats, [int(share * len(heats)) for share in (0.7, 0.85, 0.95)]):
            path = anneal(search, path, needed, part, self.rng)
            short = missing - seen_along(simulation, lattice.points[path])
            needed += math.ceil(short / thinning(simulation) ** 2) + 1
        self._points = lattice.points[path if len(path) > 1 else [0, 0]]
        self._next, self._building = 1, simulation.building
