"""Setting up simulated episodes, and stepping any number of them in one call."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.checks import unknown
from ...common.kernels import kernel, kernel_list, put, specialised
from ...common.threads import Queue, claim
from ..belief.robot import Belief
from ..geometry import Pose, pose_of
from ..settings import PAY_PER_SQUARE_METRE, ExploreSettings, NavigateSettings
from ..tasks.routes import NEAREST_GOAL, draw_goal, given_goal, shortest_route
from ..truth.coverage import new_coverage, was_seen
from ..truth.noise import new_stream
from ..truth.simulator import World, new_world
from ..truth.terrain import Building, Mask, prepare
from ..worlds import FloorPlan, fixed_plan, make_world
from .step import REPORT, TALLY, Episode, Rules, advance
from .warming import CACHED, warm

Settings = ExploreSettings | NavigateSettings

_STEPS_PER_SQUARE_METRE, _FEWEST_STEPS = 3, 300


class Simulation:
    """One simulated robot: its truth, its belief and its task.

    Attributes:
        building: the episode's floor plan, prepared.
        region: the cells on which the robot's centre can get to stand.
        shortest_path: when navigating, the metres of the shortest drive that does the task.
    """

    building: Building
    region: Mask
    episode: Episode
    shortest_path = 0.0

    def __init__(self, settings: Settings, source: "Simulation | None" = None) -> None:
        """`source` is a simulation with the same settings, whose loaded map this one shares."""
        self.settings = settings
        self.draw_plan: Callable[[np.random.Generator], FloorPlan] = (
            source.draw_plan
            if source
            else make_world(settings.world, resolution=settings.resolution, area=settings.area)
        )
        self.belief = Belief(settings.robot, settings)

    def reset(self, rng: np.random.Generator, options: dict[str, Any] | None) -> None:
        """Lay out a new episode. After bad options, the old one goes on."""
        settings, options = self.settings, options or {}
        navigating = isinstance(settings, NavigateSettings)
        valid = ("start", "keep_world", "goal") if navigating else ("start", "keep_world")
        for name in options.keys() - set(valid):
            raise ValueError(unknown("reset option", name, valid))
        if options.get("keep_world") and hasattr(self, "building"):
            building = self.building
        else:
            building = prepare(self.draw_plan(rng), settings.robot.radius)

        world, region, goal = self._place(building, rng, options)
        start = pose_of(world.pose)
        homeward = navigating and settings.return_home
        if navigating:
            self.shortest_path, end = shortest_route(building, region, start, goal)
            if homeward:
                self.shortest_path += shortest_route(building, region, end, start)[0]

        coverage = new_coverage(building.floor(region), world.terrain.resolution, world.build.reach)
        sample_area = coverage.sight.pitch**2
        area = coverage.total * sample_area
        per_metre, per_turn, per_step, veer = settings.drift.noise
        rules = Rules(
            origin=building.origin,
            start=start,
            goal=goal,
            arrivals=int(navigating) + int(homeward),
            coverage_goal=math.inf if navigating else float(settings.coverage_goal),
            max_steps=int(settings.max_steps or max(_STEPS_PER_SQUARE_METRE * area, _FEWEST_STEPS)),
            confidence_pay=PAY_PER_SQUARE_METRE * (settings.reward == "confidence"),
            coverage_pay=PAY_PER_SQUARE_METRE * sample_area * (settings.reward == "coverage"),
            purse=PAY_PER_SQUARE_METRE * area,
            time_cost=float(settings.time_cost),
            collision_cost=float(settings.collision_cost),
            drift=(per_metre, per_turn, per_step, math.copysign(veer, rng.random() - 0.5)),
        )
        self.belief.reset()
        self.building, self.region = building, region
        knowledge, tally = self.belief.knowledge, np.zeros(1, TALLY)
        self.episode = Episode(rules, world, coverage, knowledge, tally, new_stream(rng))

    def _place(
        self, building: Building, rng: np.random.Generator, options: dict[str, Any]
    ) -> tuple[World, Mask, Pose]:
        """The robot and the people, the region that the robot is in, and its goal."""
        settings, start = self.settings, options.get("start")
        for _ in range(100 if start is None else 1):
            world = new_world(building, settings.robot, rng, start, settings.people)
            pose = pose_of(world.pose)
            region = building.region(pose[0], pose[1])
            assert region is not None
            if isinstance(settings, ExploreSettings):
                return world, region, pose
            if options.get("goal") is not None:
                return world, region, given_goal(building, region, options["goal"])
            if goal := draw_goal(building, region, pose, rng):
                return world, region, goal
        raise ValueError(
            f"{building.plan.name} has no reachable spot {NEAREST_GOAL} m from the start. "
            'Give one: reset(options={"goal": (x, y)}).'
        )

    def make_room(self) -> None:
        """Grow the map, as the step's report asked."""
        self.belief.make_room(*self.belief.pose[:2])
        self.episode = self.episode._replace(knowledge=self.belief.knowledge)

    @property
    def seen(self) -> Mask:
        """The cells of the reachable floor that have been in sight."""
        floor, resolution = self.building.floor(self.region), self.building.terrain.resolution
        return was_seen(self.episode.coverage, floor, resolution)

    def change_plan(self, plan: FloorPlan) -> None:
        """Carry on in a changed floor plan. Coverage is then a share of the new reachable floor."""
        old, episode = self.building, self.episode
        new = prepare(plan, old.radius)
        region = new.region(*episode.world.pose[:2])
        if (new.cells.shape, new.origin) != (old.cells.shape, old.origin) or region is None:
            raise ValueError(
                "The changed plan must keep the old one's frame, resolution and outline, "
                "and leave room where the robot stands."
            )
        resolution, reach = new.terrain.resolution, episode.world.build.reach
        coverage = new_coverage(new.floor(region), resolution, reach)
        coverage.unseen[...] = new_coverage(
            new.floor(region) & ~self.seen, resolution, reach
        ).unseen
        episode.tally["seen"] = coverage.total - np.count_nonzero(coverage.unseen)
        self.building, self.region = new, region
        self.episode = episode._replace(
            rules=episode.rules._replace(
                purse=PAY_PER_SQUARE_METRE * coverage.total * coverage.sight.pitch**2
            ),
            world=episode.world._replace(terrain=new.terrain),
            coverage=coverage,
        )


