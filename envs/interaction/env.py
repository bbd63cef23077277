"""The interaction envs: a robot learns where and when to meet people (Kulich et al.)."""

import operator
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.checks import check_choice
from .batch import STAND, InteractionBatch
from .observation import observation_space
from .scenario import Scenario
from .truth.presence import Presence


class InteractionEnv(gym.Env[NDArray[np.float32], Any]):
    """A robot on a graph chooses where to look for people next.

    Actions:
        The index of the next node in `site.names`. Where staying is masked, choosing the current
        node waits for one dwell and earns nothing.
    Observations:
        The time of day and of week, then a block of features for each node: see `observation`.
    Rewards:
        1 if someone is at the node in the minute of arrival. `reward` selects a utility instead.
    Start:
        At the site's start node, with FreMEn models that predict 0.5 everywhere.
    End:
        Truncated when the days, or the log, run out. Never terminated.
    Info:
        The totals `interactions`, `time` (seconds) and `minutes`, and `action_mask`.
    Arguments:
        Those of `settings.InteractionSettings`.

    Attributes:
        site, rules: fixed facts, which policies may read.
        history: a fixed fact too: with `warm_start`, rows of (minute, node, met) from before 0.
        belief: the robot's `InteractionBelief`, from which the observations come.
    """

    task: str
    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 30}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        scenario = Scenario(self.task, keywords)
        self.site, self.rules, self.settings = scenario.site, scenario.rules, scenario.settings
        self.batch = InteractionBatch(scenario, 1)
        self.belief, self.history = self.batch.belief, scenario.history
        self.observation_space = observation_space(self.batch.nodes)
        self.action_space = gym.spaces.Discrete(self.batch.nodes)
        self.render_mode = render_mode
        self._started = False
        self._shape: Any = self.observation_space.shape
        self._viewer = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Start an episode, with new people unless they come from a log."""
        check_no_options(options)
        super().reset(seed=seed)
        self.batch.reset(0, self.np_random)
        self._begin()
        self._started = True
        observation = np.empty(self._shape, np.float32)
        return observation, self._info(*self.batch.step(STAND, observation)[:3])

    def step(self, action: Any) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        """Go to a node, and look for someone there."""
        if not self._started:
            raise gym.error.ResetNeeded("Call reset() before step().")
        try:
            goal = operator.index(action)
        except TypeError:
            goal = -1
        if not 0 <= goal < self.batch.nodes:
            raise ValueError(
                f"An action is a node's index, from 0 to {self.batch.nodes - 1}, not {action!r}."
            )
        observation = np.empty(self._shape, np.float32)
        node, minute, interactions, reward = self._move(goal, observation)
        truncated = minute >= self.rules.last_minute
        return observation, reward, False, truncated, self._info(node, minute, interactions)

    def _begin(self) -> None:
        """Whatever else an episode needs, once the people and the belief are new."""

    def _move(self, goal: int, observation: NDArray[np.float32]) -> tuple[int, int, int, float]:
        return self.batch.step(goal, observation)

    def _info(self, node: int, minute: int, interactions: int) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return {
            "interactions": interactions,
            "time": 60 * minute,
            "minutes": minute,
            "action_mask": self.batch.masks[node].copy(),
        }

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are visits, as MaskablePPO asks for it."""
        return self.batch.masks[self.node].astype(bool)

    @property
    def node(self) -> int:
        """Where the robot is."""
        return int(self.belief.robots["node"][0])

    @property
    def minute(self) -> int:
        """The minutes since the start."""
        return int(self.belief.robots["minute"][0])

    @property
    def presence(self) -> Presence:
        """The truth of this episode, for oracles, scores and pictures."""
        return self.batch.presence(0)

    def forecast(self, minutes: ArrayLike) -> NDArray[np.float64]:
        """[node, minute]: what the robot's FreMEn models now predict, at minutes from the start."""
        return self.belief.forecast(minutes)

    def reveal_all_nodes(self) -> None:
        """Until the next reset, each visit teaches FreMEn about every node (the SuperOraculum)."""
        self.batch.episodes["sees_all"] = True

    @property
    def viewer(self) -> Any:
        """The `viewer.SiteViewer`, built on first use."""
        if self._viewer is None:
            self._viewer = self._new_viewer()
        return self._viewer

    def _new_viewer(self) -> Any:
        from .viewer import SiteViewer  # pygame is slow to import

        return SiteViewer(self.site, self.rules, self.render_mode, self.metadata["render_fps"])

    def render(self) -> Any:
        """Draw the site, the people and the forecasts."""
        return self.viewer.render(self.batch.snapshot(0)) if self.render_mode else None

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._viewer is not None:
            self._viewer.close()
            self._viewer = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_viewer": None}


class HomeInteractionEnv(InteractionEnv):
    """Section 5: nine rooms, a minute for each move, one resident, 14 days."""

    task = "home"


class CareSiteInteractionEnv(InteractionEnv):
    """Section 6: twelve places with real travel times, simulated visitors, no staying, 28 days."""

    task = "care-site"


def check_no_options(options: dict[str, Any] | None) -> None:
    """Refuse options to `reset`, which would otherwise be ignored in silence."""
    if options:
        raise ValueError(
            f"reset takes no options here, but got {', '.join(map(repr, options))}. "
            "Give settings as keywords when you make the env."
        )
