"""The native vector envs, which `gym.make_vec` picks: one `InteractionBatch` of many robots."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from ..common.threads import Queue
from ..common.vector import Flags, NativeVectorEnv
from .batch import InteractionBatch, bytes_per_robot
from .env import check_no_options
from .observation import observation_space
from .scenario import Scenario


class InteractionVectorEnv(NativeVectorEnv):
    """Many `InteractionEnv`s on one site. It takes their keywords and `NativeVectorEnv`'s."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012
    envs_per_thread = 128

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        threads: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(num_envs, max_episode_steps, threads, autoreset_mode, render_mode)
        scenario = Scenario(self.task, keywords)
        self.site, self.rules, self.settings = scenario.site, scenario.rules, scenario.settings
        self.history = scenario.history
        self.check_memory(bytes_per_robot(scenario))
        self.batch = InteractionBatch(scenario, self.num_envs)
        self.set_spaces(observation_space(self.batch.nodes), spaces.Discrete(self.batch.nodes))
        self._stepped = None

    def action_masks(self) -> Flags:
        """[env, action]: which actions are visits."""
        return self.batch.masks[self.batch.belief.robots["node"]].astype(bool)

    def render(self) -> Any:
        """A picture of each env."""
        if self.render_mode is None:
            return None
        from .viewer import SiteViewer  # pygame is slow to import

        viewer = SiteViewer(self.site, self.rules, self.render_mode, self.metadata["render_fps"])
        return tuple(viewer.render(self.batch.snapshot(index)) for index in range(self.num_envs))

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Each env's attribute or setting, or the result of its method."""
        if name in ("residents", "stochastic"):
            return tuple(getattr(each.settings, name) for each in self.batch.scenarios)
        return super().call(name, *arguments, **keywords)

    def _change(self, name: str, values: list[Any]) -> None:
        pairs = zip(self.batch.scenarios, values, strict=True)
        self.batch.scenarios = [scenario.changed(name, value) for scenario, value in pairs]

    def _reset_env(self, index: int, rng: np.random.Generator, options: dict[str, Any]) -> None:
        check_no_options(options)
        self.batch.reset(index, rng)
        self._stepped = None

    def _checked(self, actions: Any) -> NDArray[np.int64]:
        goals, nodes = np.asarray(actions), self.batch.nodes
        fits = goals.shape == (self.num_envs,) and goals.dtype.kind in "iu"
        if not (fits and goals.min() >= 0 and goals.max() < nodes):
            raise ValueError(
                f"Actions are {self.num_envs} node indices, each a whole number from 0 to "
                f"{nodes - 1}, not {goals!r}."
            )
        return goals.astype(np.int64)

    def _work(self, actions: NDArray[np.int64], active: Flags) -> Callable[[Queue], Any]:
        self._stepped = np.empty(self.observation_space.shape or (), np.float32)
        return partial(self.batch.step_queue, actions, active, self._stepped)

    def _outcomes(self) -> tuple[NDArray[np.float64], Flags, Flags]:
        robots = self.batch.belief.robots
        truncated = robots["minute"] >= self.rules.last_minute
        return self.batch.episodes["reward"].copy(), np.zeros_like(truncated), truncated

    def _observations(self) -> NDArray[np.float32]:
        """Those that the step wrote are handed over uncopied, unless a reset has come since."""
        stepped, self._stepped = self._stepped, None
        return self.batch.belief.observations(self.rules) if stepped is None else stepped

    def _infos(self) -> dict[str, Any]:
        robots = self.batch.belief.robots
        return {
            "interactions": self.batch.episodes["interactions"].copy(),
            "time": 60 * robots["minute"],
            "minutes": robots["minute"].copy(),
            "action_mask": self.batch.masks.take(robots["node"], axis=0),
        }


class HomeInteractionVectorEnv(InteractionVectorEnv):
    """Many of `HomeInteractionEnv`."""

    task = "home"


class CareSiteInteractionVectorEnv(InteractionVectorEnv):
    """Many of `CareSiteInteractionEnv`."""

    task = "care-site"
