"""From what a user gives as `world` to each episode's floor plan."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ...common.checks import check_number, unknown
from ...common.datasets import fetch
from .generators.home import home
from .generators.lab import lab
from .generators.office import office
from .generators.warehouse import warehouse
from .loaders import load_file, refuse_resolution, save_ros_map
from .plan import FREE, SOFT, UNKNOWN, WALL, FloorPlan, check_resolution

__all__ = [
    "BUILDINGS",
    "FREE",
    "GENERATORS",
    "SOFT",
    "UNKNOWN",
    "WALL",
    "FloorPlan",
    "WorldSource",
    "fixed_plan",
    "make_world",
    "save_ros_map",
]

Generator = Callable[[np.random.Generator], FloorPlan]
WorldSource = str | os.PathLike[str] | np.ndarray | FloorPlan | Generator

GENERATORS = {
    "office": (office, 150),
    "lab": (lab, 30),
    "home": (home, 50),
    "warehouse": (warehouse, 200),
}
"""Each generator, and the smallest area that it can lay out, in m²."""
MAX_AREA = 500_000
BUILDINGS = {
    "willow": "maps/willow/willow-2010-02-18-0.10.yaml",
    "intel-lab": "maps/intel_lab/intel.yaml",
    "kth-floor": "maps/kth_floor/map.yaml",
}
"""Real buildings, downloaded on first use."""


def make_world(
    world: WorldSource, *, resolution: float | None = None, area: float | None = None
) -> Generator:
    """The function that gives each episode its floor plan. A fixed map is one object throughout.

    Args:
        world: the name of a generator or of a real building; the path of a ROS map, a HouseExpo
            plan or an image; an array of `FloorPlan.cells`; a `FloorPlan`; or a function from a
            random generator to a `FloorPlan`.
        resolution: metres per cell, for an image (required), an array (0.1) or a HouseExpo plan
            (0.05).
        area: a built-in generator's square metres, walls and furniture included.
    """
    if isinstance(world, str) and world in GENERATORS:
        refuse_resolution(resolution, f"the generator {world!r}")
        generator, smallest = GENERATORS[world]
        if area is None:
            return generator
        check_number(f"area (m²) of the {world}", area, smallest, MAX_AREA)
        return partial(generator, area=area)
    if resolution is not None:
        check_resolution(resolution)
    if callable(world):
        refuse_resolution(resolution, "your generator")
        made = _Checked(world)
    else:
        made = _Fixed(_load(world, resolution))
    if area is not None:
        raise ValueError(f"area applies only to these worlds: {', '.join(GENERATORS)}.")
    return made


def fixed_plan(world: Generator) -> FloorPlan | None:
    """The one plan that `make_world`'s result gives, or None if it draws a new one each time."""
    return world.plan if isinstance(world, _Fixed) else None


def _load(world: object, resolution: float | None) -> FloorPlan:
    if isinstance(world, FloorPlan):
        refuse_resolution(resolution, "a FloorPlan")
        return world
    if isinstance(world, np.ndarray | list):
        return FloorPlan(np.asarray(world), resolution or 0.1, name="the array")
    if not isinstance(world, str | os.PathLike):
        raise ValueError(
            f"world must be a name, a path, an array, a FloorPlan or a function, not {world!r}."
        )
    if isinstance(world, str) and world in BUILDINGS:
        refuse_resolution(resolution, f"the map {world!r}")
        return replace(load_file(fetch(BUILDINGS[world]), None), name=world)
    path = Path(world).expanduser()
    if path.is_file():
        return load_file(path, resolution)
    if isinstance(world, str) and world == path.stem:
        raise ValueError(f"{unknown('world', world, [*GENERATORS, *BUILDINGS])} Or give a path.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the map file in it.")
    raise FileNotFoundError(f"The map file {path} does not exist.")


@dataclass(frozen=True)
class _Fixed:
    plan: FloorPlan

    def __call__(self, rng: np.random.Generator) -> FloorPlan:
        return self.plan


@dataclass(frozen=True)
class _Checked:
    generator: Callable[[np.random.Generator], object]

    def __call__(self, rng: np.random.Generator) -> FloorPlan:
        plan = self.generator(rng)
        if not isinstance(plan, FloorPlan):
            raise TypeError(
                f"A world generator must return FloorPlan(cells, resolution), "
                f"not {type(plan).__name__}."
            )
        return plan
