import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.robot.emulation.line import Line
from scoutgym.robot.emulation.server import LockstepLink

ROOM = np.pad(np.zeros((40, 40), np.uint8), 1, constant_values=1)
"""Four metres square."""


@pytest.fixture
def real():
    """Make RealRobot-v0 on an emulator, through pyserial on the emulator's clock."""
    envs = []

    def make(driver, world=ROOM, start=(2.1, 2.1, 0.0), seed=0, **keywords):
        line = Line(make_emulator(driver, world, keywords.get("settings"), seed, start), seed=seed)
        link = LockstepLink(line, latency=0.016)
        envs.append(gym.make("scoutgym/RealRobot-v0", port=link, driver=driver, **keywords))
        return envs[-1], line

    yield make
    for env in envs:
        env.close()
