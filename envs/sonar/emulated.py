"""An emulated robot in a simulated building."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...robot.arduino.emulator import ArduinoEmulator
from ...robot.arduino.settings import REFERENCE
from ...robot.emulation.device import Device
from ...robot.pioneer.emulator import PioneerEmulator
from ...robot.pioneer.models import PioneerSettings
from ...robot.pioneer.protocol import NO_ECHO
from ..common.checks import check_choice, check_keywords
from .real.drivers import DRIVERS, robot_settings
from .settings import Drift, SimulationSettings
from .truth.body import SimulatedBody, new_slippage
from .truth.physics import SonarSource
from .worlds import make_world


def make_emulator(
    driver: str,
    world: Any = "office",
    settings: Any = None,
    seed: int = 0,
    start: tuple[float, float, float] | None = None,
    odometry: str | Drift = "exact",
    sonar: SonarSource = "default",
    **options: Any,
) -> Device:
    """The robot that `driver` drives, at `start` or anywhere in `world`.

    `settings` are the driver's own: for a Pioneer, `model` picks the one to be. `odometry` and
    `sonar` are as in the simulated envs. `options` go to `make_world`.
    """
    check_choice("driver", driver, DRIVERS)
    check_keywords(options, make_emulator, make_world)
    truth = SimulationSettings(odometry=odometry, sonar=sonar)
    settings = robot_settings(driver, settings)
    if driver == "arduino":
        settings = settings or REFERENCE
        emulator, body = ArduinoEmulator, settings.body()
    else:
        settings = settings or PioneerSettings()
        emulator, body = PioneerEmulator, settings.body_of(settings.model_of("p3dx-sh"))
        body = replace(body, sonar=replace(body.sonar, max_range=NO_ECHO / 1000))
    rng = np.random.default_rng(seed)
    simulated = SimulatedBody(make_world(world, **options)(rng), body, rng, start, truth.physics)
    simulated.slippage = new_slippage(truth.drift.noise, rng)
    # Compile the kernels now, or the robot would fall silent on its first move.
    simulated.move(0, 0)
    simulated.ping()
    return emulator(simulated, settings)  # type: ignore[arg-type]
