import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from scoutgym.envs.sonar.planner import DIAGONAL, NEVER, STRAIGHT, Planner

seeds = st.integers(0, 2**32)


def by_dijkstra(step, stop):
    """Least costs from one extra node, joined to each goal by its cost of stopping, plus one."""
    index = np.arange(step.size).reshape(step.shape)
    edges = [(step.size, cell, stop.flat[cell] + 1) for cell in index[(step > 0) & (stop < NEVER)]]
    for row, column in np.argwhere(step > 0):
        for up, right in np.ndindex(3, 3):
            length = STRAIGHT if 1 in (up, right) else DIAGONAL
            source = index[row + up - 1, column + right - 1]
            edges.append((source, index[row, column], int(step[row, column]) * length))
    sources, targets, costs = np.array(edges, int).reshape(-1, 3).T
    graph = coo_array((costs, (sources, targets)), shape=(step.size + 1,) * 2)
    least = dijkstra(graph.tocsr(), indices=step.size)[:-1].reshape(step.shape) - 1
    return np.where(np.isfinite(least), least, NEVER)


def random_costs(rng, shape):
    step = rng.choice([0, 1, 8, 9, 200, 60_000], shape, p=[0.15, 0.1, 0.4, 0.2, 0.1, 0.05])
    goals = rng.random(shape) < rng.choice([0, 0.01, 0.3])
    stop = np.where(goals, rng.integers(0, 20_000, shape), NEVER)
    return step.astype(np.uint16), stop.astype(np.int32)


@given(seeds)
def test_equals_dijkstra_under_random_changes_and_budgets(seed):
    rng = np.random.default_rng(seed)
    planner = Planner(*random_costs(rng, rng.integers(3, 22, 2)))
    for _ in range(6):
        corner = rng.integers(-3, planner.shape)
        planner.update(*corner, *random_costs(rng, rng.integers(1, 9, 2)))
        planner.propagate(int(rng.integers(0, 150)))
        assert (planner.value >= by_dijkstra(planner.step, planner.stop)).all()  # phase 2's promise
    assert planner.propagate()
    np.testing.assert_array_equal(planner.value, by_dijkstra(planner.step, planner.stop))


@given(seeds)
def test_stopping_early_is_exact_at_the_robot(seed):
    rng = np.random.default_rng(seed)
    planner = Planner(*random_costs(rng, (18, 20)))
    for _ in range(4):
        robot = tuple(rng.integers(1, 17, 2))
        assert planner.propagate(until=robot)
        assert planner.value[robot] == by_dijkstra(planner.step, planner.stop)[robot]
        planner.update(*rng.integers(0, 15, 2), *random_costs(rng, (5, 5)))


@given(seeds)
def test_a_path_costs_what_its_utility_says(seed):
    rng = np.random.default_rng(seed)
    planner = Planner(*random_costs(rng, (16, 16)))
    planner.propagate()
    start = tuple(rng.integers(1, 15, 2))
    path = planner.path(*start)
    if planner.value[start] == NEVER:
        assert len(path) == 0
    else:
        lengths = np.where(np.diff(path, axis=0).all(axis=1), DIAGONAL, STRAIGHT)
        driving = (planner.step[tuple(path[:-1].T)] * lengths).sum()
        assert driving + planner.stop[tuple(path[-1])] == planner.value[start]


@pytest.fixture
def hall():
    stop = np.full((200, 200), NEVER, np.int32)
    stop[100, 100] = 0
    return Planner(np.full((200, 200), 8, np.uint16), stop)


def test_the_budget_bounds_the_work(hall):
    assert not hall.propagate(500)
    assert 500 <= (hall.value < NEVER).sum() < 800


def test_replanning_touches_only_what_changed(hall):
    hall.propagate()
    hall.update(5, 5, np.full((8, 8), 90, np.uint16), np.full((8, 8), NEVER, np.int32))
    assert hall.propagate(budget=400)
