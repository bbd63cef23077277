"""Scoring a map and a trajectory against the truth."""

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import GROWTH, relative
from ..worlds import FREE
from ..worlds.masks import disc, grow
from .simulation import Simulation


def balanced_accuracy(simulation: Simulation) -> float:
    """The mean of the shares of free and of blocked cells that M gets right.

    It covers the floor that has been seen and the solid cells that border on it. The truth is
    grown by 0.2 m, as M is. A cell of which the map knows nothing counts as wrong.
    """
    building, seen = simulation.building, simulation.seen
    solid, resolution = building.cells != FREE, building.resolution
    rows, columns = np.nonzero(seen | solid & grow(seen, disc(0.1 / resolution, touching=False)))
    blocked = grow(solid, disc(GROWTH / resolution, touching=True))[rows, columns]

    x, y, turn = relative(simulation.start, (0.0, 0.0, 0.0))
    points = complex(x, y) + np.exp(1j * turn) * (columns + 0.5 + 1j * (rows + 0.5)) * resolution
    model, _ = simulation.belief.map.query(points.real, points.imag)
    shares = [hits.mean() for hits in (model[blocked] > 0.5, model[~blocked] < 0.5) if hits.size]
    return float(np.mean(shares))


def aligned_error(estimate: ArrayLike, truth: ArrayLike) -> float:
    """The RMS distance between two paths, after the turn and shift that make it least.

    Each has a row for every step, which starts with x and y, in any frame.
    """
    ours, true = (np.asarray(path, float)[:, :2] @ (1, 1j) for path in (estimate, truth))
    ours, true = ours - ours.mean(), true - true.mean()
    turned = ours * np.exp(1j * np.angle(np.vdot(ours, true)))
    return float(np.sqrt(np.mean(np.abs(turned - true) ** 2)))
