"""The native vector envs, which `gym.make_vec` picks: one `Batch` of many simulations."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from ...robot.body import Body
from ..common.checks import check_keywords
from ..common.threads import Queue
from ..common.vector import Flags, NativeVectorEnv
from .episodes.simulation import Batch, Settings
from .mapping import MapSettings, SonarMap
from .observation import Observation, action_space, observation_space
from .settings import ExploreSettings, NavigateSettings
from .simulated import INFO

_BYTES_PER_ENV, _BYTES_PER_SQUARE_METRE = 600_000, 3_000


class SonarVectorEnv(NativeVectorEnv):
    """Many `SimulatedEnv`s. It takes their keywords and `NativeVectorEnv`'s.

    Attributes:
        paused: envs that `step` leaves as they are, for wrappers whose actions take several steps.
    """

    Settings: ClassVar[type[Settings]]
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
        check_keywords(keywords, self.Settings, NativeVectorEnv)
        self.settings = self.Settings(**keywords)
        self.check_memory(int(_BYTES_PER_ENV + _BYTES_PER_SQUARE_METRE * (self.settings.area or 0)))
        self.batch = Batch(self.settings, self.num_envs)
        self.paused = np.zeros(self.num_envs, bool)
        space = observation_space(goal=self.task == "navigate")
        self._keys = list(space)
        self.set_spaces(space, action_space())

    @property
    def body(self) -> Body:
        """The robots' size, speeds and sonar layout."""
        return self.settings.robot

    @property
    def map_settings(self) -> MapSettings:
        """What a policy needs to keep a `SonarMap` like an env's."""
        return self.maps[0].settings

    @property
    def maps(self) -> list[SonarMap]:
        """Each robot's map, in the frame of its start."""
        return [simulation.belief.map for simulation in self.batch.simulations]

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

    def _checked(self, actions: Any) -> NDArray[np.float32]:
        try:
            moves = np.asarray(actions, np.float32)
            if moves.shape == (self.num_envs, 2) and np.isfinite(moves).all():
                return moves
        except (TypeError, ValueError):
            pass
        raise ValueError(
            f"Actions are {self.num_envs} rows of two finite numbers from -1 to 1, "
            f"(turn, drive), not {actions!r}."
        )

    def _work(self, actions: NDArray[np.float32], active: Flags) -> Callable[[Queue], Any]:
        self.batch.reports["action"], self._active = actions, active & ~self.paused
        return partial(self.batch.advance_queue, self._active)

    def _outcomes(self) -> tuple[NDArray[np.float64], Flags, Flags]:
        reports, active = self.batch.reports, self._active
        self.batch.make_room()
        rewards = np.where(active, reports["reward"], 0.0)
        return rewards, reports["terminated"] & active, reports["truncated"] & active

    def _observations(self) -> Observation:
        return {key: self.batch.reports[key].copy() for key in self._keys}

    def _infos(self) -> dict[str, Any]:
        return {key: self.batch.reports[key].copy() for key in (*INFO, "true_pose")}


class SonarExploreVectorEnv(SonarVectorEnv):
    """Many of `SonarExploreEnv`."""

    task = "explore"
    Settings = ExploreSettings


class SonarNavigateVectorEnv(SonarVectorEnv):
    """Many of `SonarNavigateEnv`."""

    task = "navigate"
    Settings = NavigateSettings

    def _infos(self) -> dict[str, Any]:
        return super()._infos() | {
            "is_success": self.batch.reports["terminated"].copy(),
            "shortest_path": np.array([each.shortest_path for each in self.batch.simulations]),
        }
