"""Users' files of realistic size, written on demand to a folder that goes when the process ends."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...envs.sonar.worlds import FloorPlan, make_world, save_ros_map


@cache
def _folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory()


def _write(name: str, text: str) -> Path:
    path = Path(_folder().name, name)
    path.write_text(text)
    return path


@cache
def building(area: float) -> FloorPlan:
    """A generated office of `area` m²."""
    return make_world("office", area=area)(np.random.default_rng(0))


def ros_map(area: float) -> Path:
    """That office, as a ROS map."""
    return save_ros_map(building(area), Path(_folder().name, f"office-{area}.yaml"))


def houseexpo_plan() -> Path:
    """A comb of 20 rooms, in HouseExpo's format."""
    teeth = [(x + dx, y) for x in range(4, 80, 4) for dx, y in ((0, 8), (0, 2), (0.2, 2), (0.2, 8))]
    corners = [(0, 0), (0, 8), *teeth, (80, 8), (80, 0)]
    return _write("plan.json", json.dumps({"verts": corners}))


def site(nodes: int) -> Path:
    """A ring of nodes with chords, one to three minutes apart."""
    rng = np.random.default_rng(0)
    edges = [
        [f"n{node}", f"n{(node + hop) % nodes}", int(rng.integers(60, 180))]
        for node in range(nodes)
        for hop in (1, 7)
    ]
    names = [f"n{node}" for node in range(nodes)]
    return _write(f"site-{nodes}.yaml", json.dumps({"nodes": names, "edges": edges}))


def log(rows: int, *, visits: bool = False) -> Path:
    """A year's location log, or a robot's visit log, over 20 nodes."""
    rng = np.random.default_rng(0)
    times = np.datetime64("2024-01-01T00:00:00") + np.sort(rng.choice(365 * 86400, rows, False))
    columns = [times, [f"n{node}" for node in rng.integers(20, size=rows)]]
    columns += [rng.integers(2, size=rows)] * visits
    lines = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    header = "time,node" + ",interaction" * visits
    return _write(f"log-{rows}-{visits}.csv", "\n".join([header, *lines]))
