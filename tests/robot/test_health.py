import json
import math

import numpy as np
import pytest

from scoutgym.robot.health import Health
from scoutgym.robot.presets import BODIES


@pytest.mark.parametrize("name", ["p3dx-office-ray", "p3dx-office-random", "p3dx-lab-dropouts"])
def test_a_recorded_sonar_is_never_blamed_for_a_collision(data, name):
    lines = data(f"recordings/{name}/steps.jsonl").read_text().splitlines()[1:]
    scans = [
        np.reshape([math.inf if echo == "no echo" else echo for *_, echo in pings], (-1, 16))
        for pings in (json.loads(line)["pings"] for line in lines)
    ]
    for period in (2, 3, 7):
        health = Health(BODIES["pioneer"].sonar, scans[0])
        for step, scan in enumerate(scans[1:]):
            collided = step % period == 0
            health.check(scan[:1] if collided else scan, 0.5, collided)
