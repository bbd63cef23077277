import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.envs.sonar.worlds.plan import FREE, WALL


@pytest.fixture
def hall():
    """Makes an env in a hall of 16 × 6 m. A wall at x = 4 m leaves a gap of 2 m at its top."""
    cells = np.full((64, 164), WALL, np.uint8)
    cells[2:-2, 2:-2] = FREE
    cells[:42, 40:42] = WALL
    plan = FloorPlan(cells, 0.1, (0.0, 0.0, 0.0), "hall")
    return lambda **keywords: gym.make("scoutgym/SonarExplore-v0", world=plan, **keywords)
