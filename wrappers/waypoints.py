"""Actions that are goals: the agent says where to go, and the DP planner drives there."""

import math
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray

from ..envs.common.checks import check_keywords, check_number
from ..envs.sonar.episodes.step import REWARD_PARTS
from ..envs.sonar.geometry import PIXEL, VIEW, compose
from ..envs.sonar.observation import Observation
from ..envs.sonar.planner.pilot import Facts, Pilot
from ..envs.sonar.utility import GoalUtility
from .sonar import check_sonar, facts_of_each, refuse_same_step, split, stack

TOLERANCE = 0.4
"""Metres from a waypoint within which the robot has arrived."""
_FURTHEST = 100.0


class Driver:
    """Drives one robot to the waypoints that an agent picks.

    Args:
        reach: the metres ahead, or to the left, that an action of 1 stands for. By default the
            actions span the `map` observation.
        moves: the most steps of the env that one waypoint takes.
    """

    def __init__(
        self, space: gym.Space[Any], facts: Facts, reach: float = VIEW * PIXEL / 2, moves: int = 10
    ) -> None:
        check_number("reach", reach, TOLERANCE, _FURTHEST)
        check_number("moves", moves, 1, whole=True)
        self.facts, self.reach, self.moves = facts, reach, moves
        self.observation_space = space
        self.action_space: gym.Space[Any] = gym.spaces.Box(-1, 1, (2,), np.float32)
        # The env's own space is equal to this one. A model keeps the mark, also in its file.
        vars(self.action_space)["wrapper"] = "WaypointActions"
        self.reset()

    def reset(self) -> None:
        """Start with an empty map, and no waypoint."""
        self.pilot = self.new_pilot()
        self.goal, self._moves_left = (0.0, 0.0), 0

    def new_pilot(self) -> Pilot:
        """One whose utility is a `GoalUtility`."""
        return Pilot(self.facts, GoalUtility)

    def see(self, observation: Observation) -> bool:
        """Take in each of the env's observations. Says whether it is the agent's turn."""
        self.pilot.see(observation)
        arrived = math.dist(self.pilot.pose[:2], self.goal) <= TOLERANCE
        return arrived or self._moves_left <= 0

    def observe(self, observation: Observation) -> Any:
        """What the agent sees on its turn."""
        return observation

    def locate(self, action: Any) -> tuple[float, float]:
        """The point on the map that an action stands for, or a ValueError."""
        offset = np.asarray(action)
        if offset.shape != (2,) or offset.dtype.kind not in "fiu" or not np.isfinite(offset).all():
            raise ValueError(
                f"A waypoint is two finite numbers from -1 to 1, (ahead, left), not {action!r}."
            )
        ahead, left = (self.reach * offset.clip(-1, 1)).tolist()
        return compose(self.pilot.pose, (ahead, left, 0.0))[:2]

    def aim(self, goal: tuple[float, float]) -> None:
        """Set out for a point."""
        self.goal, self._moves_left = goal, self.moves
        self.pilot.aim(*goal, TOLERANCE / 2)

    def move(self) -> NDArray[np.float32]:
        """The env's next action."""
        self._moves_left -= 1
        self.pilot.plan()
        return self.pilot.steer()


