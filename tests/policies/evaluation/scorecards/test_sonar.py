import math

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.policies import make_policy, run_episode
from scoutgym.policies.episode import keep_score, play_out

EXPLORE, NAVIGATE = "scoutgym/SonarExplore-v0", "scoutgym/SonarNavigate-v0"


def always(env, turn, drive):
    return make_policy(lambda observation: np.array([turn, drive], np.float32), env)


def infos_of(env, name, seed):
    policy, (observation, _) = make_policy(name, env, seed), env.reset(seed=seed)
    return [step.info for step in play_out(env, policy, observation)]


@pytest.mark.parametrize(("goal", "mark"), [(0.95, 90), (0.6, 60)])
def test_figures_are_those_of_the_first_step_past_the_mark(goal, mark):
    env = gym.make(EXPLORE, world="lab", coverage_goal=goal)
    infos = infos_of(env, "frontier", 3)
    metrics = run_episode(env, make_policy("frontier", env, 3), 3).metrics
    past = [info for info in infos if info["coverage"] >= mark / 100]
    assert metrics[f"reached_{mark}"]
    assert metrics[f"time_to_{mark}"] == min(info["time"] for info in past)
    assert metrics[f"distance_to_{mark}"] == min(info["distance"] for info in past)
    assert (metrics["coverage"], metrics["pose_error"]) == (infos[-1]["coverage"], 0)


def test_standing_still_is_charged_as_much_as_the_slowest_steps_would_take():
    hall = np.zeros((400, 400), np.uint8)
    env = gym.make(EXPLORE, world=hall, max_steps=20)
    idle, slowest = (run_episode(env, always(env, *action), 0) for action in [(0, -1), (1, 1)])
    assert not idle.metrics["reached_90"]
    assert (idle.metrics["time"], idle.metrics["distance"]) == (20, 0)
    assert idle.metrics["time_to_90"] == pytest.approx(slowest.metrics["time"])
    assert idle.metrics["distance_to_90"] == pytest.approx(slowest.metrics["distance"])


def test_pushing_at_a_wall_shows_in_the_collisions_and_the_drift_in_the_pose_error():
    env = gym.make(EXPLORE, world="lab", odometry="drift", max_steps=30)
    scorecard, score = keep_score(env, always(env, 0, 1), 1)
    errors = [info["pose_error"] for info in scorecard.infos]
    assert score.metrics["collisions_per_100m"] > 100
    assert score.metrics["pose_error"] == pytest.approx(np.linalg.norm(errors) / 31**0.5, abs=1e-6)
    assert score.metrics["pose_error"] > 0


def test_a_path_is_set_against_the_shortest_and_a_failure_scores_nothing():
    env = gym.make(NAVIGATE, world="lab")
    *_, last = infos_of(env, "dp", 2)
    arrived = run_episode(env, make_policy("dp", env, 2), 2).metrics
    assert arrived["success"]
    assert arrived["path_ratio"] == last["distance"] / last["shortest_path"] >= 1
    assert arrived["spl"] == pytest.approx(1 / arrived["path_ratio"])
    idle = run_episode(env, always(env, 0, -1), 2).metrics
    assert (idle["success"], idle["spl"], idle["time_to_goal"]) == (False, 0, 300 * 5)
    assert math.isnan(idle["path_ratio"])


def test_the_picture_lays_the_map_on_the_building():
    cells = np.ones((80, 80), np.uint8)
    cells[1:25, 1:-1] = cells[1:-1, 1:25] = 0  # an L, open at the top right
    cells[27:, 27:] = 3
    env = gym.make(EXPLORE, world=cells)
    picture = run_episode(env, make_policy("frontier", env, 0), 0).picture
    believed_free, half = (picture > 235).all(axis=2), len(picture) // 2
    assert believed_free[:half, half:].mean() < 0.02
    assert min(believed_free[:half, :half].mean(), believed_free[half:, half:].mean()) > 0.25
