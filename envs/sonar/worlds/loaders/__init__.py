"""Floor plans in files. Each format's libraries are imported on first use."""

import os
from pathlib import Path

from ..plan import FloorPlan


def load_file(path: Path, resolution: float | None) -> FloorPlan:
    """Read a ROS map, a HouseExpo plan or a bare image, as its suffix says."""
    from .houseexpo import load_houseexpo
    from .images import load_image
    from .ros import load_ros_map

    if path.suffix.lower() in (".yaml", ".yml"):
        refuse_resolution(resolution, str(path))
        return load_ros_map(path)
    if path.suffix.lower() == ".json":
        return load_houseexpo(path, resolution or 0.05)
    return load_image(path, resolution)


def save_ros_map(plan: FloorPlan, path: str | os.PathLike[str]) -> Path:
    """Write `plan` as NAME.yaml and NAME.pgm, and return the YAML file's path."""
    from .ros import write_ros_map

    return write_ros_map(plan, Path(path).expanduser())


def refuse_resolution(resolution: float | None, world: str) -> None:
    """Refuse a resolution for a `world` that has its own."""
    if resolution is not None:
        raise ValueError(
            f"resolution does not apply to {world}, which has its own. "
            "It is for images, arrays and HouseExpo plans."
        )
