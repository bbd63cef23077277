"""An episode as a matplotlib figure, in the world's frame."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from ...common.checks import check_choice
from ..geometry import CELL, Pose, compose, relative
from ..mapping import MapView
from ..planner import NEVER
from ..settings import ARRIVAL_RADIUS
from ..truth.people import PERSON_RADIUS
from ..utility import METRE
from .colours import robot_colour
from .route import routes_of, shown_utility

LAYERS = ("plan", "belief", "utility", "seen", "path", "route")
_PLAN = ListedColormap(["#ffffff00", "#343a46", "#e89646", "#969aa2"])
_SEEN, _ESTIMATE, _ROUTE, _GOAL = "#cdebd3", "#9646c8", "#0072b2", "#1ea03c"


def draw_episode(
    env: Any,
    policy: Any = None,
    *,
    layers: Collection[str] = ("plan", "seen", "path", "route"),
    axes: Axes | None = None,
) -> Figure:
    """Draw a sonar env's episode as it stands. `savefig` then writes it at any size or dpi.

    Args:
        env: a simulated or a real one. A real robot is drawn in the frame of its start.
        policy: the one that is driving. Without it, the utility and the route are the planner's.
        layers: any of `LAYERS`.
        axes: where to draw, in a figure of your own.
    """
    for layer in layers:
        check_choice("layer", layer, LAYERS)
    env = env.unwrapped
    belief, simulation = env.belief_view, getattr(env, "simulation", None)
    if not belief.map.version.scans:
        raise ValueError("There is no episode to draw. Call reset() first.")
    is_own = axes is None
    axes = axes or Figure(layout="compressed").subplots()
    start = simulation.building.to_world(simulation.start) if simulation else (0.0, 0.0, 0.0)
    goals = simulation.goals if simulation else []
    goal = relative(simulation.start, (*goals[-1], 0.0)) if simulation and goals else None
    # A pilot's own plan stops at the robot, and finishing it here could change its next move.
    pilot = getattr(policy, "pilot", None)
    utility = deepcopy(pilot.utility) if pilot else shown_utility(belief, goal)

    if "belief" in layers:
        model = np.ma.masked_where(belief.map.confidence == 0, belief.map.model)
        _draw_grid(
            axes,
            model,
            _corner(belief.map, start),
            CELL,
            cmap="Blues",
            vmin=-0.15,
            vmax=1.2,
        )
    if "utility" in layers:
        costs = utility.converged()
        unknown = (costs >= NEVER) | (utility.map.confidence == 0) | (utility.map.model > 0.3)
        metres = np.ma.masked_where(unknown, costs / METRE)
        top = np.percentile(metres.compressed(), 95) if metres.count() else 1
        corner = _corner(utility.map, start)
        image = _draw_grid(axes, metres, corner, CELL, cmap="YlOrBr", vmin=0, vmax=max(top, 1))
        axes.figure.colorbar(image, ax=axes, shrink=0.6, label="−utility (m of open floor)")
    keys = _draw_truth(axes, simulation, layers) if simulation else []

    keys += _draw_robots(axes, env, start, layers)
    if "route" in layers:
        look: Any = {"color": _ROUTE, "linewidth": 1.1, "label": "planned route"}
        for route in routes_of(policy) if policy else [utility.route(*belief.pose[:2])]:
            keys += axes.plot(*_placed(route, start).T, "--", **look) if len(route) else []

    axes.margins(0.01)
    axes.autoscale_view()
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    figure: Any = axes.figure
    if is_own:
        tallness = np.clip(axes.get_data_ratio(), 0.2, 1.5)
        figure.set_size_inches(7, 1 + (5.2 if "utility" in layers else 6.3) * tallness)
        labels = [key.get_label() for key in keys]
        keys = [keys[labels.index(label)] for label in dict.fromkeys(labels)]
        figure.legend(handles=keys, loc="outside lower center", ncols=6, frameon=False)
    return figure


def _draw_robots(axes: Axes, env: Any, start: Pose, layers: Collection[str]) -> list[Any]:
    """Each robot, and its paths. Returns their keys for the legend."""
    keys, shape = [], (len(env.trajectory), -1, 3)
    tracks = env.trajectory.reshape(shape)
    truths = env.true_path.reshape(shape) if hasattr(env, "simulation") else None
    for robot in range(tracks.shape[1]):
        estimate, colour = _placed(tracks[:, robot], start), np.divide(robot_colour(robot), 255)
        path = estimate if truths is None else truths[:, robot, :2]
        if "path" in layers:
            if truths is None or np.abs(path - estimate).max() > 0.02:
                keys += axes.plot(
                    *estimate.T, color=_ESTIMATE, linewidth=0.7, label="estimated path"
                )
            if truths is not None:
                keys += axes.plot(*path.T, color=colour, linewidth=0.9, label="path")
            keys += axes.plot(*path[0], "o", color=_GOAL, markersize=4, label="start")
        axes.add_patch(Circle(tuple(path[-1]), env.body.radius, color=colour, zorder=5))
    return keys


def _draw_truth(axes: Axes, simulation: Any, layers: Collection[str]) -> list[Any]:
    """The plan, what was seen, the people and the goal. Returns their keys for the legend."""
    building, keys = simulation.building, []
    place = building.origin, building.resolution
    if "seen" in layers:
        seen, is_overlaid = (
            np.ma.masked_equal(simulation.seen, False),
            {"belief", "utility"} & {*layers},
        )
        _draw_grid(
            axes, seen, *place, cmap=ListedColormap([_SEEN]), alpha=0.5 if is_overlaid else 1
        )
        keys.append(Patch(color=_SEEN, label="seen"))
    if "plan" in layers:
        _draw_grid(axes, building.cells, *place, cmap=_PLAN, vmin=-0.5, vmax=3.5)
        for person in _placed(simulation.scene.discs, building.origin):
            axes.add_patch(Circle(tuple(person), PERSON_RADIUS, color="#009688", zorder=4))
    for goal in _placed(np.reshape(simulation.goals[-1:], (-1, 2)), building.origin):
        ring = Circle(tuple(goal), ARRIVAL_RADIUS, color=_GOAL, fill=False)
        keys += axes.plot(*goal, "+", color=_GOAL, label="goal")
        axes.add_patch(ring)
    return keys


def _draw_grid(axes: Axes, cells: Any, corner: Pose, side: float, **look: Any) -> Any:
    """Cells whose lower-left corner has a pose in the world. The view grows to the unmasked."""
    frame = Affine2D().scale(side).rotate(corner[2]).translate(*corner[:2])
    limits, extent = axes.dataLim.frozen(), (0, cells.shape[1], 0, cells.shape[0])
    image = axes.imshow(
        cells, origin="lower", extent=extent, transform=frame + axes.transData, **look
    )
    shown = ~np.ma.getmaskarray(cells)
    axes.dataLim.set(limits)
    axes.use_sticky_edges = False
    axes.update_datalim(frame.transform(np.argwhere(shown)[:, ::-1] + 0.5))
    return image


def _corner(map: MapView, start: Pose) -> Pose:
    return compose(start, (*map.origin, 0.0))


def _placed(points: Any, frame: Pose) -> NDArray[np.float64]:
    return Affine2D().rotate(frame[2]).translate(*frame[:2]).transform(np.asarray(points)[:, :2])
