"""From what a user gives as `world` to each episode's floor plan."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...common.checks import unknown
from .catalogue import BUILDINGS, COLLECTIONS, is_named, listing, named_files
from .loaders import PlanFile, save_ros_map
from .plan import FREE, SOFT, UNKNOWN, WALL, FloorPlan, check_resolution
from .sets import GENERATORS, Generated, Member, PlanSet

if TYPE_CHECKING:
    from .rooms import find_rooms

__all__ = [
    "BUILDINGS",
    "FREE",
    "GENERATORS",
    "SOFT",
    "UNKNOWN",
    "WALL",
    "FloorPlan",
    "Member",
    "PlanSet",
    "WorldSource",
    "find_rooms",
    "fixed_plan",
    "is_named",
    "make_world",
    "members_of",
    "named_files",
    "save_ros_map",
]

Generator = Callable[[np.random.Generator], FloorPlan]
WorldSource = str | os.PathLike[str] | np.ndarray | Member | Generator | Sequence[Any]


def __getattr__(name: str) -> Any:
    if name != "find_rooms":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .rooms import find_rooms  # scipy is slow to import

    return find_rooms


def make_world(
    world: WorldSource, *, resolution: float | None = None, area: float | None = None
) -> PlanSet:
    """The function that gives each episode its floor plan. A fixed map is one object throughout.

    Args:
        world: the name of a generator, of a real building or of a set of them; the path of a ROS
            map, a HouseExpo plan, an .npy file or an image; a folder or a glob of those; an array
            of `FloorPlan.cells`; a `FloorPlan`; a function from a random generator to a
            `FloorPlan`; or a list of any of these.
        resolution: metres per cell, for an image (required), an array (0.1) or a HouseExpo plan
            (0.05).
        area: a built-in generator's square metres, walls and furniture included.
    """
    if resolution is not None:
        check_resolution(resolution)
    members, scaled = zip(*_find(world, resolution), strict=True)
    if resolution is not None and not any(scaled):
        raise ValueError(
            f"resolution does not apply to {members[0].name}, which has its own. "
            "It is for images, arrays and HouseExpo plans."
        )
    if len(members) == 1 and isinstance(members[0], PlanFile):
        members = [members[0].load()]
    plans = PlanSet(members, area)
    plans.check_area(area)
    return plans


def members_of(world: WorldSource, resolution: float | None) -> list[Member]:
    """What `make_world` would draw from, with no file read. `resolution` is for those without."""
    return [member for member, _ in _find(world, resolution)]


def fixed_plan(world: PlanSet) -> FloorPlan | None:
    """The one plan that `make_world`'s result gives, or None if it draws one each time."""
    first = world.members[0]
    return first if len(world) == 1 and isinstance(first, FloorPlan) else None


def _find(world: Any, resolution: float | None) -> Iterator[tuple[Member, bool]]:
    """Each member, and whether it takes its scale from `resolution`."""
    if isinstance(world, Member):
        yield world, False
    elif isinstance(world, PlanSet) and world.area is None:
        yield from ((member, False) for member in world.members)
    elif callable(world):
        yield Generated(getattr(world, "__name__", "your generator"), world), False
    elif isinstance(world, str) and world in GENERATORS:
        yield Generated(world, world), False
    elif is_named(world):
        yield from ((file, False) for file in named_files(world))
    elif isinstance(world, str | os.PathLike):
        for path in _paths(world, resolution):
            name = path.parent.name if path.name == "occ_map.npy" else path.stem
            file = PlanFile(name, path, resolution)
            yield file, not file.has_scale
    elif isinstance(world, list | tuple) and world and not _is_row(world[0]):
        for each in world:
            yield from _find(each, resolution)
    elif isinstance(world, np.ndarray | list) and len(world):
        yield FloorPlan(np.asarray(world), resolution or 0.1, name="the array"), True
    else:
        raise ValueError(
            "world must be a name, a path, an array, a FloorPlan, a function or a list of them, "
            f"not {world!r}."
        )


def _is_row(item: object) -> bool:
    """Whether a list that starts with `item` is an array, and no set."""
    first = item[0] if isinstance(item, list | tuple | np.ndarray) and len(item) else item
    return isinstance(first, int | float | np.number | np.bool_)


def _paths(world: str | os.PathLike[str], resolution: float | None) -> list[Path]:
    path = Path(world).expanduser()
    if path.is_file():
        return [path]
    if world and (path.is_dir() or glob.has_magic(str(path))):
        from .loaders.folders import find_plans

        return find_plans(str(path), resolution)
    if isinstance(world, str) and world == path.stem:
        names = [*GENERATORS, *BUILDINGS, *COLLECTIONS]
        raise ValueError(f"{unknown('world', world, names)} Or give a path.")
    if (group := str(path.parent)) in COLLECTIONS and not path.parent.exists():
        names = [name for name in listing() if name.startswith(f"{group}/")]
        raise ValueError(unknown("plan", str(world), names))
    raise FileNotFoundError(f"The map file {path} does not exist.")
