import math
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.interaction.truth.presence import Presence
from scoutgym.envs.sonar.worlds import WALL
from scoutgym.policies import make_policy, run_episode
from scoutgym.policies.episode import play_out


def make(**keywords):
    return gym.make("scoutgym/Patrol-v0", **keywords)


def test_a_step_drives_there_and_looks_in_the_minute_of_arrival(flat):
    people = np.random.default_rng(0).random((3, 200)) < 0.5
    env = make(site=flat, presence=Presence.from_array(people), body="pioneer", speed=0.05)
    inner, plain = env.unwrapped, gym.make("scoutgym/CareSiteInteraction-v0", site=flat)
    assert (env.observation_space, env.action_space) == (
        plain.observation_space,
        plain.action_space,
    )
    _, info = env.reset(seed=0)
    for trips, goal in enumerate([2, 0, 1, 2, 1, 0, 2], 1):
        minute, tally = info["minutes"], inner.sonar.belief.knowledge.tally
        before = tally["time"].item()
        _, reward, _, _, info = env.step(goal)
        arrival = minute + math.ceil((tally["time"].item() - before) / 60)
        assert arrival > minute + 1 and info["minutes"] == arrival + 3
        assert reward == people[goal, arrival] and (info["trips"], info["failed_trips"]) == (
            trips,
            0,
        )
        simulation = inner.sonar.simulation
        assert (
            math.dist(simulation.building.to_world(simulation.pose)[:2], flat.positions[goal]) < 0.7
        )
    assert env.step(2)[-1]["trips"] == trips, "a wait is no trip"


def test_a_blocked_trip_fails_and_works_again_when_the_door_opens(flat):
    env = make(site=flat, presence=Presence.from_array(np.ones((3, 500))))
    env.reset(seed=0)
    shut = replace(flat.map)
    shut.cells[:, 70] = WALL
    env.unwrapped.change_plan(shut)
    _, reward, _, _, info = env.step(2)
    assert (reward, info["failed_trips"], info["interactions"]) == (0, 1, 0)
    assert (env.unwrapped.forecast([5]) == 0.5).all(), "it says nothing about people"
    env.unwrapped.change_plan(flat.map)
    assert [env.step(goal)[1] for goal in (0, 2)] == [1, 1]


def test_it_patrols_in_a_map_that_it_made(tmp_path):
    plan = make(world="home", days=0.1).unwrapped.plan
    explorer = gym.make("scoutgym/SonarExplore-v0", world=plan, coverage_goal=0.99)
    list(play_out(explorer, make_policy("dp", explorer, 0), explorer.reset(seed=0)[0]))
    explorer.unwrapped.save_map(tmp_path / "map.yaml")
    env = make(world=plan, prior_map=tmp_path / "map.yaml", days=0.1, render_mode="rgb_array")
    *_, last = play_out(env, make_policy("random", env, 0), env.reset(seed=0)[0])
    assert last.info["trips"] > 25 and last.info["failed_trips"] == 0
    assert (env.render() == (220, 50, 47)).all(axis=2).sum() > 50, "the robot and its trip"


@pytest.mark.parametrize("policy", ["tracker", "greedy", "horizon", "oracle", "ppo"])
def test_the_interaction_policies_run_and_are_scored(flat, policy):
    env = make(site=flat, days=0.05)
    assert run_episode(env, make_policy(policy, env, 0), 0).metrics["steps"] > 10


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"world": ["home", "lab"]}, "one plan"),
        ({"prior_map": "lab"}, "one plan"),
        ({"site": "care-site"}, "names its map"),
    ],
)
def test_bad_keywords(keywords, words):
    with pytest.raises(ValueError, match=words):
        make(**keywords)
