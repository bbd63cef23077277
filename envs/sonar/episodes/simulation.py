"""Laying out a simulated episode, and the few moments in it that need Python."""

from typing import Any

import numpy as np

from ...common.checks import unknown
from ..belief.robot import Belief
from ..geometry import Pose, pose_of
from ..settings import PAY_PER_SQUARE_METRE, SimulationSettings
from ..tasks.base import Milestone, Outset, Progress, Task, UnfitStartError
from ..truth.body import find_start, new_slippage
from ..truth.building import Building
from ..truth.coverage import count_seen, new_coverage, was_seen
from ..truth.noise import new_stream
from ..truth.people import place_people
from ..truth.sonar import Scene, sonar_of
from ..worlds import FloorPlan
from ..worlds.masks import Mask
from .step import Episode, Rules, TrueRobot, locate

_STEPS_PER_SQUARE_METRE, _FEWEST_STEPS = 3, 300
_STARTS = 100  # that are tried, if the task finds them unfit


class Simulation:
    """One simulated robot: its truth, its belief and its task.

    Attributes:
        episode: all that the kernels read. It is replaced by each method that changes anything.
        goals: each place that the task has sent the robot to, on the building's grid.
    """

    building: Building
    task: Task
    episode: Episode

    def __init__(self, kind: type[Task], settings: SimulationSettings) -> None:
        self.kind, self.settings = kind, settings
        self.sonar = sonar_of(settings.robot, settings.physics)
        self.belief = Belief(settings.robot, settings)

    def check_options(self, options: dict[str, Any]) -> None:
        """Refuse an option of `reset` that nothing reads."""
        valid = ("start", "keep_world", *self.kind.options)
        for name in options.keys() - set(valid):
            raise ValueError(unknown("reset option", name, valid))

    def reset(self, building: Building, rng: np.random.Generator, options: dict[str, Any]) -> None:
        """Lay out a new episode. After bad options, the old one goes on."""
        settings, task, given = self.settings, self.kind(self.settings), options.get("start")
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
        ranges = np.zeros(len(self.sonar.mounts))
        robot = TrueRobot(np.array(start), self.sonar, ranges, noise, slippage, new_stream(rng))
        reach = self.belief.map.settings.reach
        coverage = new_coverage(building.floor(region), building.resolution, reach)
        sample_area = coverage.sight.pitch**2
        steps = max(_STEPS_PER_SQUARE_METRE * (coverage.total * sample_area), _FEWEST_STEPS)
        self.building, self.task, self.goals, self._foothold = building, task, [], start[:2]
        rules = Rules(
            building.origin,
            start,
            self._next_milestone(),
            int(settings.max_steps or steps),
            PAY_PER_SQUARE_METRE * sample_area * (settings.reward == "coverage"),
            bool(settings.reflex),
        )
        self.belief.reset()
        scene = Scene(building.terrain, people)
        self.episode = Episode(scene, coverage, robot, self.belief.knowledge, rules)

    def attend(self, report: Any) -> None:
        """Do what the step's report asks for."""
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
            locate(self.episode.rules, self.pose, self.belief.pose, report)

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
