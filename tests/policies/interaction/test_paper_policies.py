import pickle
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.envs.interaction import Presence, Site
from scoutgym.envs.interaction import observation as layout
from scoutgym.envs.interaction.rules import TravelRules
from scoutgym.policies import make_policy
from scoutgym.policies.episode import play_out, run_episode
from scoutgym.policies.interaction import oracles
from scoutgym.policies.interaction.routes import RoutePlanner

HOME, CARE = "scoutgym/HomeInteraction-v0", "scoutgym/CareSiteInteraction-v0"


def depth_first(rules, gains, node):
    """Section 4's search: the best sum for each first move, pruning hopeless routes."""
    best = np.full(len(rules.trips), -1.0)

    def extend(first, node, minute, total):
        best[first] = max(best[first], total)
        if total + (len(gains) - minute) * gains.max() <= best[first]:
            return
        for goal in np.flatnonzero(rules.visits[node]):
            move(first, node, goal, minute, total)

    def move(first, node, goal, minute, total):
        if (arrival := minute + rules.trips[node, goal]) < len(gains):
            extend(first, goal, minute + rules.steps[node, goal], total + gains[arrival, goal])

    for goal in np.flatnonzero(rules.visits[node]):
        move(goal, node, goal, 0, 0.0)
    return best


@given(st.integers(0, 10**6), st.integers(0, 3), st.booleans())
def test_the_planner_equals_depth_first_search(seed, dwell, staying):
    rng = np.random.default_rng(seed)
    trips = rng.integers(1, 5, (4, 4))
    np.fill_diagonal(trips, 0 if dwell else 1)
    rules = TravelRules(trips, trips + dwell, staying, 1000, 0)
    planner = RoutePlanner(rules, 6 + 3 * dwell)
    planner.gains[:] = rng.random(planner.gains.shape)
    assert planner.first_moves(1) == pytest.approx(depth_first(rules, planner.gains, 1))


@given(st.integers(0, 10**6), st.integers(0, 3), st.booleans())
def test_planning_again_in_part_equals_planning_afresh(seed, dwell, staying):
    rng = np.random.default_rng(seed)
    trips = rng.integers(1, 9, (7, 7))
    np.fill_diagonal(trips, 0 if dwell else 1)
    rules = TravelRules(trips, trips + dwell, staying, 1000, 0)
    kept, fresh = RoutePlanner(rules, 40), RoutePlanner(rules, 35)
    kept.gains[:] = rng.random(kept.gains.shape)
    kept.first_moves(0)
    kept.gains[5:15] = rng.random((10, 7))
    fresh.gains[:] = kept.gains[5:]
    assert kept.first_moves(1, changed=slice(5, 15)) == pytest.approx(fresh.first_moves(1))


@pytest.mark.parametrize("keywords", [{}, {"staying": True, "dwell": 5}])
def test_horizon_plans_on_the_envs_forecasts_as_the_paper_does(keywords):
    env = gym.make(CARE, days=3, order=3, **keywords)
    policy, inner = make_policy("horizon,minutes=14", env, seed=0), env.unwrapped
    observation, info = env.reset(seed=2)
    for step in range(500):
        action = policy.act(observation)
        if step % 25 == 0:
            gains = inner.forecast(inner.minute + np.arange(15)).T
            totals = depth_first(inner.rules, gains, inner.node)
            assert totals[action] == pytest.approx(totals.max())
        assert info["action_mask"][action]
        if step == 250:
            policy = pickle.loads(pickle.dumps(policy))
        observation, _, _, _, info = env.step(action if step % 7 else inner.node)


def test_a_horizon_shorter_than_any_trip_goes_to_the_nearest_node():
    env = gym.make(CARE, days=1, start="WayPoint57")
    action = make_policy("horizon,minutes=2", env).act(env.reset(seed=0)[0])
    assert env.unwrapped.site.names[action] == "WayPoint12"


