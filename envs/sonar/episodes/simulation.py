"""Laying out a simulated episode, and the few moments in it that need Python."""

from typing import Any

import numpy as np

from ...common.checks import unknown
from ..belief.log import Reading
from ..belief.prior.map import Given, PriorMap, prior_map
from ..belief.robot import Belief
from ..belief.scans import Scan
from ..geometry import NOWHERE, Pose, pose_of
from ..settings import PAY_PER_SQUARE_METRE
from ..tasks.base import Milestone, Outset, Progress, Task, UnfitStartError
from ..truth.body import find_start, new_slippage
from ..truth.building import Building, prepare
from ..truth.coverage import count_seen, new_coverage, was_seen
from ..truth.noise import new_stream
from ..truth.people import place_people
from ..truth.sonar import Scene, sonar_of
from ..worlds import FloorPlan
from ..worlds.masks import Mask
from ..worlds.sets import Generated
from .conditions import OWN_PLAN, Conditions, changeable
from .step import Episode, Rules, TrueRobot, place

_STEPS_PER_SQUARE_METRE, _FEWEST_STEPS = 3, 300
_STARTS = 100  # that are tried, if the task finds them unfit


class Simulation:
    """One simulated robot: its truth, its belief and its task.

    Attributes:
        episode: all that the kernels read. It is replaced by each method that changes anything.
        conditions: those of the next episode. `settings` are this one's.
        goals: each place that the task has sent the robot to, on the building's grid.
    """

    building: Building
    task: Task
    episode: Episode

    def __init__(self, kind: type[Task], conditions: Conditions) -> None:
        self.kind, self.conditions, self.settings = kind, conditions, conditions.settings
        self.belief = Belief(self.settings.robot, self.settings)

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
        if isinstance(member, Generated):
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
            start, region = find_start(building, rng, given)
            noise = new_stream(rng)
            people = place_people(building, region, settings.people, start[:2], rng)
            try:
                task.start(Outset(building, region, start), rng, options)
                break
            except UnfitStartError:
                if not (tries := tries - 1):
                    raise

        slippage = new_slippage(settings.drift.noise, rng)
        sonar = sonar_of(self.belief.body, settings.physics)
        ranges = np.zeros(len(sonar.mounts))
        robot = TrueRobot(np.array(start), sonar, ranges, noise, slippage, new_stream(rng))
        reach = self.belief.map.settings.reach
        coverage = new_coverage(building.floor(region), building.resolution, reach)
        sample_area = coverage.sight.pitch**2
        steps = max(_STEPS_PER_SQUARE_METRE * (coverage.total * sample_area), _FEWEST_STEPS)
        self.building, self.task, self.goals, self._foothold = building, task, [], start[:2]
        rules = Rules(
            building.origin,
            start,
            start if settings.known_start else NOWHERE,
            self._next_milestone(),
            int(settings.max_steps or steps),
            PAY_PER_SQUARE_METRE * sample_area * (settings.reward == "coverage"),
            bool(settings.reflex),
        )
        self.settings = self.belief.settings = settings
        told = building.to_world(start) if settings.known_start else None
        self.belief.reset(prior and Given(prior, told))
        scene = Scene(building.terrain, people)
        self.episode = Episode(scene, coverage, robot, self.belief.knowledge, rules)

    def locate(self, report: Any) -> bool:
        """Correct the report's estimate of the pose. Says whether `episode` was replaced."""
        belief, motion = self.belief, tuple(report["motion"].tolist())
        scan = Scan(report["sonar"], report["measured"], belief.log.reach)
        was_lost = belief.lost
        report["estimate"] = belief.locate(Reading(motion, scan, report["collision"][0] > 0, 0.0))
        if belief.lost != was_lost:
            frame = self.building.to_grid(belief.frame) if belief.frame else NOWHERE
            self.episode = self.episode._replace(rules=self.episode.rules._replace(frame=frame))
        elif belief.knowledge is self.episode.belief:
            return False
        self.episode = self.episode._replace(belief=belief.knowledge)
        return True

    def info(self) -> dict[str, Any]:
        """The task's, and whether a robot with a prior map is lost in it."""
        return self.task.info() | ({"lost": self.belief.lost} if self.belief.prior else {})

    def attend(self, report: Any) -> None:
        """Do what a finished step's report asks for."""
        if report["needs_room"]:
            self.belief.make_room(*self.belief.pose[:2])
            self.episode = self.episode._replace(belief=self.belief.knowledge)
        if report["at_milestone"]:
            self._judge(report)
        report["needs_room"] = report["at_milestone"] = False

    def _judge(self, report: Any) -> None:
        coverage, rules = self.episode.coverage, self.episode.rules
        area = coverage.total * coverage.sight.pitch**2
        share, earned, time = (float(report[name]) for name in ("coverage", "earned", "time"))
        progress = Progress(self.pose, share, area, earned, time, int(report["collisions"]))
        payout, done = self.task.judge(progress)
        report["reward_finish"], report["terminated"] = payout, done
        report["reward"] += payout
        report["earned"] += payout
        report["truncated"] &= not done
        if self.task.milestone != rules.milestone:
            self.episode = self.episode._replace(
                rules=rules._replace(milestone=self._next_milestone())
            )
            place(self.episode.rules, self.pose, self.belief.pose, report)

    def _next_milestone(self) -> Milestone:
        milestone = Milestone(*map(float, self.task.milestone))
        if self.task.has_goal:
            self.goals.append(milestone[:2])
        return milestone

    @property
    def pose(self) -> Pose:
        """The true pose, on the building's grid."""
        return pose_of(self.episode.robot.pose)

    @property
    def start(self) -> Pose:
        """The first one, and so the frame of all that the robot believes."""
        return self.episode.rules.start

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
        return was_seen(self.episode.coverage, building.floor(self.region), building.resolution)

    def change_plan(self, plan: FloorPlan, report: Any) -> None:
        """Carry on in a changed floor plan. Coverage is then a share of the new reachable floor."""
        old, episode = self.building, self.episode
        new = Building(plan, old.radius, like=old)
        if (region := new.region(*self.pose[:2])) is None:
            raise ValueError("The changed plan must leave room where the robot stands.")
        reach = self.belief.map.settings.reach
        coverage = new_coverage(new.floor(region), new.resolution, reach, episode.coverage)
        report["seen"] = count_seen(coverage)
        self.building, self._foothold = new, self.pose[:2]
        scene = episode.scene._replace(terrain=new.terrain)
        self.episode = episode._replace(scene=scene, coverage=coverage)
