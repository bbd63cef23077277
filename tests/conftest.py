import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The path of a real data file under SCOUTGYM_DATA. Skips the test if it is absent."""

    def find(name):
        folder = os.environ.get("SCOUTGYM_DATA")
        if not folder or not (Path(folder) / name).exists():
            pytest.skip(f"{name} is not under SCOUTGYM_DATA")
        return Path(folder) / name

    return find
