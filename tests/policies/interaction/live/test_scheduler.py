from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.interaction import Site
from scoutgym.policies import Scheduler, make_policy, run_episode
from scoutgym.policies.registry import POLICIES

ENVS = {"home": "scoutgym/HomeInteraction-v0", "care-site": "scoutgym/CareSiteInteraction-v0"}
MONDAY, MINUTE, VIENNA = datetime(2024, 1, 1), timedelta(minutes=1), ZoneInfo("Europe/Vienna")
SITE = Site(("hall", "café", "ward"))
LIVE = [name for name in POLICIES["home"] if "oracle" not in name]


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    return tmp_path / "visits.csv"


def shifts(log, first, days, zone=None):
    """People are in the café before 13:00, and on the ward after it."""
    times = [first + timedelta(day, minutes=m) for day in range(days) for m in range(540, 1020, 7)]
    rows = [
        f"{(time.astimezone(zone) if zone else time).isoformat()},{name},{int(name == busy)}\n"
        for time in times
        for busy in ["café" if time.hour < 13 else "ward"]
        for name in SITE.names
    ]
    log.write_text("time,node,interaction\n" + "".join(rows), encoding="utf-8")


@pytest.mark.parametrize("task", ENVS)
@pytest.mark.parametrize("name", [*LIVE, "greedy,per_minute=true"])
def test_it_chooses_as_the_policy_does_in_the_env(task, name):
    env = gym.make(ENVS[task], days=1).unwrapped
    observation, policy, names = env.reset(seed=1)[0], make_policy(name, env), env.site.names
    scheduler = Scheduler(task, task=task, policy=name)
    policy.rng, scheduler._policy.rng = np.random.default_rng(0), np.random.default_rng(0)
    agreed = []
    for _ in range(100):
        action = policy.act(observation)
        agreed.append(scheduler.choose(MONDAY + env.minute * MINUTE) == names[action])
        observation, met, *_ = env.step(action)
        scheduler.record(MONDAY + (env.minute - env.rules.dwell) * MINUTE, names[action], met > 0)
    assert np.mean(agreed) > 0.9  # its minutes have another origin, and rounding decides near ties


@pytest.mark.parametrize("task", ENVS)
def test_reopened_every_day_the_tracker_does_as_well(task, log):
    env = gym.make(ENVS[task], days=4).unwrapped
    unbroken = run_episode(env, make_policy("tracker", env, seed=0), seed=3).metrics["interactions"]
    info, names = env.reset(seed=3)[1], env.site.names
    for day in range(1, 5):
        with Scheduler(task, log, task, seed=0) as scheduler:
            while env.minute < 1440 * day - 1:
                goal = scheduler.choose(MONDAY + env.minute * MINUTE)
                _, met, _, _, info = env.step(names.index(goal))
                scheduler.record(MONDAY + (env.minute - env.rules.dwell) * MINUTE, goal, met > 0)
    assert info["interactions"] > 0.9 * unbroken


@pytest.mark.parametrize("task", ENVS)
@pytest.mark.parametrize("zone", [None, UTC])
def test_habits_follow_the_clock_through_daylight_saving_and_a_break(log, task, zone):
    shifts(log, datetime(2024, 3, 11, tzinfo=VIENNA), 19, zone)
    with Scheduler(SITE, log, task, timezone=zone and "Europe/Vienna") as scheduler:
        forecast = scheduler.plan(datetime(2024, 4, 2, tzinfo=VIENNA)).forecast
    assert forecast.loc["2024-04-02 12:15"].idxmax() == "café"
    assert forecast.loc["2024-04-02 13:45"].idxmax() == "ward"


