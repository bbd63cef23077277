"""`scoutgym site`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from ..envs.interaction.loaders.maps import Survey
    from ..envs.sonar.worlds import FloorPlan


def site(
    map: Annotated[str, Argument(metavar="MAP", help="A ROS map, or anything --world takes.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="The site file. Its picture goes beside it.")
    ] = Path("site.yaml"),
    body: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A preset, or a robot's settings file.  "
            "[default: the robot whose rollout made the map, or else columbus]",
        ),
    ] = None,
    speed: Annotated[
        float | None, Option(metavar="N", help="Metres a second, in place of the body's.")
    ] = None,
    resolution: Annotated[
        float | None, Option(metavar="N", help="Metres per cell of a bare image.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Of a generated building.")] = 0,
    force: Annotated[bool, Option("--force", help="Replace an earlier site.")] = False,
) -> None:
    """Find a map's rooms, and write a site file with a stop in each, and a labelled picture."""
    import numpy as np

    from ..envs.common.files import atomic
    from ..envs.interaction.loaders.maps import body_figures, survey
    from ..envs.interaction.loaders.site_files import write_site
    from ..envs.sonar.real.recordings import STEPS, recorded
    from ..envs.sonar.settings import find_body
    from ..envs.sonar.worlds import make_world, save_ros_map

    source, out = Path(map).expanduser(), out.expanduser()
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise ValueError(f"--out must name a .yaml file, not {out}.")
    if len(plans := make_world(map, resolution=resolution)) > 1:
        raise ValueError(f"{map} holds {len(plans)} plans. Give one of them.")
    # The site must lead to its map with no more words, so any other kind is saved as a ROS map.
    is_ros_map = source.is_file() and source.suffix.lower() in (".yaml", ".yml")
    saved = source if is_ros_map else out.with_name(f"{out.stem}-map.yaml")
    picture = out.with_name(f"{out.stem}-rooms.png")
    for path in (out, picture) if is_ros_map else (out, picture, saved):
        if path.resolve() == source.resolve():
            raise ValueError(f"{path} is the map. Choose another --out.")
        if path.exists() and not force:
            raise FileExistsError(f"{path} exists. Choose another --out, or add --force.")

    by_rollout = body is None and is_ros_map and source.with_name(STEPS).is_file()
    robot = recorded(source.parent)[0] if by_rollout else find_body(body or "columbus")
    robot = robot if speed is None else replace(robot, speed=speed)
    found = survey(plan := plans(np.random.default_rng(seed)), robot)
    if not is_ros_map:
        save_ros_map(plan, saved)
    with atomic(out) as text_scratch, atomic(picture) as picture_scratch:
        way = Path(os.path.relpath(saved.resolve(), out.parent.resolve()))
        write_site(text_scratch, replace(found.site, map=way), body_figures(robot))
        _draw(plan, found, picture_scratch)
    print(f"Stops: {len(found.numbers)}. Site: {out}. Picture: {picture}")
    if missing := found.rooms.max() - len(found.numbers):
        print(f"Rooms unmapped, or out of reach at a radius of {robot.radius} m (grey): {missing}")


def _draw(plan: "FloorPlan", found: "Survey", path: Path) -> None:
    """The rooms and their stops, on axes in the map's frame, so that a place can be read off."""
    import numpy as np
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from matplotlib.transforms import Affine2D

    from ..envs.sonar.worlds import FREE, UNKNOWN

    site, rooms, numbers = found
    assert site.positions is not None
    colours = np.full((rooms.max() + 1, 3), 0.8)
    colours[0], hues = 1, np.arange(len(numbers)) * 0.382 % 1
    colours[numbers] = 0.62 + 0.38 * colormaps["hsv"](hues)[:, :3]
    light = np.select(
        [plan.cells == FREE, plan.cells == UNKNOWN], [1, 0.88], 0.25 + 0.3 * (rooms > 0)
    )
    to_world = Affine2D().scale(plan.resolution).rotate(plan.origin[2]).translate(*plan.origin[:2])
    floor = to_world.transform(np.argwhere(rooms)[:, ::-1])
    low, high = floor.min(axis=0) - 1, floor.max(axis=0) + 1
    inches = (high - low) * np.clip(0.25, 8 / max(high - low), 40 / max(high - low)) + 1
    axes = Figure(tuple(inches), layout="constrained").subplots()
    image = (255 * colours).astype(np.uint8)[rooms] * light[..., None].astype(np.float32) / 255
    extent = (0, rooms.shape[1], 0, rooms.shape[0])
    axes.imshow(image, origin="lower", extent=extent, transform=to_world + axes.transData)
    axes.plot(*site.positions.T, "o", color="black", markersize=4)
    axes.plot(*site.positions[site.start], "o", color="black", markersize=9, fillstyle="none")
    for name, place in zip(site.names, site.positions.tolist(), strict=True):
        axes.annotate(name, place, (0, 6), textcoords="offset points", ha="center", fontsize=8)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="x, m", ylabel="y, m")
    axes.set_facecolor("0.88")
    axes.figure.savefig(path, dpi=120)  # type: ignore
