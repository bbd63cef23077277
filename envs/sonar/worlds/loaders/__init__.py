"""Floor plans in files. Each format's libraries are imported on first use."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from ..plan import FloorPlan


@dataclass(frozen=True, eq=False)
class PlanFile:
    """A plan that is not read until it is needed. A ROS map ignores `resolution`."""

    name: str
    path: Path
    resolution: float | None

    @property
    def has_scale(self) -> bool:
        """Whether it is a ROS map."""
        return self.path.suffix.lower() in (".yaml", ".yml")

    def load(self) -> FloorPlan:
        """Read a ROS map, a HouseExpo plan, an array or a bare image, as its suffix says."""
        from .arrays import load_array
        from .houseexpo import load_houseexpo
        from .images import load_image
        from .ros import load_ros_map

        path, readers = self.path, {".json": load_houseexpo, ".npy": load_array}
        read = readers.get(path.suffix.lower(), load_image)
        plan = load_ros_map(path) if self.has_scale else read(path, self.resolution)
        return replace(plan, name=self.name)


def save_ros_map(plan: FloorPlan, path: str | os.PathLike[str]) -> Path:
    """Write `plan` as NAME.yaml and NAME.pgm, and return the YAML file's path."""
    from .ros import write_ros_map

    return write_ros_map(plan, Path(path).expanduser())
