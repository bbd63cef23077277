import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from scoutgym.envs.interaction import FreMEn, InteractionBelief, Presence, Site
from scoutgym.envs.interaction import observation as layout
from scoutgym.envs.interaction.viewer import GAP, PERSON, ROBOT

HOME, CARE = "scoutgym/HomeInteraction-v0", "scoutgym/CareSiteInteraction-v0"


def rows(observation):
    return observation[layout.CLOCK :].reshape(-1, layout.FEATURES)


def entropy(p):
    return -p * np.log2(p) - (1 - p) * np.log2(1 - p)


@pytest.mark.parametrize(("name", "dwell"), [(HOME, 0), (CARE, 3)])
def test_an_episode_follows_the_rules(name, dwell):
    env = gym.make(name, days=3, order=3)
    observation, info = env.reset(seed=1)
    site, truth = env.unwrapped.site, env.unwrapped.presence.at()
    nodes, rng = len(site.names), np.random.default_rng(0)
    trips = np.ceil(site.seconds / 60).astype(int) if dwell else np.ones((nodes, nodes), int)
    models = [FreMEn(3) for _ in site.names]
    outcomes, visited, met_at = np.zeros(nodes), np.full(nodes, -1e6), np.full(nodes, -1e6)
    node, clock, total, truncated = site.start, 0, 0, False
    assert site.names[node] == ("Kindergarten" if dwell else "corridor")
    while not truncated:
        assert info["action_mask"].tolist() == [i != node or not dwell for i in range(nodes)]
        assert (env.unwrapped.action_masks() == info["action_mask"]).all()
        goal = rng.integers(nodes)
        arrival, met = clock + trips[node, goal], False
        if info["action_mask"][goal] and arrival < 3 * 1440:
            met = truth[goal, arrival]
            models[goal].add(60 * arrival, met)
            outcomes[goal], visited[goal] = 1 if met else -1, arrival
            met_at[goal] = arrival if met else met_at[goal]
        node, clock, total = goal, arrival + dwell, total + met
        observation, reward, terminated, truncated, info = env.step(goal)
        assert (reward, terminated, truncated) == (met, False, clock >= 3 * 1440 - 1)
        assert (info["interactions"], info["minutes"], info["time"]) == (total, clock, 60 * clock)

    def scaled(minutes):
        return np.log1p(np.minimum(minutes, 10080)) / np.log(10081)

    leads = np.array([0, 15, 60, 180])
    ahead = np.array(
        [m.predict(60 * (clock + trips[node, i] + leads)) for i, m in enumerate(models)]
    )
    expected = np.c_[
        np.arange(nodes) == node,
        scaled(trips[node]),
        outcomes,
        scaled(clock - visited),
        scaled(clock - met_at),
        entropy(ahead[:, 0]),
        ahead,
    ]
    day, week = 2 * np.pi * clock / 1440, 2 * np.pi * clock / 10080
    assert rows(observation) == pytest.approx(expected, abs=1e-4)
    clock_features = [np.cos(day), np.sin(day), np.cos(week), np.sin(week)]
    assert observation[: layout.CLOCK] == pytest.approx(clock_features, abs=1e-6)


@pytest.mark.parametrize(
    ("keywords", "formula"),
    [
        ({"reward": "exploitation"}, lambda p, met: p),
        ({"reward": "exploration"}, lambda p, met: entropy(p)),
        ({"reward": "mixture", "alpha": 0.2}, lambda p, met: 0.2 * p + 0.8 * entropy(p)),
        ({"reward": "artificial"}, lambda p, met: 3 / (1 - p) + 1 / (1 + 200 * (0.5 - p) ** 2)),
        ({"reward": "blend", "alpha": 0.7}, lambda p, met: 0.7 * met + 0.3 * entropy(p)),
    ],
)
def test_rewards_use_the_forecast_before_the_visit(keywords, formula):
    env = gym.make(HOME, days=1, **keywords)
    observation, info = env.reset(seed=0)
    for goal in np.random.default_rng(0).integers(9, size=900):
        forecast, before = float(rows(observation)[goal, layout.FORECAST]), info["interactions"]
        observation, reward, _, _, info = env.step(goal)
        assert reward == pytest.approx(formula(forecast, info["interactions"] - before), rel=1e-5)


def test_unseen_truth_does_not_reach_the_observation():
    env = gym.make(HOME, days=1).unwrapped
    env.reset(seed=0)
    other = copy.deepcopy(env)
    other.batch.bits[0, 2:] = 255
    for step in range(600):
        assert (env.step(step % 2)[0] == other.step(step % 2)[0]).all()


