"""Laying out a simulated episode, and the few moments in it that need Python."""

from typing import Any

import numpy as np

from ...common.checks import unknown
from ..belief.log import Reading
from ..belief.prior.map import Given, PriorMap, prior_map
from ..belief.robot import Belief
from ..belief.scans import Scan
from ..geometry import NOWHERE, Pose, pose_of, relative
from ..settings import PAY_PER_SQUARE_METRE
from ..tasks.base import Milestone, Outset, Progress, Task, UnfitStartError
from ..truth.body import find_start, new_slippage
from ..truth.building import Building, prepare
from ..truth.coverage import Coverage, count_seen, new_coverage, was_seen
from ..truth.noise import new_stream
from ..truth.people import place_people
from ..truth.sensing import TrueRobot
from ..truth.sonar import Scene
from ..worlds import FloorPlan
from ..worlds.masks import Mask
from ..worlds.sets import Generated
from .conditions import OWN_PLAN, Conditions, changeable
from .step import Episode, Rules, place

_STEPS_PER_SQUARE_METRE, _FEWEST_STEPS = 3, 300
_STARTS = 100  # that are tried, if the task finds them unfit


class Simulation:
    """One simulated robot: its truth, its belief and its task. A subclass can add robots.

    Attributes:
        robots, beliefs: each robot's truth and belief. All else speaks of the first.
        conditions: those of the next episode. `settings` are this one's.
        goals: each place that the task has sent the robot to, on the building's grid.
    """

    building: Building
    task: Task
    scene: Scene
    coverage: Coverage
    robots: list[TrueRobot]
    rules: Rules

    def __init__(self, kind: type[Task], conditions: Conditions) -> None:
        self.kind, self.conditions, self.settings = kind, conditions, conditions.settings
        self.belief = Belief(self.settings.robot, self.settings)
        self.beliefs = [self.belief]

    @property
    def episodes(self) -> list[Episode]:
        """All that the kernels read of each robot. Each method that changes it outdates this."""
        pairs = zip(self.robots, self.beliefs, strict=True)
        return [
            Episode(self.scene, self.coverage, robot, belief.knowledge, self.rules)
            for robot, belief in pairs
        ]

    @property
    def episode(self) -> Episode:
        """The first robot's."""
        return self.episodes[0]

    def reset(self, rng: np.random.Generator, options: dict[str, Any]) -> None:
        """Lay out a new episode. After bad options, the old one goes on."""
        conditions, radius = self._with(options), self.belief.body.radius
        member, settings = conditions.draw(rng)
        if options.get("keep_world") and hasattr(self, "building"):
            building = self.building
        elif isinstance(member, Generated):
            plan = member.draw(rng, settings.area or conditions.plans.area)
            building = Building(plan, radius)
        else:
            building = prepare(member, radius)
        plan: Any = building.plan if conditions.prior == OWN_PLAN else conditions.prior
        self._lay_out(building, settings, rng, options, prior_map(plan, radius) if plan else None)
        if isinstance(member, Generated) and self.belief.map.is_cold:
            building.slim()

    def _with(self, options: dict[str, Any]) -> Conditions:
        """The conditions as the options of one `reset` change them."""
        if not options:
            return self.conditions
        settings = changeable(type(self.settings))
        for name in options.keys() - (
            valid := ("start", "keep_world", *self.kind.options, *settings)
        ):
            raise ValueError(unknown("reset option", name, valid))
        changes = {name: options[name] for name in settings if name in options}
        if options.get("keep_world") and changes.keys() & {"world", "area"}:
            raise ValueError("keep_world stays in the last building. Leave out world and area.")
        return self.conditions.changed(changes)

    def _lay_out(
        self,
        building: Building,
        settings: Any,
        rng: np.random.Generator,
        options: dict[str, Any],
        prior: PriorMap | None,
    ) -> None:
        task, given = self.kind(settings), options.get("start")
        tries = _STARTS if given is None else 1
        while True:
            starts, region = self._find_starts(building, settings, rng, given)
            start, noises = starts[0], [new_stream(rng) for _ in starts]
            people = place_people(building, region, settings.people, starts, rng)
            try:
                task.start(Outset(building, region, start), rng, options)
                break
            except UnfitStartError:
                if not (tries := tries - 1):
                    raise

        sensor, drift, self.robots = settings.true_sensor, settings.drift.noise, []
        for pose, noise in zip(starts, noises, strict=True):
            ranges, slippage = (
                np.zeros(len(getattr(sensor, "mounts", ()))),
                new_slippage(drift, rng),
            )
            self.robots.append(
                TrueRobot(np.array(pose), sensor, ranges, noise, slippage, new_stream(rng))
            )
        reach, self.scene = self.belief.map.settings.reach, Scene(building.terrain, people)
        self.coverage = coverage = _blank_coverage(building, region, reach)
        sample_area = coverage.sight.pitch**2
        steps = max(_STEPS_PER_SQUARE_METRE * (coverage.total * sample_area), _FEWEST_STEPS)
        self.building, self.task, self.goals, self._foothold = building, task, [], start[:2]
        self.rules = Rules(
            building.origin,
            start,
            start if settings.known_start else NOWHERE,
            self._next_milestone(),
            int(settings.max_steps or steps),
            PAY_PER_SQUARE_METRE * sample_area * (settings.reward == "coverage"),
            bool(settings.reflex),
            task.has_goal,
        )
        self.settings = self.belief.settings = settings
        told = building.to_world(start) if settings.known_start else None
        self.belief.reset(given := prior and Given(prior, told))
        for belief, pose in zip(self.belief.mates, starts[1:], strict=True):
            belief.settings = settings
            belief.begin(given, relative(start, pose))
            belief.make_room(*belief.pose[:2])

    def _find_starts(
        self, building: Building, settings: Any, rng: np.random.Generator, given: Any
    ) -> tuple[list[Pose], Mask]:
        """Each robot's pose on the grid, and the region that they stand in."""
        start, region = find_start(building, rng, given)
        return [start], region

    def locate(self, robot: int, report: Any, scan: Scan, collided: bool) -> bool:
        """Correct a robot's estimate of its pose. Says whether that has outdated `episodes`."""
        belief, motion = self.beliefs[robot], tuple(report["motion"].tolist())
        was_lost, knowledge = belief.lost, belief.knowledge
        report["estimate"] = belief.locate(Reading(motion, scan, collided, 0.0))
        if belief.lost != was_lost:
            frame = self.building.to_grid(belief.frame) if belief.frame else NOWHERE
            self.rules = self.rules._replace(frame=frame)
        return belief.lost != was_lost or belief.knowledge is not knowledge

    def info(self) -> dict[str, Any]:
        """The task's, and whether a robot with a prior map is lost in it."""
        return self.task.info() | ({"lost": self.lost} if self.belief.prior else {})

    @property
    def lost(self) -> bool:
        """Whether any robot is."""
        return any(belief.lost for belief in self.beliefs)

    def attend(self, report: Any) -> None:
        """Do what a finished step's report asks for."""
        for belief in self.beliefs if report["needs_room"] else ():
            belief.make_room(*belief.pose[:2])
        if report["at_milestone"]:
            self._judge(report)
        report["needs_room"] = report["at_milestone"] = False

    def _judge(self, report: Any) -> None:
        coverage, rules = self.coverage, self.rules
        area = coverage.total * coverage.sight.pitch**2
        share, earned, time = (float(report[name]) for name in ("coverage", "earned", "time"))
        progress = Progress(self.pose, share, area, earned, time, int(report["collisions"]))
        payout, done = self.task.judge(progress)
        report["reward_finish"], report["terminated"] = payout, done
        report["reward"] += payout
        report["earned"] += payout
        report["truncated"] &= not done
        if self.task.milestone != rules.milestone:
            self.rules = rules._replace(milestone=self._next_milestone())
            place(self.rules, self.pose, self.belief.pose, report)

    def _next_milestone(self) -> Milestone:
        milestone = Milestone(*map(float, self.task.milestone))
        if self.task.has_goal:
            self.goals.append(milestone[:2])
        return milestone

    @property
    def pose(self) -> Pose:
        """The true pose, on the building's grid."""
        return pose_of(self.robots[0].pose)

    @property
    def start(self) -> Pose:
        """The first one, and so the frame of all that the robot believes."""
        return self.rules.start

    @property
    def region(self) -> Mask:
        """The cells on which the robot's centre can get to stand."""
        region = self.building.region(*self._foothold)
        assert region is not None
        return region

    @property
    def seen(self) -> Mask:
        """The cells of the reachable floor that have been in sight."""
        building = self.building
        return was_seen(self.coverage, building.floor(self.region), building.resolution)

    def blank_coverage(self) -> Coverage:
        """Another record of coverage for this floor, with nothing seen."""
        return _blank_coverage(self.building, self.region, self.belief.map.settings.reach)

    def change_plan(self, plan: FloorPlan, report: Any) -> None:
        """Carry on in a changed floor plan. Coverage is then a share of the new reachable floor."""
        new = Building(plan, self.building.radius, like=self.building)
        region = new.region(*self.pose[:2])
        if region is None or not all(new.foothold(*robot.pose[:2]) for robot in self.robots):
            raise ValueError("The changed plan must leave room where the robot stands.")
        reach = self.belief.map.settings.reach
        self.coverage = new_coverage(new.floor(region), new.resolution, reach, self.coverage)
        report["seen"] = count_seen(self.coverage)
        self.building, self._foothold = new, self.pose[:2]
        self.scene = self.scene._replace(terrain=new.terrain)


def _blank_coverage(building: Building, region: Mask, reach: float) -> Coverage:
    blanks = building.blanks if region is building.main_region else {}
    if reach not in blanks:
        blanks[reach] = new_coverage(building.floor(region), building.resolution, reach)
    return blanks[reach]._replace(samples=blanks[reach].samples.copy())
