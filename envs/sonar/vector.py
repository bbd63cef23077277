"""The native vector envs, which `gym.make_vec` picks: one `Batch` of many simulations."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from ...robot.body import Body
from ..common.checks import check_keywords
from ..common.threads import Queue, share
from ..common.vector import Flags, NativeVectorEnv
from .belief.robot import BeliefView
from .episodes.batch import DRAW, STEP
from .episodes.conditions import Conditions
from .geometry import RANGE
from .mapping import MapSettings
from .observation import Observation, as_actions
from .simulated import INFO, SimulatedEnv
from .tasks.base import Task
from .tasks.explore import Explore
from .tasks.navigate import Navigate
from .worlds import FloorPlan, PlanSet, fixed_plan
from .worlds.sets import Generated

# An env's memory once it has explored its building. Much of a map lies beyond the walls.
_BYTES_PER_ENV, _BYTES_PER_FLOOR_METRE, _BYTES_PER_CELL = 250_000, 800, 3
_BYTES_PER_MATE = 70_000
_OFFICE = 350  # square metres


class SonarVectorEnv(NativeVectorEnv):
    """Many `SimulatedEnv`s of a subclass's `Task`, with their keywords and `NativeVectorEnv`'s.

    Attributes:
        belief_views: each robot's belief.
        paused: envs that `step` leaves as they are, for wrappers whose actions take several steps.
    """

    Task: ClassVar[type[Task]]
    Single: ClassVar[type[SimulatedEnv]] = SimulatedEnv
    metadata = {"render_modes": [], "render_fps": 10}  # noqa: RUF012
    envs_per_thread = 8

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        if render_mode is not None:
            raise ValueError(
                'The native sonar vector env does not draw. Add vectorization_mode="sync".'
            )
        super().__init__(num_envs, max_episode_steps, threads, autoreset_mode)
        check_keywords(keywords, self.Task.Settings, NativeVectorEnv)
        self.batch = self.Single.BatchKind(self.Task, keywords, self.num_envs)
        self._check_memory(self.batch.conditions)
        self.batch.allocate()
        self.belief_views = [BeliefView(each.belief) for each in self.batch.simulations]
        self.paused = np.zeros(self.num_envs, bool)
        first = self._single().within(self.batch, 0)
        self.task, self._keys = first.task, list(first.observation_space)
        self.set_spaces(first.observation_space, first.action_space)

    def _check_memory(self, conditions: Conditions, drawn: FloorPlan | None = None) -> None:
        """A plan that is shared costs each env only its record of coverage."""
        plan = drawn or fixed_plan(conditions.plans)
        floor = plan.floor_area if plan else conditions.settings.area or _OFFICE
        cells = plan.cells.size if plan else 100 * floor
        if plan and not isinstance(conditions.plans.members[0], Generated):
            cells *= (plan.resolution / 0.1) ** 2 / _BYTES_PER_CELL
        settings = conditions.settings
        rim = _BYTES_PER_ENV * max(settings.for_map(settings.robot).reach / RANGE, 1) ** 1.5
        mates = _BYTES_PER_MATE * (getattr(settings, "robots", 1) - 1)
        self.check_memory(
            int(rim + mates + _BYTES_PER_FLOOR_METRE * floor + _BYTES_PER_CELL * cells)
        )

    @cached_property
    def envs(self) -> list[SimulatedEnv]:
        """Each env with the attributes and methods of a single one, but for `reset` and `step`."""
        single = self._single()
        return [single.within(self.batch, index) for index in range(self.num_envs)]

    def _single(self) -> Any:
        return type(self.Single.__name__, (self.Single,), {"Task": self.Task, "reset": None})

    def _change(self, name: str, values: list[Any]) -> None:
        simulations = self.batch.simulations
        keys = [
            (each.conditions, id(value)) for each, value in zip(simulations, values, strict=True)
        ]
        changed = {
            key: key[0].changed({name: value})
            for key, value in dict(zip(keys, values, strict=True)).items()
        }
        for conditions in changed.values():
            self._check_memory(conditions)
        for simulation, key in zip(simulations, keys, strict=True):
            simulation.conditions = changed[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "envs"}

    @property
    def body(self) -> Body:
        """The robots' size, speeds and sonar layout."""
        return self.belief_views[0].body

    @property
    def map_settings(self) -> MapSettings:
        """What a policy needs to keep a `SonarMap` like an env's."""
        return self.belief_views[0].map_settings

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset every env, or those in `options["reset_mask"]`."""
        if options and "world" in options and not isinstance(world := options["world"], PlanSet):
            options = options | {"world": self.batch.conditions.world_of(world)}  # loaded once
        work = self._start_work(np.full(self.num_envs, DRAW, np.uint8))
        if self._started and "reset_mask" in (options or {}):
            share(work, self.num_envs, self.threads, lambda: None)
        return super().reset(seed=seed, options=options)

    def step(self, actions: Any) -> tuple[Any, NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        """Step every env that is not paused."""
        if not self.paused.any():
            return super().step(actions)
        # A paused env keeps its count of steps, and one that has ended restarts only after it.
        counts, ended = self._steps[self.paused], self._ended[self.paused]
        self._steps[self.paused], self._ended[self.paused] = -1, False
        try:
            return super().step(actions)
        finally:
            self._steps[self.paused], self._ended[self.paused] = counts, ended

    def _reset_env(self, index: int, rng: np.random.Generator, options: dict[str, Any]) -> None:
        self.batch.reset(index, rng, options)
        if not (self._started or index):  # only now is the size of a user's generated plans known
            self._check_memory(self.batch.conditions, self.batch.simulations[0].building.plan)

    def _reset_infos(self, chosen: Flags) -> dict[str, Any]:
        names = np.full(self.num_envs, None, object)
        for index in np.flatnonzero(chosen).tolist():
            names[index] = self.batch.simulations[index].building.plan.name
        return {"world": names}

    def _checked(self, actions: Any) -> NDArray[np.float32]:
        if (moves := as_actions(actions, (self.num_envs,))) is not None:
            return moves
        raise ValueError(
            f"Actions are {self.num_envs} rows of two finite numbers from -1 to 1, "
            f"(turn, drive), not {actions!r}."
        )

    def _work(self, actions: NDArray[np.float32], active: Flags) -> Callable[[Queue], Any]:
        self.batch.robots["action"] = actions
        return self._start_work(np.where(self.paused, np.uint8(DRAW), active * np.uint8(STEP)))

    def _start_work(self, orders: NDArray[np.uint8]) -> Callable[[Queue], Any]:
        """The threads draw straight into the array that the caller gets, so it is never copied."""
        self.batch.pictures = np.empty_like(self.batch.pictures)
        return partial(self.batch.work, orders)

    def _outcomes(self) -> tuple[NDArray[np.float64], Flags, Flags]:
        reports, moved = self.batch.reports, ~self.paused
        wanted = reports["needs_locating"] | reports["needs_room"] | reports["at_milestone"]
        for index in wanted.nonzero()[0].tolist():
            self.batch.attend(index)
        rewards = np.where(moved, reports["reward"], 0.0)
        return rewards, reports["terminated"] & moved, reports["truncated"] & moved

    def _observations(self) -> Observation:
        parts, pictures = self.batch.observed(slice(None)), self.batch.pictures
        return {key: pictures if key == "map" else parts[key].copy() for key in self._keys}

    def _infos(self) -> dict[str, Any]:
        batch = self.batch
        infos = {key: batch.reports[key] for key in INFO} | batch.noted(slice(None)) | batch.infos
        return {key: values.copy() for key, values in infos.items()}


class SonarExploreVectorEnv(SonarVectorEnv):
    """Many of `SonarExploreEnv`."""

    Task = Explore


class SonarNavigateVectorEnv(SonarVectorEnv):
    """Many of `SonarNavigateEnv`."""

    Task = Navigate
