import itertools

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.interaction import Presence, Site
from scoutgym.policies import make_policy
from scoutgym.policies.episode import play_out
from scoutgym.policies.interaction import whereabouts
from scoutgym.policies.interaction.rhythms import Rhythms

HOME, CARE = "scoutgym/HomeInteraction-v0", "scoutgym/CareSiteInteraction-v0"


def interactions(env, name, seed=0):
    steps = play_out(env, make_policy(name, env, seed), env.reset(seed=seed)[0])
    return sum(step.reward for step in steps)


def test_the_filter_and_its_counts_equal_a_sum_over_all_paths(monkeypatch):
    monkeypatch.setattr(whereabouts, "LIFETIMES", (2.0, 9.0, 5.0))
    monkeypatch.setattr(whereabouts, "MAX_STATES", 6)
    model = whereabouts.Whereabouts(nodes=2, minute_of_day=0)
    model.transitions[:] = transition = np.random.default_rng(0).dirichlet(np.ones(6), 6)
    looks = {1: (0, 1), 2: (1, 0), 4: (0, 0)}
    for minute, (node, met) in looks.items():
        model.observe(minute, node, met)

    belief, counts = np.zeros(6), np.zeros((6, 6))
    for path in itertools.product(range(6), repeat=5):
        if all((path[minute] // 2 == node) == met for minute, (node, met) in looks.items()):
            chance = transition[path[:-1], path[1:]].prod()
            belief[path[-1]] += chance
            np.add.at(counts, (path[:-1], path[1:]), chance)
    assert model.belief == pytest.approx(belief / belief.sum())
    assert model._expect()[0].sum(axis=0) == pytest.approx(counts / belief.sum(), rel=1e-3)


def test_rhythms_learns_a_period_that_the_care_site_never_has():
    model, busy = Rhythms(nodes=2, horizon=1), lambda minute: minute % 2016 < 700
    for minute in range(0, 10080, 11):
        model.observe(minute, 0, int(busy(minute)))
    minutes, forecasts = np.arange(10500, 20000, 50), []
    for minute in minutes:
        model.forecast(minute, row := np.zeros((1, 2)))
        forecasts.append(row[0])
    learnt, unvisited = np.transpose(forecasts)
    assert np.mean((learnt > 0.5) == busy(minutes)) > 0.9
    assert unvisited.mean() > learnt.mean() + 0.05


@pytest.mark.parametrize("keywords", [{}, {"residents": 2}, {"site": "care-site"}])
def test_it_beats_the_papers_best_at_home(keywords):
    env = gym.make(HOME, days=7, **keywords)
    rivals = [interactions(env, f"{name},stay=true") for name in ("greedy", "monte-carlo")]
    assert interactions(env, "tracker") > max(rivals)


def test_it_learns_a_strangers_habits(tmp_path):
    rounds = "".join(f"{60 * minute},room {minute // 4 % 6}\n" for minute in range(0, 7200, 4))
    (tmp_path / "log.csv").write_text("time,node\n" + rounds)
    env = gym.make(HOME, presence=tmp_path / "log.csv")
    assert interactions(env, "tracker") > 1.5 * interactions(env, "monte-carlo,stay=true")


def test_it_closes_half_the_gap_on_the_care_site():
    env = gym.make(CARE)
    paper, tracker, oracle = (
        sum(interactions(env, name, seed) for seed in (0, 1))
        for name in ("horizon,utility=artificial", "tracker", "oracle")
    )
    assert 0.5 < (tracker - paper) / (oracle - paper) < 1


@pytest.mark.parametrize("name", [HOME, CARE])
def test_it_needs_only_observations_and_forgets_on_reset(name):
    env, stranger = gym.make(name, days=1), gym.make(name, days=1)
    stranger.reset(seed=99)
    policy = make_policy("tracker", stranger, seed=0)
    runs = []
    for _ in range(2):
        policy.rng = np.random.default_rng(0)
        runs.append([step.action for step in play_out(env, policy, env.reset(seed=0)[0])])
    own = play_out(env, make_policy("tracker", env, seed=0), env.reset(seed=0)[0])
    assert runs[0] == runs[1] == [step.action for step in own]


def test_it_crosses_the_site_for_a_busier_place_and_leaves_a_dead_sensor():
    places = np.array([0, 1, 2, 3, 70, 71])
    site = Site(tuple("abcdef"), 60 * abs(places[:, None] - places))
    chances = np.array([0.1, 0.1, 0, 0, 0.4, 0.4])[:, None]
    people = (np.random.default_rng(0).random((6, 14 * 1440)) < chances).astype(float)
    people[2:4] = np.nan
    env = gym.make(CARE, site=site, presence=Presence.from_array(people))
    assert interactions(env, "tracker") > 0.8 * 0.4 * 14 * 1440 / 4


def test_the_shortcut_for_large_homes_costs_little(monkeypatch):
    env = gym.make(HOME, site=Site(tuple(map(str, range(70)))), days=3)
    exact = interactions(env, "tracker")
    monkeypatch.setattr(whereabouts, "MAX_EXACT", 0)
    assert interactions(env, "tracker") > 0.8 * exact


def test_knowing_the_rates_lies_between_learning_them_and_hindsight(data):
    data("auckland/hourly_counts.csv")
    env = gym.make(CARE, presence="auckland", since="2022-10", days=28)
    names = "greedy", "tracker", "oracle,rates=true", "oracle"
    scores = [interactions(env, name) for name in names]
    assert scores == sorted(scores)
