import numpy as np
import pytest
from scipy import ndimage

from scoutgym.envs.sonar.planner import NEVER, Planner
from scoutgym.envs.sonar.tasks.paths import shortest_path
from scoutgym.envs.sonar.worlds.masks import largest_region


def planned(region, start, goals):
    stop = np.full(region.shape, NEVER, np.int32)
    stop.flat[goals] = 0
    planner = Planner(region.astype(np.uint16), stop)
    planner.propagate()
    return planner.path(*start)


@pytest.mark.parametrize("blur", [0, 1, 3])
def test_it_is_the_planners_path_cell_for_cell(blur):
    rng = np.random.default_rng(blur)
    for _ in range(150):
        noise = ndimage.gaussian_filter(rng.random(rng.integers(5, 90, 2)), blur)
        region = largest_region(np.pad(noise > np.quantile(noise, rng.uniform(0, 0.45)), 1))
        first, *goals = rng.choice(np.flatnonzero(region), rng.integers(2, 5))
        task = region, divmod(int(first), region.shape[1]), np.array(goals)
        np.testing.assert_array_equal(shortest_path(*task), planned(*task))


def test_a_path_may_be_longer_than_a_mark_can_count():
    region = np.pad(np.ones((299, 300), bool), 1)
    region[3::8, :-3] = region[7::8, 3:] = False
    task = region, (1, 1), np.flatnonzero(region)[-1:]
    path = shortest_path(*task)
    assert len(path) > 20_000
    np.testing.assert_array_equal(path, planned(*task))
