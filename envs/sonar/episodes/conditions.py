"""The keywords that can differ from one episode to the next: ranges, and changes to an env."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from ...common.checks import unknown
from ..belief.prior.map import one_plan
from ..settings import SimulationSettings
from ..worlds import Member, PlanSet, make_world, members_of

OWN_PLAN = "world"
RANGED = ("area", "people", "odometry", "sonar")
_CHANGEABLE = ("world", *RANGED, "max_steps", "time_cost", "collision_cost", "reflex")
_CHANGEABLE += ("prior_map", "known_start")


def changeable(kind: type[SimulationSettings]) -> list[str]:
    """The keywords that each reset reads anew. A task's own are among them, unless `fixed`."""
    shared = {*kind.fixed, *(field.name for field in fields(SimulationSettings))}
    return [*_CHANGEABLE, *(field.name for field in fields(kind) if field.name not in shared)]


class Conditions:
    """An env's keywords. It is never altered, so the envs of a batch share one.

    Attributes:
        settings: with the upper end of each range.
        plans: the world.
        prior: the plan that the robot is given, `OWN_PLAN` or None.
    """

    def __init__(
        self, kind: type[SimulationSettings], keywords: dict[str, Any], plans: PlanSet | None = None
    ) -> None:
        self.keywords = keywords
        ends = {name: _ends(name, keywords[name]) for name in RANGED if name in keywords}
        ranges = {name: pair for name, pair in ends.items() if pair}
        self.settings = high = kind(**keywords | {name: pair[1] for name, pair in ranges.items()})
        self._low = low = replace(high, **{name: pair[0] for name, pair in ranges.items()})
        self._ranged = [*ranges]
        self.plans = plans or make_world(high.world, resolution=high.resolution)
        self.prior: Any = (
            high.prior_map if high.prior_map in (None, OWN_PLAN) else self._prior(high)
        )
        for area in (low.area, high.area) if not plans or self.plans.has_generator else ():
            self.plans.check_area(area)
        for name in {"area", "people"} & {*ranges}:
            if None in ranges[name] or ranges[name][0] > ranges[name][1]:
                raise ValueError(f"A range of {name} is (lowest, highest), not {keywords[name]}.")

    def _prior(self, settings: SimulationSettings) -> Any:
        named = self.plans.get(settings.prior_map) or settings.prior_map
        return one_plan(named, settings.resolution)

    def given(self, name: str) -> Any:
        """A keyword as it was given, or its default."""
        return self.keywords.get(name, getattr(self.settings, name))

    def changed(self, changes: Mapping[str, Any]) -> "Conditions":
        """These with other values. Bad ones are refused at once."""
        for name in changes.keys() - (valid := changeable(type(self.settings))):
            advice = unknown("setting to change:", name, valid)
            raise ValueError(f"{advice} The others are fixed when the env is made.")
        if all(value is self.given(name) for name, value in changes.items()):
            return self
        plans = self.world_of(changes["world"]) if "world" in changes else self.plans
        if "area" in changes and not plans.has_generator:
            plans.check_area(changes["area"])
        return Conditions(type(self.settings), self.keywords | dict(changes), plans)

    def world_of(self, world: Any) -> PlanSet:
        """`world` as a set. The name of a member of this one stands for that member."""
        if isinstance(world, PlanSet):
            return world
        return PlanSet(members_of(self.plans.get(world) or world, self.settings.resolution))

    def draw(self, rng: np.random.Generator) -> tuple[Member, SimulationSettings]:
        """One episode's member of the world, and its settings.

        It leaves `rng` as it is, so the episode is that of an env made with just these values.
        """
        low, high = self._low, self.settings
        if not self._ranged and len(self.plans) == 1:
            return self.plans.members[0], high
        rng = np.random.Generator(rng.bit_generator.jumped())  # pyright: ignore
        member, drawn = self.plans.choose(rng), {}
        if "area" in self._ranged:
            drawn["area"] = rng.uniform(low.area or 0, high.area or 0)
        if "people" in self._ranged:
            drawn["people"] = int(rng.integers(low.people, high.people, endpoint=True))
        if "odometry" in self._ranged:
            drawn["odometry"] = _between(low.drift, high.drift, rng)
        if "sonar" in self._ranged:
            own = high.robot.sonar.cone
            ends = (each.physics for each in (low, high))
            first, second = (
                replace(each, cone=own) if each.cone is None else each for each in ends
            )
            drawn["sonar"] = _between(first, second, rng)
        return member, replace(high, **drawn) if drawn else high


def _ends(name: str, given: Any) -> tuple[Any, Any] | None:
    """The two ends of a pair, or of a mapping that holds pairs. None for anything else."""
    if isinstance(given, Mapping):
        ends = {key: _ends(f"{name}'s {key}", value) for key, value in given.items()}
        low, high = (
            {key: pair[end] if pair else given[key] for key, pair in ends.items()} for end in (0, 1)
        )
        return (low, high) if any(ends.values()) else None
    if not (isinstance(given, list | tuple) or np.ndim(given)):
        return None
    if len(given) != 2:
        raise ValueError(f"A range of {name} is two values, (lowest, highest), not {given!r}.")
    return given[0], given[1]


def _between(first: Any, second: Any, rng: np.random.Generator) -> Any:
    """A dataclass with each figure drawn evenly between those of two others."""
    ends = {name: (value, getattr(second, name)) for name, value in asdict(first).items()}
    return type(first)(**{name: rng.uniform(*sorted(pair)) for name, pair in ends.items()})