@pytest.mark.parametrize("task", ENVS)
@pytest.mark.parametrize("back", [0, 60, 5000, 10**7])
def test_a_clock_that_steps_back_loses_nothing(log, task, back):
    with Scheduler(SITE, log, task, seed=0) as scheduler:
        for step in range(60):
            time = MONDAY + (step // 3 - back * (step >= 30)) * MINUTE
            scheduler.record(time, scheduler.choose(time), step % 2 == 0)
        assert np.isfinite(scheduler.plan(MONDAY + 99 * MINUTE, hours=1).forecast).all(axis=None)
        assert scheduler._known == len(log.read_text().splitlines()) - 1 == 60


def test_a_row_from_the_far_future_hides_nothing(log):
    shifts(log, MONDAY, 14)
    log.write_bytes(log.read_bytes() + b"2099-01-01T00:00:00,hall,1\n")
    with Scheduler(SITE, log, "home") as scheduler:
        assert scheduler.choose(datetime(2024, 1, 15, 15), "hall") == "ward"


@pytest.mark.parametrize("name", LIVE)
def test_a_node_is_avoided_after_a_failed_trip_even_across_a_kill(log, name):
    shifts(log, MONDAY, 14)
    time = datetime(2024, 1, 15, 10)
    with Scheduler(SITE, log, policy=name) as scheduler:
        scheduler.record(time, "café", None)
    with Scheduler(SITE, log, policy=name, seed=0) as scheduler:
        assert {scheduler.choose(time + m * MINUTE, "hall") for m in range(15)} == {"ward"}
        assert "café" in {scheduler.choose(time + m * MINUTE, "hall") for m in range(15, 45)}


def test_the_stay_rule_allows_for_a_robot_that_is_late():
    scheduler = Scheduler(SITE, task="home", policy="random,stay=true", dwell=3, seed=0)
    scheduler.record(MONDAY, "ward", True)
    assert {scheduler.choose(MONDAY + m * MINUTE) for m in range(5)} == {"ward"}
    assert len({scheduler.choose(MONDAY + m * MINUTE) for m in range(5, 30)}) == 3


@pytest.mark.parametrize("task", ENVS)
def test_nodes_may_come_and_go(log, task, caplog):
    shifts(log, MONDAY, 14)
    before, time, tried = log.read_bytes(), datetime(2024, 1, 15, 10), set()
    with Scheduler(Site(("lab", "Ward", "hall")), log, task) as scheduler:
        assert scheduler.plan(time).forecast.loc["2024-01-15 15:00", "Ward"] > 0.6
        for minute in range(0, 120, 4):
            tried.add(goal := scheduler.choose(time + minute * MINUTE))
            scheduler.record(time + minute * MINUTE, goal, False)
    assert "lab" in tried
    assert "ignoring the visits to 'café'" in caplog.text
    assert log.read_bytes().startswith(before)


@pytest.mark.parametrize("name", ["tracker", "ppo"])
def test_a_plan_keeps_to_the_travel_times_and_changes_nothing(name):
    scheduler = Scheduler("care-site", policy=name, seed=0)
    scheduler.record(MONDAY, "Lift2", True)
    before, plan = scheduler.choose(MONDAY), scheduler.plan(MONDAY)
    assert before == scheduler.choose(MONDAY) == plan.route["node"][0]
    nodes = [scheduler.site.names.index(node) for node in plan.route["node"]]
    steps = scheduler.rules.steps[nodes[:-1], nodes[1:]]
    assert (plan.route["time"].diff()[1:] / MINUTE == steps).all()
    assert plan.table()["Visits"].sum() == len(nodes)


def test_bad_input_names_the_cure():
    with pytest.raises(ValueError, match="oracle"):
        Scheduler("home", policy="oracle")
    with pytest.raises(TypeError, match="presence"):
        Scheduler("home", presence="aruba")
    with Scheduler(SITE) as scheduler:
        with pytest.raises(ValueError, match="Did you mean 'ward'"):
            scheduler.record(MONDAY, "wart", True)
        with pytest.raises(ValueError, match="met must be"):
            scheduler.record(MONDAY, "ward", "false")
        with pytest.raises(ValueError, match="must be a datetime"):
            scheduler.choose("09:00", "ward")
    with pytest.raises(ValueError, match="closed"):
        scheduler.choose()
