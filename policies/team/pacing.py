"""Fitting a team's moves together: into a short step, and clear of each other."""

import numpy as np
from numpy.typing import NDArray

from ...envs.sonar.belief.scans import scan_duration
from ...envs.sonar.geometry import Pose
from ...envs.sonar.observation import to_action, to_move
from ...envs.team.traffic import LEG, stop_at_contact
from ...robot.body import Body

_GAP = 0.03  # metres kept around each body

Actions = NDArray[np.float32]


def paced(body: Body, poses: list[Pose], wishes: Actions) -> Actions:
    """The actions, with shorter drives where a robot would hit another, or keep all waiting."""
    turns, distances = np.array([to_move(wish) for wish in wishes]).T
    legs, (x, y, headings) = np.zeros(len(poses), LEG), np.transpose(poses)
    legs["x"], legs["y"] = x, y
    legs["cos"], legs["sin"] = np.cos(headings + turns), np.sin(headings + turns)
    legs["start"] = starts = np.abs(turns) / body.turn_rate * body.speed
    legs["end"] = starts + distances
    stop_at_contact(legs, body.radius + _GAP)

    # Time is in metres here. The step ends when the team has driven the most for it.
    endings = np.maximum(legs["end"], starts.max())
    driven = np.minimum(legs["end"], endings[:, None]) - starts
    best = np.argmax(driven.sum(axis=1) / (endings + scan_duration(body) * body.speed + 1e-9))
    return np.array([to_action(*move) for move in zip(turns, driven[best], strict=True)])
