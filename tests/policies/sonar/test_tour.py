from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.policies import make_policy, run_episode
from scoutgym.policies.sonar.tour.lattice import new_lattice
from scoutgym.policies.sonar.tour.search import _seconds, anneal, greedy_path, new_search

EXPLORE = "scoutgym/SonarExplore-v0"


def test_it_beats_frontier_by_far_without_touching_anything():
    env = gym.make(EXPLORE, world="home")
    tour, frontier = (run_episode(env, name, 0).metrics for name in ("tour,effort=200", "frontier"))
    assert tour["coverage"] >= 0.95
    assert tour["collisions"] == 0
    assert tour["time_to_90"] < 0.7 * frontier["time_to_90"]
    assert make_policy("tour", env).oracle


@pytest.mark.parametrize("seed", range(3))
def test_annealing_gives_a_quicker_path_of_real_moves_that_sees_enough(seed):
    env = gym.make(EXPLORE, world="lab").unwrapped
    env.reset(seed=seed)
    lattice = new_lattice(env.simulation)
    search = new_search(lattice, env.belief.knowledge.body, env.simulation.pose[2])
    first = greedy_path(search, needed := int(0.8 * lattice.samples))
    path = anneal(search, first, needed, np.geomspace(2, 0.1, 5000), np.random.default_rng(seed))
    assert path[0] == 0
    assert all(after in lattice.moves[spot] for spot, after in pairwise(path))
    assert len({*lattice.shows[path[1:]].ravel()} - {-1}) >= needed
    assert not search.counts.any()
    moves = np.diff(lattice.points[path] @ (1, 1j))
    turns = np.angle(moves / np.r_[np.exp(1j * search.heading), moves[:-1]])
    seconds = np.sum(np.abs(turns) / (np.pi / 2) + np.abs(moves) / 0.5 + 1)
    assert _seconds(search, path, 1, len(path) + 1) - 1 == pytest.approx(seconds)
    assert seconds < _seconds(search, first, 1, len(first) + 1) - 1


def test_it_finds_a_door_that_is_barely_wider_than_the_body():
    cells = np.zeros((80, 200), bool)
    cells[:, 100:104] = True
    cells[33:42, 100:104] = False
    metrics = run_episode(gym.make(EXPLORE, world=cells, resolution=0.05), "tour", 0).metrics
    assert metrics["reached_90"]
    assert not metrics["collisions"]


def test_it_finishes_among_people_and_with_drift():
    env = gym.make(EXPLORE, world="lab", people=3, odometry="drift")
    assert run_episode(env, "tour,effort=50", 0).metrics["coverage"] >= 0.95
