import numpy as np
import pytest
from matplotlib.path import Path

from scoutgym.envs.sonar.worlds.fans import Fan, fill


@pytest.mark.parametrize("rays", [8, 90, 1000])
def test_a_fan_holds_the_cells_inside_its_polygon(rays):
    rng = np.random.default_rng(rays)
    ends = rng.uniform(0, 60, rays) * np.exp(2j * np.pi * np.arange(rays) / rays) + (-7.3 + 20.6j)
    fan = Fan(ends.real.astype("f4"), ends.imag.astype("f4"), np.full(4000, 7, np.uint64))
    box = fill(fan, rays)
    cells = fan.words.view(np.uint8)[: box.height * box.width]
    rows, columns = np.indices((box.height, box.width)).reshape(2, -1)
    inside = Path(np.c_[ends.real, ends.imag]).contains_points(
        np.c_[columns + box.left, rows + box.bottom]
    )
    assert inside.sum() > 1000
    assert np.count_nonzero(cells != inside) <= 1
