"""Turning one reading into the factors of the pose graph."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....common.kernels import hot_kernel, kernel, specialised
from ...geometry import Pose, relative, wrap
from ..scans import Scan, new_scan
from .graph import Graph, GraphState, pose_at, relax_recent, sightings_from
from .loops.pairs import close_loops, pair_recent
from .loops.passes import note_doubt
from .odometry import Noise, add_step, learn_noise, turn_variance
from .sightings import FLAT, Ring, find_sightings
from .walls.compass import LONG_WALL, grade_of, new_compass, read_wall, turn_compass
from .walls.following import Walls, new_walls, pass_walls, take_bearing, wall_of

LOCAL = 20
"""Steps that are solved after a search for loops."""
_LIVE = 8  # and after any other move
_NEW_AXIS = 0.3  # metres of surprise, when walls are put on another axis
_SHARP = 3.5  # the support from which a sighting leaves nothing to learn by following its wall


class Senses(NamedTuple):
    """What is known of the robot, and what it remembers of the walls."""

    noise: Noise
    ring: Ring
    walls: Walls
    compass: NDArray[Any]


class News(NamedTuple):
    """A step's reading."""

    step: int
    motion: Pose
    scan: Scan
    is_fresh: bool
    """The same scan again is no new evidence."""
    searched: int
    """The moves for which loops are now to be searched, or 0."""


def new_senses(noise: Noise, ring: Ring, right_angles: bool) -> Senses:
    """Those of a robot that has seen nothing."""
    return Senses(noise, ring, new_walls(), new_compass(right_angles))


def take_in(graph: GraphState, senses: Senses, news: News) -> tuple[Pose, float]:
    """Returns the step's pose, and the metres by which the past was found to be wrong.

    For a step that the graph has already, only the conclusions from its sightings are drawn again.
    """
    return _entry()(graph, senses, news)


@cache
def _entry() -> Any:
    senses = new_senses(Noise(0.0, 0.0, 0.0, 0.0), Ring(np.zeros((1, 1, 2, 3)), np.zeros(1)), True)
    news = News(0, (0.0, 0.0, 0.0), new_scan(1), True, 0)
    return specialised(_take_in, Graph().state, senses, news)


@kernel
def _take_in(graph: GraphState, senses: Senses, news: News) -> tuple[Pose, float]:
    step, is_next = news.step, news.step == graph.counts[2]
    if is_next:
        add_step(graph, news.motion, senses.noise)
    if news.is_fresh and (is_next or not step):
        room = graph.sightings[graph.counts[3] :]
        graph.counts[3] += find_sightings(senses.ring, news.scan, step, room)
    surprise = _NEW_AXIS * _steer(graph, senses, step)
    pair_recent(graph, step)
    if news.searched:
        surprise = max(surprise, close_loops(graph))
    if step and news.is_fresh:
        first = max(step - (LOCAL if news.searched else _LIVE), 1)
        settled = max(step - _LIVE, 1)  # later steps' errors are not yet known
        relax_recent(graph, first, (max(settled - news.searched, first), settled))
    if news.searched:
        learn_noise(graph)
    x, y, heading = pose_at(graph, step)
    return (x, y, wrap(heading)), surprise


@hot_kernel
def _steer(graph: GraphState, senses: Senses, step: int) -> bool:
    """Take in the walls of a step. Says whether earlier ones now lie on another axis."""
    compass, pose, is_revised = senses.compass[0], pose_at(graph, step), False
    motion = relative(pose_at(graph, max(step - 1, 0)), pose)
    metres, variance = math.hypot(motion[0], motion[1]), turn_variance(graph, step)
    turn_compass(compass, motion[2], variance, metres)
    pass_walls(senses.walls, motion, variance)
    for number in range(sightings_from(graph, step), sightings_from(graph, step + 1)):
        sighting = graph.sightings[number]
        wall = wall_of(senses.walls, sighting)
        change, wall["seen"] = wall["seen"] - sighting["bearing"], sighting["bearing"]
        if sighting["support"] > FLAT:
            grade = grade_of(sighting["support"], change)
            is_revised |= read_wall(compass, graph, number, sighting["bearing"], grade)
            wall["length"] *= sighting["support"] < _SHARP
        if take_bearing(wall):
            is_revised |= read_wall(compass, graph, number, wall["bearing"], LONG_WALL)
    note_doubt(graph.steps[step], metres, compass)
    return is_revised