def choices(name, env_id, forecasts, count=2000):
    env = gym.make(env_id, days=1)
    observation = env.reset(seed=0)[0]
    observation[layout.CLOCK + layout.FORECAST :: layout.FEATURES] = forecasts
    policy = make_policy(name, env, seed=0)
    actions = [policy.act(observation) for _ in range(count)]
    return np.bincount(actions, minlength=len(forecasts)) / count


@pytest.mark.parametrize(
    ("name", "shares"),
    [
        ("greedy", [0, 0, 0, 0.5, 0.5, 0, 0, 0, 0]),
        ("greedy,utility=exploration", [0, 1, 0, 0, 0, 0, 0, 0, 0]),
        ("greedy,utility=mixture", [0, 0, 1, 0, 0, 0, 0, 0, 0]),
        ("greedy,utility=artificial,alpha=0.05,beta=100", [0, 1, 0, 0, 0, 0, 0, 0, 0]),
        ("monte-carlo", np.array([1, 5, 7, 9, 9, 1, 1, 1, 1]) / 35),
        ("random", [1 / 9] * 9),
    ],
)
def test_one_step_choices(name, shares):
    forecasts = [0.1, 0.5, 0.7, 0.9, 0.9, 0.1, 0.1, 0.1, 0.1]
    assert choices(name, HOME, forecasts) == pytest.approx(shares, abs=0.03)


def test_per_minute_prefers_the_near_node_and_nobody_takes_the_masked_one():
    forecasts = np.full(12, 0.05)
    forecasts[[3, 9, 10]] = 0.95, 0.9, 0.5  # here, the furthest, the nearest
    assert choices("greedy", CARE, forecasts, 10)[9] == 1
    assert choices("greedy,per_minute=true", CARE, forecasts, 10)[10] == 1
    for name in ("monte-carlo", "random", "horizon,randomised=true"):
        shares = choices(name, CARE, forecasts, 600)
        assert np.flatnonzero(shares == 0).tolist() == [3]


@pytest.mark.parametrize("name", ["greedy,utility=exploration", "monte-carlo", "random", "horizon"])
def test_the_stay_rule(name):
    env = gym.make(HOME, days=0.5)
    steps = list(play_out(env, make_policy(name, env, 0, stay=True), env.reset(seed=0)[0]))
    hits = [index for index, step in enumerate(steps[:-1]) if step.reward]
    assert len(hits) > 100
    assert all(steps[index + 1].action == steps[index].action for index in hits)
    with pytest.raises(ValueError, match="Staying earns nothing"):
        make_policy(name, gym.make(CARE), stay=True)


@pytest.mark.parametrize("block_cells", [1, 10**6])
@pytest.mark.parametrize(
    ("name", "keywords"),
    [(CARE, {}), (CARE, {"dwell": 0}), (HOME, {}), (HOME, {"site": "care-site", "residents": 3})],
)
def test_the_oracle_is_the_optimum_in_hindsight(name, keywords, block_cells, monkeypatch):
    monkeypatch.setattr(oracles, "BLOCK_CELLS", block_cells)
    env = gym.make(name, days=0.2, **keywords | ({"stochastic": True} if name == CARE else {}))
    score = run_episode(env, make_policy("oracle", env), seed=3)
    rules, truth = env.unwrapped.rules, env.unwrapped.presence.at().tolist()
    trips, steps, visits = rules.trips.tolist(), rules.steps.tolist(), rules.visits.tolist()

    @cache
    def most(node, minute):
        if minute >= rules.minutes - 1:
            return 0
        best = 0
        for goal, trip in enumerate(trips[node]):
            met = (
                visits[node][goal] and minute + trip < rules.minutes and truth[goal][minute + trip]
            )
            best = max(best, met + most(goal, minute + steps[node][goal]))
        return best

    assert score.metrics["interactions"] == most(env.unwrapped.site.start, 0) > 20