class Batch:
    """Simulations that one compiled call steps. A single env is a batch of one, so both run the
    same machine code, and agree to the last bit.

    Attributes:
        reports: a `REPORT` for each. Set `action` and `active`, call `advance`, read the rest.
    """

    def __init__(self, settings: Settings, size: int) -> None:
        first = Simulation(settings)
        if plan := fixed_plan(first.draw_plan):
            prepare(plan, settings.robot.radius)  # refuses a map with no room for the robot
        self.simulations = [first, *(Simulation(settings, first) for _ in range(size - 1))]
        self.reports = np.zeros(size, REPORT)
        self._episodes: Any = None

    def reset(self, index: int, rng: np.random.Generator, options: dict[str, Any] | None) -> None:
        """Start a new episode in one simulation, and take its first scan."""
        self.simulations[index].reset(rng, options)
        self.refresh(index)
        self.advance(index)

    def advance(self, index: int) -> None:
        """Step one simulation."""
        if self._advance(self._episodes, self.reports, index):
            self._make_room(index)

    def advance_queue(self, active: NDArray[np.bool_], queue: Queue) -> None:
        """Step the `active` simulations that this thread claims. Then call `make_room`."""
        _advance_queue(self._episodes, self.reports, active, queue)

    def make_room(self) -> None:
        """Grow the maps that the last step asked for."""
        for index in np.flatnonzero(self.reports["cramped"]).tolist():
            self._make_room(index)

    def _make_room(self, index: int) -> None:
        self.simulations[index].make_room()
        self.refresh(index)

    def refresh(self, index: int) -> None:
        """Hand the kernels a simulation's arrays again, after any was replaced."""
        episode = self.simulations[index].episode
        if self._episodes is None:
            self._episodes = kernel_list(episode, len(self.simulations))
            self._advance = specialised(_advance_one, self._episodes, self.reports, 0)
        put(self._episodes, index, episode)

    def __getstate__(self) -> dict[str, Any]:
        return {"simulations": self.simulations, "reports": self.reports, "_episodes": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for index, simulation in enumerate(self.simulations):
            if hasattr(simulation, "episode"):
                self.refresh(index)


@kernel
def _advance_one(episodes: list[Episode], reports: NDArray[Any], index: int) -> bool:
    advance(episodes[index], reports[index])
    return reports[index]["cramped"]


@kernel
def _advance_queue(
    episodes: list[Episode], reports: NDArray[Any], active: NDArray[np.bool_], queue: Queue
) -> None:
    first, last = claim(queue, 0, 1)
    while first < last:
        for index in range(first, last):
            if active[index]:
                if len(episodes) > CACHED:
                    warm(episodes[index])
                _advance_one(episodes, reports, index)
        first, last = claim(queue, last - first, 1)
