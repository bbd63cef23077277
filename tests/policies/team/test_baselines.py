import math

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.policies import compare, each_robot, make_policy, run_episode
from scoutgym.policies.episode import play_out

TEAM = "scoutgym/TeamExplore-v0"


def metrics(name, policy, seed, **keywords):
    return run_episode(gym.make(name, coverage_goal=0.9, **keywords), policy, seed).metrics


def test_a_team_of_one_explores_as_a_single_robot():
    alone = metrics("scoutgym/SonarExplore-v0", "frontier", 0, world="home")
    team = metrics(TEAM, "frontier", 0, world="home", robots=1)
    assert team == alone | {"overlap": 0, "robots": 1}


def test_assign_is_quicker_than_independent_robots_and_overlaps_less():
    ours, theirs = ([metrics(TEAM, name, seed) for seed in range(3)] for name in ("assign", "dp"))
    for column, share in (("time_to_90", 0.9), ("overlap", 1)):
        assert sum(run[column] for run in ours) < share * sum(run[column] for run in theirs)


@pytest.mark.parametrize("sensor", ["sonar", "lidar"])
def test_eight_robots_get_through_one_door_from_both_sides(sensor):
    cells = np.pad(np.zeros((40, 240)), 1, constant_values=1)
    cells[:, 120] = cells[:, 121] = 1
    cells[17:25, 120:122] = 0
    starts = [
        (12.1 + side * x, y, math.pi * (side > 0))
        for side in (-1, 1)
        for x in (0.6, 1.3)
        for y in (1.7, 2.4)
    ]
    env = gym.make(TEAM, robots=8, world=FloorPlan(cells, 0.1), sensor=sensor, coverage_goal=0.99)
    policy = make_policy("assign", env, 0)
    *_, last = play_out(env, policy, env.reset(seed=0, options={"start": starts})[0])
    assert last.terminated
    assert last.info["time"] < 80
    assert last.info["collisions"] == 0


def test_overlap_is_the_floor_that_both_have_seen():
    """Two discs of radius 3.2 m, whose centres are as far apart, share 24% of their union."""
    hall = FloorPlan(np.pad(np.zeros((200, 200)), 1, constant_values=1), 0.1)
    env = gym.make(TEAM, robots=2, world=hall, max_steps=1)
    start = [(8, 10, 0), (11.2, 10, 0)]
    env.reset = lambda seed, reset=env.reset: reset(seed=seed, options={"start": start})
    score = run_episode(env, each_robot(lambda observation: (0, -1)), 0)
    assert score.metrics["overlap"] == pytest.approx(0.243, abs=0.01)


def test_assign_refuses_another_envs_observation():
    env, other = (gym.make(TEAM, world="home") for _ in range(2))
    policy = make_policy("assign", env)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="Make one for each env"):
        policy.act(other.reset(seed=1)[0])


def test_compare_sets_the_time_against_the_teams_size(tmp_path):
    where = {"out": tmp_path, "figures": tmp_path, "jobs": 1, "quiet": True}
    results = compare(TEAM, ["assign"], robots=[3, 1], world="home", episodes=2, **where)
    times = results.episodes().groupby("robots")["time_to_90"].mean()
    assert times[3] < times[1]
    table = (tmp_path / "team-size-time_to_90.md").read_text()
    assert "| 1 robot | 3 robots |" in table
    assert f"| assign | {times[1]:.0f} " in table
    assert "Overlap against the team" in (tmp_path / "report.html").read_text()
    line = results.plot("team_size").axes[0].lines[0]
    assert line.get_xydata() == pytest.approx(np.c_[times.index, times])
