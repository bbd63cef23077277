"""`scoutgym/Patrol-v0`."""

import math
from typing import Any

import numpy as np

from ..common.checks import check_keywords, check_number
from ..interaction.settings import InteractionSettings
from ..sonar.episodes.conditions import OWN_PLAN
from ..sonar.geometry import Pose
from ..sonar.settings import SimulationSettings
from ..sonar.simulated import SimulatedEnv
from ..sonar.tasks.base import Milestone, Task
from ..sonar.worlds import FloorPlan, make_world
from .base import PatrolEnv, mapped_site, take_interaction_keywords
from .trips import Courier

_IN_REACH = 1.5  # metres from a stop within which the robot meets whoever is there


class _Roam(Task):
    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.milestone = Milestone(coverage=math.inf)


class _RoamEnv(SimulatedEnv):
    Task = _Roam


class SimulatedPatrolEnv(PatrolEnv):
    """Find people in a building, on a sonar body that drifts, and localises in a prior map.

    Actions, observations and rewards:
        Those of `CareSiteInteraction-v0`. A step drives to the node's stop and takes as long as
        that does, in whole minutes. After a trip that fails, the robot counts as being at its
        goal, and has seen nothing there.
    Start:
        At the site's start node, which the robot is told.
    End:
        Truncated after `days`, by default 7.
    Info:
        That of the interaction envs, with `trips`, `failed_trips` and `lost`.
    Keywords:
        `world`, one building, and `world_seed` if it is generated; `prior_map`, by default its own
        plan, in whose rooms the stops lie; or a `site` that names its map; `task`, "care-site" or
        "home"; and the fields of `SimulationSettings` and `InteractionSettings`.
    """

    sonar: Any

    def __init__(
        self,
        render_mode: str | None = None,
        task: str = "care-site",
        world_seed: int = 0,
        **keywords: Any,
    ) -> None:
        from ..interaction.loaders.maps import survey  # scipy is slow to import

        check_keywords(keywords, SimulatedPatrolEnv, SimulationSettings, InteractionSettings)
        check_number("world_seed", world_seed, 0, whole=True)
        own = take_interaction_keywords(keywords)
        site = own.get("site") and mapped_site(own["site"], own.pop("tag", None))
        prior: Any = keywords.pop("prior_map", None) or (site.map if site else OWN_PLAN)
        world = keywords.pop("world", site.map if site else "office")
        scale = {name: keywords.pop(name, None) for name in ("resolution", "area")}
        self.plan = _one_plan("world", make_world(world, **scale), world_seed)
        prior = self.plan if prior == OWN_PLAN else _one_plan("prior_map", make_world(prior), None)
        defaults = {"odometry": "drift", "reflex": True, "max_steps": 2**40}
        self.sonar = _RoamEnv(world=self.plan, prior_map=prior, **defaults | keywords)
        site = site or survey(prior, self.sonar.body).site
        week = {} if own.get("presence") else {"days": 7}
        super().__init__(task, render_mode, week | own | {"site": site})

    def _begin(self) -> None:
        rng, self.trips, self.failed_trips = self.np_random, 0, 0
        start = *self.stop(self.node), rng.uniform(-math.pi, math.pi)
        observation, _ = self.sonar.reset(seed=int(rng.integers(2**63)), options={"start": start})
        self._courier = Courier(self.sonar, observation, np.random.default_rng(rng.integers(2**63)))

    def change_plan(self, plan: FloorPlan) -> None:
        """Change the building until the next reset, as when a door shuts. The robot is not told."""
        self.sonar.change_plan(plan)

    def _visit(self, goal: int) -> tuple[int, bool]:
        before = self._seconds()
        is_there = self._courier.travel(self.stop(goal))
        is_there &= math.dist(self._pose()[:2], self.stop(goal)) < _IN_REACH
        least = int(self.rules.trips[goal, goal]) if goal == self.node and is_there else 1
        return self.minute + max(math.ceil((self._seconds() - before) / 60), least), is_there

    def _seconds(self) -> float:
        return self.sonar.belief.knowledge.tally["time"].item()

    def _pose(self) -> Pose:
        return self.sonar.simulation.building.to_world(self.sonar.simulation.pose)


def _one_plan(keyword: str, plans: Any, seed: int | None) -> FloorPlan:
    if len(plans) > 1 or (seed is None and plans.has_generator):
        raise ValueError(f"A patrol goes to the rooms of one building: {keyword} must be one plan.")
    return plans(np.random.default_rng(seed))
