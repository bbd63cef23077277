import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.interaction import FreMEn, Presence, Site
from scoutgym.policies import make_policy, run_episode

HOME, CARE = "scoutgym/HomeInteraction-v0", "scoutgym/CareSiteInteraction-v0"
SITE, DAY = Site(("a", "b", "c")), 1440
PEOPLE = (np.arange(12 * DAY) // 480 % 3 == np.arange(3)[:, None]).astype(float)
PEOPLE[1, 3 * DAY : 4 * DAY] = np.nan
LOG = {"site": SITE, "presence": Presence.from_array(PEOPLE, "2024-02-25T00:03")}


@pytest.mark.parametrize(
    ("since", "until", "first", "end"),
    [
        ("2024-02-27", "2024-02-29", 2 * DAY - 3, 5 * DAY - 3),
        (2024, "2024-02", 0, 5 * DAY - 3),
        ("2024-03-01 00:10:00", None, 5 * DAY + 7, 12 * DAY),
    ],
)
def test_a_log_is_cut_by_dates(since, until, first, end):
    env = gym.make(HOME, **LOG, since=since, until=until).unwrapped
    assert (env.presence.at() == (PEOPLE[:, first:end] > 0)).all()
    assert (env.presence.recorded() != np.isnan(PEOPLE[:, first:end])).all()
    assert env.rules.week_start == (6 * DAY + 3 + first) % (7 * DAY)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (LOG | {"since": "2025"}, "runs from 2024-02-25T00:03 to 2024-03-08T00:02"),
        (LOG | {"until": "03/01/2024"}, "must be like"),
        (LOG | {"since": "2024", "warm_start": True}, "nothing before"),
        (LOG | {"warm_start": True}, "Give since"),
        (LOG | {"chance": 0.3}, "passers-by"),
        ({"since": "2024"}, "give days"),
    ],
)
def test_bad_keywords_name_the_cure(keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make(HOME, **keywords)


def test_a_warm_start_knows_the_past_and_nothing_more():
    env = gym.make(HOME, **LOG, since="2024-03-04T00:03", warm_start=True).unwrapped
    for seed in range(2):
        observation = env.reset(seed=seed)[0]
        known = np.flatnonzero(~np.isnan(PEOPLE[1, : 8 * DAY]))
        (model := FreMEn()).add(60 * (known - 8 * DAY), PEOPLE[1, known])
        minutes = np.arange(DAY)
        assert env.forecast(minutes)[1] == pytest.approx(model.predict(60 * minutes), abs=1e-3)
        env.step(1)
    batch = gym.make_vec(HOME, 2, **LOG, since="2024-03-04T00:03", warm_start=True)
    assert (batch.reset(seed=0)[0] == observation).all()


@pytest.mark.parametrize(
    ("name", "policy"), [(HOME, "tracker"), (CARE, "tracker"), (CARE, "horizon"), (HOME, "greedy")]
)
def test_policies_gain_from_a_warm_start(name, policy):
    def interactions(warm_start):
        env = gym.make(name, **LOG, since="2024-03-04", days=1, staying=True, warm_start=warm_start)
        return run_episode(env, make_policy(policy, env, 0), 0).metrics["interactions"]

    assert interactions(True) > interactions(False)


def test_a_visit_logs_two_parts_are_kept_apart(tmp_path):
    rows = [f"{600 * step},a,{int(step < 288)}\n" for step in range(576)]
    (path := tmp_path / "visits.csv").write_text("time,node,met\n" + "".join(rows))
    env = gym.make(HOME, presence=path, since="1970-01-03", warm_start=True).unwrapped
    env.reset(seed=0)
    assert not env.presence.at().any()
    assert env.history.tolist() == [[10 * step - 2 * DAY, 0, 1] for step in range(288)]