@pytest.mark.parametrize("name", [HOME, CARE])
def test_a_copy_goes_on_alike_and_draws_the_same_picture(name):
    env = gym.make(name, days=2, render_mode="rgb_array")
    env.reset(seed=0)
    for step in range(200):
        env.step(step % 9)
    frame = env.render()
    assert all((frame == colour).all(axis=2).sum() > 300 for colour in (PERSON, ROBOT))
    twin = pickle.loads(pickle.dumps(env))
    assert (twin.render() == frame).all()
    for step in range(50):
        assert (twin.step(step % 7)[0] == env.step(step % 7)[0]).all()
    assert (env.render() != frame).any()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"oder": 1}, "Did you mean 'order'"),
        ({"order": -1}, "order must be"),
        ({"days": 1e9}, "days must be"),
        ({"reward": "explore"}, "Did you mean"),
        ({"reward": "mixture", "alpha": 2}, "alpha must be"),
        ({"beta": 2}, "has no beta"),
        ({"start": "attic"}, "Unknown start node"),
        ({"stochastic": True}, "only to a care site"),
        ({"presence": "Aruba2"}, "Did you mean 'aruba'"),
        ({"site": "caresite"}, "Did you mean 'care-site'"),
        ({"site": 3}, "a name or a path"),
        ({"tag": "x"}, "give its path"),
    ],
)
def test_bad_keywords(keywords, message):
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        gym.make(HOME, **keywords)


@pytest.mark.parametrize("action", [-1, 9, 1.5, None, "1", np.array([1, 2])])
def test_a_bad_action_changes_nothing(action):
    env = gym.make(HOME, days=1).unwrapped
    env.reset(seed=0)
    with pytest.raises(ValueError, match="from 0 to 8"):
        env.step(action)
    assert env.minute == 0


def test_aruba_has_the_right_rooms_and_starts_on_a_thursday(data):
    data("aruba/location.min")
    env = gym.make(HOME, presence="aruba").unwrapped
    env.reset()
    minutes = dict(zip(env.site.names, env.presence.at().sum(axis=1), strict=True))
    assert (minutes["bedroom"], minutes["living room"], minutes["centre"]) == (55_645, 57_999, 0)
    assert (minutes["corridor"], minutes["office"], minutes["second bath"]) == (1_506, 3_309, 243)
    assert (env.rules.minutes, env.rules.week_start) == (161_280, 3 * 1440)


def with_a_gap(**keywords):
    """Someone is in the den and nobody in the loft, but minutes 100 to 199 are lost."""
    people = np.array([[1.0], [0.0]]).repeat(300, axis=1)
    people[:, 100:200] = np.nan
    presence = Presence.from_array(people, "2024-02-07 06:00")
    return gym.make(HOME, site=Site(["den", "loft"]), presence=presence, **keywords).unwrapped


@pytest.mark.parametrize("reward", ["interaction", "exploration"])
def test_a_visit_in_a_gap_earns_nothing_and_teaches_nothing(reward):
    env = with_a_gap(reward=reward)
    env.reset()
    env.reveal_all_nodes()
    assert env.rules.week_start == 2 * 1440 + 360
    before = [env.step(minute % 2)[1] for minute in range(1, 100)]
    belief = pickle.dumps((env.belief.visits, env.belief.spectra))
    assert not any(env.step(minute % 2)[1] for minute in range(100, 200))
    assert pickle.dumps((env.belief.visits, env.belief.spectra)) == belief
    assert sum(before) > 0 and env.step(0)[1] > 0


def test_the_picture_shows_gaps():
    env = with_a_gap(render_mode="rgb_array")
    env.reset()
    assert (env.render()[370:560, 530:] == GAP).all(axis=2).sum() == 2 * 20 * 50


@pytest.mark.parametrize("name", [HOME, CARE])
def test_a_belief_with_no_truth_behind_it_gives_the_same_observations(name):
    env = gym.make(name, days=1, order=3).unwrapped
    env.reset(seed=0)
    belief, visits = InteractionBelief(len(env.site.names), 3), []
    for step in range(150):
        observation, met, _, _, info = env.step(node := step % 7)
        visits.append((node, info["minutes"] - env.rules.dwell, met))
        belief.learn(*visits[-1])
        assert (belief.observation(env.rules, node, info["minutes"]) == observation).all()
    shuffled = InteractionBelief(belief.nodes, 3)
    for visit in reversed(visits):
        shuffled.learn(*visit)
    assert (shuffled.visits == belief.visits).all()
    with pytest.raises(ValueError, match="Nodes run from 0"):
        belief.learn(99, 0, True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Site(["a", "A"]), "distinct"),
        (lambda: Site(["a", "b"], seconds=[[0, 1]]), r"shape \(2, 2\)"),
        (lambda: Site(["a", "b"], seconds=[[0, -1], [1, 0]]), "A trip must take"),
        (lambda: Site(["a"], start=1), "start must be"),
        (lambda: Presence(np.ones((2, 50), bool), 50), "from_array"),
        (lambda: Presence.from_array([1, 0, 1]), "a row for each node"),
        (lambda: gym.make(HOME, presence=Presence.from_array(np.eye(3))), "3 nodes and the site"),
    ],
)
def test_bad_objects(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("count", [15, 100, 130])
def test_a_large_sites_nodes_never_overlap(count):
    places = np.random.default_rng(0).exponential(10, (count, 2))
    site = Site(tuple(map(str, range(count))), np.ones((count, count)), places, start=count - 1)
    env = gym.make("scoutgym/CareSiteInteraction-v0", site=site, days=1, render_mode="rgb_array")
    env.reset(seed=0)
    frame, viewer = env.render(), env.unwrapped.viewer
    assert pdist(viewer.points).min() > 2 * viewer.radius
    assert (frame[426:-80] == ROBOT).all(axis=2).any()  # its node has a strip
