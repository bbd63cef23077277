import math

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.policies import make_policy, run_episode
from scoutgym.policies.episode import play_out

HOME = "scoutgym/HomeInteraction-v0"


class Sure:
    """Forecasts that someone is at node 0, and nowhere else."""

    def act(self, observation):
        return 0

    def chances(self, minute):
        return np.eye(self.nodes)[0]


def test_a_policys_own_forecast_is_judged_against_the_truth():
    env, agent = gym.make(HOME, days=0.5), Sure()
    agent.nodes = env.action_space.n
    metrics = run_episode(env, make_policy(agent, env), 0).metrics
    truth = env.unwrapped.presence.at(np.arange(1, 720))
    expected = ((truth.T - agent.chances(0)) ** 2).sum(axis=1).mean()
    assert metrics["forecast_error"] == pytest.approx(expected, abs=0.01)
    assert metrics["forecast_people"] == 1


def test_each_policy_is_judged_on_the_forecast_that_it_acts_on():
    env = gym.make(HOME, days=2)
    tracker, greedy, random = (
        run_episode(env, n, 0).metrics for n in ("tracker", "greedy", "random")
    )
    assert tracker["forecast_people"] <= 1.1 < tracker["expected_people"]
    assert tracker["forecast_error"] < greedy["forecast_error"]
    assert math.isnan(random["forecast_error"])


@pytest.mark.parametrize("name", [HOME, "scoutgym/CareSiteInteraction-v0"])
def test_being_asked_changes_no_move_of_the_tracker(name):
    env = gym.make(name, days=2)
    *_, last = play_out(env, make_policy("tracker", env, 0), env.reset(seed=0)[0])
    assert run_episode(env, "tracker", 0).metrics["interactions"] == last.info["interactions"]
