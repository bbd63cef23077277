"""Floor plans: generated, or loaded from files."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...checks import check_number, unknown
from .office import office
from .plan import FREE, SOFT, UNKNOWN, WALL, FloorPlan

__all__ = ["FREE", "SOFT", "UNKNOWN", "WALL", "FloorPlan", "World", "make_world"]

Generator = Callable[[np.random.Generator], FloorPlan]
World = str | os.PathLike[str] | np.ndarray | FloorPlan | Generator

GENERATORS = {"office": (office, 100)}


def make_world(
    world: World, *, resolution: float | None = None, area: float | None = None
) -> Generator:
    """The function that gives each episode its floor plan."""
    if isinstance(world, str) and world in GENERATORS:
        generator, smallest = GENERATORS[world]
        if area is None:
            return generator
        check_number("area", area, smallest, 500_000)
        return partial(generator, area=area)
    if isinstance(world, FloorPlan):
        return _Fixed(world)
    if isinstance(world, np.ndarray):
        return _Fixed(FloorPlan(world, resolution or 0.1))
    if callable(world):
        return world
    raise ValueError(unknown("world", world, GENERATORS))


@dataclass(frozen=True)
class _Fixed:
    plan: FloorPlan

    def __call__(self, rng: np.random.Generator) -> FloorPlan:
        return self.plan