def test_the_scorecard_and_the_super_oracle():
    env = gym.make(HOME, days=4)
    seeing, plain = (run_episode(env, make_policy(n, env), 0) for n in ("super-oracle", "oracle"))
    assert seeing.metrics["interactions"] == plain.metrics["interactions"]
    assert seeing.metrics["model_error"] < 0.6 < 4 < plain.metrics["model_error"]
    truth, forecasts = env.unwrapped.presence.at(), env.unwrapped.forecast(np.arange(4 * 1440))
    assert plain.metrics["model_error"] == pytest.approx(((truth - forecasts) ** 2).sum(0).mean())
    assert plain.metrics["expected_people"] == pytest.approx((forecasts > 0.5).sum(0).mean())
    days, errors = plain.curves["model_error"]
    assert (days[0], errors[0]) == (0, 9 * 0.25)
    assert (np.diff(days) > 0).all()


@pytest.mark.parametrize(
    ("name", "interactions", "error"),
    [("greedy,utility=mixture", 82_921, 0.53), ("monte-carlo,stay=true", 111_426, 1.24)],
)
def test_real_aruba_agrees_with_an_independent_trial(data, name, interactions, error):
    data("aruba/location.min")
    env = gym.make(HOME, presence="aruba")
    metrics = run_episode(env, make_policy(name, env, seed=0), seed=0).metrics
    assert metrics["interactions"] == pytest.approx(interactions, rel=0.03)
    assert metrics["model_error"] == pytest.approx(error, rel=0.06)


@pytest.mark.parametrize("dwell", [0, 2])
@pytest.mark.parametrize("name", ["horizon", "tracker", "tracker,model=rhythms", "super-oracle"])
def test_no_model_and_no_score_takes_a_gap_for_an_empty_site(name, dwell):
    people = np.array([[1.0], [0.0]]).repeat(3000, axis=1)
    people[:, 300:2700] = np.nan
    env = gym.make(HOME, site=Site(("a", "b")), presence=Presence.from_array(people), dwell=dwell)
    policy = make_policy(name, env, seed=0)
    metrics = run_episode(env, policy, seed=0).metrics
    assert metrics["interactions"] == pytest.approx(600 / max(dwell, 1), rel=0.12)
    assert metrics["true_people"] == pytest.approx(1)
    assert metrics["model_error"] < (0.006 if name == "super-oracle" else 0.26)
    if name == "horizon":
        assert policy.belief.forecast([0]) == pytest.approx(env.unwrapped.forecast([0]))
    elif name == "tracker":
        assert (policy.model._fields[4]["node"][300:2700] == -1).all()
    elif name != "super-oracle":
        assert not any(300 <= minute < 2700 for minute, *_ in policy.model._record)


@pytest.mark.parametrize("name", ["greedy", "monte-carlo", "random", "horizon", "tracker"])
def test_neither_a_policy_nor_the_belief_holds_the_truth(name):
    people = np.random.default_rng(0).random((9, 500)) < 0.5
    env = gym.make(HOME, presence=Presence.from_array(people)).unwrapped
    policy = make_policy(name, env, seed=0)
    run_episode(env, policy, seed=0)
    truth = env.presence.bits.tobytes()
    assert truth in pickle.dumps(env)
    assert truth not in pickle.dumps((policy, env.belief, env.site, env.rules))


@pytest.mark.parametrize(
    ("name", "seed", "first_nodes", "wandering", "totals"),
    [
        (HOME, 0, [2392, 64, 127, 13], (640, 12.96131), [2213, 3423, 4398, 5456]),
        (CARE, 2, [252, 876, 912, 144], (107, 21.26953), [272, 459, 646, 767]),
    ],
)
def test_seeded_episodes_are_those_of_the_first_release(name, seed, first_nodes, wandering, totals):
    env = gym.make(name, days=4)

    def play(policy):
        steps = list(play_out(env, make_policy(policy, env, 1), env.reset(seed=seed)[0]))
        return sum(step.reward for step in steps), steps[-1].observation.sum()

    assert play("random") == pytest.approx(wandering, abs=1e-3)
    assert env.unwrapped.presence.at().sum(axis=1)[:4].tolist() == first_nodes
    # Another processor rounds differently, which can tip a learner's choice.
    learnt = [play(policy)[0] for policy in ("monte-carlo", "horizon", "tracker", "oracle")]
    assert learnt == pytest.approx(totals, rel=0.1) and learnt[-1] == totals[-1]
