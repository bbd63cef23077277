"""Sets of plans. Any world is one, if only of a single map or generator."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from ...common.checks import check_number
from .generators.home import home
from .generators.institute import institute
from .generators.lab import lab
from .generators.office import office
from .generators.warehouse import warehouse
from .loaders import PlanFile
from .plan import FloorPlan

GENERATORS = {
    "office": (office, 150, 500_000),
    "lab": (lab, 30, 500_000),
    "home": (home, 50, 500_000),
    "warehouse": (warehouse, 200, 500_000),
    "institute": (institute, 200, 10_000),
}
"""Each generator, and the smallest and the largest area that it can lay out, in m²."""


@dataclass(frozen=True)
class Generated:
    """A new plan for each episode, from a user's function or from one of `GENERATORS`."""

    name: str
    generator: Callable[[np.random.Generator], object] | str

    def draw(self, rng: np.random.Generator, area: float | None) -> FloorPlan:
        """A plan. Only a built-in generator heeds `area`."""
        if isinstance(self.generator, str):
            generator = GENERATORS[self.generator][0]
            return generator(rng) if area is None else generator(rng, area=area)
        if not isinstance(plan := self.generator(rng), FloorPlan):
            raise TypeError(
                f"A world generator must return FloorPlan(cells, resolution), "
                f"not {type(plan).__name__}."
            )
        return plan


Member = FloorPlan | PlanFile | Generated


class PlanSet:
    """Plans to draw from, each as likely as any other. Call it with a random generator for one.

    Attributes:
        members: they have different names, unless one was given twice.
    """

    def __init__(self, members: Iterable[Member], area: float | None = None) -> None:
        self.members, self.area = _told_apart(list(members)), area
        self._by_name = {member.name: member for member in self.members}
        kinds = (each.generator for each in self.members if isinstance(each, Generated))
        self._built_in = [kind for kind in kinds if isinstance(kind, str)]

    @property
    def names(self) -> list[str]:
        """Those of the members, in order."""
        return [member.name for member in self.members]

    @property
    def has_generator(self) -> bool:
        """Whether one of `GENERATORS` is a member."""
        return bool(self._built_in)

    def __len__(self) -> int:
        return len(self.members)

    def __call__(self, rng: np.random.Generator) -> FloorPlan:
        """A plan. A set of one map gives the same object each time, and draws nothing."""
        member = self.choose(rng)
        if isinstance(member, Generated):
            return member.draw(rng, self.area)
        return member.load() if isinstance(member, PlanFile) else member

    def choose(self, rng: np.random.Generator) -> Member:
        """A member at random."""
        return self.members[rng.integers(len(self)) if len(self) > 1 else 0]

    def dealt(self, seed: int) -> Member:
        """The member whose turn it is at `seed`. Consecutive seeds meet all equally often."""
        return self.members[seed % len(self)]

    def get(self, name: object) -> Member | None:
        """The member of that name, if there is one."""
        return self._by_name.get(name) if isinstance(name, str) else None

    def check_area(self, area: object) -> None:
        """Refuse an area that a generator cannot lay out, or that no member would heed."""
        if area is not None and not self._built_in:
            raise ValueError(f"area applies only to these worlds: {', '.join(GENERATORS)}.")
        for kind in self._built_in if area is not None else ():
            check_number(f"area (m²) of the {kind}", area, *GENERATORS[kind][1:])


def _told_apart(members: list[Member]) -> list[Member]:
    """Where two have one name, files go by their paths, and others get their number in the set."""
    keys = [each.path if isinstance(each, PlanFile) else each for each in members]
    distinct = dict(zip(keys, members, strict=True))
    counts = Counter(member.name for member in distinct.values())
    for number, (key, member) in enumerate(distinct.items(), 1):
        if counts[member.name] > 1:
            name = str(key) if isinstance(member, PlanFile) else f"{member.name} {number}"
            distinct[key] = replace(member, name=name)
    return [distinct[key] for key in keys]
