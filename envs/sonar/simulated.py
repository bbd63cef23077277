"""The simulated sonar env, for any task."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from ..common.checks import check_keywords, check_number
from .base import Info, SonarEnv
from .episodes.accuracy import balanced_accuracy
from .episodes.batch import Batch
from .episodes.conditions import changeable
from .episodes.step import REWARD_PARTS, SCORES, TOTALS
from .geometry import Pose, wrap
from .observation import Observation, checked_action
from .tasks.base import Task
from .worlds import FloorPlan, save_ros_map

if TYPE_CHECKING:
    from .viewer.window import Snapshot

INFO: tuple[str, ...] = (*TOTALS, *REWARD_PARTS, "collisions")
_VIEWS = ("_action", "_report", "_true_pose", "_parts", "_noted")


class _Setting:
    """A keyword as an attribute of the env. A new value takes effect at the next reset."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, env: "SimulatedEnv | None", owner: object = None) -> Any:
        return self if env is None else env.simulation.conditions.given(self.name)

    def __set__(self, env: "SimulatedEnv", value: Any) -> None:
        env.simulation.conditions = env.simulation.conditions.changed({self.name: value})


class SimulatedEnv(SonarEnv):
    """A sonar env with a world behind it. A subclass names its `Task`.

    The keywords that can change between episodes are attributes too, such as `people`.

    Attributes:
        simulation: the truth. It is for scoring and drawing, not for policies.
    """

    Task: ClassVar[type[Task]]
    BatchKind: ClassVar[type[Batch]] = Batch

    def __init_subclass__(cls) -> None:
        cls.task = vars(cls).get("task", "navigate" if cls.Task.has_goal else cls.task)
        for name in changeable(cls.Task.Settings):
            if not hasattr(cls, name):
                setattr(cls, name, _Setting(name))

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        check_keywords(keywords, self.Task.Settings, SimulatedEnv)
        batch = self.BatchKind(self.Task, keywords, 1)
        batch.allocate()
        self._attach(batch, 0, render_mode)

    @classmethod
    def within(cls, batch: Batch, index: int) -> Self:
        """One env of a vector env, which alone resets and steps it."""
        env = cls.__new__(cls)
        env._attach(batch, index, None)
        return env

    def _attach(self, batch: Batch, index: int, render_mode: str | None) -> None:
        self._batch, self._index, self.simulation = batch, index, batch.simulations[index]
        super().__init__(self.simulation.belief, render_mode)
        self._trail = bytearray()  # of true poses: the cheapest to extend and to copy
        self._drawn: list[list[Pose]] = []
        self._plan: tuple[object, FloorPlan] | None = None
        self._started = False
        self._make_views()

    def _make_views(self) -> None:
        """Quick ways to the batch's arrays, which would take longer to reach than to read."""
        batch, spaces = self._batch, self.observation_space.spaces  # pyright: ignore
        self._action: Any = batch.robots["action"][0].data
        self._report = batch.reports.view(np.uint8).data
        self._true_pose = batch.robots["true_pose"][0]
        observed = batch.observed(0)
        self._parts = [(key, observed[key].copy) for key in spaces]
        self._noted = [(key, values.copy) for key, values in batch.noted(0).items()]

    @property
    def settings(self) -> Any:
        """This episode's, with the values that were drawn for it."""
        return self.simulation.settings

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Start an episode, in a new building if the world is a generator or a set.

        Options: `start`, a pose (x, y, heading) in the world's frame; `keep_world`, to stay in the
        last building; when navigating `goal`, a point (x, y); and for this episode alone, any
        keyword that can change, such as `world` or `people`.
        """
        super().reset(seed=seed)
        self._batch.reset(0, self.np_random, options or {})
        self._started, self._trail, self._drawn = True, bytearray(), []
        if not (options and options.get("keep_world")):
            self._plan = None
        observation, *_, info = self._outcome()
        return observation, info | {"world": self.simulation.building.plan.name}

    def step(self, action: NDArray[np.float32]) -> tuple[Observation, float, bool, bool, Info]:
        """Turn, drive and scan."""
        if not self._started:
            raise ResetNeeded("Call reset() before step().")
        self._action[0], self._action[1] = checked_action(action)
        self._batch.step(0)
        return self._outcome()

    def _outcome(self) -> tuple[Observation, float, bool, bool, Info]:
        self._trail += self._true_pose.tobytes()
        if self.render_mode == "human":
            self.render()
        scores = SCORES.unpack_from(self._report)
        info: Info = {  # `INFO`, written out because that is three times as fast as a zip
            "coverage": scores[1],
            "distance": scores[2],
            "time": scores[3],
            "pose_error": scores[4],
            "reward_gain": scores[5],
            "reward_time": scores[6],
            "reward_collision": scores[7],
            "reward_finish": scores[8],
            "collisions": scores[9],
        }
        for name, copy in self._noted:
            info[name] = copy()
        for name, values in self._batch.infos.items():
            info[name] = values.item()
        observation = {}
        for key, copy in self._parts:
            observation[key] = copy()
        return observation, scores[0], scores[10], scores[11], info

    def _snapshot(self) -> "Snapshot":
        from .viewer.window import Snapshot

        simulation, (_, *scores) = self.simulation, SCORES.unpack_from(self._report)
        info = dict(zip(INFO, scores, strict=False))
        info |= simulation.info()
        people = simulation.scene.discs[:, :3].tolist()
        goal = simulation.goals[-1] if simulation.goals else None
        building = simulation.building
        self._drawn = self._drawn or [[] for _ in simulation.robots]
        paths = self.true_path.reshape(-1, len(self._drawn), 3).swapaxes(0, 1)
        for trail, path in zip(self._drawn, paths, strict=True):
            trail += [building.to_grid((x, y, turn)) for x, y, turn in path[len(trail) :]]
        return Snapshot(building, simulation.coverage, self._drawn, people, goal, info)

    @property
    def true_path(self) -> NDArray[np.float64]:
        """The true pose at the start and after each step, in the world's frame."""
        return np.frombuffer(self._trail.copy()).reshape(-1, *self._true_pose.shape)

    @property
    def plan(self) -> FloorPlan:
        """This episode's floor plan. An edit to it takes effect through `change_plan`."""
        building = self.simulation.building
        if self._plan is None or self._plan[0] is not building:
            self._plan = building, replace(building.plan)
        return self._plan[1]

    def change_plan(self, plan: FloorPlan) -> None:
        """Change the building in mid-episode, as when a door opens. The robot is not told."""
        self.simulation.change_plan(plan, self._batch.reports[self._index])
        self._plan = self.simulation.building, plan
        self._batch.refresh(self._index)

    def turn_by_hand(self, angle: float, robot: int = 0) -> None:
        """Turn the robot by `angle` radians without its odometry noticing, as in figure 5."""
        check_number("angle", angle)
        pose = self.simulation.robots[robot].pose
        pose[2] = wrap(pose[2] + angle)

    def save_map(self, path: str | os.PathLike[str]) -> None:
        """Write the robot's map as a ROS map, placed in the world's frame."""
        frame = self.simulation.building.to_world(self.simulation.start)
        save_ros_map(self.belief.floor_plan(frame), path)

    def map_accuracy(self) -> float:
        """M's balanced accuracy over the seen floor and its walls."""
        return balanced_accuracy(self.simulation)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | dict.fromkeys(_VIEWS)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_views()
