"""Dealing the plans of a set to the episodes of a comparison."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...env_registry import task_of_id
from ...registry import SONAR_TASKS
from .suite import Suite

if TYPE_CHECKING:
    from ....envs.sonar.worlds import Member, PlanSet


@dataclass(frozen=True)
class Deal:
    """Which plan each seed meets: that of the `suite`, or else the next in turn."""

    plans: "PlanSet"
    suite: Suite | None
    remote: bool

    def member(self, seed: int) -> "Member | str":
        """What a job carries: a generator's name, or a plan, read for a `remote` worker."""
        suite = self.suite
        member: Any = (
            self.plans.get(suite.plans[seed - suite.seed]) if suite else self.plans.dealt(seed)
        )
        if hasattr(member, "generator"):
            return member.name
        return member.load() if self.remote and hasattr(member, "load") else member

    def stand_ins(self, seed: int) -> dict[str, Any]:
        """Keywords for an env that holds only the set's generators, or else one seed's plan."""
        generators = [member for member in self.plans.members if hasattr(member, "generator")]
        return {"world": generators or [self.member(seed)], "resolution": None}


def deal_for(
    env_ids: list[str], keywords: dict[str, Any], suite: Suite | None, remote: bool
) -> Deal | None:
    """The deal of the keyword `world`, if that is a set."""
    if "world" not in keywords or any(task_of_id(each) not in SONAR_TASKS for each in env_ids):
        return None
    from ....envs.sonar.worlds import make_world, members_of, named_files

    world, resolution = keywords["world"], keywords.get("resolution")
    for name in world if suite else ():
        named_files(name, verify=True)
    if len(members_of(world, resolution)) == 1:
        return None
    return Deal(make_world(world, resolution=resolution), suite, remote)
