"""A site from a floor plan: a stop in each room, and the planner's trips between them."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ....robot.body import COLUMBUS, Body
from ...common.documents import Entry
from ...sonar.belief.scans import scan_duration
from ...sonar.geometry import CELL, Floats, relative
from ...sonar.planner import NEVER, STRAIGHT, Planner
from ...sonar.truth.building import Building
from ...sonar.worlds import FREE, FloorPlan, fixed_plan, make_world
from ...sonar.worlds.rooms import Labels, find_rooms
from ..sites import Site

MAX_STOPS = 500
SPARE = 0.15
"""Metres that a stop leaves free around the body, at least."""
_ROOMY = 0.6  # metres around the body beyond which being central counts for more
_STRIDE, _TURN = 0.75, 0.5  # metres and radians in a step of `dp` on its way to a goal
_LEEWAY = 0.05  # metres that a door must leave on each side, or the reflex would not let it through
_SLENDER = 5.0  # a corridor's least length over its breadth
_NARROW, _BROAD = 1.6, 3.0  # metres across; a corridor outside them has to be more slender

Cell = tuple[int, int]
logger = logging.getLogger(__name__)


class Survey(NamedTuple):
    """A site, and the rooms that it was made from."""

    site: Site
    rooms: Labels
    numbers: list[int]
    """In `rooms`, of each stop's room. The body cannot get to the others."""


def survey(plan: FloorPlan, body: Body) -> Survey:
    """Put a stop in each room that `body` can reach. It starts at the one nearest the origin."""
    building, rooms = _building(plan, body), find_rooms(plan)
    depths, kinds = _shapes(rooms, plan.resolution)
    stops = _stops(building, rooms, depths)
    if not stops:
        raise ValueError(
            f"{plan.name} has no room in which a robot of radius {body.radius} m can stop. "
            "Check the map's resolution, or use a smaller body."
        )
    cells, counts, names = list(stops.values()), Counter(), []
    for kind in (kinds[number] for number in stops):
        counts[kind] += 1
        names.append(f"{kind} {counts[kind]}")
    places = (np.array(cells) + 0.5) * building.resolution
    positions = np.array([building.to_world((x, y, 0.0))[:2] for y, x in places]).round(2)
    start, seconds = int(np.hypot(*positions.T).argmin()), _trips(building, body, cells)
    return Survey(Site(tuple(names), seconds, positions, start, map=plan), rooms, list(stops))


def site_of_map(map: str | Path | FloorPlan, tag: str | None, speed: float) -> Site:
    """The site that a map stands for: that of the default body, driving at `speed`."""
    if tag is not None:
        raise ValueError("A map's rooms have no tags. Write a site file with `scoutgym site`.")
    site, rooms, numbers = survey(_load(map), replace(COLUMBUS, speed=speed))
    if missing := rooms.max() - len(numbers):
        logger.warning("Leaving out the %d of the map's rooms that are out of reach.", missing)
    return replace(site, map=map)


def body_figures(body: Body) -> dict[str, float]:
    """All of a body that trips depend on, as a site file holds it."""
    figures = {name: getattr(body, name) for name in ("radius", "speed", "turn_rate")}
    return figures | {"scan_time": scan_duration(body)}


def time_stops(
    map: Path,
    figures: Entry | None,
    stops: Sequence[tuple[Entry, tuple[float, float] | None]],
    speed: float,
) -> NDArray[np.float64]:
    """The trips between the stops of a site file that has a map and no edges."""
    body = replace(COLUMBUS, speed=speed)
    if figures:
        figures.check_keys(names := body_figures(body))
        given = {name: figures[name].number() for name in names if name in figures}
        try:
            body = replace(body, **given)
        except ValueError as error:
            raise figures.error(str(error)) from None
    building, cells = _building(_load(map), body), []
    for entry, position in stops:
        cell = position and building.foothold(*building.to_grid((*position, 0.0))[:2])
        if not (cell and building.main_region[cell]):
            raise entry.error(
                f"give this node an x and a y on {map.name} that the robot can drive to, at least "
                f"{building.radius:g} m from any obstacle."
            )
        cells.append(cell)
    return _trips(building, body, cells)


def _load(map: str | Path | FloorPlan) -> FloorPlan:
    if (plan := fixed_plan(make_world(map))) is None:
        raise ValueError(f"A site has one map, but {map} holds several.")
    return plan


def _building(plan: FloorPlan, body: Body) -> Building:
    # The robot's own maps show the doors that it took, and no wider than it is.
    return Building(plan, body.radius + _LEEWAY * (plan.resolution != CELL))


def _shapes(rooms: Labels, side: float) -> tuple[Floats, dict[int, str]]:
    """Each cell's metres from the edge of its room, and whether each is a room or a corridor."""
    depths, kinds = np.zeros(rooms.shape, np.float32), {}
    for number, box in enumerate(ndimage.find_objects(rooms), 1):
        room = rooms[box] == number
        depth = (
            np.asarray(ndimage.distance_transform_edt(np.pad(room, 1)))[1:-1, 1:-1] - 0.5
        ) * side
        depths[box][room] = depth[room]
        breadth = 4 * depth[room].mean()  # as in any strip, however it winds
        shortest = _SLENDER * max(_NARROW, breadth, breadth**2 / _BROAD)
        kinds[number] = "corridor" if room.sum() * side**2 / breadth > shortest else "room"
    return depths, kinds


def _stops(building: Building, rooms: Labels, depths: Floats) -> dict[int, Cell]:
    """By room, from the top of the map down: its most central cell among the roomiest in reach."""
    plan, side = building.plan, building.resolution
    spare = (np.asarray(ndimage.distance_transform_edt(building.cells == FREE)) - 0.5) * side
    spare -= building.radius
    cells = np.argwhere(building.main_region & (spare >= SPARE))
    left, bottom, _ = relative(plan.origin, building.origin)
    on_plan = (((cells + 0.5) * side + (bottom, left)) // plan.resolution).astype(int)
    numbers, depths, stops = rooms[tuple(on_plan.T)], depths[tuple(on_plan.T)], {}
    for number in np.unique(numbers[numbers > 0]):
        own, depth = cells[numbers == number], depths[numbers == number]
        aside = side * np.hypot(*(own - own.mean(axis=0)).T)
        # Place counts for little, so that the middle of a room never lures it to a table's edge.
        # Depth counts double, since the middle of a ring or an L is outside it.
        worth = np.minimum(spare[tuple(own.T)], _ROOMY) + 0.01 * (2 * depth - aside)
        stops[int(number)] = tuple(own[worth.argmax()].tolist())
    return dict(sorted(stops.items(), key=lambda stop: (-stop[1][0] * side // 3, stop[1][1])))


def _trips(building: Building, body: Body, stops: Sequence[Cell]) -> NDArray[np.float64]:
    """Whole seconds along the planner's paths, with a turn and a scan for each stride."""
    if len(stops) > MAX_STOPS:
        raise ValueError(
            f"{building.plan.name} has {len(stops):,} stops, and the limit is {MAX_STOPS}. Crop it."
        )
    step, lengths = building.main_region.astype(np.uint16), []
    for stop in stops:
        goal = np.full(step.shape, NEVER, np.int32)
        goal[stop] = 0
        planner = Planner(step, goal)
        planner.propagate()
        lengths.append(planner.value[tuple(np.transpose(stops))] * (building.resolution / STRAIGHT))
    pace = 1 / body.speed + (scan_duration(body) + _TURN / body.turn_rate) / _STRIDE
    return np.ceil(np.array(lengths) * pace)
