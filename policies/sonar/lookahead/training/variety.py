"""The buildings, bodies and sonars that the network meets in training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from .....envs.sonar.worlds import FREE, SOFT, WALL, FloorPlan, make_world
from .....envs.sonar.worlds.masks import grow

REAL = ("kth/train", "ipa/train", "houseexpo/train")
_GENERATED = {"office": 0.45, "institute": 0.35, "home": 0.12, "warehouse": 0.04, "lab": 0.04}
_SHARE_GENERATED = 0.35


class Variety:
    """Draws an episode's keywords. A set in `worlds` counts by the root of its size."""

    def __init__(self, worlds: Sequence[Any]) -> None:
        self._sets = [make_world(world) for world in worlds]
        self._shares = np.sqrt([len(each) for each in self._sets])

    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        """A world, a sonar, a body and its odometry."""
        if not self._sets or rng.random() < _SHARE_GENERATED:
            plan = make_world(str(rng.choice(list(_GENERATED), p=list(_GENERATED.values()))))(rng)
            plan = _as_scanned(plan, rng) if plan.resolution > 0.06 and rng.random() < 0.3 else plan
        else:
            plan = _restyled(
                self._sets[rng.choice(len(self._sets), p=self._shares / self._shares.sum())](rng),
                rng,
            )
        if (kind := rng.random()) < 0.65:
            return {"world": plan}
        sonar = ("harsh", "harsh", "harsh", ("default", "harsh"), "default", "ray")[rng.integers(6)]
        keywords = {
            "world": plan,
            "sonar": sonar,
            "body": rng.choice(("pioneer", "columbus"), p=(0.7, 0.3)).item(),
        }
        return keywords | ({"odometry": "drift", "position_control": True} if kind > 0.85 else {})


def _restyled(plan: FloorPlan, rng: np.random.Generator) -> FloorPlan:
    """A real plan at another scale, and stretched, so that a few of them stand for many."""
    cells, resolution = plan.cells, plan.resolution * rng.uniform(0.9, 1.1)
    for _ in range(2):
        length = round(len(cells) * rng.uniform(0.9, 1.15))
        if length > len(cells):  # to shrink it would lose thin walls
            cells = cells[np.arange(length) * len(cells) // length]
        cells = cells.T
    return FloorPlan(cells, resolution)


def _as_scanned(plan: FloorPlan, rng: np.random.Generator) -> FloorPlan:
    """A generated building, made to look like a laser's map of a real one."""
    cells, resolution = plan.cells.copy(), rng.uniform(0.08, 0.13)
    cells[cells == SOFT] = rng.choice((FREE, WALL))
    ragged = grow(cells != FREE, (1, 0)) & (rng.random(cells.shape) < rng.uniform(0, 0.3))
    cells[ragged | (rng.random(cells.shape) < 0.004 * rng.random() ** 2)] = WALL
    if rng.random() < 0.5 and plan.floor_area > 150:  # parts that the laser never reached
        hills = gaussian_filter(rng.normal(size=cells.shape), rng.uniform(4, 12))
        cells[hills > np.quantile(hills, rng.uniform(0.7, 0.95))] = WALL
    return FloorPlan(cells, resolution)
