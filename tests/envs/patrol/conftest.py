import numpy as np
import pytest

from scoutgym.envs.interaction.sites import Site
from scoutgym.envs.sonar.worlds import FREE, WALL, FloorPlan


@pytest.fixture(scope="session")
def flat():
    """A site of three rooms in a row. The door to the last is in column 70."""
    cells = np.full((42, 100), WALL)
    cells[1:41, 1:30] = cells[1:41, 31:70] = cells[1:30, 71:99] = FREE
    cells[8:19, 30] = cells[14:25, 70] = FREE
    cells[30:, 31:42] = cells[:8, 1:9] = WALL
    stops = np.array([(1.5, 2.5), (5.0, 1.8), (8.5, 1.5)])
    seconds = 7 * np.abs(stops[:, :1] - stops[:, 0])
    return Site(("hall", "ward", "den"), seconds, stops, map=FloorPlan(cells, 0.1))