class WaypointActions(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """An action is a point, (ahead, left), and a step drives there. It takes `Driver`'s keywords.

    A step makes at least one move, and ends on arrival or when its moves run out. Its reward, and
    the reward's parts in `info`, are sums over them. Steps differ in length: see `TimeDiscount`.
    """

    Driver: ClassVar[Any] = Driver

    def __init__(self, env: gym.Env[Any, Any], **options: Any) -> None:
        RecordConstructorArgs.__init__(self, **options)
        gym.Wrapper.__init__(self, env)
        check_keywords(options, self.Driver)
        check_sonar(env, actions=True, observations=True)
        self.driver = self.Driver(env.observation_space, Facts.of(env), **options)
        self.observation_space = self.driver.observation_space
        self.action_space = self.driver.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Reset the env and the driver."""
        observation, info = self.env.reset(seed=seed, options=options)
        self.driver.reset()
        self.driver.see(observation)
        return self.driver.observe(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Drive to the waypoint."""
        self.driver.aim(self.driver.locate(action))
        sums: dict[str, Any] = {}
        while True:
            observation, reward, terminated, truncated, info = self.env.step(self.driver.move())
            _add_rewards(sums, float(reward), info, True)
            if self.driver.see(observation) or terminated or truncated:
                total = sums.pop("reward")
                return self.driver.observe(observation), total, terminated, truncated, info | sums


class VectorWaypointActions(VectorWrapper):
    """`WaypointActions` for the native vector env. Robots that have arrived wait for the rest."""

    Driver: ClassVar[Any] = Driver

    def __init__(self, env: VectorEnv, **options: Any) -> None:
        super().__init__(env)
        check_keywords(options, self.Driver)
        refuse_same_step(env)
        check_sonar(env, actions=True, observations=True)
        space, self._paused = env.single_observation_space, vars(env.unwrapped)["paused"]
        self.drivers = [self.Driver(space, facts, **options) for facts in facts_of_each(env)]
        self.single_observation_space = self.drivers[0].observation_space
        self.single_action_space = self.drivers[0].action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._seen: list[Any] = [None] * self.num_envs
        self._ended = np.zeros(self.num_envs, bool)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Reset the envs, or those in `options["reset_mask"]`, and their drivers."""
        chosen = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        observations, infos = self.env.reset(seed=seed, options=options)
        self._ended[chosen] = True
        self._follow(observations, chosen, np.zeros(self.num_envs, bool))
        return stack(self.single_observation_space, self._seen), infos

    def step(self, actions: Any) -> Any:
        """Drive every robot to its waypoint."""
        if np.shape(actions) != self.action_space.shape:
            raise ValueError(f"Give an action for each of the {self.num_envs} envs.")
        pairs = zip(self.drivers, iterate(self.action_space, np.asarray(actions)), strict=True)
        goals = [driver.locate(action) for driver, action in pairs]
        for driver, goal in zip(self.drivers, goals, strict=True):
            driver.aim(goal)
        moves, sums = np.zeros((self.num_envs, 2), np.float32), {}
        terminated, truncated = np.zeros((2, self.num_envs), bool)
        try:
            while (driving := ~self._paused).any():
                for index in np.flatnonzero(driving):
                    moves[index] = self.drivers[index].move()
                observations, rewards, finished, cut_short, infos = self.env.step(moves)
                _add_rewards(sums, rewards, infos, driving)
                terminated, truncated = terminated | finished, truncated | cut_short
                self._paused |= self._follow(observations, driving, finished | cut_short)
        finally:
            self._paused[:] = False
        seen, totals = stack(self.single_observation_space, self._seen), sums.pop("reward")
        return seen, totals, terminated, truncated, infos | sums  # pyright: ignore

    def _follow(self, observations: Observation, moved: Any, ended: Any) -> NDArray[np.bool_]:
        """Show the drivers what their envs have just observed. Says whose agent's turn it is."""
        turns, rows = np.zeros(self.num_envs, bool), split(observations)
        for index in np.flatnonzero(moved):
            driver = self.drivers[index]
            if self._ended[index]:  # so this observation is a new episode's first
                driver.reset()
            self._ended[index] = ended[index]
            if driver.see(rows[index]) or ended[index]:
                turns[index], self._seen[index] = True, driver.observe(rows[index])
        return turns


def _add_rewards(sums: dict[str, Any], reward: Any, info: dict[str, Any], moved: Any) -> None:
    parts = {name: info[name] for name in REWARD_PARTS if name in info}
    for name, part in (parts | {"reward": reward}).items():
        sums[name] = sums.get(name, 0.0) + part * moved
